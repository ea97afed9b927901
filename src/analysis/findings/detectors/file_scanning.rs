//! A large tree of files is walked or hashed, by build logic or as a task's input.

use crate::analysis::findings::prelude::*;
use crate::model::operation::OperationKind;
use std::collections::BTreeMap;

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
    let claim = |(owner, events): (usize, Vec<EventRef<'a>>)| {
        let task = events[0].task_info();
        let group = Group::new(evidence.all.owners[owner].clone(), events);
        // Any compiler's first run hashes its class path, jar by jar.
        let reads_jars = (task.and_then(|task| task.class.as_deref()))
            .is_none_or(|class| class.starts_with("org.") && class != "org.gradle.api.DefaultTask");
        let scans =
            group.percent(|event| event.shows(Walk) || event.shows(HashFile) && !reads_jars);
        (scans >= 30 && evidence.stands_out(&group, Threshold::WORK)).then(|| {
            let place = task.and_then(|task| evidence.declarations.in_task(&task.path, &Construct::FileInput));
            let whose = task.map_or("a task".to_owned(), |task| format!("task {}", task.path));
            group.pointed_at(evidence.all, place).claim(
                format!("Gradle walks and hashes a large tree of files to check {whose}"),
                "Declare only the files that the task uses: a narrower folder, anchored patterns, or a lock file in place of node_modules.",
            )
        })
    };
    by_task.into_iter().filter_map(claim).collect()
}
