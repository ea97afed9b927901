//! Whether a setting changes what a build makes.

use crate::workflow::experiment::{Snapshot, Workspace};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;
use walkdir::{DirEntry, WalkDir};

const STATE: [&str; 4] = [".git", ".gradle", ".kotlin", ".profiles"];
/// In a `build` folder: what tasks keep for themselves, and what tells of the build's own course.
const NO_PRODUCTS: [&str; 5] = ["tmp", "kotlin", "kspCaches", "reports", "test-results"];

/// Every file that was written in the copy since it was `made`, whether a task declares it or not.
pub fn take(root: &Path, made: SystemTime, workspace: &Workspace) -> Result<Snapshot> {
    let is_wanted = |entry: &DirEntry| {
        let is_among = |names: &[&str]| names.iter().any(|name| entry.file_name() == *name);
        let in_build = entry.path().with_file_name("").ends_with("build");
        !(is_among(&STATE) || in_build && is_among(&NO_PRODUCTS))
    };
    // A task may give its outputs the times of their sources.
    let is_output = |entry: &DirEntry| {
        let below = entry.path().strip_prefix(root).unwrap_or(entry.path());
        let modified = entry.metadata().ok().and_then(|file| file.modified().ok());
        entry.file_type().is_file()
            && entry.file_name() != super::properties::NAME
            && (modified >= Some(made) || below.iter().any(|name| name == "build"))
    };
    let files = WalkDir::new(root)
        .min_depth(1)
        .into_iter()
        .filter_entry(is_wanted)
        .flatten();
    Snapshot::take(
        root,
        files.filter(is_output).map(DirEntry::into_path),
        workspace,
    )
}

/// The files and archives' entries whose contents differ.
pub fn differing(one: &Snapshot, other: &Snapshot) -> BTreeSet<String> {
    let all = one
        .compare(other)
        .filter(|found| !found.change.is_packaging());
    all.map(|found| Vec::from_iter([found.file].into_iter().chain(found.entry)).join("!/"))
        .collect()
}
