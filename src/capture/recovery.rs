//! Recordings whose hook died: stopping their profilers, and storing what they have.

use super::raw::{FOLDER_PREFIX, Raw};
use super::runtime;
use crate::platform::process::OsProcess;
use crate::profile::details::{Outcome, Role};
use crate::store::Folder;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::Path;

const RECOVERED: &str = "recovered later: gprof's hook was ended during this recording";

/// Abandoned recordings, grouped by build. A build is included if any of its recordings is `wanted`.
fn abandoned(wanted: impl Fn(&Raw) -> bool) -> Vec<Vec<Raw>> {
    let mut groups: BTreeMap<String, Vec<Raw>> = BTreeMap::new();
    for raw in runtime::entries(FOLDER_PREFIX)
        .into_iter()
        .filter_map(Raw::abandoned)
    {
        groups
            .entry(raw.subject.group.clone())
            .or_default()
            .push(raw);
    }
    groups
        .into_values()
        .filter(|group| group.iter().any(&wanted))
        .collect()
}

/// Stops what was left running in this JVM and in the others of its build.
pub fn stop_profilers_in(process: OsProcess, jattach: Option<&Path>) {
    for mut raw in abandoned(|raw| raw.subject.process == process)
        .into_iter()
        .flatten()
    {
        let _ = stop_once(&mut raw, jattach);
    }
}

/// Stores the abandoned recordings that were meant for this folder. Returns their numbers.
pub fn recover(output: &Path, jattach: Option<&Path>) -> Vec<u32> {
    let groups = abandoned(|raw| raw.subject.output == output);
    let numbers = groups
        .into_iter()
        .filter_map(|group| store(group, jattach).ok()?)
        .collect();
    runtime::delete_leftovers();
    numbers
}

/// Stops the profiler only once. By a second call, a Flight Recorder recording called `gprof` would
/// belong to a later build.
fn stop_once(raw: &mut Raw, jattach: Option<&Path>) -> Result<()> {
    if raw
        .subject
        .details
        .notes
        .iter()
        .any(|note| note == RECOVERED)
    {
        return Ok(());
    }
    let halted = raw.stop_profiler(jattach);
    let gone = !raw.subject.process.has_open(&raw.samples_file());
    match halted {
        Err(error) if error.is::<crate::jvm::NoAnswer>() || !gone => return Err(error),
        _ => raw.subject.details.notes.push(RECOVERED.into()),
    }
    raw.save()
}

fn store(mut group: Vec<Raw>, jattach: Option<&Path>) -> Result<Option<u32>> {
    group
        .iter_mut()
        .try_for_each(|raw| stop_once(raw, jattach))?;
    let (mut started, never_started): (Vec<_>, Vec<_>) = group
        .into_iter()
        .partition(|raw| raw.subject.details.sampled_from.is_some());
    never_started.into_iter().for_each(Raw::discard);
    let Some(first) = started.first() else {
        return Ok(None);
    };
    let number = match started.iter().find_map(|raw| raw.subject.number) {
        Some(number) => number,
        None => Folder::new(&first.subject.output).reserve_number()?,
    };
    tracing::info!(number, "recovering an abandoned recording");
    started.sort_by_key(|raw| std::cmp::Reverse(raw.subject.role));
    for mut raw in started {
        if raw.subject.details.wall_ms == 0 {
            estimate_end(&mut raw);
        }
        raw.publish(number)?;
        raw.discard();
    }
    Ok(Some(number))
}

/// The agent writes its timeline until the build ends; otherwise only the profiler's end is known.
fn estimate_end(raw: &mut Raw) {
    let written = |file: std::path::PathBuf| {
        jiff::Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok()
    };
    let end = written(raw.timeline_file()).or_else(|| written(raw.samples_file()));
    let details = &mut raw.subject.details;
    if let Some((start, end)) = details.start_ms().zip(end) {
        details.wall_ms = (end.as_millisecond() - start).max(0) as u64;
    }
    details.notes.push("its end was not seen, so its length is that of the recording, and later samples may be in it".into());
    if raw.subject.role == Role::Daemon {
        details.outcome = Some(Outcome::Unknown);
    }
}
