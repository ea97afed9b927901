//! Keeping the machine and the command line's values out of files that CI publishes.

use crate::formats::secrets::{MASK, Secrets};
use crate::model::Thread;
use crate::model::operation::OperationKind;
use crate::model::timeline::Timeline;
use crate::platform::paths::LIKE_WINDOWS;
use crate::store::atomic;
use anyhow::Result;
use regex::bytes::{Captures, Regex};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

static LIBRARY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^/[^\x00-\x1f]*\.(so[.0-9]*|dylib|jnilib)( \(deleted\))?$")
        .expect("a valid pattern")
});

static FOLDER_IN_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" \((/|\\\\|[A-Za-z]:\\)").expect("a valid pattern"));

static JSON_STRING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\\n]|\\.)*""#).expect("a valid pattern"));

/// Compiles the patterns, so that Gradle does not wait for that at its build's end.
pub fn prepare() {
    LazyLock::force(&LIBRARY);
    LazyLock::force(&FOLDER_IN_NAME);
    Secrets::prepare();
}

/// Masks every string in a file of JSON records that the agent wrote, whichever field it is in.
pub fn mask_records(file: &Path, secrets: &Secrets) -> Result<()> {
    if !file.exists() {
        return Ok(());
    }
    let records = fs::read(file)?;
    let text = String::from_utf8_lossy(&records);
    if secrets.mask_name(&text) == text {
        return Ok(());
    }
    let masked = JSON_STRING.replace_all(&records, |literal: &Captures| {
        let text: String = serde_json::from_slice(&literal[0]).unwrap_or_default();
        serde_json::Value::from(secrets.mask_name(&text)).to_string()
    });
    atomic::write(file, masked)
}

/// Overwrites the names of those threads in a JFR recording that hold a secret. Returns whether any did.
pub fn mask_threads(recording: &mut [u8], threads: &[Thread], secrets: &Secrets) -> bool {
    let mut has_changed = false;
    for Thread { name, .. } in threads {
        let masked = secrets.mask_name(name);
        if masked == *name {
            continue;
        }
        let fitting = if masked.len() > name.len() {
            MASK
        } else {
            &masked
        };
        let places: Vec<_> = memchr::memmem::find_iter(recording, name).collect();
        for start in places {
            recording[start..start + name.len()].fill(b' ');
            recording[start..start + fitting.len()].copy_from_slice(fitting.as_bytes());
        }
        has_changed = true;
    }
    has_changed
}

/// Spells paths from the project root or from the folder that a variable names, and cuts
/// addresses down to their file.
pub struct Shortener {
    prefixes: Vec<(String, &'static str)>,
    /// Then backslashes become slashes, and letter case does not count.
    like_windows: bool,
}

impl Shortener {
    pub fn new(project_root: &Path, gradle_home: Option<&Path>) -> Self {
        let variable = |name| env::var_os(name).map(PathBuf::from);
        // `-g` can put it where no variable points.
        let is_in_home = |path: &Path| env::home_dir().is_some_and(|home| path.starts_with(home));
        let gradle_home = gradle_home.filter(|path| !is_in_home(path));
        let bases = [
            (Some(project_root.to_owned()), ""),
            (variable("GRADLE_USER_HOME"), "$GRADLE_USER_HOME/"),
            (gradle_home.map(Path::to_owned), "$GRADLE_USER_HOME/"),
            (variable("JAVA_HOME"), "$JAVA_HOME/"),
            (env::home_dir(), "~/"),
        ];
        let usable = |(base, name): (Option<PathBuf>, _)| {
            let base = base.filter(|base| base.has_root() && base.parent().is_some())?;
            Some((base.to_str()?.to_owned(), name))
        };
        Self::of(bases.into_iter().filter_map(usable).collect(), LIKE_WINDOWS)
    }

