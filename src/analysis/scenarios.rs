//! The results of a scenario file's benchmarks.

use super::attribute::spans;
use super::statistics::{median, median_interval};
use crate::model::operation::OperationKind;
use crate::model::scenario::{Measure, Reduction};
use crate::model::timeline::Timeline;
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
    /// The warm-ups and runs that failed, and so do not count.
    pub failed_runs: usize,
    /// Why it ended early.
    pub error: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Run {
    pub build: u32,
    pub time_ms: u64,
    /// One for each of the scenario's measures.
    pub samples: Vec<Sample>,
}

#[derive(Serialize)]
pub struct Sample {
    pub name: String,
    /// `None` where the build did not tell.
    pub time_ms: Option<u64>,
    /// Of operations, how many there were.
    pub count: usize,
}

impl Sample {
    /// `operations` are the types and spans of the measured operations, if the build gave them.
    /// `start_ms` is when the run's time began.
    pub fn of(
        measure: &Measure,
        timeline: &Timeline,
        operations: Option<&[(String, i64, i64)]>,
        start_ms: i64,
    ) -> Self {
        let (time_ms, count) = match (measure, operations) {
            (Measure::GarbageCollection, _) => {
                let pauses = timeline.collections.iter().map(|one| one.pause_ms);
                (
                    timeline
                        .jvm
                        .gc_recorded
                        .then(|| pauses.sum::<f64>().round() as i64),
                    1,
                )
            }
            (Measure::TaskStart, _) => {
                // The tasks of `buildSrc` and of plugins' builds have ended by then.
                let runs =
                    (timeline.operations.iter()).filter(|one| one.kind == OperationKind::Execution);
                (
                    runs.max_by_key(|one| one.end_ms)
                        .map(|one| one.start_ms - start_ms),
                    1,
                )
            }
            (Measure::Operations { .. }, None) => (None, 0),
            (Measure::Operations { r#type, kind }, Some(all)) => {
                let own = all.iter().filter(|(name, ..)| name == r#type);
                let own =
                    Vec::from_iter(own.map(|&(_, start, end)| (start - start_ms, end - start_ms)));
                (Some(reduced(&own, *kind).unwrap_or(0)), own.len())
            }
        };
        let time_ms = time_ms.map(|ms| ms.max(0) as u64);
        Self {
            name: measure.name(),
            time_ms,
            count,
        }
    }
}

fn reduced(own: &[(i64, i64)], kind: Reduction) -> Option<i64> {
    match kind {
        Reduction::Cumulative => Some(own.iter().map(|(start, end)| end - start).sum()),
        Reduction::WallClock => Some(spans::length(&spans::union(own.to_vec()))),
        Reduction::ToFirst => own.iter().map(|(start, _)| *start).min(),
        Reduction::ToLast => own.iter().map(|(_, end)| *end).max(),
    }
}

impl Outcome {
    /// The names of what each run has beside its time.
    pub fn measures(&self) -> impl Iterator<Item = &str> {
        let first = self.warm_ups.iter().chain(&self.measured).take(1);
        first.flat_map(|run| &run.samples).map(|one| &*one.name)
    }

    /// The median of the measure at this index.
    pub fn median_of(&self, index: usize) -> Option<f64> {
        let times = (self.measured.iter()).filter_map(|run| run.samples[index].time_ms);
        let times = Vec::from_iter(times.map(|ms| ms as f64));
        (!times.is_empty()).then(|| median(&times))
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operations_that_overlap_count_once_only_by_the_clock() {
        let operations = [("A", 110, 140), ("A", 120, 150), ("B", 100, 900)];
        let operations = operations.map(|(name, start, end)| (name.to_owned(), start, end));
        let time = |kind| {
            let measure = Measure::Operations {
                r#type: "A".into(),
                kind,
            };
            Sample::of(&measure, &Timeline::default(), Some(&operations), 100).time_ms
        };
        use Reduction::*;
        assert_eq!(
            [Cumulative, WallClock, ToFirst, ToLast].map(time),
            [60, 40, 10, 50].map(Some)
        );
    }
}
