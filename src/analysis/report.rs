//! Where a build's time went and what to change: the result that `gprof report` shows.

use super::attribute::spans::millis;
use super::attribute::{Attribution, Owner, OwnerKind, Phase, operations, spans, time_kind};
use super::chain::{Link, critical_chain};
use super::findings::{self, Finding};
use super::origin::Origin;
use crate::profile::details::{Backend, BuildKind, CacheState, Outcome, Role, Trigger};
use crate::profile::operation::{Operation, TaskOutcome};
use crate::profile::recorded::Recorded;
use crate::profile::{Kind, Unit};
use jiff::Timestamp;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// `None` for a file that belongs to no stored build.
    pub build: Option<u32>,
    pub kind: BuildKind,
    pub outcome: Outcome,
    pub label: Option<String>,
    pub project: Option<String>,
    pub requested_tasks: Vec<String>,
    pub started: Option<Timestamp>,
    pub gradle_version: Option<String>,
    pub java_version: Option<String>,
    pub backend: Option<Backend>,
    pub new_daemon: Option<bool>,
    /// How many builds of the same tasks, just before this one, also started a daemon.
    #[serde(skip)]
    pub earlier_new_daemons: usize,
    pub configuration_cache: Option<CacheState>,
    /// Collapsed stacks alone don't say.
    pub wall_ms: Option<u64>,
    /// Under `gprof run`, the command's time before `wall_ms` began and after it ended.
    pub before_ms: Option<u64>,
    pub after_ms: Option<u64>,
    /// The sums over `owners`.
    pub cpu_ms: u64,
    pub wait_ms: u64,
    pub cores: Option<Cores>,
    pub sync: Option<Sync>,
    pub processes: Vec<ProcessTotal>,
    /// JVMs that have no recording, each with the reason.
    pub missed: Vec<String>,
    /// They add up to `wall_ms`.
    pub phases: Vec<PhaseTotal>,
    /// By falling time.
    pub owners: Vec<OwnerTotal>,
    pub critical_chain: Vec<Link>,
    pub findings: Vec<Finding>,
    /// What is missing or less exact.
    pub notes: Vec<String>,
    /// Every file that was recorded could be read in full.
    #[serde(skip)]
    pub is_whole: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cores {
    pub available: u32,
    /// The recorded JVMs' CPU time for each second that was sampled.
    pub busy: f64,
    /// The share of their time in which the daemon's working threads had no core.
    pub waited_for_core: Option<f64>,
    pub max_workers: Option<u32>,
    pub parallel: Option<bool>,
    /// How many tasks ran at once, on average while any did.
    pub tasks_at_once: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Sync {
    pub ide: Option<String>,
    pub triggers: Vec<Trigger>,
    /// `None` where no trigger saw that part.
    pub ide_before_ms: Option<u64>,
    pub gradle_ms: u64,
    pub ide_between_ms: Option<u64>,
    pub ide_after_ms: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ProcessTotal {
    pub role: Role,
    pub pid: Option<u32>,
    pub name: Option<String>,
    pub samples: u64,
    pub cpu_ms: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct PhaseTotal {
    pub name: Phase,
    pub wall_ms: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct OwnerTotal {
    pub kind: OwnerKind,
    pub name: String,
    pub cpu_ms: u64,
    pub wait_ms: u64,
    /// For a task, from its start to its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<TaskOutcome>,
}

impl Report {
    pub fn new(attribution: &Attribution) -> Self {
        let recorded = attribution.recorded;
        let details = &recorded.processes[0].details;
        let all_details = || recorded.processes.iter().map(|process| &process.details);
        let (owners, phases) = (owners(attribution), phases(attribution));
        let start_ms = recorded.span_ms.map_or(0, |(start, _)| start);
        let chain = |at: usize| critical_chain(&recorded.processes[at].timeline, at, start_ms);
        let cpu_ms = owners
            .iter()
            .map(|owner| owner.cpu_ms)
            .fold(0, u64::saturating_add);
        Self {
            build: recorded.number,
            kind: recorded.kind,
            outcome: recorded.outcome,
            label: all_details().find_map(|details| details.label.clone()),
            project: details.project.clone(),
            requested_tasks: details.tasks.clone(),
            started: recorded
                .span_ms
                .and_then(|_| Timestamp::from_millisecond(start_ms).ok()),
            gradle_version: details.gradle_version.clone(),
            java_version: details.java_version.clone(),
            backend: details.backend,
            new_daemon: details.new_daemon,
            earlier_new_daemons: (recorded.earlier.iter())
                .take_while(|build| build.details.new_daemon == Some(true))
                .count(),
            configuration_cache: details.configuration_cache,
            wall_ms: recorded.wall_ms,
            before_ms: details.before_ms,
            after_ms: all_details().find_map(|details| details.after_ms),
            cpu_ms,
            wait_ms: owners
                .iter()
                .map(|owner| owner.wait_ms)
                .fold(0, u64::saturating_add),
            cores: cores(attribution),
            sync: (recorded.kind == BuildKind::Sync).then(|| sync(recorded, &phases)),
            processes: (0..recorded.processes.len())
                .map(|at| process(attribution, at))
                .collect(),
            missed: distinct(all_details().flat_map(|details| details.missed.clone())),
            phases,
            owners,
            critical_chain: (0..recorded.processes.len()).flat_map(chain).collect(),
            findings: findings::find(attribution),
            notes: notes(attribution),
            is_whole: recorded.is_whole(),
        }
    }
}

fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = foldhash::HashSet::default();
    texts.filter(|text| seen.insert(text.clone())).collect()
}

fn process(attribution: &Attribution, at: usize) -> ProcessTotal {
    let process = attribution.views[at].process;
    ProcessTotal {
        role: process.role,
        pid: process.details.pid,
        name: process.details.name.clone(),
        samples: process
            .profile
            .default_kind()
            .filter(|&kind| kind != Kind::Native || process.details.backend.is_none())
            .map_or(0, |kind| process.profile.count(kind)),
        cpu_ms: millis(spans::total(
            attribution.samples(at).iter().map(|event| event.cpu_us),
        )),
    }
}

fn phases(attribution: &Attribution) -> Vec<PhaseTotal> {
    let mut totals = BTreeMap::new();
    for ((start, end), phase) in &attribution.phases.stretches {
        *totals.entry(*phase).or_default() += millis(end - start);
    }
    totals
        .into_iter()
        .map(|(name, wall_ms)| PhaseTotal { name, wall_ms })
        .collect()
}

fn owners(attribution: &Attribution) -> Vec<OwnerTotal> {
    let mut times = vec![(0i64, 0i64); attribution.owners.len()];
    for event in &attribution.events {
        let (cpu, wait) = &mut times[event.owner];
        (*cpu, *wait) = (
            cpu.saturating_add(event.cpu_us),
            wait.saturating_add(event.wait_us),
        );
    }
    let mut tasks: foldhash::HashMap<&str, (u64, _)> = Default::default();
    for (_, one, task) in attribution.operations(Operation::task) {
        let (wall_ms, _) = tasks.entry(&task.path).or_insert((0, task.outcome));
        *wall_ms = wall_ms.saturating_add(one.wall_ms());
    }
    let total = |(Owner { kind, name }, (cpu, wait)): (&Owner, (i64, i64))| {
        let task = tasks
            .get(name.as_str())
            .filter(|_| *kind == OwnerKind::Task);
        OwnerTotal {
            kind: *kind,
            name: name.clone(),
            cpu_ms: millis(cpu),
            wait_ms: millis(wait),
            wall_ms: task.map(|(wall_ms, _)| *wall_ms),
            outcome: task.and_then(|(_, outcome)| *outcome),
        }
    };
    let mut owners: Vec<_> = attribution.owners.iter().zip(times).map(total).collect();
    owners.retain(|owner| owner.cpu_ms + owner.wait_ms > 0);
    owners.sort_by_cached_key(|owner| (Reverse(owner.cpu_ms + owner.wait_ms), owner.name.clone()));
    owners
}

fn cores(attribution: &Attribution) -> Option<Cores> {
    let recorded = attribution.recorded;
    let (start, end) = recorded.span_ms?;
    let daemon = &recorded.processes[0].timeline.jvm;
    let sampled_from = recorded
        .processes
        .iter()
        .filter_map(|process| process.details.sampled_from)
        .min();
    let sampled_ms = end.saturating_sub(sampled_from.map_or(start, |time| time.as_millisecond()));
    let tasks = attribution.operations(Operation::task);
    let tasks: Vec<_> = tasks.map(|(_, one, _)| operations::span(one)).collect();
    let (together, any) = (spans::length(&tasks), spans::length(&spans::union(tasks)));
    // The system's count also has what a profiler can't see.
    let used = |at: usize| {
        recorded.processes[at]
            .details
            .cpu_ms
            .unwrap_or_else(|| process(attribution, at).cpu_ms)
    };
    let cpu_ms = (0..recorded.processes.len())
        .map(used)
        .fold(0, u64::saturating_add);
    let ratio =
        |part: f64, whole: i64| (whole > 0).then(|| (part / whole as f64 * 100.0).round() / 100.0);
    Some(Cores {
        available: daemon.cores?,
        busy: ratio(cpu_ms as f64, sampled_ms).filter(|_| cpu_ms > 0)?,
        waited_for_core: (attribution.share_without_a_core()).and_then(|share| ratio(share, 1)),
        max_workers: daemon.max_workers,
        parallel: daemon.parallel,
        tasks_at_once: ratio(together as f64, any),
    })
}

fn sync(recorded: &Recorded, phases: &[PhaseTotal]) -> Sync {
    let ide = recorded
        .processes
        .iter()
        .find(|process| process.role == Role::Ide)
        .map(|process| &process.details);
    let triggers = ide.map_or(Vec::new(), |ide| ide.triggers.clone());
    let time = |phase| {
        phases
            .iter()
            .find(|total| total.name == phase)
            .map_or(0, |total| total.wall_ms)
    };
    let [before, between, after] = [Phase::IdeBefore, Phase::IdeBetween, Phase::IdeAfter].map(time);
    let saw_start = before > 0 || triggers.iter().any(|&trigger| trigger != Trigger::Daemon);
    let daemons = recorded
        .processes
        .iter()
        .filter(|process| process.role == Role::Daemon);
    let is_timed = ide.is_some() && !phases.is_empty();
    Sync {
        ide: ide.and_then(|ide| ide.name.clone()),
        triggers,
        ide_before_ms: (is_timed && saw_start).then_some(before),
        gradle_ms: match is_timed {
            true => recorded
                .wall_ms
                .unwrap_or(0)
                .saturating_sub(before + between + after),
            false => daemons
                .map(|daemon| daemon.details.wall_ms)
                .fold(0, u64::saturating_add),
        },
        ide_between_ms: is_timed.then_some(between),
        ide_after_ms: is_timed.then_some(after),
    }
}

fn notes(attribution: &Attribution) -> Vec<String> {
    let recorded = attribution.recorded;
    let mut notes = recorded.warnings.clone();
    for (at, view) in attribution.views.iter().enumerate() {
        let (process, profile) = (view.process, &view.process.profile);
        let about = |note: &String| match process.role {
            Role::Daemon | Role::Ide => note.clone(),
            role => format!("{role}: {note}"),
        };
        notes.extend(process.details.notes.iter().map(about));
        let shared = attribution
            .samples(at)
            .iter()
            .filter(|event| event.is_shared);
        let shared_ms = millis(spans::total(shared.map(|event| event.cpu_us)));
        if shared_ms >= findings::LEAST_COST_MS {
            notes.push(about(&format!(
                "{shared_ms} ms of CPU time could not be tied to one task, and is shared equally by the tasks that may have caused it"
            )));
        }
        if process.role != Role::Daemon {
            continue;
        }
        let mut note = |text: &str| notes.push(text.to_owned());
        if !process.timeline.has_operations() {
            note(match process.timeline.waits.is_empty() {
                true => {
                    "there is no timeline, so this is what the stacks alone show: no phases, tasks or script paths, and few waits"
                }
                false => "the timeline has no operations, so phases and tasks are unknown",
            });
        } else if !process.timeline.complete {
            note("the timeline is cut, so later phases, tasks and waits are missing");
        }
        let origins = Origin::of_all(&profile.frames);
        if process.details.format.is_none()
            && profile.default_kind().is_some()
            && !origins.contains(&Origin::Gradle)
        {
            note(
                "no frame is Gradle's, so owners and findings say little; `gprof hot` lists the costly methods",
            );
        }
        if process.details.backend == Some(Backend::Jfr) && profile.default_kind().is_some() {
            note(
                "Flight Recorder samples Java code only, so owners' CPU times leave out most native code, JIT compilation and GC",
            );
        }
        // Only a recording that sampled time has native samples, which idle threads always give.
        if process.details.backend == Some(Backend::Jfr) && profile.has(Kind::Native) {
            let unsampled = millis(attribution.unsampled_us(at));
            if unsampled >= findings::LEAST_COST_MS {
                note(&format!(
                    "Flight Recorder caught no stack in {unsampled} ms of work, so findings may be missing or too low; async-profiler would see it"
                ));
            }
        }
        match (time_kind(view), profile.default_kind()) {
            (Some(kind), _) if profile.measure(kind).unit == Unit::Samples => note(
                "the file doesn't say what a sample is worth; times assume CPU samples of 10 ms",
            ),
            (Some(Kind::Wall), _) => note(
                "these are wall-clock samples: a wait that gprof doesn't know counts as CPU time, so those times are upper bounds",
            ),
            (None, Some(kind)) if kind != Kind::Native => note(&format!(
                "the profile has {kind} samples only, so CPU time is unknown"
            )),
            // A build can be over before its first sample is due.
            (_, None) if process.details.samples == Some(0) => {}
            (_, None) if process.details.notes.is_empty() => note("the profile has no samples"),
            _ => {}
        }
        if profile
            .samples()
            .iter()
            .any(|sample| sample.time_ns.is_none())
        {
            note("the samples have no times, so costs are sums over threads rather than wall time");
        }
    }
    distinct(notes.into_iter())
}
