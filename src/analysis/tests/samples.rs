//! What a test JVM's samples and waits add to its account.

use super::set_up::{self, Kind, SetUps};
use super::{TestJvm, waits};
use crate::analysis::attribute::spans;
use crate::analysis::attribute::{Activity, Attribution, pauses};
use crate::analysis::origin::JvmWork;
use crate::model::naming::GRADLES_TEST_THREAD;
use crate::model::{FrameType, Profile, StackId};

/// CPU times.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub cpu_us: i64,
    pub jit_us: i64,
    /// The optimising compiler's part of `jit_us`.
    pub c2_us: i64,
    pub gc_us: i64,
    /// What Java threads spent before the first class, on loading classes, and in the interpreter.
    pub warm_up_us: i64,
    /// What test threads spent in code that the quick compiler made, and that C2 made.
    pub c1_code_us: i64,
    pub c2_code_us: i64,
    /// Not CPU time: how long the threads that run tests, or start to, waited for a core.
    pub crowded_us: i64,
}

impl Usage {
    pub fn and(self, other: &Self) -> Self {
        Self {
            cpu_us: self.cpu_us + other.cpu_us,
            jit_us: self.jit_us + other.jit_us,
            c2_us: self.c2_us + other.c2_us,
            gc_us: self.gc_us + other.gc_us,
            warm_up_us: self.warm_up_us + other.warm_up_us,
            c1_code_us: self.c1_code_us + other.c1_code_us,
            crowded_us: self.crowded_us + other.crowded_us,
            c2_code_us: self.c2_code_us + other.c2_code_us,
        }
    }
}

/// How the innermost frame's code was made, unless that frame is native.
fn tier(profile: &Profile, stack: StackId) -> Option<FrameType> {
    let mut types = profile
        .stacks
        .frames(stack)
        .map(|frame| profile.frames[frame].frame_type);
    types.find(|tier| *tier != FrameType::Inlined)
}

pub fn add(all: &Attribution, jvm: &mut TestJvm) {
    let Some(process) = jvm.process else { return };
    let (view, set_ups) = (&all.views[process], SetUps::of(&all.views[process]));
    let profile = &view.process.profile;
    let waits = view
        .process
        .timeline
        .test_waits
        .iter()
        .flatten()
        .map(spans::of_wait);
    let stopped = spans::union(waits.chain(pauses(view)).collect());
    let (mut work, mut pieces) = (Vec::new(), Vec::new());
    for (event, sample) in all.samples(process).iter().zip(profile.samples()) {
        let Some(time) = event.time_us.filter(|_| event.cpu_us > 0) else {
            continue;
        };
        let (thread, info) = (
            sample.thread.map(|id| profile.thread(id)),
            view.stacks.of(event.stack),
        );
        let (name, cpu_us) = (thread.map_or("", |thread| &thread.name), event.cpu_us);
        jvm.usage.cpu_us += cpu_us;
        match JvmWork::of_thread(name).max(info.jvm_work) {
            Some(JvmWork::Jit) => {
                jvm.usage.jit_us += cpu_us;
                jvm.usage.c2_us += if name.starts_with("C2 ") { cpu_us } else { 0 };
            }
            Some(JvmWork::Gc) => jvm.usage.gc_us += cpu_us,
            Some(JvmWork::Other) => {}
            None => {
                let (tier, state) = (tier(profile, event.stack), set_ups.at(event.stack));
                let is_loading = info.all.has(Activity::WarmUp);
                let is_cold = is_loading || tier == Some(FrameType::Interpreted);
                jvm.usage.warm_up_us += if is_cold || time < jvm.running.0 {
                    cpu_us
                } else {
                    0
                };
                work.push((time, cpu_us as f64));
                if state.is_in_runner || name == GRADLES_TEST_THREAD {
                    let own = all
                        .spans_of(event)
                        .iter()
                        .flat_map(|&span| spans::outside(span, &stopped));
                    jvm.usage.crowded_us += spans::length(&Vec::from_iter(own)) - cpu_us;
                }
                if !state.is_in_runner {
                    continue;
                }
                jvm.usage.c1_code_us += if tier == Some(FrameType::C1Compiled) {
                    cpu_us
                } else {
                    0
                };
                jvm.usage.c2_code_us += if tier == Some(FrameType::Compiled) {
                    cpu_us
                } else {
                    0
                };
                pieces.push(set_up::Piece {
                    thread: thread.and_then(|thread| thread.java_id).unwrap_or(0),
                    time_us: time,
                    wall_us: spans::length(all.spans_of(event)),
                    stack: event.stack,
                    class: jvm.class_at(all, time, event.stack),
                    is_loading,
                    is_cold,
                    is_wait: false,
                });
            }
        }
    }
    jvm.usage.crowded_us = jvm.usage.crowded_us.max(0);
    jvm.waits = waits::of_jvm(all, jvm, &set_ups, work);
    pieces.extend(jvm.waits.iter().map(waits::TestWait::piece));
    pieces.sort_by_key(|piece| (piece.thread, piece.time_us));
    jvm.bouts = set_ups.bouts(all, jvm, &pieces);
    let first = |kind| {
        jvm.bouts
            .iter()
            .filter(|bout| bout.kind == kind)
            .map(|bout| bout.span)
            .min()
    };
    let shared = [
        Kind::SpringContext,
        Kind::Container,
        Kind::Database,
        Kind::Robolectric,
    ];
    let firsts = Vec::from_iter(shared.into_iter().filter_map(first));
    for piece in &pieces {
        let Some(class) = piece.class.map(|at| &mut jvm.classes[at]) else {
            continue;
        };
        let (is_outside, is_set_up) = (
            class.is_outside_tests(piece.time_us),
            set_ups.at(piece.stack).kind.is_some(),
        );
        let is_first = firsts
            .iter()
            .any(|&(start, end)| (start..=end).contains(&piece.time_us));
        class.warm_up_us += if piece.is_cold || is_first {
            piece.wall_us
        } else {
            0
        };
        match (piece.is_wait, is_outside) {
            (true, true) => {
                (class.wait_us, class.set_up_us) = (
                    class.wait_us + piece.wall_us,
                    class.set_up_us - piece.wall_us,
                )
            }
            (true, false) => class.wait_us += piece.wall_us,
            (false, false) if is_set_up => class.set_up_us += piece.wall_us,
            (false, _) => {}
        }
    }
    jvm.classes
        .iter_mut()
        .for_each(|class| class.set_up_us = class.set_up_us.max(0));
}
