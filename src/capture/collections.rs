//! Following a JVM's collections through its shared counters, on either back end and at no cost to it.

use crate::jvm::perf_data::{Counters, PerfData};
use crate::model::timeline::{Collection, Timeline};
use crate::platform::process::OsProcess;
use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

const POLL: Duration = Duration::from_millis(40);
/// A pause is seen at the next poll, so one that seems older than this was timed wrongly.
const LONGEST_DELAY_MS: i64 = 5_000;

pub struct CollectionWatch {
    stop: mpsc::Sender<()>,
    thread: JoinHandle<Timeline>,
}

impl CollectionWatch {
    pub fn start(process: OsProcess) -> Self {
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            let mut history = History::default();
            if let Some(data) = PerfData::of(process) {
                let mut read = || data.read().map(|counters| history.add(&counters));
                read();
                while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    read();
                }
                read();
            }
            history.timeline
        });
        Self { stop, thread }
    }

    pub fn finish(self) -> Timeline {
        drop(self.stop);
        Timeline {
            complete: true,
            ..self.thread.join().unwrap_or_default()
        }
    }
}

#[derive(Default)]
struct History {
    timeline: Timeline,
    /// Each collector's count and ticks at the previous reading.
    totals: BTreeMap<usize, (i64, i64)>,
}

impl History {
    fn add(&mut self, counters: &Counters) -> Option<()> {
        let jvm_start = counters.number("sun.rt.createVmBeginTime")?;
        let ticks_per_ms = counters.number("sun.os.hrt.frequency").filter(|&f| f > 0)? as f64 / 1e3;
        let at = |ticks: i64| jvm_start + (ticks as f64 / ticks_per_ms) as i64;
        let spaces = counters.numbers("sun.gc.generation.", ".used");
        let heap_bytes = spaces.map(|used| used.max(0) as u64).sum();
        let metaspace_bytes = counters.number("sun.gc.metaspace.used").unwrap_or(0).max(0) as u64;

        let process = &mut self.timeline.jvm;
        if !process.gc_recorded {
            process.gc_recorded = true;
            process.jvm_start_ms = Some(jvm_start);
            process.heap_limit_bytes = heap_limit(counters);
            process.metaspace_limit_bytes =
                size_option(&counters.options(), &["-XX:MaxMetaspaceSize="]);
        }
        process.heap_peak_bytes = process.heap_peak_bytes.max(Some(heap_bytes));
        process.metaspace_peak_bytes = process
            .metaspace_peak_bytes
            .max(Some(metaspace_bytes).filter(|&b| b > 0));

        for index in 0..4 {
            let name = |field| format!("sun.gc.collector.{index}.{field}");
            let fields = ["invocations", "time", "lastEntryTime", "lastExitTime"];
            let [Some(count), Some(ticks), Some(entry), Some(exit)] =
                fields.map(|f| counters.number(&name(f)))
            else {
                continue;
            };
            // A pause is counted when it begins, and timed when it ends.
            let count = count - i64::from(entry > exit);
            let (count_before, ticks_before) = *self.totals.entry(index).or_insert((count, ticks));
            if entry <= exit && count > count_before && ticks > ticks_before {
                self.totals.insert(index, (count, ticks));
                self.timeline.collections.push(Collection {
                    collector: counters.text(&name("name")).into(),
                    cause: counters.text("sun.gc.lastCause").into(),
                    count: (count - count_before) as u32,
                    start_ms: pause_start(at(entry), at(exit), super::now_ms()),
                    pause_ms: ((ticks - ticks_before) as f64 / ticks_per_ms * 1e3).round() / 1e3,
                    heap_bytes,
                    metaspace_bytes,
                });
            }
        }
        Some(())
    }
}

/// The JVM's ticks stand still while the machine sleeps, and then lag behind the clock for good.
fn pause_start(entry_ms: i64, exit_ms: i64, now_ms: i64) -> i64 {
    match now_ms - exit_ms {
        lag if lag.abs() > LONGEST_DELAY_MS => entry_ms + lag,
        _ => entry_ms,
    }
}

pub(super) fn heap_limit(counters: &Counters) -> Option<u64> {
    size_option(&counters.options(), &["-Xmx", "-XX:MaxHeapSize="]).or(reserved_heap(counters))
}

/// The serial and parallel collectors split the heap; the others give each generation all of it.
fn reserved_heap(counters: &Counters) -> Option<u64> {
    let [young, old] = [0, 1].map(|n| {
        counters
            .number(&format!("sun.gc.generation.{n}.maxCapacity"))
            .unwrap_or(0)
    });
    u64::try_from(if young == old { old } else { young + old })
        .ok()
        .filter(|&bytes| bytes > 0)
}

/// The last of these JVM options, as `-Xmx512m`, in bytes.
fn size_option(options: &str, prefixes: &[&str]) -> Option<u64> {
    let value = |word| {
        prefixes
            .iter()
            .find_map(|prefix| str::strip_prefix(word, prefix))
    };
    let size = options
        .split_whitespace()
        .rev()
        .find_map(value)?
        .to_ascii_lowercase();
    let power = "kmgt"
        .find(size.chars().next_back()?)
        .map_or(0, |index| index as u32 + 1);
    size.trim_end_matches(char::is_alphabetic)
        .parse::<u64>()
        .ok()?
        .checked_mul(1024u64.pow(power))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_after_the_machine_slept_is_put_on_the_clock() {
        assert_eq!(pause_start(1_000, 1_020, 1_050), 1_000);
        assert_eq!(pause_start(1_000, 1_020, 3_600_000), 3_599_980);
    }

    #[test]
    fn the_last_size_option_wins() {
        assert_eq!(
            size_option("-Xmx1g -Xms1m -Xmx512M", &["-Xmx"]),
            Some(512 << 20)
        );
        assert_eq!(size_option("-Xmx4096", &["-Xmx"]), Some(4096));
        assert_eq!(size_option("-Xms1g", &["-Xmx"]), None);
    }
}
