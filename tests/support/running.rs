//! Running commands, with their output in every failure message.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::fs;
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

/// Far more than anything takes: it only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(400);

#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(1);
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(pause);
        pause = Duration::from_millis(50).min(pause + pause / 4);
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.has(text),
            "no `{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.has(text),
            "`{text}` is in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// A report is held to the laws of time.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        self.json_with_threads(&[])
    }

    /// As `json`, for a build in which these tasks ran work on several threads at once.
    #[track_caller]
    pub fn json_with_threads(&self, tasks: &[&str]) -> serde_json::Value {
        let value: serde_json::Value = serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in:\n{}\n{}", self.stdout, self.stderr));
        if value.get("critical_chain").is_some() {
            super::check_laws(&value, tasks);
        }
        value
    }

    fn has(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

/// Its output goes to files, since a daemon that it starts would hold a pipe open.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid() as i32), signal).unwrap();
    }

    pub fn send(&mut self, text: &str) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    pub fn so_far(&self) -> Finished {
        let text =
            |file: &NamedTempFile| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        Finished {
            code: None,
            stdout: text(&self.stdout),
            stderr: text(&self.stderr),
        }
    }

    /// Waits until it has printed `text` this many times.
    #[track_caller]
    pub fn await_output(&mut self, text: &str, times: usize) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let gave_up = self.child.try_wait().unwrap().is_some() || Instant::now() > deadline;
            let Finished { stdout, stderr, .. } = self.so_far();
            if stdout.matches(text).count() + stderr.matches(text).count() >= times {
                return;
            }
            assert!(!gave_up, "no `{text}` in:\n{stdout}\n{stderr}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub fn finish_with_input(mut self, input: &[u8]) -> Finished {
        // A command that refuses its input closes the pipe early.
        let _ = self.child.stdin.as_mut().unwrap().write_all(input);
        self.finish()
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        drop(self.child.stdin.take());
        eventually("a command to end", || {
            self.child.try_wait().unwrap().is_some()
        });
        Finished {
            code: self.child.wait().unwrap().code(),
            ..self.so_far()
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub trait Run {
    fn start(&mut self) -> Running;

    #[track_caller]
    fn finish(&mut self) -> Finished {
        self.start().finish()
    }

    #[track_caller]
    fn succeeds(&mut self) -> Finished {
        self.finish().exited(0)
    }
}

impl Run for Command {
    fn start(&mut self) -> Running {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        self.stdin(Stdio::piped())
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap());
        let child = self
            .spawn()
            .unwrap_or_else(|error| panic!("{self:?}: {error}"));
        Running {
            child,
            stdout,
            stderr,
        }
    }
}
