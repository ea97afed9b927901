//! What a command line and the environment say about the Gradle that they will run.

use super::home::GradleHome;
use crate::platform::{self, paths::LIKE_WINDOWS};
use anyhow::{Context, Result, ensure};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Debug, Default, PartialEq)]
pub struct GradleCommand {
    pub executable: Option<PathBuf>,
    pub project_folder: Option<PathBuf>,
    pub offline: bool,
    home_flag: Option<PathBuf>,
    home_property: Option<PathBuf>,
    home_variable: Option<PathBuf>,
    /// A shell will expand its words.
    is_script: bool,
}

impl GradleCommand {
    /// For a command of gprof's own that takes `-g`.
    pub fn with_home(home_flag: Option<PathBuf>) -> Self {
        Self {
            home_flag,
            ..Self::default()
        }
    }

    /// Only the words after Gradle's name count: another program's `-g` means something else.
    pub fn parse(command: &[OsString]) -> Self {
        let (mut words, mut has_script) = (Vec::new(), false);
        for word in command.iter().map(|word| word.to_string_lossy()) {
            let script = match words.last().map(String::as_str) {
                Some("-c" | "-ec" | "-lc") => shlex::split(&word),
                // `cmd /c` takes a whole line, or else the words one by one.
                Some("/c" | "/C") if LIKE_WINDOWS && !Path::new(&*word).exists() => {
                    platform::words::split(&word)
                }
                _ => None,
            };
            match script {
                Some(script) => {
                    has_script = true;
                    words.extend(script);
                }
                None => words.push(word.into_owned()),
            }
        }
        let is_gradle = |word: &String| {
            let name = Path::new(word)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            let name = if LIKE_WINDOWS {
                name.to_lowercase().into()
            } else {
                name
            };
            ["gradle", "gradlew", "gw"].contains(&name.trim_end_matches(".bat"))
        };
        let (before, from) =
            words.split_at(words.iter().position(is_gradle).unwrap_or(words.len()));
        let arguments: Vec<_> = from
            .iter()
            .take_while(|w| !["&&", "||", ";", "|"].contains(&w.as_str()))
            .cloned()
            .collect();
        let assigned = |word: &String| Some(word.strip_prefix("GRADLE_USER_HOME=")?.into());
        Self {
            executable: from.first().map(PathBuf::from),
            project_folder: option(&arguments, "-p", "--project-dir"),
            offline: words.iter().any(|word| word == "--offline"),
            home_flag: option(&arguments, "-g", "--gradle-user-home"),
            home_property: property(&arguments, "gradle.user.home"),
            home_variable: before.iter().rev().find_map(assigned),
            is_script: has_script,
        }
    }

    /// The user home that Gradle will choose.
    pub fn home(&self) -> Result<GradleHome> {
        let default = || {
            Some(
                launcher_property("user.home")
                    .or_else(env::home_dir)?
                    .join(".gradle"),
            )
        };
        let path = self
            .chosen_home()
            .or_else(default)
            .context("set GRADLE_USER_HOME or HOME")?;
        ensure!(
            !(self.is_script && path.to_string_lossy().contains(['$', '`'])),
            "only the shell knows what {} is; set GRADLE_USER_HOME before gprof starts",
            path.display()
        );
        let path = match (path.strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(home)) if self.is_script => home.join(rest),
            _ => path,
        };
        Ok(GradleHome::new(std::path::absolute(path)?))
    }

    /// Java takes the home folder from the user database, not from `HOME`; in containers they differ.
    pub fn home_warning(&self) -> Option<String> {
        let javas = platform::folders::javas_user_home()?;
        let decided = self.chosen_home().is_some() || launcher_property("user.home").is_some();
        (!decided && env::home_dir()? != javas).then(|| {
            format!(
                "Gradle ignores HOME and will use {}; set GRADLE_USER_HOME so that both agree",
                javas.join(".gradle").display()
            )
        })
    }

    fn chosen_home(&self) -> Option<PathBuf> {
        let variable = env::var_os("GRADLE_USER_HOME").filter(|path| !path.is_empty());
        (self.home_flag.clone())
            .or(self.home_property.clone())
            .or_else(|| launcher_property("gradle.user.home"))
            .or(self.home_variable.clone())
            .or(variable.map(PathBuf::from))
    }
}

/// The last value of an option, in any of Gradle's four spellings.
fn option(arguments: &[String], short: &str, long: &str) -> Option<PathBuf> {
    let value_at = |index: usize| {
        let word = &arguments[index];
        let rest = word
            .strip_prefix(long)
            .filter(|r| r.is_empty() || r.starts_with('='));
        match rest.or(word.strip_prefix(short))? {
            "" => arguments.get(index + 1).map(PathBuf::from),
            joined => Some(joined.strip_prefix('=').unwrap_or(joined).into()),
        }
    };
    (0..arguments.len()).rev().find_map(value_at)
}

fn property(words: &[String], name: &str) -> Option<PathBuf> {
    let value = |word: &String| {
        let assignment = word.strip_prefix("-D").unwrap_or(word);
        Some(assignment.strip_prefix(name)?.strip_prefix('=')?.into())
    };
    words.iter().rev().find_map(value)
}

/// A system property that the environment gives Gradle's launcher.
fn launcher_property(name: &str) -> Option<PathBuf> {
    let in_variable =
        |variable| property(&platform::words::split(&env::var(variable).ok()?)?, name);
    [
        "_JAVA_OPTIONS",
        "GRADLE_OPTS",
        "JAVA_OPTS",
        "JAVA_TOOL_OPTIONS",
    ]
    .into_iter()
    .find_map(in_variable)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> GradleCommand {
        let words: Vec<_> = shlex::split(line)
            .unwrap()
            .into_iter()
            .map(OsString::from)
            .collect();
        GradleCommand::parse(&words)
    }

    #[test]
    fn the_user_home_is_found_in_every_spelling() {
        for line in [
            "./gradlew -g '/a b' build",
            "gradle '-g/a b'",
            "time gradle -g /old '--gradle-user-home=/a b' -Dgradle.user.home=/c",
            "gradle '-Dgradle.user.home=/a b'",
            "sh -c 'cd app && ./gradlew --gradle-user-home \"/a b\" && gcc -g x.c'",
        ] {
            assert_eq!(
                parse(line).home().unwrap().path(),
                Path::new("/a b"),
                "{line}"
            );
        }
    }

    #[test]
    fn a_scripts_user_home_is_not_taken_literally() {
        let home = |script| parse(&format!("sh -c '{script}'")).home();
        assert_eq!(
            home("gradle -g ~/gh").unwrap().path(),
            env::home_dir().unwrap().join("gh")
        );
        assert!(home("GRADLE_USER_HOME=$PWD/gh gradle").is_err());
    }

    #[test]
    fn other_programs_flags_are_not_gradles() {
        assert_eq!(parse("gcc -g main.c -p"), GradleCommand::default());
        assert_eq!(
            parse("gradle --parallel -Pa=b -p app").project_folder,
            Some("app".into())
        );
    }
}
