//! Every change that a scenario makes to the project, written down before it is made.
//!
//! An original is moved into the journal's folder, and moved back at the end. Each step of undoing
//! can be repeated, so a kill at any moment leaves what the next run can finish.

use super::git::Repository;
use crate::formats::scenarios::edit::{self, Insertion};
use crate::platform::files;
use crate::platform::paths::Canonical;
use crate::store::atomic;
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

/// In the project, so that it outlives a restart and moving to it is a rename.
const FOLDER: &str = ".gprof-journal";
const ENTRIES: &str = "journal.json";

#[derive(Serialize, Deserialize)]
enum Entry {
    /// A file with text added. All of that text holds `mark`.
    Edited {
        path: PathBuf,
        mark: String,
        added: Vec<String>,
    },
    /// A file or folder that was deleted, replaced or made. `copies` hashes what was put there.
    Taken {
        path: PathBuf,
        existed: bool,
        copies: Vec<String>,
    },
    CheckedOut {
        from: String,
        to: String,
    },
}

pub struct Journal {
    root: PathBuf,
    folder: PathBuf,
    entries: Vec<Entry>,
    /// A killed run wrote the entries, so the user may have worked on the files since.
    is_inherited: bool,
    /// What the user should be told.
    pub notes: Vec<String>,
    _lock: File,
}

impl Journal {
    /// Undoes what a killed run left in this project, if anything. Returns what to tell the user.
    pub fn recover(root: &Path) -> Result<Vec<String>> {
        let folder = root.join(FOLDER);
        if !folder.join(ENTRIES).exists() || files::try_lock(&folder).is_none() {
            return Ok(Vec::new());
        }
        Ok(std::mem::take(&mut Self::open(root)?.notes))
    }

    /// `root` is canonical.
    pub fn open(root: &Path) -> Result<Self> {
        let folder = root.join(FOLDER);
        ensure!(!folder.is_symlink(), "{} is a link", folder.display());
        fs::create_dir_all(&folder)
            .with_context(|| format!("can't write in {}", root.display()))?;
        let lock = files::try_lock(&folder);
        let lock = lock.context("another benchmark is changing this project; wait for it")?;
        atomic::write(&folder.join(".gitignore"), "*\n")?;
        let file = folder.join(ENTRIES);
        let entries = match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            bytes => serde_json::from_slice(&bytes?).with_context(|| {
                let (file, folder) = (file.display(), folder.display());
                format!("{file} is damaged; take your files out of {folder}, and delete it")
            })?,
        };
        let mut journal = Self {
            root: root.into(),
            folder,
            entries,
            is_inherited: true,
            notes: Vec::new(),
            _lock: lock,
        };
        if !journal.entries.is_empty() {
            journal.undo_to(0)?;
            let note = "undid the changes of a benchmark that was killed";
            journal.notes.insert(0, note.into());
        }
        journal.is_inherited = false;
        Ok(journal)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Replaces the file's earlier insertions with those that `insertions` makes for its own text.
    pub fn edit(
        &mut self,
        path: &Path,
        mark: &str,
        insertions: impl FnOnce(&[u8]) -> Result<Vec<Insertion>>,
    ) -> Result<()> {
        let relative = changeable(&self.root, path)?;
        let (mut text, permissions) = (fs::read(path)?, path.metadata()?.permissions());
        let mut known = None;
        for (index, entry) in self.entries.iter_mut().enumerate() {
            if let Entry::Edited { path, added, .. } = entry
                && *path == relative
            {
                // Both the old text and the new are listed while the file is being written.
                added.retain(|added| holds(&text, added));
                text = edit::remove(&text, added);
                known = Some(index);
            }
        }
        ensure!(
            !holds(&text, mark),
            "something has rewritten the last change"
        );
        let insertions = insertions(&text)?;
        let new = insertions.iter().map(|(_, text)| text.clone());
        if let Some(Entry::Edited { added, .. }) = known.map(|index| &mut self.entries[index]) {
            added.extend(new);
            self.save()?;
        } else {
            let (mark, added) = (mark.into(), new.collect());
            let entry = Entry::Edited {
                path: relative,
                mark,
                added,
            };
            self.push(entry, Some(path))?;
        }
        atomic::write(path, edit::insert(&text, &insertions))?;
        Ok(fs::set_permissions(path, permissions)?)
    }

