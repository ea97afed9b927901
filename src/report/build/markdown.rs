//! The report as Markdown.

use super::tables;
use super::words::{self, time};
use crate::analysis::explanation::Explanation;
use crate::report::page::{Block, Page, Table};
use std::io::{self, Write};

/// A CI job's summary should stay short.
const ROWS: usize = 5;

pub fn write_markdown(out: &mut dyn Write, report: &Explanation) -> io::Result<()> {
    let mut blocks = vec![Block::Heading(words::headline(report))];
    blocks.extend(
        words::sync(report)
            .into_iter()
            .chain([report.summary.clone()])
            .map(Block::Text),
    );
    let breakdown = Table::of(&report.breakdown)
        .left("Category", |one| one.category)
        .right("Time", |one| time(one.wall_ms));
    blocks.extend(breakdown.block());
    let findings = Table::of(&report.findings)
        .right("Cost", |one| time(one.cost_ms))
        .right("Saves", |one| time(one.saving_ms))
        .left("Finding", |one| &one.title)
        .left("Where", |one| words::place(one).unwrap_or_default())
        .left("Fix", |one| &one.advice);
    let nothing = || Block::Text(words::nothing(report).into());
    blocks.push(findings.block().unwrap_or_else(nothing));
    let suggestions = Table::of(&report.suggestions)
        .right("Saves", |one| time(one.saving_ms))
        .left("Setting", |one| &one.setting)
        .left("Why", |one| &one.advice)
        .left("Caveat", |one| one.caveat);
    blocks.extend(suggestions.block());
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
