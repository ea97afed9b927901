use super::exit::Usage;
use super::output::{self, PageFormat};
use super::{browser, input, profiles};
use crate::analysis::attribute::Attribution;
use crate::analysis::report::Report;
use crate::config::Config;
use crate::report::{build, html, json};
use anyhow::Result;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

/// Say where a build's or sync's time went, and what to change
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof report
  gprof report 7 --open
  gprof report 7 --format json
  gprof report theirs.jfr")]
pub struct Args {
    /// A build's number or label, or a JFR or collapsed file [default: the latest build]
    #[arg(value_name = "BUILD")]
    build: Option<PathBuf>,
    /// [default: as the output's name suggests, else text]
    #[arg(long, value_enum, default_value_if("open", "true", "html"))]
    format: Option<PageFormat>,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show the HTML report in a browser
    #[arg(long)]
    open: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let format = output::format(self.format, self.output.as_deref());
        if self.open && (format != PageFormat::Html || self.output == Some("-".into())) {
            return Err(Usage("--open needs the HTML format, and a file to write".into()).into());
        }
        let (config, selection) = (Config::here()?, input::select(self.build.as_deref())?);
        output::refuse_to_overwrite(selection.files(), self.output.as_deref())?;
        let recorded = output::with_progress("Reading the recording", || {
            selection.load(&config.project_root)
        })?;
        let attribution = Attribution::new(&recorded);
        let (report, path) = (Report::new(&attribution), self.output.as_deref());
        match format {
            PageFormat::Html => {
                let rules = profiles::rules()?;
                let page =
                    |out: &mut dyn Write| html::report::write(out, &attribution, &report, &rules);
                match self.open {
                    true => browser::show(path, &config.profiler_output_location, page),
                    false => output::write_bytes(path, page),
                }
            }
            PageFormat::Text => output::write_text(path, |out| {
                Ok(build::write_text(
                    out,
                    &report,
                    &recorded.sources,
                    output::columns(path),
                )?)
            }),
            PageFormat::Json => output::write_bytes(path, |out| Ok(json::write(out, &report)?)),
            PageFormat::Markdown => {
                output::write_text(path, |out| Ok(build::write_markdown(out, &report)?))
            }
        }?;
        selection.require_samples(&recorded)?;
        Ok(ExitCode::SUCCESS)
    }
}
