//! The commit that was built.

use crate::platform::subprocess;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// The commit and, unless the head is detached, the branch.
pub fn head(root: &Path) -> Option<(String, Option<String>)> {
    root.ancestors()
        .find(|folder| folder.join(".git").exists())?;
    let mut git = Command::new(subprocess::on_path("git")?);
    git.current_dir(root)
        .args(["rev-parse", "HEAD", "--abbrev-ref", "HEAD"]);
    let (status, output) = subprocess::run(&mut git, Duration::from_secs(2)).ok()?;
    let (commit, branch) = output
        .trim()
        .split_once('\n')
        .filter(|_| status.success())?;
    let branch = (branch != "HEAD").then(|| branch.to_owned());
    commit
        .bytes()
        .all(|byte| byte.is_ascii_hexdigit())
        .then(|| (commit.to_owned(), branch))
}
