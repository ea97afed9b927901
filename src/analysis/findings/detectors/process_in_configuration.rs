//! git or another program runs while settings or projects are configured.

use crate::analysis::findings::prelude::*;
use crate::model::operation::{OperationKind, parent_path};
use std::collections::BTreeSet;

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let places = by_place(
        evidence
            .events_where(|event| runs_process(event) && is_early(event))
            .map(suspect),
    );
    // One helper that runs for each project is one mistake, however many commands it has.
    let mut groups = Vec::<Group>::new();
    for place in places {
        let repeated = groups
            .last_mut()
            .filter(|last| projects(last) > 1 && projects(&place) > 1);
        let apart = match repeated {
            Some(last) => last.absorb(place),
            None => Some(place),
        };
        groups.extend(apart);
    }
    let groups = evidence.widened(groups, |event| {
        // Starting a process and reading its output keep the thread busy too.
        is_early(event) && (event.calls(WarmUp) || event.running && !event.calls(Gradle))
    });
    let costly = evidence.costly(groups, Threshold::FAULT).into_iter();
    costly.map(|group| claim(evidence, group)).collect()
}

/// A cache hit runs again each process whose output the configuration read.
fn is_early(event: EventRef) -> bool {
    event.is_configuring() || event.phase == Some(Phase::CacheLoad)
}

/// Reading a process's output has no frame of its own: it is a buffered read that has to wait.
fn runs_process(event: EventRef) -> bool {
    let reads_pipe = !event.running && event.calls(Read) && event.calls(Buffered);
    let by_own_code = event.has_code() && !event.info().inner.any(&[WarmUp, Resolve, Walk]);
    event.calls(Process) && !event.calls(FindJdk) || reads_pipe && by_own_code
}

fn claim<'a>(evidence: &Evidence<'a>, group: Group<'a>) -> Claim<'a> {
    let on_hit = group.is_mostly(|event| event.phase == Some(Phase::CacheLoad));
    let advice = match on_hit || group.is_mostly(|event| event.shows(ValueSource)) {
        true => {
            "It is behind a provider, but the value is read too early. Hand the task the provider, and call get() only in its action"
        }
        false => "Wrap it in providers.exec and read the value only inside the task that needs it",
    };
    let place = (evidence.declarations.only(&Construct::ProviderExec))
        .filter(|_| on_hit && group.location.is_none());
    let lines = BTreeSet::from_iter(
        group
            .events
            .iter()
            .filter(|event| event.calls(StartProcess))
            .flat_map(|event| event.location(event.stack)),
    );
    let (lines, projects) = (Vec::from_iter(lines), projects(&group));
    let title = match lines.len() {
        count if count > 1 && group.files == 1 => format!("{count} external processes run"),
        _ => "An external process runs".into(),
    };
    let details = [
        (lines.len() > 1 && group.files == 1)
            .then(|| format!("They are started at {}.", listed(&lines))),
        (projects > 1).then(|| {
            format!(
                "That was seen for {projects} projects in turn, though one run could serve all."
            )
        }),
        on_hit.then(|| {
            "Its output is an input of the configuration cache, so a cache hit runs it too.".into()
        }),
    ];
    let claim = group.pointed_at(evidence.all, place).claim(
        format!("{title} while the build is configured"),
        format!("{advice}: it then runs once, and only with that task."),
    );
    claim.with_details(details)
}

/// For how many projects the group's lines were seen at work.
fn projects(group: &Group) -> usize {
    let project = |one: &Operation| match &one.kind {
        OperationKind::Project(path) => Some(path.clone()),
        OperationKind::TaskCreation(task) => parent_path(&task.path).map(Into::into),
        OperationKind::Plugin(applied) | OperationKind::Script(applied) => applied.target.clone(),
        _ => None,
    };
    let seen = |event: &EventRef| {
        // A block such as `subprojects` is no operation, but it has just worked on that project.
        let operations = &event.view().operations;
        let (around, time_ms) = (event.operation?, event.time_us? / 1000);
        let ended = &operations.all[..operations.all.partition_point(|one| one.end_ms <= time_ms)];
        let last = ended
            .last()
            .filter(|one| one.start_ms >= operations.all[around].start_ms);
        last.and_then(project).or_else(|| event.enclosing(project))
    };
    BTreeSet::from_iter(group.events.iter().filter_map(seen)).len()
}
