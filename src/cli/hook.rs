use crate::capture::{build_hook, sync};
use crate::config::Config;
use crate::platform::signals;
use crate::store::Folder;
use crate::workflow::{history, push};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// What gprof's agents call from inside a daemon or an IDE
#[derive(clap::Args)]
pub struct Args {
    job: Job,
    #[arg(required_if_eq_any([("job", "history"), ("job", "push")]))]
    project: Option<PathBuf>,
    #[arg(required_if_eq("job", "push"))]
    build: Option<u32>,
}

#[derive(Clone, clap::ValueEnum)]
enum Job {
    Build,
    Halt,
    History,
    Push,
    Trigger,
    Sync,
}

impl Args {
    pub const BUILD: Self = Self {
        job: Job::Build,
        project: None,
        build: None,
    };

    pub fn run(self) -> Result<ExitCode> {
        forget_empty_variables();
        match self.job {
            Job::Build => build_hook::record(),
            Job::Halt => build_hook::halt(),
            Job::History => summarise(&self.project.unwrap_or_default())
                .inspect_err(|error| tracing::error!("{error:#}"))?,
            Job::Push => {
                push::background::push(&self.project.unwrap_or_default(), self.build.unwrap_or(0))
                    .inspect_err(|error| tracing::error!("{error:#}"))?
            }
            Job::Trigger => sync::agent::relay_trigger(),
            Job::Sync => sync::server::serve().inspect_err(|error| tracing::error!("{error:#}"))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn summarise(project: &Path) -> Result<()> {
    signals::detach_from_terminal();
    let config = Config::load(project)?;
    let folder = Folder::new(&config.profiler_output_location);
    history::update_and_retain(&folder, project, (config.keep, config.keep_size))
}

/// A daemon passes on a variable that only an earlier build's client had, with an empty value.
fn forget_empty_variables() {
    for (name, _) in std::env::vars_os().filter(|(_, value)| value.is_empty()) {
        if !name.as_encoded_bytes().contains(&b'=') {
            // SAFETY: no other thread has been started yet.
            unsafe { std::env::remove_var(name) };
        }
    }
}
