//! A recorded build's tasks as jobs, to learn how much shorter a change would make the build.

mod simulation;

use super::attribute::operations::span;
use super::attribute::spans::{self, Span};
use super::attribute::{Activity, Attribution, OperationRef, Phase};
use crate::profile::details::CacheState;
use crate::profile::operation::{Operation, parent_path};
use foldhash::HashMap;
use simulation::{Job, Machine};

/// A build that used this share of the cores during a task kept that task waiting for one.
const SATURATED: f64 = 0.75;

/// Which tasks exclude each other.
#[derive(Clone, Copy, PartialEq)]
pub enum Locking {
    /// Without `org.gradle.parallel`, all do.
    Build,
    Project,
    /// With the configuration cache, none do.
    None,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub locking: Locking,
    pub workers: u32,
    pub cores: u32,
}

/// A change to one task.
#[derive(Clone, Copy)]
pub struct Shortening {
    pub task: OperationRef,
    pub by_us: i64,
    /// The same work is done on more cores, rather than less work.
    pub keeps_cpu: bool,
}

impl Shortening {
    pub fn of(task: OperationRef, by_us: i64) -> Self {
        Self {
            task,
            by_us,
            keeps_cpu: false,
        }
    }
}

struct ScheduledTask {
    span: Span,
    project: usize,
    after: Vec<usize>,
    /// From when it could have started to when it did: Gradle's scheduling, and planned transforms.
    delay_us: f64,
    /// How long it would take if no other task wanted its cores.
    alone_us: f64,
    cpu_us: f64,
    /// A task lets go of its lock while it waits for its Worker API work.
    locked_share: f64,
}

/// The first daemon's tasks. Those of buildSrc and its like are left out: all else waits for them.
pub struct Schedule {
    pub settings: Settings,
    tasks: Vec<ScheduledTask>,
    by_operation: HashMap<OperationRef, usize>,
    /// What the simulation gives for the build as it was.
    replayed_us: f64,
}

impl Schedule {
    pub fn new(all: &Attribution) -> Self {
        let daemon = &all.recorded.processes[0];
        let (jvm, cores) = (
            &daemon.timeline.jvm,
            daemon.timeline.jvm.cores.unwrap_or(1).max(1),
        );
        let mut recorded: Vec<_> = (all.operations(Operation::task))
            .filter(|(place, one, _)| {
                place.0 == 0 && all.phases.at(span(one).0) != Some(Phase::BuildSrc)
            })
            .collect();
        recorded.sort_by_key(|(_, one, _)| (one.start_ms, one.end_ms));
        let by_path: HashMap<_, _> = (0..)
            .zip(&recorded)
            .map(|(at, (.., task))| (&task.path, at))
            .collect();
        let mut projects = HashMap::default();
        let tasks = recorded.iter().enumerate().map(|(at, (_, one, task))| {
            let needed = daemon
                .timeline
                .dependencies
                .get(&task.path)
                .into_iter()
                .flatten();
            let next = projects.len();
            ScheduledTask {
                span: span(one),
                project: *projects.entry(parent_path(&task.path)).or_insert(next),
                after: needed
                    .filter_map(|path| by_path.get(path).copied())
                    .filter(|&other| other < at)
                    .collect(),
                delay_us: 0.0,
                alone_us: 0.0,
                cpu_us: 0.0,
                locked_share: 1.0,
            }
        });
        let locking = match daemon.details.configuration_cache {
            Some(CacheState::Hit | CacheState::Miss) => Locking::None,
            _ if jvm.parallel == Some(false) => Locking::Build,
            _ => Locking::Project,
        };
        let mut this = Self {
            settings: Settings {
                locking,
                workers: jvm.max_workers.unwrap_or(cores),
                cores,
            },
            tasks: tasks.collect(),
            by_operation: (0..)
                .zip(&recorded)
                .map(|(at, (place, ..))| (*place, at))
                .collect(),
            replayed_us: 0.0,
        };
        this.measure(all);
        this.replayed_us = this.makespan_us(this.settings, &[]);
        this
    }

