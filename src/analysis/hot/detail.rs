//! One method: who calls it, what it calls, and which of its lines cost the most.

use super::{Cost, Hot};
use crate::model::Inlining;
use crate::model::{FrameType, Frames, Method};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The part of a method's total cost that goes with one caller, callee, line or frame type.
pub struct Share<T> {
    pub of: T,
    pub own: Cost,
    pub total: Cost,
}

/// The JIT's refusals to inline one method into another for one reason.
#[derive(serde::Serialize)]
pub struct Refusal {
    pub caller: String,
    pub callee: String,
    pub reason: String,
    pub count: u64,
}

/// Lists fall by total cost. Each sample counts once in a list, by the method's innermost frame;
/// for callers, by its outermost, so that recursion doesn't hide them.
pub struct Detail {
    /// In [`Hot::rows`].
    pub row: usize,
    pub callers: Vec<Share<String>>,
    pub callees: Vec<Share<String>>,
    pub lines: Vec<Share<u32>>,
    pub frame_types: Vec<Share<FrameType>>,
    /// `None` where the recording has no inlining events.
    pub refusals: Option<Vec<Refusal>>,
}

impl Hot<'_> {
    pub fn detail(&self, row: usize, inlining: &[Inlining]) -> Detail {
        let (mut callers, mut callees) = (Tally::default(), Tally::default());
        let (mut lines, mut frame_types) = (Tally::default(), Tally::default());
        let mut frames = Vec::new();
        for &(stack, cost) in &self.stacks {
            frames.clear();
            frames.extend(Self::frames(self.profile, stack));
            let is_it = |frame: &_| self.row(*frame) == row;
            let Some(innermost) = frames.iter().position(is_it) else {
                continue;
            };
            let outermost = frames.iter().rposition(is_it).unwrap_or(innermost);
            let name_at = |at: usize| Some(&self.rows[self.row(*frames.get(at)?)].name);
            let (frame, own) = (self.profile.frames[frames[innermost]], innermost == 0);
            callers.add(name_at(outermost + 1), cost, own);
            callees.add(innermost.checked_sub(1).and_then(name_at), cost, false);
            lines.add(frame.line.as_ref(), cost, own);
            let frame_type = Some(&frame.frame_type).filter(|t| **t != FrameType::Unknown);
            frame_types.add(frame_type, cost, own);
        }
        let method = self.rows[row].method;
        Detail {
            row,
            callers: callers.sorted(),
            callees: callees.sorted(),
            lines: lines.sorted(),
            frame_types: frame_types.sorted(),
            refusals: (!inlining.is_empty())
                .then(|| refusals(&self.profile.frames, method, inlining)),
        }
    }
}

struct Tally<T>(BTreeMap<T, (Cost, Cost)>);

impl<T> Default for Tally<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Ord + Clone> Tally<T> {
    fn add(&mut self, key: Option<&T>, cost: Cost, is_own: bool) {
        let Some(key) = key else { return };
        let (own, total) = self.0.entry(key.clone()).or_default();
        total.add(cost);
        if is_own {
            own.add(cost);
        }
    }

    fn sorted(self) -> Vec<Share<T>> {
        let shares = self.0.into_iter();
        let mut shares: Vec<_> = shares
            .map(|(of, (own, total))| Share { of, own, total })
            .collect();
        shares.sort_by_key(|share| Reverse(share.total.weight));
        shares
    }
}

/// Refusals to inline the method, or to inline another into it.
fn refusals(frames: &Frames, method: Method, inlining: &[Inlining]) -> Vec<Refusal> {
    let this = [method.class, method.name, method.descriptor].map(|name| &frames[name]);
    let mut counts = BTreeMap::<_, u64>::new();
    for decision in inlining
        .iter()
        .filter(|d| d.caller == this || d.callee == this)
    {
        if let Some(reason) = &decision.refused_because {
            *counts
                .entry((&decision.caller, &decision.callee, reason))
                .or_default() += 1;
        }
    }
    let spell = |[class, name, _]: &[String; 3]| format!("{}.{name}", class.replace('/', "."));
    let refusal = |((caller, callee, reason), count): ((_, _, &String), u64)| Refusal {
        caller: spell(caller),
        callee: spell(callee),
        reason: reason.clone(),
        count,
    };
    let mut refusals: Vec<_> = counts.into_iter().map(refusal).collect();
    refusals.sort_by_key(|refusal| Reverse(refusal.count));
    refusals
}
