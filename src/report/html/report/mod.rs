//! The page of one build: its findings, timeline, flame graph and tables.

pub mod excerpt;
mod facts;
mod lanes;
mod samples;
mod tables;

use super::assets::REPORT_PAGE;
use super::document::Document;
use crate::analysis::attribute::Attribution;
use crate::analysis::findings::{Finding, StackFrame};
use crate::analysis::report::Report;
use crate::analysis::sanitize::Rules;
use crate::profile::details::Outcome;
use crate::report::build::words;
use crate::report::terminal::duration;
use anyhow::Result;
use lanes::{ProcessLane, Thread, Threads};
use samples::Samples;
use serde::Serialize;
use std::io::Write;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    title: &'a str,
    outcome: Outcome,
    wall_ms: Option<u64>,
    cores: Option<u32>,
    facts: Vec<String>,

    notes: Vec<String>,
    phases: Vec<PhaseRow>,
    findings: Vec<FindingCard<'a>>,
    owners: Vec<tables::Owner<'a>>,
    tasks: Vec<tables::Task<'a>>,
    processes: Vec<ProcessLane>,
    threads: Vec<Thread<'a>>,
    timeline_note: Option<String>,
    #[serde(flatten)]
    samples: &'a Samples,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhaseRow {
    name: &'static str,
    label: &'static str,
    wall_ms: u64,
    spans: Vec<(i64, i64)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FindingCard<'a> {
    title: &'a str,
    cost_ms: u64,
    place: Option<String>,
    detail: Option<&'a str>,
    advice: &'a str,
    source: Vec<excerpt::Line<'a>>,
    stack: &'a [StackFrame],
    evidence: Vec<Vec<usize>>,
}

/// The page's times are milliseconds from the start of the build.
#[derive(Clone, Copy)]
struct Clock {
    start_ms: i64,
}

impl Clock {
    fn of_ms(self, epoch_ms: i64) -> i64 {
        epoch_ms.saturating_sub(self.start_ms)
    }

    fn of_us(self, epoch_us: i64) -> i64 {
        self.of_ms(epoch_us / 1000)
    }
}

/// `rules` clean the stacks; the page has the raw ones too.
pub fn write(
    out: &mut dyn Write,
    attribution: &Attribution,
    report: &Report,
    rules: &Rules,
) -> Result<()> {
    let recorded = attribution.recorded;
    let clock = Clock {
        start_ms: recorded.span_ms.map_or(0, |(start, _)| start),
    };
    let mut threads = Threads::new(recorded);
    let samples = Samples::new(attribution, report, rules, clock, &mut threads);
    let (threads, timeline_note) = threads.with_spans(report, clock);
    let phases = report.phases.iter().map(|phase| {
        let spans = attribution.phases.spans_of(phase.name).into_iter();
        PhaseRow {
            name: phase.name.name(),
            label: words::phase(phase.name),
            wall_ms: phase.wall_ms,
            spans: spans
                .map(|(start, end)| (clock.of_us(start), clock.of_us(end)))
                .collect(),
        }
    });
    let findings = report.findings.iter().map(|finding| FindingCard {
        title: &finding.title,
        cost_ms: finding.cost_ms,
        place: words::place(finding),
        detail: finding.detail.as_deref(),
        advice: &finding.advice,
        source: (finding.location.as_ref())
            .and_then(|place| {
                Some(excerpt::around(
                    recorded.sources.files.get(&place.path)?,
                    place.line,
                ))
            })
            .unwrap_or_default(),
        stack: &finding.stack,
        evidence: samples.rows_of(&finding.evidence),
    });
    let title = facts::title(report);
    let data = Data {
        title: &title,
        outcome: report.outcome,
        wall_ms: report.wall_ms,
        cores: report.cores.as_ref().map(|cores| cores.available),
        facts: facts::about_build(report, recorded),

        notes: facts::notes(report, recorded),
        phases: phases.collect(),
        findings: findings.collect(),
        owners: tables::owners(attribution, report),
        tasks: tables::tasks(attribution, report, clock),
        processes: lanes::processes(attribution, clock),
        threads,
        timeline_note,
        samples: &samples,
    };
    let document = Document {
        title: &title,
        plain: &plain(&title, report),
        assets: REPORT_PAGE,
    };
    document.write(out, &data)
}

fn plain(title: &str, report: &Report) -> String {
    let wall = report
        .wall_ms
        .map_or(String::new(), |ms| format!(" ({})", duration(ms as f64)));
    let finding = |finding: &Finding| {
        let place = words::place(finding).unwrap_or_default();
        let cost = duration(finding.cost_ms as f64);
        format!("{cost}  {}\n{place}\n{}\n\n", finding.title, finding.advice)
    };
    let findings: String = report.findings.iter().map(finding).collect();
    format!(
        "{title}{wall}\n\n{findings}Open this file in a browser, with JavaScript, for the whole report."
    )
}
