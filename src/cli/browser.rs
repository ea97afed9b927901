//! Where a report goes that can also be shown in the user's browser.

use super::exit::Usage;
use super::output::{self, PageFormat};
use anyhow::{Context, Result};
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Destination {
    /// [default: as the output's name suggests, else text]
    #[arg(long, value_enum, default_value_if("open", "true", "html"))]
    format: Option<PageFormat>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show the HTML report in a browser
    #[arg(long)]
    open: bool,
}

impl Destination {
    pub fn check(&self) -> Result<(PageFormat, Option<&Path>)> {
        let path = self.output.as_deref();
        let format = output::format(self.format, path);
        if self.open && (format != PageFormat::Html || path == Some(Path::new("-"))) {
            return Err(Usage("--open needs the HTML format, and a file to write".into()).into());
        }
        Ok((format, path))
    }

    pub fn write_html(
        &self,
        profiles: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        match self.open {
            true => show(self.output.as_deref(), profiles, write),
            false => output::write_bytes(self.output.as_deref(), write),
        }
    }
}

/// Writes the page to `path`, else into the folder of profiles, else to a temporary file.
/// Sandboxed browsers can read a project's files, but often not temporary ones.
fn show(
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
