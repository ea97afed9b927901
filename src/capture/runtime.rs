//! The user's private folder for recordings in progress, locks and sockets.
//!
//! It is in `/tmp` so that a daemon, an IDE and a terminal agree on it whatever their
//! environments, and so that profilers get paths without commas or percent signs.

use crate::jvm::process::Process;
use anyhow::{Context, Result, ensure};
use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const VARIABLE: &str = "GPROF_RUNTIME_FOLDER";

pub fn folder() -> Result<PathBuf> {
    let user = nix::unistd::geteuid().as_raw();
    let configured = std::env::var_os(VARIABLE).filter(|path| !path.is_empty());
    let path = configured.map_or(format!("/tmp/gprof-{user}").into(), PathBuf::from);
    let remedy = || {
        format!(
            "can't use {}; delete it, or set {VARIABLE} to another",
            path.display()
        )
    };
    let _ = DirBuilder::new().mode(0o700).create(&path);
    let found = path.symlink_metadata().with_context(remedy)?;
    let private = found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0;
    ensure!(private, "{}: others can write in it", remedy());
    Ok(path.canonicalize()?)
}

/// A new folder whose name starts with `prefix`, and the lock that says that its owner lives.
pub fn claim_folder(prefix: &str) -> Result<(PathBuf, File)> {
    let parent = folder()?;
    let made = tempfile::Builder::new().prefix(prefix).tempdir_in(&parent);
    let path = made
        .with_context(|| format!("can't write in {}", parent.display()))?
        .keep();
    let lock = File::open(&path)?;
    lock.lock()?;
    Ok((path, lock))
}

/// As `claim_folder`, but the name is the same each time: `prefix` and the lowest free number.
pub fn claim_numbered_folder(prefix: &str) -> Result<(PathBuf, File)> {
    let parent = folder()?;
    let claim = || {
        let one_at_a_time = File::open(&parent)?;
        one_at_a_time.lock()?;
        let mut number = 0;
        loop {
            let path = parent.join(format!("{prefix}{number}"));
            if let Some(_abandoned) = try_lock(&path) {
                fs::remove_dir_all(&path)?;
            }
            match fs::create_dir(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                made => {
                    let lock = made.and_then(|()| File::open(&path))?;
                    return lock.lock().map(|()| (path, lock));
                }
            }
        }
    };
    claim().with_context(|| format!("can't write in {}", parent.display()))
}

/// The entries whose name starts with `prefix`.
pub fn entries(prefix: &str) -> Vec<PathBuf> {
    let all = folder()
        .ok()
        .and_then(|folder| fs::read_dir(folder).ok())
        .into_iter()
        .flatten();
    let wanted = all
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    wanted.map(|entry| entry.path()).collect()
}

/// The lock on a file or folder, if no living process holds it.
pub fn try_lock(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|file| file.try_lock().is_ok())
}

/// A file that belongs to one JVM, and is swept away after it.
pub fn jvm_file(process: Process, extension: &str) -> Result<PathBuf> {
    Ok(folder()?.join(format!("jvm-{}-{}.{extension}", process.pid, process.birth)))
}

/// Takes one of a JVM's locks, waiting a little for a holder that is about to finish.
pub fn lock_jvm(process: Process, purpose: &str, patience: Duration) -> Result<Option<File>> {
    let lock = File::create(jvm_file(process, purpose)?)?;
    let deadline = Instant::now() + patience;
    while lock.try_lock().is_err() {
        if Instant::now() >= deadline {
            return Ok(None);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(Some(lock))
}

/// Deletes what dead JVMs and killed runs left.
pub fn sweep() {
    let owner = |path: &Path| {
        let (pid, birth) = path
            .file_stem()?
            .to_str()?
            .strip_prefix("jvm-")?
            .split_once('-')?;
        Some(Process {
            pid: pid.parse().ok()?,
            birth: birth.parse().ok()?,
        })
    };
    for path in entries("jvm-") {
        if owner(&path).is_some_and(|process| !process.is_alive()) {
            let _ = fs::remove_file(path);
        }
    }
    let age = |path: &Path| {
        path.metadata()
            .and_then(|file| file.modified())
            .ok()?
            .elapsed()
            .ok()
    };
    for (prefix, seconds) in [("run-", 60), ("recording-", 7 * 24 * 3600)] {
        for path in entries(prefix) {
            if age(&path).is_some_and(|age| age.as_secs() > seconds)
                && let Some(_lock) = try_lock(&path)
            {
                let _ = fs::remove_dir_all(path);
            }
        }
    }
}
