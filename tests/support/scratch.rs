//! A folder to run gprof in, for tests that start no Gradle. It is also gprof's HOME.

use super::{Finished, Run, public_sample};
use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    /// It is the root of a project.
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.write("settings.gradle", "");
        scratch
    }

    /// One that holds this file as `in`.
    pub fn with(bytes: impl AsRef<[u8]>) -> Self {
        let scratch = Self::new();
        scratch.write("in", bytes);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    /// Copies public samples here, by their file names.
    #[track_caller]
    pub fn samples(&self, names: &[&str]) -> &Self {
        for name in names {
            self.write(name.rsplit('/').next().unwrap(), public_sample(name));
        }
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// `arguments` are split at spaces.
    pub fn gprof(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gprof"));
        command.args(arguments.split(' ').filter(|word| !word.is_empty()));
        command
            .current_dir(self.0.path())
            .env_clear()
            .env("HOME", self.0.path());
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Finished {
        self.gprof(arguments).finish()
    }

    #[track_caller]
    pub fn run_with_input(&self, arguments: &str, input: impl AsRef<[u8]>) -> Finished {
        self.gprof(arguments)
            .start()
            .finish_with_input(input.as_ref())
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn out(&self, arguments: &str) -> String {
        self.run(arguments).exited(0).stdout
    }

    /// The message of a command that must fail, and print nothing else.
    #[track_caller]
    pub fn error(&self, arguments: &str) -> String {
        let failed = self.run(arguments).exited(1);
        assert_eq!(failed.stdout, "");
        failed.stderr
    }

    /// The JSON of a command that must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> serde_json::Value {
        self.run(&format!("{arguments} --format json"))
            .exited(0)
            .json()
    }

    /// Runs another program here, which must succeed, and gives its output.
    #[track_caller]
    pub fn tool(&self, program: impl AsRef<OsStr>, arguments: &str) -> String {
        let mut command = Command::new(program);
        command
            .args(arguments.split(' '))
            .current_dir(self.0.path());
        command.succeeds().stdout
    }
}
