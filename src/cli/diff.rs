use super::exit::{self, Usage};
use super::output::{self, PageFormat, note};
use super::{browser, ci, profiles};
use crate::analysis::attribute::Attribution;
use crate::analysis::diff::Diff;
use crate::analysis::measured::Measured;
use crate::analysis::sanitize::Rules;
use crate::config::Config;
use crate::config::budget::{Budgets, Limit};
use crate::profile::Profile;
use crate::report::{self, json};
use crate::store::{Folder, Runs, Selection};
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
    /// [default: as the output's name suggests, else text]
    #[arg(long, value_enum, default_value_if("open", "true", "html"))]
    format: Option<PageFormat>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show the HTML report in a browser
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    files: output::Files,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        if self.open && (self.format() != PageFormat::Html || self.output == Some("-".into())) {
            return Err(Usage("--open needs the HTML format, and a file to write".into()).into());
        }
        if [&self.base, &self.new]
            .iter()
            .all(|side| *side == Path::new("-"))
        {
            return Err(Usage("only one side can be standard input".into()).into());
        }
        let config = Config::here()?;
        let (diff, flames) = self.compare(&config)?;
        let page = || report::diff::page(&diff);
        let html = |out: &mut dyn Write| report::diff::write_html(out, &diff, &flames);
        let files = self.files.write(|out| Ok(json::write(out, &diff)?), html);
        let path = self.output.as_deref();
        let written = match self.format() {
            PageFormat::Html if self.open => {
                browser::show(path, &config.profiler_output_location, html)
            }
            PageFormat::Html => output::write_bytes(path, html),
            format => output::write_page(path, format, &diff, page),
        };
        ci::summarise(|out| page().write_markdown(out))
            .unwrap_or_else(|error| note(format_args!("{error:#}")));
        ci::annotate(&config.project_root, report::diff::annotations(&diff));
        if self.format() != PageFormat::Text || path.is_some() {
            diff.failures().map(report::diff::failure).for_each(note);
        }
        exit::after_gate(files.and(written), || Ok(diff.failures().next().is_none()))
    }

    fn format(&self) -> PageFormat {
        output::format(self.format, self.output.as_deref())
    }

    fn compare(&self, config: &Config) -> Result<(Diff, [Profile; 2])> {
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
        output::refuse_to_overwrite(
            selections.flat_map(Selection::files),
            self.output.as_deref(),
        )?;
        let (mut before, base_flames) = self.measure(&base, config, &rules)?;
        let (mut after, new_flames) = self.measure(&new, config, &rules)?;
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

    /// Only one recording is in memory at a time.
    fn measure(
        &self,
        side: &Runs,
        config: &Config,
        rules: &Rules,
    ) -> Result<(Vec<Measured>, Profile)> {
        let draws = self.format() == PageFormat::Html || self.files.html.is_some();
        let (mut runs, mut flames) = (Vec::new(), Profile::default());
        output::with_progress(
            &format!("Reading {}", report::terminal::inert(&side.name)),
            || {
                for builds in &side.runs {
                    let mut run = Measured::default();
                    for build in builds {
                        let recorded = build.load(&config.project_root)?;
                        run.add(
                            &Attribution::new(&recorded),
                            rules,
                            draws.then_some(&mut flames),
                        );
                    }
                    runs.push(run);
                }
                runs[0].damage.extend(side.damage.iter().cloned());
                Ok((runs, flames))
            },
        )
    }
}
