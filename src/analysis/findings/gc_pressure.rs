//! Collections pause a JVM for a large share of the build.

use super::case::{Bar, Case, Words};
use super::group::Group;
use super::metaspace_pressure;
use crate::analysis::attribute::spans::{self, Span, micros};
use crate::analysis::attribute::{Moment, Owner, OwnerKind};
use crate::profile::StackId;
use crate::profile::details::Role;
use crate::profile::recorded::RecordedProcess;
use crate::profile::timeline::Collection;
use foldhash::{HashMap, HashSet};

const PAUSES: Bar = Bar {
    percent: 10,
    enough_ms: 60_000,
    ..Bar::WORK
};
/// A heap with room to spare is collected too, and on a crowded machine that takes long.
const ROOMY_PAUSES: Bar = Bar {
    cost_ms: 1000,
    percent: 20,
    ..PAUSES
};
/// Fewer are the heap's growing, or an earlier build's garbage.
const LEAST_COLLECTIONS: u64 = 5;
/// Code that was sampled this near a pause was running when it came.
const BESIDE_US: i64 = 30_000;

pub struct Pauses {
    pub count: u64,
    pub total_us: i64,
    spans: Vec<Span>,
}

impl Pauses {
    pub fn of(process: &RecordedProcess, wanted: impl Fn(&Collection) -> bool) -> Self {
        let chosen: Vec<_> = process
            .timeline
            .collections
            .iter()
            .filter(|one| wanted(one))
            .collect();
        let length = |one: &Collection| (one.pause_ms.clamp(0.0, 1e9) * 1000.0) as i64;
        let span = |one: &&Collection| (micros(one.start_ms), micros(one.start_ms) + length(one));
        Self {
            count: chosen.iter().map(|one| u64::from(one.count)).sum(),
            total_us: chosen
                .iter()
                .map(|one| length(one))
                .fold(0, i64::saturating_add),
            spans: spans::union(chosen.iter().map(span).collect()),
        }
    }
}

/// The pauses that `gc-pressure` and `metaspace-pressure` charge. They are known before any
/// detector runs, so that a finding which they interrupt can leave them out.
#[derive(Default)]
pub struct ChargedPauses {
    by_process: Vec<Vec<Span>>,
    /// Those of a task's daemon and of the JVMs that worked for it.
    by_task: HashMap<(usize, usize), Vec<Span>>,
}

impl ChargedPauses {
    pub fn of(case: &Case) -> Self {
        let charged = |process| {
            let both = [
                metaspace_pressure::charged(case, process),
                charged(case, process),
            ];
            spans::union(
                both.into_iter()
                    .flatten()
                    .flat_map(|one| one.spans)
                    .collect(),
            )
        };
        let by_process: Vec<_> = case.all.recorded.processes.iter().map(charged).collect();
        let served: HashSet<_> = (case.all.moments.iter())
            .filter(|moment| !by_process[moment.process].is_empty())
            .filter_map(|moment| Some((moment.task?, moment.process)))
            .collect();
        let mut by_task: HashMap<_, Vec<Span>> = HashMap::default();
        for (task, process) in served {
            let known = by_task.get(&task).unwrap_or(&by_process[task.0]);
            by_task.insert(
                task,
                spans::union([&known[..], &by_process[process]].concat()),
            );
        }
        Self {
            by_process,
            by_task,
        }
    }

    pub fn of_process(&self, process: usize) -> &[Span] {
        &self.by_process[process]
    }

    pub fn of_task(&self, task: (usize, usize)) -> &[Span] {
        self.by_task.get(&task).unwrap_or(&self.by_process[task.0])
    }

    /// Work stops for its own JVM's pauses. A task's wait also lasts through those of its forks.
    pub fn stopping(&self, moment: &Moment) -> &[Span] {
        match moment.task {
            Some(task) if !moment.running => self.of_task(task),
            _ => self.of_process(moment.process),
        }
    }
}

/// The JVM's pauses for its heap, if they stand out.
fn charged(case: &Case, process: &RecordedProcess) -> Option<Pauses> {
    let is_pressed = metaspace_pressure::charged(case, process).is_some();
    let pauses = Pauses::of(process, |one| {
        !is_pressed || !metaspace_pressure::is_pressed(process, one)
    });
    // A young JVM's collections for metaspace say nothing of its heap.
    let for_heap = Pauses::of(process, |one| !one.cause.starts_with("Metadata GC"));
    let bar = if is_roomy(process) && !is_explicit(process, &pauses) {
        ROOMY_PAUSES
    } else {
        PAUSES
    };
    let stands_out = for_heap.count >= LEAST_COLLECTIONS
        && case.is_costly(for_heap.total_us.min(pauses.total_us), bar);
    stands_out.then_some(pauses)
}

