//! Runs a command once, and says whether that run counts.

use super::interrupt::Interrupt;
use super::progress::Progress;
use crate::capture::run::{self, Exit, Run};
use crate::formats::console;
use crate::formats::secrets::Secrets;
use crate::platform::confinement::{self, Confinement};
use crate::platform::process::OsProcess;
use crate::platform::signals;
use crate::platform::tracer::Tracer;
use crate::store::Build;
use anyhow::{Context, Result, bail};
use std::fs::{self, File};
use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

const STOP_LIMIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);

pub struct Runner<'a> {
    pub progress: &'a dyn Progress,
    pub(super) interrupt: Interrupt,
    pub(super) confinement: Option<Confinement>,
    /// When to cut a command short.
    pub(super) deadline: Option<Instant>,
    pub(super) secrets: Secrets,
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// What the user is shown while it runs.
    pub name: &'a str,
    pub is_recorded: bool,
    /// Sees what it does to files.
    pub tracer: Option<&'a Tracer>,
}

impl<'a> Options<'a> {
    pub fn new(name: &'a str, is_recorded: bool) -> Self {
        let tracer = None;
        Self {
            name,
            is_recorded,
            tracer,
        }
    }
}

/// What a command did.
#[derive(Default)]
pub struct Outcome {
    /// From its start to its exit.
    pub wall_ms: u64,
    /// Why the run does not count.
    pub failure: Option<String>,
    /// All that it printed, without colours and secrets.
    pub output: String,
    /// In the order that they started.
    pub builds: Vec<Build>,
}

#[derive(Debug, thiserror::Error)]
#[error("the budget ran out")]
pub struct OutOfTime;

impl<'a> Runner<'a> {
    /// From now on Ctrl-C does not end gprof: it makes `run` fail with `Interrupted`.
    pub fn new(secrets: Secrets, progress: &'a dyn Progress) -> Result<Self> {
        Ok(Self {
            progress,
            interrupt: Interrupt::catch()?,
            confinement: None,
            deadline: None,
            secrets,
        })
    }

    /// A command that fails is an `Outcome`. One that is stopped is `Interrupted` or `OutOfTime`.
    pub fn run(&self, mut command: Command, options: Options) -> Result<Outcome> {
        self.check()?;
        let recording = options.is_recorded.then(|| Run::new(None)).transpose()?;
        match &recording {
            Some(run) => run.mark(&mut command),
            None => _ = command.env_remove(run::VARIABLE),
        }
        // A file, because a daemon could hold a pipe open.
        let log = tempfile::NamedTempFile::new()?;
        command.stdin(Stdio::null());
        command.stdout(log.as_file().try_clone()?);
        command.stderr(log.as_file().try_clone()?);
        let (start, mut was_stopped) = (Instant::now(), false);
        let mut end = start;
        let execute = || {
            let confinement = self.confinement.as_ref();
            let mut spawn = || confinement::spawn(&mut command, confinement);
            let child = match options.tracer {
                Some(tracer) => tracer.follow(spawn)?,
                None => spawn()?,
            };
            let code;
            (code, end) = self.wait(child, log.reopen()?, &mut was_stopped)?;
            Ok(code)
        };
        let exit = (self.progress.during(options.name, || Exit::of(execute)))
            .with_context(|| format!("can't run {}", command.get_program().display()))?;
        if was_stopped || exit.code != 0 {
            self.check()?;
        }
        let output = self.secrets.mask(&console::plain(&fs::read(log.path())?));
        let recorded = recording.map(|run| run.collect(&exit));
        let failure = match (exit.code, &recorded) {
            (0, Some(recorded)) => lacking(recorded, &output),
            (0, None) => None,
            (code, _) => {
                Some(console::failure(&output).unwrap_or(format!("it exited with {code}")))
            }
        };
        let builds = recorded.into_iter().flat_map(|recorded| recorded.builds);
        Ok(Outcome {
            wall_ms: (end - start).as_millis() as u64,
            failure,
            output,
            builds: builds.map(|(_, build)| build).collect(),
        })
    }

    fn check(&self) -> Result<()> {
        self.interrupt.check()?;
        if self.deadline.is_some_and(|end| Instant::now() >= end) {
            bail!(OutOfTime);
        }
        Ok(())
    }

    /// Returns the exit code and the time of the exit, and passes on what is printed meanwhile.
    fn wait(
        &self,
        mut child: Child,
        mut log: File,
        was_stopped: &mut bool,
    ) -> io::Result<(u8, Instant)> {
        let (mut unshown, process) = (Vec::new(), OsProcess::find(child.id()));
        // A thread times the exit, since frequent polls would take a core's time from the build.
        let (exited, exit) = mpsc::channel();
        std::thread::spawn(move || {
            exited.send(child.wait().map(|status| (status, Instant::now())))
        });
        loop {
            let status = exit.recv_timeout(POLL).ok().transpose()?;
            log.read_to_end(&mut unshown)?;
            // Only whole lines, since half of a secret is not found.
            let lines = memchr::memrchr(b'\n', &unshown).map_or(0, |end| end + 1);
            let count = status.map_or(lines, |_| unshown.len());
            if count > 0 {
                let text = console::plain(unshown.drain(..count).as_slice());
                self.progress.printed(&self.secrets.mask(&text));
            }
            if let Some((status, end)) = status {
                let code = status.code().and_then(|code| code.try_into().ok());
                return Ok((code.unwrap_or(1), end));
            }
            if self.check().is_err() {
                *was_stopped = true;
                if let Some(process) = process {
                    signals::terminate(process, STOP_LIMIT);
                }
            }
        }
    }
}

/// A run that has lost a build would look quick.
fn lacking(recorded: &run::Recorded, output: &str) -> Option<String> {
    let said = output.lines().filter(|line| line.starts_with("gprof:"));
    let why = Vec::from_iter(recorded.warnings.iter().map(String::as_str).chain(said));
    match (recorded.builds.is_empty(), recorded.warnings.is_empty()) {
        (false, true) => None,
        _ if !recorded.saw_gradle && why.is_empty() => Some(
            "no Gradle build ran with gprof's init script; if the command chooses a Gradle user \
             home, set GRADLE_USER_HOME to it"
                .into(),
        ),
        _ => Some(format!("it was not recorded whole\n{}", why.join("\n"))),
    }
}
