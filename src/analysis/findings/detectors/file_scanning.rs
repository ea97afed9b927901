//! A large tree of files is walked or hashed, by build logic or as a task's input.

use crate::analysis::findings::prelude::*;
use crate::model::operation::OperationKind;
use std::collections::{BTreeMap, BTreeSet};

/// A task that is checked more quickly has no part in a mistake that several share.
const LEAST_SCAN_US: i64 = 100_000;

pub fn by_build_logic<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    // Copying and deleting walk too, and a plugin's task that reads its sources is doing its job.
    let walks = evidence.events_where(|event| {
        event.has_code()
            && !event.info().all.any(&[CopyFiles, Resolve])
            && !event.calls(Sleep)
            && (event.has_own_code() || !event.in_task())
    });
    let groups = by_place(walks.filter_map(caller_of(Walk)));
    let mut groups = evidence.widened(groups, |event| event.running || event.calls(Inspect));
    // Reading the files that were found is part of a scan, but one walk doesn't make it one.
    groups.retain(|group| {
        group.warm_percent(|event| event.shows(Walk)) >= 2
            && group.warm_percent(|event| event.shows(Walk) || event.calls(Inspect)) >= 30
    });
    let advice = "Start at the narrowest folder, anchor the patterns (`src/**`, not `**/`), and exclude node_modules and build folders. Pass a file tree on without iterating it.";
    evidence
        .costly(groups, Threshold::FAULT)
        .into_iter()
        .map(|group| group.claim_that_it("walks through many files", advice))
        .collect()
}

pub fn of_inputs<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let in_snapshot = |event: EventRef| {
        event
            .enclosing(|one| (one.kind == OperationKind::Snapshot).then_some(()))
            .is_some()
    };
    let mut by_task: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for event in evidence.events() {
        let is_input = event.in_task()
            && !event.has_code()
            && !event.info().all.any(&[TaskAction, Resolve, ClassPath]);
        if is_input && (event.shows(Fingerprint) || event.shows(Walk) || in_snapshot(event)) {
            by_task.entry(event.owner).or_default().push(event);
        }
    }
    // Tasks that share a line, or the kind of pattern, make one mistake.
    let mut mistakes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (owner, events) in by_task {
        let task = events[0].task_info();
        let group = Group::new(evidence.all.owners[owner].clone(), events);
        // Any compiler's first run hashes its class path, jar by jar.
        let reads_jars = (task.and_then(|task| task.class.as_deref()))
            .is_none_or(|class| class.starts_with("org.") && class != "org.gradle.api.DefaultTask");
        let scans =
            group.percent(|event| event.shows(Walk) || event.shows(HashFile) && !reads_jars);
        if scans < 30 || group.thread_us() < LEAST_SCAN_US {
            continue;
        }
        let lines = evidence.declarations;
        let pattern = task.and_then(|task| {
            lines.in_block(&lines.task(&task.path)?, &Construct::UnanchoredPattern)
        });
        let pattern = pattern.filter(|_| group.is_mostly(|event| event.shows(Walk)));
        let place = task.and_then(|task| lines.in_task(&task.path, &Construct::FileInput));
        let mistake = match (&pattern, &place) {
            (Some(_), _) => Mistake::UnanchoredPattern,
            (_, Some(place)) => Mistake::Line(place.clone()),
            _ => Mistake::Task(owner),
        };
        (mistakes.entry(mistake).or_default())
            .push(group.pointed_at(evidence.all, pattern.or(place)));
    }
    let claims = mistakes
        .into_iter()
        .filter_map(|(mistake, groups)| claim(evidence, &mistake, groups));
    claims.collect()
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Mistake {
    UnanchoredPattern,
    Line(Location),
    Task(usize),
}

fn claim<'a>(
    evidence: &Evidence<'a>,
    mistake: &Mistake,
    groups: Vec<Group<'a>>,
) -> Option<Claim<'a>> {
    let lines = BTreeSet::from_iter(groups.iter().filter_map(|group| group.location.clone()));
    let group =
        Group::joined(groups).filter(|group| evidence.stands_out(group, Threshold::WORK))?;
    let whose = match (group.owners, group.owner.kind) {
        (1, OwnerKind::Task) => format!("task {}", group.owner.name),
        (1, _) => "a task".into(),
        (count, _) => plural(count, "task"),
    };
    if *mistake != Mistake::UnanchoredPattern {
        return Some(group.claim(
            format!("Gradle walks and hashes a large tree of files to check {whose}"),
            "Declare only the files that the task uses: a narrower folder, anchored patterns, or a lock file in place of node_modules.",
        ));
    }
    let fullest = evidence.all.recorded.sources.fullest_folder.as_ref();
    let patterns = match lines.len() {
        1 => "A pattern that begins with **/ makes".into(),
        count => format!("{count} patterns that begin with **/ make"),
    };
    let folder = fullest.map_or("every folder", |(folder, _)| folder);
    let details = [
        fullest.map(|(folder, files)| format!("{folder} holds at least {} files.", count(*files))),
        (lines.len() > 1).then(|| format!("The patterns are at {}.", listed(lines.iter()))),
    ];
    let claim = group.claim(
        format!("{patterns} Gradle walk {folder}, to check {whose}"),
        "Begin each pattern with the folder that holds its files, as src/**/*.java does. An exclusion that is applied afterwards does not spare the walk.",
    );
    Some(claim.with_details(details))
}
