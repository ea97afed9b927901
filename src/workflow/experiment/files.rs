//! Copying, deleting and naming an experiment's files.

use crate::platform::files;
use crate::platform::paths::Canonical;
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use walkdir::WalkDir;

/// Keeps the permissions and the time. A file that has gone since it was listed is left out, and
/// so is one that this user's build could not read either.
pub fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let found = fs::metadata(from)?;
        files::copy_content(from, to)?;
        make_writable(to);
        let file = File::options().write(true).open(to)?;
        file.set_modified(found.modified()?)?;
        file.set_permissions(found.permissions())
    };
    match copy() {
        Err(_)
            if File::open(from).is_err_and(|error| {
                matches!(
                    error.kind(),
                    ErrorKind::NotFound | ErrorKind::PermissionDenied
                )
            }) =>
        {
            Ok(())
        }
        other => other.with_context(|| format!("can't copy {}", from.display())),
    }
}

/// The file, or those below the folder. Links are followed.
pub fn plain_files(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(path).follow_links(true).into_iter().flatten();
    entries
        .map(|entry| entry.into_path())
        .filter(|path| path.is_file())
}

/// Copies a file, or adds a folder's files to another.
pub fn copy_all(from: &Path, to: &Path) -> Result<()> {
    for file in plain_files(from) {
        // Joining an empty path would add a separator.
        let to = PathBuf::from_iter(to.iter().chain(file.strip_prefix(from)?));
        fs::create_dir_all(to.parent().unwrap_or(&to))?;
        delete(&to)?;
        copy_file(&file, &to)?;
    }
    Ok(())
}

/// Deletes what is there, even if a build has made parts of it read-only. It follows no link.
pub fn delete(path: &Path) -> Result<()> {
    let remove = || match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        // Windows takes a link to a folder for a folder.
        Ok(_) => fs::remove_file(path).or_else(|_| fs::remove_dir(path)),
        Err(_) => Ok(()),
    };
    let with_force = |_| {
        let entries = WalkDir::new(path).follow_root_links(false).into_iter();
        for entry in entries.flatten().filter(|entry| !entry.path_is_symlink()) {
            make_writable(entry.path());
        }
        remove()
    };
    (remove().or_else(with_force)).with_context(|| format!("can't delete {}", path.display()))
}

fn make_writable(path: &Path) {
    if let Ok(mut permissions) = fs::metadata(path).map(|found| found.permissions())
        && permissions.readonly()
    {
        #[allow(
            clippy::permissions_set_readonly_false,
            reason = "inside a private folder"
        )]
        permissions.set_readonly(false);
        let _ = fs::set_permissions(path, permissions);
    }
}

/// Without `..`, by its spelling alone.
pub fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = result.pop(),
            other => result.push(other),
        }
    }
    result
}

/// Where an absolute path leads, as far as it exists.
pub fn resolved(path: &Path) -> PathBuf {
    let real = |start: &Path| Some(start.canonical().ok()?.join(path.strip_prefix(start).ok()?));
    normalised(&path.ancestors().find_map(real).unwrap_or(path.into()))
}
