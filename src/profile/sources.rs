//! The project's build logic as it is on disk now: its scripts and the sources of its plugins.

use regex::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;

#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The text of each file, by its path from the project root.
    pub files: BTreeMap<String, String>,
    /// When each was last written, in milliseconds since the epoch.
    pub modified_ms: BTreeMap<String, i64>,
    /// The file of each class, in a shared build, whose files have no text to say so.
    pub declared: BTreeMap<String, String>,
    /// When this version of Gradle first built the project here, with or without gprof.
    pub first_built_ms: Option<i64>,
}

static PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^[ \t]*package[ \t]+([A-Za-z0-9_.]+)").expect("a valid pattern")
});
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?m)^(?:[@A-Za-z]+ +)*(?:class|object|interface|enum|trait|record) +([A-Z][A-Za-z0-9_]*)";
    Regex::new(pattern).expect("a valid pattern")
});

impl Sources {
    /// Lines count from 1.
    pub fn line(&self, path: &str, line: u32) -> Option<&str> {
        self.files
            .get(path)?
            .lines()
            .nth((line as usize).checked_sub(1)?)
    }

    /// The file of each top-level class, by its dotted name. A Kotlin script's classes are nested
    /// in its own, so they are not here.
    pub fn classes(&self) -> BTreeMap<String, &str> {
        let declared = self.declared.iter();
        let mut classes: BTreeMap<_, _> = declared
            .map(|(class, path)| (class.clone(), &**path))
            .collect();
        for (path, text) in self
            .files
            .iter()
            .filter(|(path, text)| !path.ends_with(".kts") && !text.is_empty())
        {
            let package = PACKAGE
                .captures(text)
                .map_or(String::new(), |found| format!("{}.", &found[1]));
            let file = path.rsplit('/').next().unwrap_or(path);
            let own = match file.rsplit_once('.') {
                Some((stem, "kt")) => Some(format!("{}Kt", capitalised(stem))),
                Some((stem, "java" | "groovy")) => Some(stem.to_owned()),
                _ => None,
            };
            let declared = DECLARATION
                .captures_iter(text)
                .map(|found| found[1].to_owned());
            for name in own.into_iter().chain(declared) {
                classes
                    .entry(format!("{package}{name}"))
                    .or_insert(path.as_str());
            }
        }
        classes
    }
}

fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}

/// Where a project's script is, unless the settings say otherwise.
pub fn usual_scripts(project: &str) -> [String; 2] {
    let folder: String = project
        .split(':')
        .filter(|part| !part.is_empty())
        .map(|part| format!("{part}/"))
        .collect();
    ["build.gradle", "build.gradle.kts"].map(|name| format!("{folder}{name}"))
}

/// `:app` for `:app:jar` and for the project `:app:core`; `:` at the top, and nothing above that.
pub fn parent_path(path: &str) -> Option<&str> {
    match path.rsplit_once(':')? {
        ("", "") => None,
        ("", _) => Some(":"),
        (parent, _) => Some(parent),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_found_by_declaration_and_by_file_name() {
        let files = [
            (
                "b/util.kt",
                "package acme\r\n\r\ninternal abstract class Docs\r\n  class Inner",
            ),
            (
                "a.gradle",
                "// a class Comment\n@CompileStatic class Sum {}",
            ),
        ];
        let files = files
            .map(|(path, text)| (path.to_owned(), text.to_owned()))
            .into();
        let sources = Sources {
            files,
            ..Sources::default()
        };
        let names: Vec<_> = sources.classes().into_keys().collect();
        assert_eq!(names, ["Sum", "acme.Docs", "acme.UtilKt"]);
    }
}
