use super::destination::{self, Destination, Format};
use super::exit::{self, Usage};
use super::{input, output, values};
use crate::android::frames::adb::{self, Poll};
use crate::android::frames::dump::Dumps;
use crate::android::frames::summary::{self, Comparison, Options, Summary};
use crate::formats::unpack;
use crate::report::frames::{Gate, Report, tsv};
use anyhow::{Context, Result};
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

/// Find janky frames in an Android app's `dumpsys gfxinfo`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  adb shell dumpsys gfxinfo com.example.app framestats | gprof frames
  gprof frames --package com.example.app --reset --duration 30s --format html -o frames.html
  gprof frames after.txt --baseline before.txt --fail-rise 2")]
pub struct Args {
    /// Dumps, merged with each frame counted once [default: standard input]
    #[arg(value_name = "FILE", conflicts_with = "Device")]
    files: Vec<PathBuf>,
    /// Include hidden windows
    #[arg(long)]
    all_windows: bool,
    /// Only windows whose name contains this, visible or not
    #[arg(long, value_name = "NAME", conflicts_with = "all_windows")]
    window: Option<String>,
    /// For dumps without deadlines, before Android 12 [default: inferred, or else 60]
    #[arg(long, value_name = "HZ", value_parser = refresh_rate)]
    refresh_rate: Option<f64>,
    #[command(flatten)]
    destination: destination::Flags<true>,

    /// Compare with this dump
    #[arg(long, value_name = "FILE", help_heading = "Comparing and gating")]
    baseline: Option<PathBuf>,
    /// Exit 3 when more than this share of the frames is janky, such as 5%
    #[arg(long, value_name = "PERCENT", value_parser = values::percent, help_heading = "Comparing and gating")]
    fail_above: Option<f64>,
    /// Exit 3 when the janky share is more than this many percentage points over the baseline's
    #[arg(long, value_name = "POINTS", value_parser = values::percent, requires = "baseline", help_heading = "Comparing and gating")]
    fail_rise: Option<f64>,

    #[command(flatten)]
    device: Device,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Polling a device")]
struct Device {
    /// Poll this app through adb, which keeps more than the 120 frames of one dump
    #[arg(long, value_name = "NAME", value_parser = adb::package_name)]
    package: Option<String>,
    /// How long to poll; Ctrl-C ends it sooner
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = values::duration, requires = "package")]
    duration: Duration,
    /// Time between polls
    #[arg(long, value_name = "TIME", default_value = "400ms", value_parser = values::duration, requires = "package")]
    interval: Duration,
    /// The device, as for `adb -s`
    #[arg(long, requires = "package")]
    serial: Option<String>,
    /// Clear the app's earlier frames and statistics first
    #[arg(long, requires = "package")]
    reset: bool,
    /// Also keep the dumps in this file, to read again or use as a baseline
    #[arg(long, value_name = "FILE", requires = "package")]
    save: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.destination.check()?;
        output::refuse_to_overwrite(self.files.iter().chain(&self.baseline), destination.path)?;
        destination::check_folder_of(self.device.save.as_deref())?;
        let options = Options {
            all_windows: self.all_windows,
            window: self.window.clone(),
            refresh_hz: self.refresh_rate,
        };
        let baseline = self
            .baseline
            .as_ref()
            .map(|path| read(std::slice::from_ref(path)))
            .transpose()?;
        let baseline = baseline
            .as_ref()
            .map(|dumps| summary::summarize(dumps, &options));
        let baseline = baseline.transpose().context("in the baseline")?;
        let dumps = match &self.device.package {
            Some(package) => self.device.poll(package)?,
            None if !self.files.is_empty() => read(&self.files)?,
            None if std::io::stdin().is_terminal() => {
                let usage = "give a dump, pipe in `adb shell dumpsys gfxinfo PACKAGE framestats`, or use --package";
                return Err(Usage(usage.to_owned()).into());
            }
            None => read(&["-".into()])?,
        };
        let mut summary = summary::summarize(&dumps, &options)?;
        let comparison = baseline
            .as_ref()
            .map(|baseline| summary.compared_with(baseline))
            .transpose()?;
        if let Some(baseline) = baseline {
            let own: Vec<_> = baseline
                .notes
                .iter()
                .filter(|note| !summary.notes.contains(note))
                .collect();
            summary
                .notes
                .extend(own.iter().map(|note| format!("Baseline: {note}")));
        }
        let gates = self.gates(&summary, comparison.as_ref());
        let report = Report {
            summary: &summary,
            comparison: comparison.as_ref(),
            gates: gates.as_deref().unwrap_or_default(),
        };
        exit::after_gate(write(destination, &report), || {
            let failed = Vec::from_iter(gates?.into_iter().filter(|gate| !gate.passed));
            failed.iter().map(Gate::words).for_each(output::note);
            Ok(failed.is_empty())
        })
    }

    fn gates(&self, summary: &Summary, comparison: Option<&Comparison>) -> Result<Vec<Gate>> {
        let mut gates = Vec::new();
        if let Some(limit) = self.fail_above {
            let share = summary
                .totals()
                .context("no frames to hold against --fail-above")?
                .janky_percent;
            let whose = if summary.windows.is_empty() {
                " in the device's summary"
            } else {
                ""
            };
            gates.push(Gate {
                passed: share <= limit,
                figure: format!("{share:.2}% of the frames{whose} are janky"),
                limit: format!("{limit}%"),
            });
        }
        if let Some((limit, comparison)) = self.fail_rise.zip(comparison) {
            let rise = comparison.janky_rise_points;
            let moved = if rise < 0.0 { "fell" } else { "rose" };
            gates.push(Gate {
                // A rise of exactly the limit can come out a rounding error above it.
                passed: rise <= limit + 1e-9,
                figure: format!("the janky share {moved} by {:.2} points", rise.abs()),
                limit: limit.to_string(),
            });
        }
        Ok(gates)
    }
}

