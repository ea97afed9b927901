//! A costly task runs in build after build, or the configuration cache is never reused. Which
//! tasks, and why, is the answer of `gprof why`.

use crate::analysis::attribute::{OperationRef, operations::span, spans};
use crate::analysis::findings::prelude::*;
use crate::analysis::why::{Root, RootReason};
use crate::analysis::words::plural;
use crate::model::details::CacheState;
use crate::model::recorded::EarlierBuild;
use std::collections::{BTreeMap, BTreeSet};

/// Roots with one reason and one line, as a block for all projects gives them, are one finding.
pub fn tasks<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let mut mistakes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for root in (evidence.why.roots.iter()).filter(|root| is_a_habit(evidence, root)) {
        let place = root.location.as_ref().ok_or(&root.task);
        (mistakes.entry((root.reason, place)).or_default()).push(root);
    }
    (mistakes.values().filter_map(|roots| claim(evidence, roots))).collect()
}

/// One that made other outputs from the same inputs had to run, and only what followed did not.
fn is_spared(root: &Root) -> bool {
    use RootReason::{NotCacheable, NotInCache, OutputChanged};
    !(root.recurs && matches!(root.reason, NotCacheable | NotInCache | OutputChanged))
}

/// The costliest root comes first.
fn claim<'a>(evidence: &Evidence<'a>, roots: &[&Root]) -> Option<Claim<'a>> {
    let (root, steps) = (roots[0], || roots.iter().flat_map(|root| &root.steps));
    let own = roots.iter().filter(|root| is_spared(root));
    let places =
        BTreeSet::from_iter((own.map(|root| root.place)).chain(steps().map(|step| step.place)));
    let span_of = |place: &OperationRef| span(evidence.all.operation(*place));
    let together_us = spans::covered(places.iter().map(span_of));
    evidence
        .is_costly(together_us, Threshold::WORK)
        .then_some(())?;
    let open = |place: &OperationRef| evidence.unexplained(&[span_of(place)], Some(*place));
    let open: Vec<_> = places.iter().map(open).collect();
    let cost_us = spans::covered(open.concat());
    evidence.is_costly(cost_us, Threshold::WORK).then_some(())?;
    let in_cascade = |event: EventRef| event.task.is_some_and(|task| places.contains(&task));
    let mut group = evidence.of_task(root.place, evidence.events_where(in_cascade));
    group.owners = roots.len();
    let hottest = group.hottest_line().filter(|_| steps().next().is_none());
    let place = match root.reason {
        RootReason::NoOutputs if !root.recurs => hottest.or(root.location.clone()),
        _ => root.location.clone().or(hottest),
    };
    let does = match root.builds_in_a_row {
        _ if !is_spared(root) => "makes other outputs from the same inputs".into(),
        1 => "will run again in every build".into(),
        count => format!("ran for the same reason in the last {count} builds that had it"),
    };
    let (subject, mut detail) = match roots.len() {
        1 => (group.subject(), format!("It ran because {}.", root.message)),
        count => (
            format!("Each of {count} tasks"),
            format!(
                "They are {}. The first ran because {}.",
                listed(roots.iter().map(|root| &root.task)),
                root.message
            ),
        ),
    };
    if let count @ 1.. = steps().count() {
        detail += &format!(
            " {} followed; `gprof why` lists what changed.",
            plural(count, "task")
        );
    }
    let claim = (group.pointed_at(evidence.all, place))
        .claim(format!("{subject} {does}"), root.advice.clone()?);
    let costs = places
        .into_iter()
        .zip(open.iter().map(|open| spans::length(open)));
    let edit = Edit::joined(
        roots
            .iter()
            .take(Edit::MOST_JOINED)
            .map(|root| root.edit.clone()),
    );
    Some(
        (claim.with_detail(Some(detail)).with_edit(edit))
            .at_cost(cost_us)
            .in_tasks(costs),
    )
}

/// A fault that the next build will have too, and whose fix would have spared this one.
fn is_a_habit(evidence: &Evidence, root: &Root) -> bool {
    let class = evidence
        .all
        .operation(root.place)
        .task()
        .and_then(|task| task.class.as_deref());
    let least = match root.reason {
        _ if root.recurs => 1,
        // Any other task may be meant to print or check something each time.
        RootReason::NoOutputs if class == Some("org.gradle.api.tasks.Exec") => 1,
        RootReason::NoOutputs | RootReason::NeverUpToDate => 3,
        RootReason::InputChanged => 1,
        RootReason::OutputChanged | RootReason::OverlappingOutputs => 2,
        _ => return false,
    };
    root.is_fault && root.ran && !root.had_to_run && root.builds_in_a_row >= least
}

pub fn configuration<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let (daemon, earlier) = (
        &evidence.all.recorded.processes[0],
        &evidence.all.recorded.earlier,
    );
    let cache = &evidence.why.configuration_cache;
    let (Some(miss), Some(advice)) = (&daemon.timeline.cache_miss, &cache.advice) else {
        return Vec::new();
    };
    let missed_alike = |build: &&EarlierBuild| {
        build.details.configuration_cache == Some(CacheState::Miss)
            && build.summary.cache_miss.as_ref() == Some(miss)
    };
    let in_a_row = 1 + earlier.iter().take_while(missed_alike).count();
    // One odd build discards the entry twice, there and back. Before it the entry was reused.
    let was_reused =
        (earlier.iter()).any(|build| build.details.configuration_cache == Some(CacheState::Hit));
    let phases = Phase::SPARED_BY_CACHE;
    let cost_us = evidence.unexplained_us(&evidence.all.phases.spans_of_each(&phases), None);
    if in_a_row < 2 || was_reused || !evidence.is_costly(cost_us, Threshold::MUCH_WORK) {
        return Vec::new();
    }
    let events =
        evidence.events_where(|event| event.phase.is_some_and(|phase| phases.contains(&phase)));
    let claim = Group::new(Owner::gradle(), events).pointed_at(evidence.all, cache.location.clone()).claim(
        format!("The configuration cache missed for the same reason in the last {in_a_row} builds of these tasks"),
        advice,
    );
    vec![
        claim
            .with_detail(Some(format!("Gradle says: {}.", miss.message)))
            .at_cost(cost_us),
    ]
}
