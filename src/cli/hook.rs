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
        forget_empty_variables();
        match self.job {
            Job::Build => build_hook::record(),
            Job::Halt => build_hook::halt(),
            Job::Trigger => sync::agent::relay_trigger(),
            Job::Sync => sync::server::serve().inspect_err(|error| tracing::error!("{error:#}"))?,
        }
        Ok(ExitCode::SUCCESS)
    }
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
