//! A script or plugin resolves dependencies while projects are configured.

use super::case::{Bar, Case, Words};
use crate::analysis::attribute::{Moment, Sign, spans};
use crate::profile::StackId;
use crate::profile::timeline::OperationKind;
use std::collections::BTreeSet;

const MOST_NAMES: usize = 3;

pub fn find(case: &mut Case) {
    let suspects = case
        .open()
        .filter_map(|(at, moment, _)| Some((at, blamed(case, moment)?)));
    for mut group in case.widened(case.by_place(suspects), |moment| {
        case.all.facts(moment).inner.has(Sign::WarmUp)
    }) {
        if !case.is_costly(case.thread_time(&group.moments), Bar::FAULT) {
            continue;
        }
        // Gradle downloads on other threads while this one waits.
        let held = case.spans(&group.moments);
        let is_meanwhile = |moment: &Moment| {
            moment
                .time_us
                .is_some_and(|time| spans::inside((time, time + 1), &held).next().is_some())
        };
        let helpers = case.open().filter(|(_, moment, facts)| {
            moment.operation.is_some()
                && !facts
                    .all
                    .any(&[Sign::Configuring, Sign::Settings, Sign::InTask])
                && is_meanwhile(moment)
        });
        group.moments.extend(helpers.map(|(at, ..)| at));
        group.moments.sort_unstable();
        group.moments.dedup();
        if !case.stands_out(&group, Bar::FAULT) {
            continue;
        }
        let resolutions = group
            .moments
            .iter()
            .filter_map(|&at| case.enclosing(&case.all.moments[at], OperationKind::Resolution));
        let names: BTreeSet<_> = resolutions.map(|one| one.name.as_str()).collect();
        let what = match names.len() {
            1..=MOST_NAMES => names.into_iter().collect::<Vec<_>>().join(", "),
            _ => "dependencies".to_owned(),
        };
        let downloads = group.moments.iter().any(|&at| {
            case.all
                .facts(&case.all.moments[at])
                .inner
                .has(Sign::Network)
        });
        let words = Words {
            title: format!(
                "{} resolves {what} while the build is configured",
                group.who()
            ),
            detail: downloads.then(|| "Meanwhile it waits for a repository.".into()),
            advice: format!(
                "Hand the task the configuration itself, or a provider such as its `elements`, and ask for files only in the task's action.{}",
                group.if_foreign()
            ),
        };
        case.report("resolution-in-configuration", group, words);
    }
}

/// The code that asked, not a rule of the user's that Gradle calls while it resolves.
fn blamed(case: &Case, moment: &Moment) -> Option<StackId> {
    let facts = case.all.facts(moment);
    if !case.is_configuring(moment) || facts.all.has(Sign::ScriptClassPath) {
        return None;
    }
    let resolution = case.enclosing(moment, OperationKind::Resolution);
    if resolution.is_some_and(|one| one.outcome.as_deref() == Some("script-class-path")) {
        return None;
    }
    match facts.all.has(Sign::Resolve) {
        true => case.caller(moment, Sign::Resolve),
        false => (resolution.is_some() && facts.code != StackId::ROOT).then_some(moment.stack),
    }
}
