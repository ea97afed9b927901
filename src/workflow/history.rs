//! Brings a folder's history up to date with its stored builds, and reads it.

use crate::analysis::attribute::Attribution;
use crate::analysis::trend::summarise;
use crate::model::history::{HistoryEntry, is_history};
use crate::store::{Build, Folder, Limits, Retention};
use anyhow::Result;
use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

/// How often one process looks for builds without a summary.
const ROUNDS: usize = 10;

/// One summary for each build that the folder has or had, oldest first, without those that are not
/// history. A folder that can't be written has its stored builds summarised each time.
pub fn summaries(
    folder: &Folder,
    project_root: &Path,
    warnings: &mut Vec<String>,
) -> Result<Vec<HistoryEntry>> {
    let builds = folder.builds(warnings)?;
    let lacking = builds.iter().filter(|one| one.bare_summary().is_none());
    warnings.extend(lacking.map(Build::why_left_out));
    let (mut unsummarised, mut unsaved) = (folder.unsummarised(builds, u64::MAX)?, Vec::new());
    if !unsummarised.is_empty()
        && let Err(error) = update(folder, project_root)
    {
        warnings.push(format!("{error:#}, so summaries are not kept"));
        unsummarised = folder.unsummarised(unsummarised, u64::MAX)?;
        unsaved.extend((unsummarised.iter()).filter_map(|build| summary(build, project_root)));
    }
    let mut all = folder.history(warnings)?;
    all.extend(unsaved);
    all.sort_by_cached_key(|one| Reverse(one.extent()));
    let mut seen = foldhash::HashSet::default();
    let is_first: Vec<_> = all.iter().map(|one| seen.insert(&one.id)).collect();
    let mut is_first = is_first.into_iter();
    all.retain(|one| is_first.next() == Some(true) && is_history(one.experiment));
    all.sort_by_cached_key(|one| (one.started, one.build));
    Ok(all)
}

/// Adds the stored builds that the history lacks.
fn update(folder: &Folder, project_root: &Path) -> Result<()> {
    let mut writer = folder.history_writer()?;
    // A build that is stored meanwhile finds the history busy, and leaves its summary to this loop.
    for _ in 0..ROUNDS {
        let builds = folder.unsummarised(folder.builds(&mut Vec::new())?, u64::MAX)?;
        if builds.is_empty() {
            break;
        }
        for summary in builds.iter().filter_map(|one| summary(one, project_root)) {
            writer.append(&summary)?;
            tracing::info!(number = summary.build, "build summarised");
        }
    }
    Ok(())
}

/// Summarises the stored builds, and then deletes those that are beyond the limits.
pub fn update_and_retain(
    folder: &Folder,
    project_root: &Path,
    (count, bytes): (usize, u64),
) -> Result<()> {
    update(folder, project_root)?;
    Retention::survey_all(folder, Limits { count, bytes })?.apply(None)?;
    Ok(())
}

/// `None` where the build's details are lost, or don't say when it started.
pub fn summary(build: &Build, project_root: &Path) -> Option<HistoryEntry> {
    let bare = build.bare_summary()?;
    let analyse = || {
        let recorded = build.load(project_root);
        summarise::analysed(bare.clone(), &Attribution::new(&recorded))
    };
    // Retention waits for every summary, so one recording must not be able to hold it up for good.
    Some(catch_unwind(AssertUnwindSafe(analyse)).unwrap_or(bare))
}
