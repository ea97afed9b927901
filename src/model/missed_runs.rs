//! Makes up for the samples that Flight Recorder dropped, from the timeline's looks at threads.

use super::timeline::Timeline;
use super::{Kind, Measure, Profile, Sample, StackId, Thread};
use foldhash::HashMap;

const USUAL_INTERVAL_NS: u64 = 10_000_000;
const MS: i64 = 1_000_000;

impl Profile {
    /// Adds a sample for each interval of CPU time that a thread is known to have used, and that
    /// no sample stands for. `stacks` are the timeline's, as they are in this profile.
    pub(super) fn add_missed_runs(&mut self, timeline: &Timeline, stacks: &[StackId]) {
        if timeline.runs.is_empty() || self.samples().iter().any(|one| one.time_ns.is_none()) {
            return;
        }
        let interval = (self.measure(Kind::Cpu).interval_ns).unwrap_or(USUAL_INTERVAL_NS);
        let mut sampled: HashMap<u64, Vec<i64>> = HashMap::default();
        let mut ids = HashMap::default();
        for sample in self.samples() {
            if let Some(id) = sample.thread
                && let Some(thread) = self.thread(id).java_id
            {
                ids.insert(thread, id);
                let time = sample.time_ns.filter(|_| sample.kind == Kind::Cpu);
                sampled.entry(thread).or_default().extend(time);
            }
        }
        let mut owed: HashMap<u64, i64> = HashMap::default();
        for run in &timeline.runs {
            let times = sampled.get(&run.thread).map_or(&[][..], Vec::as_slice);
            let before = |ms: i64| times.partition_point(|&time| time <= ms * MS) as i64;
            let (taken, each) = (before(run.end_ms) - before(run.start_ms), interval as i64);
            let owed = owed.entry(run.thread).or_default();
            // A thread that waits for a core is sampled too, which must not hide a later loss.
            *owed = (*owed + i64::from(run.cpu_us) * 1000 - taken.saturating_mul(each)).max(-each);
            let count = (*owed / each).max(0).unsigned_abs();
            *owed -= count as i64 * each;
            let Some(&stack) = stacks.get(run.stack as usize).filter(|_| count > 0) else {
                continue;
            };
            let thread = *ids.entry(run.thread).or_insert_with(|| {
                self.add_thread(Thread {
                    name: timeline
                        .threads
                        .get(&run.thread)
                        .cloned()
                        .unwrap_or_default(),
                    java_id: Some(run.thread),
                    os_id: None,
                })
            });
            let sample = Sample {
                kind: Kind::Cpu,
                thread: Some(thread),
                stack,
                time_ns: Some(run.end_ms * MS),
                count,
                weight: count * interval,
            };
            self.add_sample(sample, Measure::every(interval));
        }
        self.sort_by_time();
    }
}