    fn of(mut prefixes: Vec<(String, &'static str)>, like_windows: bool) -> Self {
        for (prefix, _) in &mut prefixes {
            if like_windows {
                *prefix = prefix.replace('\\', "/").to_ascii_lowercase();
            }
            *prefix = format!("{}/", prefix.trim_end_matches('/'));
        }
        prefixes.sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
        Self {
            prefixes,
            like_windows,
        }
    }

    pub fn shorten(&self, text: &mut String) {
        if self.like_windows {
            *text = text.replace('\\', "/");
        }
        // Gradle names a remote script by its whole address, with any password or token in it.
        if text.contains("://") {
            *text = text
                .split(' ')
                .map(without_address)
                .collect::<Vec<_>>()
                .join(" ");
        }
        for (prefix, name) in &self.prefixes {
            let lowered = self.like_windows.then(|| text.to_ascii_lowercase());
            // Only where a path begins: `/app/` is also the middle of `lib/app/x`.
            let starts_path =
                |at: &usize| text[..*at].ends_with([' ', '\'', '"', '(', ':']) || *at == 0;
            let places: Vec<_> = (lowered.as_ref().unwrap_or(text))
                .match_indices(prefix)
                .map(|(at, _)| at)
                .filter(starts_path)
                .collect();
            for at in places.into_iter().rev() {
                text.replace_range(at..at + prefix.len(), name);
            }
        }
    }

    pub fn shorten_timeline(&self, timeline: &mut Timeline) {
        for operation in &mut timeline.operations {
            match &mut operation.kind {
                OperationKind::Script(script) => self.shorten(&mut script.name),
                OperationKind::Task(task) => {
                    (task.reasons.iter_mut().map(|reason| &mut reason.message))
                        .chain(&mut task.caching.message)
                        .for_each(|message| self.shorten(message))
                }
                _ => {}
            }
        }
        for paths in [&mut timeline.build_folders, &mut timeline.rewritten] {
            let mut all = Vec::from_iter(std::mem::take(paths));
            all.iter_mut().for_each(|path| self.shorten(path));
            paths.extend(all);
        }
        (timeline.scripts.values_mut())
            .chain(timeline.wrote.values_mut())
            .chain((timeline.problems.iter_mut()).filter_map(|one| one.script.as_mut()))
            .chain((timeline.registrations.iter_mut().flatten()).map(|one| &mut one.script))
            .chain(
                timeline
                    .frames
                    .iter_mut()
                    .filter_map(|frame| frame.file.as_mut()),
            )
            .chain(timeline.cache_miss.as_mut().map(|miss| &mut miss.message))
            .for_each(|path| self.shorten(path));
    }
}

fn without_address(word: &str) -> &str {
    let Some((_, address)) = word.split_once("://") else {
        return word;
    };
    let address = address.split(['?', '#', ';']).next().unwrap_or_default();
    address.rsplit(['/', '@']).next().unwrap_or_default()
}

/// Takes folders out of a JFR recording's names, padding them to the same length. Gradle names
/// threads as `Cache worker for journal cache (/home/…)`, and async-profiler names a frame without
/// a symbol by its library's path.
pub fn blank_folders(recording: &mut [u8]) {
    let threads: Vec<_> = memchr::memmem::find_iter(recording, b"Cache worker for ").collect();
    for start in threads {
        if let Some(name) = string_at(recording, start).map(|place| &mut recording[place])
            && let Some(folder) = FOLDER_IN_NAME.find(name).map(|found| found.start())
        {
            name[folder..].fill(b' ');
        }
    }
    let paths =
        memchr::memchr_iter(b'/', recording).filter_map(|start| string_at(recording, start));
    let libraries: Vec<_> = paths
        .filter(|place| LIBRARY.is_match(&recording[place.clone()]))
        .collect();
    for place in libraries {
        let path = &mut recording[place];
        let folder = memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1);
        path[..folder].fill(b' ');
        path.rotate_left(folder);
    }
}

/// Where the string whose text begins at `start` lies. In JFR it follows a tag and its length.
fn string_at(recording: &[u8], start: usize) -> Option<Range<usize>> {
    const UTF8_TAG: u8 = 3;
    let length = match recording[..start] {
        [.., UTF8_TAG, length @ 0..0x80] => usize::from(length),
        [.., UTF8_TAG, low @ 0x80..=0xff, high @ 0..0x80] => {
            usize::from(high) << 7 | usize::from(low & 0x7f)
        }
        _ => return None,
    };
    (start + length <= recording.len()).then_some(start..start + length)
}

/// Gradle lists a task's options, such as `--password x`, among the tasks. Which options take a
/// value is unknown here, so the word after one is left out too.
pub fn task_names(words: &[String]) -> Vec<String> {
    let takes_value = |word: &String| word.starts_with('-') && !word.contains('=');
    let is_task = |&(index, word): &(usize, &String)| {
        !word.starts_with('-') && (index == 0 || !takes_value(&words[index - 1]))
    };
    words
        .iter()
        .enumerate()
        .filter(is_task)
        .map(|(_, word)| word.clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_and_their_values_are_no_tasks() {
        let words = shlex::split("publish --token s3cret test --args=x check").unwrap();
        assert_eq!(task_names(&words), ["publish", "test", "check"]);
    }

    #[test]
    fn a_frame_named_by_its_library_loses_the_folder() {
        let mut recording = *b"\x03\x0f/home/a/libx.so\x03\x03/ab\x03\x7f/cut.so";
        blank_folders(&mut recording);
        assert_eq!(
            &recording,
            b"\x03\x0flibx.so        \x03\x03/ab\x03\x7f/cut.so"
        );
    }

    #[test]
    fn windows_paths_lose_their_folders_in_any_letter_case() {
        let shortener = Shortener::of(vec![(r"c:\Users\Zoë\my app".into(), "")], true);
        let mut text = r"file C:\users\Zoë\My App\src\A.java has".to_owned();
        shortener.shorten(&mut text);
        assert_eq!(text, "file src/A.java has");

        let mut recording = *b"\x03\x19Cache worker for a (C:\\b)";
        blank_folders(&mut recording);
        assert_eq!(&recording, b"\x03\x19Cache worker for a       ");
    }

    #[test]
    fn sentences_lose_the_machines_folders_and_addresses() {
        for (text, expected) in [
            ("file /app/lib/app/A.java has", "file lib/app/A.java has"),
            ("/ci/g/init.d/a.gradle", "$GRADLE_USER_HOME/init.d/a.gradle"),
            (
                "script https://me:pw@host/x/a.gradle?token=a/b has",
                "script a.gradle has",
            ),
            ("https://me:pw@host", "host"),
        ] {
            let mut text = text.to_owned();
            Shortener::new(Path::new("/app"), Some(Path::new("/ci/g"))).shorten(&mut text);
            assert_eq!(text, expected);
        }
    }
}
