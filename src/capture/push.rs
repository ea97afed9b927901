//! Starts the push that the user asked to follow each build. Nobody waits for it.

use crate::config::address::Address;
use crate::config::push::Settings;
use crate::platform::subprocess;
use crate::store::Folder;
use anyhow::{Context, Result};

/// Call it once the build is whole and Gradle no longer waits.
pub fn start(folder: &Folder, number: u32) -> Result<()> {
    let spawn = || -> Result<()> {
        if !Settings::load()?.after_build()? {
            return Ok(());
        }
        let mut command = subprocess::this_program()?;
        command.args(["hook", "push"]).arg(folder.path());
        command.arg(number.to_string());
        Ok(super::start_in_background(command)?)
    };
    spawn().context("the build is not pushed")
}

/// As `start`, for a hook, whose only reader by then is its log.
pub(super) fn start_quietly(folder: &Folder, number: u32) {
    if let Err(error) = start(folder, number) {
        tracing::warn!("{error:#}");
    }
}

/// The page of the CI job that this build runs in, for its trace to link to.
pub(super) fn ci_job() -> Option<String> {
    let variable = |name: &str| std::env::var(name).ok();
    let github = || {
        let [server, repository, run] =
            ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(variable);
        Some(format!("{}/{}/actions/runs/{}", server?, repository?, run?))
    };
    let others = [
        "CI_JOB_URL",
        "BUILDKITE_BUILD_URL",
        "CIRCLE_BUILD_URL",
        "BUILD_URL",
    ];
    let url = github().or_else(|| others.into_iter().find_map(variable))?;
    // An address is shown without its credentials.
    Some(url.parse::<Address>().ok()?.to_string())
}
