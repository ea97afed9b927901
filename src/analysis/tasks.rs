//! Totals of the tasks: by outcome and by type.

use super::attribute::Attribution;
use super::attribute::spans::millis;
use crate::model::operation::{Operation, Task, TaskOutcome};
use crate::model::reason::Cause;
use foldhash::HashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Counted as in Gradle's own summary: only tasks that have actions, and before Gradle 7.1 only
/// those of the root build.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcomes {
    /// With those that failed.
    pub executed: u64,
    /// Those of `executed` that Gradle had never run here.
    pub without_history: u64,
    pub up_to_date: u64,
    pub from_cache: u64,
    /// What those took when they were stored, less what loading them took. It can be negative.
    pub cache_saved_ms: Option<i64>,
    pub failed: Vec<String>,
}

pub fn outcomes(all: &Attribution) -> Option<Outcomes> {
    all.operations(Operation::task).next()?;
    let is_root_only = all.recorded.processes[0].details.gradle_is_before(7, 1);
    let uncounted: Vec<_> = (all.operations(Operation::loaded_build))
        .filter(|(.., build)| is_root_only && *build != ":")
        .map(|(.., build)| format!("{build}:"))
        .collect();
    let mut outcomes = Outcomes::default();
    for (_, one, task) in all.operations(Operation::task) {
        match task.outcome {
            _ if uncounted.iter().any(|build| task.path.starts_with(build)) => {}
            _ if has_run(task) => {
                outcomes.executed += 1;
                outcomes.without_history += u64::from(task.ran_because(&Cause::NoHistory));
                outcomes
                    .failed
                    .extend((task.outcome == Some(TaskOutcome::Failed)).then(|| task.path.clone()));
            }
            Some(TaskOutcome::UpToDate) => outcomes.up_to_date += u64::from(task.has_actions),
            Some(TaskOutcome::FromCache) => {
                outcomes.from_cache += 1;
                if let Some(origin_ms) = task.origin_ms {
                    *outcomes.cache_saved_ms.get_or_insert(0) +=
                        i64::from(origin_ms) - one.wall_ms() as i64;
                }
            }
            _ => {}
        }
    }
    Some(outcomes)
}

pub fn has_run(task: &Task) -> bool {
    task.outcome == Some(TaskOutcome::Failed)
        || task.outcome == Some(TaskOutcome::Executed) && task.has_actions
}

/// Times are sums over the tasks, so those that ran at once count twice.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TaskType {
    pub r#type: String,
    pub tasks: u64,
    pub executed: u64,
    pub wall_ms: u64,
    pub cpu_ms: u64,
}

/// By falling time.
pub fn types(all: &Attribution) -> Vec<TaskType> {
    let mut cpu_us: HashMap<_, i64> = HashMap::default();
    for event in &all.events {
        let sum = cpu_us.entry(event.task).or_default();
        *sum = sum.saturating_add(event.cpu_us);
    }
    let mut types: BTreeMap<&str, TaskType> = BTreeMap::new();
    for (place, one, task) in all.operations(Operation::task) {
        let total = types
            .entry(task.class.as_deref().unwrap_or("unknown"))
            .or_default();
        total.tasks += 1;
        total.executed += u64::from(has_run(task));
        total.wall_ms += one.wall_ms();
        total.cpu_ms += cpu_us.get(&Some(place)).map_or(0, |&us| millis(us));
    }
    let mut types: Vec<_> = types
        .into_iter()
        .map(|(class, total)| TaskType {
            r#type: class.into(),
            ..total
        })
        .collect();
    types.sort_by_key(|total| Reverse(total.wall_ms));
    types
}
