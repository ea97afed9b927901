//! The command line: one thin file per command.

mod art_profile;
mod completions;
mod convert;
pub mod exit;
mod frames;
mod gc;
mod input;
mod output;
mod values;

use anyhow::Result;
use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// Tells you why your Gradle build or IDE sync is slow
#[derive(Parser)]
#[command(name = "gprof", version, max_term_width = 100)]
#[command(after_help = "Example:\n  gprof run -- ./gradlew assemble")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Gc(gc::Args),
    Frames(frames::Args),
    ArtProfile(art_profile::Args),
    Convert(convert::Args),
    Completions(completions::Args),
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Gc(args) => args.run(),
            Command::Frames(args) => args.run(),
            Command::ArtProfile(args) => args.run(),
            Command::Convert(args) => args.run(),
            Command::Completions(args) => args.run(),
        }
    }
}
