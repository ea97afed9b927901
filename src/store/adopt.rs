//! Moving a build from one folder into another.

use super::build::EXTENSIONS;
use super::{Build, Folder, Name, Recording, atomic};
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io;

impl Folder {
    /// Moves `build` and its fingerprints here, under a new number. Its details are written as
    /// `build` has them, except that builds which shared a `run` or a `benchmark` share the new
    /// number of the first of them to be moved. After a failure the build is still where it was.
    pub fn adopt(&self, build: &Build) -> Result<Build> {
        let number = self.reserve_number()?;
        let name = |one: &Recording| Name { number, ..one.name };
        // The first recording's details come last, as they do when a build is recorded.
        let copied = (build.recordings.iter().rev())
            .try_for_each(|one| self.copy_recording(&build.folder(), one, name(one)));
        if copied.is_err() {
            for name in build.recordings.iter().map(name) {
                let _ = fs::remove_file(self.file(name, "details"));
                self.remove_unfinished(name);
            }
        }
        let failed = || format!("can't move a build into {}", self.path().display());
        copied.with_context(failed)?;
        for file in build.recordings.iter().flat_map(Recording::files) {
            let _ = fs::remove_file(file);
        }
        self.build(number, &mut Vec::new())?.with_context(failed)
    }

    fn copy_recording(&self, from: &Folder, recording: &Recording, name: Name) -> Result<()> {
        for extension in EXTENSIONS {
            let file = recording.path(extension);
            if !matches!(extension, "details" | "inputs") && file.is_file() {
                atomic::write_with(&self.file(name, extension), |out| {
                    Ok(io::copy(&mut File::open(&file)?, out).map(drop)?)
                })?;
            }
        }
        self.copy_fingerprints(from, recording, name)?;
        let mut details = recording.details.clone();
        for (group, first) in [
            ("run", &mut details.run),
            ("benchmark", &mut details.benchmark),
        ] {
            if let Some(first) = first {
                *first = from.moved_as(group, *first, name.number)?;
            }
        }
        self.write_details(name, &details)
    }

    /// The number that a group of this folder's builds has in their new folder. The first to ask
    /// gives it `own`.
    fn moved_as(&self, group: &str, first: u32, own: u32) -> Result<u32> {
        let note = self.path().join(format!(".moved-{group}-{first}"));
        if !note.exists() {
            atomic::write(&note, own.to_string())?;
        }
        Ok(fs::read_to_string(note)?.parse()?)
    }
}