    /// Leaves nothing at `path`, and lets the caller make something there.
    pub fn take(&mut self, path: &Path) -> Result<()> {
        // Folders that are made for it have to go again too.
        let missing = path.ancestors().take_while(|path| !exists(path)).last();
        let path = missing.unwrap_or(path);
        let relative = changeable(&self.root, path)?;
        let covers = |entry: &Entry| matches!(entry, Entry::Taken { path, .. } if relative.starts_with(path));
        if let Some(index) = self.entries.iter().position(covers) {
            return self.discard(index, path);
        }
        let entry = Entry::Taken {
            path: relative,
            existed: missing.is_none(),
            copies: Vec::new(),
        };
        self.push(entry, missing.is_none().then_some(path))
    }

    pub fn copy(&mut self, source: &Path, target: &Path) -> Result<()> {
        self.take(target)?;
        let relative = changeable(&self.root, target)?;
        let is_target =
            |entry: &&mut Entry| matches!(entry, Entry::Taken { path, .. } if *path == relative);
        if let Some(Entry::Taken { copies, .. }) = self.entries.iter_mut().find(is_target) {
            copies.push(hash(&fs::read(source)?));
            copies.dedup();
            self.save()?;
        }
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        fs::copy(source, target)?;
        Ok(())
    }

    pub fn check_out(&mut self, commit: &str) -> Result<()> {
        let repository = Repository(self.root.clone());
        let (from, to) = (repository.head()?, commit.into());
        self.push(Entry::CheckedOut { from, to }, None)?;
        repository.check_out(commit)
    }

    /// Undoes the latest changes, until `count` are left.
    pub fn undo_to(&mut self, count: usize) -> Result<()> {
        while self.entries.len() > count {
            self.undo_last().with_context(|| {
                let folder = self.folder.display();
                format!("can't put the project back; {folder} has the originals, and the next benchmark tries again")
            })?;
            self.entries.pop();
            self.save()?;
        }
        Ok(())
    }

    fn undo_last(&mut self) -> Result<()> {
        let index = self.entries.len() - 1;
        let original = self.original(index);
        let (relative, existed) = match &self.entries[index] {
            Entry::Edited { path, .. } => (path, true),
            Entry::Taken { path, existed, .. } => (path, *existed),
            Entry::CheckedOut { from, to } => {
                let repository = Repository(self.root.clone());
                let head = repository.head()?;
                if head == *to {
                    repository.check_out(from)?;
                } else if head != *from {
                    let note = format!("{head} stays checked out; the benchmark began on {from}");
                    self.notes.push(note);
                }
                return Ok(());
            }
        };
        let path = self.root.join(relative);
        changeable(&self.root, &path)?;
        if existed && !exists(&original) {
            // It was never moved, or is back already.
            return Ok(());
        }
        if let Entry::Edited { mark, added, .. } = &self.entries[index]
            && path.is_file()
        {
            let text = edit::remove(&fs::read(&path)?, added);
            if holds(&text, mark) {
                self.set_aside(&path, &path, "was rewritten, and that version")?;
            } else if text != fs::read(&original)? {
                return self.keep_edits(&path, &original, &text);
            }
        } else {
            self.discard(index, &path)?;
        }
        if existed {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::rename(&original, &path)?;
        }
        Ok(())
    }

