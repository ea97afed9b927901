//! When to start and stop recording: installation, the build hook, wrapped runs, IDE triggers and
//! forked JVMs.

pub mod artifact;
pub mod bench;
pub mod build_hook;
mod collections;
mod forks;
mod git;
pub mod gradle_command;
pub mod home;
mod pending;
pub mod profiler;
pub mod profiler_output;
mod protocol;
mod publish;
mod recorder;
pub mod recovery;
mod redact;
pub mod run;
pub mod runtime;
pub mod status;
pub mod sync;

use std::path::PathBuf;

const AGENT_JAR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent.jar"));

/// The path to call this program by later. A link on PATH is preferred, because a package
/// manager keeps it valid across upgrades.
fn own_binary() -> std::io::Result<PathBuf> {
    let running = std::env::current_exe()?.canonicalize()?;
    let is_this = |path: &PathBuf| path.canonicalize().is_ok_and(|path| path == running);
    Ok(crate::platform::subprocess::on_path("gprof")
        .filter(is_this)
        .unwrap_or(running))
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
