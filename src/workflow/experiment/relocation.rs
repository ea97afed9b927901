//! Makes what named the user's checkout name a copy of it: arguments, variables and settings.

use super::files::{normalised, resolved};
use super::tree::WorkingTree;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf, is_separator};

pub struct Relocation<'a> {
    pub tree: &'a WorkingTree,
    /// The copy's folder.
    pub folder: &'a Path,
}

impl Relocation<'_> {
    /// Where an absolute path is in the copy, however it is spelled. `None` if it was not copied.
    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        let place = |path: PathBuf| {
            let placed = self.tree.place(&path, self.folder);
            placed.filter(|_| !self.tree.stays_behind(&path))
        };
        place(normalised(path)).or_else(|| place(resolved(path)))
    }

    /// Rewrites the checkout's path wherever it stands in a text.
    pub fn text(&self, text: &str) -> String {
        let is_in_name = |c: char| c.is_alphanumeric() || "-_.@+~".contains(c);
        let moved = |text: String, top: &PathBuf| {
            let placed = self.tree.place(top, self.folder).unwrap_or_default();
            let (from, to) = (top.to_string_lossy(), placed.to_string_lossy());
            let (mut result, mut done) = (String::new(), 0);
            for (at, _) in text.match_indices(&*from) {
                let (before, rest) = (&text[..at], &text[at + from.len()..]);
                // It may follow a short option, as in `-I/path`, but not another path.
                let word = before.trim_end_matches(is_in_name);
                let is_in_path = word.len() < before.len() && word.ends_with(is_separator);
                let end = rest.find(|c| !is_in_name(c) && !is_separator(c));
                let path = Path::new(&text[at..at + from.len() + end.unwrap_or(rest.len())]);
                if !is_in_path && !rest.starts_with(is_in_name) && !self.tree.stays_behind(path) {
                    result.extend([&text[done..at], &*to]);
                    done = at + from.len();
                }
            }
            result + &text[done..]
        };
        self.tree.tops().iter().fold(text.into(), moved)
    }

    /// Makes a word of a command that was typed in `here` lead to the same file from the copy.
    pub fn word(&self, word: &str, here: &Path) -> String {
        let value = match word.starts_with('-') {
            true => (word.split_once('=').map(|(_, value)| value)).or(word.strip_prefix("-I")),
            false => Some(word),
        };
        let moved = |value: &str| {
            let (path, whole) = (Path::new(value), normalised(&here.join(value)));
            // A bare word may be a task's name, and a relative path inside the tree needs no change.
            let is_from_outside =
                path.components().count() > 1 && self.path(here).is_none() && whole.exists();
            if !(path.is_absolute() || path.starts_with("..") || is_from_outside) {
                return None;
            }
            let moved = self.path(&whole).or(path.is_relative().then_some(whole))?;
            Some(format!("{}{}", word.strip_suffix(value)?, moved.to_str()?))
        };
        // A list of paths has more than one to move.
        let is_list = |value: &&str| env::split_paths(value).count() > 1;
        let moved = value.filter(|value| !is_list(value)).and_then(moved);
        moved.unwrap_or_else(|| self.text(word))
    }

    /// The variables that name the checkout, as `GITHUB_WORKSPACE` does, with their new values.
    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        let moved = |(name, value): (OsString, OsString)| {
            let (text, path) = (value.to_str()?, Path::new(&value));
            let moved = Some(self.text(text)).filter(|moved| moved != text);
            let through_link = || self.path(Some(path).filter(|path| path.is_absolute())?);
            let moved = (moved.map(OsString::from)).or_else(|| through_link().map(Into::into));
            Some((name, moved?))
        };
        env::vars_os().filter_map(moved).collect()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::platform::paths::Canonical;

    #[test]
    fn only_paths_in_the_checkout_move() {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonical().unwrap();
        let (top, home) = (base.join("app"), base.join("app/home"));
        std::fs::create_dir_all(&home).unwrap();
        std::os::unix::fs::symlink(&top, base.join("link")).unwrap();
        let tree = WorkingTree::scan(std::slice::from_ref(&top), &[&home], &Default::default());
        let (tree, folder) = (&tree.unwrap(), Path::new("/copy"));
        for (word, expected) in [
            ("@/app", "/copy/app"),
            ("-Pout=@/link/no/such", "-Pout=/copy/app/no/such"),
            ("-Pall=@/app/a:@/app/b", "-Pall=/copy/app/a:/copy/app/b"),
            ("-Prepo=file://@/app/repo", "-Prepo=file:///copy/app/repo"),
            ("-I@/app/init.gradle", "-I/copy/app/init.gradle"),
            ("../other", "@/other"),
            ("-Pa=@/app2", "-Pa=@/app2"),
            ("-Pa=/mnt@/app", "-Pa=/mnt@/app"),
            ("-Pa=@/app/home/x", "-Pa=@/app/home/x"),
            ("app/task", "app/task"),
        ] {
            let [word, expected] =
                [word, expected].map(|text| text.replace('@', base.to_str().unwrap()));
            assert_eq!(Relocation { tree, folder }.word(&word, &top), expected);
        }
    }
}
