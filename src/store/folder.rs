//! Listing and numbering.

use super::build::EXTENSIONS;
use super::history::{HISTORY, LOCK};
use super::{Build, Name, Recording, atomic};
use crate::formats;
use crate::model::details::{Details, Role};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const COUNTER: &str = ".last-number";
pub(super) const FINGERPRINTS: &str = ".fingerprints";
pub(super) const OUTBOXES: &str = ".push";

#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
}

impl Folder {
    /// What `gprof sanitize` writes by default.
    pub const SANITIZED: &str = "sanitized.collapsed";
    /// Where the predecessor's manual says that it writes, in the project root.
    pub const PREDECESSORS: &str = ".gradle-profiles";

    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The project that it lies in, if it has the usual place.
    pub fn project_root(&self) -> Option<&Path> {
        self.path
            .parent()
            .filter(|_| self.path.ends_with(".profiles"))
    }

    pub fn file(&self, name: Name, extension: &str) -> PathBuf {
        self.path.join(format!("{name}.{extension}"))
    }

    /// The whole recordings, oldest first. Unreadable `.details` files are added to `warnings`.
    pub fn builds(&self, warnings: &mut Vec<String>) -> Result<Vec<Build>> {
        let listed = self.details_files()?.into_iter();
        Ok(listed.filter_map(|one| open(one, warnings)).collect())
    }

    pub fn build(&self, number: u32, warnings: &mut Vec<String>) -> Result<Option<Build>> {
        let listed = self.details_files()?.remove_entry(&number);
        Ok(listed.and_then(|one| open(one, warnings)))
    }

    /// The readable builds below this number, latest first. Each is read only when it is asked for.
    pub(super) fn builds_before(&self, number: u32) -> impl Iterator<Item = Build> + use<> {
        let listed = self.details_files().unwrap_or_default().into_iter().rev();
        (listed.filter(move |(other, _)| *other < number))
            .filter_map(|one| open(one, &mut Vec::new()))
    }

    /// By their build's number.
    fn details_files(&self) -> Result<BTreeMap<u32, Vec<(Name, PathBuf)>>> {
        let mut by_number = BTreeMap::<_, Vec<_>>::new();
        for file_name in self.file_names()? {
            if file_name.ends_with(".details")
                && let Some(name) = Name::parse(&file_name)
            {
                let files = by_number.entry(name.number).or_default();
                files.push((name, self.path.join(file_name)));
            }
        }
        Ok(by_number)
    }

    /// One file for each profile in the folder, whoever put it there: its `.jfr`, which knows its
    /// kind and interval, or else its `.collapsed`. The sanitized file is no profile.
    pub fn profile_files(&self) -> Result<Vec<PathBuf>> {
        let names = self.file_names()?;
        let wanted = |name: &&String| match name.rsplit_once('.') {
            Some((_, "jfr")) => true,
            Some((stem, "collapsed")) => {
                *name != Self::SANITIZED && names.binary_search(&format!("{stem}.jfr")).is_err()
            }
            _ => false,
        };
        Ok(names
            .iter()
            .filter(wanted)
            .map(|name| self.path.join(name))
            .collect())
    }

    /// Makes the folder, and fails unless files can be written in it.
    pub fn prepare(&self) -> Result<()> {
        let unwritable = || {
            let path = self.path.display();
            format!("can't write in {path}; fix its permissions or set profiler_output_location")
        };
        fs::create_dir_all(&self.path).with_context(unwritable)?;
        tempfile::tempfile_in(&self.path).with_context(unwritable)?;
        // A folder that holds anything else is not ours to hide from git.
        let ours = |name: &String| {
            Name::parse(name).is_some()
                || [
                    COUNTER,
                    HISTORY,
                    LOCK,
                    FINGERPRINTS,
                    OUTBOXES,
                    Self::SANITIZED,
                ]
                .contains(&name.as_str())
        };
        let ignore = self.path.join(".gitignore");
        if !ignore.exists() && self.file_names()?.iter().all(ours) {
            atomic::write(&ignore, "*\n")?;
        }
        Ok(())
    }

    /// A number that no other build has or will get, also after retention deleted the latest.
    pub fn reserve_number(&self) -> Result<u32> {
        self.prepare()?;
        let _lock = crate::platform::files::lock(&self.path)
            .with_context(|| format!("can't lock {}", self.path.display()))?;
        let counter = self.path.join(COUNTER);
        let counted = Some(&counter)
            .filter(|counter| counter.is_file())
            .and_then(|counter| fs::read_to_string(counter).ok()?.trim().parse().ok());
        let names = self.file_names()?;
        let used = names
            .iter()
            .filter_map(|name| Some(Name::parse(name)?.number));
        let number = (used.chain(counted).max().unwrap_or(0).checked_add(1))
            .with_context(|| format!("no build number is left in {}", self.path.display()))?;
        atomic::write(&counter, format!("{number}\n"))?;
        Ok(number)
    }

    /// Marks the recording as whole, so it is written after its other files.
    pub fn write_details(&self, name: Name, details: &Details) -> Result<()> {
        let mut details = details.clone();
        // The folder may be read elsewhere, and only now is the machine known.
        if name.role == Role::Daemon && details.host.is_none() {
            details.host = crate::platform::host::name();
        }
        atomic::write(
            &self.file(name, "details"),
            formats::details::write(name.role, &details),
        )
    }

    /// Deletes the files of a recording that did not get its `.details`.
    pub fn remove_unfinished(&self, name: Name) {
        if !self.file(name, "details").exists() {
            for extension in EXTENSIONS {
                let _ = fs::remove_file(self.file(name, extension));
            }
        }
    }

    /// Sorted; none where the folder does not exist.
    pub(super) fn file_names(&self) -> Result<Vec<String>> {
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.with_context(|| format!("can't read {}", self.path.display()))?,
        };
        let mut names: Vec<_> = entries
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
            .collect();
        names.sort();
        Ok(names)
    }
}

/// `None` if none of its `.details` files can be read.
fn open((number, files): (u32, Vec<(Name, PathBuf)>), warnings: &mut Vec<String>) -> Option<Build> {
    let mut recordings = Vec::new();
    for (name, path) in files.into_iter().filter(|(_, path)| path.is_file()) {
        match Recording::open(name, path) {
            Ok(one) => recordings.push(one),
            Err(error) => warnings.push(format!("{error:#}")),
        }
    }
    recordings.sort_by_key(|recording| recording.name);
    (!recordings.is_empty()).then_some(Build { number, recordings })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_builds_get_different_numbers_above_the_predecessors() {
        let temporary = tempfile::tempdir().unwrap();
        fs::write(temporary.path().join("idea-profile-4.collapsed"), "").unwrap();
        let folder = Folder::new(temporary.path());
        let mut numbers = std::thread::scope(|scope| {
            let threads = [(); 8].map(|()| scope.spawn(|| folder.reserve_number().unwrap()));
            threads.map(|thread| thread.join().unwrap())
        });
        numbers.sort();
        assert_eq!(numbers, [5, 6, 7, 8, 9, 10, 11, 12]);
    }

    #[test]
    fn only_a_folder_of_profiles_ignores_itself() {
        let temporary = tempfile::tempdir().unwrap();
        let own = temporary.path().join("own");
        Folder::new(&own).prepare().unwrap();
        Folder::new(temporary.path()).prepare().unwrap();
        assert_eq!(fs::read_to_string(own.join(".gitignore")).unwrap(), "*\n");
        assert!(!temporary.path().join(".gitignore").exists());
    }
}
