//! Gives every sample and wait its phase, its owner and the wall time that it stands for.

mod blame;
mod classes;
mod clock;
mod crowding;
mod delegation;
mod inlined;
mod laws;
pub mod operations;
mod phases;
mod remote_calls;
mod signs;
pub mod spans;
mod stacks;

pub use blame::{Location, Owner, OwnerKind, Setting, View};
pub use clock::{pauses, time_kind};
pub use phases::{Phase, Phases};
pub use signs::Sign;
pub use stacks::Facts;

use crate::analysis::origin::JvmWork;
use crate::profile::details::Role;
use crate::profile::recorded::Recorded;
use crate::profile::timeline::{Operation, OperationKind};
use crate::profile::{StackId, ThreadId};
use classes::Classes;
use delegation::Delegation;
use foldhash::HashMap;
use operations::Operations;
use rayon::prelude::*;
use spans::{Span, micros};
use stacks::StackFacts;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// An index into the process's `profile.samples()`.
    Sample(usize),
    /// An index into the process's `timeline.waits`.
    Wait(usize),
}

/// One sample, of any kind, or one wait.
#[derive(Clone, Debug)]
pub struct Moment {
    /// An index into `Recorded::processes`.
    pub process: usize,
    pub source: Source,
    /// In the process's profile.
    pub stack: StackId,
    /// Microseconds since the epoch; for a wait, its middle.
    pub time_us: Option<i64>,
    pub phase: Option<Phase>,
    /// An index into `Attribution::owners`.
    pub owner: usize,
    /// The innermost operation in the process's timeline that it belongs to.
    pub operation: Option<usize>,
    /// The task that it worked for: its daemon, and its operation there.
    pub task: Option<(usize, usize)>,
    /// What it adds to its owner. Both are 0 for a sample that measures no time, and for a wait
    /// for work that is counted where it was done.
    pub cpu_us: i64,
    pub wait_us: i64,
    /// Its thread was at work. Of work in native code, Flight Recorder tells no CPU time.
    pub running: bool,
    /// It may have been done for any of several tasks, which take such samples in turn.
    pub is_shared: bool,
    /// It was done for a thread that waited meanwhile.
    delegated: bool,
    spans: Range<u32>,
}

pub struct Attribution<'a> {
    pub recorded: &'a Recorded,
    /// One for each process.
    pub views: Vec<View<'a>>,
    pub phases: Phases,
    pub owners: Vec<Owner>,
    /// For each process in turn, its samples and then its waits.
    pub moments: Vec<Moment>,
    classes: Classes<'a>,
    /// Where each process's moments begin.
    firsts: Vec<usize>,
    spans: Vec<Span>,
}

impl<'a> Attribution<'a> {
    pub fn new(recorded: &'a Recorded) -> Self {
        let mut classes = Classes::new(recorded);
        for process in &recorded.processes {
            if process.role == Role::Daemon && process.timeline.operations.len() < 2 {
                stacks::find_plugins(&process.profile, &mut classes);
            }
        }
        let views = recorded.processes.par_iter().map(|process| View {
            process,
            stacks: StackFacts::new(&process.profile, &classes),
            operations: Operations::new(&process.timeline.operations),
        });
        let mut this = Self {
            recorded,
            views: views.collect(),
            phases: Phases::new(recorded),
            owners: Vec::new(),
            moments: Vec::new(),
            classes,
            firsts: Vec::new(),
            spans: Vec::new(),
        };
        for process in 0..this.views.len() {
            this.firsts.push(this.moments.len());
            this.add_moments(process);
            this.time_samples(process);
        }
        this.time_waits();
        this.name_owners();
        if cfg!(debug_assertions) {
            this.check_laws();
        }
        this
    }

    /// Indexed as the process's `profile.samples()`.
    pub fn samples(&self, process: usize) -> &[Moment] {
        &self.moments[self.firsts[process]..][..self.views[process].process.profile.samples().len()]
    }

    /// Indexed as the process's `timeline.waits`.
    pub fn waits(&self, process: usize) -> &[Moment] {
        let first = self.firsts[process] + self.samples(process).len();
        &self.moments[first..][..self.views[process].process.timeline.waits.len()]
    }

    /// The wall time that it stands for. Those of one thread never overlap.
    pub fn spans_of(&self, moment: &Moment) -> &[Span] {
        &self.spans[moment.spans.start as usize..moment.spans.end as usize]
    }

