//! Running git in a working tree.

use crate::platform::subprocess;
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// Inside a git hook these lead git to that hook's repository, whatever the working directory.
pub const VARIABLES: [&str; 4] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
];
/// No monitor is started, and no warning is taken for part of an answer.
const SETTINGS: [&str; 2] = ["core.fsmonitor=false", "core.warnAmbiguousRefs=false"];

#[derive(Debug, thiserror::Error)]
#[error("git is not on PATH")]
pub struct Missing;

pub struct Git<'a> {
    folder: &'a Path,
    limit: Duration,
}

impl<'a> Git<'a> {
    pub fn at(folder: &'a Path) -> Self {
        let limit = Duration::from_secs(600);
        Self { folder, limit }
    }

    /// For a question that a build is waiting on.
    pub fn in_a_hurry(self) -> Self {
        let limit = Duration::from_secs(2);
        Self { limit, ..self }
    }

    /// What git printed. Ctrl-C does not reach it, so nothing is left half done.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        let mut git = Command::new(subprocess::on_path("git").ok_or(Missing)?);
        for name in VARIABLES {
            git.env_remove(name);
        }
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        git.current_dir(self.folder).args(arguments);
        let (status, output) = subprocess::run(&mut git, self.limit)?;
        ensure!(status.success(), "git: {}", output.trim());
        Ok(output.trim_end().into())
    }

    /// The commit and, unless the head is detached, the branch.
    pub fn head(&self) -> Option<(String, Option<String>)> {
        let output = self.ask(&["rev-parse", "HEAD", "--abbrev-ref", "HEAD"])?;
        let (commit, branch) = output.split_once('\n')?;
        let branch = (branch != "HEAD").then(|| branch.to_owned());
        let is_id = commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| (commit.to_owned(), branch))
    }

    /// The files below the folder that git tracks.
    pub fn tracked(&self) -> BTreeSet<PathBuf> {
        let names = self.tracked_names().into_iter();
        names.map(|name| self.folder.join(name)).collect()
    }

    /// As `tracked`, but from the folder, and with slashes.
    pub fn tracked_names(&self) -> Vec<String> {
        let list = self.ask(&["ls-files", "-z"]).unwrap_or_default();
        list.split_terminator('\0').map(String::from).collect()
    }

    /// Outside a working tree there is no answer, and no process is started for it.
    fn ask(&self, arguments: &[&str]) -> Option<String> {
        top(self.folder).and_then(|_| self.run(arguments).ok())
    }
}

/// The top of the working tree that `folder` lies in.
pub fn top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|top| top.join(".git").exists())
}
