//! What `audit` and `tune` share: the command to experiment on, and telling how it is going.

use super::exit::Usage;
use super::output::{note, with_progress};
use crate::capture::gradle_command::GradleCommand;
use crate::config::{Config, project};
use crate::platform::paths;
use crate::workflow::experiment::{Outcome, Progress, Request};
use anyhow::{Context, Result};
use std::ffi::OsString;

#[derive(clap::Args)]
pub struct Subject {
    /// gradle or gradlew, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Subject {
    pub fn config(&self) -> Result<Config> {
        let named = GradleCommand::parse(&self.command)
            .project_folder
            .unwrap_or(".".into());
        let folder =
            paths::canonical(&named).with_context(|| format!("can't open {}", named.display()))?;
        let no_build = || {
            Usage(format!(
                "there is no Gradle build in or above {}",
                folder.display()
            ))
        };
        Config::load(&project::root(&folder).ok_or_else(no_build)?)
    }

    pub fn request<'a>(&'a self, config: &'a Config) -> Request<'a> {
        Request {
            command: &self.command,
            project_root: &config.project_root,
            profiles: &config.profiler_output_location,
            environment: recording_settings(config),
        }
    }
}

/// An experiment needs each build's tasks, whatever `gprof.toml` says.
fn recording_settings(config: &Config) -> Vec<(OsString, OsString)> {
    let fixed = [
        ("TIMELINE", "true"),
        ("FINGERPRINTS", "true"),
        ("BACKEND", "auto"),
        ("KEEP", "0"),
        ("KEEP_SIZE", "0"),
    ];
    // A path from the project's root may lead nowhere from a copy.
    let tools = [
        ("ASYNC_PROFILER_LOCATION", &config.async_profiler_location),
        ("JATTACH_LOCATION", &config.jattach_location),
    ];
    let tools = tools
        .into_iter()
        .filter_map(|(key, path)| Some((key, path.as_ref()?.into())));
    let all = fixed
        .map(|(key, value)| (key, OsString::from(value)))
        .into_iter()
        .chain(tools);
    all.map(|(key, value)| (format!("GPROF_{key}").into(), value))
        .collect()
}

impl Progress for Subject {
    fn during<T>(&self, step: &str, work: impl FnOnce() -> T) -> T {
        with_progress(step, work)
    }

    fn finished(&self, step: &str, outcome: &Outcome) {
        outcome.warnings.iter().for_each(note);
        let result = if outcome.code == 0 { "built" } else { "failed" };
        note(format_args!("{step}: {result}"));
    }

    fn note(&self, text: &str) {
        note(text);
    }
}
