//! The originals that a killed scenario of gprof 0.1.0 left behind. That release edited the
//! project itself, and kept them in a folder with a list.

use serde::Deserialize;
use std::fs;
use std::path::{Path, PathBuf};

pub const FOLDER: &str = ".gprof-journal";

#[derive(Deserialize)]
enum Entry {
    Edited { path: PathBuf },
    Taken { path: PathBuf },
    CheckedOut { from: String },
}

/// Says where they are. Only the user knows which version to keep.
pub fn left_in(root: &Path) -> Option<String> {
    let folder = Some(root.join(FOLDER)).filter(|folder| folder.is_dir())?;
    let list = fs::read(folder.join("journal.json")).unwrap_or_default();
    let entries: Vec<Entry> = serde_json::from_slice(&list).unwrap_or_default();
    let line = |(index, entry): (usize, &Entry)| match (entry, format!("original-{index}")) {
        (Entry::CheckedOut { from }, _) => format!("\n  git had {from} checked out"),
        (Entry::Edited { path } | Entry::Taken { path }, name) => match folder.join(&name).exists()
        {
            true => format!("\n  {name} is the original of {}", path.display()),
            false => format!("\n  {} may have been made by the scenario", path.display()),
        },
    };
    Some(format!(
        "a scenario of an earlier gprof was killed while it changed this project. Put back what \
         you need from {}, and delete that folder.{}",
        folder.display(),
        String::from_iter(entries.iter().enumerate().map(line))
    ))
}
