//! Scripts are compiled though the project was built before.

use super::case::{Bar, Case, Words};
use super::group::Group;
use crate::analysis::attribute::operations::Operations;
use crate::analysis::attribute::{Owner, OwnerKind, Sign, spans};
use crate::profile::details::Outcome;
use crate::profile::recorded::{Earlier, Recorded};
use crate::profile::timeline::OperationKind;
use std::collections::{BTreeMap, BTreeSet};

/// No one edits this many scripts by hand between two builds.
const MANY_SCRIPTS: usize = 5;
/// Someone who works on a script edits it before every build, and needs no word on a small cost.
const COSTLY_EDIT_US: i64 = 1_500_000;

/// When a script's file was last written.
#[derive(Clone, Copy, PartialEq)]
enum Written {
    /// So an earlier build had it as it is.
    LongAgo,
    BetweenBuilds,
    ByThisBuild,
    /// The file is gone or has changed since.
    Unknown,
}

pub fn find(case: &mut Case) {
    let recorded = case.all.recorded;
    let Some(built_ms) = built_before(recorded) else {
        return;
    };
    let details = &recorded.processes[0].details;
    let applied = previous(recorded).map(applied);
    let written = |script: &str| match recorded.sources.modified_ms.get(script).copied() {
        time if time.is_none() || time > details.end_ms() => Written::Unknown,
        time if time >= details.start_ms() => Written::ByThisBuild,
        time if time > Some(built_ms) => Written::BetweenBuilds,
        _ if applied.as_ref().is_some_and(|all| !all.contains(script)) => Written::BetweenBuilds,
        _ => Written::LongAgo,
    };
    let compiled_before: Vec<_> = recorded.earlier.iter().take(2).map(compiled).collect();
    let is_habit = |script: &str| {
        compiled_before.len() > 1 && compiled_before.iter().all(|all| all.contains(script))
    };
    let mut by_script = compiling(case);
    // A script that the user edited has to be compiled; one that a build rewrites need not be.
    if by_script.len() < MANY_SCRIPTS {
        by_script.retain(|script, moments| {
            matches!(written(script), Written::LongAgo | Written::ByThisBuild)
                || is_habit(script) && case.thread_time(moments) >= COSTLY_EDIT_US
        });
    }
    let costliest = (by_script.iter()).max_by_key(|(_, moments)| case.thread_time(moments));
    let Some((&costliest, _)) = costliest else {
        return;
    };
    let group = Group::new(
        Owner::new(OwnerKind::Script, costliest),
        by_script.values().flatten().copied().collect(),
    );
    // Loading the compiler is part of this cost, so none of it is set aside as warm-up.
    let cpu_us: i64 = (group.moments.iter())
        .map(|&at| case.all.moments[at].cpu_us)
        .sum();
    if cpu_us < Bar::WORK.solid_ms * 1000
        || !case.is_costly(spans::length(&case.spans(&group.moments)), Bar::WORK)
    {
        return;
    }
    let unchanged = |script: &&str| matches!(written(script), Written::LongAgo | Written::Unknown);
    let rebuilt = rebuilt_logic(case, &group).filter(|_| by_script.keys().any(unchanged));
    let advice = match rebuilt {
        Some("buildSrc") => "buildSrc was rebuilt, which recompiles every script. Keep changing values out of it, and move what changes often to an included build that few projects use.".into(),
        Some(build) => format!("The included build {build} was rebuilt, which recompiles the scripts of the projects that use its plugins, and of those below them. Keep changing values out of it, and apply what changes often to few projects."),
        None if unchanged(&costliest) => "Keep the Gradle user home's caches between builds (in CI too), and keep the scripts' class path the same.".into(),
        None => "A script is compiled whenever its file changes. If it is generated, keep timestamps and other changing values out of it, and read them from a properties file.".into(),
    };
    let words = Words {
        title: match by_script.len() {
            1 => "A script is compiled, though the project was built before".into(),
            count => format!("{count} scripts are compiled, though the project was built before"),
        },
        detail: None,
        advice,
    };
    case.report("script-compilation", group, words);
}

/// A build that stopped early may not have reached the scripts.
fn previous(recorded: &Recorded) -> Option<&Earlier> {
    let stopped = |build: &Earlier| {
        matches!(
            build.details.outcome,
            Some(Outcome::Failure | Outcome::Cancelled)
        )
    };
    recorded.earlier.iter().find(|build| !stopped(build))
}

/// A time at which this version of Gradle had built the project.
fn built_before(recorded: &Recorded) -> Option<i64> {
    let details = &recorded.processes[0].details;
    match previous(recorded) {
        Some(previous) => (previous.details.end_ms())
            .filter(|_| previous.details.gradle_version == details.gradle_version),
        None if !recorded.earlier.is_empty() => None,
        None => (recorded.sources.first_built_ms).filter(|&time| Some(time) < details.start_ms()),
    }
}

/// The moments that each compiled script took to prepare.
fn compiling<'a>(case: &Case<'_, 'a>) -> BTreeMap<&'a str, Vec<usize>> {
    let mut by_script: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    let mut compiled = BTreeSet::new();
    for (at, moment, facts) in case.open().filter(|(_, moment, _)| moment.task.is_none()) {
        let compiles = facts.all.has(Sign::CompileScript)
            || (case.enclosing(moment, OperationKind::ScriptCompilation)).is_some();
        if (compiles || facts.all.has(Sign::PrepareScript))
            && let Some(script) = case.enclosing(moment, OperationKind::Script)
        {
            by_script.entry(&script.name).or_default().push(at);
            compiled.extend(compiles.then_some(script.name.as_str()));
        }
    }
    by_script.retain(|script, _| compiled.contains(script));
    by_script
}

/// The build that made a new jar before these scripts were compiled. Only buildSrc and included
/// builds run tasks that early.
fn rebuilt_logic<'a>(case: &Case<'_, 'a>, compiling: &Group) -> Option<&'a str> {
    let times = (compiling.moments.iter()).filter_map(|&at| case.all.moments[at].time_us);
    let last_us = times.max().unwrap_or(i64::MAX);
    let tasks =
        (case.all.views.iter()).flat_map(|view| view.operations.of_kind(OperationKind::Task));
    let jars = tasks.filter(|(_, task)| {
        task.outcome.as_deref() == Some("executed") && spans::micros(task.end_ms) <= last_us
    });
    let builds = jars.filter_map(|(_, task)| task.name.strip_suffix(":jar")?.split(':').nth(1));
    builds.min_by_key(|&build| build != "buildSrc")
}

fn applied(build: &Earlier) -> BTreeSet<&str> {
    let scripts =
        (build.timeline.operations.iter()).filter(|one| one.kind == OperationKind::Script);
    scripts.map(|one| one.name.as_str()).collect()
}
fn compiled(build: &Earlier) -> BTreeSet<&str> {
    let operations = Operations::new(&build.timeline.operations);
    let scripts = operations
        .of_kind(OperationKind::ScriptCompilation)
        .filter_map(|(at, _)| operations.enclosing(Some(at), OperationKind::Script));
    scripts
        .map(|at| build.timeline.operations[at].name.as_str())
        .collect()
}
