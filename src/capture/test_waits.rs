//! What the threads that run tests wait for. Nothing is loaded into their JVM, and it gets no
//! signal: while such a thread's CPU clock stands still, the JVM is asked for a thread dump.

use super::now_ms;
use crate::jvm::Jvm;
use crate::jvm::thread_dump::{self, DumpedThread};
use crate::model::naming::{GRADLES_TEST_THREAD, is_test_runner};
use crate::model::timeline::{Timeline, Wait, WaitFrame, WaitState};
use crate::platform::process::OsProcess;
use std::collections::{BTreeMap, HashMap};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(20);
/// A dump pauses the JVM, so dumps take no more than one part in this many of the time.
const COST_DIVISOR: u32 = 50;
/// A dump that takes longer than this for each byte has mostly waited for a core or a collection.
const LONGEST_BYTE: Duration = Duration::from_nanos(100);
/// While Gradle's thread waits, new threads may run tests for it.
const SEARCH: Duration = Duration::from_secs(1);
const LEAST_STALL_MS: i64 = 10;
const MOST_WAITS: usize = 200_000;

pub struct TestWaitWatch {
    stop: mpsc::Sender<()>,
    thread: JoinHandle<Timeline>,
}

impl TestWaitWatch {
    /// `None` where each dump would take a process of its own.
    pub fn start(process: OsProcess) -> Option<Self> {
        let jvm = Jvm::new(process, None)
            .ok()
            .filter(|_| !crate::platform::attach::NEEDS_JCMD)?;
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            let mut watcher = Watcher::new(jvm);
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                watcher.tick();
            }
            watcher.finish()
        });
        Some(Self { stop, thread })
    }

    pub fn finish(self, into: &mut Timeline) {
        drop(self.stop);
        let own = self.thread.join().unwrap_or_default();
        (into.frames, into.stacks, into.test_waits) = (own.frames, own.stacks, own.test_waits);
    }
}

#[derive(Default)]
struct Watched {
    cpu: Duration,
    /// Since when it has hardly run. That stretch is a wait once a dump has shown its stack.
    stalled_ms: Option<i64>,
    wait: Option<Wait>,
    /// It has run since that dump, so it may wait for something else by now.
    has_woken: bool,
    /// The stack of its last wait, and the stretches since then that ended before a dump was due.
    last_stack: Option<u32>,
    missed: Vec<(i64, i64)>,
}

struct Watcher {
    jvm: Jvm,
    /// By the system's ids.
    threads: BTreeMap<u32, Watched>,
    previous_ms: i64,
    dumped: Option<Instant>,
    pause: Duration,
    frames: HashMap<WaitFrame, u32>,
    stacks: HashMap<Vec<u32>, u32>,
    timeline: Timeline,
}

impl Watcher {
    fn new(jvm: Jvm) -> Self {
        Self {
            jvm,
            threads: BTreeMap::new(),
            previous_ms: now_ms(),
            dumped: None,
            pause: Duration::ZERO,
            frames: HashMap::new(),
            stacks: HashMap::new(),
            timeline: Timeline {
                test_waits: Some(Vec::new()),
                ..Timeline::default()
            },
        }
    }

    /// Where the system has no clock for each thread, the process's must do.
    fn usage(process: OsProcess, thread: u32) -> Option<(Duration, bool)> {
        match process.thread_usage(process.pid) {
            Some(_) => process.thread_usage(thread),
            None => Some((process.cpu_time()?, false)),
        }
    }

    fn tick(&mut self) {
        let (now, process) = (now_ms().max(self.previous_ms), self.jvm.process);
        let since = std::mem::replace(&mut self.previous_ms, now);
        let mut ended = Vec::new();
        self.threads.retain(|&id, thread| {
            let Some((cpu, is_running)) = Self::usage(process, id) else {
                ended.extend(thread.wait.take());
                return false;
            };
            let used = cpu.saturating_sub(std::mem::replace(&mut thread.cpu, cpu));
            let used_ms = (used.as_millis() as i64).min(now - since);
            if is_running || used_ms * 4 > now - since {
                // What it did not use of this tick was the end of one wait, or the start of another.
                let idle_ms = now - since - used_ms;
                let end_ms = since + if is_running { idle_ms } else { idle_ms / 2 };
                let ends = thread.wait.take().map(|wait| Wait { end_ms, ..wait });
                if let (None, Some(start_ms)) = (&ends, thread.stalled_ms) {
                    thread.missed.push((start_ms, end_ms));
                }
                let starts_ms = now - if ends.is_some() { idle_ms / 2 } else { idle_ms };
                thread.stalled_ms = (!is_running).then_some(starts_ms);
                ended.extend(ends);
            } else {
                thread.stalled_ms.get_or_insert(since + used_ms);
                thread.has_woken |= !used.is_zero();
                thread.wait.iter_mut().for_each(|wait| wait.end_ms = now);
            }
            true
        });
        ended.into_iter().for_each(|wait| self.keep(wait));
        let stalled = || {
            self.threads.values().filter(|thread| {
                thread
                    .stalled_ms
                    .is_some_and(|ms| now - ms >= LEAST_STALL_MS)
            })
        };
        let elapsed = self.dumped.map_or(Duration::MAX, |time| time.elapsed());
        let is_due = stalled().any(|thread| thread.wait.is_none() || thread.has_woken)
            || elapsed >= SEARCH && (self.threads.is_empty() || stalled().next().is_some());
        if is_due && elapsed >= self.pause {
            self.dump(since, now);
        }
    }

