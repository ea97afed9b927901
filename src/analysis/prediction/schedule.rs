//! A recorded build's tasks as jobs for the simulation.

use super::change::{Change, Shortening};
use super::load::{self, Load, Seen, Totals};
use super::simulation::{self, Job, Machine};
use crate::analysis::attribute::operations::span;
use crate::analysis::attribute::spans::{self, Span};
use crate::analysis::attribute::{Activity, Attribution, OperationRef, Phase};
use crate::analysis::programs;
use crate::model::details::CacheState;
use crate::model::operation::{Operation, parent_path};
use foldhash::HashMap;

/// Only a program's whole CPU time is known, and it is spread over this many instants.
const PROGRAM_STEPS: i64 = 100;

/// Which tasks exclude each other.
#[derive(Clone, Copy, PartialEq)]
pub enum Locking {
    /// Without `org.gradle.parallel`, all do.
    Build,
    Project,
    /// With the configuration cache, none do.
    None,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Settings {
    pub locking: Locking,
    pub workers: u32,
    pub cores: u32,
}

impl Settings {
    pub fn with(self, change: &Change) -> Self {
        let cores = change.cores.unwrap_or(self.cores);
        Self {
            locking: match self.locking {
                _ if change.no_project_locks => Locking::None,
                Locking::Build if change.parallel => Locking::Project,
                locking => locking,
            },
            workers: match self.workers_follow_cores(change) {
                true => cores,
                false => change.workers.unwrap_or(self.workers),
            },
            cores,
        }
    }

    /// Gradle's default is a worker for each core.
    pub fn workers_follow_cores(self, change: &Change) -> bool {
        change.workers.is_none() && self.workers == self.cores
    }

