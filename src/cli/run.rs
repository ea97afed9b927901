use super::output::{note, with_progress};
use super::wrapped::Wrapped;
use crate::capture::run::{self, Recorded, Run};
use crate::report::terminal;
use anyhow::Result;
use std::io::ErrorKind;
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
            let (tasks, time) = (
                build.details().tasks.join(" "),
                terminal::duration(build.wall_ms() as f64),
            );
            note(format_args!(
                "Build {}  {tasks}  {}  {time}  in {}",
                build.number,
                build.outcome(),
                folder.path().display()
            ));
            build.details().notes.iter().for_each(note);
        }
    }
}
