//! gprof tells you why a Gradle build or IDE sync is slow. `docs/architecture.md` maps the code.

mod analysis;
mod android;
mod capture;
mod cli;
mod config;
mod formats;
mod jvm;
mod model;
mod platform;
mod remote;
mod report;
mod store;
mod workflow;

use std::process::ExitCode;

fn main() -> ExitCode {
    platform::console::keep_streams_from_grandchildren();
    cli::Cli::from_arguments()
        .run()
        .unwrap_or_else(cli::exit::on_error)
}
