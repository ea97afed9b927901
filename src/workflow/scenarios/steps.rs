//! Clearing caches, and clearing, deleting and copying files.

use crate::model::scenario::{Cache, Root, Step};
use crate::platform::files;
use crate::workflow::experiment::files::{copy_all, delete, normalised, plain_files, resolved};
use crate::workflow::experiment::{Copy, Lab};
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::path::{Path, PathBuf};

/// What makes the benchmark's Gradle user home start builds as the user's does, and record them.
const SETTINGS: [&str; 6] = [
    "wrapper",
    "gradle.properties",
    "init.d",
    "init.gradle",
    "init.gradle.kts",
    "gprof",
];

/// Where steps are taken: a copy of the project, and the lab's Gradle user home.
#[derive(Clone, Copy)]
pub struct Places<'a> {
    pub lab: &'a Lab<'a>,
    pub copy: &'a Copy,
}

impl Places<'_> {
    /// Fails if the step can't be taken. A copy's source may be the work of an earlier build.
    pub fn check(&self, step: &Step) -> Result<()> {
        match step {
            Step::CopyFile {
                root,
                source,
                target,
            } => {
                let (from, to) = (
                    resolved(&self.path(*root, source)),
                    self.target(*root, target)?,
                );
                let overlap = from.starts_with(&to) || to.starts_with(&from);
                ensure!(
                    !overlap,
                    "can't copy {source} to {target}: one holds the other"
                );
                Ok(())
            }
            _ => self.doomed(step).map(drop),
        }
    }

    /// Returns what it has added to the project.
    pub fn take(&self, step: &Step) -> Result<Vec<PathBuf>> {
        for path in self.doomed(step)? {
            delete(&path)?;
        }
        match step {
            Step::CopyFile {
                root,
                source,
                target,
            } => {
                let copied = self.copy_files(
                    *root,
                    &self.path(*root, source),
                    &self.target(*root, target)?,
                );
                copied.with_context(|| format!("can't copy {source}"))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Where a path of the scenario file leads. One that leads out of the checkout is the user's.
    pub fn path(&self, root: Root, written: &str) -> PathBuf {
        if root == Root::GradleUserHome {
            return normalised(&self.base(root).join(written));
        }
        let original = normalised(&self.lab.request.config.project_root.join(written));
        self.lab.place(self.copy, &original).unwrap_or(original)
    }

    /// As `path`, for one that is changed. Links are followed in all but its last part.
    pub fn target(&self, root: Root, written: &str) -> Result<PathBuf> {
        let path = self.changeable(root, &self.path(root, written));
        path.with_context(|| written.to_owned())
    }

    /// The number of entries in the local build cache, and their bytes.
    pub fn build_cache_size(&self) -> (usize, u64) {
        let entries = self.cache(Cache::Build);
        let sizes = entries.iter().flat_map(fs::metadata).map(|file| file.len());
        (entries.len(), sizes.sum())
    }

    fn cache(&self, cache: Cache) -> Vec<PathBuf> {
        let home = self.lab.workspace.home();
        let caches = |prefix| inside(&home.join("caches"), |name| name.starts_with(prefix));
        let in_project = |paths: [&str; 2]| paths.map(|path| self.copy.root.join(path)).to_vec();
        match cache {
            // A warm daemon goes on using the folder and its lock.
            Cache::Build => (caches("build-cache-").iter())
                .flat_map(|folder| inside(folder, |name| hex::decode(name).is_ok()))
                .collect(),
            Cache::GradleUserHome => inside(&home, |name| !SETTINGS.contains(&name)),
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

    /// What the step deletes.
    fn doomed(&self, step: &Step) -> Result<Vec<PathBuf>> {
        Ok(match step {
            Step::Clear(cache) => self.cache(*cache),
            Step::DeleteFile { root, target } => vec![self.target(*root, target)?],
            Step::ClearDir { root, target, keep } => {
                let folder = self.target(*root, target)?;
                ensure!(!folder.is_file(), "{target} is no folder");
                // It may be a link.
                self.changeable(*root, &folder.join("any"))?;
                inside(&folder, |name| !keep.iter().any(|kept| kept == name))
            }
            Step::CopyFile { .. } => Vec::new(),
        })
    }

    /// A folder's files are added to those that the target has.
    fn copy_files(&self, root: Root, source: &Path, target: &Path) -> Result<Vec<PathBuf>> {
        source.metadata()?;
        let mut added = Vec::new();
        for file in plain_files(source) {
            let to = PathBuf::from_iter(target.iter().chain(file.strip_prefix(source)?));
            let to = self.changeable(root, &to)?;
            ensure!(!to.is_dir(), "a folder is in the way of {}", file.display());
            let missing = to.ancestors().take_while(|path| !path.exists()).last();
            added.extend(
                missing
                    .filter(|_| root == Root::Project)
                    .map(Path::to_owned),
            );
            copy_all(&file, &to)?;
        }
        Ok(added)
    }

    fn base(&self, root: Root) -> PathBuf {
        match root {
            Root::Project => self.copy.root.clone(),
            Root::GradleUserHome => self.lab.workspace.home(),
        }
    }

    /// The private home has links to the user's downloads, so a path's spelling is not enough.
    fn changeable(&self, root: Root, path: &Path) -> Result<PathBuf> {
        let real =
            resolved(path.parent().unwrap_or(path)).join(path.file_name().unwrap_or_default());
        let below = real.strip_prefix(self.base(root)).ok();
        let Some(first) = below.and_then(|below| below.iter().next()) else {
            bail!(
                "it is not inside the {}",
                if root == Root::Project {
                    "project"
                } else {
                    "Gradle user home"
                }
            );
        };
        let is_needed = match root {
            Root::Project => first.eq_ignore_ascii_case(".git"),
            Root::GradleUserHome => below.is_some_and(|below| {
                below == Path::new("init.d") || below.to_string_lossy().contains("gprof")
            }),
        };
        ensure!(!is_needed, "the benchmark needs it as it is");
        Ok(real)
    }
}

fn inside(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = files::entries(folder);
    let wanted = entries.filter(|entry| is_wanted(&entry.file_name().to_string_lossy()));
    wanted.map(|entry| entry.path()).collect()
}
