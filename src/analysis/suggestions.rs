//! Settings that would shorten this build, each with what it would save.

use super::attribute::spans::{self, Span, millis};
use super::attribute::{Attribution, Phase};
use super::findings::{Fault, Finding};
use super::schedule::{Locking, Schedule, Settings, Shortening};
use super::tasks::{self, TestRun};
use crate::model::details::{BuildKind, CacheState};
use crate::model::operation::Operation;
use crate::model::reason::Cause;
use serde::Serialize;
use std::cmp::Reverse;

const LEAST_SAVING_MS: u64 = 1000;
const LEAST_PERCENT: u64 = 5;
/// About this much of the work that a cache spares goes to loading the entry.
pub const LOAD_PERCENT: i64 = 10;
/// Gradle stops a daemon that has been idle for three hours.
const IDLE_TIMEOUT_MS: i64 = 3 * 3_600_000;

#[derive(Clone, Debug, Serialize)]
pub struct Suggestion {
    pub id: &'static str,
    pub setting: String,
    pub saving_ms: u64,
    pub advice: String,
    pub caveat: &'static str,
}

pub struct Facts<'a> {
    pub all: &'a Attribution<'a>,
    pub schedule: &'a Schedule,
    pub findings: &'a [Finding],
    /// When the daemon warmed up, and when other one-off work was done.
    pub warming_up: &'a [Span],
    pub one_off: &'a [Span],
}

/// By falling saving. Each is judged alone, so their savings can't be added.
pub fn suggest(facts: &Facts) -> Vec<Suggestion> {
    let wall_ms = facts.all.recorded.wall_ms.unwrap_or(0);
    let all = [
        parallel,
        workers,
        build_cache,
        configuration_cache,
        daemon,
        test_forks,
    ]
    .map(|suggest| suggest(facts));
    let mut worthwhile: Vec<_> = all.into_iter().flatten().collect();
    worthwhile.retain(|one| one.saving_ms >= LEAST_SAVING_MS.max(wall_ms / 100 * LEAST_PERCENT));
    worthwhile.sort_by_key(|one| Reverse(one.saving_ms));
    worthwhile
}

fn parallel(Facts { schedule, .. }: &Facts) -> Option<Suggestion> {
    (schedule.settings.locking == Locking::Build).then(|| Suggestion {
        id: "parallel",
        setting: "org.gradle.parallel=true".into(),
        saving_ms: millis(schedule.saving_us(
            Settings {
                locking: Locking::Project,
                ..schedule.settings
            },
            &[],
        )),
        advice: "Tasks of different projects ran in turn, though they don't need each other."
            .into(),
        caveat: "Projects must not write each other's files, and the daemon needs more memory.",
    })
}

fn workers(
    Facts {
        schedule, findings, ..
    }: &Facts,
) -> Option<Suggestion> {
    let Settings { workers, cores, .. } = schedule.settings;
    let (saving_ms, advice, caveat) = match findings
        .iter()
        .find(|one| one.fault == Fault::WorkerContention)
    {
        Some(contention) => (
            contention.saving_ms,
            format!("{workers} workers on {cores} cores contend for Gradle's own lock."),
            "Tasks that mostly wait, as for a server, can need more workers than cores.",
        ),
        None if workers < cores => (
            millis(schedule.saving_us(
                Settings {
                    workers: cores,
                    ..schedule.settings
                },
                &[],
            )),
            format!("Tasks waited for one of {workers} workers, beside {cores} cores."),
            "Each further worker can start a JVM of its own, so check the machine's memory.",
        ),
        None => return None,
    };
    Some(Suggestion {
        id: "workers",
        setting: format!("org.gradle.workers.max={cores}"),
        saving_ms,
        advice,
        caveat,
    })
}

/// A cache helps where outputs were lost, not where inputs changed.
fn build_cache(
    Facts {
        all,
        schedule,
        one_off,
        ..
    }: &Facts,
) -> Option<Suggestion> {
    let lost = all.operations(Operation::task).filter(|(place, _, task)| {
        let was_lost = |cause: &Cause| {
            matches!(
                cause,
                Cause::NoHistory
                    | Cause::OutputChanged {
                        was_removed: true,
                        ..
                    }
            )
        };
        task.could_be_cached
            && schedule.has(*place)
            && !task.reasons.is_empty()
            && task.reasons.iter().all(|reason| was_lost(&reason.cause))
    });
    let spared = |one| {
        spans::length(&spans::without(
            vec![super::attribute::operations::span(one)],
            one_off,
        ))
    };
    let changes: Vec<_> = lost
        .map(|(place, one, _)| Shortening::of(place, spared(one) / 100 * (100 - LOAD_PERCENT)))
        .collect();
    (!changes.is_empty()).then(|| Suggestion {
        id: "build-cache",
        setting: "org.gradle.caching=true".into(),
        saving_ms: millis(schedule.saving_us(schedule.settings, &changes)),
        advice: format!("{} ran only because no outputs were there.", super::words::plural(changes.len(), "cacheable task")),
        caveat: "Only if a build with the same inputs, here or with a shared cache, has stored them.",
    })
}

