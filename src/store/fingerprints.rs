//! Tasks' fingerprints. A recording's `.inputs` says which of the folder's parts are its own.

use super::parts::{self, Id, Parts};
use super::{Build, Folder, Name, Recording, atomic};
use crate::formats::indexes::{self, InputsIndex};
use crate::model::details::Role;
use crate::model::fingerprint::{Baseline, Entry, FileSet, Fingerprints, TaskFingerprint};
use crate::model::operation::{Operation, TaskOutcome};
use crate::model::recorded::RecordedProcess;
use crate::platform::files;
use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// Enough to tell an input that changes in every build from one that went there and back.
const EARLIER_FINGERPRINTS: usize = 4;

/// The parts that each `.inputs` file lists, by its name. Each is read once.
#[derive(Default)]
pub(super) struct UsedParts(HashMap<String, Option<Vec<Id>>>);

impl UsedParts {
    /// `None` if the file can't be read.
    fn listed_in(&mut self, inputs: &Path) -> Option<&[Id]> {
        let read = || {
            Some(ids(&indexes::read_inputs(File::open(inputs).ok()?)
                .ok()?
                .parts))
        };
        let name = inputs.file_name()?.to_string_lossy().into();
        let known = self.0.entry(name).or_default();
        if known.is_none() {
            *known = read();
        }
        known.as_deref()
    }

    pub fn of_build(&mut self, build: &Build) -> Vec<Id> {
        let own = |one: &Recording| Some(self.listed_in(&one.path("inputs"))?.to_vec());
        build.recordings.iter().filter_map(own).flatten().collect()
    }

    /// Reads now what `drop_unused_fingerprints` will ask for.
    pub fn read_ahead(&mut self, folder: &Folder) -> Result<()> {
        (folder.inputs_files()?.iter()).for_each(|file| _ = self.listed_in(file));
        Ok(())
    }
}

fn ids<'a, T: FromIterator<Id>>(names: impl IntoIterator<Item = &'a String>) -> T {
    (names.into_iter().filter_map(|name| parts::id(name))).collect()
}

impl Folder {
    pub fn fingerprints(&self) -> PathBuf {
        self.path().join(super::folder::FINGERPRINTS)
    }

    pub(super) fn parts(&self) -> Parts {
        Parts(self.fingerprints())
    }

    /// Stores what the agent wrote: a line for each new part, and then the index. Without that last
    /// line the daemon died, and nothing is kept.
    pub fn write_fingerprints(&self, name: Name, from_agent: &Path) -> Result<()> {
        let Ok(file) = File::open(from_agent) else {
            return Ok(());
        };
        let mut new = BTreeMap::new();
        for line in BufReader::new(file).split(b'\n').map_while(Result::ok) {
            if let Some(json) = line.strip_prefix(b"index\t") {
                return self.store_fingerprints(name, &serde_json::from_slice(json)?, new);
            }
            new.extend(parts::part(&line));
        }
        Ok(())
    }

    /// Gives the recording `name` the fingerprints that `recording` has in `from`.
    pub(super) fn copy_fingerprints(
        &self,
        from: &Folder,
        recording: &Recording,
        name: Name,
    ) -> Result<()> {
        let Some(index) = recording.index("inputs", indexes::read_inputs)? else {
            return Ok(());
        };
        self.store_fingerprints(name, &index, from.parts().read(ids(&index.parts)))
    }

    fn store_fingerprints(
        &self,
        name: Name,
        index: &InputsIndex,
        new: BTreeMap<Id, Vec<u8>>,
    ) -> Result<()> {
        // Another build's retention must not take the new parts for unused.
        let _lock = files::lock(self.path());
        self.parts().add(new)?;
        atomic::write_with(&self.file(name, "inputs"), |out| {
            indexes::write_inputs(index, out)
        })
    }

    /// Deletes the parts that no recording uses any more.
    pub(super) fn drop_unused_fingerprints(&self, mut known: UsedParts) -> Result<()> {
        let _lock = files::lock(self.path());
        let mut used = HashSet::default();
        for file in self.inputs_files()? {
            // One that can't be read may be a later version's, and use any of them.
            let Some(ids) = known.listed_in(&file) else {
                return Ok(());
            };
            used.extend(ids);
        }
        self.parts().retain(&used);
        Ok(())
    }

    fn inputs_files(&self) -> Result<Vec<PathBuf>> {
        let names = self.file_names()?.into_iter();
        let names = names.filter(|name| name.ends_with(".inputs"));
        Ok(names.map(|name| self.path().join(name)).collect())
    }

