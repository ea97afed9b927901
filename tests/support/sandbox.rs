//! A HOME, a Gradle user home and projects of a test's own.

use super::{Run, eventually, fixtures};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Every process that a sandbox starts inherits this, so no other is ever signalled.
const MARK: &str = "GPROF_TEST_SANDBOX";
/// Halves what a short-lived JVM costs.
const QUICK_JVM: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

fn tools() -> PathBuf {
    let default = || env::home_dir().unwrap().join(".cache/gprof-test-tools");
    env::var_os("GPROF_TEST_TOOLS").map_or_else(default, PathBuf::from)
}

#[track_caller]
fn installed(path: &Path) -> &Path {
    assert!(
        path.exists(),
        "{} is missing: run scripts/test",
        path.display()
    );
    path
}

/// A file or folder that `scripts/install-test-tools` made.
#[track_caller]
pub fn tool(name: &str) -> PathBuf {
    installed(&tools().join(name)).to_owned()
}

pub fn java_home(environment: &Path) -> PathBuf {
    Some(environment.join("lib/jvm"))
        .filter(|home| home.is_dir())
        .unwrap_or(environment.into())
}

pub fn maven_repository() -> PathBuf {
    env::home_dir().unwrap().join(".m2/repository")
}

pub struct Sandbox {
    pub root: PathBuf,
    pub home: PathBuf,
    pub gradle_home: PathBuf,
    pub gradle: PathBuf,
    pub java_home: PathBuf,
    pub binary: PathBuf,
    /// Who runs the commands, if not this user.
    pub user: Option<u32>,
    _folder: tempfile::TempDir,
}

impl Sandbox {
    /// That Gradle need be installed only if the test runs it.
    pub fn new(gradle_version: &str) -> Self {
        Self::named(gradle_version, "sandbox")
    }

    /// `name` becomes part of every path in it.
    pub fn named(gradle_version: &str, name: &str) -> Self {
        let folder = tempfile::Builder::new()
            .prefix("gprof-test-")
            .tempdir()
            .unwrap();
        let root = folder.path().canonicalize().unwrap().join(name);
        let environment = tools().join(format!("gradle-{gradle_version}"));
        let sandbox = Self {
            home: root.join("home"),
            gradle_home: root.join("gradle-home"),
            gradle: environment.join("bin/gradle"),
            java_home: java_home(&environment),
            binary: env!("CARGO_BIN_EXE_gprof").into(),
            user: None,
            root,
            _folder: folder,
        };
        fs::create_dir_all(sandbox.home.join(".m2")).unwrap();
        std::os::unix::fs::symlink(maven_repository(), sandbox.home.join(".m2/repository"))
            .unwrap();
        sandbox.set_daemon_options("");
        sandbox
    }

    pub fn set_daemon_options(&self, options: &str) {
        let properties = format!(
            "org.gradle.jvmargs=-Xmx1g -XX:MaxMetaspaceSize=512m {QUICK_JVM} {options}\n\
             org.gradle.daemon.idletimeout=600000\norg.gradle.welcome=never\n"
        );
        self.write("gradle-home/gradle.properties", &properties);
    }

    /// Writes a file below the sandbox's root, and returns its path.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// A project with this build script.
    pub fn project(&self, name: &str, script: &str) -> PathBuf {
        self.write(format!("{name}/settings.gradle"), "");
        self.write(format!("{name}/build.gradle"), script);
        self.root.join(name)
    }

    /// A copy of a folder in `fixtures/`.
    pub fn fixture(&self, name: &str) -> PathBuf {
        let source = fixtures().join(name);
        let copy = self.root.join(source.file_name().unwrap());
        Command::new("cp")
            .arg("-R")
            .arg(&source)
            .arg(&copy)
            .succeeds();
        // The demo builds in place. Only a live folder of profiles ignores itself.
        let profiles = copy.join(".profiles");
        if profiles.join(".gitignore").exists() {
            fs::remove_dir_all(profiles).unwrap();
        }
        copy
    }

    /// Runs in `folder` with nothing of this machine's environment. jattach is not on its PATH.
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(folder).env_clear();
        command
            .env("PATH", self.programs())
            .env("LANG", "C.UTF-8")
            .env(MARK, &self.root);
        command
            .env("HOME", &self.home)
            .env("GRADLE_USER_HOME", &self.gradle_home);
        command
            .env("JAVA_HOME", &self.java_home)
            .env("GRADLE_OPTS", QUICK_JVM);
        command.env("GPROF_RUNTIME_FOLDER", self.runtime_folder());
        if let Some(user) = self.user {
            std::os::unix::process::CommandExt::uid(&mut command, user);
            std::os::unix::process::CommandExt::gid(&mut command, user);
        }
        command
    }

    pub fn runtime_folder(&self) -> PathBuf {
        self.root.with_file_name("runtime")
    }

    /// `arguments` are split as a shell would.
    pub fn gprof(&self, folder: &Path, arguments: &str) -> Command {
        let mut command = self.command(&self.binary, folder);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub fn gradle(&self, project: &Path, arguments: &str) -> Command {
        let mut command = self.command(installed(&self.gradle), project);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// `gprof run -- gradle ARGUMENTS`.
    pub fn profiled(&self, project: &Path, arguments: &str) -> Command {
        let mut command = self.gprof(project, "run --");
        command
            .arg(installed(&self.gradle))
            .args(shlex::split(arguments).unwrap());
        command
    }

    /// The living processes of this sandbox whose command line holds `text`.
    pub fn processes(&self, text: &str) -> Vec<u32> {
        let mark = format!("{MARK}={}\0", self.root.display());
        let holds = |pid: u32, file: &str, text: &str| {
            let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
            String::from_utf8_lossy(&bytes)
                .replace('\0', " ")
                .contains(&text.replace('\0', " "))
        };
        let all = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = all.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        pids.filter(|&pid| holds(pid, "environ", &mark) && holds(pid, "cmdline", text))
            .collect()
    }

    /// Kills those processes, and waits until they are gone.
    pub fn kill(&self, text: &str) {
        eventually("killed processes to go", || {
            let pids = self.processes(text);
            pids.iter()
                .for_each(|&pid| _ = kill(Pid::from_raw(pid as i32), Signal::SIGKILL));
            pids.is_empty()
        });
    }

    /// A folder of links to the ordinary programs that Gradle's launcher and the tests call.
    fn programs(&self) -> PathBuf {
        let folder = self.root.with_file_name("bin");
        if fs::create_dir(&folder).is_ok() {
            let names = "sh bash env cat sed tr xargs uname ls dirname basename expr readlink sleep \
                         git grep cut echo true false touch mkdir which find rm seq";
            let search: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap()).collect();
            for name in names.split_whitespace() {
                if let Some(found) = search.iter().map(|f| f.join(name)).find(|p| p.is_file()) {
                    std::os::unix::fs::symlink(found, folder.join(name)).unwrap();
                }
            }
        }
        folder
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill("");
    }
}
