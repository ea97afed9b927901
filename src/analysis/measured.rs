//! One run of a command, reduced to the figures that can be set beside another run's.

use super::attribute::{Attribution, Location, Owner, OwnerKind, Phase, Source};
use super::explanation::Explanation;
use super::findings::Finding;
use super::flames::{Flames, Part, Weights};
use super::sanitize::{CleanedStacks, Rules, ScriptClasses, ScriptNames};
use super::statistics::median;
use crate::model::details::Outcome;
use crate::model::operation::{Operation, TaskOutcome};
use crate::model::timeline::{Flag, Timeline};
use crate::model::{FrameStyle, Kind, Profile, StackId, Unit};
use foldhash::HashMap;
use std::collections::{BTreeMap, BTreeSet};

/// A profiler that works takes a sample in this much CPU time.
const SURELY_SAMPLED_MS: u64 = 1000;

/// Times are in milliseconds.
#[derive(Default)]
pub struct Measured {
    pub builds: Vec<u32>,
    pub project: Option<String>,
    /// The branch and the commit, as far as they are known.
    pub revision: Option<String>,
    pub failed: bool,
    /// Its private names are aliases.
    pub is_shared: bool,
    /// What the daemon's samples are.
    pub kind: Option<Kind>,
    /// `None` for collapsed stacks, which have no times.
    pub wall_ms: Option<f64>,
    /// The part of the wall time in which the build's threads waited for a core that something
    /// else had. `None` where the samples can't tell.
    pub crowded_ms: Option<f64>,
    pub phases: BTreeMap<Phase, f64>,
    /// CPU time and waits.
    pub owners: BTreeMap<Owner, f64>,
    /// The part of that which is waits.
    pub waits: BTreeMap<Owner, f64>,
    /// The time that a quicker processor would shorten: for a task, all that it did not wait.
    pub work: BTreeMap<Owner, f64>,
    /// Set where the run is compared on an unsteady machine.
    pub pace: Option<Pace>,
    /// The wall time of each task on the critical chain, by its path.
    pub critical: BTreeMap<String, f64>,
    /// The tasks that were up to date, came from the cache or were skipped.
    pub avoided: BTreeSet<String>,
    pub owners_by_phase: BTreeMap<(Phase, Owner), f64>,
    pub findings: Vec<Finding>,
    /// Each method's own CPU time and waits.
    pub frames: BTreeMap<String, f64>,
    /// The bytes that each method allocated.
    pub allocations: BTreeMap<String, f64>,
    pub sites: BTreeMap<CodeSite, f64>,
    /// Facts that should be equal in runs that are compared, such as the Gradle version.
    pub conditions: BTreeMap<&'static str, String>,
    /// The files that were missing or damaged.
    pub damage: Vec<String>,
    /// A daemon has no samples, although it worked long enough for some.
    pub lacks_samples: bool,
}

#[derive(Clone, Copy)]
pub struct Pace {
    /// How much longer than usual the same work took.
    pub slowness: f64,
    /// Turns the run's wall time into that at the usual pace.
    pub factor: f64,
}

/// A place inside an owner.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CodeSite {
    pub owner: Owner,
    /// The innermost method of a script, plugin or task; empty where there is none.
    pub code: String,
    /// The innermost method of all.
    pub leaf: String,
    pub location: Option<Location>,
}

/// The median of one figure of each run.
pub fn median_of(runs: &[Measured], figure: impl Fn(&Measured) -> f64) -> f64 {
    median(&runs.iter().map(figure).collect::<Vec<_>>())
}

/// The median share of the wall time that went to waiting for a core.
pub fn crowding(runs: &[Measured]) -> Option<f64> {
    let share = |run: &Measured| Some(run.crowded_ms? / run.wall_ms?.max(1.0));
    Some(median(&runs.iter().map(share).collect::<Option<Vec<_>>>()?))
}

