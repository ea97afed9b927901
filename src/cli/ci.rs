//! What gprof tells a CI service: GitHub's step summary and annotations.

use super::output::{is_github, note};
use crate::report::github::Annotation;
use crate::report::page::Page;
use anyhow::{Context, Result};
use std::env;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// GitHub drops a step's whole summary when it is larger.
const SUMMARY_BYTES: usize = 1 << 20;
const CUT: &str = "\n_The rest is left out: a step's summary holds 1 MiB._\n";
/// GitHub shows no more of one level for a step.
const MOST_ANNOTATIONS: usize = 10;

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Appends a page to the step's summary, if there is one, as far as it has room.
pub fn summarise(page: impl FnOnce() -> Page) -> Result<()> {
    let Some(path) = variable("GITHUB_STEP_SUMMARY") else {
        return Ok(());
    };
    let append = || {
        let mut text = b"\n".to_vec();
        page().write_markdown(&mut text)?;
        let mut file = OpenOptions::new().append(true).create(true).open(&path)?;
        let room = (SUMMARY_BYTES as u64).saturating_sub(file.metadata()?.len()) as usize;
        if text.len() > room {
            let fitting = &text[..room.saturating_sub(CUT.len())];
            text.truncate(memchr::memrchr(b'\n', fitting).map_or(0, |at| at + 1));
            text.extend(CUT.bytes().filter(|_| room >= CUT.len()));
        }
        file.write_all(&text)
    };
    append().with_context(|| format!("can't add to the step summary {}", path.display()))
}

/// A summary that can't be written is only noted, since the command's result is still good.
pub fn summarise_page(page: impl FnOnce() -> Page) {
    summarise(page).unwrap_or_else(|error| note(format_args!("{error:#}")));
}

/// The runner reads commands from stderr too, which leaves stdout to the results.
pub fn annotate(project_root: &Path, annotations: impl Iterator<Item = Annotation>) {
    if !is_github() {
        return;
    }
    let workspace = variable("GITHUB_WORKSPACE").and_then(|path| path.canonicalize().ok());
    let root = project_root.canonicalize().ok();
    let below = root
        .as_ref()
        .zip(workspace)
        .and_then(|(root, workspace)| root.strip_prefix(workspace).ok());
    for annotation in annotations.take(MOST_ANNOTATIONS) {
        // With stderr closed there is no one left to tell.
        let _ = writeln!(
            io::stderr(),
            "{}",
            annotation.command(below.unwrap_or(Path::new("")))
        );
    }
}
