//! What a test task's settings would change in it: its JIT compilers, and its forks.

use super::{Class, TestRun};
use crate::analysis::attribute::Attribution;
use crate::analysis::attribute::spans;
use crate::analysis::prediction::Shortening;
use std::hash::BuildHasher;

/// Without C2, C1's code need not count for it, which takes about this much of that code's time.
const PROFILING_SHARE: f64 = 0.4;
/// And what C2 had compiled takes this much longer.
const C1_SLOWNESS: f64 = 1.0;
/// C1 has less to do when it adds no counters.
const C1_RELIEF: f64 = 0.3;
/// A further JVM repeats this much of another's warm-up; the rest is of code that only that one runs.
const REPEATED_SHARE: f64 = 0.8;
/// Gradle deals out every class file in the order that it finds them, so many deals are tried.
const DEALS: u64 = 16;

fn shortening(run: &TestRun, by_us: f64, added_cpu_us: f64) -> Shortening {
    Shortening {
        task: run.place,
        by_us: by_us as i64,
        cpu_left: Some((1.0 + added_cpu_us / run.usage().cpu_us.max(1) as f64).max(0.0)),
    }
}

/// `-XX:TieredStopAtLevel=1`. `None` where C2 was not seen at work.
pub fn quick_compiler_only(run: &TestRun) -> Option<Shortening> {
    let usage = Some(run.usage()).filter(|usage| usage.c2_us > 0)?;
    let gain_us = usage.c1_code_us as f64 * PROFILING_SHARE - usage.c2_code_us as f64 * C1_SLOWNESS;
    let spared_us = usage.c2_us as f64 + (usage.jit_us - usage.c2_us) as f64 * C1_RELIEF;
    let threads: f64 =
        run.jvms.iter().map(|jvm| jvm.parallelism).sum::<f64>() / run.jvms.len() as f64;
    Some(shortening(
        run,
        gain_us / run.forks as f64 / threads,
        -spared_us - gain_us,
    ))
}

/// The most forks that the task has classes for and that fit in the memory that was free.
pub fn most_forks(all: &Attribution, run: &TestRun) -> usize {
    let sizes =
        (run.jvms.iter()).filter_map(|jvm| all.views[jvm.process?].process.details.peak_rss_bytes);
    let free = all.recorded.processes[0].timeline.jvm.free_memory_bytes;
    let fitting = free
        .zip(sizes.max())
        .map_or(u64::MAX, |(free, size)| free / size.max(1));
    (fitting as usize).min(run.classes().count()).max(run.forks)
}

/// `maxParallelForks`. `None` where the samples don't show what a further JVM would cost.
pub fn forks(run: &TestRun, count: usize) -> Option<Shortening> {
    let recorded = run.jvms.iter().filter(|jvm| jvm.usage.jit_us > 0).count();
    let restarts = run.jvms.len() > run.forks;
    (recorded == run.jvms.len() && !restarts && count != run.forks).then_some(())?;
    let (usage, each) = (run.usage(), |us: i64| us as f64 / run.forks as f64);
    let start_us = each(spans::total(
        run.jvms.iter().map(|jvm| jvm.starting.1 - jvm.starting.0),
    ));
    let warm_up_us = each(spans::total(
        run.classes()
            .map(|class| class.wall_us() - class.steady_us()),
    ));
    // Time between classes, and classes that ran at once.
    let running_us = spans::total(run.jvms.iter().map(|jvm| jvm.running.1 - jvm.running.0));
    let scale = running_us as f64 / spans::total(run.classes().map(Class::wall_us)).max(1) as f64;
    let unshared = (1.0 - REPEATED_SHARE) * run.forks as f64 / count as f64;
    let after_us =
        start_us + scale * (warm_up_us * (REPEATED_SHARE + unshared) + longest_fork_us(run, count));
    let before_us = run.fork_lengths().into_iter().max()? as f64;
    let repeated_us = each(usage.jit_us + usage.warm_up_us) * REPEATED_SHARE;
    Some(shortening(
        run,
        before_us - after_us,
        repeated_us * (count as f64 - run.forks as f64),
    ))
}

/// The mean over several deals of the classes, in turn, to so many forks.
fn longest_fork_us(run: &TestRun, count: usize) -> f64 {
    let mut classes = Vec::from_iter(run.classes());
    let longest = |seed| {
        let order = foldhash::quality::FixedState::with_seed(seed);
        classes.sort_by_cached_key(|class| order.hash_one(&class.info.name));
        let length = |fork| {
            spans::total(
                classes
                    .iter()
                    .skip(fork)
                    .step_by(count)
                    .map(|class| class.steady_us()),
            )
        };
        (0..count).map(length).max().unwrap_or(0) as f64
    };
    (0..DEALS).map(longest).sum::<f64>() / DEALS as f64
}

/// The longest class of the longest fork, and what halving it would do.
pub fn balance<'r, 'a>(run: &'r TestRun<'a>) -> Option<(&'r Class<'a>, Shortening)> {
    let lengths = Some(run.fork_lengths()).filter(|lengths| lengths.len() > 1)?;
    let fork = (0..lengths.len()).max_by_key(|&fork| lengths[fork])?;
    let own = run
        .jvms
        .iter()
        .filter(|jvm| jvm.fork == fork)
        .flat_map(|jvm| &jvm.classes);
    let class = own
        .filter(|class| class.info.tests > 1)
        .max_by_key(|class| class.steady_us())?;
    let mean_us = lengths.iter().sum::<i64>() / lengths.len() as i64;
    let others = (0..lengths.len())
        .filter(|&other| other != fork)
        .map(|other| lengths[other]);
    let by_us = (lengths[fork] - others.max()?.max(mean_us)).min(class.steady_us() / 2);
    Some((class, shortening(run, by_us as f64, 0.0)))
}
