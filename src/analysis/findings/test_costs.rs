//! Time in test JVMs that one finding may claim. It has no events, so it is placed by its forks.

use super::claim::Claim;
use super::evidence::Evidence;
use super::group::Group;
use super::threshold::Threshold;
use crate::analysis::attribute::{Location, Owner, OwnerKind, spans};
use crate::model::StackId;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct TestCost<'a> {
    /// Indexes into `Evidence::test_runs`, and into that run's JVMs.
    pub run: usize,
    pub jvm: usize,
    pub thread_us: i64,
    /// A fix would take all of it away.
    pub is_sure: bool,
    pub location: Option<&'a Location>,
    pub stack: StackId,
}

impl<'a> Evidence<'a> {
    /// The mean over each task's forks, and no more than the tasks took together.
    fn test_cost_us(&self, costs: &[TestCost]) -> i64 {
        let share = |cost: &TestCost| {
            let run = &self.test_runs[cost.run];
            run.jvms[cost.jvm].share(cost.thread_us) / run.forks as i64
        };
        let runs = spans::covered(costs.iter().map(|cost| self.test_runs[cost.run].span));
        spans::total(costs.iter().map(share)).min(runs)
    }

    pub fn costs_tests_much(&self, costs: &[TestCost]) -> bool {
        self.is_costly(self.test_cost_us(costs), Threshold::WORK)
    }

    /// A claim at the costliest of the lines, if all of them cost enough.
    pub fn test_claim(&self, costs: &[TestCost], title: String, advice: &str) -> Option<Claim<'a>> {
        self.costs_tests_much(costs).then_some(())?;
        let (mut lines, mut runs) = (BTreeMap::<_, i64>::new(), BTreeMap::<_, Vec<_>>::new());
        for cost in costs {
            *lines.entry(cost.location).or_default() += cost.thread_us;
            let jvm = &self.test_runs[cost.run].jvms[cost.jvm];
            runs.entry(cost.run)
                .or_default()
                .push((cost.jvm, jvm.share(cost.thread_us)));
        }
        let (line, _) = lines
            .into_iter()
            .max_by_key(|(line, us)| (line.is_some(), *us))?;
        let example = costs
            .iter()
            .filter(|cost| cost.location == line)
            .max_by_key(|cost| cost.thread_us)?;
        let run = &self.test_runs[example.run];
        let group = Group::new(Owner::new(OwnerKind::Task, &run.task.path), [])
            .pointed_at(self.all, line.cloned());
        let gain = |(run, by_jvm): (usize, Vec<_>)| {
            (
                self.test_runs[run].place,
                self.test_runs[run].gain_us(by_jvm.into_iter()),
            )
        };
        let mut claim = group
            .claim(title, advice)
            .at_cost(self.test_cost_us(costs))
            .in_tasks(runs.into_iter().map(gain));
        claim.stack = run.jvms[example.jvm]
            .process
            .map(|process| (process, example.stack));
        Some(claim)
    }
}
