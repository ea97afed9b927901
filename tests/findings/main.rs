//! `gprof report`: on real builds with planted faults, and on recordings written by hand.

#[path = "../support/mod.rs"]
mod support;

mod planted;
mod recordings;
mod repository;

use serde_json::Value;

/// The sum of one field over a list in the report.
fn sum(report: &Value, list: &str, field: &str) -> u64 {
    let entries = report[list].as_array().unwrap();
    entries
        .iter()
        .map(|entry| entry[field].as_u64().unwrap())
        .sum()
}
