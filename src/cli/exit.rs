//! Exit codes: 0 done, 1 error, 2 usage, 3 a gate or check failed.

use super::output;
use crate::workflow::experiment::Interrupted;
use std::process::ExitCode;
use std::{fmt, io};

/// The exit code of a command that ran a gate or check.
pub fn gate(passed: bool) -> ExitCode {
    ExitCode::from(if passed { 0 } else { 3 })
}

/// Runs a gate after its report was `written`. A closed pipe must not turn a failure into a pass.
pub fn after_gate(
    written: anyhow::Result<()>,
    passed: impl FnOnce() -> anyhow::Result<bool>,
) -> anyhow::Result<ExitCode> {
    ignoring_closed_pipe(written)?;
    Ok(gate(passed()?))
}

pub fn ignoring_closed_pipe(written: anyhow::Result<()>) -> anyhow::Result<()> {
    match written {
        Err(error) if is_closed_pipe(&error) => Ok(()),
        other => other,
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut io_errors = error.chain().filter_map(|e| e.downcast_ref::<io::Error>());
    io_errors.any(|e| e.kind() == io::ErrorKind::BrokenPipe)
}

/// A wrong command line that clap can't see by itself.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

pub fn on_error(error: anyhow::Error) -> ExitCode {
    if is_closed_pipe(&error) {
        return ExitCode::SUCCESS;
    }
    output::note(format_args!("error: {error:#}"));
    if let Some(Interrupted(code)) = error.downcast_ref() {
        return ExitCode::from(*code);
    }
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}