    /// For each task that did work in this build, its last few fingerprints, latest first.
    pub(super) fn baselines(&self, build: &Build, processes: &[RecordedProcess]) -> Vec<Baseline> {
        let tasks = (processes.iter()).flat_map(|process| process.timeline.all(Operation::task));
        let did_work = tasks.filter(|(_, task)| {
            use TaskOutcome::{Executed, Failed, FromCache};
            task.has_actions && matches!(task.outcome, Some(Executed | Failed | FromCache))
        });
        let mut found: HashMap<_, _> = did_work.map(|(_, task)| (&*task.path, 0)).collect();
        let mut baselines = Vec::new();
        let builds = self.builds(&mut Vec::new()).unwrap_or_default();
        let earlier = builds.iter().rev().filter(|other| {
            other.number < build.number && other.details().project == build.details().project
        });
        for other in earlier {
            if found.values().all(|&count| count == EARLIER_FINGERPRINTS) {
                break;
            }
            // Only the latest is compared file by file.
            let mut wanted = |task: &str| {
                let count = found.get_mut(task).filter(|n| **n < EARLIER_FINGERPRINTS)?;
                *count += 1;
                Some(*count == 1)
            };
            let fingerprints = other.some_fingerprints(&mut wanted);
            if let Some(fingerprints) = fingerprints.filter(|own| !own.tasks.is_empty()) {
                baselines.push(Baseline {
                    checkout_differences: Default::default(),
                    number: Some(other.number),
                    fingerprints,
                    plugin_jars: other.recordings[0].summary(&mut Vec::new()).plugin_jars,
                });
            }
        }
        baselines
    }

    /// Those that can be read. The first failure is kept in `lost`.
    fn read_parts<'a, T: DeserializeOwned + Send>(
        &self,
        names: BTreeSet<&'a String>,
        lost: &mut Option<anyhow::Error>,
    ) -> BTreeMap<&'a String, T> {
        let stored = self.parts().read(ids(names.iter().copied()));
        let read = |name: &'a String| {
            let json = parts::id(name).and_then(|id| stored.get(&id));
            let part = json.and_then(|json| serde_json::from_slice(json).ok());
            let lacks = || format!("{} lacks the part {name}", self.fingerprints().display());
            Ok((name, part.with_context(lacks)?))
        };
        let parts: Vec<Result<_>> = names.into_par_iter().map(read).collect();
        let keep = |part: Result<_>| part.map_err(|error| _ = lost.get_or_insert(error)).ok();
        parts.into_iter().filter_map(keep).collect()
    }
}

impl Build {
    /// `None` if none were recorded. What is lost is left out.
    pub fn fingerprints(&self) -> Option<Fingerprints> {
        self.some_fingerprints(&mut |_| Some(true))
    }

    /// `wanted` gives `None` for a task to leave out, and else whether its files are read.
    fn some_fingerprints(
        &self,
        wanted: &mut dyn FnMut(&str) -> Option<bool>,
    ) -> Option<Fingerprints> {
        let (folder, mut lost) = (self.folder(), None);
        let read = |daemon: &Recording| daemon.index("inputs", indexes::read_inputs).transpose();
        let mut indexes = Vec::new();
        for index in self.of_role(Role::Daemon).filter_map(read) {
            indexes.extend(index.map_err(|error| lost = Some(error)));
        }
        // Of a sync's builds, the first one does the work.
        let ids: BTreeMap<_, _> = indexes.iter().rev().flat_map(|one| &one.tasks).collect();
        let ids: Vec<_> = (ids.into_iter())
            .filter_map(|(task, id)| Some((task, id, wanted(task)?)))
            .collect();
        let tasks: BTreeMap<_, TaskFingerprint> =
            folder.read_parts(ids.iter().map(|(_, id, _)| *id).collect(), &mut lost);
        let with_files = ids.iter().filter(|(.., with_files)| *with_files);
        let properties = with_files
            .flat_map(|(_, id, _)| tasks.get(id))
            .flat_map(|task| task.files.values());
        let sets: BTreeMap<_, FileSet> =
            folder.read_parts(properties.map(|one| &one.set).collect(), &mut lost);
        let inner = (sets.values().flat_map(|set| &set.entries)).filter_map(|entry| match entry {
            Entry::Folder(id) => Some(id),
            Entry::File(_) => None,
        });
        let folders: BTreeMap<_, FileSet> = folder.read_parts(inner.collect(), &mut lost);
        let mut file_sets: BTreeMap<_, _> = folders
            .into_iter()
            .map(|(id, set)| (id.clone(), set))
            .collect();
        file_sets.extend(sets.into_iter().map(|(id, set)| (id.clone(), set)));
        let loss = lost.map(|error| {
            format!("{error:#}, so some inputs can't be compared; a copy of .profiles needs its .fingerprints folder")
        });
        (!indexes.is_empty() || loss.is_some()).then_some(())?;
        Some(Fingerprints {
            tasks: (ids.iter())
                .filter_map(|(task, id, _)| Some(((*task).clone(), tasks.get(id)?.clone())))
                .collect(),
            file_sets,
            places: (indexes.first()).map_or_else(Default::default, |one| one.places.clone()),
            key_mark: None,
            loss,
        })
    }
}
