//! The user's private folder for recordings in progress, locks, sockets and the hooks' log.

use crate::platform::files::{self, try_lock};
use crate::platform::process::OsProcess;
use crate::platform::{folders, paths, wait_until};
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

const VARIABLE: &str = "GPROF_RUNTIME_FOLDER";

pub fn folder() -> Result<PathBuf> {
    let configured = std::env::var_os(VARIABLE).filter(|path| !path.is_empty());
    let path = configured.map_or_else(folders::default_runtime_folder, PathBuf::from);
    let remedy = || {
        format!(
            "can't use {}; delete it, or set {VARIABLE} to another",
            path.display()
        )
    };
    let private = files::make_private_folder(&path).with_context(remedy)?;
    ensure!(private, "{}: others can write in it", remedy());
    Ok(paths::canonical(&path)?)
}

pub fn hook_log() -> Result<PathBuf> {
    Ok(folder()?.join("hook.log"))
}

/// A new folder whose name starts with `prefix`. Its lock shows others that its owner is running.
pub fn create_locked_folder(prefix: &str) -> Result<(PathBuf, File)> {
    let parent = folder()?;
    let made = tempfile::Builder::new().prefix(prefix).tempdir_in(&parent);
    let path = made
        .with_context(|| format!("can't write in {}", parent.display()))?
        .keep();
    let lock = files::lock(&path)?;
    Ok((path, lock))
}

/// As `create_locked_folder`, but the name is the same each time: `prefix` and the lowest free number.
pub fn create_numbered_folder(prefix: &str) -> Result<(PathBuf, File)> {
    let parent = folder()?;
    let create = || {
        let _one_at_a_time = files::lock(&parent)?;
        let mut number = 0;
        loop {
            let path = parent.join(format!("{prefix}{number}"));
            if let Some(_abandoned) = try_lock(&path) {
                fs::remove_dir_all(&path)?;
            }
            match fs::create_dir(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                made => {
                    return made
                        .and_then(|()| files::lock(&path))
                        .map(|lock| (path, lock));
                }
            }
        }
    };
    create().with_context(|| format!("can't write in {}", parent.display()))
}

/// The entries whose name starts with `prefix`.
pub fn entries(prefix: &str) -> Vec<PathBuf> {
    let all = folder().into_iter().flat_map(files::entries);
    let wanted = all.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    wanted.map(|entry| entry.path()).collect()
}

/// A file that belongs to one JVM, and is deleted some time after that JVM exits.
pub fn jvm_file(process: OsProcess, extension: &str) -> Result<PathBuf> {
    Ok(folder()?.join(format!(
        "jvm-{}-{}.{extension}",
        process.pid, process.start_time
    )))
}

/// Takes one of a JVM's locks, waiting a little for a holder that is about to finish.
pub fn lock_jvm(process: OsProcess, purpose: &str, lock_timeout: Duration) -> Result<Option<File>> {
    let lock = File::create(jvm_file(process, purpose)?)?;
    Ok(wait_until(lock_timeout, || lock.try_lock().is_ok()).then_some(lock))
}

/// Deletes what dead JVMs and killed runs left.
pub fn delete_leftovers() {
    let owner = |path: &Path| {
        let (pid, start_time) = path
            .file_stem()?
            .to_str()?
            .strip_prefix("jvm-")?
            .split_once('-')?;
        Some(OsProcess {
            pid: pid.parse().ok()?,
            start_time: start_time.parse().ok()?,
        })
    };
    for path in entries("jvm-") {
        if owner(&path).is_some_and(|process| !process.is_alive()) {
            let _ = fs::remove_file(path);
        }
    }
    for (prefix, seconds) in [("run-", 60), ("recording-", 7 * 24 * 3600)] {
        for path in entries(prefix) {
            if files::age(&path).is_some_and(|age| age.as_secs() > seconds)
                && let Some(_lock) = try_lock(&path)
            {
                let _ = fs::remove_dir_all(path);
            }
        }
    }
}
