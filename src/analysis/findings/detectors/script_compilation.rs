//! Scripts are compiled though the project was built before.

use crate::analysis::findings::prelude::*;
use crate::model::details::Outcome;
use crate::model::operation::TaskOutcome;
use crate::model::recorded::{EarlierBuild, Recorded};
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

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    claim(evidence).into_iter().collect()
}

fn claim<'a>(evidence: &Evidence<'a>) -> Option<Claim<'a>> {
    let recorded = evidence.all.recorded;
    let (built_ms, details) = (built_before(recorded)?, &recorded.processes[0].details);
    let is_new = |script| {
        previous(recorded).is_some_and(|build| !build.summary.applied_scripts.contains(script))
    };
    let written = |script| match recorded
        .sources
        .files
        .get(script)
        .and_then(|file| file.modified_ms)
    {
        time if time.is_none() || time > details.end_ms() => Written::Unknown,
        time if time >= details.start_ms() => Written::ByThisBuild,
        time if time > Some(built_ms) || is_new(script) => Written::BetweenBuilds,
        _ => Written::LongAgo,
    };
    let earlier = &recorded.earlier;
    let is_habit = |script| {
        earlier.len() > 1
            && earlier
                .iter()
                .all(|build| build.summary.compiled_scripts.contains(script))
    };
    let mut by_script = compiling(evidence);
    // A script that the user edited has to be compiled; one that a build rewrites need not be.
    if by_script.len() < MANY_SCRIPTS {
        by_script.retain(|&script, group| {
            matches!(written(script), Written::LongAgo | Written::ByThisBuild)
                || is_habit(script) && group.thread_us() >= COSTLY_EDIT_US
        });
    }
    let (&costliest, _) = by_script
        .iter()
        .max_by_key(|(_, group)| group.thread_us())?;
    let events = by_script
        .values()
        .flat_map(|group| group.events.iter().copied());
    let group = Group::new(Owner::new(OwnerKind::Script, costliest), events);
    // Loading the compiler is part of this cost, so none of it is set aside as warm-up.
    let cpu_us = spans::total(group.events.iter().map(|event| event.cpu_us));
    if cpu_us < Threshold::WORK.steady_ms * 1000
        || !evidence.is_costly(evidence.cost_us(&group), Threshold::WORK)
    {
        return None;
    }
    let is_unchanged = |script| matches!(written(script), Written::LongAgo | Written::Unknown);
    let advice = match rebuilt_logic(evidence, &group).filter(|_| by_script.keys().copied().any(is_unchanged)) {
        Some("buildSrc") => "buildSrc was rebuilt, which recompiles every script. Keep changing values out of it, and move what changes often to an included build that few projects use.".into(),
        Some(build) => format!("The included build {build} was rebuilt, which recompiles the scripts of the projects that use its plugins, and of those below them. Keep changing values out of it, and apply what changes often to few projects."),
        None if is_unchanged(costliest) => "Keep the Gradle user home's caches between builds (in CI too), and keep the scripts' class path the same.".into(),
        None => "A script is compiled whenever its file changes. If it is generated, keep timestamps and other changing values out of it, and read them from a properties file.".into(),
    };
    let title = match by_script.len() {
        1 => "A script is compiled, though the project was built before".into(),
        count => format!("{count} scripts are compiled, though the project was built before"),
    };
    Some(group.claim(title, advice))
}

/// A build that stopped early may not have reached the scripts.
fn previous(recorded: &Recorded) -> Option<&EarlierBuild> {
    (recorded.earlier.iter()).find(|build| {
        !matches!(
            build.details.outcome,
            Some(Outcome::Failure | Outcome::Cancelled)
        )
    })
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

/// For each script that was compiled, the events of preparing it.
fn compiling<'a>(evidence: &Evidence<'a>) -> BTreeMap<&'a str, Group<'a>> {
    let (mut by_script, mut compiled) = (BTreeMap::new(), BTreeSet::new());
    for event in evidence.events_where(|event| event.task.is_none()) {
        let compiles =
            event.shows(CompileScript) || event.enclosing(Operation::script_compilation).is_some();
        if (compiles || event.shows(PrepareScript))
            && let Some(script) = event.enclosing(Operation::script)
        {
            let group = by_script
                .entry(&*script.name)
                .or_insert_with(|| Group::new(Owner::gradle(), []));
            group.events.push(event);
            compiled.extend(compiles.then_some(&*script.name));
        }
    }
    by_script.retain(|script, _| compiled.contains(script));
    by_script
}

/// The build that made a new jar before these scripts were compiled. Only buildSrc and included
/// builds run tasks that early.
fn rebuilt_logic<'a>(evidence: &Evidence<'a>, compiling: &Group) -> Option<&'a str> {
    let last_us = compiling
        .events
        .iter()
        .filter_map(|event| event.time_us)
        .max()
        .unwrap_or(i64::MAX);
    let ran = (evidence.all.operations(Operation::task)).filter(|(_, one, task)| {
        task.outcome == Some(TaskOutcome::Executed) && spans::micros(one.end_ms) <= last_us
    });
    let builds = ran.filter_map(|(.., task)| task.path.strip_suffix(":jar")?.split(':').nth(1));
    builds.min_by_key(|&build| build != "buildSrc")
}
