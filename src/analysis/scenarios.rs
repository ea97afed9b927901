//! The results of a scenario file's benchmarks.

use super::statistics::{median, median_interval};
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Results {
    pub scenarios: Vec<Outcome>,
}

/// One scenario on one Gradle version.
#[derive(Default, Serialize)]
pub struct Outcome {
    pub name: String,
    pub title: String,
    pub label: String,
    pub gradle_version: Option<String>,
    pub tasks: Vec<String>,
    /// Whether `time_ms` starts with the command, and not with the build in the daemon.
    pub includes_start_up: bool,
    /// How many runs were measured.
    pub runs: usize,
    pub median_ms: Option<f64>,
    /// Where the true median lies. `None` for one run.
    pub interval_ms: Option<[f64; 2]>,
    pub confidence: Option<f64>,
    pub warm_ups: Vec<Run>,
    pub measured: Vec<Run>,
    /// Why it ended early.
    pub error: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Run {
    pub build: u32,
    pub time_ms: u64,
}

impl Outcome {
    pub fn add_measured(&mut self, run: Run) {
        self.measured.push(run);
        let times: Vec<_> = self.measured.iter().map(|run| run.time_ms as f64).collect();
        let interval = median_interval(&times);
        self.runs = times.len();
        self.median_ms = Some(median(&times));
        self.interval_ms = interval.map(|interval| [interval.low, interval.high]);
        self.confidence = interval.map(|interval| interval.confidence);
    }
}