    pub fn task_of(&self, moment: &Moment) -> Option<&'a Operation> {
        moment
            .task
            .map(|(process, at)| &self.views[process].operations.all[at])
    }

    pub fn facts(&self, moment: &Moment) -> Facts {
        self.views[moment.process].stacks.of(moment.stack)
    }

    pub fn setting(&self, moment: &Moment) -> Setting<'a, '_> {
        Setting {
            view: &self.views[moment.process],
            classes: &self.classes,
            operation: moment.operation,
            task: self.task_of(moment),
        }
    }

    /// Whether the class is in a script or in the project's other build logic.
    pub fn is_own_class(&self, class: &str) -> bool {
        self.classes.of(class).is_own()
    }

    /// The script that a file is, or the plugin that it holds.
    pub fn owner_of_file(&self, path: &str) -> Option<Owner> {
        let plugin = self
            .classes
            .plugin_in(path)
            .map(|id| Owner::new(OwnerKind::Plugin, &id));
        plugin.or_else(|| {
            path.contains(".gradle")
                .then(|| Owner::new(OwnerKind::Script, path))
        })
    }

    fn add_moments(&mut self, process: usize) {
        let (views, delegation) = (&self.views, Delegation::of(&self.views, process));
        let view = &views[process];
        let (profile, is_daemon) = (&view.process.profile, view.process.role == Role::Daemon);
        let mut turn = 0;
        let mut moment =
            |source, stack, (id, thread): (Option<ThreadId>, Option<u64>), time_us: Option<i64>| {
                let facts = view.stacks.of(stack);
                let own = thread
                    .zip(time_us)
                    .and_then(|(thread, time)| view.operations.at(thread, time));
                let can_be_lent = own.is_none() && (!is_daemon || facts.code != StackId::ROOT);
                let clients = time_us
                    .filter(|_| can_be_lent)
                    .map_or(&[][..], |time| delegation.at(id, time));
                turn += usize::from(clients.len() > 1);
                let lent = clients.get(turn % clients.len().max(1)).copied();
                let served = own.map(|at| (process, at)).or(lent);
                let task = served.and_then(|(daemon, at)| {
                    Some((
                        daemon,
                        views[daemon]
                            .operations
                            .enclosing(Some(at), OperationKind::Task)?,
                    ))
                });
                let phase = time_us.and_then(|time| self.phases.at(time));
                Moment {
                    process,
                    source,
                    stack,
                    time_us,
                    phase: phase
                        .filter(|&phase| phase != Phase::Gradle)
                        .or_else(|| shown_phase(facts))
                        .or(phase),
                    owner: 0,
                    operation: served.filter(|_| is_daemon).map(|(_, at)| at),
                    task,
                    cpu_us: 0,
                    wait_us: 0,
                    running: false,
                    is_shared: clients.len() > 1,
                    delegated: lent.is_some() && facts.jvm_work.is_none(),
                    spans: 0..0,
                }
            };
        for (at, sample) in profile.samples().iter().enumerate() {
            let thread = sample.thread.and_then(|id| profile.thread(id).java_id);
            let (cpu_us, wait_us) = clock::worth(view, sample);
            let time = sample.time_ns.map(|time| time.max(0) / 1000);
            self.moments.push(Moment {
                cpu_us,
                wait_us,
                running: cpu_us > 0,
                ..moment(
                    Source::Sample(at),
                    sample.stack,
                    (sample.thread, thread),
                    time,
                )
            });
        }
        for (at, wait) in view.process.timeline.waits.iter().enumerate() {
            let stack = view
                .process
                .wait_stacks
                .get(wait.stack as usize)
                .copied()
                .unwrap_or_default();
            let middle = micros(wait.start_ms).midpoint(micros(wait.end_ms));
            self.moments.push(moment(
                Source::Wait(at),
                stack,
                (None, Some(wait.thread)),
                Some(middle),
            ));
        }
    }

    fn name_owners(&mut self) {
        let owners: Vec<_> = self
            .moments
            .par_iter()
            .map(|moment| self.owner(moment))
            .collect();
        let mut ids = HashMap::default();
        for (moment, owner) in self.moments.iter_mut().zip(owners) {
            moment.owner = *ids.entry(owner).or_insert_with_key(|owner| {
                self.owners.push(owner.clone());
                self.owners.len() - 1
            });
        }
    }

    fn owner(&self, moment: &Moment) -> Owner {
        let (view, facts) = (&self.views[moment.process], self.facts(moment));
        let profile = &view.process.profile;
        let thread = match moment.source {
            Source::Sample(at) => profile.samples()[at]
                .thread
                .map_or("", |id| &profile.thread(id).name),
            Source::Wait(_) => "",
        };
        let is_starting = view
            .operations
            .enclosing(moment.operation, OperationKind::Profiler)
            .is_some();
        if is_starting
            || facts.inner.has(Sign::Profiler)
            || thread == "gprof"
            || thread.starts_with("JFR ")
        {
            return Owner::gprof();
        }
        match (
            JvmWork::of_thread(thread)
                .max(facts.jvm_work)
                .filter(|_| moment.task.is_none()),
            view.process.role,
        ) {
            (_, Role::Ide) => Owner::new(OwnerKind::Jvm, "IDE"),
            (Some(work), _) => Owner::new(OwnerKind::Jvm, work.label().trim_matches(['[', ']'])),
            (None, Role::Daemon) => self.setting(moment).owner(moment.stack),
            (None, _) if moment.task.is_some() => self.setting(moment).owner(moment.stack),
            (None, role) => Owner::new(OwnerKind::Jvm, &role.to_string()),
        }
    }
}

/// The phase that a stack itself shows.
fn shown_phase(facts: Facts) -> Option<Phase> {
    let phases = [
        (Sign::InTask, Phase::Execution),
        (Sign::Settings, Phase::Settings),
        (Sign::Configuring, Phase::Configuration),
        (Sign::CacheStore, Phase::CacheStore),
        (Sign::CacheLoad, Phase::CacheLoad),
        (Sign::Model, Phase::ModelBuilding),
        (Sign::Plan, Phase::TaskGraph),
    ];
    phases
        .into_iter()
        .find(|(sign, _)| facts.all.has(*sign))
        .map(|(_, phase)| phase)
}
