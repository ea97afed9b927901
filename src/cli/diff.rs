use super::destination::{self, Format};
use super::exit::{self, Usage};
use super::output::{self, note};
use super::{ci, profiles};
use crate::analysis::diff::Diff;
use crate::analysis::flames::Flames;
use crate::config::Config;
use crate::config::budget::{Budgets, Limit};
use crate::report;
use crate::store::{Folder, Runs, Selection};
use crate::workflow::compare;
use anyhow::{Context, Result};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Compare two builds or benchmarks, name what changed, and fail if it is too much
///
/// Each side is a build's number, a label, a folder of profiles (its latest label, else its latest
/// build), a shared archive, or a JFR or collapsed file. The [budget] of gprof.toml applies too.
/// A failed gate exits with 3; a side that can't be read, with 1.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof diff 6 7
  gprof diff main feature --open
  gprof diff baseline/ .profiles --fail-above 5% --html diff.html")]
pub struct Args {
    /// What to compare with
    base: PathBuf,
    /// What may have changed
    new: PathBuf,
    /// Fail if the build got slower by more than this: 5% or 2s
    #[arg(long, value_name = "LIMIT", value_parser = Limit::growth)]
    fail_above: Option<Limit>,
    /// Ignore the budgets of gprof.toml
    #[arg(long)]
    no_budgets: bool,
    #[command(flatten)]
    destination: destination::Flags,
    #[command(flatten)]
    files: destination::Files,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.destination.check()?;
        if [&self.base, &self.new]
            .iter()
            .all(|side| *side == Path::new("-"))
        {
            return Err(Usage("only one side can be standard input".into()).into());
        }
        let config = Config::here()?;
        let draws = destination.format == Format::Html || self.files.html.is_some();
        let (diff, flames) = self.compare(&config, destination.path, draws)?;
        let page = || report::diff::page(&diff);
        let html = |out: &mut dyn Write| report::diff::write_html(out, &diff, &flames);
        let files = self.files.write(&diff, html);
        let written = destination.write_interactive(&diff, page, html);
        ci::summarise_page(page);
        ci::annotate(&config.project_root, report::diff::annotations(&diff));
        if !destination.is_text_on_stdout() {
            diff.failures().map(report::diff::failure).for_each(note);
        }
        exit::after_gate(files.and(written), || Ok(diff.failures().next().is_none()))
    }

    fn compare(
        &self,
        config: &Config,
        path: Option<&Path>,
        draws: bool,
    ) -> Result<(Diff, [Flames; 2])> {
        let (folder, rules) = (
            Folder::new(&config.profiler_output_location),
            profiles::rules()?,
        );
        let mut warnings = Vec::new();
        let base = folder
            .runs(&self.base, &mut warnings)
            .context("no baseline");
        let new = folder.runs(&self.new, &mut warnings);
        let (base, new) = base
            .and_then(|base| Ok((base, new?)))
            .inspect_err(|_| warnings.iter().for_each(note))?;
        let selections = base.runs.iter().chain(&new.runs).flatten();
        output::refuse_to_overwrite(selections.flat_map(Selection::files), path)?;
        let measure = |side: &Runs| {
            let mut flames = Flames::default();
            let read = || {
                compare::measure(
                    &side.runs,
                    &config.project_root,
                    &rules,
                    draws.then_some(&mut flames),
                )
            };
            let message = format!("Reading {}", report::terminal::inert(&side.name));
            let mut runs = output::with_progress(&message, read)?;
            runs[0].damage.extend(side.damage.iter().cloned());
            anyhow::Ok((runs, flames))
        };
        let ((mut before, base_flames), (mut after, new_flames)) =
            (measure(&base)?, measure(&new)?);
        let mut budgets = match self.no_budgets {
            true => Budgets::default(),
            false => config.budget.clone(),
        };
        budgets.total = self.fail_above.or(budgets.total);
        let mut diff = Diff::new([&base.name, &new.name], [&mut before, &mut after], &budgets)?;
        diff.warnings
            .extend(warnings.iter().map(|warning| format!("{warning}.")));
        Ok((diff, [base_flames, new_flames]))
    }
}
