//! Planning the tasks, or asking the plan about them, is slow.

use crate::analysis::findings::prelude::*;

pub fn searches<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let mut groups = evidence.widened(
        by_place(evidence.events().filter_map(caller_of(HasTask))),
        |event| event.running,
    );
    groups.retain(|group| {
        group.warm_percent(|event| event.shows(HasTask)) >= 30
            && evidence.stands_out(group, Threshold::FAULT)
    });
    let advice = "hasTask and allTasks can go through every task. Ask once, in whenReady, and keep the paths in a set.";
    groups
        .into_iter()
        .map(|group| group.claim_that_it("searches the task graph again and again", advice))
        .collect()
}

pub fn planning<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let planning = evidence.events_where(|event| {
        let shown = event.info().all;
        event.running
            && !event.has_code()
            && shown.any(&[Plan, Finalizers])
            && !shown.any(&[CreateTask, Resolve, Configuring, InTask])
    });
    let group = Group::new(Owner::gradle(), planning);
    if !evidence.stands_out(&group, Threshold::MUCH_WORK) {
        return Vec::new();
    }
    vec![match group.percent(|event| event.shows(Finalizers)) >= 20 {
        true => group.pointed_at(evidence.all, evidence.declarations.only(&Construct::Finalizer)).claim(
            "Finalizers make planning the tasks slow",
            "Don't finalize every task. Finalize only the last one, or do the clean-up in a build service's close().",
        ),
        false => group.claim(
            "Planning the tasks is slow",
            "Cut the number of edges: look for finalizedBy, mustRunAfter or dependsOn between whole collections of tasks, and let them meet in one lifecycle task.",
        ),
    }]
}
