//! Turns the events that are samples into a profile.

use super::chunk::{self, Chunk, Chunks};
use super::events::Object;
use super::metadata::{Clock, Type, TypeIndex};
use super::pools::Pools;
use super::settings::{Execution, History, Settings};
use super::stack_traces::StackTraces;
use crate::formats::unpack::Input;
use crate::formats::{ReadOptions, Reading, Source, Warning, parallel};
use crate::model::{Kind, Measure, Profile, Sample, Thread, ThreadId, Unit};
use anyhow::Result;
use foldhash::HashMap;
use std::collections::BTreeMap;

/// No sample event has a field that matters beyond this many.
const MAX_FIELDS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Execution,
    Wall,
    Native,
    CpuTime,
    Allocation,
    /// A throttled view of the same allocations that the TLAB events give in full.
    AllocationSample,
    Lock,
}

/// Each event that is a sample, with the fields that hold its amount and its object's class.
#[rustfmt::skip]
const EVENTS: [(&str, Meaning, &str, &str); 9] = [
    ("jdk.ExecutionSample", Meaning::Execution, "", ""),
    ("profiler.WallClockSample", Meaning::Wall, "samples", ""),
    ("jdk.NativeMethodSample", Meaning::Native, "", ""),
    ("jdk.CPUTimeSample", Meaning::CpuTime, "samplingPeriod", ""),
    ("jdk.ObjectAllocationInNewTLAB", Meaning::Allocation, "tlabSize", "objectClass"),
    ("jdk.ObjectAllocationOutsideTLAB", Meaning::Allocation, "allocationSize", "objectClass"),
    ("jdk.ObjectAllocationSample", Meaning::AllocationSample, "weight", "objectClass"),
    ("jdk.JavaMonitorEnter", Meaning::Lock, "duration", "monitorClass"),
    ("jdk.ThreadPark", Meaning::Lock, "duration", "parkedClass"),
];

pub fn read(input: Input, options: ReadOptions) -> Result<Reading> {
    let (mut chunks, mut history) = (Chunks::new(input), History::default());
    let next = |bytes: &mut Vec<u8>| {
        let chunk = chunks.next(bytes)?;
        Ok(chunk.map(|chunk| (history.settings_of(bytes, &chunk), chunk)))
    };
    let parts = parallel::fold(next, |part: &mut Part, bytes, (settings, chunk)| {
        let added = settings.and_then(|s| add_chunk(part, bytes, &chunk, s, options));
        let damage = added.err().map(|cause| chunk::damaged(chunk.offset, cause));
        part.warnings.extend(damage);
        Ok(())
    })?;
    let (mut profile, mut unknown) = (Profile::default(), BTreeMap::<_, u64>::new());
    for part in parts {
        for (event, count) in part.unknown {
            *unknown.entry(event).or_default() += count;
        }
        profile.merge(part.profile);
        chunks.warnings.extend(part.warnings);
    }
    let mut warnings = chunks.finish()?;
    warnings.extend(
        (unknown.into_iter()).map(|(event, count)| Warning::UnknownSamples { event, count }),
    );
    if profile.default_kind() != Some(Kind::Cpu) && profile.kinds().any(|k| k == Kind::CpuTime) {
        profile.rewrite_samples(|mut sample, measure| {
            if sample.kind == Kind::CpuTime {
                sample.kind = Kind::Cpu;
            }
            Some((sample, measure))
        });
    }
    profile.sort_by_time();
    for kind in profile.kinds() {
        let measure = profile.measure(kind);
        if let Some(interval_ns) = measure.interval_ns.filter(|_| measure.intervals_vary) {
            warnings.push(Warning::IntervalsVary { kind, interval_ns });
        }
    }
    Ok(Reading {
        profile,
        source: Source::Jfr,
        warnings,
    })
}

#[derive(Default)]
struct Part {
    profile: Profile,
    warnings: Vec<Warning>,
    /// How many events a chunk had of each type that `is_unknown_sample`.
    unknown: Vec<(String, u64)>,
}

/// Other profilers add types of their own, and async-profiler has one for native memory.
fn is_unknown_sample(of: &Type) -> bool {
    let is_sample =
        of.name.ends_with("Sample") && !of.name.starts_with("jdk.") || of.name == "profiler.Malloc";
    is_sample
        && of.field("stackTrace").is_some()
        && EVENTS.iter().all(|(known, ..)| *known != of.name)
}

