//! Where a test task's time went: its JVMs, their classes, and what those waited for or set up.

pub mod account;
mod lines;
mod samples;
pub mod set_up;
pub mod settings;
pub mod shards;
pub mod waits;

use super::attribute::operations::span;
use super::attribute::spans::{self, Span};
use super::attribute::{Attribution, OperationRef};
use crate::model::StackId;
use crate::model::details::Role;
use crate::model::operation::{Operation, Task, TestClass};
pub use samples::Usage;
use set_up::Bout;
use std::collections::BTreeMap;
use waits::TestWait;

/// So many classes can have begun after one that still runs.
const MOST_AT_ONCE: usize = 64;

/// A task that ran tests.
pub struct TestRun<'a> {
    pub place: OperationRef,
    pub task: &'a Task,
    pub span: Span,
    /// How many of its JVMs ran at once.
    pub forks: usize,
    /// In the order that they started.
    pub jvms: Vec<TestJvm<'a>>,
}

pub struct TestJvm<'a> {
    pub task: &'a str,
    /// An index into `Recorded::processes`, if it was recorded.
    pub process: Option<usize>,
    /// With `forkEvery`, one fork is several JVMs in turn.
    pub fork: usize,
    /// From its launch to its first class, and from there to the end of its last.
    pub starting: Span,
    pub running: Span,
    /// In the order that they started.
    pub classes: Vec<Class<'a>>,
    /// How many tests ran at once, on average while any did.
    pub parallelism: f64,
    pub waits: Vec<TestWait>,
    pub bouts: Vec<Bout>,
    pub usage: Usage,
}

/// The three parts of its time are those of its own threads.
pub struct Class<'a> {
    pub info: &'a TestClass,
    pub span: Span,
    /// The part of its span in which other classes had their turn, as with TestNG's priorities.
    others_us: i64,
    pub wait_us: i64,
    pub set_up_us: i64,
    /// What any class would have paid in its place: loading classes, and what a JVM sets up first.
    pub warm_up_us: i64,
}

impl Class<'_> {
    pub fn wall_us(&self) -> i64 {
        self.span.1 - self.span.0 - self.others_us
    }

    /// What it would take in a JVM that has run others.
    pub fn steady_us(&self) -> i64 {
        (self.wall_us() - self.warm_up_us).max(0)
    }

    /// Before, between and after its tests. An older recording has no such time.
    fn is_outside_tests(&self, time_us: i64) -> bool {
        self.info.cases.as_ref().is_some_and(|cases| {
            let begun =
                &cases.spans[..cases.spans.partition_point(|span| span.0 * 1000 <= time_us)];
            begun.last().is_none_or(|span| span.1 * 1000 < time_us)
        })
    }

    /// `testing` is when any class of its JVM had a test running, where they take turns.
    fn find_set_up(&mut self, testing: &[Span]) {
        if let Some(cases) = &self.info.cases {
            let own_us = spans::micros(spans::length(&cases.spans));
            self.others_us = (spans::overlap(self.span, testing) - own_us).max(0);
            self.set_up_us = (self.wall_us() - own_us).max(0);
        }
    }
}

impl<'a> TestRun<'a> {
    pub fn classes(&self) -> impl Iterator<Item = &Class<'a>> {
        self.jvms.iter().flat_map(|jvm| &jvm.classes)
    }

    pub fn usage(&self) -> Usage {
        (self.jvms.iter()).fold(Usage::default(), |all, jvm| all.and(&jvm.usage))
    }

    /// How long each fork was at work.
    pub fn fork_lengths(&self) -> Vec<i64> {
        let mut lengths = vec![0; self.forks];
        for jvm in &self.jvms {
            lengths[jvm.fork] += jvm.running.1 - jvm.starting.0;
        }
        lengths
    }

    /// How much sooner the task would end if each of these JVMs were so much quicker.
    pub fn gain_us(&self, by_jvm: impl Iterator<Item = (usize, i64)>) -> i64 {
        let (before, mut after) = (self.fork_lengths(), self.fork_lengths());
        by_jvm.for_each(|(jvm, us)| after[self.jvms[jvm].fork] -= us);
        let longest = |lengths: Vec<i64>| lengths.into_iter().max().unwrap_or(0).max(0);
        longest(before) - longest(after)
    }
}

impl TestJvm<'_> {
    /// The class that ran then. Of several, the one that is on the stack.
    fn class_at(&self, all: &Attribution, time_us: i64, stack: StackId) -> Option<usize> {
        let begun = self
            .classes
            .partition_point(|class| class.span.0 <= time_us);
        let open = || {
            (0..begun)
                .rev()
                .take(MOST_AT_ONCE)
                .filter(|&at| self.classes[at].span.1 >= time_us)
        };
        let stacks = &all.views[self.process?].stacks;
        let is_on_stack = |&at: &usize| {
            let mut classes = stacks
                .callers(stack)
                .filter_map(|stack| stacks.class(stack));
            classes.any(|class| class.name == self.classes[at].info.name)
        };
        let by_stack = open().nth(1).and_then(|_| open().find(is_on_stack));
        by_stack.or_else(|| open().next())
    }

    pub fn is_serial(&self) -> bool {
        self.parallelism < 1.2
    }

    /// The part of the JVM's time that this much of one test thread's stands for.
    pub fn share(&self, thread_us: i64) -> i64 {
        (thread_us as f64 / self.parallelism) as i64
    }
}

