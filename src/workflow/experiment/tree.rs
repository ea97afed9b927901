//! Copies of a project as it is now: with uncommitted edits, ignored files and git metadata, but
//! without what builds have left in it.

use super::{Workspace, git};
use crate::platform::files;
use crate::platform::paths::Canonical;
use anyhow::{Context, Result};
use regex::Regex;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];
const STATE: [&str; 3] = [".gradle", ".kotlin", ".profiles"];

/// The list of what to copy: the project's whole checkout, and the builds that it includes.
pub struct WorkingTree {
    /// The parent of all of them. A copy's folder stands for it, so each keeps its name.
    base: PathBuf,
    tops: Vec<PathBuf>,
    /// Each by its place in the original, with folders before their contents.
    entries: Vec<(PathBuf, Kind)>,
    tracked: BTreeSet<PathBuf>,
    left_out: Vec<PathBuf>,
    /// What one copy takes on disk.
    pub bytes: u64,
    /// What the outputs that were left out take, as a guess at what a build will add.
    pub output_bytes: u64,
}

enum Kind {
    Folder,
    File,
    Git,
    /// Its target, which is in the tree too.
    Link(PathBuf),
}

impl WorkingTree {
    /// `builds` are the project's root and those that its command line includes. The `left_out`
    /// folders are not copied, such as a Gradle user home inside the project.
    pub fn scan(builds: &[PathBuf], left_out: &[&Path], workspace: &Workspace) -> Result<Self> {
        let open = |build: &PathBuf| {
            (build.canonical()).with_context(|| format!("can't open {}", build.display()))
        };
        let mut builds = builds.iter().map(open).collect::<Result<Vec<_>>>()?;
        let mut next = 0;
        while let Some(build) = builds.get(next) {
            let new = Vec::from_iter(included_by(build).filter(|other| !builds.contains(other)));
            builds.extend(new);
            next += 1;
        }
        let tops = BTreeSet::from_iter(builds.iter().map(|build| git::top(build).to_owned()));
        let mut tops = Vec::from_iter(tops);
        tops.dedup_by(|inner, outer| inner.starts_with(outer));
        let holds_all = |base: &&Path| tops.iter().all(|top| top.starts_with(base));
        let base = tops[0].ancestors().skip(1).find(holds_all);
        let left_out = left_out.iter().copied().chain([workspace.path()]);
        let mut tree = Self {
            base: base
                .context("the project is at the top of a disk, or spans two")?
                .into(),
            tops: tops.clone(),
            entries: Vec::new(),
            tracked: BTreeSet::new(),
            left_out: left_out.filter_map(|path| path.canonical().ok()).collect(),
            bytes: 0,
            output_bytes: 0,
        };
        for top in tops {
            tree.add(top, &mut Vec::new(), workspace)?;
        }
        Ok(tree)
    }

    /// Where `original`, a canonical path, is in the copy made in `folder`. `None` if it is outside.
    pub fn place(&self, original: &Path, folder: &Path) -> Option<PathBuf> {
        let below = original.strip_prefix(&self.base).ok()?;
        self.holds(original).then(|| folder.join(below))
    }

    /// Makes a copy in `folder`, in place of what is there. `place` finds the project in it.
    pub fn copy_to(&self, folder: &Path, workspace: &Workspace) -> Result<()> {
        super::workspace::delete(folder);
        let mut repositories = Vec::new();
        for (from, kind) in &self.entries {
            workspace.check()?;
            let to = folder.join(from.strip_prefix(&self.base)?);
            let failed = || format!("can't copy {}", from.display());
            match kind {
                Kind::Folder => fs::create_dir_all(&to).with_context(failed)?,
                Kind::File => copy_file(from, &to)?,
                Kind::Link(target) => {
                    let target = self.place(target, folder).unwrap_or(target.clone());
                    files::symlink(&target, &to).with_context(failed)?;
                }
                Kind::Git => {
                    repositories.push(to.with_file_name(""));
                    git::copy(from, &to).with_context(failed)?;
                }
            }
        }
        repositories.iter().for_each(|folder| git::refresh(folder));
        Ok(())
    }

    /// Takes out of later copies the untracked files within `outputs` that a build has rewritten or
    /// deleted in the copy in `folder`. Returns whether there were any.
    pub fn leave_out_rewritten(&mut self, outputs: &[PathBuf], folder: &Path) -> bool {
        let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
        let (count, mut entries) = (self.entries.len(), std::mem::take(&mut self.entries));
        entries.retain(|(path, kind)| {
            !matches!(kind, Kind::File)
                || !outputs.iter().any(|output| path.starts_with(output))
                || self.is_tracked(path)
                || (self.place(path, folder)).is_none_or(|copy| modified(&copy) == modified(path))
        });
        self.entries = entries;
        self.entries.len() < count
    }

    fn holds(&self, path: &Path) -> bool {
        self.tops.iter().any(|top| path.starts_with(top))
    }

