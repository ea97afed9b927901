//! Owners, permissions, links and locks.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

use std::fs::DirEntry;
use std::path::Path;
use std::time::Duration;

/// A folder's entries, without those that can't be read.
pub fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = DirEntry> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

/// How long ago it was changed. A link is not followed.
pub fn age(path: &Path) -> Option<Duration> {
    path.symlink_metadata()
        .ok()?
        .modified()
        .ok()?
        .elapsed()
        .ok()
}