impl Measured {
    /// Adds one of the run's builds, and its cleaned stacks to `flames` if they are wanted.
    pub fn add(&mut self, all: &Attribution, rules: &Rules, mut flames: Option<&mut Flames>) {
        let report = Explanation::new(all);
        let sum = |a: Option<f64>, b: Option<f64>| Some(a.unwrap_or(0.0) + b?);
        self.wall_ms = sum(self.wall_ms, report.wall_ms.map(|ms| ms as f64));
        self.crowded_ms = sum(
            self.crowded_ms,
            (report.cores.as_ref()).and_then(|cores| Some(cores.crowded_ms? as f64)),
        );
        self.builds.extend(report.build);
        self.is_shared = all.recorded.is_shared;
        self.failed |= matches!(report.outcome, Outcome::Failure | Outcome::Cancelled);
        self.kind = (self.kind).or(all.recorded.processes[0].profile.default_kind());
        self.damage.extend(all.recorded.warnings.iter().cloned());
        let details = &all.recorded.processes[0].details;
        (self.project, self.revision) = (report.project.clone(), details.revision());
        let is_too_short =
            details.samples == Some(0) && details.cpu_ms.unwrap_or(0) < SURELY_SAMPLED_MS;
        self.lacks_samples |= self.kind.is_none() && !is_too_short;
        let ran = [TaskOutcome::Executed, TaskOutcome::Failed];
        let avoided = (all.operations(Operation::task))
            .filter(|(.., task)| task.outcome.is_some_and(|outcome| !ran.contains(&outcome)));
        self.avoided
            .extend(avoided.map(|(.., task)| task.path.clone()));
        for link in &report.critical_chain {
            *self.critical.entry(link.task.clone()).or_default() += link.wall_ms as f64;
        }
        for phase in &report.phases {
            *self.phases.entry(phase.name).or_default() += phase.wall_ms as f64;
        }
        for total in &report.owners {
            let owner = Owner::new(total.kind, &total.name);
            let work = total
                .wall_ms
                .map_or(total.cpu_ms, |ms| ms.saturating_sub(total.wait_ms));
            *self.work.entry(owner.clone()).or_default() += work as f64;
            *self.waits.entry(owner.clone()).or_default() += total.wait_ms as f64;
            *self.owners.entry(owner).or_default() += total.cpu_ms as f64 + total.wait_ms as f64;
        }
        for (name, value) in conditions(&report, &all.recorded.processes[0].timeline) {
            let known = self.conditions.entry(name).or_insert_with(|| value.clone());
            if *known != value {
                *known = format!("{known}, then {value}");
            }
        }
        for process in 0..all.views.len() {
            self.add_stacks(all, &report.findings, process, rules, flames.as_deref_mut());
        }
        self.findings.extend(report.findings);
    }

    /// Without a timeline, all time falls in the phase `Gradle`.
    pub fn has_timeline(&self) -> bool {
        !self.phases.is_empty() && self.phases.get(&Phase::Gradle).is_none_or(|ms| *ms == 0.0)
    }

    /// How much of the build's own threads' time is no wait.
    pub fn busy_share(&self) -> f64 {
        let sum = |times: &BTreeMap<Owner, f64>| -> f64 {
            let own = times
                .iter()
                .filter(|(owner, _)| owner.kind != OwnerKind::Jvm);
            own.map(|(_, ms)| ms).sum()
        };
        1.0 - sum(&self.waits) / (sum(&self.waits) + sum(&self.work)).max(1.0)
    }

    /// An owner's time, had the processor kept its usual speed.
    pub fn paced(&self, owner: &Owner) -> f64 {
        let [all, waits] =
            [&self.owners, &self.waits].map(|times| times.get(owner).copied().unwrap_or(0.0));
        waits + (all - waits) / self.pace.map_or(1.0, |pace| pace.slowness)
    }

    pub fn sampled_ms(&self) -> f64 {
        self.owners.values().sum()
    }

