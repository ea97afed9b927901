//! What a build's outputs held, to compare with what they hold after another.

use super::Workspace;
use crate::formats::difference;
use crate::model::difference::{Change, Difference};
use anyhow::{Context, Result};
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub struct Snapshot {
    /// Each file's hash, by its path from the root, with `/`.
    files: BTreeMap<String, String>,
    /// The workspace's folder that has each content once, under its hash.
    contents: PathBuf,
}

impl Snapshot {
    /// `paths` are files and folders, from `root`. Those that don't exist are left out.
    pub fn take(
        root: &Path,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        workspace: &Workspace,
    ) -> Result<Self> {
        let contents = workspace.path().join("outputs");
        fs::create_dir_all(&contents)?;
        let entries = (paths.into_iter())
            .flat_map(|path| WalkDir::new(root.join(path)).into_iter().flatten());
        let found = BTreeSet::from_iter(
            entries
                .map(|entry| entry.into_path())
                .filter(|path| path.is_file()),
        );
        let keep = |path: &PathBuf| {
            workspace.check()?;
            let hash = keep(path, &contents)
                .with_context(|| format!("can't keep a copy of {}", path.display()))?;
            let name = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
            Ok((name.replace(std::path::MAIN_SEPARATOR, "/"), hash))
        };
        let files = found.par_iter().map(keep).collect::<Result<_>>()?;
        Ok(Self { files, contents })
    }

    /// The files that differ in `later`, or that only one has. This reads nothing.
    pub fn changed_files<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = &'a str> {
        let names = BTreeSet::from_iter(self.files.keys().chain(later.files.keys()));
        let differs = |name: &&String| self.files.get(*name) != later.files.get(*name);
        names.into_iter().filter(differs).map(String::as_str)
    }

    /// All differences, by file. `Change::is_packaging` tells those that unpacking would undo.
    pub fn compare<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = Difference> {
        self.changed_files(later)
            .flat_map(|file| self.compare_file(later, file))
    }

    /// The differences in one of the `changed_files`.
    pub fn compare_file(&self, later: &Self, file: &str) -> Vec<Difference> {
        let content = |hash| fs::read(self.contents.join(hash)).ok();
        let change = match (self.files.get(file), later.files.get(file)) {
            (None, _) => Change::Added,
            (_, None) => Change::Removed,
            (Some(before), Some(after)) => match content(before).zip(content(after)) {
                Some((before, after)) => {
                    let scratch = self
                        .contents
                        .parent()
                        .and_then(Path::to_str)
                        .unwrap_or_default();
                    return difference::compare(file, [&before, &after], scratch);
                }
                None => Change::Content,
            },
        };
        vec![Difference {
            file: file.into(),
            change,
            ..Difference::default()
        }]
    }
}

/// Returns its hash. A file that is too large to explain is not copied.
fn keep(path: &Path, contents: &Path) -> io::Result<String> {
    let (mut input, mut hash) = (
        BufReader::with_capacity(1 << 16, File::open(path)?),
        Sha256::new(),
    );
    while let count @ 1.. = input.fill_buf()?.len() {
        hash.update(input.buffer());
        input.consume(count);
    }
    let hash = hex::encode(hash.finalize());
    if path.metadata()?.len() <= difference::MOST_BYTES {
        match File::create_new(contents.join(&hash)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            copy => _ = io::copy(&mut File::open(path)?, &mut copy?)?,
        }
    }
    Ok(hash)
}
