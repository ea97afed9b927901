//! Deleting old builds, and nothing else.

use super::fingerprints::UsedParts;
use super::{Build, Folder, Name, Recording, atomic};
use anyhow::{Context, Result};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

/// A partial file this old is no longer being written, and is deleted.
const ABANDONED: Duration = Duration::from_secs(3600);

/// Beside a build, only this much of the history's end is searched for a build's summary.
const RECENT_BYTES: u64 = 1 << 20;

/// How many unlabelled builds stay, and within how many bytes. Zero lifts a limit.
#[derive(Clone, Copy)]
pub struct Limits {
    pub count: usize,
    pub bytes: u64,
}

impl Limits {
    fn are_below(self, builds: usize, bytes: u64) -> bool {
        self.count > 0 && builds > self.count || self.bytes > 0 && bytes > self.bytes
    }

    /// A summary is best made while the builds before it are still there.
    fn are_near(self, builds: usize, bytes: u64) -> bool {
        self.are_below(2 * builds + 1, bytes.saturating_mul(2))
    }
}

/// What retention needs to know of a folder. It is read while a build runs, so that Gradle then
/// waits only for the deleting.
pub struct Retention {
    folder: Folder,
    limits: Limits,
    /// The names of the `.details` files that were there.
    seen: Vec<String>,
    /// Those that may be deleted, oldest first, each with its size.
    builds: Vec<(Build, u64)>,
    /// These two are read only near a limit.
    summarised: Vec<u32>,
    parts: UsedParts,
}

/// Only builds whose details say that gprof wrote them are ever deleted.
fn is_disposable(build: &Build) -> bool {
    build.label().is_none() && (build.recordings.iter()).all(|one| one.details.format.is_some())
}

impl Retention {
    pub fn survey(folder: &Folder, limits: Limits) -> Result<Self> {
        Self::reading(folder, limits, RECENT_BYTES)
    }

    /// As `survey`, where there is time to search the whole history.
    pub fn survey_all(folder: &Folder, limits: Limits) -> Result<Self> {
        Self::reading(folder, limits, u64::MAX)
    }

    fn reading(folder: &Folder, limits: Limits, history_bytes: u64) -> Result<Self> {
        let mut seen = folder.file_names()?;
        seen.retain(|name| name.ends_with(".details"));
        let mut builds = folder.builds(&mut Vec::new())?;
        builds.retain(is_disposable);
        let sizes = Vec::from_iter(builds.iter().map(Build::size_bytes));
        let (mut summarised, mut parts) = Default::default();
        if limits.are_near(builds.len(), sizes.iter().sum()) {
            let lacking = (folder.unsummarised(builds.clone(), history_bytes))
                .context("old builds stay until they can be summarised")?;
            let lacking = foldhash::HashSet::from_iter(lacking.iter().map(|one| one.number));
            let numbers = builds.iter().map(|build| build.number);
            summarised = numbers.filter(|number| !lacking.contains(number)).collect();
            parts = folder.used_parts();
        }
        Ok(Self {
            folder: folder.clone(),
            limits,
            seen,
            builds: builds.into_iter().zip(sizes).collect(),
            summarised,
            parts,
        })
    }

