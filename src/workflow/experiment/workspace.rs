//! A temporary folder with a private Gradle user home, and running builds with it.

use super::{Invocation, home};
use crate::capture::run::{self, Run};
use crate::formats::console;
use crate::platform::paths::Canonical;
use crate::platform::process::OsProcess;
use crate::platform::{files, signals, subprocess, wait_until};
use crate::store::Build;
use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

const PREFIX: &str = "gprof-experiment-";
const HOME: &str = "gradle-home";
const STOP_LIMIT: Duration = Duration::from_secs(5);

pub struct Workspace {
    folder: PathBuf,
    signal: Arc<AtomicUsize>,
    /// Shows later runs that this folder is in use.
    lock: Option<File>,
}

/// The error of whatever Ctrl-C or another request to stop has ended. It holds the exit code.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted(pub u8);

/// How to run a command once.
#[derive(Clone, Default)]
pub struct Step {
    /// The working directory.
    pub folder: PathBuf,
    /// Where its builds are stored. `None` records nothing.
    pub profiles: Option<PathBuf>,
    /// Follow the command's own arguments.
    pub arguments: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    /// When to cut it short. That stops the daemons too.
    pub deadline: Option<Instant>,
}

/// What a step did.
#[derive(Debug)]
pub struct Outcome {
    pub code: u8,
    /// From the command's start to its exit.
    pub wall_ms: u64,
    pub was_cut_short: bool,
    /// Unless it succeeded: Gradle's "What went wrong", or else the end of the output.
    pub failure: Option<String>,
    /// All that it printed, without colours.
    pub output: String,
    /// In the order that they started.
    pub builds: Vec<Build>,
    pub warnings: Vec<String>,
}

impl Workspace {
    /// Its Gradle user home has the settings, credentials, init scripts and downloads of
    /// `user_home`. Builds with it push to no remote cache, and have a local one of their own.
    ///
    /// From now on Ctrl-C does not end gprof: it makes `check`, `run` and `shell` fail.
    pub fn new(user_home: &Path) -> Result<Self> {
        let signal = signals::catch_stop_requests()?;
        let parent = std::env::temp_dir();
        let unusable = || {
            format!(
                "can't write in {}; set TMPDIR to another folder",
                parent.display()
            )
        };
        let parent = parent.canonical().with_context(unusable)?;
        delete_abandoned(&parent);
        let mut random = [0; 4];
        getrandom::fill(&mut random).map_err(|error| anyhow::anyhow!("{error}"))?;
        let folder = parent.join(format!("{PREFIX}{}", hex::encode(random)));
        // It will hold copies of the user's credentials.
        let is_private = files::make_private_folder(&folder).with_context(unusable)?;
        ensure!(is_private, unusable());
        let workspace = Self {
            lock: files::lock(&folder).ok(),
            folder,
            signal,
        };
        home::create(&workspace.home(), user_home)
            .with_context(|| format!("can't make a copy of {}", user_home.display()))?;
        Ok(workspace)
    }

    /// For the caller's own files too, such as copies of the project.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// The private Gradle user home. Its files may be changed freely.
    pub fn home(&self) -> PathBuf {
        self.folder.join(HOME)
    }

    /// Fails with `Interrupted` once gprof has been asked to stop.
    pub fn check(&self) -> Result<()> {
        match self.signal.load(Ordering::Relaxed) as u8 {
            0 => Ok(()),
            signal => Err(Interrupted(128 + signal).into()),
        }
    }

    /// Fails unless this much more fits on its disk.
    pub fn require_space(&self, bytes: u64) -> Result<()> {
        let free = fs4::available_space(&self.folder).unwrap_or(u64::MAX);
        ensure!(
            free >= bytes,
            "the experiments need about {} in {}, which has {} free; make room, or set TMPDIR to a \
             folder on another disk",
            ByteSize(bytes).display().si(),
            self.folder.parent().unwrap_or(&self.folder).display(),
            ByteSize(free).display().si(),
        );
        Ok(())
    }

    /// Runs Gradle. A build that fails is an `Outcome`, not an error.
    pub fn run(&self, gradle: &Invocation, step: &Step) -> Result<Outcome> {
        let mut command = gradle.command(&step.folder);
        // These outrank any setting that would lead back to the user's home or daemons.
        let mut registry = OsString::from("-Dorg.gradle.daemon.registry.base=");
        registry.push(self.home().join("daemon"));
        command.arg("-g").arg(self.home()).arg(registry);
        self.execute(command, step)
    }

    /// Runs a line of shell. A Gradle that it starts gets the private user home by its variable.
    pub fn shell(&self, line: &str, step: &Step) -> Result<Outcome> {
        let mut command = subprocess::shell(line);
        command.current_dir(&step.folder);
        self.execute(command, step)
    }

