use super::{destination, input, output};
use crate::analysis::attribute::Attribution;
use crate::analysis::what_if::{self, Question};
use crate::config::Config;
use crate::report;
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::ExitCode;

/// Predict a recorded build's time with other workers, cores or settings; runs nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof what-if
  gprof what-if --parallel --cores 16
  gprof what-if 7 --without :app:lint --without com.diffplug.spotless")]
pub struct Args {
    /// A build's number or label, or another .profiles folder [default: the latest build]
    #[arg(value_name = "BUILD")]
    build: Option<PathBuf>,
    /// With this org.gradle.workers.max
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    workers: Option<u32>,
    /// On a machine with this many cores
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    cores: Option<u32>,
    /// With this maxParallelForks on every test task
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    forks: Option<u32>,
    /// With org.gradle.parallel
    #[arg(long)]
    parallel: bool,
    /// With a hit of the configuration cache
    #[arg(long)]
    configuration_cache: bool,
    /// Without this task (a path or a name), plugin, script or transform; can be repeated
    #[arg(long, value_name = "OWNER")]
    without: Vec<String>,
    #[command(flatten)]
    destination: destination::Flags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.destination.check()?;
        let (config, selection) = (Config::here()?, input::select(self.build.as_deref())?);
        output::refuse_to_overwrite(selection.files(), destination.path)?;
        let change = Question {
            workers: self.workers,
            cores: self.cores,
            forks: self.forks,
            parallel: self.parallel,
            configuration_cache: self.configuration_cache,
            without: self.without,
        };
        let result = output::with_progress("Replaying the build", || {
            let recorded = selection.load(&config.project_root)?;
            selection.require_samples(&recorded)?;
            what_if::predict(&Attribution::new(&recorded), &change)
                .with_context(|| format!("can't replay {}", selection.name()))
        })?;
        destination.write(&result, || report::what_if::page(&result, &flags(&change)))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn flags(change: &Question) -> String {
    let flags = [
        change.workers.map(|count| format!("--workers {count}")),
        change.cores.map(|count| format!("--cores {count}")),
        change.forks.map(|count| format!("--forks {count}")),
        change.parallel.then(|| "--parallel".into()),
        (change.configuration_cache).then(|| "--configuration-cache".into()),
    ];
    let without = change
        .without
        .iter()
        .map(|name| format!("--without {name}"));
    Vec::from_iter(flags.into_iter().flatten().chain(without)).join(" ")
}