    pub(super) fn machine(self) -> Machine {
        Machine {
            workers: self.workers as usize,
            cores: self.cores.into(),
        }
    }
}

#[derive(Clone)]
pub(super) struct ScheduledTask {
    pub operation: OperationRef,
    span: Span,
    project: usize,
    after: Vec<usize>,
    /// From when it could have started to when it did: Gradle's scheduling, and planned transforms.
    delay_us: f64,
    load: Load,
    /// A task lets go of its lock while it waits for its Worker API work.
    locked_share: f64,
}

impl ScheduledTask {
    pub fn wall_us(&self) -> i64 {
        self.span.1 - self.span.0
    }
}

/// The first daemon's tasks. Those of buildSrc and its like are left out: all else waits for them.
#[derive(Clone)]
pub struct Schedule {
    pub settings: Settings,
    pub(super) tasks: Vec<ScheduledTask>,
    by_operation: HashMap<OperationRef, usize>,
    /// What the simulation gives for the build as it was: in all, and for each task's own work.
    replayed_us: f64,
    replayed_tasks_us: Vec<f64>,
    /// The time between tasks that no transform explains. Gradle schedules under one lock, so no
    /// setting lets the tasks be done sooner than this.
    scheduling_us: f64,
}

impl Schedule {
    pub(super) fn new(all: &Attribution) -> Self {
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
        let tasks = recorded.iter().enumerate().map(|(at, (place, one, task))| {
            let needed = daemon
                .timeline
                .dependencies
                .get(&task.path)
                .into_iter()
                .flatten();
            let next = projects.len();
            ScheduledTask {
                operation: *place,
                span: span(one),
                project: *projects.entry(parent_path(&task.path)).or_insert(next),
                after: needed
                    .filter_map(|path| by_path.get(path).copied())
                    .filter(|&other| other < at)
                    .collect(),
                delay_us: 0.0,
                load: Load::default(),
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
            replayed_tasks_us: Vec::new(),
            scheduling_us: 0.0,
        };
        this.measure(all);
        let working = [this.busy(), all.times_of(Operation::transform)].concat();
        let between = spans::without(vec![this.window()], &spans::union(working));
        this.scheduling_us = spans::length(&between) as f64;
        this.replay();
        this
    }

    fn replay(&mut self) {
        let jobs = self.jobs(self.settings, &[]);
        let times = simulation::times(&jobs, self.settings.machine());
        self.replayed_us = simulation::last_end(&times);
        self.replayed_tasks_us = self.own_us(&jobs, &times).collect();
    }

    /// Learns from the events and the tasks' times what each task needs.
    fn measure(&mut self, all: &Attribution) {
        let mut unlocked: Vec<_> = self.tasks.iter().map(|task| task.span.1).collect();
        let seen = self
            .tasks
            .iter()
            .map(|task| (task.span, Seen::during(task.span)));
        let mut seen: Vec<_> = seen.collect();
        let (mut cpu, mut beside) = (Vec::new(), Vec::new());
        for event in all.event_refs() {
            let used = event.time_us.map(|time| (time, event.cpu_us as f64));
            cpu.extend(used);
            let Some(&at) = event.task.and_then(|task| self.by_operation.get(&task)) else {
                beside.extend(used);
                continue;
            };
            seen[at].1.cpu_us += event.cpu_us as f64;
            seen[at].1.wait_us += event.wait_us as f64;
            if event.calls(Activity::Process) {
                seen[at].1.program_us += event.wait_us as f64;
            }
            if let Some(wait) = event.wait().filter(|_| event.calls(Activity::AwaitWork)) {
                unlocked[at] = unlocked[at].min(spans::micros(wait.start_ms));
            }
        }
        for (program, task) in programs::with_tasks(all) {
            let used_us = program.cpu_ms as f64 * 1000.0;
            let times = (program.start_ms..=program.end_ms)
                .step_by(((program.end_ms - program.start_ms) / PROGRAM_STEPS + 1) as usize);
            let each_us = used_us / times.clone().count() as f64;
            let used = times.map(|ms| (spans::micros(ms), each_us));
            cpu.extend(used.clone());
            match task.and_then(|task| self.by_operation.get(&task)) {
                Some(&at) => {
                    (seen[at].1.cpu_us, seen[at].1.program_us) = (seen[at].1.cpu_us + used_us, 0.0)
                }
                None => beside.extend(used),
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
        load::share(
            &mut seen,
            &Totals::new(beside),
            &Totals::new(cpu),
            self.settings.cores,
        );
        load::pool_brief(&mut seen);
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
        for ((task, unlocked), (_, seen)) in self.tasks.iter_mut().zip(unlocked).zip(seen) {
            let (start, end) = task.span;
            task.delay_us = delay_us(&chances, start, [unlocked, end]) as f64;
            task.load = Load::new(seen);
            task.locked_share = ((unlocked - start) as f64 / seen.wall_us.max(1.0)).clamp(0.0, 1.0);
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

    /// From when the first task could have started until the last ended. Empty without tasks.
    pub(super) fn window(&self) -> Span {
        let start = (self.tasks.first()).map_or(0, |first| first.span.0 - first.delay_us as i64);
        let ends = self.tasks.iter().map(|task| task.span.1);
        (start, ends.max().unwrap_or(start))
    }

    /// What the simulation gives for the tasks as they were.
    pub(super) fn replayed_us(&self) -> f64 {
        self.replayed_us
    }

    /// Turns a simulated time into a real one, so that the simulation's own error is scaled out.
    pub(super) fn scale(&self) -> f64 {
        let (start, end) = self.window();
        (end - start) as f64 / self.replayed_us.max(1.0)
    }

    /// How long the tasks would take. Another order of the rest can make the simulation gain more
    /// than was taken out of them, or lose. That is luck, which no one should count on.
    pub(super) fn time_us(&self, settings: Settings, changes: &[Shortening]) -> f64 {
        if changes.is_empty() && settings == self.settings {
            return self.replayed_us * self.scale();
        }
        let jobs = self.jobs(settings, &[]);
        let times = simulation::times(&jobs, settings.machine());
        let whole_us = (simulation::last_end(&times) * self.scale()).max(self.scheduling_us);
        if changes.is_empty() {
            return whole_us;
        }
        let each = self
            .took_us(&jobs, &times)
            .into_iter()
            .zip(self.left(changes));
        let taken_out_us: f64 = each
            .map(|(us, (time, cpu))| us * (1.0 - time.min(cpu)).max(0.0))
            .sum();
        let changed_us =
            (self.makespan_us(settings, changes) * self.scale()).max(self.scheduling_us);
        let adds_work = (changes.iter()).any(|one| one.by_us < 0 || one.cpu_left > Some(1.0));
        let most_us = if adds_work { f64::MAX } else { whole_us };
        changed_us.max(whole_us - taken_out_us).min(most_us)
    }

    /// How long each task's own work lasts in a simulation that gave these `times`.
    fn own_us(&self, jobs: &[Job], times: &[(f64, f64)]) -> impl Iterator<Item = f64> {
        let each = self.tasks.iter().zip(jobs).zip(times);
        each.map(|((task, job), (start, end))| (end - start) * (1.0 - task.delay_us / job.duration))
    }

    /// The same in real time, so that an unchanged build gives each task's recorded time.
    pub(super) fn took_us(&self, jobs: &[Job], times: &[(f64, f64)]) -> Vec<f64> {
        let each = self.tasks.iter().zip(&self.replayed_tasks_us);
        let took = |(own_us, (task, replayed_us)): (f64, (&ScheduledTask, &f64))| {
            task.wall_us() as f64 * own_us / replayed_us.max(1.0)
        };
        self.own_us(jobs, times).zip(each).map(took).collect()
    }

    /// How long tasks waited for programs whose CPU time is unknown.
    pub fn programs_us(&self) -> f64 {
        self.tasks.iter().map(|task| task.load.program_us).sum()
    }

    /// Takes each of those programs to have kept a core busy.
    pub(super) fn keep_programs_busy(&mut self) {
        for task in &mut self.tasks {
            task.load.cpu_us += task.load.program_us;
        }
        self.replay();
    }

    pub(super) fn makespan_us(&self, settings: Settings, changes: &[Shortening]) -> f64 {
        simulation::makespan(&self.jobs(settings, changes), settings.machine())
    }

    /// The shares of each task's time and of its CPU time that are left.
    fn left(&self, changes: &[Shortening]) -> Vec<(f64, f64)> {
        let mut left = vec![(1.0, 1.0); self.tasks.len()];
        for change in changes {
            if let Some(&at) = self.by_operation.get(&change.task) {
                let share = change.by_us as f64 / self.tasks[at].wall_us().max(1) as f64;
                left[at] = (
                    f64::max(left[at].0 - share, 0.0),
                    f64::max(
                        left[at].1 - change.cpu_left.map_or(share, |left| 1.0 - left),
                        0.0,
                    ),
                );
            }
        }
        left
    }

    pub(super) fn jobs(&self, settings: Settings, changes: &[Shortening]) -> Vec<Job> {
        let job = |(task, (time, cpu)): (&ScheduledTask, (f64, f64))| {
            let own_us = task.load.alone_us * time;
            let duration = (task.delay_us + own_us).max(1.0);
            let locked_share = (task.delay_us + own_us * task.locked_share) / duration;
            Job {
                after: task.after.clone(),
                duration,
                cores: task.load.cpu_us * cpu / duration,
                beside: task.load.beside_us * cpu / duration,
                lock: lock(task, settings.locking).map(|lock| (lock, locked_share.min(1.0))),
            }
        };
        self.tasks.iter().zip(self.left(changes)).map(job).collect()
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
