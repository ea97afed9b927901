//! The user's Gradle command, in a form that arguments can be added to.

use crate::capture::gradle_command::GradleCommand;
use crate::capture::sync::SyncRequest;
use crate::model::details::SyncAs;
use crate::platform::{
    paths::{LIKE_WINDOWS, canonical},
    subprocess,
};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

const ENDLESS_OR_IDLE: [&str; 7] = [
    "-t",
    "--continuous",
    "-m",
    "--dry-run",
    "--stop",
    "--status",
    "--foreground",
];

#[derive(Clone, Debug)]
pub struct Invocation {
    /// Gradle's launcher, after any program that runs it, such as `nice`.
    launcher: Vec<OsString>,
    /// Without `-g`.
    arguments: Vec<OsString>,
    /// The Gradle user home that it would use by itself.
    pub user_home: PathBuf,
    /// What `-p` named. That too is no longer among the arguments.
    pub project_folder: Option<PathBuf>,
    /// It asks for an IDE's models, and runs no tasks.
    pub sync: Option<SyncRequest>,
}

impl Invocation {
    /// Refuses a script: nothing would make its builds take the private user home.
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let gradle = GradleCommand::parse(words);
        let is_launcher = |word: &OsString| Some(Path::new(word)) == gradle.executable.as_deref();
        let at = words.iter().position(is_launcher).context(
            "an experiment adds arguments to the command, so it must be gradle or gradlew itself, \
             as in `-- ./gradlew assemble`, and not a script that runs it",
        )?;
        let whole = Self {
            launcher: words[..=at].to_vec(),
            arguments: words[at + 1..].to_vec(),
            user_home: gradle.home()?.path().into(),
            project_folder: gradle
                .project_folder
                .as_deref()
                .map(canonical)
                .transpose()?,
            sync: None,
        };
        for flag in ENDLESS_OR_IDLE {
            ensure!(
                !whole.has(flag),
                "an experiment can't run a command with {flag}; leave that out"
            );
        }
        Ok(whole
            .without_option("-g", "--gradle-user-home")
            .without_option("-p", "--project-dir")
            .without_option("", "--project-cache-dir"))
    }

    /// As a sync of this IDE, if there is one.
    pub fn syncing(mut self, ide: Option<SyncAs>) -> Result<Self> {
        self.sync = ide
            .map(|ide| SyncRequest::new(ide, &self.arguments))
            .transpose()?;
        Ok(self)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.arguments.iter().any(|word| word == flag)
    }

    /// The builds that the command line includes, as it names them.
    pub fn included_builds(&self) -> Vec<PathBuf> {
        let words = Vec::from_iter(self.arguments.iter().map(|word| word.to_string_lossy()));
        let value = |at: usize| match words[at].strip_prefix("--include-build")? {
            "" => words.get(at + 1).map(|word| &**word),
            joined => joined.strip_prefix('='),
        };
        (0..words.len()).filter_map(value).map(Into::into).collect()
    }

    pub fn words(&self) -> Vec<OsString> {
        [&self.launcher[..], &self.arguments].concat()
    }

    pub fn arguments(&self) -> &[OsString] {
        &self.arguments
    }

    pub fn with(mut self, more: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(more.into_iter().map(Into::into));
        self
    }

    /// With these words in place of its tasks and their options. What shapes the build stays.
    pub fn with_tasks(mut self, tasks: &[&str]) -> Self {
        const WITH_VALUE: &str = "-P -D -I -b -c --project-prop --system-prop --init-script --include-build --build-file --settings-file";
        const ALONE: &str =
            "--offline --configuration-cache --no-configuration-cache --daemon --no-daemon";
        let mut is_value = false;
        self.sync = None;
        self.arguments.retain(|word| {
            let word = word.to_string_lossy();
            let option = WITH_VALUE
                .split(' ')
                .find(|option| word.starts_with(option));
            std::mem::replace(&mut is_value, option == Some(&word))
                || option.is_some()
                || ALONE.split(' ').any(|flag| word == flag)
        });
        self.with(tasks)
    }

    pub fn retain_arguments(&mut self, keep: impl FnMut(&OsString) -> bool) {
        self.arguments.retain(keep);
    }

    /// Gradle refuses some flags beside their opposites, so take those out before adding one.
    pub fn without_flags(mut self, flags: &[&str]) -> Self {
        let is_listed = |word: &OsString| flags.iter().any(|flag| word == flag);
        self.arguments.retain(|word| !is_listed(word));
        self
    }

    /// Takes out an option and its value, in any of Gradle's spellings. `short` may be empty.
    pub fn without_option(mut self, short: &str, long: &str) -> Self {
        let mut is_value = false;
        self.arguments.retain(|word| {
            if std::mem::take(&mut is_value) {
                return false;
            }
            let word = word.to_string_lossy();
            let after_long = word.strip_prefix(long);
            let rest = after_long
                .filter(|rest| rest.is_empty() || rest.starts_with('='))
                .or(word.strip_prefix(short).filter(|_| !short.is_empty()));
            is_value = rest == Some("");
            rest.is_none()
        });
        self
    }

    /// Rewrites each word that is Unicode.
    pub fn map_words(mut self, change: impl Fn(&str) -> String) -> Self {
        for word in self.launcher.iter_mut().chain(&mut self.arguments) {
            if let Some(text) = word.to_str() {
                *word = change(text).into();
            }
        }
        self
    }

    /// A launcher such as `./gradlew` is looked for in `folder`.
    pub(super) fn command(&self, folder: &Path) -> Command {
        let program = Path::new(&self.launcher[0]);
        // Windows also finds a bare name in the working directory.
        let beside = folder.join(program);
        let is_bare = program.components().count() == 1;
        let is_beside = !is_bare || LIKE_WINDOWS && beside.with_extension("bat").is_file();
        let mut command = subprocess::command(if is_beside { &beside } else { program });
        command.args(&self.launcher[1..]).args(&self.arguments);
        command.current_dir(folder);
        command
    }
}

