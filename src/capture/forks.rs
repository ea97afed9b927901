//! The other JVMs of a build: workers, compiler daemons, test JVMs and the Kotlin daemon.
//!
//! They are attached to from outside, so that no task's JVM arguments or inputs change. One that
//! an earlier build left is attached to only once it gets to work.

use super::kotlin;
use super::memory::MemoryWatch;
use super::now_ms;
use super::pending::{PendingRecording, Target};
use super::profiler::Profiler;
use super::programs::Programs;
use super::recorder::Recorder;
use crate::jvm::{Jvm, jcmd, own_profiler};
use crate::model::details::{Backend, Details, Role};
use crate::model::kotlin::KotlinCall;
use crate::model::memory::Memory;
use crate::model::timeline::Program;
use crate::platform::process::OsProcess;
use anyhow::Result;
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(40);
/// A JVM that uses more CPU than this between two polls has been given work. It is more than
/// one tick of the CPU clock, which on Windows is 15.6 ms.
const WORKING: Duration = Duration::from_millis(16);
/// A new process may be a script that goes on to exec a JVM, so it is watched for this long.
const LAUNCH_LIMIT: Duration = Duration::from_secs(3);
/// Attaching costs a JVM a few tenths of a second. Past this many, as with `forkEvery`, only
/// those that live long are worth it.
const EAGERLY_ATTACHED: usize = 8;
const LONG_LIVED: Duration = Duration::from_secs(4);
/// Looking for a JVM's own async-profiler takes a millisecond or two, so not every poll does it.
const POLLS_PER_CHECK: u32 = 5;

pub struct Forks {
    end: mpsc::Sender<i64>,
    thread: JoinHandle<Forked>,
}

#[derive(Default)]
pub struct Forked {
    /// They are stopped.
    pub recordings: Vec<PendingRecording>,
    /// A sentence for each JVM that has none.
    pub missed: Vec<String>,
    pub programs: Vec<Program>,
    pub memory: Option<Memory>,
    pub cpu_quota: Option<f64>,
    pub kotlin_calls: Vec<KotlinCall>,
}

impl Forks {
    /// Unless they `are_wanted`, it follows only the daemon's memory.
    pub fn follow(
        daemon: OsProcess,
        profiler: &Profiler,
        build: &Target,
        are_wanted: bool,
    ) -> Self {
        let (end, ended) = mpsc::channel();
        let earlier = OsProcess::all_ids().into_iter().collect();
        let mut tracker = Tracker {
            daemon,
            profiler: profiler.clone(),
            build: build.clone(),
            programs: Programs::after(&earlier),
            earlier,
            running: HashSet::new(),
            newest: None,
            examined: HashMap::new(),
            forks: Vec::new(),
            polls: 0,
        };
        let thread = std::thread::spawn(move || {
            let mut memory = MemoryWatch::new();
            loop {
                if are_wanted {
                    tracker.discover();
                }
                if tracker.polls.is_multiple_of(POLLS_PER_CHECK) {
                    memory.read(now_ms(), tracker.processes());
                }
                tracker.advance();
                match ended.recv_timeout(POLL) {
                    Err(RecvTimeoutError::Timeout) => {}
                    end => {
                        memory.read(now_ms(), tracker.processes());
                        return tracker.finish(end.unwrap_or_else(|_| now_ms()), memory);
                    }
                }
            }
        });
        Self { end, thread }
    }

    pub fn finish(self, end_ms: i64) -> Forked {
        let _ = self.end.send(end_ms);
        self.thread.join().unwrap_or_default()
    }
}

enum State {
    /// Left by an earlier build; holds its CPU time at the last poll.
    Idle(Duration),
    Due,
    Recording(Box<Recorder>),
    Stopped(Box<PendingRecording>),
    Missed(String),
    Unused,
}

struct Fork {
    process: OsProcess,
    role: Role,
    name: String,
    since: Instant,
    state: State,
}

