//! What is wrong with a build, a file for each kind of fault.

mod case;
mod declarations;
mod group;
mod stack;

mod dynamic_lookup;
mod eager_tasks;
mod file_scanning;
mod gc_pressure;
mod lock_wait;
mod metaspace_pressure;
mod network_wait;
mod process_in_configuration;
mod repeated_work;
mod resolution_in_configuration;
mod script_compilation;
mod slow_build_logic;
mod task_graph;

use super::attribute::{Attribution, Location, OwnerKind};
use case::{Bar, Case};
use serde::Serialize;
use std::cmp::Reverse;

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub id: &'static str,
    /// One sentence, without the cost.
    pub title: String,
    pub owner: String,
    pub owner_kind: OwnerKind,
    pub location: Option<Location>,
    /// Wall time: what threads did at once counts once.
    pub cost_ms: u64,
    /// More facts, as Gradle's reason for running a task.
    pub detail: Option<String>,
    pub advice: String,
    /// The costliest stack, innermost frame first.
    pub stack: Vec<String>,
    /// Its samples and waits, as rising indexes into `Attribution::moments`.
    #[serde(skip)]
    pub evidence: Vec<usize>,
}

/// Each takes its evidence away from those after it, so a cause comes before its symptoms: a
/// configuration that is resolved too early before the downloads that this waits for.
const DETECTORS: [fn(&mut Case); 13] = [
    process_in_configuration::find,
    resolution_in_configuration::find,
    network_wait::find,
    lock_wait::find,
    eager_tasks::find,
    file_scanning::find,
    script_compilation::find,
    task_graph::find,
    dynamic_lookup::find,
    metaspace_pressure::find,
    gc_pressure::find,
    repeated_work::find,
    slow_build_logic::find,
];

pub const LEAST_COST_MS: u64 = Bar::FAULT.cost_ms.unsigned_abs();

/// Every id that a detector gives, so that a misspelt budget is refused.
pub const IDS: &[&str] = &[
    "dynamic-lookup",
    "eager-tasks",
    "file-scanning",
    "gc-pressure",
    "lock-wait",
    "metaspace-pressure",
    "network-wait",
    "process-in-configuration",
    "repeated-work",
    "resolution-in-configuration",
    "script-compilation",
    "slow-build-logic",
    "task-graph",
];

/// By falling cost.
pub fn find(attribution: &Attribution) -> Vec<Finding> {
    let mut case = Case::new(attribution);
    DETECTORS.iter().for_each(|detect| detect(&mut case));
    debug_assert!(case.findings.iter().all(|one| IDS.contains(&one.id)));
    case.findings
        .sort_by_key(|finding| Reverse(finding.cost_ms));
    case.findings
}
