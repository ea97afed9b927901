//! What a task, or a stretch of the build between tasks, asked of the machine's cores.

use super::simulation::Job;
use crate::analysis::attribute::spans::Span;

/// Samples are 10 ms apart, so they say little of any shorter time than this.
const BRIEF_US: f64 = 100_000.0;
/// A task that only waits still gets what ran beside it, where it was the only one.
const LEAST_WEIGHT: f64 = 0.001;

/// Amounts at points in time, to be summed over any span.
pub struct Totals(Vec<(i64, f64)>);

impl Totals {
    pub fn new(mut amounts: Vec<(i64, f64)>) -> Self {
        amounts.sort_unstable_by_key(|(time, _)| *time);
        let mut sum = 0.0;
        for (_, amount) in &mut amounts {
            sum += *amount;
            *amount = sum;
        }
        Self(amounts)
    }

    pub fn during(&self, (start, end): Span) -> f64 {
        let until = |time| {
            let before = &self.0[..self.0.partition_point(|(at, _)| *at < time)];
            before.last().map_or(0.0, |(_, sum)| *sum)
        };
        until(end) - until(start)
    }
}

/// What the recording shows of one span.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub wall_us: f64,
    pub cpu_us: f64,
    pub wait_us: f64,
    /// The part of the waits that was for a program that has no recording.
    pub program_us: f64,
    /// Its share of the CPU time that belongs to no task, such as the JIT compiler's.
    pub beside_us: f64,
    /// Its share of the cores' time that no recorded JVM used.
    pub unused_us: f64,
}

impl Seen {
    pub fn during((start, end): Span) -> Self {
        Self {
            wall_us: (end - start) as f64,
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Load {
    /// How long it would take if nothing else wanted its cores.
    pub alone_us: f64,
    pub cpu_us: f64,
    pub program_us: f64,
    pub beside_us: f64,
}

impl Load {
    /// A thread that neither ran nor waited wanted a core. As far as the build used the cores, it
    /// held itself up, and more would help. The rest went to other programs or was not sampled:
    /// that counts as its own work, as if the cores were slower.
    pub fn new(seen: Seen) -> Self {
        let unexplained_us = seen.wall_us - seen.wait_us - seen.cpu_us;
        let cpu_us = seen.cpu_us + unexplained_us.min(seen.unused_us).max(0.0);
        Self {
            alone_us: seen.wall_us.min(cpu_us + seen.wait_us),
            cpu_us,
            program_us: seen.program_us,
            beside_us: seen.beside_us,
        }
    }

    /// How long it takes on so many cores, with no task beside it.
    pub fn time_us(&self, cores: u32) -> f64 {
        let duration = self.alone_us.max(1.0);
        let job = Job {
            cores: self.cpu_us / duration,
            beside: self.beside_us / duration,
            ..Job::default()
        };
        duration * job.slowness((job.cores + job.beside) / f64::from(cores))
    }
}

/// Shares the CPU time `beside` the tasks, and what `all` of it left of the `cores`, between the
/// tasks that ran at the time, by how much each computed.
pub fn share(tasks: &mut [(Span, Seen)], beside: &Totals, all: &Totals, cores: u32) {
    let weight = |seen: &Seen| (1.0 - seen.wait_us / seen.wall_us.max(1.0)).max(LEAST_WEIGHT);
    let edges =
        (tasks.iter()).flat_map(|(span, seen)| [(span.0, weight(seen)), (span.1, -weight(seen))]);
    let mut edges: Vec<_> = edges.collect();
    edges.sort_by_key(|(time, _)| *time);
    let (mut open, mut besides, mut unused) = (0.0, Vec::new(), Vec::new());
    for pair in edges.windows(2) {
        let span = (pair[0].0, pair[1].0);
        open += pair[0].1;
        if open > LEAST_WEIGHT / 2.0 && span.0 < span.1 {
            let unused_us = (span.1 - span.0) as f64 * f64::from(cores) - all.during(span);
            besides.push((span.0, beside.during(span) / open));
            unused.push((span.0, unused_us / open));
        }
    }
    let (besides, unused) = (Totals::new(besides), Totals::new(unused));
    for (span, seen) in tasks {
        seen.beside_us = besides.during(*span) * weight(seen);
        seen.unused_us = unused.during(*span) * weight(seen);
    }
}

/// Gives each brief task what all brief tasks show together, by its length.
pub fn pool_brief(tasks: &mut [(Span, Seen)]) {
    let brief = tasks.iter_mut().map(|(_, seen)| seen);
    let mut brief: Vec<_> = brief.filter(|seen| seen.wall_us < BRIEF_US).collect();
    let wall_us = brief.iter().map(|seen| seen.wall_us).sum::<f64>().max(1.0);
    let parts: [fn(&mut Seen) -> &mut f64; 5] = [
        |seen| &mut seen.cpu_us,
        |seen| &mut seen.wait_us,
        |seen| &mut seen.program_us,
        |seen| &mut seen.beside_us,
        |seen| &mut seen.unused_us,
    ];
    for part in parts {
        let rate = brief.iter_mut().map(|seen| *part(seen)).sum::<f64>() / wall_us;
        for seen in &mut brief {
            *part(seen) = rate * seen.wall_us;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Span = (0, 1_000_000);

    /// Tasks of one second on two cores, each with its CPU time and its waits in seconds.
    fn loads(tasks: &[(f64, f64)], beside: f64) -> Vec<Load> {
        let seen = |&(cpu, wait): &(f64, f64)| Seen {
            cpu_us: cpu * 1e6,
            wait_us: wait * 1e6,
            ..Seen::during(SECOND)
        };
        let all = beside + tasks.iter().map(|task| task.0).sum::<f64>();
        let mut tasks: Vec<_> = tasks.iter().map(|task| (SECOND, seen(task))).collect();
        let [beside, all] = [beside, all].map(|seconds| Totals::new(vec![(1, seconds * 1e6)]));
        share(&mut tasks, &beside, &all, 2);
        tasks.into_iter().map(|(_, seen)| Load::new(seen)).collect()
    }

    fn alone_ms(tasks: &[(f64, f64)]) -> Vec<f64> {
        let loads = loads(tasks, 0.0).into_iter();
        loads.map(|load| (load.alone_us / 1e3).round()).collect()
    }

    #[test]
    fn tasks_that_shared_the_cores_are_shorter_alone_and_those_that_waited_are_not() {
        let (burns, waits) = ((0.5, 0.0), (0.0, 1.0));
        assert_eq!(
            alone_ms(&[burns, burns, burns, burns, waits]),
            [500.0, 500.0, 500.0, 500.0, 1000.0]
        );
    }

    #[test]
    fn what_other_programs_took_counts_as_slower_cores() {
        assert_eq!(alone_ms(&[(0.25, 0.0); 4]), [500.0; 4]);
        assert_eq!(alone_ms(&[(0.25, 0.0)]), [1000.0]);
    }

    #[test]
    fn a_thread_that_the_compiler_kept_from_its_core_gains_from_more() {
        let load = loads(&[(0.5, 0.0)], 1.5)[0];
        let times = [1, 2, 4, 8].map(|cores| load.time_us(cores).round());
        assert_eq!(times, [2e6, 1e6, 0.5e6, 0.5e6]);
    }
}
