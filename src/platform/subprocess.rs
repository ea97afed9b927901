//! Running other programs, with a time limit in case they hang.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

use anyhow::{Context, Result, bail};
use std::env;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// The executable of this name on `PATH`. A relative entry would let a project supply it.
pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .find_map(|folder| executable(&folder.join(name)))
}

/// The exit status, and stdout and stderr together. Past `limit` its process group is killed.
pub fn run(command: &mut Command, limit: Duration) -> Result<(ExitStatus, String)> {
    run_in_group(command, limit, false)
}

/// As `run`, for long work: the program also ends when gprof does, however gprof is ended.
pub fn run_with_watchdog(command: &mut Command, limit: Duration) -> Result<(ExitStatus, String)> {
    run_in_group(command, limit, true)
}

fn run_in_group(
    command: &mut Command,
    limit: Duration,
    watched: bool,
) -> Result<(ExitStatus, String)> {
    let name = command.get_program().to_string_lossy().into_owned();
    // A file, because a grandchild could hold a pipe open.
    let mut output = tempfile::tempfile()?;
    command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?);
    let (group, mut child) =
        Group::spawn(command, watched).with_context(|| format!("can't run {name}"))?;
    let (exited, exit) = mpsc::channel();
    std::thread::spawn(move || exited.send(child.wait()));
    let Ok(status) = exit.recv_timeout(limit) else {
        group.kill();
        bail!("{name} did not finish in {} s", limit.as_secs());
    };
    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    Ok((status?, String::from_utf8_lossy(&bytes).into_owned()))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn what_a_watched_program_leaves_running_is_ended() {
        let mut script = Command::new("sh");
        script.args(["-c", "sleep 600 & echo $!"]);
        let (_, pid) = run_with_watchdog(&mut script, Duration::from_secs(60)).unwrap();
        let has_ended = || {
            std::thread::sleep(Duration::from_millis(20));
            crate::platform::process::OsProcess::find(pid.trim().parse().unwrap()).is_none()
        };
        assert!((0..1000).any(|_| has_ended()));
    }

    #[test]
    fn a_program_that_hangs_is_ended() {
        let error = run(Command::new("sleep").arg("600"), Duration::from_secs(1)).unwrap_err();
        assert_eq!(error.to_string(), "sleep did not finish in 1 s");
    }
}