    /// Deletes the builds beyond the limits that have a summary, but never the newest. `stored` is
    /// the build that has been added since the survey. Returns whether summaries are due.
    pub fn apply(mut self, stored: Option<u32>) -> Result<bool> {
        let names = self.folder.file_names()?;
        let is_older = |name: &&String| {
            name.ends_with(".details")
                && Name::parse(name).is_none_or(|name| Some(name.number) != stored)
        };
        if let Some(number) = stored {
            let is_newest = self
                .builds
                .last()
                .is_none_or(|(last, _)| last.number < number);
            if !is_newest || !names.iter().filter(is_older).eq(&self.seen) {
                return Self::survey(&self.folder, self.limits)?.apply(None);
            }
            let new = self
                .folder
                .build(number, &mut Vec::new())?
                .filter(is_disposable);
            self.builds
                .extend(new.map(|build| (build.clone(), build.size_bytes())));
        }
        let (mut total, mut has_deleted) = (0, false);
        for (newer, (build, bytes)) in self.builds.iter().rev().enumerate() {
            total += bytes;
            if newer > 0
                && self.limits.are_below(newer + 1, total)
                && self.summarised.binary_search(&build.number).is_ok()
                && is_still_unlabelled(build)
            {
                let mut files = build.recordings.iter().flat_map(Recording::files);
                files.try_for_each(|file| remove(&file))?;
                has_deleted = true;
            }
        }
        if has_deleted {
            self.folder.drop_unused_fingerprints(self.parts)?;
        }
        for name in names
            .iter()
            .filter(|n| n.starts_with(atomic::PARTIAL_PREFIX))
        {
            let path = self.folder.path().join(name);
            if crate::platform::files::age(&path) > Some(ABANDONED) {
                remove(&path)?;
            }
        }
        Ok(self.limits.are_near(self.builds.len(), total))
    }
}

/// It may have got a label since the survey.
fn is_still_unlabelled(build: &Build) -> bool {
    (build.recordings.iter()).all(|one| {
        Recording::open(one.name, one.path("details")).is_ok_and(|now| now.details.label.is_none())
    })
}

/// Another build's retention may have been quicker.
fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("can't delete {}", path.display())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Build 1 is the predecessor's, 2 is labelled, and 3 to 6 hold 1,000 bytes of samples each.
    /// The survey is made before build 6 is stored, and `meanwhile` follows it.
    fn left_after(count: usize, bytes: u64, meanwhile: impl Fn(&Path)) -> Vec<u32> {
        let temporary = tempfile::tempdir().unwrap();
        let write =
            |name: String, text: &str| fs::write(temporary.path().join(name), text).unwrap();
        let store = |number: usize| {
            let keys = ["", "Format: 1\nLabel: base", "Format: 1"][(number - 1).min(2)];
            let details = format!("Gradle finished in 1 milliseconds\n{keys}");
            write(format!("gradle-profile-{number}.details"), &details);
            write(
                format!("gradle-profile-{number}.collapsed"),
                &"x".repeat(1000),
            );
        };
        (1..=5).for_each(store);
        write("gradle-profile-3.svg".into(), "the user's own");
        let folder = Folder::new(temporary.path());
        let retention = Retention::survey(&folder, Limits { count, bytes }).unwrap();
        meanwhile(folder.path());
        store(6);
        retention.apply(Some(6)).unwrap();
        assert!(temporary.path().join("gradle-profile-3.svg").exists());
        let builds = folder.builds(&mut Vec::new()).unwrap();
        assert_eq!(folder.profile_files().unwrap().len(), builds.len());
        builds.iter().map(|build| build.number).collect()
    }

    #[test]
    fn limits_spare_labelled_foreign_and_newest_builds() {
        assert_eq!(left_after(0, 0, |_| ()), [1, 2, 3, 4, 5, 6]);
        assert_eq!(left_after(2, 0, |_| ()), [1, 2, 5, 6]);
        assert_eq!(left_after(0, 3500, |_| ()), [1, 2, 4, 5, 6]);
        assert_eq!(left_after(100, 1, |_| ()), [1, 2, 6]);
    }

    #[test]
    fn what_changes_during_the_build_counts() {
        let label = |folder: &Path| {
            let details = "Gradle finished in 1 milliseconds\nFormat: 1\nLabel: late";
            fs::write(folder.join("gradle-profile-3.details"), details).unwrap();
        };
        assert_eq!(left_after(2, 0, label), [1, 2, 3, 5, 6]);
        let delete = |folder: &Path| {
            for extension in ["details", "collapsed"] {
                fs::remove_file(folder.join("gradle-profile-5").with_extension(extension)).unwrap();
            }
        };
        assert_eq!(left_after(2, 0, delete), [1, 2, 4, 6]);
    }
}
