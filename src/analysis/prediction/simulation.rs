//! Runs jobs as Gradle's scheduler would, on a machine of any size. It knows nothing of recordings.

use std::collections::BTreeSet;

/// Times are in any one unit.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The jobs that must end before it starts, all earlier in the list.
    pub after: Vec<usize>,
    /// How long it takes with all the cores that it wants.
    pub duration: f64,
    /// How many cores it then uses on average: 0 for a job that only waits.
    pub cores: f64,
    /// How many cores other threads use meanwhile, which it does not wait for.
    pub beside: f64,
    /// A lock that it needs to start, and for what share of its duration it holds that.
    pub lock: Option<(usize, f64)>,
}

impl Job {
    /// Where `demand` times as many cores are wanted as there are, the part of a job that computes
    /// stretches, and its waits do not.
    pub fn slowness(&self, demand: f64) -> f64 {
        1.0 + self.cores.min(1.0) * (demand - 1.0).max(0.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub workers: usize,
    pub cores: f64,
}

struct Running {
    job: usize,
    done: f64,
    holds_lock: bool,
}

/// When the last job ends.
pub fn makespan(jobs: &[Job], machine: Machine) -> f64 {
    last_end(&times(jobs, machine))
}

pub fn last_end(times: &[(f64, f64)]) -> f64 {
    times.iter().map(|(_, end)| *end).fold(0.0, f64::max)
}

/// When each job starts and ends. A free worker takes the first job in the list that can start.
pub fn times(jobs: &[Job], machine: Machine) -> Vec<(f64, f64)> {
    let mut followers = vec![Vec::new(); jobs.len()];
    for (job, one) in jobs.iter().enumerate() {
        one.after
            .iter()
            .for_each(|&before| followers[before].push(job));
    }
    let mut unmet: Vec<_> = jobs.iter().map(|job| job.after.len()).collect();
    let mut ready: BTreeSet<_> = (0..jobs.len()).filter(|&job| unmet[job] == 0).collect();
    let lock_count = jobs
        .iter()
        .filter_map(|job| Some(job.lock?.0 + 1))
        .max()
        .unwrap_or(0);
    // Whether each lock is held, and who waits for it.
    let mut locks = vec![(false, BTreeSet::new()); lock_count];
    let (mut running, mut now, mut times) = (Vec::new(), 0.0, vec![(0.0, 0.0); jobs.len()]);
    loop {
        while running.len() < machine.workers.max(1)
            && let Some(job) = ready.pop_first()
        {
            if let Some((lock, _)) = jobs[job].lock
                && std::mem::replace(&mut locks[lock].0, true)
            {
                locks[lock].1.insert(job);
            } else {
                times[job].0 = now;
                running.push(Running {
                    job,
                    done: 0.0,
                    holds_lock: jobs[job].lock.is_some(),
                });
            }
        }
        let wanted = |one: &Running| jobs[one.job].cores + jobs[one.job].beside;
        let demand = running.iter().map(wanted).sum::<f64>() / machine.cores;
        let slowness = |one: &Running| jobs[one.job].slowness(demand);
        let next_change = |one: &Running| {
            let job = &jobs[one.job];
            job.duration
                * job
                    .lock
                    .filter(|_| one.holds_lock)
                    .map_or(1.0, |(_, share)| share)
        };
        let time_left = |one: &Running| (next_change(one) - one.done).max(0.0) * slowness(one);
        let Some(step) = running.iter().map(time_left).reduce(f64::min) else {
            return times;
        };
        now += step;
        running.retain_mut(|one| {
            let job = &jobs[one.job];
            if time_left(one) > step {
                one.done += step / slowness(one);
                return true;
            }
            one.done = next_change(one);
            if let Some((lock, _)) = job.lock.filter(|_| std::mem::take(&mut one.holds_lock)) {
                locks[lock].0 = false;
                ready.extend(locks[lock].1.pop_first());
            }
            if one.done >= job.duration {
                times[one.job].1 = now;
                for &follower in &followers[one.job] {
                    unmet[follower] -= 1;
                    ready.extend((unmet[follower] == 0).then_some(follower));
                }
            }
            one.done < job.duration
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    /// Looks at every job at every tick. Durations and the times of locks are whole ticks.
    fn naive_makespan(jobs: &[Job], workers: usize) -> f64 {
        let mut starts: Vec<Option<f64>> = vec![None; jobs.len()];
        for now in (0..).map(f64::from) {
            for next in 0..jobs.len() {
                let lasts = |job: usize, share: f64| {
                    starts[job].is_some_and(|start| now < start + jobs[job].duration * share)
                };
                let holds = |job: usize, wanted| {
                    jobs[job]
                        .lock
                        .is_some_and(|(lock, share)| lock == wanted && lasts(job, share))
                };
                let can_start = starts[next].is_none()
                    && jobs[next]
                        .after
                        .iter()
                        .all(|&job| starts[job].is_some() && !lasts(job, 1.0))
                    && (0..jobs.len()).filter(|&job| lasts(job, 1.0)).count() < workers
                    && jobs[next]
                        .lock
                        .is_none_or(|(lock, _)| !(0..jobs.len()).any(|job| holds(job, lock)));
                if can_start {
                    starts[next] = Some(now);
                }
            }
            if starts
                .iter()
                .zip(jobs)
                .all(|(start, job)| start.is_some_and(|start| start + job.duration <= now))
            {
                return now;
            }
        }
        unreachable!()
    }

    fn graphs() -> impl Strategy<Value = Vec<Job>> {
        let lock = prop::option::of((0..3usize, prop::sample::select(vec![0.25, 0.5, 1.0])));
        let job = (
            prop::collection::vec(0..64usize, 0..3),
            1..6,
            lock,
            0.0..2.0,
        );
        prop::collection::vec(job, 1..24).prop_map(|jobs| {
            let job = |(at, (after, quarter, lock, cores)): (usize, (Vec<usize>, i32, _, _))| Job {
                after: after
                    .into_iter()
                    .filter_map(|any| any.checked_rem(at))
                    .collect(),
                duration: f64::from(quarter * 4),
                cores,
                beside: 0.0,
                lock,
            };
            jobs.into_iter().enumerate().map(job).collect()
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_agrees_with_a_naive_scheduler(jobs in graphs(), workers in 1..6usize) {
            prop_assert_eq!(makespan(&jobs, Machine { workers, cores: 64.0 }), naive_makespan(&jobs, workers));
        }

        #[test]
        fn jobs_that_compute_get_no_more_than_the_cores(mut jobs in graphs(), workers in 1..6usize, cores in 1.0..4.0) {
            jobs.iter_mut().for_each(|job| job.cores += 1.0);
            let work: f64 = jobs.iter().map(|job| job.duration * job.cores).sum();
            let time = makespan(&jobs, Machine { workers, cores });
            prop_assert!(time * cores >= work - 1e-6);
        }
    }

    #[test]
    fn more_workers_than_cores_help_only_jobs_that_wait() {
        let four = |cores| {
            vec![
                Job {
                    duration: 10.0,
                    cores,
                    ..Job::default()
                };
                4
            ]
        };
        let machine = Machine {
            workers: 4,
            cores: 2.0,
        };
        assert_eq!(
            [1.0, 0.0].map(|cores| makespan(&four(cores), machine)),
            [20.0, 10.0]
        );
    }
}
