//! What each task's taking no time would save.

use super::change::{Change, Shortening};
use super::schedule::Schedule;
use super::simulation::{self, Job};
use crate::analysis::attribute::OperationRef;
use rayon::prelude::*;

/// Each task that is tried costs a simulation. All of them together get about so many steps.
const STEPS: usize = 16_000_000;
/// A job costs about so many steps, and one more for each dependency and each worker.
const STEPS_OF_A_JOB: usize = 32;
const LEAST_TRIED: usize = 8;

pub struct Absence {
    pub task: OperationRef,
    /// What the task takes in the changed build.
    pub took_us: f64,
    pub saving_us: f64,
}

impl Schedule {
    /// The tasks that were tried, by falling saving, and whether those are all that took time.
    pub fn without_each(&self, change: &Change) -> (Vec<Absence>, bool) {
        let settings = self.settings.with(change);
        let (jobs, machine) = (self.jobs(settings, &change.in_tasks), settings.machine());
        let times = simulation::times(&jobs, machine);
        let (makespan, took) = (simulation::last_end(&times), self.took_us(&jobs, &times));
        let workers = machine.workers.clamp(1, jobs.len().max(1));
        // A task on the last chain can save all of its time; another at best its share of a worker's.
        let mut promise: Vec<_> = took.iter().map(|us| us / workers as f64).collect();
        last_chain(&jobs, &times).for_each(|at| promise[at] = took[at]);
        let mut tried: Vec<_> = (0..jobs.len()).filter(|&at| took[at] > 1.0).collect();
        tried.sort_by(|&a, &b| promise[b].total_cmp(&promise[a]));
        let steps = |job: &Job| STEPS_OF_A_JOB + job.after.len() + workers;
        let affordable = (STEPS / jobs.iter().map(steps).sum::<usize>().max(1)).max(LEAST_TRIED);
        let is_all = tried.len() <= affordable;
        tried.truncate(affordable);
        let scale = self.scale();
        let absence = |at: usize| {
            let task = &self.tasks[at];
            let gone = Shortening::of(task.operation, task.wall_us());
            let without = self.makespan_us(settings, &[&change.in_tasks[..], &[gone]].concat());
            Absence {
                task: task.operation,
                took_us: took[at],
                saving_us: ((makespan - without) * scale).min(took[at]),
            }
        };
        let mut absences: Vec<_> = tried.into_par_iter().map(absence).collect();
        absences.sort_by(|a, b| b.saving_us.total_cmp(&a.saving_us));
        (absences, is_all)
    }
}

/// The job that ended last, the last to end of those that it needs, and so on.
fn last_chain(jobs: &[Job], times: &[(f64, f64)]) -> impl Iterator<Item = usize> {
    let by_end = |a: &usize, b: &usize| times[*a].1.total_cmp(&times[*b].1);
    std::iter::successors((0..jobs.len()).max_by(by_end), move |&at| {
        jobs[at].after.iter().copied().max_by(by_end)
    })
}
