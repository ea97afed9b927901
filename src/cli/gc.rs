use super::{destination, exit, input, output, values};
use crate::{analysis, report, workflow};
use anyhow::Result;
use std::path::PathBuf;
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
    #[command(flatten)]
    destination: destination::Flags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.destination.check()?;
        let selection = input::select(self.source.as_deref())?;
        output::refuse_to_overwrite(selection.files(), destination.path)?;
        let log = output::with_progress("Reading collections", || workflow::gc::read(&selection))?;
        let summary = analysis::gc::summarize(&log, self.process.as_deref())?;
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
        let written = destination.write(&summary, || report::gc::page(&summary));
        exit::after_gate(written, || {
            let breaches = workflow::gc::check(&summary, self.fail_above, self.fail_stall)?;
            breaches.iter().for_each(output::note);
            Ok(breaches.is_empty())
        })
    }
}
