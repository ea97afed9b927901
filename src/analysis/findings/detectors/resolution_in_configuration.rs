//! A script or plugin resolves dependencies while projects are configured.

use crate::analysis::findings::group::{Suspect, across_files};
use crate::analysis::findings::prelude::*;
use std::collections::BTreeSet;

const MOST_NAMES: usize = 3;

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let groups = evidence.widened(by_place(evidence.events().filter_map(blamed)), |event| {
        event.calls(WarmUp)
    });
    let mut groups = across_files(groups, |group| {
        evidence.is_costly(group.thread_us(), Threshold::FAULT)
    });
    groups.retain(|group| evidence.is_costly(group.thread_us(), Threshold::FAULT));
    groups
        .into_iter()
        .filter_map(|group| claim(evidence, group))
        .collect()
}

/// The code that asked, not a rule of the user's that Gradle calls while it resolves.
fn blamed(event: EventRef) -> Option<Suspect> {
    if !event.is_configuring() || event.shows(ScriptClassPath) {
        return None;
    }
    match event.enclosing(Operation::resolution) {
        Some(resolution) if resolution.is_script_class_path => None,
        _ if event.shows(Resolve) => caller_of(Resolve)(event),
        resolution => (resolution.is_some() && event.has_code()).then(|| suspect(event)),
    }
}

fn claim<'a>(evidence: &Evidence<'a>, mut group: Group<'a>) -> Option<Claim<'a>> {
    // Gradle downloads on other threads while this one waits.
    let held = evidence.spans(&group.events);
    group.events.extend(evidence.events_where(|event| {
        event.operation.is_some()
            && !event.info().all.any(&[Configuring, Settings, InTask])
            && event
                .time_us
                .is_some_and(|time| spans::overlap((time, time + 1), &held) > 0)
    }));
    group.events.sort_unstable_by_key(|event| event.index);
    group.events.dedup_by_key(|event| event.index);
    evidence
        .stands_out(&group, Threshold::FAULT)
        .then_some(())?;
    let resolutions = group
        .events
        .iter()
        .filter_map(|event| event.enclosing(Operation::resolution));
    let names: BTreeSet<_> = resolutions.map(|one| one.configuration.as_str()).collect();
    let what = match names.len() {
        1..=MOST_NAMES => Vec::from_iter(names).join(", "),
        _ => "dependencies".to_owned(),
    };
    let downloads = group.events.iter().any(|event| event.calls(Network));
    let claim = group.claim_that_it(
        &format!("resolves {what} while the build is configured"),
        "Hand the task the configuration itself, or a provider such as its `elements`, and ask for files only in the task's action.",
    );
    Some(claim.with_detail(downloads.then_some("Meanwhile it waits for a repository.")))
}
