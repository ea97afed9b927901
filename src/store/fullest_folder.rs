//! The folder that makes a walk through the project slow.

use std::collections::BTreeMap;
use std::path::Path;
use walkdir::{DirEntry, WalkDir};

/// Gradle waits for the count, which takes about a microsecond for each.
const MOST_ENTRIES: usize = 50_000;
const LEAST_FILES: u64 = 2_000;

/// The deepest folder below `start` that holds most of its files, and how many were counted there.
pub fn below(root: &Path, start: &str) -> Option<(String, u64)> {
    // Gradle leaves these out.
    let is_walked = |entry: &DirEntry| {
        !matches!(
            entry.file_name().to_str(),
            Some(".git" | ".gradle" | ".profiles")
        )
    };
    let entries = WalkDir::new(root.join(start))
        .into_iter()
        .filter_entry(is_walked);
    let (mut counts, mut open, mut total) = (BTreeMap::new(), Vec::new(), 0);
    for entry in entries.flatten().take(MOST_ENTRIES) {
        counts.extend(
            open.drain(entry.depth().min(open.len())..)
                .map(|(path, before)| (path, total - before)),
        );
        match entry.file_type().is_dir() {
            true => open.push((entry.into_path(), total)),
            false => total += 1,
        }
    }
    counts.extend(
        open.into_iter()
            .map(|(path, before)| (path, total - before)),
    );
    let (path, count) = counts
        .into_iter()
        .rfind(|(_, count)| *count >= LEAST_FILES && count * 2 > total)?;
    let path = path
        .strip_prefix(root)
        .ok()?
        .to_str()?
        .replace(std::path::MAIN_SEPARATOR, "/");
    (path != start).then_some((path, count))
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn it_is_the_deepest_that_holds_most_files() {
        let root = tempfile::tempdir().unwrap();
        for (folder, files) in [
            ("web/modules/a", 1100),
            ("web/modules/b", 1100),
            ("src", 50),
            (".git", 2500),
        ] {
            let folder = root.path().join(folder);
            fs::create_dir_all(&folder).unwrap();
            (0..files).for_each(|name| fs::write(folder.join(name.to_string()), "").unwrap());
        }
        assert_eq!(
            super::below(root.path(), ""),
            Some(("web/modules".into(), 2200))
        );
        assert_eq!(super::below(root.path(), "src"), None);
    }
}
