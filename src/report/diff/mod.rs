//! A comparison as a page of text or Markdown, as HTML, and as annotations.

mod words;

pub use words::{failure, precise};

use super::build::words::phase;
use super::github::Annotation;
use super::html::comparison::{self, Changes, Comparison, Side};
use super::page::{Block, Page};
use super::terminal::Align::{Left, Right};
use super::terminal::bytes;
use crate::analysis::diff::{Change, Diff, Verdict};
use crate::profile::Profile;
use anyhow::Result;
use std::io::Write;

const ROWS: usize = 8;
/// A row shows from this share of the build on.
const SMALLEST_SHARE: f64 = 0.005;
const SMALLEST_MS: f64 = 10.0;

/// A table's title, and each row's kind, name and change.
type Table = (&'static str, Vec<(String, String, Change)>);

fn tables(diff: &Diff) -> [Table; 4] {
    let owners = diff
        .changes
        .iter()
        .map(|one| (one.kind.to_string(), one.name.clone(), one.change));
    let phases = diff
        .phases
        .iter()
        .map(|one| (String::new(), phase(one.name).into(), one.change));
    let findings = diff
        .findings
        .iter()
        .filter(|one| !one.borderline)
        .map(|one| {
            let place = one
                .location
                .as_ref()
                .map_or(one.owner.clone(), |line| line.to_string());
            (
                String::new(),
                format!("{} ({place})", one.title),
                one.change,
            )
        });
    let frames = diff
        .frames
        .iter()
        .map(|one| (String::new(), one.name.clone(), one.change));
    [
        ("Owners", owners.collect()),
        ("Phases", phases.collect()),
        ("Findings", findings.collect()),
        ("Frames", frames.collect()),
    ]
}

pub fn page(diff: &Diff) -> Page {
    let mut blocks = vec![
        Block::Heading(words::headline(diff)),
        Block::Text(words::title(diff)),
    ];
    blocks.extend(words::certainty(diff).into_iter().map(Block::Text));
    blocks.extend(diff.warnings.iter().cloned().map(Block::Warning));
    blocks.extend(causes(diff));
    let smallest = SMALLEST_MS.max(SMALLEST_SHARE * diff.total.base_ms);
    for (title, mut rows) in tables(diff) {
        rows.retain(|(.., change)| change.delta_ms.abs() >= smallest && !change.may_be_noise());
        let row = |(kind, name, change): &(String, String, Change)| {
            let name = match ["task", "plugin", "script"].contains(&kind.as_str()) {
                true => format!("{kind} {name}"),
                false => name.clone(),
            };
            vec![
                words::signed(change.delta_ms),
                precise(change.base_ms),
                precise(change.new_ms),
                name,
            ]
        };
        blocks.extend(table(title, rows.iter().map(row).collect()));
    }
    let allocations = diff
        .allocations
        .iter()
        .filter(|one| one.delta_bytes != 0)
        .map(|one| {
            let sign = if one.delta_bytes > 0 { "+" } else { "-" };
            let delta = format!("{sign}{}", bytes(one.delta_bytes.unsigned_abs()));
            vec![
                delta,
                bytes(one.base_bytes),
                bytes(one.new_bytes),
                one.name.clone(),
            ]
        });
    blocks.extend(table("Allocations", allocations.collect()));
    if !diff.gates.is_empty() {
        let passed = diff.failures().next().is_none();
        blocks.push(Block::Heading(format!(
            "Gate {}",
            if passed { "passed" } else { "failed" }
        )));
    }
    for check in &diff.gates {
        let state = if check.passed { "Passed" } else { "Failed" };
        blocks.push(Block::Text(format!("{state}: {}.", words::check(check))));
        blocks.extend((!check.passed).then(|| Block::Text(words::blame(check))));
    }
    Page {
        title: "gprof diff",
        blocks,
    }
}

fn causes(diff: &Diff) -> Vec<Block> {
    let heading = match diff.verdict {
        Verdict::Slower | Verdict::Faster => "Why",
        Verdict::Inconclusive if !diff.total.is_tested() => "Where the difference is",
        _ => return Vec::new(),
    };
    let mut blocks = Vec::from_iter(diff.causes.first().map(|_| Block::Heading(heading.into())));
    for (number, cause) in (1..).zip(&diff.causes) {
        blocks.push(Block::Text(format!("{number}. {}", words::cause(cause))));
        let finding = cause.finding.as_ref().map(|title| format!("{title}."));
        let advice = finding.into_iter().chain(cause.advice.clone());
        blocks.extend(advice.map(|line| Block::Text(format!("   {line}"))));
    }
    blocks
}

fn table(title: &'static str, mut rows: Vec<Vec<String>>) -> Option<Block> {
    let more = rows.len().saturating_sub(ROWS);
    rows.truncate(ROWS);
    rows.extend((more > 0).then(|| {
        vec![
            String::new(),
            String::new(),
            String::new(),
            format!("and {more} more"),
        ]
    }));
    let columns = vec![
        ("Change", Right),
        ("Base", Right),
        ("New", Right),
        (title, Left),
    ];
    (!rows.is_empty()).then_some(Block::Table(columns, rows))
}

/// `flames` are each side's cleaned stacks, with all its runs merged.
pub fn write_html(out: &mut dyn Write, diff: &Diff, flames: &[Profile; 2]) -> Result<()> {
    let change = |(kind, name, change): (String, String, Change)| comparison::Change {
        kind,
        name,
        base_ms: change.base_ms,
        new_ms: change.new_ms,
    };
    let table = |(title, rows): Table| Changes {
        title: title.into(),
        changes: rows.into_iter().map(change).collect(),
    };
    let mut summary = vec![format!("{}.", words::headline(diff))];
    summary.extend(words::certainty(diff));
    let cause = diff.causes.first().filter(|_| !causes(diff).is_empty());
    summary.extend(cause.map(|cause| format!("The largest part: {}.", words::cause(cause))));
    let comparison = Comparison {
        title: words::title(diff),
        verdict: words::verdict(diff).to_lowercase(),
        badge: words::qualified_verdict(diff).to_lowercase(),
        summary: summary.join(" "),
        warnings: diff
            .failures()
            .map(failure)
            .chain(diff.warnings.clone())
            .collect(),
        tables: tables(diff).map(table).into(),
    };
    let side = |profile, runs| Side { profile, runs };
    comparison::write(
        out,
        &comparison,
        side(&flames[0], diff.base.runs),
        side(&flames[1], diff.new.runs),
    )
}

/// An error for each failed check, and a warning for each finding that is new.
pub fn annotations(diff: &Diff) -> impl Iterator<Item = Annotation> {
    let errors = diff.failures().map(|check| Annotation {
        is_error: true,
        title: "Build time".into(),
        message: failure(check),
        location: check
            .cause
            .as_ref()
            .and_then(|cause| cause.location.clone()),
    });
    let new = diff
        .findings
        .iter()
        .filter(|one| one.change.base_ms == 0.0 && !one.borderline && !one.change.may_be_noise());
    errors.chain(new.map(|finding| Annotation {
        is_error: false,
        title: format!("{} ({})", finding.title, precise(finding.change.new_ms)),
        message: finding.advice.clone(),
        location: finding.location.clone(),
    }))
}