fn is_explicit(process: &RecordedProcess, pauses: &Pauses) -> bool {
    Pauses::of(process, |one| one.cause == "System.gc()").total_us > pauses.total_us / 2
}

fn is_roomy(process: &RecordedProcess) -> bool {
    let kept = process
        .timeline
        .collections
        .iter()
        .map(|one| one.heap_bytes);
    (kept.max().zip(process.timeline.process.heap_limit_bytes))
        .is_some_and(|(kept, limit)| kept < limit / 2)
}

pub fn find(case: &mut Case) {
    for (at, view) in case.all.views.iter().enumerate() {
        let process = view.process;
        let Some(pauses) = charged(case, process) else {
            continue;
        };
        let (counters, (name, setting)) = (&process.timeline.process, jvm(process.role));
        let is_explicit = is_explicit(process, &pauses);
        let heap = counters.heap_peak_bytes.zip(counters.heap_limit_bytes);
        let advice = if is_explicit {
            format!(
                "Most were asked for with System.gc(). Remove the call, or add -XX:+DisableExplicitGC to {setting}."
            )
        } else if is_roomy(process) {
            format!(
                "Each collection left the heap more than half empty, so allocate less, or start with a larger heap: -Xms in {setting}."
            )
        } else {
            format!(
                "Raise -Xmx in {setting}, or keep less in memory. `gprof gc` shows the heap over time."
            )
        };
        let words = Words {
            title: format!(
                "{name} is paused by {} garbage collections, for {}% of the time",
                pauses.count,
                pauses.total_us / (case.total_us / 100).max(1)
            ),
            detail: heap.map(|(peak, limit)| {
                format!(
                    "The heap reached {} of {} MiB.",
                    mebibytes(peak),
                    mebibytes(limit)
                )
            }),
            advice,
        };
        let mut group = blame(case, at, &pauses);
        if is_explicit && process.role == Role::Daemon {
            case.point_at(&mut group, case.only_line(r"\.gc\s*\(\s*\)"));
        }
        case.report_at_cost("gc-pressure", group, pauses.total_us, words);
    }
}

/// The line that was running at most of the pauses and lost much of its time to them, else the JVM.
pub fn blame(case: &Case, process: usize, pauses: &Pauses) -> Group {
    let is_beside = |moment: &Moment| {
        moment.process == process
            && moment.running
            && moment.time_us.is_some_and(|time| {
                spans::inside((time - BESIDE_US, time + BESIDE_US), &pauses.spans)
                    .next()
                    .is_some()
            })
    };
    let running: Vec<_> = case
        .open()
        .filter(|(_, moment, _)| is_beside(moment) && moment.operation.is_some())
        .collect();
    let own = running
        .iter()
        .filter(|(_, _, facts)| facts.own != StackId::ROOT)
        .map(|(at, moment, _)| (*at, moment.stack));
    let most = case
        .by_place(own)
        .into_iter()
        .max_by_key(|group| group.moments.len());
    let culprit = most
        .filter(|group| group.moments.len() * 2 > running.len())
        .and_then(|mut group| {
            group.moments = case.near(group.location.as_ref()?);
            (pauses.total_us >= spans::length(&case.spans(&group.moments)) / 4).then_some(group)
        });
    culprit.unwrap_or_else(|| {
        let collector = Owner::new(OwnerKind::Jvm, "GC");
        let collecting = case.all.moments.iter().enumerate().filter(|(_, moment)| {
            moment.process == process && case.all.owners[moment.owner] == collector
        });
        Group::new(collector.clone(), collecting.map(|(at, _)| at).collect())
    })
}

/// What to call the JVM, and where its options are set.
pub fn jvm(role: Role) -> (&'static str, &'static str) {
    match role {
        Role::Daemon => ("The daemon", "org.gradle.jvmargs"),
        Role::Ide => ("The IDE", "the IDE's custom VM options"),
        Role::Worker => ("A worker", "the task's forkOptions"),
        Role::Test => ("A test JVM", "the test task's jvmArgs"),
        Role::KotlinDaemon => ("The Kotlin daemon", "kotlin.daemon.jvmargs"),
    }
}

pub fn mebibytes(bytes: u64) -> u64 {
    bytes >> 20
}
