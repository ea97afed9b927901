//! Ties work on other threads and in forked JVMs to the operation that waits for it.

use super::blame::View;
use super::operations::{changes, span};
use super::signs::Sign;
use super::spans::micros;
use crate::profile::StackId;
use crate::profile::details::Role;
use crate::profile::timeline::{Operation, OperationKind};

/// Operations of daemons, to be looked up by time. Where several are open the latest begun wins.
#[derive(Default)]
pub struct Errands {
    /// Each with its process and index.
    operations: Vec<(usize, usize)>,
    changes: Vec<(i64, Option<usize>)>,
}

impl Errands {
    fn new(errands: impl Iterator<Item = (usize, usize, (i64, i64))>) -> Self {
        let stand_in = |(start, end): (i64, i64)| Operation {
            start_ms: start / 1000,
            end_ms: end / 1000,
            ..Operation::default()
        };
        let (operations, times): (Vec<_>, Vec<_>) = errands
            .map(|(process, at, span)| ((process, at), stand_in(span)))
            .unzip();
        Self {
            changes: changes(&times, (0..times.len()).collect()),
            operations,
        }
    }

    pub fn at(&self, time: i64) -> Option<(usize, usize)> {
        let latest =
            self.changes[..self.changes.partition_point(|(since, _)| *since <= time)].last()?;
        Some(self.operations[latest.1?])
    }

    /// For a daemon, its operations while their code waits for other threads. For a forked JVM,
    /// those that it can have worked for, the most certain first.
    pub fn of(views: &[View], process: usize) -> Vec<Self> {
        let view = &views[process];
        let matching = |wanted: &dyn Fn(&View, usize) -> bool| {
            let all = views.iter().enumerate().flat_map(|(index, daemon)| {
                (0..daemon.operations.all.len()).map(move |at| (index, at))
            });
            Self::new(
                all.filter(|&(index, at)| wanted(&views[index], at))
                    .map(|(index, at)| (index, at, span(&views[index].operations.all[at]))),
            )
        };
        let is = |daemon: &View, at: usize, kind| daemon.operations.all[at].kind == kind;
        let is_kotlin = |daemon: &View, at: usize| {
            let class = daemon.operations.all[at].class.as_deref();
            class.is_some_and(|class| class.starts_with("org.jetbrains.kotlin."))
                && daemon.operations.all[at].kind != OperationKind::Plugin
        };
        match view.process.role {
            Role::Daemon => vec![Self::waiting(views, process..process + 1, |view, stack| {
                let facts = view.stacks.of(stack);
                facts.inner.has(Sign::Join) && facts.code != StackId::ROOT
            })],
            Role::Test => {
                let own = matching(&|daemon, at| {
                    is(daemon, at, OperationKind::TestProcess)
                        && Some(&daemon.operations.all[at].name)
                            == view.process.details.name.as_ref()
                });
                // A test JVM serves one task, also while it starts and stops.
                let always = own
                    .operations
                    .first()
                    .map(|&(index, at)| (index, at, (0, micros(i64::MAX))));
                let is_test = |daemon: &View, at: usize| {
                    is(daemon, at, OperationKind::Task)
                        && daemon.operations.all[at]
                            .class
                            .as_ref()
                            .is_some_and(|class| class.ends_with("Test"))
                };
                vec![Self::new(always.into_iter()), matching(&is_test)]
            }
            Role::KotlinDaemon => vec![
                matching(&|daemon, at| {
                    is(daemon, at, OperationKind::Work) && is_kotlin(daemon, at)
                }),
                matching(&is_kotlin),
            ],
            Role::Worker => vec![
                Self::waiting(views, 0..views.len(), |view, stack| {
                    view.stacks.of(stack).all.has(Sign::WorkerProcess)
                }),
                matching(&|daemon, at| {
                    is(daemon, at, OperationKind::Work) && !is_kotlin(daemon, at)
                }),
            ],
            Role::Ide => Vec::new(),
        }
    }

    fn waiting(
        views: &[View],
        processes: std::ops::Range<usize>,
        wanted: impl Fn(&View, StackId) -> bool + Copy,
    ) -> Self {
        Self::new(processes.flat_map(|index| {
            let view = &views[index];
            view.process.timeline.waits.iter().filter_map(move |wait| {
                let span = (micros(wait.start_ms), micros(wait.end_ms));
                let stack = *view.process.wait_stacks.get(wait.stack as usize)?;
                let operation = view.operations.at(wait.thread, span.0.midpoint(span.1))?;
                wanted(view, stack).then_some((index, operation, span))
            })
        }))
    }
}
