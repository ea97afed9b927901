//! One sample or wait, with all that is known about it.

use super::Attribution;
use super::activities::Activity;
use super::blame::{Location, Owner};
use super::delegation::OperationRef;
use super::phases::Phase;
use super::spans::{self, Span};
use super::stacks::StackInfo;
use super::view::ProcessView;
use crate::model::StackId;
use crate::model::details::Backend;
use crate::model::operation::{Operation, Task};
use crate::model::timeline::{Wait, WaitState};
use std::ops::{Deref, Range};

/// A shorter stall in a system call is usually the scheduler's doing.
const BRIEF_STALL_US: i64 = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// An index into the process's `profile.samples()`.
    Sample(usize),
    /// An index into the process's `timeline.waits`.
    Wait(usize),
}

/// One sample, of any kind, or one wait.
#[derive(Clone, Debug)]
pub struct Event {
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
    /// The task that it worked for.
    pub task: Option<OperationRef>,
    /// What it adds to its owner. Both are 0 for a sample that measures no time, and for a wait
    /// for work that is counted where it was done.
    pub cpu_us: i64,
    pub wait_us: i64,
    /// Its thread was at work. Of work in native code, Flight Recorder tells no CPU time.
    pub running: bool,
    /// It may have been done for any of several tasks, which take such samples in turn.
    pub is_shared: bool,
    /// It was done for a thread that waited meanwhile.
    pub(super) is_delegated: bool,
    /// Its part of `Attribution::spans`.
    pub(super) spans: Range<u32>,
}

/// An event together with its build, so that it can answer questions by itself.
#[derive(Clone, Copy)]
pub struct EventRef<'a> {
    pub all: &'a Attribution<'a>,
    /// An index into `Attribution::events`.
    pub index: usize,
}

impl Deref for EventRef<'_> {
    type Target = Event;

    fn deref(&self) -> &Event {
        &self.all.events[self.index]
    }
}

impl<'a> EventRef<'a> {
    pub fn view(self) -> &'a ProcessView<'a> {
        &self.all.views[self.process]
    }

    pub fn info(self) -> StackInfo {
        self.view().stacks.of(self.stack)
    }

    /// Whether any frame shows this activity.
    pub fn shows(self, activity: Activity) -> bool {
        self.info().all.has(activity)
    }

    /// Whether a frame that the innermost script, plugin or task called shows it.
    pub fn calls(self, activity: Activity) -> bool {
        self.info().inner.has(activity)
    }

    /// Whether a script, a plugin or a task is on the stack.
    pub fn has_code(self) -> bool {
        self.info().code != StackId::ROOT
    }

    /// Whether code that the user can edit is.
    pub fn has_own_code(self) -> bool {
        self.info().own != StackId::ROOT
    }

    pub fn task_info(self) -> Option<&'a Task> {
        self.all.task_of(&self)
    }

    pub fn in_task(self) -> bool {
        self.task.is_some() || self.shows(Activity::InTask)
    }

    /// Settings, projects or tasks are being configured.
    pub fn is_configuring(self) -> bool {
        use Phase::{Configuration, Init, Settings, TaskGraph};
        let by_phase = matches!(
            self.phase,
            Some(Init | Settings | Configuration | TaskGraph)
        );
        !self.in_task()
            && (by_phase
                || self
                    .info()
                    .all
                    .any(&[Activity::Configuring, Activity::Settings]))
    }

    /// What `pick` gives for the innermost operation around it for which it gives anything.
    pub fn enclosing<T>(self, pick: impl Fn(&'a Operation) -> Option<T>) -> Option<T> {
        Some(self.view().operations.enclosing(self.operation, pick)?.1)
    }

    pub fn wait(self) -> Option<&'a Wait> {
        match self.source {
            Source::Wait(at) => Some(&self.view().process.timeline.waits[at]),
            Source::Sample(_) => None,
        }
    }

    /// The stack as it was when the activity began, if a script or plugin had led to that.
    pub fn caller(self, activity: Activity) -> Option<StackId> {
        let stacks = &self.view().stacks;
        let entry = self
            .shows(activity)
            .then(|| stacks.up_to(self.stack, activity))?;
        (stacks.of(entry).code != StackId::ROOT).then_some(entry)
    }

    /// Who would own it, if its stack ended here.
    pub fn owner_at(self, stack: StackId) -> Owner {
        self.all.context(&self).owner(stack)
    }

    /// The innermost line of the user's in this part of its stack.
    pub fn location(self, stack: StackId) -> Option<&'a Location> {
        self.all
            .locations
            .get(&self.all.location_key(&self, stack)?)?
            .as_ref()
    }

    /// Its stack, cut after each frame that the user can edit, innermost first.
    pub fn own_frames(self) -> impl Iterator<Item = StackId> {
        self.view().stacks.own_frames(self.stack)
    }

    /// Every line of the user's on its stack, innermost first.
    pub fn locations(self) -> impl Iterator<Item = &'a Location> {
        self.own_frames()
            .filter_map(move |stack| self.location(stack))
    }

    /// The wall time that it stands for or, where Gradle waits for its other threads, the whole wait.
    pub fn wall_spans(self) -> impl Iterator<Item = Span> {
        let wait = self.wait().filter(|_| self.calls(Activity::Handoff));
        let own = if wait.is_none() {
            self.all.spans_of(&self)
        } else {
            &[]
        };
        wait.map(spans::of_wait)
            .into_iter()
            .chain(own.iter().copied())
    }

    pub fn wall_us(self) -> i64 {
        self.wall_spans().map(|(start, end)| end - start).sum()
    }

    /// The part of its time that a warm daemon on an idle machine would have spent too.
    pub fn steady_us(self) -> i64 {
        use Activity::*;
        let (inner, details) = (self.info().inner, &self.view().process.details);
        if inner.has(WarmUp) && !inner.any(&[FileLock, Network, HostName]) {
            return 0;
        }
        if let Some(wait) = self.wait() {
            let is_noise = self.wall_us() < BRIEF_STALL_US
                && !inner.any(&[Sleep, Process, Network, Read, Walk])
                && (wait.state == WaitState::Native || inner.has(Gradle));
            return if is_noise { 0 } else { self.wait_us };
        }
        // Flight Recorder's CPU time leaves out native code.
        let least = if details.backend == Some(Backend::Jfr) {
            self.wall_us() / 2
        } else {
            0
        };
        let is_interpreted = details.new_daemon == Some(true) && inner.has(Gradle);
        self.wait_us + self.cpu_us.max(least) / if is_interpreted { 2 } else { 1 }
    }
}
