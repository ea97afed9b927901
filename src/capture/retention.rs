//! Retention after a build, which must lose no summary and must not make Gradle wait for one.

use crate::config::Config;
use crate::platform::subprocess;
use crate::store::{Folder, Limits, Retention};
use anyhow::{Context, Result};

const KEPT: &str = "old builds stay until they can be summarised";

pub fn survey(config: &Config) -> Result<Retention> {
    let (count, bytes) = (config.keep, config.keep_size);
    let folder = Folder::new(&config.profiler_output_location);
    Retention::survey(&folder, Limits { count, bytes })
}

/// Deletes the old builds that have a summary. Returns whether to `summarise` the others, and those
/// whose turn is coming.
pub fn apply(config: &Config, survey: Retention, stored: u32, is_labelled: bool) -> Result<bool> {
    let folder = Folder::new(&config.profiler_output_location);
    // A labelled build may be one of a benchmark, whose next run must have the machine to itself.
    Ok(survey.apply(Some(stored))? && !is_labelled && !folder.history_is_busy().context(KEPT)?)
}

/// Starts `gprof hook history`. Nobody waits for it.
pub fn summarise(config: &Config) -> Result<()> {
    let mut command = subprocess::this_program()?;
    command.args(["hook", "history"]).arg(&config.project_root);
    super::start_in_background(command).context(KEPT)
}
