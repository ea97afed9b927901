//! The command line: one thin file per command.

mod agent;
mod art_profile;
mod audit;
mod bench;
mod ci;
mod completions;
mod convert;
mod destination;
mod diff;
mod disable;
mod enable;
pub mod exit;
mod experiments;
mod fix;
mod frames;
mod gc;
mod gradle_home;
mod help;
mod hook;
mod hot;
mod input;
mod job;
mod list;
mod logging;
mod man;
mod output;
mod profiles;
mod push;
mod report;
mod run;
mod sanitize;
mod scenarios;
mod share;
mod status;
mod sync_flag;
mod tests;
mod trend;
mod trials;
mod tune;
mod values;
mod watch;
mod what_if;
mod why;
mod wrapped;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use std::process::ExitCode;

/// Tells you why your Gradle build or IDE sync is slow
#[derive(Parser)]
#[command(name = "gprof", version, max_term_width = 100)]
#[command(after_help = "Example:\n  gprof run -- ./gradlew assemble")]
#[command(mut_subcommands = any_case)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log what gprof does to stderr; repeat for more detail, or set GPROF_LOG
    #[arg(short, long, global = true, action = clap::ArgAction::Count, display_order = 900)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Fix(fix::Args),
    Report(report::Args),
    Tests(tests::Args),
    Job(job::Args),
    Why(why::Args),
    Audit(audit::Args),
    WhatIf(what_if::Args),
    Tune(tune::Args),
    Bench(bench::Args),
    Diff(diff::Args),
    Trend(trend::Args),
    Share(share::Args),
    Push(push::Args),
    Enable(enable::Args),
    Disable(disable::Args),
    Status(status::Args),
    List(list::Args),
    Watch(watch::Args),
    Agent(agent::Args),
    Gc(gc::Args),
    Sanitize(sanitize::Args),
    Hot(hot::Args),
    Convert(convert::Args),
    Frames(frames::Args),
    ArtProfile(art_profile::Args),
    Completions(completions::Args),
    Man(man::Args),
    #[command(hide = true)]
    Hook(hook::Args),
}

/// Lets every flag with a fixed set of values take them in any letter case.
fn any_case(command: clap::Command) -> clap::Command {
    let relax = |arg: clap::Arg| match arg.get_action().takes_values() {
        true => arg.ignore_case(true),
        false => arg,
    };
    command.mut_args(relax).mut_subcommands(any_case)
}

impl Cli {
    pub fn from_arguments() -> Self {
        // A daemon waits for its hook, and setting up every other command takes milliseconds.
        if std::env::args_os().skip(1).eq(["hook", "build"]) {
            let command = Command::Hook(hook::Args::BUILD);
            return Self {
                command,
                verbose: 0,
            };
        }
        let matches = help::grouped(Self::command()).get_matches();
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }

    pub fn run(self) -> Result<ExitCode> {
        logging::start(self.verbose, matches!(self.command, Command::Hook(_)));
        tracing::info!(version = env!("CARGO_PKG_VERSION"), "gprof started");
        match self.command {
            Command::Run(args) => args.run(),
            Command::Fix(args) => args.run(),
            Command::Report(args) => args.run(),
            Command::Tests(args) => args.run(),
            Command::Job(args) => args.run(),
            Command::Why(args) => args.run(),
            Command::Audit(args) => args.run(),
            Command::Tune(args) => args.run(),
            Command::WhatIf(args) => args.run(),
            Command::Bench(args) => args.run(),
            Command::Diff(args) => args.run(),
            Command::Trend(args) => args.run(),
            Command::Share(args) => args.run(),
            Command::Push(args) => args.run(),
            Command::Enable(args) => args.run(),
            Command::Disable(args) => args.run(),
            Command::Status(args) => args.run(),
            Command::List(args) => args.run(),
            Command::Watch(args) => args.run(),
            Command::Agent(args) => args.run(),
            Command::Gc(args) => args.run(),
            Command::Frames(args) => args.run(),
            Command::ArtProfile(args) => args.run(),
            Command::Sanitize(args) => args.run(),
            Command::Hot(args) => args.run(),
            Command::Convert(args) => args.run(),
            Command::Completions(args) => args.run(),
            Command::Man(args) => args.run(),
            Command::Hook(args) => args.run(),
        }
    }
}
