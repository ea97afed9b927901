//! The flags that say where a command's result goes, and in which format.

use super::exit::Usage;
use super::output;
use crate::config::Config;
use crate::report::json;
use crate::report::page::Page;
use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Html,
    Tsv,
}

impl Format {
    fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "txt" | "log" => Some(Self::Text),
            "md" => Some(Self::Markdown),
            "htm" => Some(Self::Html),
            name => Self::from_str(name, false).ok(),
        }
    }
}

/// Every command that has a result takes these. `TSV` adds that format.
#[derive(clap::Args)]
pub struct Flags<const TSV: bool = false> {
    /// The result's format [default: as the output's extension says, else text]
    #[arg(long, value_parser = Self::parser())]
    format: Option<Format>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show the result as HTML in a browser
    #[arg(long)]
    open: bool,
}

impl<const TSV: bool> Flags<TSV> {
    fn offers(format: &Format) -> bool {
        TSV || *format != Format::Tsv
    }

    fn parser() -> impl TypedValueParser<Value = Format> {
        let offered = Format::value_variants().iter().filter(|f| Self::offers(f));
        PossibleValuesParser::new(offered.filter_map(Format::to_possible_value))
            .try_map(|name| Format::from_str(&name, true))
    }

    /// Call it before any work, so that no result is lost to a slip in these flags.
    pub fn check(&self) -> Result<Destination<'_>> {
        let (path, open) = (self.output.as_deref(), self.open);
        let format = match (self.format, extension(path)) {
            (Some(format), _) => format,
            (None, None) if open => Format::Html,
            (None, None) => Format::Text,
            (None, Some(end)) => (Format::of_extension(&end).filter(Self::offers)).ok_or(Usage(
                format!("this command has no .{end} format; name a .txt, .json, .md or .html file, or add --format"),
            ))?,
        };
        if open && (format != Format::Html || path.is_some() && regular_file(path).is_none()) {
            bail!(Usage(
                "--open needs the HTML format, and a file to write".into()
            ));
        }
        check_folder_of(path)?;
        Ok(Destination { format, path, open })
    }
}

/// `None` for standard output, a device or a pipe.
fn regular_file(path: Option<&Path>) -> Option<&Path> {
    output::file(path).filter(|path| path.is_file() || !path.exists())
}

/// The end of a file's name that should say its format, in lower case.
pub fn extension(path: Option<&Path>) -> Option<String> {
    let extension = regular_file(path)?.extension()?;
    Some(extension.to_string_lossy().to_lowercase())
}

/// For a command of one format, with the extensions `own`: refuses a name that promises another.
pub fn check_name(path: Option<&Path>, own: &[&str], refusal: &str) -> Result<()> {
    const OTHERS: &str = "collapsed csv folded gz jfr pb perfetto-trace pftrace pprof svg zip";
    if let Some(end) = extension(path).filter(|end| !own.contains(&end.as_str())) {
        let is_known = Format::of_extension(&end).is_some() || OTHERS.split(' ').any(|e| e == end);
        ensure!(!is_known, Usage(refusal.into()));
    }
    check_folder_of(path)
}

pub fn check_folder_of(path: Option<&Path>) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let (name, folder) = (path.display(), path.parent().unwrap_or(path));
    ensure!(!path.is_dir(), "can't write {name}: it is a folder");
    ensure!(
        folder == Path::new("") || folder.is_dir(),
        "can't write {name}: there is no such folder as {}",
        folder.display()
    );
    Ok(())
}

#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub format: Format,
    pub path: Option<&'a Path>,
    open: bool,
}

impl Destination<'_> {
    /// Whether the user is reading the result now. If not, a failed gate is also told on stderr.
    pub fn is_text_on_stdout(&self) -> bool {
        self.format == Format::Text && output::file(self.path).is_none()
    }

    /// Writes `result` as JSON, or else its page.
    pub fn write(&self, result: &impl Serialize, page: impl FnOnce() -> Page) -> Result<()> {
        match self.format {
            Format::Text => {
                let text = page().text(output::columns(self.path));
                output::write_text(self.path, text.into())
            }
            Format::Json => output::write_bytes(self.path, |out| Ok(json::write(out, result)?)),
            Format::Markdown => {
                let mut text = Vec::new();
                page().write_markdown(&mut text)?;
                output::write_text(self.path, text)
            }
            Format::Html => self.write_html(|out| Ok(page().write_html(out)?)),
            Format::Tsv => bail!("this result has no rows to write as TSV"),
        }
    }

    /// As `write`, for a result whose HTML is an interactive page.
    pub fn write_interactive(
        &self,
        result: &impl Serialize,
        page: impl FnOnce() -> Page,
        html: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        match self.format {
            Format::Html => self.write_html(html),
            _ => self.write(result, page),
        }
    }

    fn write_html(&self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        if !self.open {
            return output::write_bytes(self.path, write);
        }
        let path = self
            .path
            .map_or_else(place_to_open, |path| Ok(path.into()))?;
        output::write_named_or_chosen(Some(&path), self.path.is_some(), write)?;
        let path = std::path::absolute(path)?;
        output::note(format_args!("opening {}", path.display()));
        let started = match std::env::var("BROWSER") {
            Ok(browser) if !browser.is_empty() => open::with_detached(&path, browser),
            _ => open::that_detached(&path),
        };
        started.context("can't start a browser; open the file yourself, or name one in BROWSER")
    }
}

/// Sandboxed browsers can read a project's files, but often not temporary ones.
fn place_to_open() -> Result<PathBuf> {
    let profiles = Config::here().map(|config| config.profiler_output_location);
    if let Some(profiles) = profiles.ok().filter(|folder| folder.is_dir()) {
        return Ok(profiles.join("report.html"));
    }
    let mut builder = tempfile::Builder::new();
    let file = builder.prefix("gprof-").suffix(".html").tempfile()?;
    Ok(file.keep()?.1)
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
        result: &impl Serialize,
        html: impl Fn(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let write = |path: &Option<PathBuf>, write: &dyn Fn(&mut dyn Write) -> Result<()>| {
            let Some(path) = path else { return Ok(()) };
            // If this fails, so does the writing, with the better message.
            let _ = path.parent().map(fs::create_dir_all);
            output::write_bytes(Some(path), write)
        };
        write(&self.json, &|out| Ok(json::write(out, result)?)).and(write(&self.html, &html))
    }
}