    fn is_tracked(&self, path: &Path) -> bool {
        let next = self.tracked.range(path.to_owned()..).next();
        next.is_some_and(|file| file.starts_with(path))
    }

    /// `followed` has the targets of the links that lead to `path`.
    fn add(
        &mut self,
        path: PathBuf,
        followed: &mut Vec<PathBuf>,
        workspace: &Workspace,
    ) -> Result<()> {
        workspace.check()?;
        if self.left_out.contains(&path) && !self.tops.contains(&path) {
            return Ok(());
        }
        if path.ends_with(".git") {
            self.entries.push((path, Kind::Git));
            return Ok(());
        }
        if !self.tops.contains(&path) && is_left_by_builds(&path) && !self.is_tracked(&path) {
            let files = walkdir::WalkDir::new(&path).into_iter().flatten();
            self.output_bytes += files
                .flat_map(|file| file.metadata())
                .map(|file| file.len())
                .sum::<u64>();
            return Ok(());
        }
        let depth = followed.len();
        if let Ok(written) = fs::read_link(&path) {
            let spelled = normalised(&path.with_file_name("").join(&written));
            let target = path.canonical().unwrap_or(spelled.clone());
            if self.holds(&target) {
                let can_stay = written.is_relative() && depth == 0 && self.holds(&spelled);
                self.entries
                    .push((path, Kind::Link(if can_stay { written } else { target })));
                return Ok(());
            }
            // A build could write through a link to the outside, so the copy gets the files instead.
            if self
                .tops
                .iter()
                .chain(&*followed)
                .any(|inner| inner.starts_with(&target))
            {
                return Ok(());
            }
            followed.push(target);
        }
        match fs::metadata(&path) {
            Ok(found) if found.is_dir() => {
                if path.join(".git").exists() {
                    self.tracked.extend(git::tracked(&path));
                }
                self.entries.push((path.clone(), Kind::Folder));
                for entry in files::entries(&path) {
                    self.add(entry.path(), followed, workspace)?;
                }
            }
            Ok(found) if found.is_file() => {
                self.bytes += found.len().next_multiple_of(4096);
                self.entries.push((path, Kind::File));
            }
            // A socket, a pipe, or a link to nothing.
            _ => {}
        }
        followed.truncate(depth);
        Ok(())
    }
}

/// A `build` folder may also be a package, a project or a folder of scripts.
fn is_left_by_builds(path: &Path) -> bool {
    let has = |folder: &Path, names: &[&str]| names.iter().any(|name| folder.join(name).exists());
    let scripts = ["build.gradle", "build.gradle.kts"];
    let is_output = || {
        let signs = [
            "tmp",
            "classes",
            "libs",
            "generated",
            "reports",
            "intermediates",
            "kotlin",
        ];
        let project = path.with_file_name("");
        let in_project = has(&project, &scripts) || has(&project, &SETTINGS);
        !has(path, &scripts) && (in_project || has(&project, &["src"]) && has(path, &signs))
    };
    (STATE.iter().any(|name| path.ends_with(name)) || path.ends_with("build") && is_output())
        && path.is_dir()
}

/// The folders that a settings script names by a relative path, such as `includeBuild '../lib'`.
fn included_by(build: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let named = r#"(?:includeBuild|projectDir|from)\b[^\n]*?['"](?:\$\{?\w+Dir\}?/)?(\.\./[^'"$\n]+)['"]|includeFlat[\s(]+((?:['"][^'"\n]+['"][\s,]*)+)"#;
        Regex::new(named).expect("a valid pattern")
    });
    let mut named = Vec::new();
    for text in SETTINGS
        .iter()
        .filter_map(|name| fs::read(build.join(name)).ok())
    {
        let text = String::from_utf8_lossy(&text);
        let code = Vec::from_iter(
            text.lines()
                .filter(|line| !line.trim_start().starts_with("//")),
        );
        for found in NAMED.captures_iter(&code.join("\n")) {
            named.extend(found.get(1).map(|path| build.join(path.as_str())));
            let flat = found
                .get(2)
                .map_or("", |names| names.as_str())
                .split(['\'', '"']);
            named.extend(
                flat.skip(1)
                    .step_by(2)
                    .map(|name| build.join("..").join(name)),
            );
        }
    }
    named.into_iter().filter_map(|path| path.canonical().ok())
}

/// Without `..`, by its spelling alone.
pub fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = result.pop(),
            other => result.push(other),
        }
    }
    result
}

/// Keeps the permissions and the time. A file that has gone since it was listed is left out.
pub(super) fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let found = fs::metadata(from)?;
        let mut file = File::create(to)?;
        std::io::copy(&mut File::open(from)?, &mut file)?;
        file.set_modified(found.modified()?)?;
        file.set_permissions(found.permissions())
    };
    match copy() {
        Err(error) if error.kind() == ErrorKind::NotFound && !from.exists() => Ok(()),
        other => other.with_context(|| format!("can't copy {}", from.display())),
    }
}
