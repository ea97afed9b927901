use super::output::{self, note, with_progress};
use super::{destination, exit::Usage, input};
use crate::analysis::anonymise::{Aliases, anonymise};
use crate::config::{self, Config};
use crate::formats::archive;
use crate::report::terminal::plural;
use crate::store::ShareKey;
use anyhow::{Context, Result};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Pack a build for a bug report, without its private names
///
/// Frames of Gradle, the JDK and known public plugins stay. All other names become aliases, and no
/// source line goes in. `gprof report` and `gprof diff` open the archive.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gprof share 7 -o slow-sync.zip")]
pub struct Args {
    /// A build's number or label, or a JFR or collapsed file [default: the latest build]
    #[arg(value_name = "BUILD")]
    build: Option<PathBuf>,
    /// The archive to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The file that keeps aliases stable and says what each stands for [default: ~/.local/share/gprof/share-key.tsv]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        destination::check_name(
            Some(&self.output),
            &["zip"],
            "share writes an archive; name a .zip file",
        )?;
        if self.output == Path::new("-") && io::stdout().is_terminal() {
            return Err(Usage("an archive is binary; give -o a file".into()).into());
        }
        let (config, selection) = (Config::here()?, input::select(self.build.as_deref())?);
        let recorded = with_progress("Reading the recording", || {
            selection.load(&config.project_root)
        })?;
        recorded.warnings.iter().for_each(note);

        let key_file = self
            .key
            .or_else(config::share_key_file)
            .context("set HOME, or name a file with --key")?;
        let key = ShareKey::open(&key_file)?;
        output::refuse_to_overwrite(
            selection.files().iter().chain([&key_file]),
            Some(&self.output),
        )?;
        let mut aliases = Aliases::new(&key.secret);
        with_progress("Writing the archive", || {
            for class in selection.declared_classes(&config.project_root) {
                aliases.own_classes.add(&class);
            }
            let shared = anonymise(&recorded, &mut aliases);
            key.add(&aliases.given)?;
            output::write_bytes(Some(&self.output), |out| {
                archive::write(out, &shared, !recorded.is_whole())
            })
        })?;
        note(format_args!(
            "wrote {}, with {} replaced; `gprof report` on it shows what others will see\nThe key is {}. Keep it to yourself.",
            self.output.display(),
            plural(aliases.given.len(), "name"),
            key_file.display()
        ));
        Ok(ExitCode::SUCCESS)
    }
}
