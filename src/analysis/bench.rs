//! The summary of a benchmark's runs.

use super::attribute::Phase;
use super::diff::CROWDED;
use super::measured::{self, Measured, median_of};
use super::statistics::{median, median_interval};
use serde::Serialize;
use std::collections::BTreeSet;

/// Warm-ups have settled when this many in a row are no quicker than the best before them.
const STEADY_RUNS: usize = 2;
/// A warm-up counts as quicker when it gains this share.
const GAIN: f64 = 0.03;
/// An interval that reaches further from the median can hide a change that a gate should catch.
const NOISY: f64 = 0.1;

#[derive(Serialize)]
pub struct Benchmark {
    pub label: String,
    pub warm_ups_ms: Vec<u64>,
    pub runs: Vec<Run>,
    pub failed_runs: usize,
    pub median_ms: f64,
    /// Where the true median lies. `None` for one run.
    pub interval_ms: Option<[f64; 2]>,
    pub confidence: Option<f64>,
    /// How much of the wall time went to waiting for a core that other processes had.
    pub crowded_percent: Option<f64>,
    pub noisy: bool,
    /// Whether every recording could be read in full.
    pub complete: bool,
    /// Each phase's median.
    pub phases: Vec<PhaseMedian>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Run {
    pub builds: Vec<u32>,
    pub wall_ms: f64,
}

#[derive(Serialize)]
pub struct PhaseMedian {
    pub name: Phase,
    pub wall_ms: f64,
}

/// Whether the daemon has stopped getting quicker.
pub fn has_settled(warm_ups_ms: &[u64]) -> bool {
    let (before, latest) = warm_ups_ms.split_at(warm_ups_ms.len().saturating_sub(STEADY_RUNS));
    let best = before.iter().min().zip(latest.iter().min());
    best.is_some_and(|(&before, &latest)| latest as f64 >= before as f64 * (1.0 - GAIN))
}

impl Benchmark {
    pub fn new(
        label: String,
        warm_ups_ms: Vec<u64>,
        runs: &[Measured],
        failed_runs: usize,
    ) -> Self {
        let times: Vec<_> = runs.iter().map(|run| run.wall_ms.unwrap_or(0.0)).collect();
        let (median_ms, interval) = (median(&times), median_interval(&times));
        let crowding = measured::crowding(runs);
        let reach = interval.map(|i| (i.high - median_ms).max(median_ms - i.low) / median_ms);
        let mut warnings = Vec::new();
        if let Some(share) = crowding.filter(|&share| share >= CROWDED) {
            warnings.push(format!(
                "The machine was too noisy: the build spent {:.0}% of its time waiting for a core that other processes had.",
                share * 100.0
            ));
        } else if let Some(reach) = reach.filter(|&reach| reach > NOISY) {
            warnings.push(format!(
                "The machine or the build was too noisy: the median may be off by {:.0}%. Add --runs, or stop other work.",
                reach * 100.0
            ));
        }
        let noisy = !warnings.is_empty();
        let damage = runs.iter().flat_map(|run| &run.damage);
        warnings.extend(damage.map(|why| format!("The evidence is incomplete: {why}.")));
        let conditions: BTreeSet<_> = runs.iter().flat_map(|run| run.conditions.keys()).collect();
        for condition in conditions {
            if let values @ [_, _, ..] = &measured::values(runs, condition)[..] {
                warnings.push(format!(
                    "The {condition} differs between runs: {}.",
                    values.join("; ")
                ));
            }
        }
        let phases: BTreeSet<_> = runs.iter().flat_map(|run| run.phases.keys()).collect();
        let phase = |&name| PhaseMedian {
            name,
            wall_ms: median_of(runs, |run| run.phases.get(&name).copied().unwrap_or(0.0)),
        };
        let run = |(run, &wall_ms): (&Measured, _)| Run {
            builds: run.builds.clone(),
            wall_ms,
        };
        Self {
            label,
            warm_ups_ms,
            runs: runs.iter().zip(&times).map(run).collect(),
            failed_runs,
            median_ms,
            interval_ms: interval.map(|interval| [interval.low, interval.high]),
            confidence: interval.map(|interval| interval.confidence),
            crowded_percent: crowding.map(|share| (share * 100.0).round()),
            noisy,
            complete: runs.iter().all(|run| run.damage.is_empty()),
            phases: phases.into_iter().map(phase).collect(),
            warnings,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warm_ups_settle_when_two_bring_no_gain() {
        let times = [9000, 2000, 1500, 1600, 1300, 1310, 1280];
        let settled: Vec<_> = (0..=7).map(|count| has_settled(&times[..count])).collect();
        assert_eq!(
            settled,
            [false, false, false, false, false, false, false, true]
        );
    }
}
