//! Clearing caches, and clearing, deleting and copying files.

use super::journal::{Journal, changeable, remove, resolved};
use crate::model::scenario::{Cache, Root, Step};
use crate::platform::files;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// What makes the benchmark's Gradle user home start builds as the user's does, and record them.
const SETTINGS: [&str; 6] = [
    "wrapper",
    "gradle.properties",
    "init.d",
    "init.gradle",
    "init.gradle.kts",
    "gprof",
];

/// All are canonical.
pub struct Places<'a> {
    pub project: &'a Path,
    /// The benchmark's own, never the user's.
    pub home: &'a Path,
    pub users_home: &'a Path,
}

impl Places<'_> {
    /// Fails if the step can't be taken. A copy's source may be the work of an earlier build.
    pub fn check(&self, step: &Step) -> Result<()> {
        match step {
            Step::Clear(cache @ (Cache::Project | Cache::Configuration)) => {
                for path in self.cache(*cache) {
                    self.target(Root::Project, &path.to_string_lossy())?;
                }
            }
            Step::Clear(_) => {}
            Step::DeleteFile { root, target } => drop(self.target(*root, target)?),
            Step::ClearDir { root, target, .. } => {
                let folder = self.folder(*root, target)?;
                ensure!(!folder.is_file(), "{target} is no folder");
            }
            Step::CopyFile {
                root,
                source,
                target,
            } => {
                let from = resolved(&self.base(*root).join(source))?;
                let to = self.target(*root, target)?;
                let overlap = from.starts_with(&to) || to.starts_with(&from);
                ensure!(
                    !overlap,
                    "can't copy {source} to {target}: one holds the other"
                );
            }
        }
        Ok(())
    }

    pub fn take(&self, step: &Step, journal: &mut Journal) -> Result<()> {
        let doomed = match step {
            Step::Clear(cache) => self.cache(*cache),
            Step::DeleteFile { root, target } => vec![self.target(*root, target)?],
            Step::ClearDir { root, target, keep } => {
                let is_kept = |name: &str| keep.iter().any(|kept| kept == name);
                inside(&self.folder(*root, target)?, |name| !is_kept(name))
            }
            Step::CopyFile {
                root,
                source,
                target,
            } => {
                let source = self.base(*root).join(source);
                return self.copy(&source, &self.target(*root, target)?, journal);
            }
        };
        for path in doomed.iter().filter(|path| path.symlink_metadata().is_ok()) {
            match self.is_in_home(path) {
                true => remove(&self.home.join(changeable(self.home, path)?))?,
                false => journal.take(path)?,
            }
        }
        Ok(())
    }

    /// The number of entries in the local build cache, and their bytes.
    pub fn build_cache_size(&self) -> (usize, u64) {
        let entries = self.cache(Cache::Build);
        let sizes = entries.iter().flat_map(fs::metadata).map(|file| file.len());
        (entries.len(), sizes.sum())
    }

    fn cache(&self, cache: Cache) -> Vec<PathBuf> {
        let caches = |prefix| inside(&self.home.join("caches"), |name| name.starts_with(prefix));
        let in_project = |paths: [&str; 2]| paths.map(|path| self.project.join(path)).to_vec();
        match cache {
            // A warm daemon goes on using the folder and its lock.
            Cache::Build => (caches("build-cache-").iter())
                .flat_map(|folder| inside(folder, |name| hex::decode(name).is_ok()))
                .collect(),
            Cache::GradleUserHome => inside(self.home, |name| !SETTINGS.contains(&name)),
            Cache::Configuration => {
                in_project([".gradle/configuration-cache", ".instant-execution-state"])
            }
            Cache::Project => in_project([".gradle", "buildSrc/.gradle"]),
            // Newer Gradles keep them in each version's folder.
            Cache::Transforms => (caches("").iter().map(|version| version.join("transforms")))
                .chain(caches("transforms-"))
                .collect(),
            Cache::Jars => caches("jars-"),
        }
    }

    /// A folder's files are added to those that the target has.
    fn copy(&self, source: &Path, target: &Path, journal: &mut Journal) -> Result<()> {
        for entry in WalkDir::new(source).follow_links(true) {
            let entry = entry.with_context(|| format!("can't copy {}", source.display()))?;
            let mut to = target.to_owned();
            to.extend(entry.path().strip_prefix(source)?);
            let is_folder = entry.file_type().is_dir();
            ensure!(
                !to.exists() || to.is_dir() == is_folder,
                "can't copy to {}: only one of the two is a folder",
                to.display()
            );
            match (is_folder, self.is_in_home(&to)) {
                (true, _) if to.exists() => {}
                (true, true) => fs::create_dir_all(self.home.join(changeable(self.home, &to)?))?,
                (true, false) => {
                    journal.take(&to)?;
                    fs::create_dir_all(&to)?;
                }
                (false, true) => {
                    // It may be a link to the user's own file.
                    remove(&self.home.join(changeable(self.home, &to)?))?;
                    fs::create_dir_all(to.parent().unwrap_or(&to))?;
                    fs::copy(entry.path(), &to)?;
                }
                (false, false) => journal.copy(entry.path(), &to)?,
            }
        }
        Ok(())
    }

    fn is_in_home(&self, path: &Path) -> bool {
        path.starts_with(self.home)
    }

    fn is_in_users_home(&self, path: &Path) -> bool {
        path.starts_with(self.users_home) && !self.project.starts_with(self.users_home)
    }

    fn base(&self, root: Root) -> &Path {
        match root {
            Root::Project => self.project,
            Root::GradleUserHome => self.home,
        }
    }

    fn target(&self, root: Root, target: &str) -> Result<PathBuf> {
        let base = self.base(root);
        let relative = changeable(base, &base.join(target))?;
        let is_gprofs =
            relative == Path::new("init.d") || relative.to_string_lossy().contains("gprof");
        ensure!(
            !(root == Root::GradleUserHome && is_gprofs),
            "the benchmark needs {target} as it is"
        );
        let path = base.join(relative);
        ensure!(
            root != Root::Project
                || !self.users_home.starts_with(&path) && !self.is_in_users_home(&path),
            "that would change your Gradle user home, {}",
            self.users_home.display()
        );
        Ok(path)
    }

    /// As `target`, but for what is in it: a link to a folder is followed.
    fn folder(&self, root: Root, target: &str) -> Result<PathBuf> {
        let folder = self.target(root, target)?;
        changeable(self.base(root), &folder.join("any"))?;
        Ok(folder)
    }
}

fn inside(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = files::entries(folder);
    let wanted = entries.filter(|entry| is_wanted(&entry.file_name().to_string_lossy()));
    wanted.map(|entry| entry.path()).collect()
}
