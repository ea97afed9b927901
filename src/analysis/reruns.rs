//! The tasks whose outputs were deleted to make them run. A cache would undo what the user asked for.

use super::attribute::Attribution;
use crate::model::operation::{Operation, Task, parent_path, task_name};
use foldhash::HashSet;

pub struct Reruns<'a> {
    /// The project and the lower-case name of each task that has its own clean task in the build,
    /// as `test` has `cleanTest`.
    cleaned: HashSet<(Option<&'a str>, String)>,
    /// No task but tests lost its outputs, as after a `cleanTest` in a command of its own.
    only_tests_lost_outputs: bool,
}

impl<'a> Reruns<'a> {
    pub fn new(all: &Attribution<'a>) -> Self {
        let tasks = || all.operations(Operation::task).map(|(.., task)| task);
        let cleaned = tasks().filter_map(|task| {
            let name = task_name(&task.path).strip_prefix("clean")?;
            Some((parent_path(&task.path), name.to_lowercase()))
        });
        Self {
            cleaned: cleaned.collect(),
            only_tests_lost_outputs: (tasks().filter(|task| task.lost_outputs()))
                .all(Task::is_test),
        }
    }

    pub fn has(&self, task: &Task) -> bool {
        let name = task_name(&task.path).to_lowercase();
        self.cleaned.contains(&(parent_path(&task.path), name))
            || self.only_tests_lost_outputs && task.lost_outputs()
    }
}
