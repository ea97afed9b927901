//! Tasks' fingerprints. Each part is one file in `.fingerprints`, named by its content and shared
//! by all builds; a recording's `.inputs` says which parts are its own.

use super::{Build, Folder, Name, Recording, atomic};
use crate::formats::indexes::{self, InputsIndex};
use crate::model::details::Role;
use crate::model::fingerprint::{Baseline, Entry, FileSet, Fingerprints, TaskFingerprint};
use crate::model::operation::{Operation, TaskOutcome};
use crate::model::recorded::RecordedProcess;
use crate::platform::files;
use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// Enough to tell an input that changes in every build from one that went there and back.
const EARLIER_FINGERPRINTS: usize = 4;

/// The parts that each `.inputs` file lists.
pub(super) type UsedParts = HashMap<String, Vec<u64>>;

fn as_number(id: &str) -> Option<u64> {
    u64::from_str_radix(id, 16).ok().filter(|_| is_id(id))
}

fn is_id(text: &str) -> bool {
    text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Folder {
    pub fn fingerprints(&self) -> PathBuf {
        self.path().join(super::folder::FINGERPRINTS)
    }

    /// Stores what the agent wrote: lines of an id, a tab and a part, and then the index. Without
    /// that last line the daemon died, and nothing is kept.
    pub fn write_fingerprints(&self, name: Name, from_agent: &Path) -> Result<()> {
        let Ok(file) = File::open(from_agent) else {
            return Ok(());
        };
        // Another build's retention must not take the new parts for unused.
        let _lock = files::lock(self.path());
        for line in BufReader::new(file).lines().map_while(Result::ok) {
            match line.split_once('\t') {
                Some(("index", json)) => {
                    let index: InputsIndex = serde_json::from_str(json)?;
                    atomic::write_with(&self.file(name, "inputs"), |out| {
                        indexes::write_inputs(&index, out)
                    })?;
                }
                Some((id, json)) if is_id(id) && json.ends_with('}') => {
                    let path = self.fingerprints().join(id);
                    if atomic::write(&path, json).is_err() {
                        fs::create_dir_all(self.fingerprints())?;
                        atomic::write(&path, json)?;
                    }
                }
                _ => {}
            }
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
        let _lock = files::lock(self.path());
        fs::create_dir_all(self.fingerprints())?;
        for id in index.parts.iter().filter(|id| is_id(id)) {
            let path = self.fingerprints().join(id);
            if !path.exists()
                && let Ok(part) = fs::read(from.fingerprints().join(id))
            {
                atomic::write(&path, part)?;
            }
        }
        atomic::write_with(&self.file(name, "inputs"), |out| {
            indexes::write_inputs(&index, out)
        })
    }

    /// What can be read now, so that `drop_unused_fingerprints` need not.
    pub(super) fn used_parts(&self) -> UsedParts {
        let names = self.file_names().unwrap_or_default().into_iter();
        let read = |name: String| self.parts_used_by(&name).map(|parts| (name, parts));
        names
            .filter(|name| name.ends_with(".inputs"))
            .filter_map(read)
            .collect()
    }

    fn parts_used_by(&self, inputs: &str) -> Option<Vec<u64>> {
        let index = indexes::read_inputs(File::open(self.path().join(inputs)).ok()?).ok()?;
        Some(index.parts.iter().filter_map(|id| as_number(id)).collect())
    }

    /// Deletes the parts that no recording uses any more.
    pub(super) fn drop_unused_fingerprints(&self, mut known: UsedParts) -> Result<()> {
        let _lock = files::lock(self.path());
        let stored = |entry: fs::DirEntry| Some((as_number(entry.file_name().to_str()?)?, entry));
        let mut unused: HashMap<_, _> = files::entries(self.fingerprints())
            .filter_map(stored)
            .collect();
        for name in self.file_names()? {
            if name.ends_with(".inputs") && !unused.is_empty() {
                // One that can't be read may be a later version's, and use any of them.
                let Some(parts) = known.remove(&name).or_else(|| self.parts_used_by(&name)) else {
                    return Ok(());
                };
                parts.iter().for_each(|id| _ = unused.remove(id));
            }
        }
        for entry in unused.values() {
            let _ = fs::remove_file(entry.path());
        }
        Ok(())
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
                    number: Some(other.number),
                    fingerprints,
                    plugin_jars: other.recordings[0].summary(&mut Vec::new()).plugin_jars,
                });
            }
        }
        baselines
    }

    /// Those that can be read. The first failure is kept in `lost`.
    fn parts<'a, T: DeserializeOwned + Send>(
        &self,
        ids: BTreeSet<&'a String>,
        lost: &mut Option<anyhow::Error>,
    ) -> BTreeMap<&'a String, T> {
        let read = |id: &'a String| {
            let path = self.fingerprints().join(id);
            ensure!(is_id(id), "a fingerprint's name is damaged");
            let part = File::open(&path)
                .map_err(Into::into)
                .and_then(indexes::read_part);
            Ok((id, part.with_context(|| path.display().to_string())?))
        };
        let parts: Vec<Result<_>> = ids.into_par_iter().map(read).collect();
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
            folder.parts(ids.iter().map(|(_, id, _)| *id).collect(), &mut lost);
        let with_files = ids.iter().filter(|(.., with_files)| *with_files);
        let properties = with_files
            .flat_map(|(_, id, _)| tasks.get(id))
            .flat_map(|task| task.files.values());
        let sets: BTreeMap<_, FileSet> =
            folder.parts(properties.map(|one| &one.set).collect(), &mut lost);
        let inner = (sets.values().flat_map(|set| &set.entries)).filter_map(|entry| match entry {
            Entry::Folder(id) => Some(id),
            Entry::File(_) => None,
        });
        let folders: BTreeMap<_, FileSet> = folder.parts(inner.collect(), &mut lost);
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