/// Has Gradle find only the daemons in this folder, and list a new one there.
pub(super) fn registry_option(folder: &Path) -> String {
    // On Windows a backslash at its end would escape the quote around it.
    let folder = PathBuf::from_iter(folder.components());
    format!("-Dorg.gradle.daemon.registry.base={}", folder.display())
}

/// As `registry_option`, for any Gradle that the command starts.
pub fn use_registry(command: &mut Command, folder: &Path) {
    let name = "GRADLE_OPTS";
    let given = command.get_envs().find(|(key, _)| *key == name);
    let given = given.and_then(|(_, value)| value.map(Into::into));
    let mut options = given.or(std::env::var_os(name)).unwrap_or_default();
    options.push(format!(r#" "{}""#, registry_option(folder)));
    command.env(name, options);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Invocation> {
        let words = shlex::split(line).unwrap();
        Invocation::parse(&Vec::from_iter(words.into_iter().map(OsString::from)))
    }

    #[test]
    fn the_registry_has_no_separator_at_its_end() {
        assert!(registry_option(&Path::new("daemons").join("")).ends_with("=daemons"));
    }

    #[test]
    fn the_users_home_is_taken_out_in_every_spelling() {
        for home in [
            "-g /h",
            "-g/h",
            "--gradle-user-home /h",
            "--gradle-user-home=/h",
        ] {
            let parsed = parse(&format!("nice ./gradlew a {home} -Pg=1")).unwrap();
            assert_eq!(parsed.arguments, ["a", "-Pg=1"], "{home}");
            assert!(parsed.user_home.ends_with("h"));
        }
    }

    #[test]
    fn other_tasks_keep_only_what_shapes_the_build() {
        let parsed =
            parse("gradle clean test --tests A -Pa=1 -I init.gradle -x b --offline -q").unwrap();
        assert_eq!(
            parsed.with_tasks(&[":c"]).arguments,
            ["-Pa=1", "-I", "init.gradle", "--offline", ":c"]
        );
    }

    #[test]
    fn a_script_is_refused() {
        assert!(parse("sh -c 'gradle build'").is_err());
        assert!(parse("./build.sh").is_err());
    }
}