fn configuration_cache(facts: &Facts) -> Option<Suggestion> {
    let (all, details) = (facts.all, &facts.all.recorded.processes[0].details);
    if details.configuration_cache != Some(CacheState::Off)
        || all.recorded.kind == BuildKind::Sync
        || details.gradle_is_before(6, 6)
    {
        return None;
    }
    // Build logic that changes in every build would discard every entry.
    if facts
        .findings
        .iter()
        .any(|one| one.fault == Fault::ScriptCompilation)
    {
        return None;
    }
    // A hit would not have been possible where build logic was compiled.
    let tasks = all
        .operations(Operation::task)
        .filter(|(place, _, task)| !facts.schedule.has(*place) && tasks::has_run(task));
    let compiling = (tasks.map(|(_, one, _)| one).chain(
        all.operations(Operation::script_compilation)
            .map(|(_, one, _)| one),
    ))
    .map(super::attribute::operations::span);
    let unavoidable = spans::union(
        compiling
            .chain([facts.one_off, facts.warming_up].concat())
            .collect(),
    );
    let configuring = all.phases.spans_of_each(&Phase::SPARED_BY_CACHE);
    Some(Suggestion {
        id: "configuration-cache",
        setting: "org.gradle.configuration-cache=true".into(),
        saving_ms: millis(
            spans::length(&spans::without(configuring, &unavoidable)) / 100 * (100 - LOAD_PERCENT),
        ),
        advice:
            "The next build of the same tasks would skip the settings, the projects, planning, and the resolving that these do."
                .into(),
        caveat: "Every plugin and script must support it: try --configuration-cache first.",
    })
}

fn daemon(
    Facts {
        all, warming_up, ..
    }: &Facts,
) -> Option<Suggestion> {
    let (daemon, earlier) = (
        &all.recorded.processes[0],
        all.recorded.earlier.first().map(|build| &build.details),
    );
    let details = Some(&daemon.details).filter(|details| details.new_daemon == Some(true))?;
    let idle_ms = earlier.and_then(|earlier| Some(details.start_ms()? - earlier.end_ms()?));
    let (setting, why) = if daemon.timeline.jvm.is_single_use == Some(true) {
        (
            "org.gradle.daemon=true",
            "The daemon is off, by --no-daemon or org.gradle.daemon=false, so each build starts cold.",
        )
    } else if earlier?.gradle_version != details.gradle_version || idle_ms > Some(IDLE_TIMEOUT_MS) {
        return None;
    } else if earlier?.java_version != details.java_version {
        (
            "org.gradle.java.home=…",
            "The last build ran on another JDK, so its daemon could not be reused.",
        )
    } else if earlier?.new_daemon == Some(true) {
        (
            "org.gradle.daemon=true",
            "The last build started a daemon too. Something stops it or keeps it busy, or the JVM options differ from build to build; `gradle --status` says which.",
        )
    } else {
        return None;
    };
    Some(Suggestion {
        id: "daemon",
        setting: setting.into(),
        saving_ms: millis(spans::length(warming_up)),
        advice: why.into(),
        caveat: "It saves nothing on a machine that is thrown away after each build.",
    })
}

/// Gradle deals a task's classes out to its JVMs in turn.
fn test_forks(Facts { all, schedule, .. }: &Facts) -> Option<Suggestion> {
    let forks = schedule.settings.cores.min(schedule.settings.workers) as usize;
    let shortening = |run: &TestRun| {
        let times = || run.classes.iter().map(|class| class.wall_ms);
        let longest = (0..forks)
            .map(|fork| times().skip(fork).step_by(forks).sum::<u64>())
            .max()?;
        let by_us = spans::micros((times().sum::<u64>() - longest) as i64);
        (run.task.max_forks == Some(1) && by_us > 0).then_some((
            Shortening {
                task: run.place,
                by_us,
                keeps_cpu: true,
            },
            run.task.path.clone(),
        ))
    };
    let changes: Vec<_> = tasks::test_runs(all)
        .iter()
        .filter_map(shortening)
        .collect();
    let (_, longest) = changes.iter().max_by_key(|(change, _)| change.by_us)?;
    Some(Suggestion {
        id: "test-forks",
        setting: format!("maxParallelForks = {forks}"),
        saving_ms: millis(schedule.saving_us(
            schedule.settings,
            &Vec::from_iter(changes.iter().map(|(change, _)| *change)),
        )),
        advice: format!(
            "{longest} ran its classes one at a time, where {forks} could run at once. Set this on the test task."
        ),
        caveat: "Tests must not share files, ports or databases.",
    })
}
