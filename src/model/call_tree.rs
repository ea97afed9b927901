//! One kind of sample as a tree of spelled names: what a flame graph draws.

use super::interner::Names;
use super::{FrameId, FrameStyle, Kind, Measure, Profile, StackId, Stacks};
use foldhash::HashMap;

/// Stacks that are spelled alike are one node here.
pub struct CallTree {
    /// The tree's frame ids are the numbers of these.
    names: Names,
    pub stacks: Stacks,
    /// For each node its place in `own`, or 0: samples end at few of them.
    ends: Vec<u32>,
    /// Counts and weights.
    own: Vec<(u64, u64)>,
    pub measure: Measure,
}

impl CallTree {
    /// With `threads`, each thread's stacks get a root frame that names it.
    pub fn new(profile: &Profile, kind: Kind, style: FrameStyle, threads: bool) -> Self {
        let mut names = Names::default();
        let mut text = String::new();
        let spell = |frame| {
            text.clear();
            profile.frames.spell_into(&mut text, frame, style);
            FrameId(names.intern(&one_frame(&text)))
        };
        let spelled: Vec<_> = profile.frames.ids().map(spell).collect();
        let mut samples: Vec<_> = profile.samples_of(kind).collect();
        samples.sort_unstable_by_key(|sample| (sample.thread.filter(|_| threads), sample.stack));

        let mut stacks = Stacks::default();
        let mut own = HashMap::<StackId, (u64, u64)>::default();
        // For each of the profile's stacks, the root that it was last copied under, and the copy.
        let mut copies = vec![(StackId(u32::MAX), StackId::ROOT); profile.stacks.count()];
        let mut missing = Vec::new();
        for samples in samples.chunk_by(|a, b| !threads || a.thread == b.thread) {
            let root = match samples[0].thread.filter(|_| threads) {
                Some(thread) => {
                    let name =
                        FrameId(names.intern(&one_frame(&profile.thread(thread).frame_name())));
                    stacks.push(StackId::ROOT, name)
                }
                None => StackId::ROOT,
            };
            copies[0] = (root, root);
            for sample in samples {
                let mut stack = sample.stack;
                let mut copy = loop {
                    match (copies[stack.index()], profile.stacks.node(stack)) {
                        ((under, copy), _) if under == root => break copy,
                        (_, None) => break root,
                        (_, Some(node)) => {
                            missing.push((stack, node.frame));
                            stack = node.parent;
                        }
                    }
                };
                for (stack, frame) in missing.drain(..).rev() {
                    copy = stacks.push(copy, spelled[frame.index()]);
                    copies[stack.index()] = (root, copy);
                }
                if copy == StackId::ROOT {
                    copy = stacks.push(copy, FrameId(names.intern("[no stack]")));
                }
                let (count, weight) = own.entry(copy).or_default();
                *count = count.saturating_add(sample.count);
                *weight = weight.saturating_add(sample.weight);
            }
        }
        let mut ends = vec![0; stacks.count()];
        own.keys()
            .zip(1..)
            .for_each(|(stack, place)| ends[stack.index()] = place);
        let own = [(0, 0)].into_iter().chain(own.into_values()).collect();
        let measure = profile.measure(kind);
        Self {
            names,
            stacks,
            ends,
            own,
            measure,
        }
    }

    pub fn name(&self, frame: FrameId) -> &str {
        self.names.get(frame.0)
    }

    /// The [`Measure::plain_value`] of the samples that end at this node.
    pub fn own_value(&self, stack: StackId) -> u64 {
        let (count, weight) = self.own[self.ends[stack.index()] as usize];
        self.measure.plain_value(count, weight)
    }

    /// The value of each node with all below it, indexed by [`StackId::index`].
    pub fn totals(&self) -> Vec<u64> {
        let value = |stack| self.own_value(StackId(stack));
        let mut totals: Vec<u64> = (0..self.stacks.count() as u32).map(value).collect();
        for (stack, node) in self.stacks.iter().rev() {
            let parent = node.parent.index();
            totals[parent] = totals[parent].saturating_add(totals[stack.index()]);
        }
        totals
    }

    pub fn frames(&self) -> impl Iterator<Item = FrameId> {
        (0..self.names.count()).map(FrameId)
    }

    pub fn sample_count(&self) -> u64 {
        self.own
            .iter()
            .map(|own| own.0)
            .fold(0, u64::saturating_add)
    }

    /// The depth of every sample's stack, summed.
    pub fn sampled_frames(&self) -> f64 {
        let depths = self.stacks.depths().into_iter().zip(&self.ends);
        depths
            .map(|(depth, &end)| f64::from(depth) * self.own[end as usize].0 as f64)
            .sum()
    }

    /// The wanted nodes under wanted parents, each with its depth from 0 and its frame: parents
    /// first, siblings by name.
    pub fn walk(
        &self,
        wanted: impl Fn(StackId) -> bool,
    ) -> impl Iterator<Item = (StackId, usize, FrameId)> {
        // Each node's children as a linked list; the root ends one.
        let mut first_child = vec![StackId::ROOT; self.stacks.count()];
        let mut next_sibling = first_child.clone();
        for (id, node) in self.stacks.iter().filter(|(id, _)| wanted(*id)) {
            next_sibling[id.index()] = std::mem::replace(&mut first_child[node.parent.index()], id);
        }
        let mut pending = Vec::new();
        let mut parent = (StackId::ROOT, 0);
        std::iter::from_fn(move || {
            let before = pending.len();
            let mut child = first_child[parent.0.index()];
            while let Some(node) = self.stacks.node(child) {
                pending.push((child, parent.1, node.frame));
                child = next_sibling[child.index()];
            }
            pending[before..].sort_unstable_by(|a, b| self.name(b.2).cmp(self.name(a.2)));
            let next = pending.pop()?;
            parent = (next.0, next.1 + 1);
            Some(next)
        })
    }
}

/// A name that can't be taken for several frames or lines of a collapsed file.
fn one_frame(name: &str) -> std::borrow::Cow<'_, str> {
    match memchr::memchr3(b';', b'\n', b'\r', name.as_bytes()) {
        Some(_) => name.replace(';', "|").replace(['\n', '\r'], " ").into(),
        None => name.into(),
    }
}
