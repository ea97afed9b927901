//! When to start and stop recording: installation, the build hook, wrapped runs, IDE triggers and
//! forked JVMs.

pub mod artifact;
pub mod build_hook;
mod cache_problems;
mod collections;
mod compiler_jars;
mod file_hashes;
mod forks;
pub mod git;
pub mod gradle_command;
pub mod home;
mod job;
mod kotlin;
mod memory;
mod pending;
pub mod profiler;
pub mod profiler_output;
mod programs;
mod protocol;
mod publish;
pub mod push;
mod recorder;
pub mod recovery;
mod redact;
mod relay;
mod retention;
pub mod run;
mod runner;
pub mod runtime;
pub mod status;
pub mod sync;
mod test_waits;

use crate::platform::paths;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

const AGENT_JAR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent.jar"));

/// The path to call this program by later. A link on PATH is preferred, because a package
/// manager keeps it valid across upgrades.
fn own_binary() -> std::io::Result<PathBuf> {
    // Once an upgrade has replaced the file, the system no longer tells its path.
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    if let Some(path) = FOUND.get() {
        return Ok(path.clone());
    }
    let running = paths::canonical(&std::env::current_exe()?)?;
    let is_this = |path: &PathBuf| paths::canonical(path).is_ok_and(|path| path == running);
    let on_path = crate::platform::subprocess::on_path("gprof").filter(is_this);
    Ok(FOUND.get_or_init(|| on_path.unwrap_or(running)).clone())
}

/// Nearly every CI service sets `CI`; Jenkins, TeamCity and Azure set only their own.
fn host_role() -> &'static str {
    let is_set = |name| std::env::var(name).is_ok_and(|v| !["", "0", "false"].contains(&&*v));
    let names = ["CI", "JENKINS_URL", "TEAMCITY_VERSION", "TF_BUILD"];
    match names.into_iter().any(is_set) {
        true => "ci",
        false => "developer",
    }
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

fn timestamp(ms: i64) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_millisecond(ms).ok()
}

fn start_in_background(mut command: Command) -> std::io::Result<()> {
    // The next build may have begun, so it takes one core.
    command.env("RAYON_NUM_THREADS", "1").stdin(Stdio::null());
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    std::thread::spawn(move || child.wait());
    Ok(())
}
