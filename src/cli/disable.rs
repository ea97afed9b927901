use super::gradle_home::GradleHomeOption;
use super::output::note;
use crate::capture::recovery;
use crate::config::{self, Config, project};
use crate::platform::paths;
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
        let here = project::root(&paths::normalized(&std::env::current_dir()?));
        let mut roots = home.enabled_projects();
        roots.retain(|root| self.all || Some(root) == here.as_ref() || !root.is_dir());
        let mut outputs = home.output_folders();
        let mut left = Vec::new();
        let uninstalled = home.disable(&roots)?;
        for root in &roots {
            note(format_args!("disabled {}", root.display()));
            // No later build will come to stop a profiler that was left running.
            let config = Config::load(root).unwrap_or_else(|_| Config::defaults(root));
            if root.is_dir() {
                recovery::recover(&config.profiler_output_location, None);
            }
            left.push(config.profiler_output_location);
        }
        if uninstalled {
            note(format_args!(
                "removed {}; Gradle will rebuild its configuration caches once",
                home.init_script().display()
            ));
        } else if roots.is_empty() {
            note("nothing to disable here; `gprof status` lists the enabled projects");
        }
        if uninstalled {
            left.append(&mut outputs);
        }
        left.sort();
        left.dedup();
        for folder in left.iter().filter(|folder| folder.is_dir()) {
            let consequence = match uninstalled {
                true => {
                    "Gradle's file trees now see it, so delete or move it if a task takes its parent as input"
                }
                false => "delete it when you no longer need them",
            };
            note(format_args!(
                "the profiles stay in {}; {consequence}",
                folder.display()
            ));
        }
        if let Some(cache) = config::cache_folder().filter(|cache| uninstalled && cache.is_dir()) {
            note(format_args!("the downloads stay in {}", cache.display()));
        }
        Ok(ExitCode::SUCCESS)
    }
}