struct Tracker {
    daemon: OsProcess,
    profiler: Profiler,
    build: Target,
    earlier: HashSet<u32>,
    /// As last listed, and the newest id of that moment.
    running: HashSet<u32>,
    newest: Option<u32>,
    /// When each process that may yet become a JVM was first seen; `None` once it needs no more checks.
    examined: HashMap<u32, Option<Instant>>,
    forks: Vec<Fork>,
    programs: Programs,
    polls: u32,
}

impl Tracker {
    /// A Kotlin daemon that is idle may be another build's.
    fn processes(&self) -> impl Iterator<Item = (OsProcess, Role, &str)> {
        let is_ours =
            |fork: &&Fork| fork.role != Role::KotlinDaemon || !matches!(fork.state, State::Idle(_));
        let forks = self
            .forks
            .iter()
            .filter(is_ours)
            .map(|fork| (fork.process, fork.role, &*fork.name));
        let programs = self
            .programs
            .running()
            .map(|(process, name)| (process, Role::Program, name));
        [(self.daemon, Role::Daemon, "Gradle daemon")]
            .into_iter()
            .chain(forks)
            .chain(programs)
    }

    fn discover(&mut self) {
        // Listing all processes is most of a poll's cost.
        let newest = OsProcess::newest_id();
        if newest.is_none() || newest != self.newest || self.polls.is_multiple_of(POLLS_PER_CHECK) {
            (self.newest, self.running) = (newest, OsProcess::all_ids().into_iter().collect());
        }
        let running = std::mem::take(&mut self.running);
        self.examined.retain(|pid, _| running.contains(pid));
        self.earlier.retain(|pid| running.contains(pid));
        let jvms = crate::jvm::perf_data::jvm_ids();
        for &pid in &running {
            let is_earlier = self.earlier.contains(&pid);
            // Of the machine's many older processes, only JVMs are worth a look.
            let unsettled = (!is_earlier || jvms.contains(&pid)).then(Instant::now);
            let Some(since) = *self.examined.entry(pid).or_insert(unsettled) else {
                continue;
            };
            if self.examine(pid, is_earlier, since).is_none()
                || is_earlier
                || since.elapsed() > LAUNCH_LIMIT
            {
                self.examined.insert(pid, None);
            }
        }
        let forks = self.forks.iter().map(|fork| fork.process.pid);
        self.programs
            .poll(&running, &Vec::from_iter(forks.chain([self.daemon.pid])));
        self.running = running;
    }

    /// Returns `Some` for a process that needs another look.
    fn examine(&mut self, pid: u32, is_earlier: bool, since: Instant) -> Option<()> {
        let process =
            OsProcess::find(pid).filter(|process| *process != self.daemon && process.is_ours())?;
        let is_descendant = process.descends_from(self.daemon);
        let command_line = process.command_line();
        let (role, name, state) = match identify(&command_line) {
            Some((role, name)) if role == Role::KotlinDaemon && (is_earlier || !is_descendant) => {
                (role, name, State::Idle(process.cpu_time()?))
            }
            _ if !is_descendant || command_line.iter().any(|word| word == jcmd::MARK) => {
                return None;
            }
            // Until it becomes another program, a fork's child has the fork's command line.
            Some((Role::Test | Role::Worker, _)) if self.is_child_of_a_fork(process) => {
                return None;
            }
            Some((role, name)) if is_earlier => (role, name, State::Idle(process.cpu_time()?)),
            Some((role, name)) => (role, name, State::Due),
            None => return Some(()),
        };
        self.forks.push(Fork {
            process,
            role,
            name,
            since,
            state,
        });
        None
    }

    fn is_child_of_a_fork(&self, process: OsProcess) -> bool {
        let parent = process.parent_id().and_then(OsProcess::find);
        let ancestors = std::iter::successors(parent, |one| OsProcess::find(one.parent_id()?));
        ancestors
            .take(32)
            .take_while(|one| *one != self.daemon)
            .any(|one| one.is_jvm())
    }

