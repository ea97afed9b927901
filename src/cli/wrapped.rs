//! What the commands that wrap another command share: its options, and getting Gradle ready.

use super::exit::Usage;
use super::output::{note, with_progress};
use crate::capture::gradle_command::GradleCommand;
use crate::capture::profiler::Profiler;
use crate::capture::status::predecessor_warning;
use crate::config::{BackendChoice, Config, project};
use anyhow::Result;
use clap::ValueEnum;
use std::ffi::OsString;
use std::process::Command;

#[derive(clap::Args)]
pub struct Wrapped {
    /// Name the builds, so that they can be compared later and are never deleted
    #[arg(long, value_parser = label)]
    pub label: Option<String>,
    /// Which profiler records
    #[arg(long, value_enum)]
    backend: Option<BackendChoice>,
    /// The command or script that runs Gradle, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    words: Vec<OsString>,
}

impl Wrapped {
    pub fn gradle(&self) -> GradleCommand {
        GradleCommand::parse(&self.words)
    }

    /// Flags reach the hook as variables, which rank just below them.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        let backend = self.backend.and_then(|backend| backend.to_possible_value());
        command.envs(backend.map(|backend| ("GPROF_BACKEND", backend.get_name().to_owned())));
        command
    }

    /// Installs the init script and fetches async-profiler, where they are missing.
    pub fn prepare(&self) -> Result<()> {
        let gradle = self.gradle();
        let home = gradle.home()?;
        if home.install()? {
            note(format_args!(
                "installed {}, which leaves other builds alone; `gprof disable` removes it",
                home.init_script().display()
            ));
        }
        gradle
            .home_warning()
            .iter()
            .chain(&predecessor_warning(&home))
            .for_each(note);
        // The build itself says what is wrong with a configuration, in its one line.
        if let Ok(config) = self.config()
            && let Ok(profiler) = Profiler::new(&config)
        {
            with_progress("Fetching async-profiler", || profiler.prepare(&gradle))
                .iter()
                .for_each(note);
        }
        Ok(())
    }

    pub fn config(&self) -> Result<Config> {
        let folder = self
            .gradle()
            .project_folder
            .unwrap_or(".".into())
            .canonicalize()?;
        let mut config = Config::load(&project::root(&folder).unwrap_or(folder))?;
        config.backend = self.backend.unwrap_or(config.backend);
        Ok(config)
    }
}

fn label(text: &str) -> Result<String, Usage> {
    let text = text.trim();
    match text.is_empty()
        || text == "-"
        || text.contains(char::is_control)
        || text.parse::<u32>().is_ok()
    {
        true => Err(Usage(
            "a label is one line of text, and not a number: that names a build".into(),
        )),
        false => Ok(text.into()),
    }
}
