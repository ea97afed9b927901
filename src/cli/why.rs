use super::output::{self, note};
use super::{destination, input};
use crate::analysis::attribute::Attribution;
use crate::analysis::why::Why;
use crate::config::{self, Config};
use crate::report::why::page;
use crate::store::ShareKey;
use crate::workflow::why;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::process::ExitCode;

/// Say why tasks ran again or missed the cache, and what followed from each
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof why
  gprof why --task :app:test
  gprof why --against ~/Downloads/ci-profiles")]
pub struct Args {
    /// A build's number or label, another .profiles folder or an archive [default: the latest build]
    #[arg(value_name = "BUILD")]
    build: Option<PathBuf>,
    /// The build to compare with [default: for each task, the latest earlier build that had it]
    #[arg(long, value_name = "OTHER")]
    against: Option<PathBuf>,
    /// Explain this task alone, with every input that changed
    #[arg(long, value_name = "PATH")]
    task: Option<String>,
    /// The key that an archive was shared with [default: that of `gprof share`]
    #[arg(long, value_name = "FILE", requires = "against")]
    key: Option<PathBuf>,
    #[command(flatten)]
    destination: destination::Flags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.destination.check()?;
        let (config, path) = (Config::here()?, destination.path);
        let load = |argument| -> Result<_> {
            let selection = input::select(argument)?;
            output::refuse_to_overwrite(selection.files(), path)?;
            let load = || selection.load(&config.project_root);
            let recorded = output::with_progress("Reading the recording", load)?;
            recorded.warnings.iter().for_each(note);
            Ok((recorded, selection.name()))
        };
        let (recorded, name) = load(self.build.as_deref())?;
        let (mut against, mut other_name) = (None, None);
        if let Some(argument) = &self.against {
            let (other, own_name) = load(Some(argument))?;
            let is_elsewhere = argument.is_dir();
            let named = other_name.insert(match is_elsewhere {
                true => format!("{own_name} of {}", argument.display()),
                false => own_name,
            });
            against = Some(why::comparable(
                (&recorded, &name),
                (other, named),
                &config.project_root,
                || self.secret(),
            )?);
        }
        let task = self
            .task
            .as_ref()
            .map(|typed| why::task_path(&recorded, typed));
        let answer = Why::new(
            &Attribution::new(&recorded),
            against.as_ref(),
            task.transpose()?.as_deref(),
        );
        destination.write(&answer, || {
            page(&answer, other_name.as_deref(), &recorded.sources)
        })?;
        Ok(ExitCode::SUCCESS)
    }

    fn secret(&self) -> Result<String> {
        let file = (self.key.clone().or_else(config::share_key_file)).context("HOME is not set")?;
        ensure!(file.is_file(), "{} is missing", file.display());
        Ok(ShareKey::open(&file)?.secret)
    }
}
