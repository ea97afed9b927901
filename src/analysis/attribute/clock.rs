//! Gives each sample and wait the wall time that it stands for.
//!
//! On a crowded machine a sample of 10 ms of CPU takes longer than that, so a sample gets the time
//! since its thread's previous one, less what the thread spent waiting.

use super::activities::Activity;
use super::operations::span;
use super::spans::{self, Span, micros};
use super::view::ProcessView;
use super::{Attribution, Event, Source};
use crate::model::details::Role;
use crate::model::timeline::{Collection, WaitState};
use crate::model::{Kind, Sample, StackId, Unit};
use foldhash::{HashMap, HashSet};

/// What a sample is taken to be worth where the file doesn't say.
pub const USUAL_INTERVAL_US: i64 = 10_000;
/// A longer silence of a thread in an operation is left unexplained.
const LONGEST_BUSY_GAP_US: i64 = 500_000;
/// After a longer one, a thread whose waits are not recorded was probably idle.
const LONGEST_FREE_GAP_US: i64 = 100_000;

/// The kind of sample that measures time.
pub fn time_kind(view: &ProcessView) -> Option<Kind> {
    view.process
        .profile
        .default_kind()
        .filter(|kind| matches!(kind, Kind::Cpu | Kind::Wall))
}

/// Its CPU time and its waiting time, in microseconds.
pub fn cpu_and_wait_us(view: &ProcessView, sample: &Sample) -> (i64, i64) {
    let time = match view.process.profile.measure(sample.kind).unit {
        Unit::Nanoseconds => sample.weight / 1000,
        Unit::Samples => sample.count.saturating_mul(USUAL_INTERVAL_US as u64),
        Unit::Bytes => 0,
    };
    let (time, info) = (time.min(1 << 40) as i64, view.stacks.of(sample.stack));
    let is_timed = Some(sample.kind) == time_kind(view);
    if is_timed && (sample.kind == Kind::Cpu || !info.inner.has(Activity::Blocked)) {
        return (time, 0);
    }
    // Without recorded waits, those that samples show will do, unless the thread is just idle.
    let shows_waits = is_timed
        || matches!(sample.kind, Kind::Native | Kind::Lock) && time_kind(view) != Some(Kind::Wall);
    let at_work = info
        .all
        .any(&[Activity::Configuring, Activity::Settings, Activity::InTask])
        && !info.inner.has(Activity::Handoff);
    let counts = shows_waits
        && at_work
        && view.process.role == Role::Daemon
        && view.process.timeline.waits.is_empty()
        && !view.process.timeline.has_operations();
    (0, if counts { time } else { 0 })
}

pub fn pause(collection: &Collection) -> Span {
    let start = micros(collection.start_ms);
    (
        start,
        start + (collection.pause_ms.clamp(0.0, 1e9) * 1000.0) as i64,
    )
}

pub fn pauses(view: &ProcessView) -> Vec<Span> {
    let collections = &view.process.timeline.collections;
    spans::union(collections.iter().map(pause).collect())
}

/// When a thread was in an operation and did not wait.
fn running(view: &ProcessView) -> impl Fn(u64) -> Vec<Span> {
    let mut stopped: HashMap<u64, Vec<Span>> = HashMap::default();
    for wait in &view.process.timeline.waits {
        stopped
            .entry(wait.thread)
            .or_default()
            .push(spans::of_wait(wait));
    }
    move |thread| {
        let stopped = spans::union(stopped.get(&thread).cloned().unwrap_or_default());
        spans::without(view.operations.busy(thread), &stopped)
    }
}

fn sampled_from(view: &ProcessView) -> i64 {
    let time = view.process.details.sampled_from;
    time.map_or(0, |time| time.as_microsecond())
}

/// Until when each of these events ran: its own time or, where its thread's next sample is in
/// another operation, the time of that change. Flight Recorder's samples can lie far apart.
fn ends(view: &ProcessView, events: &[Event]) -> Vec<i64> {
    let profile = &view.process.profile;
    let mut next = vec![(i64::MAX, None); profile.threads().len()];
    let span_of = |at: usize| span(&view.operations.all[at]);
    let end = |(event, sample): (&Event, &Sample)| {
        let time = event.time_us.unwrap_or(0);
        let Some(thread) = sample.thread.filter(|_| event.running) else {
            return time;
        };
        let operation = event.operation.filter(|_| !event.is_delegated);
        let (next_time, next_operation) =
            std::mem::replace(&mut next[thread.index()], (time, operation));
        let Some(own) = operation.filter(|_| operation != next_operation) else {
            return time;
        };
        let begins = next_operation
            .map(|at| span_of(at).0)
            .filter(|&start| start > time);
        let change = span_of(own).1.min(begins.unwrap_or(i64::MAX));
        change
            .min(next_time - event.cpu_us)
            .min(time + LONGEST_BUSY_GAP_US)
            .max(time)
    };
    let mut ends: Vec<_> = events
        .iter()
        .zip(profile.samples())
        .rev()
        .map(end)
        .collect();
    ends.reverse();
    ends
}

