//! What is wrong with a build. Detectors read the facts and make claims; `settle` decides between
//! claims on the same time, and turns the rest into findings.

mod claim;
mod detectors;
mod evidence;
mod group;
mod pauses;
mod prelude;
mod published;
mod saving;
mod settle;
mod stack;
mod test_costs;
mod threshold;

pub use claim::Fault;
pub use settle::{Finding, find};
pub use stack::StackFrame;

pub const LEAST_COST_MS: u64 = threshold::Threshold::FAULT.cost_ms.unsigned_abs();

/// Every id that a finding can have, so that a misspelt budget is refused.
pub fn ids() -> Vec<&'static str> {
    let ids = detectors::ALL.iter().map(|(fault, _)| fault.id());
    Vec::from_iter(std::collections::BTreeSet::from_iter(ids))
}
