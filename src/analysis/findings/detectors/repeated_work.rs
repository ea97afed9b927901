//! A costly task runs in build after build, or the configuration cache is never reused.

use crate::analysis::attribute::{OperationRef, operations::span};
use crate::analysis::findings::prelude::*;
use crate::profile::details::{CacheState, Outcome};
use crate::profile::operation::{Task, task_name};
use crate::profile::reason::{Cause, Reason};
use crate::profile::recorded::EarlierBuild;

pub fn tasks<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let tasks = || {
        evidence
            .all
            .operations(Operation::task)
            .filter(|(place, ..)| place.0 == 0)
    };
    // After an edit, changed files all down the line are as they should be.
    let was_edited =
        tasks().any(|(.., task)| task.ran_because(&Cause::InputFileChanged { is_source: true }));
    let claim = |(place, operation, task): (OperationRef, &Operation, &Task)| {
        let ((start, end), operation_ref) = (span(operation), place);
        evidence
            .is_costly(end - start, Threshold::WORK)
            .then_some(())?;
        let (reason, in_a_row, advice) = habit(evidence, task, was_edited)?;
        let cost_us = evidence.unexplained_us(&[(start, end)], Some(place));
        evidence.is_costly(cost_us, Threshold::WORK).then_some(())?;
        let group = evidence.of_task(
            place,
            evidence.events_where(|event| event.task == Some(place)),
        );
        let construct = match &reason.cause {
            Cause::ValueChanged {
                property: Some(name),
            } => Construct::Mention(name.clone()),
            _ => Construct::UpToDateWhen,
        };
        let (declared, hottest) = (
            evidence.declarations.in_task(&task.path, &construct),
            group.hottest_line(),
        );
        let place = if reason.cause == Cause::NoOutputs {
            hottest.or(declared)
        } else {
            declared.or(hottest)
        };
        let does = format!("ran for the same reason in the last {in_a_row} builds of these tasks");
        let claim = group
            .pointed_at(evidence.all, place)
            .claim_that_it(&does, advice);
        let is_shared = matches!(reason.cause, Cause::OutputChanged { file: Some(_), .. });
        let rival = tasks().find(|(.., other)| {
            is_shared && other.path != task.path && other.ran_because(&reason.cause)
        });
        let rival = rival.map_or(String::new(), |(.., other)| {
            format!(" Task {} writes that file too.", other.path)
        });
        Some(
            claim
                .with_detail(Some(format!("Gradle says: {}{rival}", reason.message)))
                .at_cost(cost_us)
                .in_tasks([(operation_ref, cost_us)]),
        )
    };
    tasks().filter_map(claim).collect()
}

/// A reason to repair, how many builds in a row had it, and the advice.
fn habit<'t>(
    evidence: &Evidence,
    task: &'t Task,
    was_edited: bool,
) -> Option<(&'t Reason, usize, &'static str)> {
    let earlier = &evidence.all.recorded.earlier;
    let before: Vec<_> = (earlier.iter())
        .map_while(|build| {
            build
                .summary
                .tasks
                .iter()
                .find(|(other, _)| other.path == task.path)
        })
        .collect();
    // One odd build changes an input twice, there and back. Before it the task was up to date.
    if earlier
        .get(before.len())
        .is_some_and(|build| build.details.outcome == Some(Outcome::Success))
    {
        return None;
    }
    task.reasons.iter().find_map(|reason| {
        let (least, advice) = match reason.cause {
            Cause::NoOutputs if makes_files(evidence, task) => (3, "Declare the task's inputs and outputs, so that Gradle can skip it."),
            Cause::NeverUpToDate if !may_be_rerun(evidence, task) => (3, "Remove upToDateWhen { false }, and declare what the task really depends on."),
            Cause::ValueChanged { .. } => (2, "That input had a new value each time. If it holds a timestamp or the like, leave that out, or set it only for releases."),
            Cause::InputFileChanged { .. } if !was_edited => (2, "Find what rewrites that file, and make it write the same bytes each time or leave it out of the inputs."),
            Cause::OutputChanged { was_removed: false, .. } if !was_edited => (2, "Something else writes to the task's outputs. Give each task output files and folders of its own."),
            _ => return None,
        };
        let in_a_row = 1 + before.iter().take_while(|(other, _)| other.reasons.contains(reason)).count();
        (in_a_row >= least).then_some((reason, in_a_row, advice))
    })
}

/// `--rerun` on the command line gives the same reason as `upToDateWhen { false }`.
fn may_be_rerun(evidence: &Evidence, task: &Task) -> bool {
    let requested = &evidence.all.recorded.processes[0].details.tasks;
    requested
        .iter()
        .any(|name| task_name(name) == task_name(&task.path))
        && evidence
            .declarations
            .all(&Construct::UpToDateWhen)
            .is_empty()
}

/// Tasks that run, publish, delete or print something have no outputs by design.
fn makes_files(evidence: &Evidence, task: &Task) -> bool {
    let general = ["org.gradle.api.DefaultTask", "org.gradle.api.tasks.Exec"];
    (task.class.as_deref())
        .is_some_and(|class| general.contains(&class) || evidence.all.is_own_class(class))
}

pub fn configuration<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let (daemon, earlier) = (
        &evidence.all.recorded.processes[0],
        &evidence.all.recorded.earlier,
    );
    let missed = |state| state == Some(CacheState::Miss);
    let Some(miss) = (daemon.timeline.cache_miss.as_ref())
        .filter(|miss| !miss.is_ordinary && missed(daemon.details.configuration_cache))
    else {
        return Vec::new();
    };
    let missed_alike = |build: &&EarlierBuild| {
        missed(build.details.configuration_cache) && build.summary.cache_miss.as_ref() == Some(miss)
    };
    let in_a_row = 1 + earlier.iter().take_while(missed_alike).count();
    // One odd build discards the entry twice, there and back. Before it the entry was reused.
    let was_reused =
        (earlier.iter()).any(|build| build.details.configuration_cache == Some(CacheState::Hit));
    let phases = Phase::SPARED_BY_CACHE;
    let cost_us = evidence.unexplained_us(&evidence.all.phases.spans_of_each(&phases), None);
    if in_a_row < 2 || was_reused || !evidence.is_costly(cost_us, Threshold::MUCH_WORK) {
        return Vec::new();
    }
    let events =
        evidence.events_where(|event| event.phase.is_some_and(|phase| phases.contains(&phase)));
    let place =
        (miss.input.clone()).and_then(|name| evidence.declarations.only(&Construct::Literal(name)));
    let claim = Group::new(Owner::gradle(), events).pointed_at(evidence.all, place).claim(
        format!("The configuration cache missed for the same reason in the last {in_a_row} builds of these tasks"),
        "Don't read that value while configuring: pass it to the task as a provider, without calling get().",
    );
    vec![
        claim
            .with_detail(Some(format!("Gradle says: {}.", miss.message)))
            .at_cost(cost_us),
    ]
}
