//! The Tests tab: each test task's parts, a lane for each of its forks, and the tables of `gprof tests`.

use super::Clock;
use crate::analysis::attribute::Attribution;
use crate::analysis::attribute::spans::Span;
use crate::analysis::tests::account::{Part, Tests};
use crate::analysis::tests::{self, TestJvm, TestRun};
use crate::report::build::tables::Titled;
use crate::report::tests::{heading, tables, usage};
use serde::Serialize;

const ROWS: usize = 25;
/// A bar shorter than this part of its task would be too thin to see.
const THINNEST: i64 = 2000;

#[derive(Serialize)]
pub struct TestsTab {
    tasks: Vec<Task>,
    tables: Vec<Titled>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Task {
    heading: String,
    usage: Option<String>,
    parts: Vec<(Part, u64)>,
    start: i64,
    end: i64,
    /// In each, a later bar lies over an earlier one.
    forks: Vec<Vec<Bar>>,
}

#[derive(Serialize)]
struct Bar(Part, String, i64, i64);

pub fn of(all: &Attribution, clock: Clock) -> Option<TestsTab> {
    let runs = Some(tests::runs(all)).filter(|runs| !runs.is_empty())?;
    let account = Tests::new(all, &runs);
    let tasks = account.tasks.iter().filter_map(|task| {
        let run = runs.iter().find(|run| run.task.path == task.task)?;
        let fork = |fork| {
            run.jvms
                .iter()
                .filter(|jvm| jvm.fork == fork)
                .flat_map(|jvm| bars(run, jvm, clock))
                .collect()
        };
        Some(Task {
            heading: heading(task),
            usage: usage(task),
            parts: task
                .breakdown
                .iter()
                .map(|part| (part.kind, part.wall_ms))
                .collect(),
            start: clock.of_us(run.span.0),
            end: clock.of_us(run.span.1),
            forks: (0..run.forks).map(fork).collect(),
        })
    });
    Some(TestsTab {
        tasks: tasks.collect(),
        tables: tables(&account, ROWS),
        notes: account.notes.clone(),
    })
}

fn bars(run: &TestRun, jvm: &TestJvm, clock: Clock) -> Vec<Bar> {
    let bar = |part, name: String, (start, end): Span| {
        (end - start >= (run.span.1 - run.span.0) / THINNEST)
            .then(|| Bar(part, name, clock.of_us(start), clock.of_us(end)))
    };
    let whole = [
        bar(Part::JvmStart, "The JVM starts".into(), jvm.starting),
        bar(Part::Tests, "Brief classes".into(), jvm.running),
    ];
    let classes =
        (jvm.classes.iter()).map(|class| bar(Part::Tests, class.info.name.clone(), class.span));
    let bouts = (jvm.bouts.iter()).map(|bout| bar(Part::SetUp, bout.kind.to_string(), bout.span));
    let waits = jvm.waits.iter().map(|wait| {
        let place = wait
            .location
            .as_ref()
            .map_or(String::new(), |at| format!(" at {at}"));
        bar(Part::Waits, format!("{}{place}", wait.what), wait.span)
    });
    (whole
        .into_iter()
        .chain(classes)
        .chain(bouts)
        .chain(waits)
        .flatten())
    .collect()
}
