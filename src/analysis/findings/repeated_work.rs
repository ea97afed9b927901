//! A costly task runs in build after build, or the configuration cache is never reused.

use super::case::{Bar, Case, Words};
use super::group::Group;
use crate::analysis::attribute::{Location, Owner, OwnerKind, Phase, operations, spans};
use crate::profile::details::CacheState;
use crate::profile::recorded::Earlier;
use crate::profile::timeline::{Operation, OperationKind};
use foldhash::HashMap;

const ID: &str = "repeated-work";

/// Why Gradle ran a task, where that is something to repair.
#[derive(Clone, Copy, PartialEq)]
enum Reason {
    NoOutputs,
    NeverUpToDate,
    Value,
    File,
    Output,
}

impl Reason {
    fn of(text: &str) -> Option<Self> {
        let kinds = [
            ("not declared any outputs", Self::NoOutputs),
            ("upToDateWhen is false", Self::NeverUpToDate),
            ("Value of input property", Self::Value),
            ("Input property", Self::File),
            ("Output property", Self::Output),
        ];
        let (_, kind) = kinds.into_iter().find(|(words, _)| text.contains(words))?;
        // `clean` removes outputs on purpose.
        (kind != Self::Output || !text.contains("removed")).then_some(kind)
    }

    fn advice(self) -> &'static str {
        match self {
            Self::NoOutputs => "Declare the task's inputs and outputs, so that Gradle can skip it.",
            Self::NeverUpToDate => {
                "Remove upToDateWhen { false }, and declare what the task really depends on."
            }
            Self::Value => {
                "That input had a new value each time. If it holds a timestamp or the like, leave that out, or set it only for releases."
            }
            Self::File => {
                "Find what rewrites that file, and make it write the same bytes each time or leave it out of the inputs."
            }
            Self::Output => {
                "Something else writes to the task's outputs. Give each task an output folder of its own."
            }
        }
    }
}

pub fn find(case: &mut Case) {
    tasks(case);
    configuration(case);
}

/// Gradle's quoted name for the input, as `stamp`.
fn quoted(reason: &str) -> Option<&str> {
    reason.split('\'').nth(1).filter(|name| !name.is_empty())
}

fn tasks_by_path(build: &Earlier) -> HashMap<&str, &Operation> {
    let operations = build.timeline.operations.iter();
    let tasks = operations.filter(|one| one.kind == OperationKind::Task);
    tasks.map(|task| (task.name.as_str(), task)).collect()
}

fn tasks(case: &mut Case) {
    let earlier: Vec<_> = case
        .all
        .recorded
        .earlier
        .iter()
        .take(2)
        .map(tasks_by_path)
        .collect();
    let daemon = &case.all.views[0];
    let tasks = || daemon.operations.of_kind(OperationKind::Task);
    // After an edit, changed files all down the line are as they should be.
    let is_edit = |reason: &String| {
        Reason::of(reason) == Some(Reason::File)
            && (reason.contains("/src/") || reason.contains(" src/"))
    };
    let edited = tasks().flat_map(|(_, task)| &task.reasons).any(is_edit);
    for (index, task) in tasks() {
        let span = operations::span(task);
        if !case.is_costly(span.1 - span.0, Bar::WORK) {
            continue;
        }
        let before: Vec<_> = earlier
            .iter()
            .map_while(|build| build.get(task.name.as_str()))
            .collect();
        // One odd build changes an input twice, there and back. Before it the task was up to date.
        if (before.iter()).any(|task| task.outcome.as_deref() == Some("up-to-date")) {
            continue;
        }
        let in_a_row = |text| {
            1 + before
                .iter()
                .take_while(|task| task.reasons.contains(text))
                .count()
        };
        let is_habit = |&(text, reason): &(_, Reason)| match reason {
            Reason::NoOutputs => in_a_row(text) >= 3 && makes_files(case, task),
            Reason::NeverUpToDate => in_a_row(text) >= 3,
            Reason::Value => in_a_row(text) >= 2,
            Reason::File | Reason::Output => in_a_row(text) >= 2 && !edited,
        };
        let Some((text, reason)) = task
            .reasons
            .iter()
            .filter_map(|text| Some((text, Reason::of(text)?)))
            .find(is_habit)
        else {
            continue;
        };
        let moments = case
            .open()
            .filter(|(_, moment, _)| moment.task == Some((0, index)))
            .map(|(at, ..)| at);
        let mut group = Group::new(Owner::new(OwnerKind::Task, &task.name), moments.collect());
        let cost_us = unexplained(case, &[span], Some((0, index)));
        if !case.is_costly(cost_us, Bar::WORK) {
            continue;
        }
        let input = quoted(text)
            .map(regex::escape)
            .filter(|_| reason == Reason::Value);
        let declared = case.line_in_task(&task.name, input.as_deref().unwrap_or("upToDateWhen"));
        let place = if reason == Reason::NoOutputs {
            hottest_line(case, &group).or(declared)
        } else {
            declared.or_else(|| hottest_line(case, &group))
        };
        case.point_at(&mut group, place);
        let words = Words {
            title: format!(
                "Task {} ran for the same reason in the last {} builds of these tasks",
                task.name,
                in_a_row(text)
            ),
            detail: Some(format!("Gradle says: {text}")),
            advice: reason.advice().into(),
        };
        case.report_at_cost(ID, group, cost_us, words);
    }
}

