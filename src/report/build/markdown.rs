//! The report as Markdown.

use super::words::{self, time};
use crate::analysis::report::Report;
use crate::report::page::{Block, Page};
use crate::report::terminal::Align::{Left, Right};
use std::io::{self, Write};

pub fn write_markdown(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let mut blocks = vec![Block::Heading(words::headline(report))];
    let about = [
        words::sync(report),
        words::cold(report),
        words::own_cost(report),
    ];
    blocks.extend(about.into_iter().flatten().map(Block::Text));
    if !report.phases.is_empty() {
        let rows = (report.phases.iter())
            .map(|phase| vec![words::phase(phase.name).into(), time(phase.wall_ms)]);
        let columns = vec![("Phase", Left), ("Time", Right)];
        blocks.push(Block::Table(columns, rows.collect()));
    }
    let rows = report.findings.iter().map(|finding| {
        vec![
            time(finding.cost_ms),
            finding.title.clone(),
            words::place(finding).unwrap_or_default(),
            finding.advice.clone(),
        ]
    });
    let columns = vec![
        ("Cost", Right),
        ("Finding", Left),
        ("Where", Left),
        ("Fix", Left),
    ];
    blocks.push(match report.findings.is_empty() {
        true => Block::Text(words::nothing(report).into()),
        false => Block::Table(columns, rows.collect()),
    });
    blocks.extend(words::caveats(report).map(Block::Note));
    let title = "gprof";
    Page { title, blocks }.write_markdown(out)
}
