//! What a scenario measures in a run, beside its time.

use crate::analysis::scenarios::Sample;
use crate::model::scenario::{Measure, Scenario};
use crate::store::Build;
use anyhow::Result;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// In the private user home.
const SCRIPT: &str = "gprof/operations.gradle";
const OUTPUT: &str = "gprof/operations";

/// Has Gradle note the scenario's operations. A recording keeps only those that gprof explains.
pub fn arguments(scenario: &Scenario, home: &Path) -> Result<Vec<String>> {
    let types = scenario
        .measures
        .iter()
        .filter_map(|measure| match measure {
            Measure::Operations { r#type, .. } => Some(r#type.as_str()),
            _ => None,
        });
    let types = Vec::from_iter(BTreeSet::from_iter(types)).join(",");
    if types.is_empty() {
        return Ok(Vec::new());
    }
    let (script, _) = (home.join(SCRIPT), fs::remove_file(home.join(OUTPUT)));
    if !script.exists() {
        fs::write(
            &script,
            include_str!("../../../init-scripts/operations.gradle"),
        )?;
    }
    let script = format!("--init-script={}", script.display());
    Ok(vec![script, format!("-Dgprof.operations={types}")])
}

/// `start_up_ms` is the part of the run's time that came before the build.
pub fn of(scenario: &Scenario, build: &Build, start_up_ms: u64, home: &Path) -> Vec<Sample> {
    if scenario.measures.is_empty() {
        return Vec::new();
    }
    let timeline = build.recordings[0]
        .timeline(&mut Vec::new())
        .unwrap_or_default();
    let start_ms = build.details().start_ms().unwrap_or(0) - start_up_ms as i64;
    let span = |line: &str| match Vec::from_iter(line.split(' '))[..] {
        [name, start, end] => Some((name.to_owned(), start.parse().ok()?, end.parse().ok()?)),
        _ => None,
    };
    let operations = fs::read_to_string(home.join(OUTPUT)).ok();
    let operations = operations.map(|text| Vec::from_iter(text.lines().filter_map(span)));
    let sample = |measure| Sample::of(measure, &timeline, operations.as_deref(), start_ms);
    scenario.measures.iter().map(sample).collect()
}