/// Tasks that run, publish, delete or print something have no outputs by design.
fn makes_files(case: &Case, task: &Operation) -> bool {
    let is_general =
        |class: &str| ["org.gradle.api.DefaultTask", "org.gradle.api.tasks.Exec"].contains(&class);
    task.class
        .as_deref()
        .is_some_and(|class| is_general(class) || case.all.is_own_class(class))
}

fn hottest_line(case: &Case, group: &Group) -> Option<Location> {
    let lines = case.by_line(
        group
            .moments
            .iter()
            .map(|&at| (at, case.all.moments[at].stack)),
    );
    lines
        .into_iter()
        .filter(|line| line.location.is_some())
        .max_by_key(|line| case.thread_time(&line.moments))?
        .location
}

/// The time in `within` that no other finding has charged: to this task or, with none, to anything.
fn unexplained(case: &Case, within: &[spans::Span], task: Option<(usize, usize)>) -> i64 {
    let evidence = case.findings.iter().flat_map(|finding| &finding.evidence);
    let evidence: Vec<_> = (evidence.copied())
        .filter(|&at| task.is_none() || case.all.moments[at].task == task)
        .collect();
    let paused = task.map_or(case.paused.of_process(0), |task| case.paused.of_task(task));
    let explained = spans::union([&case.spans(&evidence), paused].concat());
    let open = within
        .iter()
        .flat_map(|&span| spans::outside(span, &explained));
    spans::length(&open.collect::<Vec<_>>())
}

fn configuration(case: &mut Case) {
    let recorded = case.all.recorded;
    let daemon = &recorded.processes[0];
    let Some(reason) = &daemon.timeline.cache_miss_reason else {
        return;
    };
    let is_edit = [
        ".gradle'",
        ".kts'",
        ".toml'",
        "an input to task",
        "init script",
        "no cached configuration",
    ]
    .iter()
    .any(|words| reason.contains(words));
    let same = |other: &String| other.trim_end_matches('.') == reason.trim_end_matches('.');
    let missed_alike = |build: &&Earlier| {
        build.details.configuration_cache == Some(CacheState::Miss)
            && build.timeline.cache_miss_reason.as_ref().is_some_and(same)
    };
    let in_a_row = 1 + recorded.earlier.iter().take_while(missed_alike).count();
    // One odd build discards the entry twice, there and back. Before it the entry was reused.
    let is_hit = |build: &Earlier| build.details.configuration_cache == Some(CacheState::Hit);
    let is_habit = in_a_row >= 2 && !recorded.earlier.iter().any(is_hit);
    let phases = [
        Phase::Settings,
        Phase::BuildSrc,
        Phase::Configuration,
        Phase::TaskGraph,
        Phase::CacheStore,
    ];
    let cost_us = unexplained(
        case,
        &phases.map(|phase| case.all.phases.spans_of(phase)).concat(),
        None,
    );
    if is_edit
        || !is_habit
        || daemon.details.configuration_cache != Some(CacheState::Miss)
        || !case.is_costly(
            cost_us,
            Bar {
                percent: 10,
                ..Bar::WORK
            },
        )
    {
        return;
    }
    let moments = case
        .open()
        .filter(|(_, moment, _)| moment.phase.is_some_and(|phase| phases.contains(&phase)));
    let mut group = Group::new(Owner::gradle(), moments.map(|(at, ..)| at).collect());
    let input = quoted(reason)
        .and_then(|name| name.rsplit('/').next())
        .map(regex::escape);
    let place =
        input.and_then(|name| case.only_line(&format!(r#"["'/]{name}["']|\bof\s*\(\s*{name}\b"#)));
    case.point_at(&mut group, place);
    let words = Words {
        title: format!("The configuration cache missed for the same reason in the last {in_a_row} builds of these tasks"),
        detail: Some(format!("Gradle says: {}.", reason.trim_end_matches('.'))),
        advice: "Don't read that value while configuring: pass it to the task as a provider, without calling get().".into(),
    };
    case.report_at_cost(ID, group, cost_us, words);
}
