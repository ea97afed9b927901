//! Recordings whose hook died: stopping their profilers, and storing what they have.

use super::pending::{FOLDER_PREFIX, PendingRecording};
use super::runtime;
use crate::model::details::{Outcome, Role};
use crate::platform::process::OsProcess;
use crate::store::Folder;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::Path;

const RECOVERED: &str = "recovered later: gprof's hook was ended during this recording";

/// Abandoned recordings, grouped by build. A build is included if any of its recordings is `wanted`.
fn abandoned(wanted: impl Fn(&PendingRecording) -> bool) -> Vec<Vec<PendingRecording>> {
    let mut groups: BTreeMap<String, Vec<PendingRecording>> = BTreeMap::new();
    for pending in runtime::entries(FOLDER_PREFIX)
        .into_iter()
        .filter_map(PendingRecording::abandoned)
    {
        groups
            .entry(pending.target.group.clone())
            .or_default()
            .push(pending);
    }
    groups
        .into_values()
        .filter(|group| group.iter().any(&wanted))
        .collect()
}

/// Stops what was left running in this JVM and in the others of its build.
pub fn stop_profilers_in(process: OsProcess, jattach: Option<&Path>) {
    for mut pending in abandoned(|pending| pending.target.process == process)
        .into_iter()
        .flatten()
    {
        let _ = stop_once(&mut pending, jattach);
    }
}

/// Stores the abandoned recordings that were meant for this folder. Returns their numbers.
pub fn recover(output: &Path, jattach: Option<&Path>) -> Vec<u32> {
    let groups = abandoned(|pending| pending.target.output == output);
    let numbers = groups
        .into_iter()
        .filter_map(|group| store(group, jattach).ok()?)
        .collect();
    runtime::delete_leftovers();
    numbers
}

/// Stops the profiler only once. By a second call, a Flight Recorder recording called `gprof` would
/// belong to a later build.
fn stop_once(pending: &mut PendingRecording, jattach: Option<&Path>) -> Result<()> {
    if pending
        .target
        .details
        .notes
        .iter()
        .any(|note| note == RECOVERED)
    {
        return Ok(());
    }
    let halted = pending.stop_profiler(jattach);
    let gone = !pending.target.process.has_open(&pending.samples_file());
    match halted {
        Err(error) if error.is::<crate::jvm::NoAnswer>() || !gone => return Err(error),
        _ => pending.target.details.notes.push(RECOVERED.into()),
    }
    pending.save()
}

fn store(mut group: Vec<PendingRecording>, jattach: Option<&Path>) -> Result<Option<u32>> {
    group
        .iter_mut()
        .try_for_each(|pending| stop_once(pending, jattach))?;
    let (mut started, never_started): (Vec<_>, Vec<_>) = group
        .into_iter()
        .partition(|pending| pending.target.details.sampled_from.is_some());
    never_started
        .into_iter()
        .for_each(PendingRecording::discard);
    let Some(first) = started.first() else {
        return Ok(None);
    };
    let number = match started.iter().find_map(|pending| pending.target.number) {
        Some(number) => number,
        None => Folder::new(&first.target.output).reserve_number()?,
    };
    tracing::info!(number, "recovering an abandoned recording");
    started.sort_by_key(|pending| std::cmp::Reverse(pending.target.role));
    for mut pending in started {
        if pending.target.details.wall_ms == 0 {
            estimate_end(&mut pending);
        }
        pending.publish(number, None, &pending.target.secrets())?;
        pending.discard();
    }
    Ok(Some(number))
}

/// The agent writes its timeline until the build ends; otherwise only the profiler's end is known.
fn estimate_end(pending: &mut PendingRecording) {
    let written = |file: std::path::PathBuf| {
        jiff::Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok()
    };
    let end = written(pending.timeline_file()).or_else(|| written(pending.samples_file()));
    let details = &mut pending.target.details;
    if let Some((start, end)) = details.start_ms().zip(end) {
        details.wall_ms = (end.as_millisecond() - start).max(0) as u64;
    }
    details.notes.push("its end was not seen, so its length is that of the recording, and later samples may be in it".into());
    if pending.target.role == Role::Daemon {
        details.outcome = Some(Outcome::Unknown);
    }
}