    /// Learns from the events and the tasks' times what each task needs.
    fn measure(&mut self, all: &Attribution) {
        let mut unlocked: Vec<_> = self.tasks.iter().map(|task| task.span.1).collect();
        let (mut waits, mut cpu) = (vec![0.0; self.tasks.len()], Vec::new());
        for event in all.event_refs() {
            cpu.extend(event.time_us.map(|time| (time, event.cpu_us as f64)));
            let Some(&at) = event.task.and_then(|task| self.by_operation.get(&task)) else {
                continue;
            };
            self.tasks[at].cpu_us += event.cpu_us as f64;
            waits[at] += event.wait_us as f64;
            if let Some(wait) = event.wait().filter(|_| event.calls(Activity::AwaitWork)) {
                unlocked[at] = unlocked[at].min(spans::micros(wait.start_ms));
            }
        }
        // A task that was still running when the next took its lock had let go of it.
        let mut holders = HashMap::default();
        for (at, task) in self.tasks.iter().enumerate() {
            if let Some(previous) =
                lock(task, self.settings.locking).and_then(|lock| holders.insert(lock, at))
            {
                unlocked[previous] = unlocked[previous].min(task.span.0);
            }
        }
        cpu.sort_unstable_by_key(|(time, _)| *time);
        let mut sum = 0.0;
        cpu.iter_mut()
            .for_each(|(_, us)| (sum, *us) = (sum + *us, sum + *us));
        let cpu_until = |time| {
            cpu[..cpu.partition_point(|(at, _)| *at < time)]
                .last()
                .map_or(0.0, |(_, sum)| *sum)
        };
        let mut chances: Vec<_> = self
            .tasks
            .iter()
            .map(|task| task.span.1)
            .chain(unlocked.clone())
            .collect();
        chances.extend(
            all.phases
                .spans_of(Phase::Execution)
                .first()
                .map(|span| span.0),
        );
        chances.sort_unstable();
        for ((task, unlocked), wait_us) in self.tasks.iter_mut().zip(unlocked).zip(waits) {
            let (start, end) = task.span;
            let wall_us = (end - start) as f64;
            let is_saturated = cpu_until(end) - cpu_until(start)
                >= SATURATED * f64::from(self.settings.cores) * wall_us;
            task.delay_us = delay_us(&chances, start, [unlocked, end]) as f64;
            task.alone_us = if is_saturated {
                wall_us.min(task.cpu_us + wait_us)
            } else {
                wall_us
            };
            task.locked_share = ((unlocked - start) as f64 / wall_us.max(1.0)).clamp(0.0, 1.0);
        }
    }

    /// Whether the task is one of the schedule's.
    pub fn has(&self, task: OperationRef) -> bool {
        self.by_operation.contains_key(&task)
    }

    /// When any of its tasks ran.
    pub fn busy(&self) -> Vec<Span> {
        spans::union(self.tasks.iter().map(|task| task.span).collect())
    }

    /// How much sooner the tasks would be done. The simulation's own error is scaled out.
    pub fn saving_us(&self, settings: Settings, changes: &[Shortening]) -> i64 {
        let Some(first) = self.tasks.first().filter(|_| self.replayed_us > 0.0) else {
            return 0;
        };
        let actual_us =
            self.busy().last().map_or(0, |last| last.1 - first.span.0) as f64 + first.delay_us;
        ((1.0 - self.makespan_us(settings, changes) / self.replayed_us) * actual_us).max(0.0) as i64
    }

    fn makespan_us(&self, settings: Settings, changes: &[Shortening]) -> f64 {
        // The shares of each task's time and of its CPU time that are left.
        let mut left = vec![(1.0, 1.0); self.tasks.len()];
        for change in changes {
            if let Some(&at) = self.by_operation.get(&change.task) {
                let (start, end) = self.tasks[at].span;
                let share = change.by_us as f64 / (end - start).max(1) as f64;
                left[at] = (
                    f64::max(left[at].0 - share, 0.0),
                    f64::max(left[at].1 - if change.keeps_cpu { 0.0 } else { share }, 0.0),
                );
            }
        }
        let job = |(task, (time, cpu)): (&ScheduledTask, (f64, f64))| {
            let own_us = task.alone_us * time;
            let duration = (task.delay_us + own_us).max(1.0);
            let locked_share = (task.delay_us + own_us * task.locked_share) / duration;
            Job {
                after: task.after.clone(),
                duration,
                cores: task.cpu_us * cpu / duration,
                lock: lock(task, settings.locking).map(|lock| (lock, locked_share.min(1.0))),
            }
        };
        let jobs: Vec<_> = self.tasks.iter().zip(left).map(job).collect();
        simulation::makespan(
            &jobs,
            Machine {
                workers: settings.workers as usize,
                cores: settings.cores.into(),
            },
        )
    }
}

/// How long after the last of the sorted `chances` a task began. Times are whole milliseconds, so
/// that chance can be at its very start, as can the two that the task itself gave.
fn delay_us(chances: &[i64], start: i64, own: [i64; 2]) -> i64 {
    let own = own.iter().filter(|&&time| time <= start).count();
    let before = &chances[..chances.partition_point(|&time| time <= start) - own];
    before.last().map_or(0, |chance| start - chance)
}

fn lock(task: &ScheduledTask, locking: Locking) -> Option<usize> {
    match locking {
        Locking::Build => Some(0),
        Locking::Project => Some(task.project),
        Locking::None => None,
    }
}

#[cfg(test)]
mod tests {
    use super::delay_us;

    #[test]
    fn a_task_that_begins_as_another_ends_was_not_delayed() {
        assert_eq!(delay_us(&[0, 4000, 4000, 4100, 4100], 4000, [4100; 2]), 0);
        // An instant task's own end was no chance for it.
        assert_eq!(delay_us(&[0, 4000, 4000], 4000, [4000; 2]), 4000);
    }
}
