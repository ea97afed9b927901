//! A timeline's operations as a tree, and which of them a thread was in.

use super::spans::{Span, micros};
use crate::model::operation::{Application, Operation};
use crate::model::recorded::Recorded;
use foldhash::HashMap;
use std::cmp::Reverse;

/// Operations are known by their index in the timeline.
pub struct Operations<'a> {
    pub all: &'a [Operation],
    parents: Vec<Option<usize>>,
    /// The script or plugin that each application id stands for.
    applications: HashMap<u64, usize>,
    /// For each thread, when its innermost operation changed and to which.
    threads: HashMap<u64, Vec<(i64, Option<usize>)>>,
}

pub fn span(operation: &Operation) -> Span {
    (
        micros(operation.start_ms),
        micros(operation.end_ms.max(operation.start_ms)),
    )
}

impl<'a> Operations<'a> {
    pub fn new(all: &'a [Operation]) -> Self {
        let by_id: HashMap<_, _> = all
            .iter()
            .enumerate()
            .map(|(at, one)| (one.id, at))
            .collect();
        // Gradle numbers operations as they start, and holding to that rules out a cycle.
        let parent = |one: &Operation| by_id.get(&one.parent.filter(|&id| id < one.id)?).copied();
        let mut applications = HashMap::default();
        let mut by_thread: HashMap<u64, Vec<usize>> = HashMap::default();
        for (at, one) in all.iter().enumerate() {
            applications.extend(
                one.script()
                    .or(one.plugin())
                    .and_then(|one| Some((one.id?, at))),
            );
            if let Some(thread) = one.thread {
                by_thread.entry(thread).or_default().push(at);
            }
        }
        let threads = by_thread
            .into_iter()
            .map(|(thread, own)| (thread, changes(all, own)));
        Self {
            all,
            parents: all.iter().map(parent).collect(),
            applications,
            threads: threads.collect(),
        }
    }

    pub fn at(&self, thread: u64, time: i64) -> Option<usize> {
        let changes = self.threads.get(&thread)?;
        changes[..changes.partition_point(|(since, _)| *since <= time)]
            .last()?
            .1
    }

    /// When the thread was in any operation.
    pub fn busy(&self, thread: u64) -> Vec<Span> {
        let pairs = self
            .threads
            .get(&thread)
            .into_iter()
            .flat_map(|changes| changes.windows(2));
        super::spans::union(
            pairs
                .filter(|pair| pair[0].1.is_some())
                .map(|pair| (pair[0].0, pair[1].0))
                .collect(),
        )
    }

    /// The operation and those around it, innermost first.
    pub fn chain(&self, operation: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(operation, |&at| self.parents[at])
    }

    /// The innermost operation from this one outwards for which `pick` gives something.
    pub fn enclosing<T>(
        &self,
        operation: Option<usize>,
        pick: impl Fn(&'a Operation) -> Option<T>,
    ) -> Option<(usize, T)> {
        self.chain(operation)
            .find_map(|at| Some((at, pick(&self.all[at])?)))
    }

    pub fn task_of(&self, operation: usize) -> Option<usize> {
        Some(self.enclosing(Some(operation), Operation::task)?.0)
    }

    /// The scripts and plugins on whose behalf it ran, innermost first.
    pub fn applications(
        &self,
        operation: Option<usize>,
    ) -> impl Iterator<Item = (&'a Operation, &'a Application)> {
        self.chain(operation).filter_map(|at| {
            let one = match self.all[at].callback() {
                Some(callback) => &self.all[*self.applications.get(&callback.application?)?],
                None => &self.all[at],
            };
            Some((one, one.script().or(one.plugin())?))
        })
    }
}

/// The operations of all processes for which `pick` gives something, each after its place.
pub fn picked<'a, T>(
    recorded: &'a Recorded,
    pick: impl Fn(&'a Operation) -> Option<T> + Copy,
) -> impl Iterator<Item = ((usize, usize), &'a Operation, T)> {
    recorded
        .processes
        .iter()
        .enumerate()
        .flat_map(move |(process, one)| {
            let operations = one.timeline.operations.iter().enumerate();
            operations.filter_map(move |(at, one)| Some(((process, at), one, pick(one)?)))
        })
}

/// When the latest begun of the open operations changed, and to which.
pub fn changes(all: &[Operation], mut chosen: Vec<usize>) -> Vec<(i64, Option<usize>)> {
    chosen.sort_unstable_by_key(|&at| (all[at].start_ms, Reverse(all[at].end_ms), all[at].id));
    let (mut changes, mut open) = (Vec::new(), Vec::<usize>::new());
    for next in chosen.into_iter().map(Some).chain([None]) {
        let start = next.map_or(i64::MAX, |at| span(&all[at]).0);
        while let Some(end) = open
            .last()
            .map(|&at| span(&all[at]).1)
            .filter(|&end| end <= start)
        {
            while open.pop_if(|at| span(&all[*at]).1 <= end).is_some() {}
            changes.push((end, open.last().copied()));
        }
        open.extend(next);
        changes.extend(next.map(|at| (start, Some(at))));
    }
    changes
}
