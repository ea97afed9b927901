//! Running other programs, with a time limit in case they hang.

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::env;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// The executable of this name on `PATH`. A relative entry would let a project supply it.
pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|path| super::files::can_execute(path))
}

/// Runs a line in the system's shell.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command
}

/// Starts the program that is running now. On Linux that works after an upgrade replaced its file.
pub fn this_program() -> std::io::Result<Command> {
    let mut command = Command::new(match cfg!(target_os = "linux") {
        true => "/proc/self/exe".into(),
        false => env::current_exe()?,
    });
    command.arg0("gprof");
    Ok(command)
}

/// The exit status, and stdout and stderr together. Past `limit` its process group is killed.
pub fn run(command: &mut Command, limit: Duration) -> Result<(ExitStatus, String)> {
    run_in_group(command, limit, None)
}

/// As `run`, for long work: the program also ends when gprof does, however gprof is ended.
pub fn run_with_watchdog(command: &mut Command, limit: Duration) -> Result<(ExitStatus, String)> {
    // This shell leads the process group, and kills it when gprof's end of the pipe closes.
    let mut watchdog = Command::new("/bin/sh");
    watchdog.args(["-c", "read line; kill -s KILL 0"]);
    let mut watchdog = watchdog.stdin(Stdio::piped()).process_group(0).spawn()?;
    let result = run_in_group(command, limit, Some(watchdog.id()));
    // Waiting closes its input.
    watchdog.wait()?;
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
