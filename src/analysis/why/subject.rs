//! A task of the build, with the fingerprints that it is compared by.

use super::changes::{self, Side};
use crate::analysis::attribute::{Attribution, OperationRef};
use crate::analysis::tasks::has_run;
use crate::model::fingerprint::Baseline;
use crate::model::operation::{Operation, Task, TaskOutcome};
use crate::model::reason::Cause;
use foldhash::HashSet;

pub struct Subject<'a> {
    pub place: OperationRef,
    pub operation: &'a Operation,
    pub task: &'a Task,
    pub now: Option<Side<'a>>,
    /// The first is the one to compare with.
    pub earlier: Vec<(&'a Baseline, Side<'a>)>,
}

impl<'a> Subject<'a> {
    /// Each task once, in the order that they ended, so that a producer comes before its readers.
    pub fn all(all: &Attribution<'a>, baselines: &'a [Baseline]) -> Vec<Self> {
        let own = all.recorded.fingerprints.as_ref();
        let mut seen = HashSet::default();
        let tasks = all.operations(Operation::task);
        let subject = |(place, operation, task): (_, _, &'a Task)| Self {
            place,
            operation,
            task,
            now: own.and_then(|own| Side::of(own, &task.path)),
            earlier: (baselines.iter())
                .filter_map(|one| Some((one, Side::of(&one.fingerprints, &task.path)?)))
                .collect(),
        };
        tasks
            .filter(|(.., task)| seen.insert(&task.path))
            .map(subject)
            .collect()
    }

    pub fn ran(&self) -> bool {
        self.task.has_actions && has_run(self.task)
    }

    pub fn did_work(&self) -> bool {
        self.ran() || self.task.outcome == Some(TaskOutcome::FromCache)
    }

    pub fn sides(&self) -> Option<(Side<'a>, Side<'a>)> {
        self.now.zip(self.earlier.first().map(|(_, side)| *side))
    }

    /// Whether no change of its inputs can have gone unseen.
    pub fn is_compared_whole(&self) -> bool {
        (self.sides()).is_some_and(|(now, before)| !changes::has_uncompared(now, before))
    }

    pub fn has_cause(&self, test: impl Fn(&Cause) -> bool) -> bool {
        self.task.reasons.iter().any(|reason| test(&reason.cause))
    }

    /// The outputs that Gradle found changed or added, each with its name if that is known.
    pub fn overwritten(&self) -> impl Iterator<Item = Option<&'a String>> {
        (self.task.reasons.iter()).filter_map(|reason| match &reason.cause {
            Cause::OutputChanged {
                was_removed: false,
                file,
            } => Some(file.as_ref()),
            _ => None,
        })
    }

    /// Gradle takes an output with a new name for one that was removed.
    pub fn renamed_output(&self) -> Option<(&'a str, &'a str)> {
        let (now, before) = self.sides().filter(|_| self.task.lost_outputs())?;
        changes::renamed_output(now, before)
    }

    pub fn uses_cache(&self) -> bool {
        !self.task.could_be_cached && self.task.caching.is_on()
    }
}
