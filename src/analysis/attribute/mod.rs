//! Gives every sample and wait its phase, its owner and the wall time that it stands for.

mod activities;
mod blame;
mod classes;
mod clock;
mod crowding;
mod delegation;
mod event;
mod inlined;
mod laws;
pub mod operations;
mod phases;
mod remote_calls;
pub mod spans;
mod stacks;
mod view;

pub use activities::Activity;
pub use blame::{Location, Owner, OwnerKind};
pub use clock::{pause, pauses, time_kind};
pub use delegation::OperationRef;
pub use event::{Event, EventRef, Source};
pub use phases::{Phase, Phases};
pub use view::ProcessView;

use crate::analysis::origin::JvmWork;
use crate::model::details::Role;
use crate::model::operation::{Operation, OperationKind, Task};
use crate::model::recorded::Recorded;
use crate::model::sources::Applied;
use crate::model::{FrameId, StackId, ThreadId};
use blame::Context;
use classes::Classes;
use delegation::Delegation;
use foldhash::HashMap;
use operations::Operations;
use rayon::prelude::*;
use spans::{Span, micros};
use stacks::StackIndex;

/// All that a frame's file can depend on: its process, itself, its operation and its task.
type LocationKey = (usize, FrameId, Option<usize>, Option<OperationRef>);

pub struct Attribution<'a> {
    pub recorded: &'a Recorded,
    /// One for each process.
    pub views: Vec<ProcessView<'a>>,
    pub phases: Phases,
    pub owners: Vec<Owner>,
    /// For each process in turn, its samples and then its waits.
    pub events: Vec<Event>,
    classes: Classes<'a>,
    /// Where each process's events begin.
    firsts: Vec<usize>,
    spans: Vec<Span>,
    locations: HashMap<LocationKey, Option<Location>>,
}

impl<'a> Attribution<'a> {
    pub fn new(recorded: &'a Recorded) -> Self {
        let mut classes = Classes::new(recorded);
        for process in &recorded.processes {
            if process.role == Role::Daemon && !process.timeline.has_operations() {
                stacks::find_plugins(&process.profile, &mut classes);
            }
        }
        let views = recorded.processes.par_iter().map(|process| ProcessView {
            process,
            stacks: StackIndex::new(&process.profile, &classes),
            operations: Operations::new(&process.timeline.operations),
        });
        let mut this = Self {
            recorded,
            views: views.collect(),
            phases: Phases::new(recorded),
            owners: Vec::new(),
            events: Vec::new(),
            classes,
            firsts: Vec::new(),
            spans: Vec::new(),
            locations: HashMap::default(),
        };
        for process in 0..this.views.len() {
            this.firsts.push(this.events.len());
            this.add_events(process);
            this.time_samples(process);
        }
        this.time_waits();
        this.name_owners();
        this.find_locations();
        if cfg!(debug_assertions) {
            this.check_laws();
        }
        this
    }

