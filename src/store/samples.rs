//! Reads one process's samples, and checks them against what its `.details` file says.

use super::{Folder, Name, Recording, Selection};
use crate::formats::{self, ReadOptions, Source, Warning, collapsed, unpack};
use crate::model::Profile;
use crate::model::details::{Details, Role};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Samples {
    pub profile: Profile,
    /// They come from collapsed stacks, so they have no times.
    pub is_collapsed: bool,
    /// What is missing or unreadable.
    pub damage: Vec<String>,
    /// What is only less exact.
    pub notes: Vec<String>,
}

/// A file of samples, and the stored recording that it is part of.
pub struct SampleFile {
    pub path: PathBuf,
    pub recording: Option<Recording>,
    /// The user named this file, so no other file of its recording may stand in for it.
    pub is_named: bool,
}

impl Selection {
    /// The file itself, or one for each process of the build.
    pub fn sample_files(&self) -> Vec<SampleFile> {
        let of_recording = |recording: &Recording| SampleFile {
            path: (recording.sample_paths().next()).unwrap_or_else(|| recording.path("jfr")),
            recording: Some(recording.clone()),
            is_named: false,
        };
        match self {
            Self::File(path) => vec![SampleFile::at(path)],
            Self::Build(build) => build.recordings.iter().map(of_recording).collect(),
        }
    }
}

impl SampleFile {
    pub fn at(path: &Path) -> Self {
        let stored = Folder::recording_of(path);
        Self {
            path: path.to_owned(),
            recording: stored.map(|(mut build, at)| build.recordings.swap_remove(at)),
            is_named: true,
        }
    }

    /// Its own, and the others of its recording.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let stored = self.recording.iter().flat_map(Recording::files);
        stored.chain([self.path.clone()])
    }

    pub fn role(&self) -> Option<Role> {
        Some(Name::parse(self.path.file_name()?.to_str()?)?.role)
    }

    /// The path of each script class, where the recording's timeline has it.
    pub fn scripts(&self) -> BTreeMap<String, String> {
        let timeline = |recording: &Recording| recording.timeline(&mut Vec::new());
        let timeline = self.recording.as_ref().and_then(timeline);
        timeline.unwrap_or_default().scripts
    }

    pub fn read(&self, options: ReadOptions) -> Result<Samples> {
        match &self.recording {
            Some(recording) if !self.is_named => Ok(recording.samples(options)),
            recording => read(&self.path, recording.as_ref().map(|r| &r.details), options),
        }
    }
}

impl Recording {
    /// The files of samples that it has, the richer one first.
    fn sample_paths(&self) -> impl Iterator<Item = PathBuf> {
        let paths = ["jfr", "collapsed"].map(|extension| self.path(extension));
        paths.into_iter().filter(|path| path.is_file())
    }

    /// Reads the `.jfr`, and falls back on the `.collapsed` where that has more of the samples.
    pub(super) fn samples(&self, options: ReadOptions) -> Samples {
        let (mut best, mut damage) = (Samples::default(), Vec::from_iter(self.missing("jfr")));
        if self.sample_paths().next().is_none() && self.details.samples.is_none() {
            damage.push(format!("{} is missing", self.path("collapsed").display()));
        }
        for path in self.sample_paths() {
            match read(&path, Some(&self.details), options) {
                Ok(mut samples) => {
                    let is_whole = samples.damage.is_empty();
                    damage.append(&mut samples.damage);
                    if count(&samples.profile) > count(&best.profile) || count(&best.profile) == 0 {
                        best = samples;
                    }
                    if is_whole {
                        break;
                    }
                }
                Err(error) => damage.push(format!("{error:#}")),
            }
        }
        Samples { damage, ..best }
    }
}

fn read(path: &Path, details: Option<&Details>, options: ReadOptions) -> Result<Samples> {
    let (reading, name) = (formats::read(path, options)?, unpack::name(path));
    let (damage, notes): (Vec<_>, _) = reading.warnings.iter().partition(|w| w.is_damage());
    let describe = |all: Vec<&Warning>| all.iter().map(|w| format!("{name}: {w}")).collect();
    let mut samples = Samples {
        profile: reading.profile,
        is_collapsed: reading.source == Source::Collapsed,
        damage: describe(damage),
        notes: describe(notes),
    };
    let Some(details) = details else {
        // Collapsed stacks may rightly be empty, but a JFR file always has a header.
        let is_jfr = path.extension().is_some_and(|end| end == "jfr");
        if is_jfr && samples.is_collapsed && count(&samples.profile) == 0 {
            samples.damage.push(format!("{name} is empty"));
        }
        return Ok(samples);
    };
    if samples.is_collapsed {
        let (kind, measure) = collapsed::meaning(details);
        samples.profile.interpret_as(kind, measure);
    }
    match (count(&samples.profile), details.samples) {
        (found, Some(recorded)) if found < recorded => samples.damage.push(format!(
            "{name} has {found} of the {recorded} samples that were recorded"
        )),
        (0, None) if details.format.is_none() => samples.damage.push(format!("{name} is empty")),
        _ => {}
    }
    Ok(samples)
}

/// How many samples it has of the kind that the `.details` file counts.
fn count(profile: &Profile) -> u64 {
    profile.default_kind().map_or(0, |kind| profile.count(kind))
}
