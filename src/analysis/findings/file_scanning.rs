//! A large tree of files is walked or hashed, by build logic or as a task's input.

use super::case::{Bar, Case, Words};
use super::group::Group;
use crate::analysis::attribute::{Facts, Moment, Sign};
use crate::profile::StackId;
use crate::profile::timeline::OperationKind;
use std::collections::BTreeMap;

const INPUT_LINE: &str = r"inputs\s*\.\s*(dir|files?)\b|\bfileTree\b|\bfrom\b|\bsource\b";

pub fn find(case: &mut Case) {
    by_build_logic(case);
    as_input(case);
}

fn by_build_logic(case: &mut Case) {
    // Copying and deleting walk too, and a plugin's task that reads its sources is doing its job.
    let is_scan = |moment: &Moment, facts: Facts| {
        !facts.all.any(&[Sign::Copy, Sign::Resolve])
            && (facts.own != StackId::ROOT || !case.in_task(moment))
    };
    let suspects = case
        .open()
        .filter(|(_, moment, facts)| facts.all.has(Sign::Walk) && is_scan(moment, *facts));
    let suspects = suspects
        .filter(|(_, _, facts)| facts.code != StackId::ROOT && !facts.inner.has(Sign::Sleep));
    let groups = case.by_place(
        suspects.filter_map(|(at, moment, _)| Some((at, case.caller(moment, Sign::Walk)?))),
    );
    let goes_with_it =
        |moment: &Moment| moment.running || case.all.facts(moment).inner.has(Sign::Inspect);
    for group in case.widened(groups, goes_with_it) {
        // Reading the files that were found is part of a scan, but one walk doesn't make it one.
        let walks = case.warm_percent(&group, |facts| facts.all.has(Sign::Walk));
        let scans = case.warm_percent(&group, |facts| {
            facts.all.has(Sign::Walk) || facts.inner.has(Sign::Inspect)
        });
        if walks >= 2 && scans >= 30 && case.stands_out(&group, Bar::FAULT) {
            let words = Words {
                title: format!("{} walks through many files", group.who()),
                detail: None,
                advice: format!(
                    "Start at the narrowest folder, anchor the patterns (`src/**`, not `**/`), and exclude node_modules and build folders. Pass a file tree on without iterating it.{}",
                    group.if_foreign()
                ),
            };
            case.report("file-scanning", group, words);
        }
    }
}

fn as_input(case: &mut Case) {
    let is_snapshot = |moment: &Moment, facts: Facts| {
        facts.all.has(Sign::Fingerprint)
            || case.enclosing(moment, OperationKind::Snapshot).is_some()
    };
    let mut by_task: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (at, moment, facts) in case.open() {
        let is_input = case.in_task(moment)
            && facts.code == StackId::ROOT
            && !facts
                .all
                .any(&[Sign::TaskAction, Sign::Resolve, Sign::ClassPath]);
        if is_input && (is_snapshot(moment, facts) || facts.all.has(Sign::Walk)) {
            by_task.entry(moment.owner).or_default().push(at);
        }
    }
    for (owner, moments) in by_task {
        let task = case.all.task_of(&case.all.moments[moments[0]]);
        let mut group = Group::new(case.all.owners[owner].clone(), moments);
        // Any compiler's first run hashes its class path, jar by jar.
        let reads_jars = task
            .and_then(|task| task.class.as_deref())
            .is_none_or(|class| class.starts_with("org.") && class != "org.gradle.api.DefaultTask");
        let scans = case.percent(&group, |_, facts| {
            facts.all.has(Sign::Walk) || facts.all.has(Sign::Hash) && !reads_jars
        });
        if scans < 30 || !case.stands_out(&group, Bar::WORK) {
            continue;
        }
        let place = task.and_then(|task| case.line_in_task(&task.name, INPUT_LINE));
        case.point_at(&mut group, place);
        let whose = task.map_or("a task".to_owned(), |task| format!("task {}", task.name));
        let words = Words {
            title: format!("Gradle walks and hashes a large tree of files to check {whose}"),
            detail: None,
            advice: "Declare only the files that the task uses: a narrower folder, anchored patterns, or a lock file in place of node_modules.".into(),
        };
        case.report("file-scanning", group, words);
    }
}
