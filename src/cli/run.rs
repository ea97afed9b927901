use super::output::{columns, note, with_progress};
use super::profiles::same_file;
use super::wrapped::Wrapped;
use crate::analysis::{attribute::Attribution, report::Report};
use crate::capture::run::{self, Recorded, Run};
use crate::config::Config;
use crate::report::build::write_summary as write_top;
use crate::report::terminal::inert;
use crate::store::{Build, Folder};
use anyhow::Result;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

/// Profile the builds that one command or script runs
///
/// The command keeps its terminal, input and arguments, and gprof exits as it did.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gprof run --label before -- ./gradlew assemble")]
pub struct Args {
    #[command(flatten)]
    wrapped: Wrapped,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut command = self.wrapped.command();
        // Trouble with profiling must not keep the command from running.
        let prepared = self
            .wrapped
            .prepare()
            .and_then(|()| Run::new(self.wrapped.label.as_deref()));
        let run = prepared
            .inspect_err(|error| note(format_args!("no profile: {error:#}")))
            .ok();
        run.iter().for_each(|run| run.mark(&mut command));
        let exit = match run::execute(&mut command) {
            Ok(exit) => exit,
            Err(error) => {
                note(format_args!(
                    "error: can't run {}: {error}",
                    command.get_program().display()
                ));
                return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound {
                    127
                } else {
                    126
                }));
            }
        };
        if let Some(run) = run {
            self.summarise(with_progress("Waiting for the profile", || {
                run.collect(&exit)
            }));
        }
        Ok(ExitCode::from(exit.code))
    }

    fn summarise(&self, recorded: Recorded) {
        recorded.warnings.iter().for_each(note);
        if let (false, Ok(home)) = (recorded.saw_gradle, self.wrapped.gradle().home()) {
            note(format_args!(
                "no profile: no Gradle build ran with the user home {}; if the command uses another, set GRADLE_USER_HOME",
                home.path().display()
            ));
        }
        for (folder, build) in &recorded.builds {
            // With stderr closed there is no one left to tell.
            let _ = write_summary(folder, build);
        }
    }
}

fn write_summary(folder: &Folder, build: &Build) -> Result<()> {
    let config = Config::here().ok();
    let root = config
        .as_ref()
        .map_or(Path::new("."), |config| &config.project_root);
    let recorded = with_progress("Reading the recording", || build.load(root));
    let report = Report::new(&Attribution::new(&recorded));
    report.notes.iter().for_each(note);
    report
        .missed
        .iter()
        .for_each(|missed| note(format_args!("not recorded: {missed}")));
    let mut out = anstream::stderr().lock();
    writeln!(out)?;
    write_top(&mut out, &report, &recorded.sources, columns(None))?;
    // A number finds the build only from inside its own project.
    let argument = match config
        .is_some_and(|config| same_file(&config.profiler_output_location, folder.path()))
    {
        true => build.number.to_string(),
        false => {
            shlex::try_quote(&build.recordings[0].path("details").to_string_lossy())?.into_owned()
        }
    };
    writeln!(
        out,
        "\nThe files are in {}",
        inert(&folder.path().to_string_lossy())
    )?;
    Ok(writeln!(
        out,
        "Open the whole report: gprof report {} --open",
        inert(&argument)
    )?)
}