    fn add_stacks(
        &mut self,
        all: &Attribution,
        findings: &[Finding],
        at: usize,
        rules: &Rules,
        flames: Option<&mut Flames>,
    ) {
        let process = all.views[at].process;
        let raw = &process.profile;
        let mut scripts = ScriptNames::of_paths(&process.timeline.scripts);
        scripts.add_unambiguous([&ScriptClasses::of(&raw.frames)]);
        let mut cleaned = CleanedStacks::new(raw, rules, &scripts);
        let mut profile = Profile::default();
        let mut parts: HashMap<_, Weights> = HashMap::default();
        let mut sites: HashMap<_, i64> = HashMap::default();
        for event in all.event_refs().filter(|event| event.process == at) {
            let sample = match event.source {
                Source::Sample(index) => Some(raw.samples()[index]),
                Source::Wait(_) => None,
            };
            let thread = sample.and_then(|sample| sample.thread);
            let stack = cleaned.clean(thread, event.stack).stack;
            let time_us = event.cpu_us.saturating_add(event.wait_us);
            let rests_on_it = |one: &Finding| one.evidence.binary_search(&event.index).is_ok();
            let part = (
                event.owner,
                event.phase,
                findings.iter().position(rests_on_it),
            );
            let allocation = sample.filter(|s| raw.measure(s.kind).unit == Unit::Bytes);
            let nanos = |us: i64| us.unsigned_abs().saturating_mul(1000);
            let weights = [
                (Kind::Cpu, nanos(event.cpu_us)),
                (Kind::Wall, nanos(time_us)),
                (Kind::Alloc, allocation.map_or(0, |sample| sample.weight)),
            ];
            for (kind, weight) in weights.into_iter().filter(|(_, weight)| *weight > 0) {
                let sum = parts
                    .entry(part)
                    .or_default()
                    .entry((kind, stack))
                    .or_default();
                *sum = sum.saturating_add(weight);
            }
            if time_us > 0 {
                let code = cleaned.clean(None, event.info().code).stack;
                let location = event.location(event.stack).cloned();
                let sum = sites
                    .entry((event.phase, event.owner, code, stack, location))
                    .or_default();
                *sum = sum.saturating_add(time_us);
            }
        }
        (profile.frames, profile.stacks) = (cleaned.frames, cleaned.stacks);
        for ((phase, owner, code, stack, location), time_us) in sites {
            let ms = time_us as f64 / 1000.0;
            let site = CodeSite {
                owner: all.owners[owner].clone(),
                code: method(&profile, code).unwrap_or_default(),
                leaf: method(&profile, stack).unwrap_or_else(|| "[unknown]".into()),
                location,
            };
            *self.frames.entry(site.leaf.clone()).or_default() += ms;
            if let Some(phase) = phase {
                *self
                    .owners_by_phase
                    .entry((phase, site.owner.clone()))
                    .or_default() += ms;
            }
            *self.sites.entry(site).or_default() += ms;
        }
        for (&(kind, stack), &bytes) in parts.values().flatten() {
            if kind == Kind::Alloc {
                let name = method(&profile, stack).unwrap_or_default();
                *self.allocations.entry(name).or_default() += bytes as f64;
            }
        }
        if let Some(flames) = flames {
            let named = |((owner, phase, finding), weights): ((usize, _, Option<usize>), _)| {
                let part = Part {
                    owner: all.owners[owner].clone(),
                    phase,
                    finding: finding.map(|at| (findings[at].id, findings[at].subject().into())),
                };
                (part, weights)
            };
            flames.add(
                (&profile.frames, &profile.stacks),
                parts.into_iter().map(named),
            );
        }
    }
}

/// The innermost Java method, since the system call below it says little; else the leaf.
fn method(profile: &Profile, stack: StackId) -> Option<String> {
    let frames = || profile.stacks.frames(stack);
    let is_java = |frame: &_| profile.frames.method_of(*frame).code == crate::model::Code::Java;
    let style = FrameStyle {
        dotted: true,
        ..FrameStyle::default()
    };
    Some(
        profile
            .frames
            .spell(frames().find(is_java).or(frames().next())?, style),
    )
}

fn conditions(report: &Explanation, timeline: &Timeline) -> Vec<(&'static str, String)> {
    let warmth = |is_new| if is_new { "new" } else { "warm" }.to_owned();
    let flags = |flags: &BTreeSet<Flag>| match flags.is_empty() {
        true => "none".to_owned(),
        false => Vec::from_iter(flags.iter().map(Flag::to_string)).join(", "),
    };
    let on_or_off = |is_on| if is_on { "on" } else { "off" }.to_owned();
    let known = [
        ("list of flags", timeline.flags.as_ref().map(flags)),
        ("parallel setting", timeline.jvm.parallel.map(on_or_off)),
        (
            "number of workers",
            timeline.jvm.max_workers.map(|count| count.to_string()),
        ),
        (
            "kind of build",
            report.build.map(|_| report.kind.to_string()),
        ),
        (
            "list of tasks",
            Some(report.requested_tasks.join(" ")).filter(|tasks| !tasks.is_empty()),
        ),
        ("Gradle version", report.gradle_version.clone()),
        // An archive keeps the version without the vendor's ending.
        (
            "JDK",
            (report.java_version.as_ref()).and_then(|v| Some(v.split('-').next()?.to_owned())),
        ),
        ("daemon", report.new_daemon.map(warmth)),
        (
            "configuration cache",
            report.configuration_cache.map(|state| state.to_string()),
        ),
        (
            "work of the tasks",
            (report.tasks.as_ref()).map(|tasks| {
                format!(
                    "{} ran, {} from the build cache",
                    tasks.executed, tasks.from_cache
                )
            }),
        ),
        (
            "profiler",
            report.backend.map(|backend| backend.to_string()),
        ),
        (
            "number of cores",
            report
                .cores
                .as_ref()
                .map(|cores| cores.available.to_string()),
        ),
    ];
    known
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
}

/// The distinct values of a condition among the runs, in their order.
pub fn values<'a>(runs: &'a [Measured], condition: &str) -> Vec<&'a str> {
    let mut values = Vec::new();
    for value in runs.iter().filter_map(|run| run.conditions.get(condition)) {
        if !values.contains(&value.as_str()) {
            values.push(value.as_str());
        }
    }
    values
}
