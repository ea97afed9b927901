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
        // The generator would offer hidden commands too.
        let all = Cli::command();
        let mut shown = clap::Command::new("gprof")
            .version(env!("CARGO_PKG_VERSION"))
            .args(all.get_arguments())
            .subcommands(all.get_subcommands().filter(|one| !one.is_hide_set()));
        // The generator panics on a failed write, so it gets a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut shown, "gprof", &mut script);
        output::write_bytes(None, |out| Ok(out.write_all(&script)?))?;
        Ok(ExitCode::SUCCESS)
    }
}
