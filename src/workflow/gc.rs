//! Reads the collections of a build or a file, and holds them against limits.

use crate::analysis::gc::Summary;
use crate::android;
use crate::formats::{jfr, unpack};
use crate::model::gc::{GcLog, ProcessGc, Source};
use crate::store::{Folder, Selection};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::time::Duration;

/// A limit that is broken.
#[derive(Debug, thiserror::Error)]
pub enum Breach {
    #[error("a process was paused for {percent:.2}% of the time, over the limit of {limit}%")]
    Share { percent: f64, limit: f64 },
    #[error("a pause or wait took {ms:.3} ms, over the limit of {limit:?}")]
    Stall { ms: f64, limit: Duration },
}

/// Fails where the source can't show that a limit is kept.
pub fn check(
    summary: &Summary,
    percent: Option<f64>,
    stall: Option<Duration>,
) -> Result<Vec<Breach>> {
    let mut breaches = Vec::new();
    if let Some(limit) = percent {
        let percent = summary.largest_pause_percent().context(
            "--fail-above needs the share of time in pauses, which this source does not record",
        )?;
        breaches.extend((percent > limit).then_some(Breach::Share { percent, limit }));
    }
    if let Some(limit) = stall {
        // A trace with nothing of ART's in it may have been recorded without its category.
        let is_blind = summary.processes.is_empty() && summary.log.source != Source::Logcat;
        ensure!(
            summary.collections.is_some() && !is_blind,
            "--fail-stall needs collections, which this source does not record"
        );
        let ms = summary.longest_stall_ms();
        let is_over = ms > limit.as_nanos() as f64 / 1e6;
        breaches.extend(is_over.then_some(Breach::Stall { ms, limit }));
    }
    let passes = breaches.is_empty() && (percent.is_some() || stall.is_some());
    ensure!(
        !passes || summary.log.damage.is_empty(),
        "the limit can't be checked, because collections may be missing: {}; restore the files, or record again",
        summary.log.damage.join("; ")
    );
    Ok(breaches)
}

pub fn read(selection: &Selection) -> Result<GcLog> {
    let name = selection.name();
    let mut log = match selection {
        Selection::Build(build) => build.gc_log(None),
        Selection::File(path) => read_file(path).with_context(|| format!("can't read {name}"))?,
    };
    ensure!(
        log.damage.is_empty() || log.processes.iter().any(|one| one.records_collections),
        "the collections of {name} are lost: {}; record it again",
        log.damage.join("; ")
    );
    log.notes.extend(missing_from_jvm(&log));
    Ok(log)
}

fn read_file(path: &Path) -> Result<GcLog> {
    // A build's collections are spread over its files, so any of them stands for that process.
    if let Some((build, at)) = Folder::recording_of(path) {
        return Ok(build.gc_log(Some(at)));
    }
    unpack::open(path, |input| {
        let (start, mut input) = unpack::peek(input)?;
        match start == jfr::MAGIC {
            true => jfr::read_gc(&mut input),
            false => android::gc::read(input),
        }
    })
}

/// Says what a JVM's recording lacks, and how to get it.
fn missing_from_jvm(log: &GcLog) -> Option<String> {
    let remedy = match log.source {
        Source::Build => "Record with `backend = \"jfr\"` in gprof.toml, or GPROF_BACKEND=jfr.",
        Source::Jfr => {
            "Record with Flight Recorder's `profile` settings, or async-profiler's `--jfrsync profile`."
        }
        _ => return None,
    };
    let lacks_references = |process: &ProcessGc| {
        !process.collections.is_empty() && process.references.found.is_empty()
    };
    if log
        .processes
        .iter()
        .any(|process| !process.records_collections)
    {
        return Some(format!(
            "Where collections are not recorded, neither are references. {remedy}"
        ));
    }
    log.processes
        .iter()
        .any(lacks_references)
        .then(|| format!("Reference processing is not recorded. {remedy}"))
}