    pub fn event_refs(&self) -> impl Iterator<Item = EventRef<'_>> {
        (0..self.events.len()).map(|index| EventRef { all: self, index })
    }

    /// Indexed as the process's `profile.samples()`.
    pub fn samples(&self, process: usize) -> &[Event] {
        &self.events[self.firsts[process]..][..self.views[process].process.profile.samples().len()]
    }

    /// The operations of all processes for which `pick` gives something.
    pub fn operations<T>(
        &self,
        pick: impl Fn(&'a Operation) -> Option<T> + Copy,
    ) -> impl Iterator<Item = (OperationRef, &'a Operation, T)> {
        operations::picked(self.recorded, pick)
    }

    pub fn operation(&self, (process, at): OperationRef) -> &'a Operation {
        &self.views[process].operations.all[at]
    }

    /// The task that the operation is a part of, or is itself.
    pub fn task_around(&self, (process, at): OperationRef) -> Option<OperationRef> {
        Some((process, self.views[process].operations.task_of(at)?))
    }

    /// When the operations ran for which `pick` gives something.
    pub fn times_of<T>(&self, pick: impl Fn(&'a Operation) -> Option<T> + Copy) -> Vec<Span> {
        let picked = self.operations(pick);
        picked.map(|(_, one, _)| operations::span(one)).collect()
    }

    /// The wall time that it stands for. Those of one thread never overlap.
    pub fn spans_of(&self, event: &Event) -> &[Span] {
        &self.spans[event.spans.start as usize..event.spans.end as usize]
    }

    pub fn task_of(&self, event: &Event) -> Option<&'a Task> {
        self.operation(event.task?).task()
    }

    /// The scripts, plugins and builds of this build, or of the one that stored its cache entry.
    pub fn applied(&self) -> &Applied {
        &self.classes.applied
    }

    /// Whether the class is in a script or in the project's other build logic.
    pub fn is_own_class(&self, class: &str) -> bool {
        self.classes.of(class).is_own()
    }

    /// Whether the plugin of this id or class is in the project's own build logic.
    pub fn is_own_plugin(&self, name: &str) -> bool {
        let mut classes = self.applied().plugins.iter().filter(|(_, id)| *id == name);
        let mut files = self.recorded.sources.files.keys();
        self.is_own_class(name)
            || classes.any(|(class, _)| self.is_own_class(class))
            || files.any(|path| self.classes.plugin_in(path).as_deref() == Some(name))
    }

    /// A frame's line, if its class is the project's own. `script` and `task` are those at work.
    pub fn line_in_class(
        &self,
        class: &str,
        line: u32,
        script: Option<&str>,
        task: Option<&str>,
    ) -> Option<Location> {
        let class = self.classes.of(class);
        let in_script = || {
            self.classes
                .script_of(&class.name, Some(line), script.into_iter(), task)
        };
        let path = (class.file.clone()).or_else(|| class.in_script.then(in_script)?)?;
        let is_inlined =
            (self.classes.kotlin_source(&path)).is_some_and(|file| line > file.line_count);
        (!is_inlined).then_some(Location { path, line })
    }

    /// The plugins that the class most likely comes with.
    pub fn plugins_of_class(&self, class: &str) -> Vec<String> {
        self.classes.of(class).neighbours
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

    fn context(&self, event: &Event) -> Context<'a, '_> {
        Context {
            view: &self.views[event.process],
            classes: &self.classes,
            operation: event.operation,
            task: self.task_of(event),
        }
    }

    fn add_events(&mut self, process: usize) {
        let (views, delegation) = (&self.views, Delegation::of(&self.views, process));
        let view = &views[process];
        let (profile, is_daemon) = (&view.process.profile, view.process.role == Role::Daemon);
        let mut turn = 0;
        let mut event =
            |source, stack, id: Option<ThreadId>, thread: Option<u64>, time_us: Option<i64>| {
                let info = view.stacks.of(stack);
                let own = thread
                    .zip(time_us)
                    .and_then(|(thread, time)| view.operations.at(thread, time));
                let may_serve = own.is_none() && (!is_daemon || info.code != StackId::ROOT);
                let clients = time_us
                    .filter(|_| may_serve)
                    .map_or(&[][..], |time| delegation.at(id, time));
                turn += usize::from(clients.len() > 1);
                let client = clients.get(turn % clients.len().max(1)).copied();
                let served = own.map(|at| (process, at)).or(client);
                let phase = time_us.and_then(|time| self.phases.at(time));
                Event {
                    process,
                    source,
                    stack,
                    time_us,
                    phase: (phase.filter(|&phase| phase != Phase::Gradle))
                        .or_else(|| Phase::shown_by(info.all))
                        .or(phase),
                    owner: 0,
                    operation: served.filter(|_| is_daemon).map(|(_, at)| at),
                    task: served.and_then(|(daemon, at)| {
                        Some((daemon, views[daemon].operations.task_of(at)?))
                    }),
                    cpu_us: 0,
                    wait_us: 0,
                    running: false,
                    is_shared: clients.len() > 1,
                    is_delegated: client.is_some() && info.jvm_work.is_none(),
                    spans: 0..0,
                }
            };
        for (at, sample) in profile.samples().iter().enumerate() {
            let thread = sample.thread.and_then(|id| profile.thread(id).java_id);
            let (cpu_us, wait_us) = clock::cpu_and_wait_us(view, sample);
            let time = sample.time_ns.map(|time| time.max(0) / 1000);
            let event = event(
                Source::Sample(at),
                sample.stack,
                sample.thread,
                thread,
                time,
            );
            self.events.push(Event {
                cpu_us,
                wait_us,
                running: cpu_us > 0,
                ..event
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
            self.events.push(event(
                Source::Wait(at),
                stack,
                None,
                Some(wait.thread),
                Some(middle),
            ));
        }
    }

    fn name_owners(&mut self) {
        let owners: Vec<_> = self
            .events
            .par_iter()
            .map(|event| self.owner(event))
            .collect();
        let mut ids = HashMap::default();
        for (event, owner) in self.events.iter_mut().zip(owners) {
            event.owner = *ids.entry(owner).or_insert_with_key(|owner| {
                self.owners.push(owner.clone());
                self.owners.len() - 1
            });
        }
    }

    fn owner(&self, event: &Event) -> Owner {
        let view = &self.views[event.process];
        let (profile, info) = (&view.process.profile, view.stacks.of(event.stack));
        let thread = match event.source {
            Source::Sample(at) => profile.samples()[at]
                .thread
                .map_or("", |id| &profile.thread(id).name),
            Source::Wait(_) => "",
        };
        let is_starting = (view.operations.chain(event.operation))
            .any(|at| view.operations.all[at].kind == OperationKind::Profiler);
        if is_starting
            || info.inner.has(Activity::Profiler)
            || thread.split(' ').next() == Some("gprof")
            || thread.starts_with("JFR ")
        {
            return Owner::gprof();
        }
        let jvm_work = JvmWork::of_thread(thread)
            .max(info.jvm_work)
            .filter(|_| event.task.is_none());
        match (jvm_work, view.process.role) {
            (_, Role::Ide) => Owner::new(OwnerKind::Jvm, "IDE"),
            (Some(work), _) => Owner::new(OwnerKind::Jvm, work.label().trim_matches(['[', ']'])),
            _ if self.recorded.number.is_none()
                && !view.process.timeline.has_operations()
                && !info.all.has(Activity::Gradle)
                && info.code == StackId::ROOT =>
            {
                Owner::outside_gradle()
            }
            (None, role) if role == Role::Daemon || event.task.is_some() => {
                self.context(event).owner(event.stack)
            }
            (None, role) => Owner::new(OwnerKind::Jvm, &role.to_string()),
        }
    }

    fn location_key(&self, event: &Event, stack: StackId) -> Option<LocationKey> {
        let stacks = &self.views[event.process].stacks;
        let frame = stacks.profile.stacks.node(stacks.of(stack).own)?.frame;
        Some((event.process, frame, event.operation, event.task))
    }

    /// Looks up the file and line of each frame of the user's, once.
    fn find_locations(&mut self) {
        let mut frames = HashMap::default();
        for event in &self.events {
            for stack in self.views[event.process].stacks.own_frames(event.stack) {
                frames.extend(
                    self.location_key(event, stack)
                        .map(|key| (key, (event, stack))),
                );
            }
        }
        let locate = |(key, (event, stack))| (key, self.context(event).location(stack));
        let located: Vec<_> = Vec::from_iter(frames).into_par_iter().map(locate).collect();
        self.locations = located.into_iter().collect();
    }
}
