//! Gives a copy of a working tree a git repository of its own.

use super::files::{copy_all, resolved};
use crate::capture::git::Git;
use crate::platform::files;
use crate::platform::paths::Canonical;
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;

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
/// These would send git to the original's files, or a push to a real server.
const DROPPED_KEYS: [&str; 4] = ["worktree", "bare", "pushurl", "pushinsteadof"];
/// No program speaks this protocol. Every push goes there, since any address starts with no text.
const NOWHERE: &str = "gprof-experiment-pushes-nothing://";

/// Keeps in `to` the state of `from`, which is a `.git` folder, or the `.git` file of a worktree
/// or submodule. So a commit that the user makes meanwhile does not reach later copies.
pub fn keep(from: &Path, to: &Path) -> Result<()> {
    let named_in = |file: &Path, prefix: &str| {
        let text = fs::read_to_string(file).ok()?;
        let named = text.strip_prefix(prefix)?.trim();
        file.with_file_name("").join(named).canonical().ok()
    };
    let own = (from.is_dir().then(|| from.into())).or_else(|| named_in(from, "gitdir:"));
    let Some(own) = own else {
        // It leads nowhere, so git fails in the original too.
        return Ok(());
    };
    let common = named_in(&own.join("commondir"), "");
    for entry in common.iter().chain([&own]).flat_map(files::entries) {
        if !LEFT_OUT.iter().any(|name| entry.file_name() == *name) {
            copy_all(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    let objects = common.unwrap_or(own).join("objects");
    fs::create_dir_all(to.join("objects/info"))?;
    let line = [objects.as_os_str().as_encoded_bytes(), b"\n"].concat();
    Ok(fs::write(to.join("objects/info/alternates"), line)?)
}

/// Makes the folder `to` from what was `kept`. Nothing that git does there changes the original.
/// `moved` makes a text name the copy where it named the original.
pub fn install(kept: &Path, to: &Path, moved: impl Fn(&str) -> String) -> Result<()> {
    if !kept.is_dir() {
        return Ok(());
    }
    copy_all(kept, to)?;
    for folder in ["refs", "hooks"] {
        fs::create_dir_all(to.join(folder))?;
    }
    for file in ["config", "config.worktree"].map(|name| to.join(name)) {
        if let Ok(bytes) = fs::read(&file) {
            let is_kept = |line: &&str| {
                let key = line.split('=').next().unwrap_or_default().trim();
                !DROPPED_KEYS.contains(&&*key.to_lowercase())
            };
            let text = String::from_utf8_lossy(&bytes);
            let kept = String::from_iter(text.split_inclusive('\n').filter(is_kept));
            fs::write(
                &file,
                format!(
                    "{}\n[url \"{NOWHERE}\"]\n\tpushInsteadOf = \"\"\n",
                    moved(&kept)
                ),
            )
            .with_context(|| format!("can't write {}", file.display()))?;
        }
    }
    let top = to.parent().unwrap_or(to);
    let git = Git::at(top);
    // A longer `pushInsteadOf` in the user's global settings would outrank the copy's.
    for remote in git.run(&["remote"]).unwrap_or_default().lines() {
        git.run(&["config", &format!("remote.{remote}.pushurl"), NOWHERE])?;
    }
    // The user's global settings may name their own hooks too.
    if let Ok(hooks) = git.run(&["config", "--path", "core.hooksPath"])
        && !resolved(&top.join(&hooks)).starts_with(top)
    {
        let own = to.join("hooks");
        copy_all(&top.join(hooks), &own)?;
        git.run(&[
            "config".as_ref(),
            "core.hooksPath".as_ref(),
            own.as_os_str(),
        ])?;
    }
    // Until this is done, git's plumbing takes every copied file for an edited one.
    let _ = git.run(&["update-index", "-q", "--refresh"]);
    Ok(())
}
