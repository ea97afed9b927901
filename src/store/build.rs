//! A stored build or sync, and the recordings of its processes.

use super::{Folder, Name};
use crate::formats;
use crate::model::details::{BuildKind, Details, Outcome, Role};
use crate::model::timeline::Timeline;
use anyhow::{Context, Result};
use std::fs::File;
use std::path::{Path, PathBuf};

/// The `.details` file comes first: without it the others do not count as a recording.
pub(super) const EXTENSIONS: [&str; 7] = [
    "details",
    "collapsed",
    "jfr",
    "timeline",
    "summary",
    "sources",
    "inputs",
];

/// One process's files.
#[derive(Clone, Debug)]
pub struct Recording {
    pub name: Name,
    pub details: Details,
    details_file: PathBuf,
}

impl Recording {
    pub(super) fn open(name: Name, details_file: PathBuf) -> Result<Self> {
        let read = || formats::details::read(File::open(&details_file)?);
        let details = read().with_context(|| format!("can't read {}", details_file.display()))?;
        Ok(Self {
            name,
            details,
            details_file,
        })
    }

    /// Where the file with this extension is, or would be.
    pub fn path(&self, extension: &str) -> PathBuf {
        self.details_file.with_extension(extension)
    }

    /// The timeline if there is one. Its loss, or damage to it, is added to `warnings`.
    pub fn timeline(&self, warnings: &mut Vec<String>) -> Option<Timeline> {
        warnings.extend(self.missing("timeline"));
        let path = Some(self.path("timeline")).filter(|path| path.is_file())?;
        let read = |path: &Path| formats::timeline::read(File::open(path)?);
        let (timeline, warning) = match read(&path) {
            Ok((timeline, warning)) => (Some(timeline), warning),
            Err(error) => (None, Some(format!("{error:#}"))),
        };
        warnings.extend(warning.map(|warning| format!("{}: {warning}", path.display())));
        timeline
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        EXTENSIONS
            .iter()
            .map(|e| self.path(e))
            .filter(|path| path.is_file())
    }
}

/// All processes that share a number.
#[derive(Clone, Debug)]
pub struct Build {
    pub number: u32,
    /// Never empty. Gradle's builds come first, in their order.
    pub recordings: Vec<Recording>,
}

impl Build {
    /// The details of the first Gradle build or, where a sync ran none, of the IDE.
    pub fn details(&self) -> &Details {
        &self.recordings[0].details
    }

    pub fn folder(&self) -> Folder {
        Folder::new(self.recordings[0].details_file.with_file_name(""))
    }

    pub fn of_role(&self, role: Role) -> impl Iterator<Item = &Recording> {
        self.recordings
            .iter()
            .filter(move |recording| recording.name.role == role)
    }

    pub fn kind(&self) -> BuildKind {
        match self.of_role(Role::Ide).next() {
            Some(_) => BuildKind::Sync,
            None => self.details().kind.unwrap_or(BuildKind::Build),
        }
    }

    /// The worst outcome of its Gradle builds.
    pub fn outcome(&self) -> Outcome {
        let outcome = |r: &Recording| r.details.outcome.unwrap_or(Outcome::Unknown);
        let all: Vec<_> = self.of_role(Role::Daemon).map(outcome).collect();
        [
            Outcome::Failure,
            Outcome::Cancelled,
            Outcome::Unknown,
            Outcome::Success,
        ]
        .into_iter()
        .find(|outcome| all.contains(outcome))
        .unwrap_or(Outcome::Unknown)
    }

    /// From the first start to the last end of Gradle and the IDE, in epoch milliseconds.
    pub fn span_ms(&self) -> Option<(i64, i64)> {
        let leading = || self.of_role(Role::Daemon).chain(self.of_role(Role::Ide));
        let start = leading().filter_map(|r| r.details.start_ms()).min()?;
        Some((start, leading().filter_map(|r| r.details.end_ms()).max()?))
    }

    pub fn wall_ms(&self) -> u64 {
        self.span_ms()
            .map_or(self.details().wall_ms, |(start, end)| end.abs_diff(start))
    }

    pub fn label(&self) -> Option<&str> {
        self.recordings
            .iter()
            .find_map(|r| r.details.label.as_deref())
    }

    pub fn size_bytes(&self) -> u64 {
        let files = (self.recordings.iter()).flat_map(|one| EXTENSIONS.map(|end| one.path(end)));
        files
            .filter_map(|file| file.metadata().ok())
            .map(|file| file.len())
            .sum()
    }
}