    /// The user has edited the file too, and only gprof's text goes.
    fn keep_edits(&mut self, path: &Path, original: &Path, text: &[u8]) -> Result<()> {
        if text == fs::read(path)? {
            return self.set_aside(original, path, "was replaced, and the earlier version");
        }
        let permissions = path.metadata()?.permissions();
        atomic::write(path, text)?;
        fs::set_permissions(path, permissions)?;
        Ok(fs::remove_file(original)?)
    }

    /// Deletes what gprof or its builds put at `path`, and sets aside what may be the user's.
    fn discard(&mut self, index: usize, path: &Path) -> Result<()> {
        let is_ours = match &self.entries[index] {
            Entry::Taken { copies, .. } if !copies.is_empty() && path.is_file() => {
                let mut text = fs::read(path)?;
                for entry in &self.entries {
                    if let Entry::Edited { added, .. } = entry {
                        text = edit::remove(&text, added);
                    }
                }
                copies.contains(&hash(&text))
            }
            Entry::Taken { path: taken, .. } => {
                let is_cache =
                    taken.ends_with(".gradle") || taken.ends_with(".gradle/configuration-cache");
                !self.is_inherited || is_cache || fs::remove_dir(path).is_ok()
            }
            _ => false,
        };
        match is_ours || !exists(path) {
            true => remove(path),
            false => self.set_aside(path, path, "may hold your work, and"),
        }
    }

    fn set_aside(&mut self, what: &Path, path: &Path, why: &str) -> Result<()> {
        let folder = tempfile::Builder::new()
            .prefix("kept-")
            .tempdir_in(&self.folder)?;
        let kept = folder.keep().join(path.file_name().unwrap_or_default());
        fs::rename(what, &kept)?;
        let (path, kept) = (path.display(), kept.display());
        self.notes.push(format!("{path} {why} is now {kept}"));
        Ok(())
    }

    fn push(&mut self, entry: Entry, moved: Option<&Path>) -> Result<()> {
        let original = self.original(self.entries.len());
        if exists(&original) {
            self.set_aside(&original, &original, "is in no journal, and")?;
        }
        self.entries.push(entry);
        self.save()?;
        moved.map_or(Ok(()), |path| {
            fs::rename(path, original).with_context(|| format!("can't move {}", path.display()))
        })
    }

    fn original(&self, index: usize) -> PathBuf {
        self.folder.join(format!("original-{index}"))
    }

    fn save(&self) -> Result<()> {
        let file = self.folder.join(ENTRIES);
        match self.entries.is_empty() {
            true => remove(&file),
            false => atomic::write(&file, serde_json::to_vec_pretty(&self.entries)?),
        }
    }
}

impl Drop for Journal {
    /// The folder stays while it holds anything of the user's.
    fn drop(&mut self) {
        if files::entries(&self.folder).count() == 1 {
            let _ = fs::remove_file(self.folder.join(".gitignore"));
            let _ = fs::remove_dir(&self.folder);
        }
    }
}

/// `path` from `root`, if it is below it and no part of git's or gprof's own records.
pub fn changeable(root: &Path, path: &Path) -> Result<PathBuf> {
    let real = resolved(path)?;
    let Some(relative) = real.strip_prefix(root).ok().filter(|_| real != root) else {
        bail!("{} is not inside {}", real.display(), root.display());
    };
    let is_record = |name: &str| relative.iter().any(|part| part.eq_ignore_ascii_case(name));
    if let Some(name) = [".git", ".profiles", FOLDER]
        .into_iter()
        .find(|name| is_record(name))
    {
        bail!("a scenario may not change {name}");
    }
    Ok(relative.into())
}

/// Follows the links in all but the last part, which need not exist.
pub fn resolved(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in path.components() {
        if part != Component::RootDir && real.has_root() && exists(&real) {
            real = real.canonical()?;
        }
        match part {
            Component::ParentDir => drop(real.pop()),
            other => real.push(other),
        }
    }
    Ok(real)
}

/// Deletes a file, a link or a folder, if there is one.
pub fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
    .with_context(|| format!("can't delete {}", path.display()))
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn holds(text: &[u8], part: &str) -> bool {
    memchr::memmem::find(text, part.as_bytes()).is_some()
}

fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Project(PathBuf, #[allow(dead_code)] tempfile::TempDir);

    impl Project {
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let project = Self(folder.path().canonical().unwrap(), folder);
            fs::create_dir(project.0.join("out")).unwrap();
            for name in ["a", "b", "new", "out/c"] {
                project.write(name, name);
            }
            project
        }

        fn write(&self, name: &str, text: &str) {
            fs::write(self.0.join(name), text).unwrap();
        }

        /// Makes one change of each kind, twice.
        fn change(&self) -> Journal {
            let (mut journal, path) = (Journal::open(&self.0).unwrap(), |name| self.0.join(name));
            for build in 1..=2 {
                let add = |_: &[u8]| Ok(vec![(1, format!("<mark{build}>"))]);
                journal.edit(&path("a"), "mark", add).unwrap();
                journal.copy(&path("new"), &path("b")).unwrap();
                journal.take(&path("out")).unwrap();
            }
            assert_eq!(self.texts(false), "a<mark2> new new");
            journal
        }

        /// The texts of the project's files, or of those that were set aside.
        fn texts(&self, kept: bool) -> String {
            let all = walkdir::WalkDir::new(&self.0).into_iter().flatten();
            let wanted = |path: &PathBuf| match kept {
                true => path.to_string_lossy().contains("kept-"),
                false => !path.starts_with(self.0.join(FOLDER)),
            };
            let paths = all.map(|entry| entry.into_path()).filter(wanted);
            let mut texts: Vec<_> = paths.flat_map(fs::read_to_string).collect();
            texts.sort();
            texts.join(" ")
        }
    }

    #[test]
    fn everything_comes_back_and_nothing_stays() {
        let project = Project::new();
        let modified = || project.0.join("a").metadata().unwrap().modified().unwrap();
        let (before, mut journal) = (modified(), project.change());
        assert!(Journal::open(&project.0).is_err());
        for target in ["out/d", "x/y/z"] {
            let (source, target) = (project.0.join("new"), project.0.join(target));
            journal.copy(&source, &target).unwrap();
        }
        journal.undo_to(0).unwrap();
        drop(journal);
        assert_eq!(project.texts(false), "a b new out/c");
        assert_eq!(files::entries(&project.0).count(), 4);
        assert_eq!(modified(), before);
    }

    #[test]
    fn work_done_after_a_kill_is_not_lost() {
        let project = Project::new();
        drop(project.change());
        project.write("a", "my a<mark2>");
        project.write("b", "my b");
        project.write("out", "my out");
        assert_eq!(Journal::recover(&project.0).unwrap().len(), 3);
        assert_eq!(project.texts(false), "b my a new out/c");
        assert_eq!(project.texts(true), "my b my out");
    }

    #[test]
    fn a_rewritten_or_replaced_file_is_kept_in_both_versions() {
        for (text, restored, kept) in [
            ("a < mark2 >", "a b new out/c", "a < mark2 >"),
            ("another", "another b new out/c", "a"),
        ] {
            let project = Project::new();
            drop(project.change());
            project.write("a", text);
            Journal::recover(&project.0).unwrap();
            assert_eq!(project.texts(false), restored);
            assert_eq!(project.texts(true), kept);
        }
    }

    #[test]
    fn only_the_projects_own_files_can_be_changed() {
        let project = Project::new();
        let root = project.0.join("out");
        files::symlink(&project.0, &root.join("link")).unwrap();
        for path in [
            ".",
            "..",
            "../a",
            "x/../../a",
            "link/a",
            ".git/HEAD",
            FOLDER,
        ] {
            assert!(changeable(&root, &root.join(path)).is_err(), "{path}");
        }
        let link = changeable(&root, &root.join("./x/../link")).unwrap();
        assert_eq!(link, Path::new("link"));
    }
}