    fn dump(&mut self, since: i64, now: i64) {
        let started = Instant::now();
        let dump = (self.jvm.is_listening().then(|| self.jvm.thread_dump().ok()))
            .flatten()
            .unwrap_or_default();
        // A JVM that does not answer is not asked again soon.
        self.pause = match dump.is_empty() {
            true => SEARCH,
            false => started.elapsed().min(LONGEST_BYTE * dump.len() as u32) * COST_DIVISOR,
        };
        self.dumped = Some(Instant::now());
        for dumped in thread_dump::threads(&dump) {
            let runs_tests = dumped.name == GRADLES_TEST_THREAD
                || dumped
                    .frames
                    .iter()
                    .any(|frame| is_test_runner(frame.class));
            if !runs_tests && !self.threads.contains_key(&dumped.os_id) {
                continue;
            }
            let seen = wait_state(&dumped).map(|state| (state, self.stack(&dumped)));
            let cpu = Self::usage(self.jvm.process, dumped.os_id)
                .unwrap_or_default()
                .0;
            let thread = self.threads.entry(dumped.os_id).or_insert(Watched {
                cpu,
                ..Watched::default()
            });
            let is_same = !std::mem::take(&mut thread.has_woken) && thread.wait.is_some();
            let Some(stalled_ms) = thread.stalled_ms.filter(|_| !is_same) else {
                continue;
            };
            let before = thread.wait.take().map(|wait| Wait {
                end_ms: since.max(wait.start_ms),
                ..wait
            });
            let start_ms = before.as_ref().map_or(stalled_ms, |wait| wait.end_ms);
            // A thread that stood still for a collection runs on into native methods too.
            let has_moved = cpu.saturating_sub(thread.cpu) > Duration::from_millis(1);
            thread.wait = (seen.filter(|(state, _)| *state != WaitState::Native || !has_moved))
                .map(|(state, stack)| Wait {
                    thread: dumped.java_id,
                    start_ms,
                    end_ms: now,
                    state,
                    stack,
                });
            thread.stalled_ms = thread.wait.as_ref().map(|_| stalled_ms);
            // Between two waits with one stack, a loop has most likely waited there too.
            let stack = thread.wait.as_ref().map(|wait| wait.stack);
            let is_loop = std::mem::replace(&mut thread.last_stack, stack) == stack;
            let missed = std::mem::take(&mut thread.missed).into_iter();
            let alike =
                missed.filter(|(start_ms, end_ms)| is_loop && end_ms - start_ms >= LEAST_STALL_MS);
            let alike = Vec::from_iter(alike.filter_map(|(start_ms, end_ms)| {
                Some(Wait {
                    start_ms,
                    end_ms,
                    ..*thread.wait.as_ref()?
                })
            }));
            before
                .into_iter()
                .chain(alike)
                .for_each(|wait| self.keep(wait));
        }
    }

    fn stack(&mut self, thread: &DumpedThread) -> u32 {
        let Timeline { frames, stacks, .. } = &mut self.timeline;
        let numbers = thread.frames.iter().rev().map(|frame| {
            let frame = WaitFrame {
                class: frame.class.into(),
                method: frame.method.into(),
                file: frame.file.map(Into::into),
                line: frame.line,
            };
            *self.frames.entry(frame).or_insert_with_key(|frame| {
                frames.push(frame.clone());
                frames.len() as u32 - 1
            })
        });
        *self
            .stacks
            .entry(numbers.collect())
            .or_insert_with_key(|stack| {
                stacks.push(stack.clone());
                stacks.len() as u32 - 1
            })
    }

    fn keep(&mut self, wait: Wait) {
        let waits = self.timeline.test_waits.get_or_insert_default();
        if wait.start_ms < wait.end_ms && waits.len() < MOST_WAITS {
            waits.push(wait);
        }
    }

    fn finish(mut self) -> Timeline {
        let open = std::mem::take(&mut self.threads).into_values();
        open.flat_map(|thread| thread.wait)
            .for_each(|wait| self.keep(wait));
        self.timeline
    }
}

/// `None` for a thread that runs Java code, or would if it could.
fn wait_state(thread: &DumpedThread) -> Option<WaitState> {
    match thread.state {
        "BLOCKED" => Some(WaitState::Blocked),
        "WAITING" => Some(WaitState::Waiting),
        "TIMED_WAITING" => Some(WaitState::TimedWaiting),
        _ => (thread.frames.first()?.file.is_none()).then_some(WaitState::Native),
    }
}
