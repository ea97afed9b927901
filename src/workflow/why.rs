//! Loads a build and what it is compared with, and asks why its tasks ran.

use crate::analysis::anonymise::{Aliases, fingerprints};
use crate::analysis::attribute::Attribution;
use crate::analysis::why::Why;
use crate::model::fingerprint::Baseline;
use crate::model::operation::Operation;
use crate::model::recorded::Recorded;
use crate::model::summary::Summary;
use crate::store::{Build, Selection};
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;

/// `against` may be of another folder, checkout or machine.
pub fn explain(build: &Build, against: Option<&Build>, project_root: &Path) -> Result<Why> {
    let load = |build: &Build| Selection::Build(build.clone()).load(project_root);
    let (recorded, other) = (load(build)?, against.map(load).transpose()?);
    // One that failed early has none, and then Gradle's own reasons are all there is.
    let baseline = other.and_then(baseline);
    Ok(Why::new(
        &Attribution::new(&recorded),
        baseline.as_ref(),
        None,
    ))
}

fn baseline(other: Recorded) -> Option<Baseline> {
    let summary = (!other.is_shared).then(|| Summary::of(&other.processes[0].timeline));
    Some(Baseline {
        number: other.number,
        plugin_jars: summary.unwrap_or_default().plugin_jars,
        fingerprints: other.fingerprints.filter(|own| !own.tasks.is_empty())?,
        ..Baseline::default()
    })
}

/// The other build's fingerprints, in the terms of `recorded`. `key` gives the secret of the
/// user's archives, and is asked only if one side is an archive and the other is not.
pub fn comparable(
    (recorded, name): (&Recorded, &str),
    (other, other_name): (Recorded, &str),
    project_root: &Path,
    key: impl FnOnce() -> Result<String>,
) -> Result<Baseline> {
    let lacking = |name: &str| {
        format!(
            "{name} has no fingerprints to compare. Record it again with this gprof, and before Gradle 8.9 with --build-cache; copy the whole of .profiles, with its .fingerprints folder"
        )
    };
    let own = (recorded
        .fingerprints
        .as_ref()
        .filter(|own| !own.tasks.is_empty()))
    .with_context(|| lacking(name))?;
    let differences = super::checkouts::differences(recorded, &other, project_root);
    let mut baseline = baseline(other).with_context(|| lacking(other_name))?;
    baseline.checkout_differences = differences;
    let theirs = &mut baseline.fingerprints;
    let advice =
        "Give both sides the same key, with --key, or compare with a copy of the other .profiles";
    match (&own.key_mark, &theirs.key_mark) {
        (None, None) => {}
        (Some(one), Some(other)) => ensure!(
            one == other,
            "{name} and {other_name} were shared with different keys. {advice}"
        ),
        (Some(mark), None) | (None, Some(mark)) => {
            let mut aliases = Aliases::new(&key().with_context(|| {
                format!("an archive can't be compared without its key. {advice}")
            })?);
            ensure!(
                *mark == fingerprints::key_mark(&aliases),
                "the archive was shared with another key. {advice}"
            );
            *theirs = match own.key_mark {
                Some(_) => fingerprints::keyed(theirs, &mut aliases),
                None => fingerprints::restored(theirs, own, &mut aliases),
            };
            baseline.plugin_jars.clear();
        }
    }
    Ok(baseline)
}

/// The path of the task that the user means, who may leave out its first colon or its capitals.
pub fn task_path(recorded: &Recorded, typed: &str) -> Result<String> {
    let wanted = format!(":{}", typed.trim().trim_start_matches(':'));
    let tasks =
        (recorded.processes.iter()).flat_map(|process| process.timeline.all(Operation::task));
    let distance = |path: &&String| {
        (
            !path.eq_ignore_ascii_case(&wanted),
            !path.ends_with(&wanted),
            strsim::levenshtein(path, &wanted),
        )
    };
    match tasks.map(|(_, task)| &task.path).min_by_key(distance) {
        Some(path) if path.eq_ignore_ascii_case(&wanted) => Ok(path.clone()),
        Some(path) => bail!("this build has no task {wanted}; the nearest is {path}"),
        None => bail!("this build has no tasks"),
    }
}
