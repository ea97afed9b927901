//! Totals of the tasks: by outcome, by type, and of their tests.

use super::attribute::spans::millis;
use super::attribute::{Attribution, OperationRef};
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

#[derive(Clone, Debug, Serialize)]
pub struct TestTotal {
    pub task: String,
    pub class: String,
    pub tests: u32,
    pub wall_ms: u64,
}

/// A task that ran tests.
pub struct TestRun<'a> {
    pub place: OperationRef,
    pub task: &'a Task,
    pub wall_ms: u64,
    pub jvms: u64,
    /// In the order that they ran.
    pub classes: Vec<TestTotal>,
}

pub fn test_runs<'a>(all: &Attribution<'a>) -> Vec<TestRun<'a>> {
    let mut runs = BTreeMap::new();
    let is_of_tests = |one: &'a Operation| {
        (one.test_class().is_some() || one.test_process().is_some()).then_some(())
    };
    for ((process, at), one, ()) in all.operations(is_of_tests) {
        let operations = &all.views[process].operations;
        let Some((at, task)) = operations.enclosing(Some(at), Operation::task) else {
            continue;
        };
        let (place, wall_ms) = ((process, at), operations.all[at].wall_ms());
        let run = runs.entry(place).or_insert(TestRun {
            place,
            task,
            wall_ms,
            jvms: 0,
            classes: Vec::new(),
        });
        match one.test_class() {
            Some(class) => run.classes.push(TestTotal {
                task: task.path.clone(),
                class: class.name.clone(),
                tests: class.tests,
                wall_ms: one.wall_ms(),
            }),
            None => run.jvms += 1,
        }
    }
    runs.into_values().collect()
}

/// Every class of tests, by falling time.
pub fn tests(all: &Attribution) -> Vec<TestTotal> {
    let mut classes: Vec<_> = test_runs(all)
        .into_iter()
        .flat_map(|run| run.classes)
        .collect();
    classes.sort_by_key(|class| Reverse(class.wall_ms));
    classes
}
