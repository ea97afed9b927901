use super::{Cli, output};
use anyhow::Result;
use clap::CommandFactory;
use std::process::ExitCode;

/// Print a completion script for your shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gprof completions zsh > ~/.zfunc/_gprof")]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        // The generator panics on a failed write, so it gets a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "gprof", &mut script);
        output::write_bytes(None, |out| Ok(out.write_all(&script)?))?;
        Ok(ExitCode::SUCCESS)
    }
}