/// Where a sample event keeps what. A missing field has the position of a number that stays 0.
struct Layout<'a> {
    of: &'a Type,
    meaning: Meaning,
    time: usize,
    thread: usize,
    stack: usize,
    state: usize,
    amount: usize,
    class: usize,
}

impl<'a> Layout<'a> {
    fn all(chunk: &'a Chunk) -> Vec<Self> {
        let layout = |&(name, meaning, amount, class): &(&str, Meaning, &str, &str)| {
            let of = chunk.metadata.named(name)?;
            let position = |name| of.position(name).unwrap_or(MAX_FIELDS).min(MAX_FIELDS);
            Some(Self {
                of,
                meaning,
                time: position("startTime"),
                thread: position("sampledThread").min(position("eventThread")),
                stack: position("stackTrace"),
                state: position("state"),
                amount: position(amount),
                class: position(class),
            })
        };
        EVENTS.iter().filter_map(layout).collect()
    }

    /// The pool that the field at this position refers to.
    fn pool(&self, position: usize) -> Option<TypeIndex> {
        let field = self
            .of
            .fields
            .get(position)
            .filter(|_| position < MAX_FIELDS);
        field.filter(|field| field.pooled).map(|field| field.of)
    }
}

/// A sample in its chunk's own ids.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    stack: u64,
    thread: u64,
    class: u64,
    state: u64,
    layout: usize,
    /// 0 where times are not kept, so that samples add up.
    ticks: u64,
}

/// The number of events and the sum of their amounts, for each distinct sample.
fn gather(
    bytes: &[u8],
    layouts: &[Layout],
    unknown: &mut [(&Type, u64)],
    times: bool,
) -> Result<Vec<(Key, (u64, u64))>> {
    let mut sums = HashMap::<Key, (u64, u64)>::default();
    let mut timed = Vec::new();
    let mut numbers = [0; MAX_FIELDS + 1];
    chunk::for_each_event(bytes, |mut event| {
        let Some(index) = layouts.iter().position(|l| l.of.id == event.type_id) else {
            if let Some((_, count)) = unknown.iter_mut().find(|(of, _)| of.id == event.type_id) {
                *count += 1;
            }
            return Ok(());
        };
        let layout = &layouts[index];
        let fields = &mut numbers[..MAX_FIELDS];
        layout.of.read_numbers(&mut event.fields, fields)?;
        let key = Key {
            stack: numbers[layout.stack],
            thread: numbers[layout.thread],
            class: numbers[layout.class],
            state: numbers[layout.state],
            layout: index,
            ticks: if times { numbers[layout.time] } else { 0 },
        };
        let amount = (numbers[layout.amount] as i64).max(0) as u64;
        if times {
            timed.push((key, (1, amount)));
        } else {
            let sum = sums.entry(key).or_default();
            *sum = (sum.0 + 1, sum.1.saturating_add(amount));
        }
        Ok(())
    })?;
    timed.extend(sums);
    timed.sort_unstable_by_key(|(key, _)| *key);
    Ok(timed)
}

