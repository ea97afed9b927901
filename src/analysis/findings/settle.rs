//! Decides between claims on the same time, and makes findings of those that stand.

use super::claim::{Claim, Fault};
use super::detectors::{self, Detector};
use super::evidence::Evidence;
use super::stack::{StackFrame, costliest_stack};
use crate::analysis::attribute::spans::millis;
use crate::analysis::attribute::{Attribution, Location, OwnerKind};
use rayon::prelude::*;
use serde::Serialize;
use std::cmp::Reverse;

const IF_FOREIGN: &str = " If the plugin is not yours, look for a setting or a newer version, or send its authors this stack.";

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub id: &'static str,
    /// One sentence, without the cost.
    pub title: String,
    pub owner: String,
    pub owner_kind: OwnerKind,
    pub location: Option<Location>,
    /// Wall time: what threads did at once counts once.
    pub cost_ms: u64,
    /// More facts, as Gradle's reason for running a task.
    pub detail: Option<String>,
    pub advice: String,
    /// The costliest stack, innermost frame first.
    pub stack: Vec<StackFrame>,
    /// Its samples and waits, as rising indexes into `Attribution::events`.
    #[serde(skip)]
    pub evidence: Vec<usize>,
}

/// By falling cost.
///
/// All detectors see the whole build. One whose claims touch time that a fault of higher rank has
/// won is asked again about the rest, since its line and its words may then be others.
pub fn find(all: &Attribution) -> Vec<Finding> {
    let mut evidence = Evidence::new(all);
    let ask = |&(fault, detect): &(Fault, Detector)| (fault, detect, detect(&evidence));
    let mut answers: Vec<_> = detectors::ALL.par_iter().map(ask).collect();
    answers.sort_by_key(|(fault, ..)| *fault);
    let (mut is_won, mut findings) = (vec![false; all.events.len()], Vec::new());
    for (fault, detect, mut claims) in answers {
        let overlaps = |claim: &Claim| claim.group.events.iter().any(|event| is_won[event.index]);
        if claims.iter().any(overlaps) {
            claims = detect(&evidence);
        }
        for mut claim in claims {
            let events = &mut claim.group.events;
            events.sort_unstable_by_key(|event| event.index);
            events.dedup_by_key(|event| event.index);
            (events.iter().chain(&claim.also_explains))
                .for_each(|event| is_won[event.index] = true);
            evidence.charged.extend(&*events);
            findings.push(finding(fault, claim, &evidence));
        }
        evidence.open.retain(|event| !is_won[event.index]);
    }
    findings.sort_by_key(|finding| Reverse(finding.cost_ms));
    findings
}

fn finding(fault: Fault, claim: Claim, evidence: &Evidence) -> Finding {
    let group = claim.group;
    let is_foreign = group.owner.kind == OwnerKind::Plugin && group.location.is_none();
    Finding {
        id: fault.id(),
        title: claim.title,
        cost_ms: millis(claim.cost_us.unwrap_or_else(|| evidence.cost_us(&group))),
        detail: claim.detail,
        advice: claim.advice + if is_foreign { IF_FOREIGN } else { "" },
        stack: costliest_stack(&group),
        evidence: group.events.iter().map(|event| event.index).collect(),
        owner: group.owner.name,
        owner_kind: group.owner.kind,
        location: group.location,
    }
}