    fn advance(&mut self) {
        self.polls += 1;
        for index in 0..self.forks.len() {
            let state = std::mem::replace(&mut self.forks[index].state, State::Unused);
            self.forks[index].state = self.next_state(&self.forks[index], state);
        }
    }

    fn next_state(&self, fork: &Fork, state: State) -> State {
        match state {
            State::Idle(before) => match fork.process.cpu_time() {
                Some(now) if now > before + WORKING && self.works_for_us(fork) => {
                    self.attach(fork, true)
                }
                Some(now) => State::Idle(now),
                None => State::Unused,
            },
            State::Due => {
                let recorded =
                    |fork: &&Fork| matches!(fork.state, State::Recording(_) | State::Stopped(_));
                let eager = self.forks.iter().filter(recorded).count() < EAGERLY_ATTACHED;
                match (fork.process.is_alive(), eager) {
                    (false, true) => {
                        State::Missed("it exited before it could be attached to".into())
                    }
                    (false, false) => State::Missed("it was brief, and one of many".into()),
                    _ if (eager || fork.since.elapsed() > LONG_LIVED)
                        && Jvm::has_started(fork.process)
                            .unwrap_or(fork.since.elapsed() > LONG_LIVED) =>
                    {
                        self.attach(fork, false)
                    }
                    _ => State::Due,
                }
            }
            State::Recording(recorder) if !fork.process.is_alive() => {
                stopped(recorder.stop(now_ms()))
            }
            State::Recording(mut recorder) if self.polls.is_multiple_of(POLLS_PER_CHECK) => {
                recorder.note_usage();
                self.stop_if_self_profiling(recorder)
            }
            settled => settled,
        }
    }

    /// Stops recording a JVM that has loaded async-profiler itself, in case that is still in time.
    fn stop_if_self_profiling(&self, mut recorder: Box<Recorder>) -> State {
        let target = &recorder.pending.target;
        let library = self.profiler.library().ok().flatten();
        if target.details.backend == Some(Backend::AsyncProfiler)
            && target.role != Role::KotlinDaemon
            && own_profiler::loaded_async_profiler(target.process, library.as_deref())
        {
            recorder.pending.note_clash();
            return stopped(recorder.stop(now_ms()));
        }
        State::Recording(recorder)
    }

    /// A user's Gradle daemons share one Kotlin daemon, so it counts only while ours is connected to it.
    fn works_for_us(&self, fork: &Fork) -> bool {
        fork.role != Role::KotlinDaemon || !self.daemon.connected([fork.process]).is_empty()
    }

    fn attach(&self, fork: &Fork, reused: bool) -> State {
        let target = Target {
            process: fork.process,
            role: fork.role,
            suffix: (fork.role != Role::KotlinDaemon).then_some(fork.process.pid),
            details: Details {
                name: Some(fork.name.clone()),
                new_daemon: Some(!reused),
                project: self.build.details.project.clone(),
                ..Details::default()
            },
            ..self.build.clone()
        };
        let started = Recorder::start(&self.profiler, target, Duration::ZERO);
        if fork.role == Role::KotlinDaemon
            && let Err(error) = kotlin::install(fork.process, self.daemon, self.profiler.jattach())
        {
            tracing::info!("no agent in the Kotlin daemon: {error:#}");
        }
        match started {
            Ok(recorder) => State::Recording(Box::new(recorder)),
            Err(error) => State::Missed(format!("{error:#}")),
        }
    }

