//! A whole profile, and merging two.

use super::interner::Interner;
use super::{Frames, Kind, Measure, Sample, StackId, Stacks, Thread, ThreadId, Unit};
use foldhash::HashMap;
use std::collections::hash_map::Entry;
use strum::{IntoEnumIterator, VariantNames};

/// Ids mean nothing outside their profile, and their order can differ from one reading of a large
/// file to the next: sort by name wherever order shows.
#[derive(Clone, Default)]
pub struct Profile {
    pub frames: Frames,
    pub stacks: Stacks,
    /// When the recording began and ended, in nanoseconds since the Unix epoch.
    pub span_ns: Option<(i64, i64)>,
    threads: Interner<Thread>,
    samples: Vec<Sample>,
    /// Where in `samples` those without a time are summed.
    sums: HashMap<(Kind, Option<ThreadId>, StackId), usize>,
    measures: [Option<Measure>; Kind::VARIANTS.len()],
}

impl Profile {
    pub fn add_thread(&mut self, thread: Thread) -> ThreadId {
        ThreadId(self.threads.intern(thread))
    }

    pub fn thread(&self, id: ThreadId) -> &Thread {
        &self.threads.values[id.index()]
    }

    /// Indexed by [`ThreadId::index`].
    pub fn threads(&self) -> &[Thread] {
        &self.threads.values
    }

    /// Adds a sample whose weight is in `measure`. One without a time joins its like.
    pub fn add_sample(&mut self, mut sample: Sample, measure: Measure) {
        let known = &mut self.measures[sample.kind as usize];
        let before = known.unwrap_or(measure);
        let unit = known.insert(before.and(measure)).unit;
        if unit != before.unit {
            let earlier = self.samples.iter_mut().filter(|s| s.kind == sample.kind);
            earlier.for_each(|earlier| earlier.weight = earlier.count);
        }
        if unit == Unit::Samples {
            sample.weight = sample.count;
        }
        if sample.time_ns.is_none() {
            match self.sums.entry((sample.kind, sample.thread, sample.stack)) {
                Entry::Vacant(place) => drop(place.insert(self.samples.len())),
                Entry::Occupied(place) => {
                    let sum = &mut self.samples[*place.get()];
                    sum.count = sum.count.saturating_add(sample.count);
                    sum.weight = sum.weight.saturating_add(sample.weight);
                    return;
                }
            }
        }
        self.samples.push(sample);
    }

    /// Samples of every kind. Readers give them in order of time, where times are kept.
    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    pub fn samples_of(&self, kind: Kind) -> impl Iterator<Item = &Sample> {
        self.samples.iter().filter(move |s| s.kind == kind)
    }

    /// How many samples of the kind were taken.
    pub fn count(&self, kind: Kind) -> u64 {
        let counts = self.samples_of(kind).map(|sample| sample.count);
        counts.fold(0, u64::saturating_add)
    }

    /// The weight of all samples of the kind, in its unit.
    pub fn weight(&self, kind: Kind) -> u64 {
        let weights = self.samples_of(kind).map(|sample| sample.weight);
        weights.fold(0, u64::saturating_add)
    }

    pub fn measure(&self, kind: Kind) -> Measure {
        self.measures[kind as usize].unwrap_or_default()
    }

    /// The depth of every sample's stack, summed. With `threads`, a thread counts as a frame.
    pub fn sampled_frames(&self, kind: Kind, threads: bool) -> f64 {
        let depths = self.stacks.depths();
        let depth = |s: &Sample| depths[s.stack.index()] + u32::from(threads && s.thread.is_some());
        self.samples_of(kind)
            .map(|s| f64::from(depth(s).max(1)) * s.count as f64)
            .sum()
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.measures[kind as usize].is_some()
    }

    /// The kinds that have samples, the one to show by default first.
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        Kind::iter().filter(|kind| self.has(*kind))
    }

    /// CPU or, where there is none, the kind that there is; `None` without samples.
    pub fn default_kind(&self) -> Option<Kind> {
        self.kinds().next()
    }

    /// Passes every sample through `change`, which may drop it.
    pub fn rewrite_samples(
        &mut self,
        mut change: impl FnMut(Sample, Measure) -> Option<(Sample, Measure)>,
    ) {
        let measures = std::mem::take(&mut self.measures);
        self.sums.clear();
        for sample in std::mem::take(&mut self.samples) {
            let measure = measures[sample.kind as usize].unwrap_or_default();
            if let Some((sample, measure)) = change(sample, measure) {
                self.add_sample(sample, measure);
            }
        }
    }

    /// Says what the bare numbers of a collapsed file are, which the file itself can't.
    pub fn interpret_as(&mut self, kind: Kind, measure: Measure) {
        self.rewrite_samples(|mut sample, _| {
            sample.kind = kind;
            sample.weight = sample
                .count
                .saturating_mul(measure.interval_ns.unwrap_or(1));
            Some((sample, measure))
        });
    }

    pub fn sort_by_time(&mut self) {
        if self.sums.is_empty() {
            self.samples.sort_by_key(|sample| sample.time_ns);
        }
    }

    /// Widens the recording's span to hold this one.
    pub fn cover(&mut self, (start, end): (i64, i64)) {
        let (first, last) = self.span_ns.unwrap_or((start, end));
        self.span_ns = Some((first.min(start), last.max(end)));
    }

    /// Adds all of `other`. Kinds stay apart.
    pub fn merge(&mut self, mut other: Self) {
        if self.samples.is_empty() && self.frames.ids().len() == 0 && self.threads().is_empty() {
            std::mem::swap(self, &mut other);
        }
        let frames = self.frames.absorb(&other.frames);
        let stacks = self.stacks.graft(StackId::ROOT, &other.stacks, &frames);
        let threads = other.threads().iter().cloned();
        let threads: Vec<_> = threads.map(|thread| self.add_thread(thread)).collect();
        for sample in &other.samples {
            let moved = Sample {
                thread: sample.thread.map(|thread| threads[thread.index()]),
                stack: stacks[sample.stack.index()],
                ..*sample
            };
            self.add_sample(moved, other.measure(sample.kind));
        }
        if let Some(span) = other.span_ns {
            self.cover(span);
        }
    }
}
