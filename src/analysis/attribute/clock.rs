//! Gives each sample and wait the wall time that it stands for.
//!
//! On a crowded machine a sample of 10 ms of CPU takes longer than that, so a sample gets the time
//! since its thread's previous one, less what the thread spent waiting.

use super::blame::View;
use super::operations::span;
use super::signs::Sign;
use super::spans::{self, Span, micros};
use super::{Attribution, Moment, Source};
use crate::profile::details::Role;
use crate::profile::timeline::WaitState;
use crate::profile::{Kind, Sample, StackId, Unit};
use foldhash::{HashMap, HashSet};

/// What a sample is taken to be worth where the file doesn't say.
pub const USUAL_INTERVAL_US: i64 = 10_000;
/// A longer silence of a thread in an operation is left unexplained.
const LONGEST_BUSY_GAP_US: i64 = 500_000;
/// After a longer one, a thread whose waits are not recorded was probably idle.
const LONGEST_FREE_GAP_US: i64 = 100_000;

/// The kind of sample that measures time.
pub fn time_kind(view: &View) -> Option<Kind> {
    view.process
        .profile
        .default_kind()
        .filter(|kind| matches!(kind, Kind::Cpu | Kind::Wall))
}

/// Its CPU time and its waiting time, in microseconds.
pub fn worth(view: &View, sample: &Sample) -> (i64, i64) {
    let time = match view.process.profile.measure(sample.kind).unit {
        Unit::Nanoseconds => sample.weight / 1000,
        Unit::Samples => sample.count.saturating_mul(USUAL_INTERVAL_US as u64),
        Unit::Bytes => 0,
    };
    let (time, facts) = (time.min(1 << 40) as i64, view.stacks.of(sample.stack));
    let is_timed = Some(sample.kind) == time_kind(view);
    if is_timed && (sample.kind == Kind::Cpu || !facts.inner.has(Sign::Blocked)) {
        return (time, 0);
    }
    // Without recorded waits, those that samples show will do, unless the thread is just idle.
    let shows_waits = is_timed
        || matches!(sample.kind, Kind::Native | Kind::Lock) && time_kind(view) != Some(Kind::Wall);
    let at_work = facts
        .all
        .any(&[Sign::Configuring, Sign::Settings, Sign::InTask])
        && !facts.inner.has(Sign::Handoff);
    let counts = shows_waits
        && at_work
        && view.process.role == Role::Daemon
        && view.process.timeline.waits.is_empty()
        && view.operations.all.len() < 2;
    (0, if counts { time } else { 0 })
}

pub fn pauses(view: &View) -> Vec<Span> {
    let pause = |start: i64, ms: f64| {
        (
            micros(start),
            micros(start) + (ms.clamp(0.0, 1e9) * 1000.0) as i64,
        )
    };
    spans::union(
        view.process
            .timeline
            .collections
            .iter()
            .map(|one| pause(one.start_ms, one.pause_ms))
            .collect(),
    )
}

/// When a thread was in an operation and did not wait.
fn running(view: &View) -> impl Fn(u64) -> Vec<Span> {
    let mut stopped: HashMap<u64, Vec<Span>> = HashMap::default();
    for wait in &view.process.timeline.waits {
        stopped
            .entry(wait.thread)
            .or_default()
            .push((micros(wait.start_ms), micros(wait.end_ms)));
    }
    move |thread| {
        let stopped = spans::union(stopped.get(&thread).cloned().unwrap_or_default());
        let busy = view.operations.busy(thread).into_iter();
        busy.flat_map(|span| spans::outside(span, &stopped))
            .collect()
    }
}

fn sampled_from(view: &View) -> i64 {
    let time = view.process.details.sampled_from;
    time.map_or(0, |time| time.as_microsecond())
}

