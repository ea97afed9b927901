//! What a `BUILD` argument names.

use super::{Build, Folder, Name, Recording};
use crate::formats::unpack;
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};

pub enum Selection {
    Build(Build),
    /// A file that belongs to no stored build, or `-`.
    File(PathBuf),
}

impl Selection {
    /// As messages name it.
    pub fn name(&self) -> String {
        match self {
            Self::Build(build) => format!("build {}", build.number),
            Self::File(path) => unpack::name(path),
        }
    }

    pub fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::Build(build) => build
                .recordings
                .iter()
                .flat_map(|one| one.files())
                .collect(),
            Self::File(path) => vec![path.clone()],
        }
    }
}

impl Folder {
    /// Takes a number, a label (its latest build), a folder (likewise), a build's `.details` or
    /// any other file; without an argument, the latest build.
    pub fn select(&self, argument: Option<&Path>, warnings: &mut Vec<String>) -> Result<Selection> {
        let folder = self.path().display();
        let Some(argument) = argument else {
            let latest = self.builds(warnings)?.pop();
            let next = latest.as_ref().map_or(0, |b| b.number.saturating_add(1));
            // An older build must not be taken for the latest.
            if let Some((_, why)) = self.unidentified(next).pop_last() {
                bail!("{why}; restore it, delete that build's other files, or name another build");
            }
            return latest.map(Selection::Build).with_context(|| {
                format!("{folder} holds no build; record one with `gprof run -- ./gradlew TASK`")
            });
        };
        let text = argument.to_string_lossy();
        if text == "-" {
            return Ok(Selection::File(argument.into()));
        }
        if let Ok(number) = text.parse()
            && let Some(build) = self.build(number, warnings)?
        {
            return Ok(Selection::Build(build));
        }
        if let Some(build) = self.labelled(&text)?.pop() {
            let lost = self
                .unidentified(build.number.saturating_add(1))
                .into_values();
            warnings.extend(lost.map(|why| format!("{why}, so a later {text} may be lost")));
            return Ok(Selection::Build(build));
        }
        if argument.is_dir() {
            return Self::at(argument).select(None, warnings);
        }
        if !argument.exists() {
            if let Some(why) = (text.parse().ok()).and_then(|n| self.unidentified(n).remove(&n)) {
                bail!("{why}; restore it, or record the build again");
            }
            bail!("`{text}` is no file, and no build or label in {folder}; see `gprof list`");
        }
        if argument
            .extension()
            .is_some_and(|extension| extension == "details")
        {
            let build = Self::build_of(argument, warnings)?;
            return build
                .map(Selection::Build)
                .with_context(|| format!("{text} names no build"));
        }
        Ok(Selection::File(argument.into()))
    }

    /// A folder of profiles, given itself or as the project that holds it.
    pub fn at(path: &Path) -> Self {
        let inner = path.join(".profiles");
        Self::new(if inner.is_dir() { &inner } else { path })
    }

    /// The builds with this label, oldest first.
    pub fn labelled(&self, label: &str) -> Result<Vec<Build>> {
        let mut builds = self.builds(&mut Vec::new())?;
        builds.retain(|build| build.label() == Some(label));
        Ok(builds)
    }

    /// The stored build that this file is part of, and the index of the file's recording in it.
    pub fn recording_of(file: &Path) -> Option<(Build, usize)> {
        let build = Self::build_of(file, &mut Vec::new()).ok()??;
        let is_it = |one: &Recording| one.files().any(|own| own.file_name() == file.file_name());
        let at = build.recordings.iter().position(is_it)?;
        Some((build, at))
    }

    fn build_of(file: &Path, warnings: &mut Vec<String>) -> Result<Option<Build>> {
        let file = std::path::absolute(file)?;
        let name = file
            .file_name()
            .and_then(|name| Name::parse(name.to_str()?));
        match (name, file.parent()) {
            (Some(name), Some(folder)) => Self::new(folder).build(name.number, warnings),
            _ => Ok(None),
        }
    }
}
