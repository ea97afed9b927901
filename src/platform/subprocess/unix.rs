//! Starting programs on Linux and macOS.

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, io};

/// The file that runs when a user types this path.
pub fn executable(path: &Path) -> Option<PathBuf> {
    crate::platform::files::can_execute(path).then(|| path.to_owned())
}

/// Starts the program that a user named, found as their shell would find it.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

/// Runs a line in the system's shell.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command
}

/// Starts the program that is running now. On Linux that works after an upgrade replaced its file.
pub fn this_program() -> io::Result<Command> {
    let mut command = Command::new(match cfg!(target_os = "linux") {
        true => "/proc/self/exe".into(),
        false => env::current_exe()?,
    });
    command.arg0("gprof");
    Ok(command)
}

/// A program and those that it starts.
pub(super) struct Group {
    id: u32,
    watchdog: Option<Child>,
}

impl Group {
    /// A `watched` group ends when this value is dropped, or gprof ends.
    pub fn spawn(command: &mut Command, watched: bool) -> io::Result<(Self, Child)> {
        let mut group = Self {
            id: 0,
            watchdog: None,
        };
        if watched {
            // This shell leads the process group, and kills it when gprof's end of the pipe closes.
            let mut watchdog = Command::new("/bin/sh");
            watchdog.args(["-c", "read line; kill -s KILL 0"]);
            let watchdog = watchdog.stdin(Stdio::piped()).process_group(0).spawn()?;
            group.id = group.watchdog.insert(watchdog).id();
        }
        let child = command.process_group(group.id as i32).spawn()?;
        if !watched {
            group.id = child.id();
        }
        Ok((group, child))
    }

    pub fn kill(&self) {
        let _ = killpg(Pid::from_raw(self.id as i32), Signal::SIGKILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.watchdog.as_mut().map(Child::wait);
    }
}
