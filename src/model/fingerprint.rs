//! What each task's inputs were, as hashes that are cut short. No value is in here.
//!
//! Paths run from the project root or from one of the other `places`.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The place that a path is in unless it starts with another's name.
const PROJECT: &str = ".";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fingerprints {
    pub tasks: BTreeMap<String, TaskFingerprint>,
    /// By their ids. Equal ids mean equal files.
    pub file_sets: BTreeMap<String, FileSet>,
    /// A hash of where the project, `$GRADLE_USER_HOME`, `$JAVA_HOME` and `~` were.
    pub places: BTreeMap<String, String>,
    /// In a shared archive, it tells whether two were made with the same key.
    pub key_mark: Option<String>,
    /// Says that some could not be read, and why.
    #[serde(skip)]
    pub loss: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskFingerprint {
    /// Of the class loader of the task's type.
    pub class_path: Option<String>,
    pub actions: Option<String>,
    pub values: BTreeMap<String, Value>,
    pub files: BTreeMap<String, FileProperty>,
    pub outputs: Vec<String>,
    /// A file among the outputs that Gradle found there, though this task did not make it.
    pub overlap: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Value {
    /// `None` for a property that is named like a credential.
    pub hash: Option<String>,
    pub holds: Option<Holds>,
}

impl Value {
    pub fn is_known_to_differ(&self, other: &Self) -> bool {
        (self.hash.as_ref().zip(other.hash.as_ref())).is_some_and(|(own, theirs)| own != theirs)
    }
}

spelled! {
    Holds {
        /// The absolute path of one of the places.
        Path = "path",
        /// The class of a nested input or an action.
        Code = "code",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileProperty {
    pub set: String,
    /// Gradle's name for what matters of its files, as `relative-path` or `compile-classpath`.
    pub normalization: String,
}

impl FileProperty {
    pub fn is_absolute(&self) -> bool {
        self.normalization == "absolute-path"
    }

    pub fn is_ordered(&self) -> bool {
        self.normalization.ends_with("classpath")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileSet {
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Entry {
    /// The id of the set of one folder's files.
    Folder(String),
    File(InputFile),
}

/// Its path, its hash, and how many of the path's last names matter to the task. A folder's path
/// ends in a slash. It has no hash. That of a file which may hold a credential is keyed, and starts
/// with the key's mark and a dash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputFile(pub String, pub String, pub usize);

impl InputFile {
    pub fn path(&self) -> &str {
        &self.0
    }

    /// Hashes of different kinds say nothing of each other. Empty for no hash, `None` for a plain one.
    pub fn hash_kind(&self) -> Option<&str> {
        let mark = self.1.split_inclusive('-').next().unwrap_or_default();
        Some(mark).filter(|mark| mark.is_empty() || mark.ends_with('-'))
    }

    /// All that Gradle sees of it.
    pub fn identity(&self) -> (&str, &str) {
        let path = self.0.trim_end_matches('/');
        let start = match self.2.checked_sub(1) {
            Some(slashes) => (path.rmatch_indices('/').nth(slashes)).map_or(0, |(at, _)| at + 1),
            None => path.len(),
        };
        (&path[start..], &self.1)
    }
}

/// The fingerprints that a build's are compared with.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    pub number: Option<u32>,
    pub fingerprints: Fingerprints,
    /// The names of the jars that its plugins came from.
    pub plugin_jars: BTreeSet<String>,
    /// The tracked files that differ, where it is another checkout of the same commit.
    pub checkout_differences: BTreeMap<String, CheckoutDifference>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckoutDifference {
    /// Only the line ends differ.
    CrlfHere,
    CrlfThere,
    /// Here the file is as it was committed.
    ChangedThere,
}

impl Fingerprints {
    /// `None` if a part of the set is lost.
    pub fn files(&self, set: &str) -> Option<Vec<&InputFile>> {
        let mut files = Vec::new();
        for entry in &self.file_sets.get(set)?.entries {
            let entries = match entry {
                Entry::Folder(id) => &self.file_sets.get(id)?.entries[..],
                file => std::slice::from_ref(file),
            };
            files.extend(entries.iter().filter_map(|entry| match entry {
                Entry::File(file) => Some(file),
                Entry::Folder(_) => None,
            }));
        }
        Some(files)
    }

    /// The hash of the place that this path runs from. An absolute path has none.
    pub fn place_of(&self, path: &str) -> Option<&String> {
        let first = path.split('/').next().filter(|first| !first.is_empty())?;
        (self.places.get(first)).or_else(|| self.places.get(PROJECT))
    }

    /// A copy in which `rename` has replaced every name and hash.
    pub fn renamed(&self, rename: &mut dyn FnMut(Text, &str) -> String) -> Self {
        let mut copy = Self::default();
        for (path, own) in &self.tasks {
            copy.tasks
                .insert(rename(Text::Task, path), own.renamed(rename));
        }
        for (id, set) in &self.file_sets {
            let entry = |entry: &Entry| match entry {
                Entry::Folder(id) => Entry::Folder(rename(Text::Hash, id)),
                Entry::File(InputFile(path, hash, names)) => {
                    let parts = hash.split('-').map(|part| rename(Text::Hash, part));
                    let hash = parts.collect::<Vec<_>>().join("-");
                    Entry::File(InputFile(rename(Text::Path, path), hash, *names))
                }
            };
            let entries = set.entries.iter().map(entry).collect();
            (copy.file_sets).insert(rename(Text::Hash, id), FileSet { entries });
        }
        for (name, hash) in &self.places {
            let name = if name == PROJECT {
                name.clone()
            } else {
                rename(Text::Path, name)
            };
            copy.places.insert(name, rename(Text::Hash, hash));
        }
        copy
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Text {
    Task,
    Property,
    Path,
    Hash,
}

impl TaskFingerprint {
    fn renamed(&self, rename: &mut dyn FnMut(Text, &str) -> String) -> Self {
        let mut optional = |kind, text: &Option<String>| Some(rename(kind, text.as_ref()?));
        let mut copy = Self {
            class_path: optional(Text::Hash, &self.class_path),
            actions: optional(Text::Hash, &self.actions),
            overlap: optional(Text::Path, &self.overlap),
            outputs: (self.outputs.iter().map(|path| rename(Text::Path, path))).collect(),
            ..Self::default()
        };
        for (name, own) in &self.values {
            let hash = own.hash.as_ref().map(|hash| rename(Text::Hash, hash));
            copy.values
                .insert(rename(Text::Property, name), Value { hash, ..*own });
        }
        for (name, own) in &self.files {
            let property = FileProperty {
                set: rename(Text::Hash, &own.set),
                normalization: own.normalization.clone(),
            };
            copy.files.insert(rename(Text::Property, name), property);
        }
        copy
    }
}
