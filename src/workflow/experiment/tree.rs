//! What a copy of a project has: the project as it is now, with uncommitted edits, ignored files and git metadata, but
//! without what builds have left in it.

use super::files::normalised;
use super::interrupt::Interrupt;
use super::journal;
use crate::capture::git::{self, Git};
use crate::platform::files;
use crate::platform::paths::Canonical;
use anyhow::{Context, Result};
use regex::Regex;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];
pub const STATE: [&str; 4] = [".gradle", ".kotlin", ".profiles", journal::FOLDER];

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

pub enum Kind {
    Folder,
    File,
    Git,
    /// Its target, which is in the tree too.
    Link(PathBuf),
}

impl WorkingTree {
    /// `builds` are the project's root and those that its command line includes. The `left_out`
    /// folders are not copied, such as a Gradle user home inside the project.
    pub fn scan(builds: &[PathBuf], left_out: &[&Path], interrupt: &Interrupt) -> Result<Self> {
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
        let tops = BTreeSet::from_iter(builds.iter().map(|build| top(build).to_owned()));
        let mut tops = Vec::from_iter(tops);
        tops.dedup_by(|inner, outer| inner.starts_with(outer));
        let holds_all = |base: &&Path| tops.iter().all(|top| top.starts_with(base));
        let base = tops[0].ancestors().skip(1).find(holds_all);
        let mut tree = Self {
            base: base
                .context("the project is at the top of a disk, or spans two")?
                .into(),
            tops: tops.clone(),
            entries: Vec::new(),
            tracked: BTreeSet::new(),
            left_out: left_out
                .iter()
                .filter_map(|path| path.canonical().ok())
                .collect(),
            bytes: 0,
            output_bytes: 0,
        };
        for top in tops {
            tree.add(top, &mut Vec::new(), interrupt)?;
        }
        Ok(tree)
    }

    /// Where `original`, a canonical path, is in the copy made in `folder`. `None` if it is outside.
    pub fn place(&self, original: &Path, folder: &Path) -> Option<PathBuf> {
        let below = original.strip_prefix(&self.base).ok()?;
        self.holds(original).then(|| folder.join(below))
    }

    /// The originals, with folders before their contents, each with its path in a copy.
    pub fn entries(&self) -> impl Iterator<Item = (&Path, &Path, &Kind)> {
        self.entries.iter().filter_map(|(original, kind)| {
            Some((
                original.as_path(),
                original.strip_prefix(&self.base).ok()?,
                kind,
            ))
        })
    }

    pub fn tops(&self) -> &[PathBuf] {
        &self.tops
    }

    /// Takes these files out of later copies, unless git tracks them. Returns whether any went.
    pub fn leave_out(&mut self, is_unwanted: impl Fn(&Path) -> bool) -> bool {
        let (count, mut entries) = (self.entries.len(), std::mem::take(&mut self.entries));
        entries.retain(|(path, kind)| {
            !matches!(kind, Kind::File) || !is_unwanted(path) || self.is_tracked(path)
        });
        self.entries = entries;
        self.entries.len() < count
    }

    /// Whether it lies in a folder that stays where it is, such as a Gradle user home.
    pub fn stays_behind(&self, path: &Path) -> bool {
        let is_inside = |folder: &PathBuf| self.holds(folder) && !self.tops.contains(folder);
        (self.left_out.iter()).any(|folder| is_inside(folder) && path.starts_with(folder))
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
        interrupt: &Interrupt,
    ) -> Result<()> {
        interrupt.check()?;
        if self.left_out.contains(&path) && !self.tops.contains(&path) {
            return Ok(());
        }
        if path.ends_with(".git") {
            self.entries.push((path, Kind::Git));
            return Ok(());
        }
        if !self.tops.contains(&path) && self.is_left_by_builds(&path) && !self.is_tracked(&path) {
            let files = walkdir::WalkDir::new(&path).into_iter().flatten();
            self.output_bytes += files
                .flat_map(|file| file.path().symlink_metadata())
                .map(|file| files::bytes_on_disk(&file))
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
                    self.tracked.extend(Git::at(&path).tracked());
                }
                self.entries.push((path.clone(), Kind::Folder));
                for entry in files::entries(&path) {
                    self.add(entry.path(), followed, interrupt)?;
                }
            }
            Ok(found) if found.is_file() => {
                self.bytes += files::bytes_on_disk(&found);
                self.entries.push((path, Kind::File));
            }
            // A socket, a pipe, or a link to nothing.
            _ => {}
        }
        followed.truncate(depth);
        Ok(())
    }

    /// A `build` folder may also be a package, a project or a folder of scripts.
    fn is_left_by_builds(&self, path: &Path) -> bool {
        let has =
            |folder: &Path, names: &[&str]| names.iter().any(|name| folder.join(name).exists());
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
            // Flutter and others send the outputs of a build in a subfolder to the checkout's top.
            let is_top = self.tops.contains(&project) && !self.tracked.is_empty();
            let in_project = is_top || has(&project, &scripts) || has(&project, &SETTINGS);
            !has(path, &scripts) && (in_project || has(&project, &["src"]) && has(path, &signs))
        };
        (STATE.iter().any(|name| path.ends_with(name)) || path.ends_with("build") && is_output())
            && path.is_dir()
    }
}

/// The top of the checkout that `folder` is a part of. A project that merely lies in one, as in
/// a home folder under version control, is its own top.
fn top(folder: &Path) -> &Path {
    let is_its_own = |top: &&Path| *top == folder || !Git::at(folder).tracked().is_empty();
    git::top(folder).filter(is_its_own).unwrap_or(folder)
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
