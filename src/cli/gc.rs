use super::output::{self, PageFormat};
use super::{exit, input, values};
use crate::analysis::gc::{self, Summary};
use crate::android;
use crate::formats::{jfr, unpack};
use crate::profile::gc::{GcLog, Process, Source};
use crate::report;
use crate::store::{Folder, Selection};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

/// Show garbage collection and reference processing, of a build's JVMs or an Android app
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof gc
  gprof gc recording.jfr --fail-above 10%
  adb logcat -d | gprof gc - --process com.example.app")]
pub struct Args {
    /// A build's number or label; or a JFR file, logcat, atrace text, a systrace page or a
    /// Perfetto trace [default: the latest build]
    #[arg(value_name = "BUILD|FILE")]
    source: Option<PathBuf>,
    /// Only this process: a pid, a role such as `daemon`, or part of a name
    #[arg(long, value_name = "NAME")]
    process: Option<String>,
    /// Exit 3 when a process is paused for more than this share of the time, such as 10%
    #[arg(long, value_name = "PERCENT", value_parser = values::percent)]
    fail_above: Option<f64>,
    /// Exit 3 when a pause or a thread's wait is longer than this, such as 10ms
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    fail_stall: Option<Duration>,
    /// [default: as the output's name suggests, else text]
    #[arg(long, value_enum)]
    format: Option<PageFormat>,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let selection = input::select(self.source.as_deref())?;
        output::refuse_to_overwrite(selection.files(), self.output.as_deref())?;
        let mut log = output::with_progress("Reading collections", || match &selection {
            Selection::Build(build) => Ok(build.gc_log(None)),
            Selection::File(path) => {
                read(path).with_context(|| format!("can't read {}", input::name(path)))
            }
        })?;
        ensure!(
            log.damage.is_empty() || log.processes.iter().any(|one| one.records_collections),
            "the collections of {} are lost: {}; record it again",
            selection.name(),
            log.damage.join("; ")
        );
        log.notes.extend(missing_from_jvm(&log));
        let summary = gc::summarize(&log, self.process.as_deref())?;
        if let Some(name) = self
            .process
            .as_ref()
            .filter(|_| summary.processes.is_empty())
        {
            output::note(format_args!(
                "no collection of `{name}` is logged; leave out --process to see those of {} others",
                log.processes.len()
            ));
        }
        let written = output::write_page(
            self.output.as_deref(),
            output::format(self.format, self.output.as_deref()),
            &summary,
            || report::gc::page(&summary),
        );
        exit::after_gate(written, || self.gate(&summary))
    }

    fn gate(&self, summary: &Summary) -> Result<bool> {
        let mut passed = true;
        if let Some(limit) = self.fail_above {
            let share = summary.largest_pause_percent().context(
                "--fail-above needs the share of time in pauses, which this source does not record",
            )?;
            if share > limit {
                output::note(format_args!(
                    "a process was paused for {share:.2}% of the time, over the limit of {limit}%"
                ));
                passed = false;
            }
        }
        if let Some(limit) = self.fail_stall {
            // A trace with nothing of ART's in it may have been recorded without its category.
            let blind = summary.processes.is_empty() && summary.log.source != Source::Logcat;
            ensure!(
                summary.collections.is_some() && !blind,
                "--fail-stall needs collections, which this source does not record"
            );
            let longest = summary.longest_stall_ms();
            if longest > limit.as_nanos() as f64 / 1e6 {
                output::note(format_args!(
                    "a pause or wait took {longest:.3} ms, over the limit of {limit:?}"
                ));
                passed = false;
            }
        }
        ensure!(
            !passed
                || summary.log.damage.is_empty()
                || (self.fail_above, self.fail_stall) == (None, None),
            "the limit can't be checked, because collections may be missing: {}; restore the files, or record again",
            summary.log.damage.join("; ")
        );
        Ok(passed)
    }
}

fn read(path: &Path) -> Result<GcLog> {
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
    let lacks_references =
        |process: &Process| !process.collections.is_empty() && process.references.found.is_empty();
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
