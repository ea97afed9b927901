//! Starts the push that the user asked to follow each build. Nobody waits for it.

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
