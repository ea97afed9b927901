use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

/// An empty project to run gprof in, with a home of its own.
pub struct Sandbox(TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("settings.gradle", "");
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The arguments are separated by spaces.
    pub fn run(&self, arguments: &str) -> Ran {
        self.run_with_input(arguments, b"")
    }

    pub fn run_with_input(&self, arguments: &str, input: &[u8]) -> Ran {
        let output = assert_cmd::Command::new(env!("CARGO_BIN_EXE_gprof"))
            .args(arguments.split(' '))
            .current_dir(self.0.path())
            .env_clear()
            .env("HOME", self.path("home"))
            .write_stdin(input)
            .output()
            .unwrap();
        Ran {
            code: output.status.code(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn out(&self, arguments: &str) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, Some(0), "{arguments}: {}", ran.err);
        ran.out
    }

    #[track_caller]
    pub fn error(&self, arguments: &str) -> String {
        let ran = self.run(arguments);
        assert_eq!((ran.code, &*ran.out), (Some(1), ""), "{}", ran.err);
        ran.err
    }

    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.out(&format!("{arguments} --format json"))).unwrap()
    }

    /// A sandbox that holds this file as `in`.
    pub fn with(bytes: impl AsRef<[u8]>) -> Self {
        let sandbox = Self::new();
        sandbox.write("in", bytes);
        sandbox
    }
}

/// Collapsed lines, summed by stack.
pub fn stacks(collapsed: &str) -> BTreeMap<String, u64> {
    let mut stacks = BTreeMap::new();
    for line in collapsed.lines() {
        let (stack, count) = line.rsplit_once(' ').unwrap();
        *stacks.entry(stack.to_owned()).or_default() += count.parse::<u64>().unwrap();
    }
    stacks.retain(|_, count| *count > 0);
    stacks
}

pub fn total(collapsed: &str) -> u64 {
    stacks(collapsed).values().sum()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

/// What `scripts/install-test-tools` installed.
pub fn tool(name: &str) -> PathBuf {
    let default = || env::home_dir().unwrap().join(".cache/gprof-test-tools");
    let tools = env::var_os("GPROF_TEST_TOOLS").map_or_else(default, PathBuf::from);
    let path = tools.join(name);
    assert!(
        path.exists(),
        "{name} is missing: run scripts/install-test-tools"
    );
    path
}

pub fn own_tool(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/engine/tools")
        .join(name)
}

#[track_caller]
pub fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}

/// A public sample, which a lone clone doesn't have.
pub fn public_sample(name: &str) -> Option<Vec<u8>> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../shared/samples")
        .join(name);
    fs::read(path)
        .inspect_err(|_| eprintln!("skipped: no public sample {name}"))
        .ok()
}