/// Until when each of these moments ran: its own time or, where its thread's next sample is in
/// another operation, the time of that change. Flight Recorder's samples can lie far apart.
fn ends(view: &View, moments: &[Moment]) -> Vec<i64> {
    let profile = &view.process.profile;
    let mut next = vec![(i64::MAX, None); profile.threads().len()];
    let span_of = |at: usize| span(&view.operations.all[at]);
    let end = |(moment, sample): (&Moment, &Sample)| {
        let time = moment.time_us.unwrap_or(0);
        let Some(thread) = sample.thread.filter(|_| moment.running) else {
            return time;
        };
        let operation = moment.operation.filter(|_| !moment.delegated);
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
            .min(next_time - moment.cpu_us)
            .min(time + LONGEST_BUSY_GAP_US)
            .max(time)
    };
    let mut ends: Vec<_> = moments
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
        let moments = &mut self.moments[self.firsts[process]..][..profile.samples().len()];
        for (moment, sample) in moments.iter_mut().zip(profile.samples()) {
            if let (Kind::Native, Some(time), Some(thread)) =
                (sample.kind, moment.time_us, sample.thread)
            {
                let mut at_work = spans::inside((time, time + 1), &running[thread.index()]);
                moment.running = moment.wait_us == 0 && at_work.next().is_some();
            }
        }
        let ends = ends(view, moments);
        for ((moment, sample), end) in moments.iter_mut().zip(profile.samples()).zip(ends) {
            let (first, worth) = (self.spans.len(), moment.cpu_us + moment.wait_us);
            let facts = view.stacks.of(moment.stack);
            let is_torn = facts.all.has(Sign::Torn) && facts.code == StackId::ROOT;
            let is_listener = facts.inner.has(Sign::Profiler) && facts.code != StackId::ROOT;
            match (moment.time_us, sample.thread) {
                _ if worth == 0 && !moment.running => {}
                (None, _) => {
                    self.spans.push((untimed.saturating_sub(worth), untimed));
                    untimed = untimed.saturating_sub(worth);
                }
                (Some(time), _) if sample.kind == Kind::Lock => {
                    self.spans.push((time, time + worth))
                }
                // The thread's next sample says better what it was doing.
                (Some(_), Some(_)) if (is_torn || is_listener) && moment.running => {}
                (Some(time), Some(thread)) if moment.running => {
                    let in_logic = facts.own != StackId::ROOT;
                    let (since, was_in_logic) =
                        std::mem::replace(&mut previous[thread.index()], (end, in_logic));
                    if moment.operation.is_some() && !moment.delegated {
                        let paused: i64 = spans::inside((since, time), &pauses)
                            .map(|(start, end)| end - start)
                            .sum();
                        let earliest =
                            since.max(time - paused - LONGEST_BUSY_GAP_US.max(2 * worth));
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
                            time - worth
                        };
                        self.spans.push((start.min(time), time));
                    }
                }
                (Some(time), _) => self.spans.push((time - worth, time)),
            }
            moment.spans = first as u32..self.spans.len() as u32;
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
        let at_work = spans::union(threads.into_iter().flat_map(running(view)).collect());
        let mut explained = pauses(view);
        explained.push((0, sampled_from(view)));
        let running_samples = self.samples(process).iter().filter(|moment| moment.running);
        explained.extend(running_samples.filter_map(|moment| {
            let reach = LONGEST_FREE_GAP_US.max(2 * moment.cpu_us) / 2;
            Some((
                moment.time_us? - reach,
                moment.time_us?.saturating_add(reach),
            ))
        }));
        let explained = spans::union(explained);
        let open = at_work
            .into_iter()
            .flat_map(|span| spans::outside(span, &explained));
        spans::length(&open.collect::<Vec<_>>())
    }

    /// A wait for work that is recorded elsewhere keeps only the time that this work leaves open.
    pub(super) fn time_waits(&mut self) {
        let mut elsewhere: HashMap<_, Vec<Span>> = HashMap::default();
        for moment in self.moments.iter().filter(|moment| moment.delegated) {
            elsewhere
                .entry(self.errand(moment))
                .or_default()
                .extend(self.spans_of(moment));
        }
        elsewhere
            .values_mut()
            .for_each(|spans| *spans = spans::union(std::mem::take(spans)));
        for at in 0..self.moments.len() {
            let moment = &self.moments[at];
            let Source::Wait(index) = moment.source else {
                continue;
            };
            let wait = &self.views[moment.process].process.timeline.waits[index];
            let first = self.spans.len();
            if !self.facts(moment).inner.has(Sign::Handoff) {
                let covered = elsewhere
                    .get(&self.errand(moment))
                    .filter(|_| wait.state != WaitState::Blocked);
                let span = (micros(wait.start_ms), micros(wait.end_ms));
                self.spans
                    .extend(spans::outside(span, covered.map_or(&[], |spans| spans)));
            }
            self.moments[at].wait_us = spans::length(&self.spans[first..]);
            self.moments[at].spans = first as u32..self.spans.len() as u32;
        }
    }

    /// What a wait and the work that it waits for have in common.
    fn errand(&self, moment: &Moment) -> (usize, Option<usize>) {
        moment
            .task
            .map_or((moment.process, moment.operation), |(process, task)| {
                (process, Some(task))
            })
    }
}
