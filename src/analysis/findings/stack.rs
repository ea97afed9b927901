//! The one stack that a finding shows as its evidence.

use super::group::Group;
use crate::analysis::origin::{Origin, groovy_script_stem};
use crate::model::{Code, FrameId, FrameStyle, Frames, Profile, StackId};
use foldhash::HashMap;
use std::cmp::Reverse;

/// More would rarely change the choice.
const MOST_STACKS: usize = 500;

/// Serialized as its text.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(transparent)]
pub struct StackFrame {
    pub text: String,
    #[serde(skip)]
    pub origin: Origin,
    /// It only passes a call on, as Groovy's runtime, reflection and generated classes do.
    #[serde(skip)]
    pub is_glue: bool,
}

impl StackFrame {
    fn new(frames: &Frames, frame: FrameId) -> Self {
        let text = frames.spell(
            frame,
            FrameStyle {
                dotted: true,
                lines: true,
                ..FrameStyle::default()
            },
        );
        let origin = Origin::of(frames, frames[frame].method);
        let glue = [
            ".reflect.",
            ".invoke.",
            ".metaobject.",
            "_Decorated",
            "$$Lambda",
        ];
        let (class, rest) = text.split_at(text.find(['$', '.']).unwrap_or(0));
        Self {
            is_glue: origin == Origin::Groovy || glue.iter().any(|mark| text.contains(mark)),
            text: groovy_script_stem(class)
                .map_or_else(|| text.clone(), |stem| format!("{stem}_gradle{rest}")),
            origin,
        }
    }
}

fn shown(profile: &Profile, stack: StackId) -> impl Iterator<Item = FrameId> {
    profile.stacks.frames(stack).filter(|&frame| {
        let method = profile.frames.method_of(frame);
        method.code == Code::Java && !method.hidden
    })
}

/// Innermost frame first.
pub fn frames(profile: &Profile, stack: StackId) -> Vec<StackFrame> {
    (shown(profile, stack).map(|frame| StackFrame::new(&profile.frames, frame))).collect()
}

/// From the root, always the call that took most time, among the stacks through the group's line.
/// Innermost frame first.
pub fn costliest_stack(group: &Group) -> Vec<StackFrame> {
    let mut times: HashMap<_, (bool, i64, usize)> = HashMap::default();
    for event in &group.events {
        let is_through = || {
            event
                .locations()
                .any(|place| Some(place) == group.location.as_ref())
        };
        let (_, time, _) = times
            .entry((event.process, event.stack))
            .or_insert_with(|| (is_through(), 0, event.index));
        *time = time.saturating_add(event.steady_us() + 1);
    }
    let mut ranked: Vec<_> = times.into_iter().collect();
    ranked.sort_unstable_by_key(|(_, rank)| Reverse(*rank));
    let Some(&((process, _), (through, ..))) = ranked.first() else {
        return Vec::new();
    };
    let profile = &group.events[0].all.views[process].process.profile;
    let alike = (ranked.iter()).filter(|((other, _), rank)| (*other, rank.0) == (process, through));
    let with_frames = |&((_, stack), (_, time, _))| (Vec::from_iter(shown(profile, stack)), time);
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
    stacks[0]
        .0
        .iter()
        .map(|&frame| StackFrame::new(&profile.frames, frame))
        .collect()
}
