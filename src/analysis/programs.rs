//! Which task started each of a build's programs.

use super::attribute::{Activity, Attribution, OperationRef};
use super::tasks::has_run;
use crate::model::operation::Operation;
use crate::model::timeline::Program;

/// A program's task is `None` while the build is configured, and where several fit equally well.
pub fn with_tasks<'a>(all: &Attribution<'a>) -> Vec<(&'a Program, Option<OperationRef>)> {
    let programs = (all.recorded.processes.iter()).flat_map(|process| &process.timeline.programs);
    if programs.clone().next().is_none() {
        return Vec::new();
    }
    let tasks = Vec::from_iter(
        all.operations(Operation::task)
            .filter(|(.., task)| has_run(task)),
    );
    let waiting = all
        .event_refs()
        .filter(|event| event.shows(Activity::Process));
    let waiting = foldhash::HashSet::from_iter(waiting.filter_map(|event| event.task));
    let task_of = |program: &Program| {
        let slack = |one: &Operation| {
            let (before, after) = (program.start_ms - one.start_ms, one.end_ms - program.end_ms);
            (before >= 0 && after >= 0).then_some(before + after)
        };
        let around = tasks
            .iter()
            .filter_map(|(place, one, _)| Some((slack(one)?, *place)));
        let mut around = Vec::from_iter(around);
        if around.iter().any(|(_, place)| waiting.contains(place)) {
            around.retain(|(_, place)| waiting.contains(place));
        }
        around.sort_unstable();
        match around[..] {
            [(_, only)] => Some(only),
            [(least, place), (next, _), ..] => (least * 2 < next).then_some(place),
            [] => None,
        }
    };
    programs
        .map(|program| (program, task_of(program)))
        .collect()
}
