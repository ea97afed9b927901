use super::destination;
use super::experiments::{Subject, Terminal};
use super::output::note;
use super::{ci, exit};
use crate::analysis::audit::Name;
use crate::config::budget::Limit;
use crate::report;
use crate::store::Folder;
use crate::workflow::audit;
use anyhow::Result;
use clap::ValueEnum;
use std::process::ExitCode;

/// Check that a build is incremental, cacheable and relocatable
///
/// Builds a copy of the working tree up to six times, with a private Gradle user home and build
/// cache, and ranks the work that was not avoided. A failed gate exits with 3; a first build that
/// fails, with 1.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof audit -- ./gradlew assemble
  gprof audit --experiment repeat --experiment relocate --fail-above 2s -- ./gradlew check")]
pub struct Args {
    /// Run only this experiment; repeat for more [default: all]
    #[arg(
        long = "experiment",
        value_name = "NAME",
        value_enum,
        value_delimiter = ','
    )]
    experiments: Vec<Name>,
    /// Fail if more than this of an experiment's build was avoidable: 2s or 5%
    #[arg(long, value_name = "LIMIT", value_parser = Limit::growth)]
    fail_above: Option<Limit>,
    #[command(flatten)]
    destination: destination::Flags,
    #[command(flatten)]
    files: destination::Files,
    #[command(flatten)]
    subject: Subject,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (destination, config) = (self.destination.check()?, self.subject.config()?);
        let chosen = match self.experiments.is_empty() {
            true => Name::value_variants(),
            false => &self.experiments,
        };
        let (request, names) = (
            self.subject.request(&config)?,
            chosen.iter().copied().collect(),
        );
        let mut audit = audit::run(&request, &names, &Terminal::default())?;
        if let Some(limit) = self.fail_above {
            audit.gate(limit);
        }
        // Only a project that is being recorded has later reports to tell.
        let folder = Folder::new(&config.profiler_output_location);
        if let Some(count) = audit.cache_problems().filter(|_| folder.path().is_dir())
            && let Err(error) = folder.note_cache_problems(&audit.tasks, count)
        {
            note(format!("{error:#}"));
        }
        let page = || report::audit::page(&audit);
        let files = self.files.write(&audit, |out| Ok(page().write_html(out)?));
        let written = destination.write(&audit, page);
        ci::summarise_page(page);
        ci::annotate(
            &config.project_root,
            report::audit::annotations(&audit).into_iter(),
        );
        if !destination.is_text_on_stdout() {
            audit
                .over_limit()
                .map(report::audit::over_limit)
                .for_each(note);
        }
        let code = exit::after_gate(files.and(written), || {
            Ok(audit.over_limit().next().is_none())
        })?;
        Ok(audit.first_build_ms.map_or(ExitCode::FAILURE, |_| code))
    }
}
