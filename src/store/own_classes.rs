//! Which classes are the project's own. Their packages can't tell: a project may be Guava itself.

use super::Selection;
use crate::formats::build_logic;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use walkdir::{DirEntry, WalkDir};

const SOURCE: [&str; 4] = [".java", ".kt", ".groovy", ".scala"];

impl Selection {
    /// The top-level classes that the project's files declare now, with dots. As for `load`, the
    /// project is in `project_root` unless the build lies in another's `.profiles`.
    pub fn declared_classes(&self, project_root: &Path) -> BTreeSet<String> {
        let folder = match self {
            Self::Build(build) => Some(build.folder()),
            Self::File(_) => None,
        };
        let own_root = folder.as_ref().and_then(|folder| folder.project_root());
        let is_project = |root: &&Path| {
            let scripts = ["settings", "build"].map(|stem| root.join(stem));
            (scripts.iter()).any(|stem| {
                stem.with_extension("gradle").exists() || stem.with_extension("gradle.kts").exists()
            })
        };
        let Some(root) = own_root.into_iter().chain([project_root]).find(is_project) else {
            return BTreeSet::new();
        };
        let is_searched = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !name.starts_with('.') && name != "node_modules"
        };
        let entries = WalkDir::new(root).into_iter().filter_entry(is_searched);
        let classes = |entry: DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_source = SOURCE.iter().any(|ending| name.ends_with(ending));
            (is_source && entry.path().is_file()).then_some(())?;
            let text = fs::read(entry.path()).ok()?;
            let text = String::from_utf8_lossy(&text);
            Some(build_logic::classes(
                &name,
                text.trim_start_matches('\u{feff}'),
            ))
        };
        let found = entries.flatten().par_bridge().filter_map(classes);
        found.flatten().collect()
    }
}