    fn finish(mut self, end_ms: i64, memory: MemoryWatch) -> Forked {
        let (mut recordings, mut missed) = (Vec::new(), Vec::new());
        let used = self.forks.iter().filter(|fork| {
            fork.role == Role::KotlinDaemon && !matches!(fork.state, State::Idle(_))
        });
        let start_ms = self.build.details.start_ms().unwrap_or(end_ms);
        let kotlin_calls = used
            .flat_map(|fork| kotlin::calls(fork.process, start_ms, end_ms))
            .collect();
        for fork in std::mem::take(&mut self.forks) {
            let state = match fork.state {
                State::Recording(recorder) => self.stop_if_self_profiling(recorder),
                other => other,
            };
            let state = match state {
                State::Recording(recorder) => stopped(recorder.stop(end_ms)),
                State::Due => {
                    State::Missed("the build ended before it could be attached to".into())
                }
                other => other,
            };
            match state {
                State::Stopped(pending) => recordings.push(*pending),
                State::Missed(reason) => missed.push(format!(
                    "{} (PID {}): {reason}",
                    fork.name, fork.process.pid
                )),
                _ => {}
            }
        }
        missed
            .iter()
            .for_each(|jvm| tracing::info!("not recorded: {jvm}"));
        let (programs, (memory, cpu_quota)) = (self.programs.finish(), memory.finish());
        Forked {
            memory: Some(memory),
            cpu_quota,
            kotlin_calls,
            recordings,
            missed,
            programs,
        }
    }
}

fn stopped(result: Result<PendingRecording>) -> State {
    result.map_or_else(
        |error| State::Missed(format!("{error:#}")),
        |pending| State::Stopped(Box::new(pending)),
    )
}

/// The role and name of one of Gradle's or Kotlin's own JVMs.
fn identify(command_line: &[String]) -> Option<(Role, String)> {
    let has_main = |class: &str| command_line.iter().any(|word| word.ends_with(class));
    if has_main(".KotlinCompileDaemon") {
        return Some((Role::KotlinDaemon, "Kotlin daemon".into()));
    }
    let name = command_line
        .last()
        .filter(|_| has_main(".GradleWorkerMain"))?
        .trim_matches('\'');
    let role = if name.starts_with("Gradle Test Executor") {
        Role::Test
    } else {
        Role::Worker
    };
    Some((role, name.into()))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::config::Config;
    use std::io::{Read, Write};
    use std::process::{Command, Stdio};

    /// A real child is between fork and exec for a millisecond only, so a shell that maps a
    /// `libjvm` takes its place.
    #[test]
    fn a_worker_that_is_first_seen_as_a_copy_of_the_daemon_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let daemon = OsProcess::find(std::process::id()).unwrap();
        let library = folder.path().join("libjvm.so");
        std::fs::copy(daemon.library("libgcc_s").unwrap(), &library).unwrap();
        let script =
            "echo; read _; exec sh -c 'echo; read _' a.GradleWorkerMain 'Gradle Test Executor 1'";
        let mut child = Command::new("sh")
            .args(["-c", script])
            .env("LD_PRELOAD", &library)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = child.stdout.take().unwrap();
        let mut tracker = Tracker {
            daemon,
            profiler: Profiler::new(&Config::defaults(folder.path())).unwrap(),
            build: Target {
                process: daemon,
                role: Role::Daemon,
                group: String::new(),
                project_root: folder.path().into(),
                gradle_home: None,
                output: folder.path().into(),
                number: None,
                suffix: None,
                details: Details::default(),
            },
            earlier: HashSet::new(),
            programs: Programs::default(),
            running: HashSet::new(),
            newest: None,
            examined: HashMap::new(),
            forks: Vec::new(),
            polls: 0,
        };

        output.read_exact(&mut [0]).unwrap();
        assert!(OsProcess::find(child.id()).unwrap().is_jvm());
        assert_eq!(tracker.examine(child.id(), false, Instant::now()), Some(()));
        writeln!(child.stdin.as_ref().unwrap()).unwrap();
        output.read_exact(&mut [0]).unwrap();
        assert_eq!(tracker.examine(child.id(), false, Instant::now()), None);
        child.wait().unwrap();

        let roles: Vec<_> = tracker.forks.iter().map(|fork| fork.role).collect();
        assert_eq!(roles, [Role::Test]);
    }
}
