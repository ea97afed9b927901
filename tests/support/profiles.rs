//! Reading a `.profiles` folder as a user's script would, without gprof's own readers.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Profiles(pub PathBuf);

impl Profiles {
    pub fn of(project: &Path) -> Self {
        Self(project.join(".profiles"))
    }

    /// The whole recordings whose names start like this, without extensions, by rising number.
    pub fn names(&self, prefix: &str) -> Vec<String> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let stem = |file: fs::DirEntry| {
            Some(
                file.file_name()
                    .to_str()?
                    .strip_suffix(".details")?
                    .to_owned(),
            )
        };
        let mut names: Vec<_> = files
            .filter_map(stem)
            .filter(|name| name.starts_with(prefix))
            .collect();
        names.sort_by_key(|name| {
            name.split('-')
                .filter_map(|part| part.parse().ok())
                .collect::<Vec<u32>>()
        });
        names
    }

    /// How many Gradle builds are recorded.
    pub fn count(&self) -> usize {
        self.names("gradle-").len()
    }

    #[track_caller]
    pub fn latest(&self) -> String {
        self.names("gradle-").pop().expect("no build is recorded")
    }

    #[track_caller]
    pub fn text(&self, name: &str, extension: &str) -> String {
        let path = self.0.join(format!("{name}.{extension}"));
        let bytes = fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// All values of a `.details` key, a line each.
    #[track_caller]
    pub fn detail(&self, name: &str, key: &str) -> String {
        let (text, prefix) = (self.text(name, "details"), format!("{key}: "));
        text.lines()
            .filter_map(|line| line.strip_prefix(&prefix))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// The sum of the collapsed lines that hold `frame`.
    #[track_caller]
    pub fn weight(&self, name: &str, frame: &str) -> u64 {
        let count = |line: &str| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap();
        self.text(name, "collapsed")
            .lines()
            .filter(|line| line.contains(frame))
            .map(count)
            .sum()
    }

    /// The timeline's records of one type, as `operation` or `wait`.
    #[track_caller]
    pub fn records(&self, name: &str, record: &str) -> Vec<serde_json::Value> {
        let parse = |line| {
            serde_json::from_str::<serde_json::Value>(line)
                .unwrap()
                .get(record)
                .cloned()
        };
        self.text(name, "timeline")
            .lines()
            .filter_map(parse)
            .collect()
    }

    #[track_caller]
    pub fn operation(&self, name: &str, kind: &str, called: &str) -> serde_json::Value {
        let mut all = self.records(name, "operation").into_iter();
        let found =
            all.find(|one| one["kind"] == kind && one["name"].as_str().unwrap_or("") == called);
        found.unwrap_or_else(|| panic!("{name} has no {kind} `{called}`"))
    }

    /// The files that hold this text.
    pub fn holding(&self, text: &str) -> Vec<PathBuf> {
        let holds = |path: &PathBuf| {
            memchr::memmem::find(&fs::read(path).unwrap(), text.as_bytes()).is_some()
        };
        let files = super::files_below(&self.0).into_iter();
        files.map(|file| self.0.join(file)).filter(holds).collect()
    }
}
