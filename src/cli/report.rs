use super::{destination, input, output, profiles};
use crate::analysis::attribute::Attribution;
use crate::analysis::explanation::Explanation;
use crate::config::Config;
use crate::report::{build, interactive};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

/// Say where a build's or sync's time went, and what to change
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof report
  gprof report 7 --open
  gprof report 7 --format json
  gprof report theirs.jfr")]
pub struct Args {
    /// A build's number or label, or a JFR or collapsed file [default: the latest build]
    #[arg(value_name = "BUILD")]
    build: Option<PathBuf>,
    #[command(flatten)]
    destination: destination::Flags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.destination.check()?;
        let (config, selection) = (Config::here()?, input::select(self.build.as_deref())?);
        output::refuse_to_overwrite(selection.files(), destination.path)?;
        let recorded = output::with_progress("Reading the recording", || {
            selection.load(&config.project_root)
        })?;
        let attribution = Attribution::new(&recorded);
        let report = Explanation::new(&attribution);
        destination.write_interactive(
            &report,
            || build::page(&report, &recorded.sources),
            |out| interactive::report::write(out, &attribution, &report, &profiles::rules()?),
        )?;
        selection.require_samples(&recorded)?;
        Ok(ExitCode::SUCCESS)
    }
}
