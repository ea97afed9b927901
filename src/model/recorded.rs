//! A whole build or sync in memory: every process's details, samples and timeline.

use super::details::{BuildKind, Details, Outcome, Role};
use super::fingerprint::{Baseline, Fingerprints};
use super::sources::Sources;
use super::summary::Summary;
use super::timeline::{Timeline, WaitFrame};
use super::{Code, Frame, FrameId, Method, Profile, StackId};

pub struct Recorded {
    /// `None` for a file that belongs to no stored build.
    pub number: Option<u32>,
    pub kind: BuildKind,
    pub outcome: Outcome,
    /// The first start and last end of Gradle and the IDE, in milliseconds since the epoch.
    pub span_ms: Option<(i64, i64)>,
    /// `None` for collapsed stacks, which have no times.
    pub wall_ms: Option<u64>,
    /// Never empty. Gradle's builds come first, in their order.
    pub processes: Vec<RecordedProcess>,
    /// A few builds of the same tasks before this one, latest first.
    pub earlier: Vec<EarlierBuild>,
    /// `None` where none were recorded.
    pub fingerprints: Option<Fingerprints>,
    /// Earlier fingerprints of the tasks that did work, latest first.
    pub baselines: Vec<Baseline>,
    pub sources: Sources,
    /// Its private names are aliases.
    pub is_shared: bool,
    /// What was missing or damaged.
    pub warnings: Vec<String>,
}

impl Recorded {
    /// Whether every file that was recorded could be read in full.
    pub fn is_whole(&self) -> bool {
        self.warnings.is_empty()
    }
}

pub struct EarlierBuild {
    pub details: Details,
    pub summary: Summary,
}

pub struct RecordedProcess {
    pub role: Role,
    pub details: Details,
    /// With times and lines where the file has them, and also holding the stacks of waits.
    pub profile: Profile,
    /// Empty where there is none.
    pub timeline: Timeline,
    /// What each of `timeline.stacks` is in `profile.stacks`.
    pub wait_stacks: Vec<StackId>,
}

impl RecordedProcess {
    pub fn new(role: Role, details: Details, mut profile: Profile, timeline: Timeline) -> Self {
        let add = |frame| add_frame(&mut profile, frame);
        let frames: Vec<_> = timeline.frames.iter().map(add).collect();
        let add_stack = |stack: &Vec<u32>| {
            let known = stack.iter().filter_map(|&at| frames.get(at as usize));
            known.fold(StackId::ROOT, |parent, &frame| {
                profile.stacks.push(parent, frame)
            })
        };
        let wait_stacks: Vec<_> = timeline.stacks.iter().map(add_stack).collect();
        profile.add_missed_runs(&timeline, &wait_stacks);
        Self {
            role,
            details,
            profile,
            timeline,
            wait_stacks,
        }
    }
}

/// Spelled as recordings spell it, so that a method is one node in a flame graph.
fn add_frame(profile: &mut Profile, frame: &WaitFrame) -> FrameId {
    let method = Method {
        class: profile.frames.add_name(&frame.class.replace('.', "/")),
        name: profile.frames.add_name(&frame.method),
        code: Code::Java,
        ..Method::default()
    };
    let method = profile.frames.add_method(method);
    profile.frames.add(Frame {
        line: frame.line,
        ..Frame::of(method)
    })
}
