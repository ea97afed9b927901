use super::gradle_home::GradleHomeOption;
use super::output::{note, with_progress};
use crate::capture::profiler::Profiler;
use crate::capture::status::Status;
use crate::config::{Config, project};
use crate::platform::files;
use anyhow::{Context, Result};
use std::path::Path;
use std::process::ExitCode;

/// Profile every later build and IDE sync of this project
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gprof enable && ./gradlew assemble && gprof report")]
pub struct Args {
    #[command(flatten)]
    home: GradleHomeOption,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let here = std::env::current_dir()?;
        let root = project::root(&here).with_context(|| {
            let here = here.display();
            format!(
                "{here} is in no Gradle project; run this where settings.gradle or build.gradle is"
            )
        })?;
        let (config, gradle) = (Config::load(&root)?, self.home.gradle());
        let profiler = Profiler::new(&config)?;
        with_progress("Fetching async-profiler", || profiler.prepare(&gradle))
            .iter()
            .for_each(note);
        let home = gradle.home()?;
        if home.enable(&root)? {
            note(format_args!(
                "installed {}; Gradle will rebuild its configuration caches once",
                home.init_script().display()
            ));
        }
        let output = config.profiler_output_location.display();
        note(format_args!(
            "enabled {}; each build now leaves a profile in {output}",
            root.display()
        ));
        if let Some(shared) = std::env::current_exe()?.ancestors().find(is_open_to_all) {
            note(format_args!(
                "builds will run this binary, and anyone can put another in {} once it is gone; move it, and run `gprof enable` again",
                shared.display()
            ));
        }
        profiler.parameters.notes.iter().for_each(note);
        Status::of(&gradle, &here)?.problems.iter().for_each(note);
        Ok(ExitCode::SUCCESS)
    }
}

fn is_open_to_all(path: &&Path) -> bool {
    path.metadata()
        .is_ok_and(|found| files::is_writable_by_all(&found))
}
