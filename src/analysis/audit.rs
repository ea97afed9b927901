//! What an audit's experiments show: which work could have been avoided, and for how long it ran.

use super::attribute::spans;
use super::why::{ConfigurationCache, Root, RootReason, Why};
use crate::config::budget::Limit;
use crate::model::details::CacheState;
use crate::model::difference::Difference;
use crate::model::operation::{Operation, OperationKind};
use crate::model::recorded::Recorded;
use crate::model::sources::Sources;
use serde::Serialize;
use std::collections::BTreeSet;

/// It has another value in each build, as some variable has in every shell and CI job.
pub const CHANGING_VARIABLE: &str = "GPROF_AUDIT_BUILD";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Name {
    /// Build again: everything should be up to date
    Repeat,
    /// Build without outputs: everything should come from the build cache
    Clean,
    /// Build in another folder: everything should come from the build cache
    Relocate,
    /// Build twice with the configuration cache: it should have no problems, and be reused
    ConfigurationCache,
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Serialize)]
pub struct Audit {
    /// The build that the experiments start from. `None` if it failed.
    pub first_build_ms: Option<u64>,
    pub experiments: Vec<Experiment>,
    pub notes: Vec<String>,
    /// The requested tasks, as recordings have them.
    #[serde(skip)]
    pub tasks: Vec<String>,
}

#[derive(Serialize)]
pub struct Experiment {
    pub name: Name,
    /// Gradle's message, if a build failed. Nothing is measured then.
    pub failure: Option<String>,
    /// Of its last build.
    pub wall_ms: u64,
    /// The part of that in which some avoidable work was going on.
    pub avoidable_ms: u64,
    /// `None` without a limit.
    pub passed: Option<bool>,
    pub executed: usize,
    pub up_to_date: usize,
    pub from_cache: usize,
    pub roots: Vec<Root>,
    pub differences: Vec<TaskDifference>,
    /// How many more files or entries differ than are listed.
    pub differences_left_out: usize,
    pub configuration_cache: ConfigurationCache,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub sources: Sources,
}

#[derive(Serialize)]
pub struct TaskDifference {
    pub task: String,
    #[serde(flatten)]
    pub difference: Difference,
}

impl Experiment {
    pub fn failed(name: Name, wall_ms: u64, message: String) -> Self {
        Self {
            failure: Some(message),
            ..Self::of(name, wall_ms, Why::default())
        }
    }

    /// Judges an experiment's last build.
    pub fn new(name: Name, mut why: Why, recorded: Recorded) -> Self {
        // The other experiments are about the tasks.
        if name == Name::ConfigurationCache {
            why.roots.clear();
            why.notes.clear();
        }
        for root in &mut why.roots {
            judge(root, name);
        }
        let faults = why.roots.iter().filter(|root| root.is_fault);
        let tasks = BTreeSet::from_iter(faults.flat_map(|root| {
            let own = root.ran.then_some(&root.task);
            root.cascade.iter().chain(own)
        }));
        let has_missed = name == Name::ConfigurationCache
            && why.configuration_cache.state != Some(CacheState::Hit);
        let is_avoidable = |operation: &&Operation| match &operation.kind {
            OperationKind::Task(task) => tasks.contains(&task.path),
            OperationKind::Settings(_)
            | OperationKind::BuildSrc
            | OperationKind::Configuration(_)
            | OperationKind::TaskGraph
            | OperationKind::CacheStore => has_missed,
            _ => false,
        };
        let operations = recorded.processes[0].timeline.operations.iter();
        let avoidable = operations
            .filter(is_avoidable)
            .map(|one| (one.start_ms, one.end_ms));
        let avoidable_ms = spans::length(&spans::union(avoidable.collect())).unsigned_abs();
        let wall_ms = recorded.wall_ms.unwrap_or(0);
        Self {
            avoidable_ms: avoidable_ms.min(wall_ms),
            sources: recorded.sources,
            ..Self::of(name, wall_ms, why)
        }
    }

    fn of(name: Name, wall_ms: u64, why: Why) -> Self {
        Self {
            name,
            failure: None,
            wall_ms,
            avoidable_ms: 0,
            passed: None,
            executed: why.executed,
            up_to_date: why.up_to_date,
            from_cache: why.from_cache,
            roots: why.roots,
            differences: Vec::new(),
            differences_left_out: 0,
            configuration_cache: why.configuration_cache,
            notes: why.notes,
            sources: Sources::default(),
        }
    }

    pub fn avoidable_percent(&self) -> f64 {
        100.0 * self.avoidable_ms as f64 / self.wall_ms.max(1) as f64
    }
}

/// `why` allows for edits, and an audit makes none. So only what runs by design is no fault.
fn judge(root: &mut Root, name: Name) {
    root.is_fault |= match root.reason {
        RootReason::NoOutputs | RootReason::NotCacheable => root.advice.is_some(),
        RootReason::NeverUpToDate | RootReason::Forced => false,
        _ => true,
    };
    // The usual advice is about another machine's cache, and this one is the audit's own.
    if root.reason == RootReason::NotInCache && name != Name::Repeat {
        root.advice = Some(
            "An input that gprof can't compare may differ, such as one named like a credential. \
             -Dorg.gradle.caching.debug=true prints each part of its key."
                .into(),
        );
    }
}

impl Audit {
    /// Holds each experiment to the limit. One whose build failed does not pass.
    pub fn gate(&mut self, limit: Limit) {
        for one in &mut self.experiments {
            let is_within = match limit {
                Limit::AtMostMs(ms) | Limit::GrowthMs(ms) => one.avoidable_ms as f64 <= ms,
                Limit::GrowthPercent(percent) => one.avoidable_percent() <= percent,
            };
            one.passed = Some(is_within && one.failure.is_none());
        }
    }

    /// How many problems the configuration cache had, if it was tried and got that far.
    pub fn cache_problems(&self) -> Option<u32> {
        let tried = self
            .experiments
            .iter()
            .find(|one| one.name == Name::ConfigurationCache)?;
        let count: usize = tried
            .configuration_cache
            .problems
            .iter()
            .map(|one| one.count)
            .sum();
        (count > 0 || tried.failure.is_none()).then_some(count as u32)
    }

    pub fn over_limit(&self) -> impl Iterator<Item = &Experiment> {
        (self.experiments.iter()).filter(|one| one.passed == Some(false))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_a_time_or_a_share_of_the_build_and_a_failed_build_never_passes() {
        let measured = |avoidable_ms| Experiment {
            avoidable_ms,
            ..Experiment::of(Name::Repeat, 10_000, Why::default())
        };
        let failed = Experiment::failed(Name::Clean, 1, "no".into());
        let mut audit = Audit {
            first_build_ms: Some(60_000),
            experiments: vec![measured(500), measured(501), failed],
            notes: Vec::new(),
            tasks: Vec::new(),
        };
        for limit in ["500ms", "5%"] {
            audit.gate(Limit::growth(limit).unwrap());
            let passed = Vec::from_iter(audit.experiments.iter().flat_map(|one| one.passed));
            assert_eq!(passed, [true, false, false], "{limit}");
        }
    }
}
