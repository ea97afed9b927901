//! The report as Markdown.

use super::tables;
use super::words::{self, time};
use crate::analysis::report::Report;
use crate::report::page::{Block, Page};
use crate::report::terminal::Align::{Left, Right};
use std::io::{self, Write};

/// A CI job's summary should stay short.
const ROWS: usize = 5;

pub fn write_markdown(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let mut blocks = vec![Block::Heading(words::headline(report))];
    blocks.extend(
        words::sync(report)
            .into_iter()
            .chain([report.summary.clone()])
            .map(Block::Text),
    );
    if !report.breakdown.is_empty() {
        let rows =
            (report.breakdown.iter()).map(|one| vec![one.category.to_string(), time(one.wall_ms)]);
        blocks.push(Block::Table(
            vec![("Category", Left), ("Time", Right)],
            rows.collect(),
        ));
    }
    let rows = report.findings.iter().map(|finding| {
        vec![
            time(finding.cost_ms),
            time(finding.saving_ms),
            finding.title.clone(),
            words::place(finding).unwrap_or_default(),
            finding.advice.clone(),
        ]
    });
    let columns = vec![
        ("Cost", Right),
        ("Saves", Right),
        ("Finding", Left),
        ("Where", Left),
        ("Fix", Left),
    ];
    blocks.push(match report.findings.is_empty() {
        true => Block::Text(words::nothing(report).into()),
        false => Block::Table(columns, rows.collect()),
    });
    if !report.suggestions.is_empty() {
        let rows = (report.suggestions.iter()).map(|one| {
            vec![
                time(one.saving_ms),
                one.setting.clone(),
                one.advice.clone(),
                one.caveat.into(),
            ]
        });
        let columns = vec![
            ("Saves", Right),
            ("Setting", Left),
            ("Why", Left),
            ("Caveat", Left),
        ];
        blocks.push(Block::Table(columns, rows.collect()));
    }
    blocks.extend(words::about(report).map(Block::Text));
    for table in tables::all(report, ROWS)
        .into_iter()
        .chain(tables::phases(report))
    {
        blocks.extend([
            Block::Heading(table.heading),
            Block::Table(table.columns, table.rows),
        ]);
    }
    blocks.extend(words::caveats(report).map(Block::Note));
    let title = "gprof";
    Page { title, blocks }.write_markdown(out)
}