impl Attribution<'_> {
    pub(super) fn time_samples(&mut self, process: usize) {
        let view = &self.views[process];
        let (profile, pauses) = (&view.process.profile, pauses(view));
        let running = running(view);
        let running: Vec<_> = profile
            .threads()
            .iter()
            .map(|thread| thread.java_id.map(&running).unwrap_or_default())
            .collect();
        let mut previous = vec![(sampled_from(view), false); profile.threads().len()];
        // Samples without a time are laid end to end, long before any real one.
        let mut untimed = self
            .spans
            .iter()
            .map(|span| span.0)
            .min()
            .unwrap_or(0)
            .min(0);
        let events = &mut self.events[self.firsts[process]..][..profile.samples().len()];
        for (event, sample) in events.iter_mut().zip(profile.samples()) {
            if let (Kind::Native, Some(time), Some(thread)) =
                (sample.kind, event.time_us, sample.thread)
            {
                event.running = event.wait_us == 0
                    && spans::overlap((time, time + 1), &running[thread.index()]) > 0;
            }
        }
        let ends = ends(view, events);
        for ((event, sample), end) in events.iter_mut().zip(profile.samples()).zip(ends) {
            let (first, time_us) = (self.spans.len(), event.cpu_us + event.wait_us);
            let info = view.stacks.of(event.stack);
            let is_torn = info.all.has(Activity::Torn) && info.code == StackId::ROOT;
            let is_listener = info.inner.has(Activity::Profiler) && info.code != StackId::ROOT;
            match (event.time_us, sample.thread) {
                _ if time_us == 0 && !event.running => {}
                (None, _) => {
                    self.spans.push((untimed.saturating_sub(time_us), untimed));
                    untimed = untimed.saturating_sub(time_us);
                }
                (Some(time), _) if sample.kind == Kind::Lock => {
                    self.spans.push((time, time + time_us))
                }
                // The thread's next sample says better what it was doing.
                (Some(_), Some(_)) if (is_torn || is_listener) && event.running => {}
                (Some(time), Some(thread)) if event.running => {
                    let in_logic = info.own != StackId::ROOT;
                    let (since, was_in_logic) =
                        std::mem::replace(&mut previous[thread.index()], (end, in_logic));
                    if event.operation.is_some() && !event.is_delegated {
                        let paused = spans::overlap((since, time), &pauses);
                        let earliest =
                            since.max(time - paused - LONGEST_BUSY_GAP_US.max(2 * time_us));
                        self.spans
                            .extend(spans::inside((earliest, end), &running[thread.index()]));
                    } else {
                        let longest = if in_logic && was_in_logic {
                            LONGEST_BUSY_GAP_US
                        } else {
                            LONGEST_FREE_GAP_US
                        };
                        let start = if time - since <= longest {
                            since
                        } else {
                            time - time_us
                        };
                        self.spans.push((start.min(time), time));
                    }
                }
                (Some(time), _) => self.spans.push((time - time_us, time)),
            }
            event.spans = first as u32..self.spans.len() as u32;
        }
    }

    /// The wall time in which a thread was at work, with no sample near it.
    pub fn unsampled_us(&self, process: usize) -> i64 {
        let view = &self.views[process];
        let threads: HashSet<_> = view
            .operations
            .all
            .iter()
            .filter_map(|one| one.thread)
            .collect();
        let at_work = threads.into_iter().flat_map(running(view)).collect();
        let mut explained = pauses(view);
        explained.push((0, sampled_from(view)));
        let running_samples = self.samples(process).iter().filter(|event| event.running);
        explained.extend(running_samples.filter_map(|event| {
            let reach = LONGEST_FREE_GAP_US.max(2 * event.cpu_us) / 2;
            Some((event.time_us? - reach, event.time_us?.saturating_add(reach)))
        }));
        spans::length(&spans::without(at_work, &spans::union(explained)))
    }

    /// A wait for work that is recorded elsewhere keeps only the time that this work leaves open.
    pub(super) fn time_waits(&mut self) {
        let mut elsewhere: HashMap<_, Vec<Span>> = HashMap::default();
        for event in self.events.iter().filter(|event| event.is_delegated) {
            elsewhere
                .entry(self.client(event))
                .or_default()
                .extend(self.spans_of(event));
        }
        elsewhere
            .values_mut()
            .for_each(|spans| *spans = spans::union(std::mem::take(spans)));
        for at in 0..self.events.len() {
            let event = &self.events[at];
            let Source::Wait(index) = event.source else {
                continue;
            };
            let wait = &self.views[event.process].process.timeline.waits[index];
            let first = self.spans.len();
            if !self.views[event.process]
                .stacks
                .of(event.stack)
                .inner
                .has(Activity::Handoff)
            {
                let covered = elsewhere
                    .get(&self.client(event))
                    .filter(|_| wait.state != WaitState::Blocked);
                let span = spans::of_wait(wait);
                self.spans
                    .extend(spans::outside(span, covered.map_or(&[], |spans| spans)));
            }
            self.events[at].wait_us = spans::length(&self.spans[first..]);
            self.events[at].spans = first as u32..self.spans.len() as u32;
        }
    }

    /// The task, or else the operation, that a wait and the work that it waits for both belong to.
    fn client(&self, event: &Event) -> (usize, Option<usize>) {
        event
            .task
            .map_or((event.process, event.operation), |(process, task)| {
                (process, Some(task))
            })
    }
}
