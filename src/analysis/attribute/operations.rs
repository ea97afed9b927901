//! A timeline's operations as a tree, and which of them a thread was in.

use super::spans::{Span, micros};
use crate::profile::timeline::{Operation, OperationKind};
use foldhash::HashMap;
use std::cmp::Reverse;

/// Operations are known by their index in the timeline.
pub struct Operations<'a> {
    pub all: &'a [Operation],
    parents: Vec<Option<usize>>,
    /// The script or plugin that each `origin` stands for.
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
            if let (OperationKind::Script | OperationKind::Plugin, Some(origin)) =
                (one.kind, one.origin)
            {
                applications.insert(origin, at);
            }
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

    pub fn enclosing(&self, operation: Option<usize>, kind: OperationKind) -> Option<usize> {
        self.chain(operation).find(|&at| self.all[at].kind == kind)
    }

    /// The scripts and plugins on whose behalf it ran, innermost first.
    pub fn applications(&self, operation: Option<usize>) -> impl Iterator<Item = &'a Operation> {
        let application = |at: usize| match self.all[at].kind {
            OperationKind::Script | OperationKind::Plugin => Some(at),
            OperationKind::Callback => self.applications.get(&self.all[at].origin?).copied(),
            _ => None,
        };
        self.chain(operation)
            .filter_map(application)
            .map(|at| &self.all[at])
    }

    pub fn of_kind(
        &self,
        kind: OperationKind,
    ) -> impl Iterator<Item = (usize, &'a Operation)> + use<'a> {
        self.all
            .iter()
            .enumerate()
            .filter(move |(_, one)| one.kind == kind)
    }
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
