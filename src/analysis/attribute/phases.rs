//! Splits the wall time into phases, so that each instant has exactly one.

use super::activities::{Activities, Activity};
use super::operations::{changes, span};
use super::spans::{self, Span, micros};
use crate::model::details::Role;
use crate::model::operation::{Operation, OperationKind};
use crate::model::recorded::{Recorded, RecordedProcess};
use crate::model::spelled;
use foldhash::HashSet;

spelled! {
    /// In the order that they usually happen.
    Phase {
        IdeBefore = "ide-before",
        StartUp = "start-up",
        Init = "init",
        /// The build waits for gprof to start recording.
        Profiler = "profiler",
        Settings = "settings",
        /// buildSrc, and the included builds that make plugins.
        BuildSrc = "buildSrc",
        Configuration = "configuration",
        TaskGraph = "task-graph",
        CacheStore = "configuration-cache-store",
        CacheLoad = "configuration-cache-load",
        Execution = "execution",
        ModelBuilding = "model-building",
        /// Gradle's work between the other phases and after them.
        Other = "other",
        /// Gradle's time where no timeline splits it.
        Gradle = "gradle",
        IdeBetween = "ide-between",
        IdeAfter = "ide-after",
    }
}

impl Phase {
    /// What a hit of the configuration cache skips.
    pub const SPARED_BY_CACHE: [Self; 5] = [
        Self::Settings,
        Self::BuildSrc,
        Self::Configuration,
        Self::TaskGraph,
        Self::CacheStore,
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }

    fn of(kind: &OperationKind) -> Option<Self> {
        Some(match kind {
            OperationKind::Profiler => Self::Profiler,
            OperationKind::LoadBuild(_) | OperationKind::InitScripts => Self::Init,
            OperationKind::Settings(_) => Self::Settings,
            OperationKind::BuildSrc => Self::BuildSrc,
            OperationKind::Configuration(_) | OperationKind::Project(_) => Self::Configuration,
            OperationKind::TaskGraph => Self::TaskGraph,
            OperationKind::CacheStore => Self::CacheStore,
            OperationKind::CacheCheck | OperationKind::CacheLoad => Self::CacheLoad,
            // A cut timeline has tasks, but not the operation around them.
            OperationKind::Execution | OperationKind::Task(_) => Self::Execution,
            OperationKind::Model(_) => Self::ModelBuilding,
            _ => return None,
        })
    }

    /// The phase that a stack itself shows.
    pub(super) fn shown_by(activities: Activities) -> Option<Self> {
        let phases = [
            (Activity::InTask, Self::Execution),
            (Activity::Settings, Self::Settings),
            (Activity::Configuring, Self::Configuration),
            (Activity::CacheStore, Self::CacheStore),
            (Activity::CacheLoad, Self::CacheLoad),
            (Activity::Model, Self::ModelBuilding),
            (Activity::Plan, Self::TaskGraph),
        ];
        Some(
            phases
                .into_iter()
                .find(|(activity, _)| activities.has(*activity))?
                .1,
        )
    }
}

/// Consecutive stretches that cover the build, or none where its times are unknown.
#[derive(Default)]
pub struct Phases {
    pub stretches: Vec<(Span, Phase)>,
}

impl Phases {
    pub fn new(recorded: &Recorded) -> Self {
        let mut phases = Self::default();
        let Some((start, end)) = recorded.span_ms.filter(|_| recorded.number.is_some()) else {
            return phases;
        };
        let daemons = recorded
            .processes
            .iter()
            .filter(|process| process.role == Role::Daemon);
        let timed = |process| Some((process_span(process)?, process));
        let mut daemons: Vec<_> = daemons.filter_map(timed).collect();
        daemons.sort_by_key(|(span, _)| *span);
        let has_ide = recorded
            .processes
            .iter()
            .any(|process| process.role == Role::Ide);
        let (mut reached, mut gap) = (micros(start), Phase::IdeBefore);
        for ((from, to), process) in daemons {
            phases.extend_to(&mut reached, from, if has_ide { gap } else { Phase::Other });
            for (until, phase) in ends(process) {
                phases.extend_to(&mut reached, until.min(to), phase);
            }
            gap = Phase::IdeBetween;
        }
        let last = if gap == Phase::IdeBefore {
            gap
        } else {
            Phase::IdeAfter
        };
        phases.extend_to(&mut reached, micros(end), last);
        phases
    }

