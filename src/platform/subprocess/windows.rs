//! Starting programs on Windows.

use std::ffi::OsStr;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::ptr::null;
use std::{env, io};
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// The file that runs when a user types this path: `gradlew` means `gradlew.bat`, and not the shell
/// script beside it.
pub fn executable(path: &Path) -> Option<PathBuf> {
    let typed = path.extension().unwrap_or_default();
    let is_whole = EXTENSIONS.iter().any(|one| typed.eq_ignore_ascii_case(one));
    let extended = EXTENSIONS.iter().map(|extension| {
        let mut name = path.as_os_str().to_owned();
        name.extend([".", extension].map(OsStr::new));
        PathBuf::from(name)
    });
    let mut files = is_whole
        .then(|| path.to_owned())
        .into_iter()
        .chain(extended);
    files.find(|file| file.is_file())
}

/// Starts the program that a user named, found as `cmd` would find it: here first, and then on
/// `PATH`. The standard library quotes the arguments of a batch file so that they stay text.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let typed = Path::new(&program);
    let is_bare = typed.components().count() == 1;
    let here = executable(typed).and_then(|file| std::path::absolute(file).ok());
    let found = here.or_else(|| super::on_path(typed.to_str().filter(|_| is_bare)?));
    Command::new(found.unwrap_or(typed.into()))
}

/// Runs a line in the system's shell.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd.exe");
    // With /s, cmd drops the outer quotes and takes the rest as it is.
    command.raw_arg(format!("/d /s /c \"{line}\""));
    command
}

/// Starts the program that is running now.
pub fn this_program() -> io::Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.creation_flags(CREATE_NO_WINDOW);
    Ok(command)
}

/// A program and those that it starts.
pub(super) struct Group(OwnedHandle);

impl Group {
    /// A `watched` group ends when this value is dropped, or gprof ends.
    pub fn spawn(command: &mut Command, watched: bool) -> io::Result<(Self, Child)> {
        // SAFETY: it takes nulls for no attributes and no name, and the handle is ours to close.
        let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())) };
        let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        if watched {
            limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        }
        // In a hidden console of its own, Ctrl-C does not reach it.
        let child = command.creation_flags(CREATE_NO_WINDOW).spawn()?;
        let (from, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
        // SAFETY: the handles are open, and it reads `size` bytes.
        unsafe {
            SetInformationJobObject(
                job.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                from,
                size,
            );
            AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle());
        }
        Ok((Self(job), child))
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::subprocess::run;
    use std::time::Duration;

    #[test]
    fn a_wrappers_name_means_its_batch_file() {
        let folder = tempfile::tempdir().unwrap();
        let [script, batch] = ["gradlew", "gradlew.bat"].map(|name| folder.path().join(name));
        std::fs::write(&script, "").unwrap();
        assert_eq!(executable(&script), None);
        std::fs::write(&batch, "").unwrap();
        assert_eq!(command(&script).get_program(), batch);
        assert_eq!(command(&batch).get_program(), batch);
    }

    #[test]
    fn a_line_keeps_its_quotes() {
        let (status, output) = run(
            &mut shell(r#"echo "a  b"&& exit 3"#),
            Duration::from_secs(120),
        )
        .unwrap();
        assert_eq!((status.code(), output.trim()), (Some(3), r#""a  b""#));
    }
}