pub fn runs<'a>(all: &Attribution<'a>) -> Vec<TestRun<'a>> {
    let mut classes = BTreeMap::<_, Vec<_>>::new();
    for ((process, at), one, info) in all.operations(Operation::test_class) {
        let jvm = (all.views[process].operations).enclosing(Some(at), Operation::test_process);
        let class = Class {
            info,
            span: span(one),
            others_us: 0,
            wait_us: 0,
            set_up_us: 0,
            warm_up_us: 0,
        };
        classes
            .entry(jvm.map(|(at, _)| (process, at)))
            .or_default()
            .push(class);
    }
    let mut by_task = BTreeMap::<_, Vec<_>>::new();
    for (place, one, _) in all.operations(Operation::test_process) {
        if let Some(task) = all.task_around(place) {
            (by_task.entry(task).or_default())
                .push((one, classes.remove(&Some(place)).unwrap_or_default()));
        }
    }
    (by_task
        .into_iter()
        .filter_map(|(place, jvms)| run(all, place, jvms)))
    .collect()
}

fn run<'a>(
    all: &Attribution<'a>,
    place: OperationRef,
    mut executors: Vec<(&Operation, Vec<Class<'a>>)>,
) -> Option<TestRun<'a>> {
    let (whole, task) = (span(all.operation(place)), all.operation(place).task()?);
    executors.sort_by_key(|(one, _)| one.start_ms);
    let (mut fork_ends, mut jvms) = (Vec::<i64>::new(), Vec::new());
    let most_forks = task
        .max_forks
        .map_or(usize::MAX, |most| most.max(1) as usize);
    let restarts = task.fork_every > Some(0);
    for (executor, mut classes) in executors {
        classes.sort_by_key(|class| class.span);
        let is_it = |at: &usize| {
            let process = all.views[*at].process;
            process.role == Role::Test && process.details.name.as_ref() == executor.test_process()
        };
        let process = (0..all.views.len()).find(is_it);
        let own = span(executor);
        let launch = process.and_then(|at| all.views[at].process.timeline.jvm.jvm_start_ms);
        let earliest = (0..fork_ends.len()).min_by_key(|&fork| fork_ends[fork]);
        let follows = earliest
            .filter(|&fork| restarts && fork_ends[fork] <= own.0 || fork_ends.len() >= most_forks);
        let launch = match follows {
            Some(fork) => fork_ends[fork],
            None => launch.map_or(whole.0, spans::micros).min(own.0),
        };
        let launch = launch.clamp(whole.0, whole.1);
        let first = classes
            .first()
            .map_or(own.1, |class| class.span.0)
            .clamp(launch, whole.1);
        let last = classes
            .iter()
            .map(|class| class.span.1)
            .max()
            .unwrap_or(own.1)
            .clamp(first, whole.1);
        let fork = follows.unwrap_or(fork_ends.len());
        fork_ends.resize(fork_ends.len().max(fork + 1), 0);
        fork_ends[fork] = last;
        let mut jvm = TestJvm {
            task: &task.path,
            process,
            fork,
            starting: (launch, first),
            running: (first, last),
            parallelism: parallelism(&classes),
            classes,
            waits: Vec::new(),
            bouts: Vec::new(),
            usage: Usage::default(),
        };
        let cases = jvm
            .classes
            .iter()
            .flat_map(|class| &class.info.cases)
            .filter(|_| jvm.is_serial());
        let testing = cases
            .flat_map(|cases| &cases.spans)
            .map(|&(start, end)| (spans::micros(start), spans::micros(end)));
        let testing = spans::union(testing.collect());
        jvm.classes
            .iter_mut()
            .for_each(|class| class.find_set_up(&testing));
        samples::add(all, &mut jvm);
        jvms.push(jvm);
    }
    Some(TestRun {
        place,
        task,
        span: whole,
        forks: fork_ends.len(),
        jvms,
    })
}

fn parallelism(classes: &[Class]) -> f64 {
    let cases = || classes.iter().flat_map(|class| &class.info.cases);
    let sum_ms: f64 = cases().map(|cases| f64::from(cases.sum_ms)).sum();
    let covered_ms = spans::covered(cases().flat_map(|cases| cases.spans.iter().copied()));
    (sum_ms / covered_ms.max(1) as f64).max(1.0)
}
