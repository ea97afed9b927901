//! The one stack that a finding shows as its evidence.

use super::case::Case;
use super::group::Group;
use crate::analysis::origin::groovy_script_stem;
use crate::profile::{Code, FrameId, FrameStyle};
use foldhash::HashMap;
use std::cmp::Reverse;

/// More would rarely change the choice.
const MOST_STACKS: usize = 500;

impl Case<'_, '_> {
    /// From the root, always the call that took most time, among the stacks through the group's
    /// line. Innermost frame first.
    pub fn costliest_stack(&self, group: &Group) -> Vec<String> {
        let mut times: HashMap<_, (bool, i64, usize)> = HashMap::default();
        for &at in &group.moments {
            let moment = &self.all.moments[at];
            let is_through = || {
                self.locations(moment)
                    .any(|place| Some(&*place) == group.location.as_ref())
            };
            let (_, time, _) = times
                .entry((moment.process, moment.stack))
                .or_insert_with(|| (is_through(), 0, at));
            *time = time.saturating_add(self.solid_us(moment) + 1);
        }
        let mut ranked: Vec<_> = times.into_iter().collect();
        ranked.sort_unstable_by_key(|(_, rank)| Reverse(*rank));
        let Some(&((process, _), (through, ..))) = ranked.first() else {
            return Vec::new();
        };
        let profile = &self.all.views[process].process.profile;
        let is_shown = |&frame: &FrameId| {
            let method = profile.frames.method_of(frame);
            method.code == Code::Java && !method.hidden
        };
        let alike = ranked
            .iter()
            .filter(|((other, _), rank)| (*other, rank.0) == (process, through));
        let with_frames = |&((_, stack), (_, time, _))| {
            (
                profile
                    .stacks
                    .frames(stack)
                    .filter(is_shown)
                    .collect::<Vec<_>>(),
                time,
            )
        };
        let mut stacks: Vec<_> = alike.take(MOST_STACKS).map(with_frames).collect();
        for depth in 1.. {
            let call = |frames: &[FrameId]| {
                let method = profile
                    .frames
                    .method_of(frames[frames.len().checked_sub(depth)?]);
                Some((method.class, method.name))
            };
            let mut calls: HashMap<_, (i64, Reverse<usize>)> = HashMap::default();
            for (rank, (frames, time)) in stacks.iter().enumerate() {
                let (sum, _) = calls.entry(call(frames)).or_insert((0, Reverse(rank)));
                *sum = sum.saturating_add(*time);
            }
            let heaviest = calls
                .into_iter()
                .max_by_key(|(_, weight)| *weight)
                .and_then(|(call, _)| call);
            stacks.retain(|(frames, _)| call(frames) == heaviest);
            if heaviest.is_none() {
                break;
            }
        }
        let spell = |&frame: &FrameId| {
            let text = profile.frames.spell(
                frame,
                FrameStyle {
                    dotted: true,
                    lines: true,
                    ..FrameStyle::default()
                },
            );
            let (class, rest) = text.split_at(text.find(['$', '.']).unwrap_or(0));
            groovy_script_stem(class)
                .map_or_else(|| text.clone(), |stem| format!("{stem}_gradle{rest}"))
        };
        stacks[0].0.iter().map(spell).collect()
    }
}
