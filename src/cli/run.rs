use super::output::{self, columns, note, with_progress};
use super::wrapped::{Wrapped, argument_for};
use super::{ci, destination, profiles};
use crate::analysis::{attribute::Attribution, explanation::Explanation};
use crate::capture::profiler_output;
use crate::capture::run::{self, Exit, Run};
use crate::config::Config;
use crate::platform::signals;
use crate::report::github::Annotation;
use crate::report::page::{Block, Page};
use crate::report::{build, interactive};
use crate::store::{Build, Folder};
use anyhow::Result;
use std::io::ErrorKind;
use std::process::ExitCode;

/// Profile the builds that one command or script runs
///
/// The command keeps its terminal, input and arguments, and gprof exits as it did. Of several
/// builds, --json and --html get the last.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof run --label before -- ./gradlew assemble
  gprof run --html report.html --json report.json -- ./gradlew check")]
pub struct Args {
    #[command(flatten)]
    files: destination::Files,
    /// Exit with 1 if the command succeeds but its profile or a report is missing
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    wrapped: Wrapped,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut command = self.wrapped.command();
        // Trouble with profiling must not keep the command from running.
        let run = (self.wrapped.prepare())
            .and_then(|()| Run::new(self.wrapped.label.as_deref()))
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
        signals::stop_forwarding();
        // A panic while reading the profile prints its message, and must not change the exit code.
        let report =
            std::panic::AssertUnwindSafe(|| run.is_some_and(|run| self.report(run, &exit)));
        let is_whole = std::panic::catch_unwind(report).unwrap_or(false);
        if self.strict && !is_whole && exit.code == 0 {
            note("error: the command succeeded, but --strict asks for a whole profile too");
            return Ok(ExitCode::FAILURE);
        }
        Ok(signals::exit_as_command(exit.code))
    }

    /// Returns whether every build has its samples and its reports.
    fn report(&self, run: Run, exit: &Exit) -> bool {
        let recorded = with_progress("Waiting for the profile", || run.collect(exit));
        recorded.warnings.iter().for_each(note);
        if !recorded.saw_gradle {
            note(format_args!(
                "no profile: {}",
                self.wrapped.why_no_build(&recorded)
            ));
        }
        let mut is_whole = !recorded.builds.is_empty() && recorded.warnings.is_empty();
        for (number, (folder, build)) in (1..).zip(&recorded.builds) {
            is_whole &= self.report_build(folder, build, number == recorded.builds.len());
            if let Err(error) = crate::capture::push::start(folder, build.number) {
                note(format_args!("{error:#}"));
            }
        }
        is_whole
    }

    fn report_build(&self, folder: &Folder, build: &Build, is_last: bool) -> bool {
        let config = self.wrapped.config().or_else(|_| Config::here());
        let here = config.map_or(".".into(), |config| config.project_root);
        let root = folder.project_root().unwrap_or(&here);
        let recorded = with_progress("Reading the recording", || build.load(root));
        let attribution = Attribution::new(&recorded);
        let report = Explanation::new(&attribution);
        report.notes.iter().for_each(note);
        (report.missed.iter()).for_each(|missed| note(format_args!("not recorded: {missed}")));
        tell_summary(folder, build, build::summary(&report, &recorded.sources));
        let files = || {
            self.files.write(&report, |out| {
                interactive::report::write(out, &attribution, &report, &profiles::rules()?)
            })
        };
        let written = [
            ci::summarise(|| build::page(&report, &recorded.sources)),
            if is_last { files() } else { Ok(()) },
        ];
        ci::annotate(root, report.findings.iter().map(Annotation::of_finding));
        let errors = written.into_iter().filter_map(Result::err);
        let errors = errors
            .inspect(|error| note(format_args!("{error:#}")))
            .count();
        let is_empty = |note: &String| note.starts_with(profiler_output::EMPTY);
        errors == 0 && recorded.warnings.is_empty() && !build.details().notes.iter().any(is_empty)
    }
}

fn tell_summary(folder: &Folder, build: &Build, mut page: Page) {
    let details = build.recordings[0].path("details");
    let argument = argument_for(folder, &build.number.to_string(), &details);
    page.blocks.push(Block::Lines(vec![
        format!("The files are in {}", folder.path().display()),
        format!("Open the whole report: gprof report {argument} --open"),
    ]));
    output::tell(format!("\n{}", page.text(columns(None))).into());
}
