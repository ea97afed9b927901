//! The user's project and command, as they run in a copy.

use super::{Invocation, Outcome, WorkingTree, Workspace, normalised};
use crate::capture::gradle_command::GradleCommand;
use crate::platform::paths::canonical;
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf, is_separator};

/// For Gradle's own caches and the recordings.
const SPARE_BYTES: u64 = 300_000_000;

/// What the user asked to experiment on.
pub struct Request<'a> {
    pub command: &'a [OsString],
    pub project_root: &'a Path,
    /// The user's own recordings, which are not copied.
    pub profiles: &'a Path,
    /// For every build.
    pub environment: Vec<(OsString, OsString)>,
}

/// Tells the user how the experiments are going.
pub trait Progress {
    fn during<T>(&self, step: &str, work: impl FnOnce() -> T) -> T;
    fn finished(&self, step: &str, outcome: &Outcome);
    fn note(&self, text: &str);
}

pub struct Project {
    pub tree: WorkingTree,
    root: PathBuf,
    here: PathBuf,
    /// What `-p` names.
    named: Option<PathBuf>,
}

/// The command for one copy.
pub struct Placed {
    pub gradle: Invocation,
    /// The project's root in the copy, and the folder to run the command in.
    pub root: PathBuf,
    pub folder: PathBuf,
}

impl Request<'_> {
    /// Refuses a command that builds nothing, or never ends.
    pub fn invocation(&self) -> Result<Invocation> {
        let gradle = Invocation::parse(self.command)?;
        for flag in "-t --continuous -m --dry-run --stop --status --foreground".split(' ') {
            let has_it = gradle.arguments().iter().any(|word| word == flag);
            ensure!(
                !has_it,
                "an experiment can't run a command with {flag}; leave that out"
            );
        }
        Ok(gradle.without_option("", "--project-cache-dir"))
    }
}

impl Project {
    /// From now on the workspace's builds fail if they would write outside it.
    pub fn scan(request: &Request, gradle: &Invocation, workspace: &Workspace) -> Result<Self> {
        let guard = include_str!("../../../init-scripts/copies.gradle");
        fs::write(workspace.home().join("init.d/gprof-copies.gradle"), guard)?;
        let here = canonical(&std::env::current_dir()?)?;
        let builds = [
            vec![request.project_root.into()],
            included_builds(gradle, &here),
        ]
        .concat();
        let named = GradleCommand::parse(request.command).project_folder;
        Ok(Self {
            tree: WorkingTree::scan(&builds, &[&gradle.user_home, request.profiles], workspace)?,
            root: request.project_root.into(),
            named: named.as_deref().map(canonical).transpose()?,
            here,
        })
    }

    /// Fails unless the disk has room for this many copies, and this many sets of outputs.
    pub fn require_space(&self, copies: u64, outputs: u64, workspace: &Workspace) -> Result<()> {
        workspace.require_space(
            copies * self.tree.bytes + outputs * self.tree.output_bytes + SPARE_BYTES,
        )
    }

    pub fn place(&self, gradle: Invocation, copy: &Path) -> Result<Placed> {
        let place = |original: &Path| self.tree.place(original, copy);
        let root = place(&self.root).context("the project was not copied")?;
        let mut gradle = self.moved(gradle.without_option("-p", "--project-dir"), copy);
        if let Some(named) = &self.named {
            gradle = gradle.with(["-p".into(), place(named).unwrap_or(root.clone())]);
        }
        let folder = place(&self.here).filter(|folder| folder.is_dir());
        Ok(Placed {
            gradle,
            folder: folder.unwrap_or(root.clone()),
            root,
        })
    }

    /// Makes its paths lead to the same files from the copy as they did from here.
    fn moved(&self, gradle: Invocation, copy: &Path) -> Invocation {
        let place = |original: &Path| self.tree.place(original, copy);
        let starts_inside = place(&self.here).is_some();
        let moved = |text: &str| {
            let (path, whole) = (Path::new(text), normalised(&self.here.join(text)));
            // A bare word may be a task's name, and a relative path inside the tree needs no change.
            let is_relative_path =
                !starts_inside && path.components().count() > 1 && whole.exists();
            if !(path.is_absolute() || path.starts_with("..") || is_relative_path) {
                return None;
            }
            let placed = place(&whole).or_else(|| place(&canonical(&whole).ok()?));
            placed
                .or(path.is_relative().then_some(whole))?
                .into_os_string()
                .into_string()
                .ok()
        };
        gradle.map_words(|word| {
            let value = match word.starts_with('-') {
                true => word
                    .split_once('=')
                    .map(|(_, value)| value)
                    .or(word.strip_prefix("-I")),
                false => Some(word),
            };
            let changed = value
                .and_then(|value| Some(format!("{}{}", word.strip_suffix(value)?, moved(value)?)));
            changed.unwrap_or(word.into())
        })
    }
}

impl Placed {
    /// The copy will be gone, so paths run from the project's root, and links to reports are left out.
    pub fn for_the_user(&self, message: &str) -> String {
        let lines = message
            .lines()
            .filter(|line| !line.contains("report at file:"));
        let (text, root) = (
            Vec::from_iter(lines).join("\n"),
            self.root.to_string_lossy(),
        );
        let mut parts = text.split(&*root);
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |done, part| {
            done + &part
                .strip_prefix(is_separator)
                .map_or(format!(".{part}"), Into::into)
        })
    }
}

/// The builds that the command line includes.
fn included_builds(gradle: &Invocation, here: &Path) -> Vec<PathBuf> {
    let words = Vec::from_iter(gradle.arguments().iter().map(|word| word.to_string_lossy()));
    let value = |at: usize| match words[at].strip_prefix("--include-build")? {
        "" => words.get(at + 1).map(|word| &**word),
        joined => joined.strip_prefix('='),
    };
    (0..words.len())
        .filter_map(value)
        .map(|path| here.join(path))
        .collect()
}