impl Device {
    fn poll(&self, package: &str) -> Result<Dumps> {
        let Device {
            duration,
            interval,
            reset,
            ..
        } = *self;
        let poll = Poll {
            package,
            serial: self.serial.as_deref(),
            duration,
            interval,
            reset,
        };
        output::note(format_args!(
            "polling {package} for {duration:?}; use the app now (Ctrl-C ends it sooner)"
        ));
        let (mut dumps, mut saved) = (Dumps::default(), Vec::new());
        let failure = poll.run(|dump| {
            dumps.read(dump)?;
            if self.save.is_some() {
                saved.extend_from_slice(dump);
            }
            Ok(())
        })?;
        if let Some(failure) = failure {
            output::note(format_args!(
                "polling ended early; the frames so far are reported: {failure:#}"
            ));
        }
        if let Some(path) = &self.save {
            output::write_bytes(Some(path), |out| Ok(out.write_all(&saved)?))?;
        }
        Ok(dumps.sorted())
    }
}

fn write(destination: Destination, report: &Report) -> Result<()> {
    if destination.format != Format::Tsv {
        return destination.write(report, || report.page());
    }
    let summary = report.summary;
    if summary.windows.is_empty() || summary.skipped_rows > 0 {
        summary.notes.iter().for_each(output::note);
    }
    if summary.windows.len() > 1 {
        output::note(format_args!(
            "the rows of {} windows follow each other; --window picks one",
            summary.windows.len()
        ));
    }
    output::write_bytes(destination.path, |out| tsv::write(out, summary))
}

fn read(files: &[PathBuf]) -> Result<Dumps> {
    output::with_progress("Reading frames", || {
        let mut dumps = Dumps::default();
        for path in files {
            unpack::open(path, |dump| dumps.read(dump)).with_context(|| input::name(path))?;
        }
        Ok(dumps.sorted())
    })
}

fn refresh_rate(text: &str) -> Result<f64, String> {
    let hz = text
        .to_lowercase()
        .trim_end_matches("hz")
        .trim()
        .parse()
        .ok();
    hz.filter(|hz| (1.0..=1000.0).contains(hz))
        .ok_or("expected 1 to 1000, such as 90".to_owned())
}
