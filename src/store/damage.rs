//! What is missing from stored builds, found without parsing their samples or timelines.
//!
//! Every result is a sentence that names a file.

use super::build::EXTENSIONS;
use super::{Build, Folder, Name, Recording};
use crate::formats::jfr;
use crate::model::details::Role;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

impl Folder {
    /// The recordings that have files here but are in none of these builds, which means that
    /// their `.details` file is missing or unreadable.
    pub fn orphans(&self, builds: &[Build]) -> BTreeMap<Name, String> {
        let own_name = |file: &String| {
            let (name, (stem, extension)) = (Name::parse(file)?, file.split_once('.')?);
            (stem == name.to_string() && EXTENSIONS.contains(&extension)).then_some(name)
        };
        let describe = |name| {
            let path = self.file(name, "details");
            let state = if path.exists() { "damaged" } else { "missing" };
            (name, format!("{} is {state}", path.display()))
        };
        let files = self.file_names().unwrap_or_default();
        let mut names: BTreeSet<_> = files.iter().filter_map(own_name).collect();
        for recording in builds.iter().flat_map(|build| &build.recordings) {
            names.remove(&recording.name);
        }
        names.into_iter().map(describe).collect()
    }

    /// The builds from this number on whose label, outcome and length are lost.
    pub(super) fn unidentified(&self, from: u32) -> BTreeMap<u32, String> {
        let builds = self.builds(&mut Vec::new()).unwrap_or_default();
        let orphans = self.orphans(&builds).into_iter().rev();
        let mut lost: BTreeMap<_, _> = orphans.map(|(name, why)| (name.number, why)).collect();
        for build in builds.iter().filter(|build| build.number >= from) {
            match build.lost_details() {
                Some(why) => lost.insert(build.number, why),
                None => lost.remove(&build.number),
            };
        }
        lost.split_off(&from)
    }
}

impl Build {
    /// Why the details of the build as a whole are unknown, if they are.
    pub fn lost_details(&self) -> Option<String> {
        let first = &self.recordings[0];
        let daemon = Name {
            role: Role::Daemon,
            suffix: None,
            ..first.name
        };
        let has_daemon_files = |folder: &Folder| {
            let exists = |extension: &&str| folder.file(daemon, extension).exists();
            EXTENSIONS.iter().any(exists)
        };
        let folder = self.folder();
        // A sync that ran no Gradle build has only the IDE's recording.
        let is_ide_alone = first.name.role == Role::Ide
            && self.recordings.len() == 1
            && !has_daemon_files(&folder);
        match first.name == daemon || is_ide_alone {
            true => first.cut_details(),
            false => Some(format!(
                "{} is missing or damaged",
                folder.file(daemon, "details").display()
            )),
        }
    }

    /// The `.details` files of any of its processes that are missing, cut or unreadable.
    pub fn damaged_details(&self) -> Vec<String> {
        self.damaged_details_among(&self.folder().orphans(std::slice::from_ref(self)))
    }

    fn damaged_details_among(&self, orphans: &BTreeMap<Name, String>) -> Vec<String> {
        let own = (orphans.iter())
            .filter(|(name, _)| name.number == self.number)
            .filter(|(name, _)| (name.role, name.suffix) != (Role::Daemon, None));
        let cut = self.recordings[1..]
            .iter()
            .filter_map(Recording::cut_details);
        let others = own.map(|(_, why)| why.clone()).chain(cut);
        self.lost_details().into_iter().chain(others).collect()
    }

    /// What the ends of its files show. Loading the build also finds damage inside them.
    pub fn visible_damage(&self, orphans: &BTreeMap<Name, String>) -> Vec<String> {
        let mut damage = self.damaged_details_among(orphans);
        for recording in &self.recordings {
            for extension in ["jfr", "timeline"] {
                let path = recording.path(extension);
                let is_whole = |mut file: File| match extension {
                    "jfr" => jfr::ends_with_a_chunk(&mut file),
                    _ => Ok(tail(&mut file)?.contains("\"complete\":true")),
                };
                let is_cut = || !File::open(&path).and_then(is_whole).unwrap_or(false);
                if path.is_file() && recording.expects(extension) && is_cut() {
                    damage.push(format!("{} is cut short", path.display()));
                }
                damage.extend(recording.missing(extension));
            }
        }
        damage
    }
}

impl Recording {
    /// Whether gprof wrote a file with this extension when it stored the recording.
    fn expects(&self, extension: &str) -> bool {
        match extension {
            "jfr" => self.details.samples > Some(0),
            _ => self.details.format.is_some(),
        }
    }

    pub(super) fn missing(&self, extension: &str) -> Option<String> {
        let path = self.path(extension);
        (self.expects(extension) && !path.is_file())
            .then(|| format!("{} is missing", path.display()))
    }

    /// Most keys are optional, so a cut file still parses. It would lose its label or outcome.
    fn cut_details(&self) -> Option<String> {
        let (details, path) = (&self.details, self.path("details"));
        let is_cut = match (details.format, self.name.role) {
            (None, _) => self.path("timeline").exists(),
            (_, Role::Daemon) if details.outcome.is_none() => self.path("jfr").exists(),
            // This key follows the label and the outcome, so those are intact.
            _ if details.host_role.is_some() => false,
            _ => details.sampled_from.is_some() && !ends_a_line(&path),
        };
        is_cut.then(|| format!("{} is cut short", path.display()))
    }
}

fn ends_a_line(path: &Path) -> bool {
    let end = File::open(path).and_then(|mut file| tail(&mut file));
    end.is_ok_and(|end| end.ends_with(['\n', '\r']))
}

/// The end of a text file, without the zero bytes that UTF-16 adds.
fn tail(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(64)))?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).replace('\0', ""))
}
