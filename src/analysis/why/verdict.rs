//! Decides for each task whether it ran for a reason of its own, or only followed another.

use super::RootReason;
use super::changes;
use super::producers::Producers;
use super::subject::Subject;
use crate::model::operation::Uncacheable;
use crate::model::reason::{Cause, Change, InputChange};

pub struct Verdict {
    /// `None` if it only followed, or if nothing about it changed and it did not run.
    pub reason: Option<RootReason>,
    pub inputs: Vec<InputChange>,
    /// The tasks whose changed outputs it reads.
    pub follows: Vec<usize>,
    /// Another task that writes among its outputs.
    pub rival: Option<usize>,
    /// Its code changed with one of the tasks that it follows.
    pub follows_logic: bool,
}

/// With `is_against`, the baseline is a build that Gradle knew nothing of, so its messages do not
/// say what differs.
pub fn judge(tasks: &[Subject], producers: &Producers, is_against: bool) -> Vec<Verdict> {
    let mut verdicts: Vec<Verdict> = Vec::new();
    for (at, one) in tasks.iter().enumerate() {
        let is_judged = one.did_work() || is_against;
        let (code_differs, mut inputs) = match is_judged {
            true => differences(one, is_against),
            false => Default::default(),
        };
        let (mut follows, mut own) = (Vec::new(), Vec::new());
        for input in &mut inputs {
            let producer = input
                .file
                .as_ref()
                .and_then(|file| producers.of(file, at, tasks));
            input.producer = producer.map(|at| tasks[at].task.path.clone());
            let is_cause = |&other: &usize| verdicts.get(other).is_some_and(Verdict::is_in_play);
            // An input that is keyed by its place misses whatever its producer does.
            let is_placed = input.change == Change::Path && is_absolute(one, &input.property);
            match producer.filter(is_cause).filter(|_| !is_placed) {
                Some(producer) => follows.push(producer),
                None => own.push(is_placed),
            }
        }
        // Changed build logic is one root, and the tasks whose code it changed follow it.
        let is_cause = |&jar: &usize| verdicts[jar].is_in_play();
        let logic = code_differs
            .then(|| producers.of_code(at, tasks).find(is_cause))
            .flatten();
        follows.extend(logic);
        follows.sort_unstable();
        follows.dedup();
        let rival = rival(at, tasks, producers);
        let changed = match (code_differs && logic.is_none(), &own[..]) {
            (true, _) => Some(RootReason::ImplementationChanged),
            (_, []) => None,
            _ if own.contains(&true) => Some(RootReason::AbsolutePath),
            _ => Some(RootReason::InputChanged),
        };
        let regardless = one
            .ran()
            .then(|| regardless(one, rival.is_some()))
            .flatten();
        let reason = match is_against && !inputs.is_empty() {
            true => changed,
            false => regardless.or(changed),
        };
        // After a clean and without a cache, it would have run whatever its producers made.
        let had_to_run = !is_against
            && one.task.lost_outputs()
            && !one.uses_cache()
            && one.renamed_output().is_none();
        if had_to_run {
            follows.clear();
        }
        let reason = reason.or_else(|| (one.ran() && follows.is_empty()).then(|| unchanged(one)));
        verdicts.push(Verdict {
            reason,
            inputs,
            follows,
            rival,
            follows_logic: logic.is_some(),
        });
    }
    verdicts
}

impl Verdict {
    fn is_in_play(&self) -> bool {
        self.reason.is_some() || !self.follows.is_empty()
    }
}

/// The fingerprints' differences, with what only Gradle's messages tell: a credential has no hash.
fn differences(one: &Subject, is_against: bool) -> (bool, Vec<InputChange>) {
    let compare = |(now, before)| {
        (
            changes::code_differs(now, before),
            changes::inputs(now, before),
        )
    };
    let compared = one.sides().map(compare);
    if let (true, Some(compared)) = (is_against, &compared) {
        return compared.clone();
    }
    let (code_differs, mut inputs) = compared.unwrap_or_default();
    let by_fingerprints = inputs.len();
    for said in one
        .task
        .reasons
        .iter()
        .filter_map(|reason| reason.input.as_ref())
    {
        // Gradle calls a move or a new order a removal and an addition.
        let is_known = |known: &InputChange| {
            known.property == said.property
                && (known.file == said.file || matches!(known.change, Change::Path | Change::Order))
        };
        // It also lists class path entries that only have a new name, which alone would not count.
        let is_renamed = said.change != Change::Modified
            && (inputs[..by_fingerprints].iter()).any(|known| known.property == said.property);
        if !is_renamed && !inputs.iter().any(is_known) {
            inputs.push(said.clone());
        }
    }
    (
        code_differs || one.task.ran_because(&Cause::ImplementationChanged),
        inputs,
    )
}

fn is_absolute(one: &Subject, property: &str) -> bool {
    one.sides().is_some_and(|(now, before)| {
        now.build.places != before.build.places
            && (now.task.files.get(property)).is_none_or(|files| files.is_absolute())
    })
}

/// A reason that would have made it run with the same inputs too.
fn regardless(one: &Subject, has_rival: bool) -> Option<RootReason> {
    let was_overwritten = one.overwritten().next().is_some();
    Some(match () {
        _ if one.task.ran_because(&Cause::Forced) => RootReason::Forced,
        _ if one.task.ran_because(&Cause::NoOutputs) => RootReason::NoOutputs,
        _ if one.has_cause(|cause| matches!(cause, Cause::NeverUpToDate | Cause::Untracked)) => {
            RootReason::NeverUpToDate
        }
        _ if was_overwritten && has_rival => RootReason::OverlappingOutputs,
        _ if was_overwritten => RootReason::OutputChanged,
        _ => return None,
    })
}

/// Why a task ran though no change to its inputs is known.
fn unchanged(one: &Subject) -> RootReason {
    let is_new = one.task.ran_because(&Cause::NoHistory);
    let lost_outputs = one.has_cause(|cause| matches!(cause, Cause::OutputChanged { .. }));
    let is_compared = one.sides().is_some();
    let is_input = |cause: &Cause| {
        matches!(
            cause,
            Cause::ValueChanged { .. } | Cause::InputFileChanged { .. }
        )
    };
    match one.task.caching.disabled {
        _ if !(is_new || lost_outputs || is_compared && one.uses_cache()) => {
            match one.has_cause(is_input) {
                true => RootReason::InputChanged,
                false => RootReason::Unknown,
            }
        }
        Some(Uncacheable::OverlappingOutputs) => RootReason::OverlappingOutputs,
        _ if is_new && !(is_compared && one.uses_cache()) => RootReason::NoHistory,
        _ if !one.uses_cache() || one.renamed_output().is_some() => RootReason::OutputChanged,
        Some(_) => RootReason::NotCacheable,
        None => RootReason::NotInCache,
    }
}

fn rival(at: usize, tasks: &[Subject], producers: &Producers) -> Option<usize> {
    let one = &tasks[at];
    let other_writer = |file: &String| producers.writers(file).find(|&other| other != at);
    let complains_alike = |file: &String| {
        let complains = |other: usize| tasks[other].overwritten().flatten().any(|own| own == file);
        (0..tasks.len()).find(|&other| other != at && complains(other))
    };
    (one.overwritten().flatten())
        .find_map(|file| other_writer(file).or_else(|| complains_alike(file)))
        .or_else(|| other_writer(one.now?.task.overlap.as_ref()?))
}
