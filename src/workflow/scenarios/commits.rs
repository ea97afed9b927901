//! The commits that a scenario moves its copy between.

use crate::capture::git::{Git, top};
use crate::model::scenario;
use crate::workflow::experiment::Copy;
use anyhow::{Context, Result, ensure};
use std::path::Path;

/// No hook runs, since gprof's own git is not confined. A revert's commit needs an author.
const SETTINGS: [&str; 4] = [
    "core.hooksPath=no-hooks",
    "user.name=gprof",
    "user.email=gprof@invalid",
    "commit.gpgSign=false",
];

pub struct Commits {
    /// The branch or commit that the user has checked out.
    pub head: String,
    pub cleanup: String,
    pub build: String,
}

impl Commits {
    /// Makes any revert now, so that a conflict is known before the first build.
    pub fn find(project: &Path, copy: &Copy, wanted: &scenario::Git) -> Result<Self> {
        // Git would otherwise find any repository that the temporary folder lies in.
        let is_copied = top(&copy.root).is_some_and(|top| top.starts_with(&copy.folder));
        ensure!(is_copied, "git tracks no file of the project");
        let copy = &copy.root;
        // In the copy, a link to the outside has become its files, and so looks changed.
        let changed = git(
            project,
            &[
                "--no-optional-locks",
                "status",
                "--porcelain",
                "--untracked-files=no",
            ],
        )?;
        ensure!(
            changed.is_empty(),
            "commit or stash these changes first, since other commits would be built without them:\n{changed}"
        );
        let commit = |name: Option<&str>| {
            let name = name.unwrap_or("HEAD");
            let id = git(
                copy,
                &[
                    "rev-parse",
                    "--verify",
                    "--end-of-options",
                    &format!("{name}^{{commit}}"),
                ],
            );
            (id.ok()).with_context(|| format!("the repository has no commit `{name}`"))
        };
        let (_, branch) = Git::at(copy)
            .head()
            .context("the repository has no commit")?;
        let mut commits = Self {
            head: branch.map_or_else(|| commit(None), Ok)?,
            cleanup: commit(wanted.cleanup.as_deref())?,
            build: commit(wanted.build.as_deref())?,
        };
        if !wanted.revert.is_empty() {
            let reverted = revert(copy, &commits.build, &wanted.revert).and_then(|()| commit(None));
            commits.leave(copy)?;
            commits.build = reverted?;
        }
        Ok(commits)
    }

    /// Goes back to where the user is, whatever has been changed.
    pub fn leave(&self, copy: &Path) -> Result<()> {
        let _ = git(copy, &["revert", "--quit"]);
        git(copy, &["checkout", "--quiet", "--force", &self.head, "--"]).map(drop)
    }
}

pub fn check_out(copy: &Path, commit: &str) -> Result<()> {
    git(copy, &["checkout", "--quiet", commit, "--"]).map(drop)
}

fn revert(copy: &Path, base: &str, revisions: &[String]) -> Result<()> {
    // Names such as `HEAD~1` count from where the user is.
    let ids = |revision: &String| {
        let ids = git(
            copy,
            &["rev-list", "--no-walk", "--end-of-options", revision, "--"],
        )?;
        ensure!(!ids.is_empty(), "`{revision}` names no commit");
        Ok(ids)
    };
    let all = revisions.iter().map(ids).collect::<Result<Vec<_>>>()?;
    check_out(copy, base)?;
    for (revision, ids) in revisions.iter().zip(all) {
        let arguments = Vec::from_iter(["revert", "--no-commit"].into_iter().chain(ids.lines()));
        git(copy, &arguments).with_context(|| format!("can't revert `{revision}`"))?;
    }
    let message = format!("Revert {}", revisions.join(" "));
    git(
        copy,
        &["commit", "--quiet", "--allow-empty", "-m", &message],
    )
    .map(drop)
}

fn git(copy: &Path, arguments: &[&str]) -> Result<String> {
    let settings = SETTINGS.iter().flat_map(|setting| ["-c", setting]);
    Git::at(copy).run(&Vec::from_iter(settings.chain(arguments.iter().copied())))
}
