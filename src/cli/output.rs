//! Where commands write: results to stdout or `-o FILE`, all else to stderr.

use super::ci;
use crate::platform::console;
use crate::report::json;
use crate::report::page::Page;
use crate::report::terminal::inert;
use crate::store::atomic;
use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressStyle};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The formats of a command that has no others.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum TextOrJson {
    #[default]
    Text,
    Json,
}

/// The formats of a command whose report is a `Page`.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum PageFormat {
    #[default]
    Text,
    Json,
    Markdown,
    Html,
}

/// Reports to keep beside what a command prints, as a CI job does.
#[derive(clap::Args)]
pub struct Files {
    /// Also write the report to this file, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also write the report to this file, as HTML
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

impl Files {
    /// Tries both. Their folders are made, since a build's `clean` may have removed them.
    pub fn write(
        &self,
        json: impl Fn(&mut dyn Write) -> Result<()>,
        html: impl Fn(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let write = |path: &Option<PathBuf>, write: &dyn Fn(&mut dyn Write) -> Result<()>| {
            let Some(path) = path else { return Ok(()) };
            // If this fails, so does the writing, with the better message.
            let _ = path.parent().map(fs::create_dir_all);
            write_bytes(Some(path), write)
        };
        write(&self.json, &json).and(write(&self.html, &html))
    }
}

/// The format that was asked for, else the one that the output's name suggests.
pub fn format<F: ValueEnum + Default>(asked: Option<F>, path: Option<&Path>) -> F {
    let suggested = || match &*path?.extension()?.to_str()?.to_lowercase() {
        "md" => F::from_str("markdown", false).ok(),
        extension => F::from_str(extension, false).ok(),
    };
    asked.or_else(suggested).unwrap_or_default()
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize()
        .is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// Refuses to write over an input, because no output holds all that its input does.
pub fn refuse_to_overwrite(
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    output: Option<&Path>,
) -> Result<()> {
    let is_input = |path: &&Path| {
        path.is_file()
            && inputs
                .into_iter()
                .any(|input| same_file(input.as_ref(), path))
    };
    match output.filter(is_input) {
        Some(path) => bail!("{} is an input; choose another output", path.display()),
        None => Ok(()),
    }
}

/// Writes `result` as JSON, or else its page.
pub fn write_page(
    path: Option<&Path>,
    format: PageFormat,
    result: &impl serde::Serialize,
    page: impl FnOnce() -> Page,
) -> Result<()> {
    match format {
        PageFormat::Text => write_text(path, |out| Ok(page().write_text(out)?)),
        PageFormat::Json => write_bytes(path, |out| Ok(json::write(out, result)?)),
        PageFormat::Markdown => write_text(path, |out| Ok(page().write_markdown(out)?)),
        PageFormat::Html => write_bytes(path, |out| Ok(page().write_html(out)?)),
    }
}

/// Writes to the file, whole or not at all; to stdout for `None` and `-`.
pub fn write_bytes(
    path: Option<&Path>,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let Some(path) = file(path) else {
        return buffered(io::stdout().lock(), write);
    };
    // Renaming over a device, a pipe or a link to one would replace it.
    match fs::symlink_metadata(path) {
        Ok(existing) if !existing.is_file() => {
            let failed = || format!("can't write {}", path.display());
            buffered(File::create(path).with_context(failed)?, write)
        }
        _ => atomic::write_with(path, write),
    }
}

/// As `write_bytes`, but a link is followed only where the user `named` the file: in a place that
/// gprof chose, a clone or another user may have planted it.
pub fn write_named_or_chosen(
    path: Option<&Path>,
    named: bool,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    match path {
        Some(chosen) if !named => atomic::write_with(chosen, write),
        _ => write_bytes(path, write),
    }
}

/// As `write_bytes`, for styled text: the styles stay only on a terminal that wants colour.
pub fn write_text(
    path: Option<&Path>,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let colour = file(path).is_none()
        && AutoStream::choice(&io::stdout()) != ColorChoice::Never
        && console::enable_styles();
    let mut text = Vec::new();
    write(&mut text)?;
    if !colour {
        text = anstream::adapter::strip_bytes(&text).into_vec();
    }
    if file(path).is_none() {
        text = ci::defused(text);
    }
    write_bytes(path, |out| Ok(out.write_all(&text)?))
}

/// How wide text may be: 80 columns in a file or pipe, else the terminal's width up to 100.
pub fn columns(path: Option<&Path>) -> usize {
    let size = terminal_size::terminal_size_of(io::stdout()).filter(|_| file(path).is_none());
    size.map_or(80, |(width, _)| usize::from(width.0).min(100))
}

/// Tells the user something on stderr.
pub fn note(message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.lines().map(inert).collect();
    tell(format!("gprof: {}\n", lines.join("\n")).into());
}

/// Writes styled text to stderr.
pub fn tell(text: Vec<u8>) {
    // With stderr closed there is no one left to tell.
    let _ = anstream::stderr().write_all(&ci::defused(text));
}

/// Runs `work`, with a spinner on a terminal once it has taken a second.
pub fn with_progress<T>(message: &str, work: impl FnOnce() -> T) -> T {
    let (finished, waiting) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let timed_out = Err(std::sync::mpsc::RecvTimeoutError::Timeout);
            if waiting.recv_timeout(Duration::from_secs(1)) == timed_out {
                let spinner = ProgressBar::new_spinner()
                    .with_style(ProgressStyle::default_spinner())
                    .with_message(message.to_owned());
                spinner.enable_steady_tick(Duration::from_millis(100));
                let _ = waiting.recv();
                spinner.finish_and_clear();
            }
        });
        let _finished = finished;
        work()
    })
}

fn file(path: Option<&Path>) -> Option<&Path> {
    path.filter(|path| *path != Path::new("-"))
}

fn buffered(out: impl Write, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write(&mut out)?;
    Ok(out.flush()?)
}
