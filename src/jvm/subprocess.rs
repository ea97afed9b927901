//! Running other programs without depending on their good behaviour.

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::env;
use std::io::{Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// The executable of this name on `PATH`. A relative entry would let a project supply it.
pub fn on_path(name: &str) -> Option<PathBuf> {
    let is_executable = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    env::split_paths(&env::var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(is_executable)
}

/// The exit status, and stdout and stderr together. Past `limit` its process group is killed.
pub fn run(command: &mut Command, limit: Duration) -> Result<(ExitStatus, String)> {
    run_in_group(command, limit, None)
}

/// As `run`, for long work: the program also ends when gprof does, however gprof is ended.
pub fn run_tethered(command: &mut Command, limit: Duration) -> Result<(ExitStatus, String)> {
    let mut tether = Command::new("/bin/sh");
    tether.args(["-c", "read line; kill -s KILL 0"]);
    let mut tether = tether.stdin(Stdio::piped()).process_group(0).spawn()?;
    let result = run_in_group(command, limit, Some(tether.id()));
    // Waiting closes its input.
    tether.wait()?;
    result
}

fn run_in_group(
    command: &mut Command,
    limit: Duration,
    leader: Option<u32>,
) -> Result<(ExitStatus, String)> {
    let name = command.get_program().to_string_lossy().into_owned();
    // A file, because a grandchild could hold a pipe open.
    let mut output = tempfile::tempfile()?;
    command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?);
    let mut child = command
        .process_group(leader.unwrap_or(0) as i32)
        .spawn()
        .with_context(|| format!("can't run {name}"))?;
    let group = Pid::from_raw(leader.unwrap_or(child.id()) as i32);
    let (exited, exit) = mpsc::channel();
    std::thread::spawn(move || exited.send(child.wait()));
    let Ok(status) = exit.recv_timeout(limit) else {
        let _ = killpg(group, Signal::SIGKILL);
        bail!("{name} did not finish in {} s", limit.as_secs());
    };
    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    Ok((status?, String::from_utf8_lossy(&bytes).into_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_tethered_program_leaves_running_is_ended() {
        let mut script = Command::new("sh");
        script.args(["-c", "sleep 600 & echo $!"]);
        let (_, pid) = run_tethered(&mut script, Duration::from_secs(60)).unwrap();
        let has_ended = || {
            std::thread::sleep(Duration::from_millis(20));
            crate::jvm::process::Process::find(pid.trim().parse().unwrap()).is_none()
        };
        assert!((0..1000).any(|_| has_ended()));
    }

    #[test]
    fn a_program_that_hangs_is_ended() {
        let error = run(Command::new("sleep").arg("600"), Duration::from_secs(1)).unwrap_err();
        assert_eq!(error.to_string(), "sleep did not finish in 1 s");
    }
}
