//! Moving a working tree between commits. Nothing here forces git, so git itself guards the
//! user's uncommitted work.

use crate::model::scenario::Git;
use crate::platform::subprocess;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const LIMIT: Duration = Duration::from_secs(600);

/// What a scenario checks out, as commit ids.
pub struct Commits {
    pub cleanup: Option<String>,
    pub build: String,
}

pub struct Repository(pub PathBuf);

impl Repository {
    /// Finds the commits, and fails unless they can be checked out. Changes no file and no ref.
    pub fn commits(&self, git: &Git) -> Result<Commits> {
        let changed = self.git(&["status", "--porcelain", "--untracked-files=no"])?;
        ensure!(
            changed.is_empty(),
            "commit or stash these changes first; gprof never discards them:\n{changed}"
        );
        let cleanup = git.cleanup.as_deref().map(|name| self.commit(name));
        let mut build = self.commit(git.build.as_deref().unwrap_or("HEAD"))?;
        if !git.revert.is_empty() {
            build = self.reverted(&build, &git.revert)?;
        }
        let cleanup = cleanup.transpose()?;
        for commit in cleanup.iter().chain([&build]) {
            self.git(&["read-tree", "--dry-run", "-m", "-u", "HEAD", commit])?;
        }
        Ok(Commits { cleanup, build })
    }

    /// The branch that is checked out, or else the commit.
    pub fn head(&self) -> Result<String> {
        match self.git(&["branch", "--show-current"])? {
            branch if branch.is_empty() => self.commit("HEAD"),
            branch => Ok(branch),
        }
    }

    pub fn check_out(&self, name: &str) -> Result<()> {
        let checkout = ["checkout", "--quiet", "--no-overwrite-ignore"];
        self.git(&[&checkout[..], &[no_option(name)?, "--"]].concat())
            .map(drop)
    }

    fn commit(&self, name: &str) -> Result<String> {
        let commit = format!("{}^{{commit}}", no_option(name)?);
        (self
            .git(&["rev-parse", "--verify", "--quiet", &commit])
            .ok())
        .with_context(|| format!("the repository has no commit `{name}`"))
    }

    /// A commit on no branch that undoes these on top of `base`. It is made in an index of its
    /// own, so a conflict is known before any build and leaves nothing to clean up.
    fn reverted(&self, base: &str, revisions: &[String]) -> Result<String> {
        let (scratch, top) = (
            tempfile::tempdir()?,
            self.git(&["rev-parse", "--show-toplevel"])?,
        );
        let git = |arguments: &[&str]| {
            let mut git = command(Path::new(&top), arguments)?;
            git.env("GIT_INDEX_FILE", scratch.path().join("index"));
            for person in ["AUTHOR", "COMMITTER"] {
                git.env(format!("GIT_{person}_NAME"), "gprof")
                    .env(format!("GIT_{person}_EMAIL"), "gprof@invalid");
            }
            run(git)
        };
        git(&["read-tree", base])?;
        let patch = scratch.path().join("patch");
        let patch = patch.to_string_lossy();
        for revision in revisions {
            let commits = git(&["rev-list", "--no-walk", no_option(revision)?, "--"])?;
            ensure!(!commits.is_empty(), "`{revision}` names no commit");
            for commit in commits.lines() {
                let is_merge = self.commit(&format!("{commit}^2")).is_ok();
                ensure!(!is_merge, "can't revert {commit}: it is a merge");
                let (output, parent) = (format!("--output={patch}"), format!("{commit}^"));
                git(&[
                    "diff-tree",
                    "--binary",
                    "--full-index",
                    &output,
                    commit,
                    &parent,
                ])
                .and_then(|_| git(&["apply", "--cached", "--3way", "--whitespace=nowarn", &patch]))
                .with_context(|| format!("can't revert `{revision}`"))?;
            }
        }
        let (tree, message) = (
            git(&["write-tree"])?,
            format!("Revert {}", revisions.join(" ")),
        );
        git(&[
            "commit-tree",
            "--no-gpg-sign",
            &tree,
            "-p",
            base,
            "-m",
            &message,
        ])
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        run(command(&self.0, arguments)?)
    }
}

fn no_option(name: &str) -> Result<&str> {
    ensure!(!name.starts_with('-'), "`{name}` names no commit");
    Ok(name)
}

fn command(folder: &Path, arguments: &[&str]) -> Result<Command> {
    let mut git = Command::new(subprocess::on_path("git").context("git is not on PATH")?);
    // A warning would be taken for part of the answer.
    git.args(["-c", "core.warnAmbiguousRefs=false"]);
    git.current_dir(folder).args(arguments);
    Ok(git)
}

/// Ctrl-C does not reach it, so a checkout is never left half done.
fn run(mut git: Command) -> Result<String> {
    let (status, output) = subprocess::run(&mut git, LIMIT)?;
    ensure!(status.success(), "git: {}", output.trim());
    Ok(output.trim_end().into())
}
