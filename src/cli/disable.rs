use super::gradle_home::GradleHomeOption;
use super::output::note;
use crate::capture::recovery;
use crate::config::{Config, project};
use anyhow::Result;
use std::process::ExitCode;

/// Stop profiling this project
///
/// The init script is removed with the last project. Recorded profiles stay.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gprof disable --all")]
pub struct Args {
    /// Stop profiling every project
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    home: GradleHomeOption,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let home = self.home.gradle().home()?;
        let here = project::root(&std::env::current_dir()?);
        let mut roots = home.enabled_projects();
        roots.retain(|root| self.all || Some(root) == here.as_ref() || !root.is_dir());
        let uninstalled = home.disable(&roots)?;
        for root in &roots {
            note(format_args!("disabled {}", root.display()));
            // No later build will come to stop a profiler that was left running.
            let config = Config::load(root).unwrap_or_else(|_| Config::defaults(root));
            if root.is_dir() {
                recovery::recover(&config.profiler_output_location, None);
            }
        }
        if uninstalled {
            note(format_args!(
                "removed {}; Gradle will rebuild its configuration caches once",
                home.init_script().display()
            ));
        } else if roots.is_empty() {
            note("nothing to disable here; `gprof status` lists the enabled projects");
        }
        Ok(ExitCode::SUCCESS)
    }
}