/// Adds all of the chunk's samples, or none.
fn add_chunk(
    part: &mut Part,
    bytes: &[u8],
    chunk: &Chunk,
    settings: Settings,
    options: ReadOptions,
) -> Result<()> {
    let (layouts, profile) = (Layout::all(chunk), &mut part.profile);
    let unknown = chunk
        .metadata
        .types
        .iter()
        .filter(|of| is_unknown_sample(of));
    let mut unknown = Vec::from_iter(unknown.map(|of| (of, 0)));
    let mut found = gather(bytes, &layouts, &mut unknown, options.times)?;
    let present = unknown.iter().filter(|(_, count)| *count > 0);
    part.unknown
        .extend(present.map(|(of, count)| (of.name.clone(), *count)));
    let meaning = |key: &Key| layouts[key.layout].meaning;
    if found
        .iter()
        .any(|(key, _)| meaning(key) == Meaning::Allocation)
    {
        found.retain(|(key, _)| meaning(key) != Meaning::AllocationSample);
    }
    let pools = Pools::index(bytes, chunk)?;
    let traces = layouts.iter().find_map(|layout| layout.pool(layout.stack));
    let mut traces = StackTraces::new(&pools, chunk, traces, options.positions)?;
    let mut threads = HashMap::default();
    let mut samples = Vec::with_capacity(found.len());
    for same_stack in found.chunk_by(|a, b| a.0.stack == b.0.stack) {
        let stack = traces.stack(profile, same_stack[0].0.stack)?;
        for &(key, (events, amount)) in same_stack {
            let layout = &layouts[key.layout];
            let constant = |position, id| Object::constant(&pools, layout.pool(position)?, id);
            let add_thread = || Some(add_thread(profile, constant(layout.thread, key.thread)?));
            let thread = *threads.entry(key.thread).or_insert_with(add_thread);
            let object = layout.pool(layout.class);
            let object = object.and_then(|_| traces.object_frame(profile, key.class));
            let on_cpu = || {
                let name = constant(layout.state, key.state).and_then(|state| state.text("name"));
                name.is_some_and(|name| name == "STATE_DEFAULT")
            };
            let (kind, measure) = layout.classify(settings, on_cpu);
            let count = match layout.meaning {
                Meaning::Wall => amount.max(events),
                _ => events,
            };
            let weight = match layout.meaning {
                Meaning::Allocation | Meaning::AllocationSample => amount,
                Meaning::Lock | Meaning::CpuTime => layout.nanos(chunk, amount),
                _ => count.saturating_mul(measure.interval_ns.unwrap_or(1)),
            };
            let sample = Sample {
                kind,
                thread,
                stack: object.map_or(stack, |frame| profile.stacks.push(stack, frame)),
                time_ns: options
                    .times
                    .then(|| chunk.header.epoch_ns(key.ticks as i64)),
                count,
                weight,
            };
            samples.push((sample, measure));
        }
    }
    for (sample, measure) in samples {
        profile.add_sample(sample, measure);
    }
    let start = chunk.header.start_ns;
    profile.cover((start, start.saturating_add(chunk.header.duration_ns.max(0))));
    Ok(())
}

impl Layout<'_> {
    fn classify(&self, settings: Settings, on_cpu: impl Fn() -> bool) -> (Kind, Measure) {
        let timer = |interval: Option<u64>| interval.map(Measure::every).unwrap_or_default();
        let cpu = (Kind::Cpu, timer(settings.cpu_interval));
        match (self.meaning, settings.execution) {
            (Meaning::Execution, Execution::Cpu) => cpu,
            (Meaning::Execution, Execution::Both) if on_cpu() => cpu,
            (Meaning::Execution | Meaning::Wall, _) => (Kind::Wall, timer(settings.wall_interval)),
            (Meaning::Native, _) => (Kind::Native, timer(settings.native_interval)),
            (Meaning::CpuTime, _) => {
                let measure = Measure {
                    interval_ns: settings.cpu_time_interval,
                    ..Measure::of(Unit::Nanoseconds)
                };
                (Kind::CpuTime, measure)
            }
            (Meaning::Lock, _) => (Kind::Lock, Measure::of(Unit::Nanoseconds)),
            (Meaning::Allocation | Meaning::AllocationSample, _) => {
                (Kind::Alloc, Measure::of(Unit::Bytes))
            }
        }
    }

    fn nanos(&self, chunk: &Chunk, amount: u64) -> u64 {
        match self
            .of
            .fields
            .get(self.amount)
            .and_then(|field| field.clock)
        {
            Some(Clock::Nanos(each)) => amount.saturating_mul(each as u64),
            _ => chunk.header.nanos(amount.min(i64::MAX as u64) as i64) as u64,
        }
    }
}

fn add_thread(profile: &mut Profile, thread: Object) -> ThreadId {
    let name = thread.text("javaName").filter(|name| !name.is_empty());
    // async-profiler's stand-in for a thread that ended before it could be named.
    let name = name
        .or_else(|| thread.text("osName"))
        .filter(|name| !name.starts_with("[tid="));
    let id = |name| thread.int(name).filter(|id| *id > 0).map(|id| id as u64);
    profile.add_thread(Thread {
        name: name.unwrap_or_default().trim_end().into(),
        java_id: id("javaThreadId"),
        os_id: id("osThreadId"),
    })
}
