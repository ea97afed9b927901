//! Deleting old builds, and nothing else.

use super::{Build, Folder, Recording, atomic};
use anyhow::{Context, Result};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

/// A partial file this old is no longer being written, and is deleted.
const ABANDONED: Duration = Duration::from_secs(3600);

impl Folder {
    /// Keeps the newest `count` unlabelled builds within `bytes`, and always the newest. Zero
    /// lifts a limit. Only builds whose details say that gprof wrote them are deleted.
    pub fn retain(&self, count: usize, bytes: u64) -> Result<()> {
        let written_by_gprof =
            |build: &Build| build.recordings.iter().all(|r| r.details.format.is_some());
        let builds = self.builds(&mut Vec::new())?;
        let candidates = builds
            .iter()
            .rev()
            .filter(|b| written_by_gprof(b) && b.label().is_none());
        let mut total = 0;
        for (newer, build) in candidates.enumerate() {
            total += build.size_bytes();
            if newer > 0 && (count > 0 && newer >= count || bytes > 0 && total > bytes) {
                let mut files = build.recordings.iter().flat_map(Recording::files);
                files.try_for_each(|file| remove(&file))?;
            }
        }
        for name in self
            .file_names()?
            .iter()
            .filter(|n| n.starts_with(atomic::PARTIAL_PREFIX))
        {
            let path = self.path().join(name);
            if crate::platform::files::age(&path) > Some(ABANDONED) {
                remove(&path)?;
            }
        }
        Ok(())
    }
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
    fn left_after(count: usize, bytes: u64) -> Vec<u32> {
        let temporary = tempfile::tempdir().unwrap();
        let write =
            |name: String, text: &str| fs::write(temporary.path().join(name), text).unwrap();
        for number in 1..=6 {
            let keys = ["", "Format: 1\nLabel: base", "Format: 1"][(number - 1).min(2)];
            let details = format!("Gradle finished in 1 milliseconds\n{keys}");
            write(format!("gradle-profile-{number}.details"), &details);
            write(
                format!("gradle-profile-{number}.collapsed"),
                &"x".repeat(1000),
            );
        }
        write("gradle-profile-3.svg".into(), "the user's own");
        let folder = Folder::new(temporary.path());
        folder.retain(count, bytes).unwrap();
        assert!(temporary.path().join("gradle-profile-3.svg").exists());
        let builds = folder.builds(&mut Vec::new()).unwrap();
        assert_eq!(folder.profile_files().unwrap().len(), builds.len());
        builds.iter().map(|build| build.number).collect()
    }

    #[test]
    fn limits_spare_labelled_foreign_and_newest_builds() {
        assert_eq!(left_after(0, 0), [1, 2, 3, 4, 5, 6]);
        assert_eq!(left_after(2, 0), [1, 2, 5, 6]);
        assert_eq!(left_after(0, 3500), [1, 2, 4, 5, 6]);
        assert_eq!(left_after(100, 1), [1, 2, 6]);
    }
}
