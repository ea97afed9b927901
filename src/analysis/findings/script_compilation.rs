//! Scripts are compiled though an earlier build had them already.

use super::case::{Bar, Case, Words};
use super::group::Group;
use crate::analysis::attribute::operations::Operations;
use crate::analysis::attribute::{Owner, OwnerKind, Sign, spans};
use crate::profile::recorded::Earlier;
use crate::profile::timeline::OperationKind;
use std::collections::{BTreeMap, BTreeSet};

/// No one edits this many scripts by hand between two builds.
const MANY_SCRIPTS: usize = 5;

pub fn find(case: &mut Case) {
    let recorded = case.all.recorded;
    let details = &recorded.processes[0].details;
    let Some(previous) = recorded
        .earlier
        .first()
        .filter(|build| build.details.gradle_version == details.gradle_version)
    else {
        return;
    };
    let mut by_script: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    let mut compiled_now = BTreeSet::new();
    for (at, moment, facts) in case.open() {
        let compiles = facts.all.has(Sign::CompileScript)
            || case
                .enclosing(moment, OperationKind::ScriptCompilation)
                .is_some();
        let is_part = (compiles || facts.all.has(Sign::PrepareScript)) && moment.task.is_none();
        if let Some(script) = case
            .enclosing(moment, OperationKind::Script)
            .filter(|_| is_part)
        {
            by_script.entry(&script.name).or_default().push(at);
            compiled_now.extend(compiles.then_some(script.name.as_str()));
        }
    }
    let applied = previous
        .timeline
        .operations
        .iter()
        .filter(|one| one.kind == OperationKind::Script);
    let applied: BTreeSet<_> = applied.map(|one| one.name.as_str()).collect();
    by_script.retain(|script, _| applied.contains(script) && compiled_now.contains(script));
    if by_script.is_empty() {
        return;
    }
    let compiled_before: Vec<_> = recorded.earlier.iter().take(2).map(compiled).collect();
    let many = by_script.len() >= MANY_SCRIPTS;
    // A script that the user edited has to be compiled; one that a build rewrites need not be.
    let is_edited = |script: &str| {
        let is_between = |time: &i64| {
            Some(*time) > previous.details.end_ms() && Some(*time) < details.start_ms()
        };
        recorded
            .sources
            .modified_ms
            .get(script)
            .is_none_or(|time| is_between(time) || Some(*time) > details.end_ms())
    };
    let is_habit = |script: &str| {
        compiled_before
            .iter()
            .all(|scripts| scripts.contains(script))
            && (many || compiled_before.len() > 1)
    };
    by_script.retain(|script, _| !is_edited(script) || is_habit(script));

    let Some((costliest, _)) = by_script
        .iter()
        .max_by_key(|(_, moments)| case.thread_time(moments))
    else {
        return;
    };
    let group = Group::new(
        Owner::new(OwnerKind::Script, costliest),
        by_script.values().flatten().copied().collect(),
    );
    // Loading the compiler is part of this cost, so none of it is set aside as warm-up.
    let cpu_us: i64 = group
        .moments
        .iter()
        .map(|&at| case.all.moments[at].cpu_us)
        .sum();
    if cpu_us < Bar::WORK.solid_ms * 1000
        || !case.is_costly(spans::length(&case.spans(&group.moments)), Bar::WORK)
    {
        return;
    }
    let rebuilt_logic = case
        .all
        .views
        .iter()
        .flat_map(|view| view.operations.of_kind(OperationKind::Task))
        .any(|(_, task)| {
            task.name.starts_with(":buildSrc:")
                && task.name.ends_with(":jar")
                && task.outcome.as_deref() == Some("executed")
        });
    let rewritten = recorded
        .sources
        .modified_ms
        .get(*costliest)
        .is_some_and(|time| Some(*time) > previous.details.start_ms());
    let advice = match (rebuilt_logic, rewritten) {
        (true, _) => {
            "buildSrc was rebuilt, which recompiles every script. Keep changing values out of it, and move what changes often to an included build that few projects use."
        }
        (_, true) => {
            "Its file changes between builds. If it is generated, keep timestamps and other changing values out of it, and read them from a properties file."
        }
        _ => {
            "Keep the Gradle user home's caches between builds (in CI too), and keep the scripts' class path the same."
        }
    };
    let title = match by_script.len() {
        1 => format!(
            "A script is compiled again, though build {} had it",
            previous.number
        ),
        count => format!(
            "{count} scripts are compiled again, though build {} had them",
            previous.number
        ),
    };
    case.report(
        "script-compilation",
        group,
        Words {
            title,
            detail: None,
            advice: advice.into(),
        },
    );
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