    /// Stops all that its builds have left running: daemons, workers and compilers' servers.
    pub fn stop_daemons(&self) {
        stop_users_of(&self.home());
    }

    fn execute(&self, mut command: Command, step: &Step) -> Result<Outcome> {
        self.check()?;
        command.args(&step.arguments).envs(step.environment.clone());
        command
            .env("GRADLE_USER_HOME", self.home())
            // An experiment's builds are no part of the team's history.
            .env("GPROF_PUSH_AFTER_BUILD", "false")
            .env_remove(run::VARIABLE);
        if std::env::var_os("GRADLE_RO_DEP_CACHE").is_none() {
            command.envs(
                home::read_only_cache(&self.home()).map(|path| ("GRADLE_RO_DEP_CACHE", path)),
            );
        }
        // Inside a git hook these would lead a copy's git to the user's repository.
        for name in super::git::VARIABLES {
            command.env_remove(name);
        }
        let recording = step.profiles.as_ref().map(|_| Run::new(None)).transpose()?;
        if let Some((run, profiles)) = recording.as_ref().zip(step.profiles.as_ref()) {
            run.mark(&mut command);
            command.env("GPROF_PROFILER_OUTPUT_LOCATION", profiles);
        }
        // A file, because a daemon could hold a pipe open.
        let log = tempfile::NamedTempFile::new_in(&self.folder)?;
        command.stdin(Stdio::null());
        command
            .stdout(log.as_file().try_clone()?)
            .stderr(log.as_file().try_clone()?);
        let is_late = || {
            step.deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
        };
        let start = Instant::now();
        let (exit, was_cut_short) =
            run::execute_until(&mut command, || is_late() || self.check().is_err())
                .with_context(|| format!("can't run {}", command.get_program().display()))?;
        let wall_ms = start.elapsed().as_millis() as u64;
        if was_cut_short || self.check().is_err() {
            self.stop_daemons();
        }
        self.check()?;
        let recorded = recording.map(|run| run.collect(&exit)).unwrap_or_default();
        let output = console::plain(&fs::read(log.path())?);
        Ok(Outcome {
            code: exit.code,
            wall_ms,
            was_cut_short,
            failure: match (was_cut_short, exit.code) {
                (true, _) => Some("it was stopped at the time limit".into()),
                (_, 0) => None,
                (_, code) => {
                    Some(console::failure(&output).unwrap_or(format!("it exited with {code}")))
                }
            },
            output,
            builds: recorded
                .builds
                .into_iter()
                .map(|(_, build)| build)
                .collect(),
            warnings: recorded.warnings,
        })
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.stop_daemons();
        self.lock.take();
        delete(&self.folder);
    }
}

/// Every process that a build starts inherits the variable, even a daemon that is still starting.
fn stop_users_of(home: &Path) {
    let mark = format!("GRADLE_USER_HOME={}", home.display());
    let running = || {
        let all = OsProcess::all_ids().into_iter().filter_map(OsProcess::find);
        Vec::from_iter(all.filter(|process| process.environment().contains(&mark)))
    };
    let stop = |processes: Vec<OsProcess>| {
        std::thread::scope(|scope| {
            for process in processes {
                scope.spawn(move || signals::terminate(process, STOP_LIMIT));
            }
        });
    };
    // gprof's hook ends by itself after its daemon, and leaves no half-made recording then.
    let is_hook = |process: &OsProcess| {
        process
            .command_line()
            .get(1)
            .is_some_and(|word| word == "hook")
    };
    let (hooks, others) = running().into_iter().partition::<Vec<_>, _>(is_hook);
    stop(others);
    wait_until(STOP_LIMIT, || !hooks.iter().any(|hook| hook.is_alive()));
    stop(running());
}

/// Cleans up after a gprof that was killed.
fn delete_abandoned(parent: &Path) {
    for entry in files::entries(parent) {
        let path = entry.path();
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|found| found.is_dir() && files::is_ours(&found))
            // Its owner takes the lock before it makes this.
            && path.join(HOME).is_dir()
            && files::try_lock(&path).is_some()
        {
            stop_users_of(&path.join(HOME));
            delete(&path);
        }
    }
}

/// Deletes a folder, even if a build has made parts of it read-only. It follows no link.
pub fn delete(folder: &Path) {
    if fs::remove_dir_all(folder).is_err() {
        let entries = walkdir::WalkDir::new(folder)
            .follow_root_links(false)
            .into_iter()
            .flatten();
        for entry in entries.filter(|entry| !entry.path_is_symlink()) {
            if let Ok(mut permissions) = fs::metadata(entry.path()).map(|found| found.permissions())
            {
                #[allow(
                    clippy::permissions_set_readonly_false,
                    reason = "inside a private folder"
                )]
                permissions.set_readonly(false);
                let _ = fs::set_permissions(entry.path(), permissions);
            }
        }
        let _ = fs::remove_dir_all(folder);
    }
}
