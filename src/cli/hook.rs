use crate::capture::{build_hook, sync};
use anyhow::Result;
use std::process::ExitCode;

/// What gprof's agents call from inside a daemon or an IDE
#[derive(clap::Args)]
pub struct Args {
    job: Job,
}

#[derive(Clone, clap::ValueEnum)]
enum Job {
    Build,
    Halt,
    Trigger,
    Sync,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        match self.job {
            Job::Build => build_hook::record(),
            Job::Halt => build_hook::halt(),
            Job::Trigger => sync::agent::relay_trigger(),
            Job::Sync => sync::server::serve()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
