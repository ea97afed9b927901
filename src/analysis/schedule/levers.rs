//! What each task's taking no time would save.

use super::simulation::{self, Job};
use super::{Schedule, Settings, Shortening};
use crate::analysis::attribute::OperationRef;
use rayon::prelude::*;

/// Each task that is tried costs a simulation. All of them together get about so many steps.
const STEPS: usize = 16_000_000;
/// A job costs about so many steps, and one more for each dependency and each worker.
const STEPS_OF_A_JOB: usize = 32;
const LEAST_TRIED: usize = 8;

impl Schedule {
    /// The tasks that were tried, by falling saving, and whether those are all that took time.
    pub fn levers(
        &self,
        settings: Settings,
        changes: &[Shortening],
    ) -> (Vec<(OperationRef, f64)>, bool) {
        let (jobs, machine) = (self.jobs(settings, changes), settings.machine());
        let ends = simulation::ends(&jobs, machine);
        let makespan = ends.iter().copied().fold(0.0, f64::max);
        let own_us = |at: usize| jobs[at].duration - self.tasks[at].delay_us;
        let workers = machine.workers.clamp(1, jobs.len().max(1));
        // A task on the last chain can save all of its time; another at best its share of a worker's.
        let mut promise: Vec<_> = (0..jobs.len())
            .map(|at| own_us(at) / workers as f64)
            .collect();
        last_chain(&jobs, &ends).for_each(|at| promise[at] = own_us(at));
        let mut tried: Vec<_> = (0..jobs.len()).filter(|&at| own_us(at) > 1.0).collect();
        tried.sort_by(|&a, &b| promise[b].total_cmp(&promise[a]));
        let steps = |job: &Job| STEPS_OF_A_JOB + job.after.len() + workers;
        let affordable = (STEPS / jobs.iter().map(steps).sum::<usize>().max(1)).max(LEAST_TRIED);
        let is_all = tried.len() <= affordable;
        tried.truncate(affordable);
        let scale = self.scale();
        let saving = |at: usize| {
            let task = &self.tasks[at];
            let gone = Shortening::of(task.operation, task.span.1 - task.span.0);
            let without = self.makespan_us(settings, &[changes, &[gone]].concat());
            (task.operation, (makespan - without) * scale)
        };
        let mut levers: Vec<_> = tried.into_par_iter().map(saving).collect();
        levers.sort_by(|a, b| b.1.total_cmp(&a.1));
        (levers, is_all)
    }
}

/// The job that ended last, the last to end of those that it needs, and so on.
fn last_chain(jobs: &[Job], ends: &[f64]) -> impl Iterator<Item = usize> {
    let by_end = |a: &usize, b: &usize| ends[*a].total_cmp(&ends[*b]);
    std::iter::successors((0..jobs.len()).max_by(by_end), move |&at| {
        jobs[at].after.iter().copied().max_by(by_end)
    })
}
