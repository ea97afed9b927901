//! Showing a page in the user's browser.

use super::output;
use anyhow::{Context, Result};
use std::io::Write;
use std::path::Path;

/// Writes the page to `path`, else into the folder of profiles, else to a temporary file.
/// Sandboxed browsers can read a project's files, but often not temporary ones.
pub fn show(
    path: Option<&Path>,
    profiles: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let named = path.is_some();
    let path = match path {
        Some(path) => path.to_owned(),
        None if profiles.is_dir() => profiles.join("report.html"),
        None => {
            tempfile::Builder::new()
                .prefix("gprof-")
                .suffix(".html")
                .tempfile()?
                .keep()?
                .1
        }
    };
    output::write_named_or_chosen(Some(&path), named, write)?;
    let path = std::path::absolute(path)?;
    output::note(format_args!("opening {}", path.display()));
    let started = match std::env::var("BROWSER") {
        Ok(browser) if !browser.is_empty() => open::with_detached(&path, browser),
        _ => open::that_detached(&path),
    };
    started.context("can't start a browser; open the file yourself, or name one in BROWSER")
}
