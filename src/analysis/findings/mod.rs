//! What is wrong with a build, a file for each kind of fault.

use super::attribute::{Attribution, Location, OwnerKind};
use serde::Serialize;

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

/// By falling cost.
pub fn find(_: &Attribution) -> Vec<Finding> {
    Vec::new()
}
