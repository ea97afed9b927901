//! A stored build's collections: from the JDK's events where it has them, else its timelines.

use super::{Build, Recording};
use crate::formats::{jfr, unpack};
use crate::profile::details::Backend;
use crate::profile::gc::{GcLog, Process, Source, Tally};
use crate::profile::timeline::Timeline;

const MS: i64 = 1_000_000;

impl Build {
    /// The collections of the recording at this index or, for `None`, of all.
    pub fn gc_log(&self, only: Option<usize>) -> GcLog {
        let (recordings, damage) = match only {
            Some(at) => (&self.recordings[at..=at], Vec::new()),
            None => (&self.recordings[..], self.damaged_details()),
        };
        let mut log = GcLog {
            source: Source::Build,
            processes: Vec::new(),
            start: self.span_ms().map(|(start, _)| start.saturating_mul(MS)),
            skipped: 0,
            notes: Vec::new(),
            damage,
        };
        log.processes = recordings.iter().map(|one| one.gc(&mut log)).collect();
        log
    }
}

impl Recording {
    fn gc(&self, log: &mut GcLog) -> Process {
        let timeline = self
            .timeline(&mut log.damage)
            .filter(|timeline| timeline.process.gc_recorded);
        let events = self.gc_events(log);
        let mut process = match (events, &timeline) {
            (Some(events), _) if !events.collections.is_empty() => events,
            (_, Some(timeline)) => self.gc_counters(timeline, &mut log.notes),
            (events, None) => events.unwrap_or_default(),
        };
        if let Some(Timeline {
            process: counted, ..
        }) = timeline
        {
            process.heap.limit = process.heap.limit.or(counted.heap_limit_bytes);
            process.heap.peak = process.heap.peak.max(counted.heap_peak_bytes);
            process.metaspace.limit = process.metaspace.limit.or(counted.metaspace_limit_bytes);
            process.metaspace.peak = process.metaspace.peak.max(counted.metaspace_peak_bytes);
        }
        (process.pid, process.role) = (self.details.pid, Some(self.name.role));
        process.name = self.details.name.clone();
        process
    }

    fn gc_events(&self, log: &mut GcLog) -> Option<Process> {
        // async-profiler's files hold none, unless it was told to run Flight Recorder too.
        let may_hold_events = self.details.backend != Some(Backend::AsyncProfiler)
            || self.details.parameters.contains("jfrsync");
        log.damage
            .extend(self.missing("jfr").filter(|_| may_hold_events));
        let path = Some(self.path("jfr")).filter(|path| may_hold_events && path.is_file())?;
        let (events, damage) = match unpack::open(&path, jfr::read_gc) {
            Ok(mut own) => {
                log.notes.append(&mut own.notes);
                (own.processes.pop(), own.damage)
            }
            Err(error) => (None, vec![format!("{error:#}")]),
        };
        let name = |cause| format!("{}: {cause}", path.display());
        log.damage.extend(damage.iter().map(name));
        events
    }

    fn gc_counters(&self, timeline: &Timeline, notes: &mut Vec<String>) -> Process {
        // A new daemon has worked for seconds before its counters are first read.
        let sampled = self.details.end_ms().zip(self.details.sampled_from);
        let sampled_ms = sampled.map(|(end, from)| end.saturating_sub(from.as_millisecond()));
        let watched_ms = sampled_ms.or(self.details.wall_ms.try_into().ok());
        let watched = watched_ms.map(|ms| ms.saturating_mul(MS));
        let mut process = Process {
            records_collections: true,
            watched,
            ..Process::default()
        };
        let (mut longest_known, mut longest_possible) = (0, 0);
        for reading in timeline
            .collections
            .iter()
            .filter(|reading| reading.count > 0)
        {
            let (count, total) = (reading.count, (reading.pause_ms * MS as f64) as i64);
            let longest = total / i64::from(count);
            (longest_known, longest_possible) =
                (longest.max(longest_known), total.max(longest_possible));
            // What the JVM's counters say during a pause that has no cause of its own.
            let cause = if reading.cause == "No GC" {
                "unknown"
            } else {
                &reading.cause
            };
            let group = process.collections_of(cause, &reading.collector);
            group.count += u64::from(count);
            group.pauses.merge(Tally {
                count: count.into(),
                total,
                longest,
                stalls: 0,
            });
            let time = Some(reading.start_ms.saturating_mul(MS));
            process.heap.add(time, reading.heap_bytes);
            process.metaspace.add(time, reading.metaspace_bytes);
        }
        if longest_possible > longest_known {
            let (role, most) = (self.name.role, longest_possible / MS + 1);
            notes.push(format!("Some pauses of the {role} were read together, so its longest may be up to {most} ms."));
        }
        process
    }
}
