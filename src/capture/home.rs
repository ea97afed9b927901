//! What gprof keeps in a Gradle user home: the init script, and which projects are enabled.

use super::{AGENT_JAR, own_binary};
use crate::platform::{files, paths};
use crate::store::atomic;
use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const INIT_SCRIPT: &str = "init.d/gprof.gradle";
const OUTPUTS: &str = "gprof/outputs";

/// The init script comes last, so that Gradle never finds it without what it loads.
const FILES: [(&str, &[u8]); 2] = [
    ("gprof/agent.jar", AGENT_JAR),
    (
        INIT_SCRIPT,
        include_bytes!("../../init-scripts/gprof.gradle"),
    ),
];

#[derive(Clone, Debug)]
pub struct GradleHome {
    path: PathBuf,
}

impl GradleHome {
    pub fn new(path: PathBuf) -> Self {
        Self { path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn init_script(&self) -> PathBuf {
        self.file(INIT_SCRIPT)
    }

    /// The link through which enabled projects' builds call gprof.
    pub fn binary_link(&self) -> PathBuf {
        self.path.join("gprof/binary")
    }

    /// gradle-profiler-plugin's init script, if it was left behind.
    pub fn predecessors_script(&self) -> Option<PathBuf> {
        Some(self.path.join("init.d/profiling.gradle")).filter(|path| path.is_file())
    }

    /// The files that are missing, or are another version's.
    pub fn outdated_files(&self) -> impl Iterator<Item = (PathBuf, &'static [u8])> {
        let files = FILES
            .iter()
            .map(|&(name, content)| (self.file(name), content));
        files.filter(|(path, content)| !fs::read(path).is_ok_and(|found| found == *content))
    }

    /// Returns whether the init script is new. Files that are right are not touched.
    pub fn install(&self) -> Result<bool> {
        let _lock = self.lock()?;
        self.write_files()
    }

    /// Replaces another version's files. Where gprof has been removed, it stays so.
    pub fn refresh(&self) -> Result<()> {
        if self.outdated_files().next().is_some() {
            let _lock = self.lock()?;
            if self.init_script().exists() {
                self.write_files()?;
            }
        }
        Ok(())
    }

    /// Returns whether the init script is new.
    pub fn enable(&self, root: &Path) -> Result<bool> {
        let _lock = self.lock()?;
        let is_new = self.write_files()?;
        link(&own_binary()?, &self.binary_link())?;
        let root = &paths::normalized(root);
        write(&self.marker(root), root.as_os_str().as_encoded_bytes())?;
        Ok(is_new)
    }

    /// Disables these projects. Returns whether that was the last, and the init script went too.
    pub fn disable(&self, roots: &[PathBuf]) -> Result<bool> {
        if !self.path.is_dir() {
            return Ok(false);
        }
        let _lock = self.lock()?;
        for marker in roots.iter().map(|root| self.marker(root)) {
            removed(fs::remove_file(&marker), &marker)?;
        }
        if !self.enabled_projects().is_empty() {
            return Ok(false);
        }
        let (script, own) = (self.init_script(), self.path.join("gprof"));
        let was_installed = removed(fs::remove_file(&script), &script)?;
        removed(fs::remove_dir_all(&own), &own)?;
        Ok(was_installed)
    }

    pub fn is_enabled(&self, root: &Path) -> bool {
        self.marker(&paths::normalized(root)).exists()
    }

    pub fn enabled_projects(&self) -> Vec<PathBuf> {
        let markers = files::entries(self.path.join("gprof/projects"));
        let root = |marker: fs::DirEntry| {
            let root = files::path_from_bytes(fs::read(marker.path()).ok()?);
            (self.marker(&root) == marker.path()).then_some(root)
        };
        let mut roots: Vec<_> = markers.filter_map(root).collect();
        roots.sort();
        roots
    }

    /// The output folders that builds have written to. The agent's `OutputFolders` reads this list.
    pub fn output_folders(&self) -> Vec<PathBuf> {
        let list = fs::read_to_string(self.path.join(OUTPUTS)).unwrap_or_default();
        let folders = list.lines().map(PathBuf::from);
        folders.filter(|folder| folder.is_dir()).collect()
    }

    pub fn add_output_folder(&self, folder: &Path) -> Result<()> {
        if !self.output_folders().iter().any(|known| known == folder) {
            let _lock = self.lock()?;
            let folders = [self.output_folders(), vec![folder.into()]].concat();
            let lines = folders.iter().map(|path| format!("{}\n", path.display()));
            atomic::write(&self.path.join(OUTPUTS), lines.collect::<String>())?;
        }
        Ok(())
    }

    /// The agent's `Switch` computes the same name, so one `stat` tells it whether a project is enabled.
    fn marker(&self, root: &Path) -> PathBuf {
        let key = hex::encode(Sha256::digest(root.as_os_str().as_encoded_bytes()));
        self.path.join("gprof/projects").join(key)
    }

    /// With the system's own separators, since these paths are shown.
    fn file(&self, name: &str) -> PathBuf {
        self.path.join(PathBuf::from_iter(name.split('/')))
    }

    fn write_files(&self) -> Result<bool> {
        let is_new = !self.init_script().exists();
        self.outdated_files()
            .inspect(|(path, _)| tracing::info!(file = %path.display(), "installing"))
            .try_for_each(|(path, content)| write(&path, content))?;
        Ok(is_new)
    }

    fn lock(&self) -> Result<Option<File>> {
        let unusable = || format!("can't use the Gradle user home {}", self.path.display());
        fs::create_dir_all(&self.path).with_context(unusable)?;
        // Some network file systems have no locks; installing without one is still right.
        Ok(files::lock(&self.path).ok())
    }
}

pub(super) fn write(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).with_context(|| format!("can't create {}", folder.display()))?;
    atomic::write(path, content)
}

/// Replaces the link in one step: a build may be about to follow it.
pub(super) fn link(target: &Path, link: &Path) -> Result<()> {
    let make = |name: &Path| files::make_pointer(target, name);
    let fresh = tempfile::Builder::new().make_in(link.parent().unwrap_or(link), make);
    let done = fresh.and_then(|fresh| files::persist(fresh, link));
    done.with_context(|| format!("can't write {}", link.display()))
}

fn removed(result: std::io::Result<()>, path: &Path) -> Result<bool> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        other => other
            .map(|()| true)
            .with_context(|| format!("can't delete {}", path.display())),
    }
}
