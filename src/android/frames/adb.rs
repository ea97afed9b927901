//! Polls a device, which keeps only the last 120 frames of each window.

use anyhow::{Context, Result, anyhow, bail};
use std::io::{ErrorKind, Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// `dumpsys` gives up on an app after 10 s.
const ANSWER_TIME: Duration = Duration::from_secs(15);
const TICK: Duration = Duration::from_millis(5);

pub struct Poll<'a> {
    pub package: &'a str,
    pub serial: Option<&'a str>,
    pub duration: Duration,
    pub interval: Duration,
    pub reset: bool,
}

/// Checks a package or process name, which the device's shell will see.
pub fn package_name(name: &str) -> Result<String, String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | ':');
    match !name.is_empty() && name.chars().all(allowed) {
        true => Ok(name.to_owned()),
        false => Err("expected a package name such as com.example.app".to_owned()),
    }
}

impl Poll<'_> {
    /// Hands each dump to `take` until the time is up or the user interrupts. A failure after
    /// the first dump ends the polling and is returned as a value, so that no frames are lost.
    pub fn run(&self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<Option<anyhow::Error>> {
        let interrupted = crate::platform::signals::catch_first_interrupt()?;
        let stopped = || interrupted.load(Ordering::Relaxed);
        if self.reset {
            self.dumpsys("reset")?;
        }
        let start = Instant::now();
        take(&self.dumpsys("framestats")?)?;
        let mut polled = Duration::ZERO;
        while polled < self.duration && !stopped() {
            let next = polled.saturating_add(self.interval).min(self.duration);
            while start.elapsed() < next && !stopped() {
                std::thread::sleep(TICK);
            }
            polled = start.elapsed();
            if let Err(error) = self.dumpsys("framestats").and_then(|dump| take(&dump)) {
                return Ok((!stopped()).then_some(error));
            }
        }
        Ok(None)
    }

    fn dumpsys(&self, request: &str) -> Result<Vec<u8>> {
        // Files, because the server that adb starts would hold a pipe open.
        let (mut output, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let spawn = |program: PathBuf| {
            Command::new(program)
                .args(self.serial.iter().flat_map(|serial| ["-s", serial]))
                .args(["shell", "dumpsys", "gfxinfo", self.package, request])
                .stdin(Stdio::null())
                .stdout(output.try_clone()?)
                .stderr(errors.try_clone()?)
                .spawn()
        };
        let in_sdk = std::env::var_os("ANDROID_HOME")
            .map(|sdk| PathBuf::from(sdk).join("platform-tools/adb"));
        let mut adb = match (spawn("adb".into()), in_sdk) {
            (Err(error), Some(in_sdk)) if error.kind() == ErrorKind::NotFound => spawn(in_sdk),
            (result, _) => result,
        }
        .context("can't run adb; put the SDK's platform-tools on PATH, or set ANDROID_HOME")?;
        let start = Instant::now();
        let status = loop {
            if let Some(status) = adb.try_wait()? {
                break status;
            }
            if start.elapsed() > ANSWER_TIME {
                adb.kill()?;
                adb.wait()?;
                bail!(
                    "adb gave no answer in {} s; check `adb devices`",
                    ANSWER_TIME.as_secs()
                );
            }
            std::thread::sleep(TICK);
        };
        let file = if status.success() {
            &mut output
        } else {
            &mut errors
        };
        let mut said = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut said)?;
        match status.success() {
            true => Ok(said),
            false => Err(anyhow!(
                "adb failed ({status}): {}",
                String::from_utf8_lossy(&said).trim()
            )),
        }
    }
}
