//! Running one command again and again, so that its builds can be compared.

use super::run::{self, Run};
use super::runtime;
use crate::model::details::Role;
use crate::platform::process::OsProcess;
use crate::platform::{signals, subprocess};
use crate::store::{Build, Folder};
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

const TAIL_BYTES: i64 = 8 << 10;
const TAIL_LINES: usize = 30;
const STOP_LIMIT: Duration = Duration::from_secs(10);

pub struct Bench {
    cold: bool,
    show_output: bool,
    /// The number of its first build.
    pub id: Option<u32>,
    signal: Arc<AtomicUsize>,
}

/// What one command did.
#[derive(Default)]
pub struct Attempt {
    pub code: u8,
    /// The end of what it printed, unless that was shown.
    pub output: String,
    pub recorded: run::Recorded,
}

impl Attempt {
    pub fn wall_ms(&self) -> u64 {
        self.recorded
            .builds
            .iter()
            .map(|(_, build)| build.wall_ms())
            .sum()
    }
}

impl Bench {
    pub fn new(cold: bool, show_output: bool) -> Result<Self> {
        let signal = signals::catch_stop_requests()?;
        Ok(Self {
            cold,
            show_output,
            id: None,
            signal,
        })
    }

    /// The exit code for the signal that asked it to stop, if one has.
    pub fn interrupted(&self) -> Option<u8> {
        let signal = self.signal.load(Ordering::Relaxed) as u8;
        (signal > 0).then_some(128 + signal)
    }

    /// Runs a line of shell, unprofiled.
    pub fn prepare(&self, line: &str) -> Result<Attempt> {
        let (exit, output) = self.execute(&mut subprocess::shell(line))?;
        Ok(Attempt {
            code: exit.code,
            output,
            ..Attempt::default()
        })
    }

    pub fn attempt(&mut self, mut command: Command) -> Result<Attempt> {
        let run = Run::new(None)?;
        run.mark(&mut command);
        // In a registry of its own Gradle finds no daemon, and no other build finds the new one.
        // Its name is the same in each run, since a script may list the environment.
        let new_registry = || runtime::create_numbered_folder("run-daemons-");
        let registry = self.cold.then(new_registry).transpose()?;
        if let Some((registry, _)) = &registry {
            let mut options = std::env::var_os("GRADLE_OPTS").unwrap_or_default();
            options.push(format!(
                r#" "-Dorg.gradle.daemon.registry.base={}""#,
                registry.display()
            ));
            command.env("GRADLE_OPTS", options);
        }
        let (exit, output) = self.execute(&mut command)?;
        let recorded = run.collect(&exit);
        if let Some((registry, _lock)) = registry {
            recorded
                .builds
                .iter()
                .for_each(|(_, build)| stop_own_daemon(build));
            let _ = std::fs::remove_dir_all(registry);
        }
        self.id = self
            .id
            .or(recorded.builds.first().map(|(_, build)| build.number));
        Ok(Attempt {
            code: exit.code,
            output,
            recorded,
        })
    }

    /// Only a good measured run gets the label, so nothing else is ever compared by it.
    pub fn mark(
        &self,
        builds: &mut [(Folder, Build)],
        label: Option<&str>,
        warm_up: bool,
    ) -> Result<()> {
        (builds.iter_mut()).try_for_each(|(_, build)| mark(build, self.id, label, warm_up))
    }

    fn execute(&self, command: &mut Command) -> Result<(run::Exit, String)> {
        // A file, because a daemon could hold a pipe open.
        let mut log = tempfile::tempfile()?;
        match self.show_output {
            true => command.stdout(std::io::stderr()),
            false => command.stdout(log.try_clone()?).stderr(log.try_clone()?),
        };
        let exit = run::execute(command.stdin(Stdio::null()))
            .with_context(|| format!("can't run {}", command.get_program().display()))?;
        Ok((exit, tail(&mut log)?))
    }
}

/// Makes a build a run or a warm-up of the benchmark that began with the build numbered `benchmark`.
pub fn mark(
    build: &mut Build,
    benchmark: Option<u32>,
    label: Option<&str>,
    warm_up: bool,
) -> Result<()> {
    let folder = build.folder();
    let first = &mut build.recordings[0];
    first.details.benchmark = benchmark;
    first.details.warm_up = warm_up.then_some(true);
    first.details.label = label.map(str::to_owned);
    folder.write_details(first.name, &first.details)
}

fn tail(log: &mut File) -> Result<String> {
    log.seek(SeekFrom::End(-TAIL_BYTES))
        .or_else(|_| log.seek(SeekFrom::Start(0)))?;
    let mut bytes = Vec::new();
    log.take(TAIL_BYTES as u64).read_to_end(&mut bytes)?;
    let text =
        String::from_utf8_lossy(&anstream::adapter::strip_bytes(&bytes).into_vec()).into_owned();
    let lines: Vec<_> = text.trim().lines().collect();
    Ok(lines[lines.len().saturating_sub(TAIL_LINES)..]
        .join("\n")
        .replace('\t', "    "))
}

/// A daemon that the build found running is someone else's, and stays.
fn stop_own_daemon(build: &Build) {
    let started = build
        .of_role(Role::Daemon)
        .filter(|one| one.details.new_daemon == Some(true));
    let is_daemon = |process: &OsProcess| {
        process
            .command_line()
            .iter()
            .any(|word| word.ends_with(".GradleDaemon"))
    };
    for daemon in started
        .filter_map(|one| OsProcess::find(one.details.pid?))
        .filter(is_daemon)
    {
        signals::terminate(daemon, STOP_LIMIT);
    }
}
