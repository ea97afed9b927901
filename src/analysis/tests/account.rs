//! The figures that `gprof tests` shows.

use super::shards::Shard;
use super::waits::What;
use super::{TestJvm, TestRun};
use crate::analysis::attribute::spans::{self, millis};
use crate::analysis::attribute::{Attribution, Location};
use crate::model::details::{Backend, Outcome};
use crate::model::operation::TestCase;
use crate::model::spelled;
use crate::model::timeline::Flag;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Each list is by falling time.
#[derive(Serialize)]
pub struct Tests {
    pub build: Option<u32>,
    pub tasks: Vec<TaskAccount>,
    pub classes: Vec<ClassAccount>,
    pub waits: Vec<WaitAccount>,
    pub shards: Vec<Shard>,
    pub notes: Vec<String>,
}

spelled! {
    Part {
        JvmStart = "jvm-start",
        SetUp = "set-up",
        Tests = "tests",
        Waits = "waits",
        Idle = "idle",
    }
}

#[derive(Serialize)]
pub struct TaskAccount {
    pub task: String,
    pub wall_ms: u64,
    pub forks: usize,
    pub jvms: usize,
    pub tests: u64,
    /// The mean over the forks, so that it adds up to `wall_ms`.
    pub breakdown: Vec<PartTotal>,
    /// Of the JVMs that were recorded. Flight Recorder does not sample the JVM's own threads.
    pub cpu_ms: Option<u64>,
    pub jit_ms: Option<u64>,
    pub gc_ms: Option<u64>,
}

