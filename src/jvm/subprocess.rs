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
    let name = command.get_program().to_string_lossy().into_owned();
    // A file, because a grandchild could hold a pipe open.
    let mut output = tempfile::tempfile()?;
    command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?);
    let mut child = command
        .process_group(0)
        .spawn()
        .with_context(|| format!("can't run {name}"))?;
    let group = Pid::from_raw(child.id() as i32);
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
    fn a_program_that_hangs_is_ended() {
        let error = run(Command::new("sleep").arg("600"), Duration::from_secs(1)).unwrap_err();
        assert_eq!(error.to_string(), "sleep did not finish in 1 s");
    }
}
