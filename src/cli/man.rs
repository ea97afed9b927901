use super::Cli;
use super::output::note;
use anyhow::{Context, Result};
use clap::CommandFactory;
use std::path::PathBuf;
use std::process::ExitCode;

/// Write the manual pages, one for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gprof man ~/.local/share/man/man1 && man gprof-run")]
pub struct Args {
    /// Where the pages go
    folder: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let folder = self.folder.display();
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .with_context(|| format!("can't write in {folder}; name another folder"))?;
        note(format_args!("wrote the manual pages to {folder}"));
        Ok(ExitCode::SUCCESS)
    }
}