    fn extend_to(&mut self, reached: &mut i64, until: i64, phase: Phase) {
        if until <= *reached {
            return;
        }
        match self.stretches.last_mut() {
            Some((span, last)) if *last == phase => span.1 = until,
            _ => self.stretches.push(((*reached, until), phase)),
        }
        *reached = until;
    }

    /// A time outside the build has the nearest phase.
    pub fn at(&self, time: i64) -> Option<Phase> {
        let after = self.stretches.partition_point(|(span, _)| span.0 <= time);
        self.stretches
            .get(after.saturating_sub(1))
            .map(|(_, phase)| *phase)
    }

    pub fn spans_of_each(&self, phases: &[Phase]) -> Vec<Span> {
        phases
            .iter()
            .flat_map(|&phase| self.spans_of(phase))
            .collect()
    }

    pub fn spans_of(&self, phase: Phase) -> Vec<Span> {
        self.stretches
            .iter()
            .filter(|(_, own)| *own == phase)
            .map(|(span, _)| *span)
            .collect()
    }
}

pub fn process_span(process: &RecordedProcess) -> Option<Span> {
    Some((
        micros(process.details.start_ms()?),
        micros(process.details.end_ms()?),
    ))
}

fn is_within(operation: &Operation, union: &[Span]) -> bool {
    spans::inside(span(operation), union).next() == Some(span(operation))
}

/// Each phase of one Gradle build with the time that it gave way to the next.
fn ends<'a>(process: &'a RecordedProcess) -> Vec<(i64, Phase)> {
    let all = &process.timeline.operations;
    let spans_of = |test: fn(&OperationKind) -> bool| {
        spans::union(all.iter().filter(|one| test(&one.kind)).map(span).collect())
    };
    // Only the builds of plugins run tasks while another build is being configured.
    let configuring = spans_of(|kind| {
        matches!(
            kind,
            OperationKind::Settings(_) | OperationKind::Configuration(_)
        )
    });
    let build_of = |one: &'a Operation| one.name().split(':').nth(1);
    let early_tasks = all
        .iter()
        .filter(|one| one.task().is_some() && is_within(one, &configuring));
    let logic: HashSet<_> = early_tasks.filter_map(build_of).collect();
    let phase_of = |one: &'a Operation| {
        let is_logic = build_of(one).is_some_and(|build| logic.contains(build))
            || one.kind == OperationKind::Execution && is_within(one, &configuring);
        Phase::of(&one.kind).map(|phase| if is_logic { Phase::BuildSrc } else { phase })
    };
    // These keep their time, though they hold operations of other phases.
    let wholes =
        spans_of(|kind| matches!(kind, OperationKind::BuildSrc | OperationKind::CacheLoad));
    let counts = |&at: &usize| match &all[at].kind {
        OperationKind::Profiler | OperationKind::BuildSrc | OperationKind::CacheLoad => true,
        kind => Phase::of(kind).is_some() && !is_within(&all[at], &wholes),
    };
    let changes = changes(all, (0..all.len()).filter(counts).collect());
    let followed = process.timeline.has_operations();
    let between = if followed && process.timeline.complete {
        Phase::Other
    } else {
        Phase::Gradle
    };
    let mut phase = if followed {
        Phase::StartUp
    } else {
        Phase::Gradle
    };
    let mut ends = Vec::new();
    for (time, operation) in changes {
        ends.push((time, phase));
        phase = operation
            .and_then(|at| phase_of(&all[at]))
            .unwrap_or(between);
    }
    ends.push((i64::MAX, between));
    ends
}