#[derive(Serialize)]
pub struct PartTotal {
    pub kind: Part,
    pub wall_ms: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct ClassAccount {
    pub task: String,
    pub class: String,
    pub tests: u32,
    pub wall_ms: u64,
    pub wait_ms: u64,
    pub set_up_ms: u64,
    pub slowest: Vec<TestCase>,
}

#[derive(Serialize)]
pub struct WaitAccount {
    pub location: Option<Location>,
    pub what: What,
    /// The library's method that waits, where it is not the JDK's.
    pub library: Option<String>,
    /// Waits in forks or tests that ran at once each count in full.
    pub wall_ms: u64,
    pub count: usize,
}

impl Tests {
    pub fn new(all: &Attribution, runs: &[TestRun]) -> Self {
        let mut tasks = Vec::from_iter(runs.iter().map(|run| task(all, run)));
        tasks.sort_by_key(|task| Reverse(task.wall_ms));
        Self {
            build: all.recorded.number,
            tasks,
            classes: classes(runs),
            waits: waits(runs),
            shards: Vec::new(),
            notes: notes(all, runs),
        }
    }
}

fn task(all: &Attribution, run: &TestRun) -> TaskAccount {
    let mut parts = [0; 4];
    for jvm in &run.jvms {
        let running_us = jvm.running.1 - jvm.running.0;
        let waits_us = jvm
            .share(spans::total(jvm.waits.iter().map(|wait| wait.thread_us)))
            .min(running_us);
        let between_us = running_us - spans::covered(jvm.classes.iter().map(|class| class.span));
        let set_up_us = between_us
            + jvm.share(spans::total(
                jvm.classes.iter().map(|class| class.set_up_us),
            ));
        let set_up_us = set_up_us.clamp(0, running_us - waits_us);
        let own = [
            jvm.starting.1 - jvm.starting.0,
            set_up_us,
            running_us - waits_us - set_up_us,
            waits_us,
        ];
        (parts.iter_mut().zip(own)).for_each(|(sum, us)| *sum += us);
    }
    let wall_ms = millis(run.span.1 - run.span.0);
    let parts = parts.map(|us| (us / run.forks.max(1) as i64 / 1000) as u64);
    let times = parts
        .into_iter()
        .chain([wall_ms.saturating_sub(parts.iter().sum())]);
    let kinds = [
        Part::JvmStart,
        Part::SetUp,
        Part::Tests,
        Part::Waits,
        Part::Idle,
    ];
    let backend = |jvm: &TestJvm| all.views[jvm.process?].process.details.backend;
    let (usage, backend) = (run.usage(), run.jvms.iter().find_map(backend));
    let of_jvm = |us| (backend == Some(Backend::AsyncProfiler)).then(|| millis(us));
    TaskAccount {
        task: run.task.path.clone(),
        wall_ms,
        forks: run.forks,
        jvms: run.jvms.len(),
        tests: run.classes().map(|class| u64::from(class.info.tests)).sum(),
        breakdown: (kinds
            .into_iter()
            .zip(times)
            .map(|(kind, wall_ms)| PartTotal { kind, wall_ms }))
        .collect(),
        cpu_ms: backend.map(|_| millis(usage.cpu_us)),
        jit_ms: of_jvm(usage.jit_us),
        gc_ms: of_jvm(usage.gc_us),
    }
}

pub fn classes(runs: &[TestRun]) -> Vec<ClassAccount> {
    let mut all = Vec::new();
    for (run, class) in (runs.iter()).flat_map(|run| run.classes().map(move |class| (run, class))) {
        let wall_ms = millis(class.wall_us());
        // Its tests may have run at once.
        let cases = class.info.cases.as_deref();
        let at_once = cases.map_or(1.0, |cases| {
            f64::from(cases.sum_ms) / spans::length(&cases.spans).max(1) as f64
        });
        let share = |us: i64| millis((us as f64 / at_once.max(1.0)) as i64);
        let wait_ms = share(class.wait_us).min(wall_ms);
        all.push(ClassAccount {
            task: run.task.path.clone(),
            class: class.info.name.clone(),
            tests: class.info.tests,
            wall_ms,
            wait_ms,
            set_up_ms: share(class.set_up_us).min(wall_ms - wait_ms),
            slowest: cases.map(|cases| cases.slowest.clone()).unwrap_or_default(),
        });
    }
    all.sort_by_key(|class| Reverse(class.wall_ms));
    all
}

fn waits(runs: &[TestRun]) -> Vec<WaitAccount> {
    let mut places = BTreeMap::<_, (i64, usize)>::new();
    for wait in (runs.iter().flat_map(|run| &run.jvms)).flat_map(|jvm| &jvm.waits) {
        let (us, count) = places
            .entry((&wait.location, wait.what, &wait.library))
            .or_default();
        (*us, *count) = (*us + wait.thread_us, *count + 1);
    }
    let mut all = Vec::from_iter(places.into_iter().map(
        |((location, what, library), (us, count))| WaitAccount {
            location: location.clone(),
            what,
            library: library.clone(),
            wall_ms: millis(us),
            count,
        },
    ));
    all.sort_by_key(|wait| Reverse(wait.wall_ms));
    all
}

fn notes(all: &Attribution, runs: &[TestRun]) -> Vec<String> {
    let jvms = || runs.iter().flat_map(|run| &run.jvms);
    let unrecorded = jvms().filter(|jvm| jvm.process.is_none()).count();
    let lacks_waits = |jvm: &TestJvm| {
        jvm.process
            .is_some_and(|at| all.views[at].process.timeline.test_waits.is_none())
    };
    let notes = [
        matches!(all.recorded.outcome, Outcome::Failure | Outcome::Cancelled).then(|| "the build did not succeed, so tests may be missing here".into()),
        (all.recorded.processes[0].timeline.has_flag(Flag::Tests)).then(|| "--tests chose these tests, so they may not be all".into()),
        (unrecorded > 0).then(|| {
            format!("{unrecorded} of the {} test JVMs have no recording, so their waits and their set-up inside tests count as tests", jvms().count())
        }),
        jvms().any(lacks_waits).then(|| "waits were not recorded, as on Windows and by gprof 0.1, so they count as tests".into()),
        (runs.iter().flat_map(TestRun::classes).any(|class| class.info.cases.is_none()))
            .then(|| "this recording lacks the times of single tests, so set-up around them counts as tests; record it again".into()),
    ];
    notes.into_iter().flatten().collect()
}
