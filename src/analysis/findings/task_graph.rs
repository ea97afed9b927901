//! Planning the tasks, or asking the plan about them, is slow.

use super::case::{Bar, Case, Words};
use super::group::Group;
use crate::analysis::attribute::{Owner, Sign};
use crate::profile::StackId;

/// Every large build plans for a while.
const PLANNING: Bar = Bar {
    percent: 10,
    solid_ms: 500,
    ..Bar::WORK
};

pub fn find(case: &mut Case) {
    let asking = case
        .open()
        .filter_map(|(at, moment, _)| Some((at, case.caller(moment, Sign::HasTask)?)));
    for group in case.widened(case.by_place(asking), |moment| moment.running) {
        let asks = case.warm_percent(&group, |facts| facts.all.has(Sign::HasTask)) >= 30;
        if asks && case.stands_out(&group, Bar::FAULT) {
            let words = Words {
                title: format!("{} searches the task graph again and again", group.who()),
                detail: None,
                advice: format!(
                    "hasTask and allTasks can go through every task. Ask once, in whenReady, and keep the paths in a set.{}",
                    group.if_foreign()
                ),
            };
            case.report("task-graph", group, words);
        }
    }

    let planning = case.open().filter(|(_, _, facts)| {
        facts.all.any(&[Sign::Plan, Sign::Finalizers])
            && facts.code == StackId::ROOT
            && !facts.all.any(&[
                Sign::CreateTask,
                Sign::Resolve,
                Sign::Configuring,
                Sign::InTask,
            ])
    });
    let mut group = Group::new(
        Owner::gradle(),
        planning
            .filter(|(_, moment, _)| moment.running)
            .map(|(at, ..)| at)
            .collect(),
    );
    if !case.stands_out(&group, PLANNING) {
        return;
    }
    let (title, advice) = if case.percent(&group, |_, facts| facts.all.has(Sign::Finalizers)) >= 20
    {
        case.point_at(&mut group, case.only_line(r"\bfinalizedBy\b"));
        (
            "Finalizers make planning the tasks slow",
            "Don't finalize every task. Finalize only the last one, or do the clean-up in a build service's close().",
        )
    } else {
        (
            "Planning the tasks is slow",
            "Cut the number of edges: look for finalizedBy, mustRunAfter or dependsOn between whole collections of tasks, and let them meet in one lifecycle task.",
        )
    };
    case.report(
        "task-graph",
        group,
        Words {
            title: title.into(),
            detail: None,
            advice: advice.into(),
        },
    );
}
