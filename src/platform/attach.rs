//! How a request reaches a HotSpot JVM: through a socket that the JVM opens on SIGQUIT.

use super::folders::jvm_temp_folder;
use super::process::OsProcess;
use super::{LocalStream, files, signals, wait_until};
use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::time::Duration;

/// Whether only the JDK's `jcmd`, or the JVM itself, can carry a request.
pub const NEEDS_JCMD: bool = false;
const SOCKET_LIMIT: Duration = Duration::from_secs(6);

fn socket(jvm: OsProcess) -> PathBuf {
    jvm_temp_folder().join(format!(".java_pid{}", jvm.pid))
}

/// Fails if something other than this user's socket has the socket's name.
pub fn is_listening(jvm: OsProcess) -> Result<bool> {
    let path = socket(jvm);
    let Ok(file) = path.symlink_metadata() else {
        return Ok(false);
    };
    let ours = file.file_type().is_socket() && files::is_ours(&file);
    ensure!(
        ours,
        "{} is not the JVM's own socket; delete it",
        path.display()
    );
    Ok(true)
}

/// Signals the JVM and waits for its socket. The signal kills any process that is not a ready JVM.
pub fn ask_to_listen(jvm: OsProcess) -> Result<()> {
    // Without a file of this name and owner, the signal asks for a thread dump.
    let request = tempfile::NamedTempFile::new_in(jvm_temp_folder())?;
    let path = jvm_temp_folder().join(format!(".attach_pid{}", jvm.pid));
    (request.persist(&path)).with_context(|| format!("can't create {}", path.display()))?;
    if signals::send(jvm.pid, Signal::SIGQUIT) {
        wait_until(SOCKET_LIMIT, || socket(jvm).exists() || !jvm.is_alive());
    }
    let _ = std::fs::remove_file(path);
    Ok(())
}

/// Sends one request and returns the whole reply.
pub fn exchange(jvm: OsProcess, request: &str, limit: Duration) -> io::Result<String> {
    let mut stream = LocalStream::connect(socket(jvm))?;
    stream.set_read_timeout(Some(limit))?;
    stream.write_all(request.as_bytes())?;
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply)?;
    Ok(String::from_utf8_lossy(&reply).into_owned())
}
