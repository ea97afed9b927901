//! The collections that are long enough to be findings of their own. No other finding is charged
//! for the time that they stop it.

use super::threshold::Threshold;
use crate::analysis::attribute::spans::{self, Span};
use crate::analysis::attribute::{Attribution, Event, OperationRef, pause};
use crate::model::timeline::{Collection, Timeline};
use foldhash::{HashMap, HashSet};

const FOR_HEAP: Threshold = Threshold {
    enough_ms: 60_000,
    ..Threshold::MUCH_WORK
};
/// A heap with room to spare is collected too, and on a crowded machine that takes long.
const FOR_ROOMY_HEAP: Threshold = Threshold {
    cost_ms: 1000,
    percent: 20,
    ..FOR_HEAP
};
const FOR_METASPACE: Threshold = Threshold {
    cost_ms: 200,
    ..Threshold::FAULT
};
/// Fewer are the heap's growing, or an earlier build's garbage.
const LEAST_FOR_HEAP: u64 = 5;
const LEAST_FOR_METASPACE: u64 = 3;
/// The limit holds for what is committed, which is more than what is used.
const NEAR_LIMIT_PERCENT: u64 = 80;

pub struct Pauses {
    pub count: u64,
    pub total_us: i64,
    pub spans: Vec<Span>,
}

impl Pauses {
    fn of(timeline: &Timeline, wanted: impl Fn(&Collection) -> bool) -> Self {
        let chosen = || timeline.collections.iter().filter(|one| wanted(one));
        let spans: Vec<_> = chosen().map(pause).collect();
        Self {
            count: chosen().map(|one| u64::from(one.count)).sum(),
            total_us: spans::length(&spans),
            spans: spans::union(spans),
        }
    }
}

/// One JVM's pauses, where they stand out.
pub struct JvmPauses {
    pub for_heap: Option<Pauses>,
    pub for_metaspace: Option<Pauses>,
    /// Most of their time was asked for with `System.gc()`.
    pub are_explicit: bool,
    /// Each collection left the heap more than half empty.
    pub is_roomy: bool,
    spans: Vec<Span>,
}

impl JvmPauses {
    fn of(timeline: &Timeline, build_us: i64) -> Self {
        let jvm = &timeline.jvm;
        let is_full = (jvm.metaspace_peak_bytes.zip(jvm.metaspace_limit_bytes))
            .is_some_and(|(peak, limit)| peak >= limit / 100 * NEAR_LIMIT_PERCENT);
        // A young JVM also collects for metaspace, but far below the limit.
        let is_for_metaspace = |one: &Collection| one.cause.starts_with("Metadata GC");
        let is_pressed = |one: &Collection| {
            let is_last_try =
                one.cause.contains("Clear Soft References") || one.cause.starts_with("Last ditch");
            is_last_try || is_full && is_for_metaspace(one)
        };
        let for_metaspace = Some(Pauses::of(timeline, is_pressed)).filter(|all| {
            all.count >= LEAST_FOR_METASPACE && FOR_METASPACE.is_met_by(all.total_us, build_us)
        });

        let rest = Pauses::of(timeline, |one| for_metaspace.is_none() || !is_pressed(one));
        let are_explicit =
            Pauses::of(timeline, |one| one.cause == "System.gc()").total_us > rest.total_us / 2;
        let kept = timeline.collections.iter().map(|one| one.heap_bytes).max();
        let is_roomy = kept
            .zip(jvm.heap_limit_bytes)
            .is_some_and(|(kept, limit)| kept < limit / 2);
        let threshold = if is_roomy && !are_explicit {
            FOR_ROOMY_HEAP
        } else {
            FOR_HEAP
        };
        let of_heap = Pauses::of(timeline, |one| !is_for_metaspace(one));
        let stands_out = of_heap.count >= LEAST_FOR_HEAP
            && threshold.is_met_by(of_heap.total_us.min(rest.total_us), build_us);
        let for_heap = stands_out.then_some(rest);

        let both = for_heap.iter().chain(&for_metaspace);
        let spans = spans::union(both.flat_map(|pauses| pauses.spans.clone()).collect());
        Self {
            for_heap,
            for_metaspace,
            are_explicit,
            is_roomy,
            spans,
        }
    }
}

pub struct LongPauses {
    pub by_process: Vec<JvmPauses>,
    /// Those of a task's daemon and of the JVMs that worked for it.
    by_task: HashMap<OperationRef, Vec<Span>>,
}

impl LongPauses {
    pub fn of(all: &Attribution, build_us: i64) -> Self {
        let processes = all.recorded.processes.iter();
        let by_process: Vec<_> = processes
            .map(|one| JvmPauses::of(&one.timeline, build_us))
            .collect();
        let served: HashSet<_> = (all.events.iter())
            .filter(|event| !by_process[event.process].spans.is_empty())
            .filter_map(|event| Some((event.task?, event.process)))
            .collect();
        let mut by_task: HashMap<_, Vec<Span>> = HashMap::default();
        for (task, process) in served {
            let known = by_task.get(&task).unwrap_or(&by_process[task.0].spans);
            by_task.insert(
                task,
                spans::union([&known[..], &by_process[process].spans].concat()),
            );
        }
        Self {
            by_process,
            by_task,
        }
    }

    /// Those of the JVMs that served this task or, without one, of the first daemon.
    pub fn of_task(&self, task: Option<OperationRef>) -> &[Span] {
        let own = task.and_then(|task| self.by_task.get(&task));
        own.unwrap_or(&self.by_process[task.map_or(0, |task| task.0)].spans)
    }

    /// Work stops for its own JVM's pauses. A task's wait also lasts through those of its forks.
    pub fn stopping(&self, event: &Event) -> &[Span] {
        match event.task {
            Some(_) if !event.running => self.of_task(event.task),
            _ => &self.by_process[event.process].spans,
        }
    }
}
