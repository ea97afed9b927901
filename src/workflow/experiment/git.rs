//! A working tree's git metadata, as far as copying it needs.

use crate::platform::paths::Canonical;
use crate::platform::{files, subprocess};
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use walkdir::WalkDir;

pub const VARIABLES: [&str; 4] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
];
/// Objects are borrowed. The rest are other working trees', or lead back to the original.
const LEFT_OUT: [&str; 7] = [
    "objects",
    "lfs",
    "worktrees",
    "modules",
    "commondir",
    "gitdir",
    "index.lock",
];

fn git(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut command = Command::new(subprocess::on_path("git")?);
    command.current_dir(folder).stdin(Stdio::null());
    for name in VARIABLES {
        command.env_remove(name);
    }
    let output = command
        .args(["-c", "core.fsmonitor=false"])
        .args(arguments)
        .output()
        .ok()?;
    output.status.success().then_some(output.stdout)
}

/// The files below `folder` that git tracks.
pub fn tracked(folder: &Path) -> BTreeSet<PathBuf> {
    let list = git(folder, &["ls-files", "-z"]).unwrap_or_default();
    let names = list
        .split(|&byte| byte == 0)
        .filter(|name| !name.is_empty());
    names
        .map(|name| folder.join(files::path_from_bytes(name.into())))
        .collect()
}

/// The top of the checkout that `folder` is a part of. A project that merely lies in one, as in
/// a home folder under version control, is its own top.
pub fn top(folder: &Path) -> &Path {
    let found = folder
        .ancestors()
        .find(|folder| folder.join(".git").exists());
    found
        .filter(|top| *top == folder || !tracked(folder).is_empty())
        .unwrap_or(folder)
}

/// Makes `to` a repository of its own with the state of `from`, which is a `.git` folder, or the
/// `.git` file of a worktree or submodule. Nothing that git does in it changes the original.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let named_in = |file: &Path, prefix: &str| {
        let text = fs::read_to_string(file).ok()?;
        file.with_file_name("")
            .join(text.strip_prefix(prefix)?.trim())
            .canonical()
            .ok()
    };
    let Some(own) = from
        .is_dir()
        .then(|| from.into())
        .or_else(|| named_in(from, "gitdir:"))
    else {
        // It leads nowhere, so git fails in the original too.
        return Ok(());
    };
    let common = named_in(&own.join("commondir"), "");
    for folder in common.iter().chain([&own]) {
        let entries = WalkDir::new(folder).follow_links(true).into_iter();
        let is_wanted = |entry: &walkdir::DirEntry| {
            entry.depth() != 1 || !LEFT_OUT.iter().any(|name| entry.file_name() == *name)
        };
        for entry in entries.filter_entry(is_wanted).flatten() {
            let copy = to.join(entry.path().strip_prefix(folder)?);
            if entry.file_type().is_dir() {
                fs::create_dir_all(copy)?;
            } else if entry.file_type().is_file() {
                let _ = fs::remove_file(&copy);
                super::tree::copy_file(entry.path(), &copy)?;
            }
        }
    }
    let objects = common.unwrap_or(own).join("objects");
    fs::create_dir_all(to.join("objects/info"))?;
    let line = [objects.as_os_str().as_encoded_bytes(), b"\n"].concat();
    fs::write(to.join("objects/info/alternates"), line)?;
    for file in ["config", "config.worktree"].map(|name| to.join(name)) {
        if let Ok(text) = fs::read(&file) {
            // `core.worktree` would send git to the original's files.
            let is_kept = |line: &&[u8]| {
                let key = line
                    .split(|&byte| byte == b'=')
                    .next()
                    .unwrap_or_default()
                    .trim_ascii();
                !key.eq_ignore_ascii_case(b"worktree") && !key.eq_ignore_ascii_case(b"bare")
            };
            let kept = Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n').filter(is_kept));
            fs::write(&file, kept.concat())
                .with_context(|| format!("can't write {}", file.display()))?;
        }
    }
    Ok(())
}

/// Until this is done, git's plumbing takes every copied file for an edited one.
pub fn refresh(folder: &Path) {
    git(folder, &["update-index", "-q", "--refresh"]);
}
