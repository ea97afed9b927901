//! The chain of tasks that set the build's length.

use crate::model::operation::Operation;
use crate::model::timeline::Timeline;
use foldhash::HashMap;
use serde::Serialize;

/// Gradle starts a task within this long of what held it back.
const PROMPT_MS: i64 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// It needs the previous link.
    Dependency,
    /// The previous link held a worker, or a project or other lock.
    Worker,
    /// It followed the previous link, and Gradle did not say what tasks need.
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct Link {
    pub task: String,
    /// From the start of the build.
    pub start_ms: i64,
    pub wall_ms: u64,
    /// `None` for the first.
    pub waited_for: Option<Cause>,
    /// Its index in the timeline's operations.
    #[serde(skip)]
    pub operation: usize,
    /// An index into `Recorded::processes`.
    #[serde(skip)]
    pub process: usize,
}

/// From the first link to the task that ended last.
pub fn critical_chain(timeline: &Timeline, process: usize, build_start_ms: i64) -> Vec<Link> {
    let mut tasks: Vec<(usize, &Operation)> = timeline.operations.iter().enumerate().collect();
    tasks.retain(|(_, one)| one.task().is_some());
    tasks.sort_by_key(|(_, task)| task.end_ms);
    let ranks: HashMap<&str, usize> = tasks
        .iter()
        .enumerate()
        .map(|(rank, (_, task))| (task.name(), rank))
        .collect();
    let mut chain = Vec::new();
    let mut next = tasks.len().checked_sub(1);
    while let Some(rank) = next {
        let (operation, task) = tasks[rank];
        let path = task.name();
        let latest = tasks[..rank]
            .partition_point(|(_, other)| other.end_ms <= task.start_ms)
            .checked_sub(1);
        let needed = timeline.dependencies.get(path).into_iter().flatten();
        let needed = needed
            .filter_map(|path| ranks.get(path.as_str()).copied())
            .filter(|&other| Some(other) <= latest)
            .max();
        let is_prompt = |&other: &usize| {
            latest.is_some_and(|latest| {
                tasks[latest].1.end_ms.saturating_sub(tasks[other].1.end_ms) <= PROMPT_MS
            })
        };
        let needed = needed.filter(is_prompt);
        let cause = match needed {
            Some(_) => Cause::Dependency,
            None if timeline.dependencies.is_empty() => Cause::Unknown,
            None => Cause::Worker,
        };
        next = needed.or(latest);
        chain.push(Link {
            task: path.to_owned(),
            start_ms: task.start_ms.saturating_sub(build_start_ms),
            wall_ms: task.wall_ms(),
            waited_for: next.map(|_| cause),
            operation,
            process,
        });
    }
    chain.reverse();
    chain
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::operation::{OperationKind, Task};

    #[test]
    fn the_chain_follows_what_each_task_really_waited_for() {
        let task = |(name, start_ms, end_ms): (&str, i64, i64)| Operation {
            kind: OperationKind::Task(Task {
                path: name.into(),
                ..Task::default()
            }),
            start_ms,
            end_ms,
            ..Operation::default()
        };
        let timeline = Timeline {
            operations: [
                (":quick", 0, 100),
                (":slow", 0, 900),
                (":side", 100, 910),
                (":jar", 920, 1500),
                (":late", 1500, 2000),
            ]
            .map(task)
            .into(),
            dependencies: [(":jar", ":slow"), (":late", ":quick")]
                .map(|(task, on)| (task.into(), vec![on.into()]))
                .into(),
            ..Timeline::default()
        };
        let chain = critical_chain(&timeline, 0, 0);
        let links: Vec<_> = chain
            .iter()
            .map(|link| (link.task.as_str(), link.waited_for))
            .collect();
        assert_eq!(
            links,
            [
                (":slow", None),
                (":jar", Some(Cause::Dependency)),
                (":late", Some(Cause::Worker))
            ]
        );
    }
}
