//! How many builds in a row, this one included, a root has had its reason.

use super::RootReason;
use super::subject::Subject;
use crate::analysis::attribute::Attribution;
use crate::model::details::Outcome;
use crate::model::fingerprint::TaskFingerprint;
use crate::model::reason::InputChange;
use std::hash::Hash;

pub fn in_a_row(
    all: &Attribution,
    one: &Subject,
    reason: RootReason,
    inputs: &[&InputChange],
) -> usize {
    match (reason, one.sides()) {
        (RootReason::InputChanged, Some(_)) => {
            let counts = inputs
                .iter()
                .map(|input| by_fingerprints(one, &input.property));
            counts.max().unwrap_or(1)
        }
        (RootReason::OutputChanged, _) if one.renamed_output().is_some() => {
            changes_in_a_row(one, |task| &task.outputs)
        }
        _ => by_messages(all, one),
    }
}

fn by_fingerprints(one: &Subject, property: &str) -> usize {
    changes_in_a_row(one, |task| {
        let value = task
            .values
            .get(property)
            .and_then(|value| value.hash.as_ref());
        value.or(task.files.get(property).map(|files| &files.set))
    })
}

/// One odd build changes an input twice, there and back, so only values never seen before count.
fn changes_in_a_row<'a, T: Eq + Hash>(
    one: &Subject<'a>,
    state: impl Fn(&'a TaskFingerprint) -> T,
) -> usize {
    let sides = one
        .now
        .iter()
        .chain(one.earlier.iter().map(|(_, side)| side));
    let mut seen = foldhash::HashSet::default();
    let distinct = sides.take_while(|side| seen.insert(state(side.task)));
    (distinct.count() - 1).max(1)
}

fn by_messages(all: &Attribution, one: &Subject) -> usize {
    let earlier = &all.recorded.earlier;
    let before: Vec<_> = (earlier.iter())
        .map_while(|build| {
            (build.summary.tasks.iter()).find(|(other, _)| other.path == one.task.path)
        })
        .collect();
    // Before one odd build the task was up to date.
    let gap = earlier.get(before.len());
    if gap.is_some_and(|build| build.details.outcome == Some(Outcome::Success)) {
        return 1;
    }
    let alike = |reason| {
        before
            .iter()
            .take_while(|(other, _)| other.reasons.contains(reason))
            .count()
    };
    1 + one.task.reasons.iter().map(alike).max().unwrap_or(0)
}
