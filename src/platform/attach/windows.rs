//! On Windows a JVM has no attach socket: a client has to start a thread inside it. gprof leaves
//! that to the JDK's `jcmd`, since virus scanners distrust any other program that does it.

use super::process::OsProcess;
use anyhow::{Result, bail};
use std::io;
use std::time::Duration;

/// Whether only the JDK's `jcmd`, or the JVM itself, can carry a request.
pub const NEEDS_JCMD: bool = true;

pub fn is_listening(_jvm: OsProcess) -> Result<bool> {
    Ok(false)
}

pub fn ask_to_listen(_jvm: OsProcess) -> Result<()> {
    bail!("a JVM has no attach socket on Windows")
}

pub fn exchange(_jvm: OsProcess, _request: &str, _limit: Duration) -> io::Result<String> {
    Err(io::ErrorKind::Unsupported.into())
}
