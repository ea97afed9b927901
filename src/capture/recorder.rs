//! One JVM's recording, from start to stop. All that a recovery needs is on disk before it starts.

use super::collections::CollectionWatch;
use super::profiler::Profiler;
use super::{now_ms, recovery, runtime, timestamp};
use crate::formats;
use crate::jvm::process::Process;
use crate::jvm::{Jvm, async_profiler, flight_recorder, own_profiler};
use crate::profile::details::{Backend, Details, Role};
use crate::profile::timeline::Timeline;
use crate::store::atomic;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub const FOLDER_PREFIX: &str = "recording-";
const STATE_FILE: &str = "state.json";
/// How long a JVM that is going down gets to finish its file.
const EXIT_LIMIT: Duration = Duration::from_secs(3);

/// Starts the note of a recording during which the JVM used the same profiler itself.
pub const CLASH: &str = "this JVM used a profiler of its own while gprof recorded it";

/// What is recorded, and where it is to go. A later version must be able to read it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Subject {
    pub process: Process,
    pub role: Role,
    /// The same for all JVMs of one build.
    pub group: String,
    pub project_root: PathBuf,
    pub output: PathBuf,
    /// Set where the build's number is known before its end, as in a sync.
    pub number: Option<u32>,
    pub suffix: Option<u32>,
    pub details: Details,
}

/// A recording's private folder.
pub struct Raw {
    pub subject: Subject,
    /// What was seen from outside the JVM.
    pub observed: Timeline,
    folder: PathBuf,
    _owner_lock: File,
}

impl Raw {
    /// `None` while its owner lives.
    pub fn abandoned(folder: PathBuf) -> Option<Self> {
        let state = folder.join(STATE_FILE);
        // A folder without this file is being set up, and its owner is about to lock it.
        let lock = state.exists().then(|| runtime::try_lock(&folder))??;
        let subject = serde_json::from_slice(&fs::read(state).ok()?).ok()?;
        Some(Self {
            subject,
            observed: Timeline::default(),
            folder,
            _owner_lock: lock,
        })
    }

    pub fn samples_file(&self) -> PathBuf {
        self.folder.join("samples.jfr")
    }

    /// Where the daemon's agent writes.
    pub fn timeline_file(&self) -> PathBuf {
        self.folder.join("timeline")
    }

    pub fn save(&self) -> Result<()> {
        atomic::write(
            &self.folder.join(STATE_FILE),
            serde_json::to_vec(&self.subject)?,
        )
    }

    /// Stops the profiler, or waits for the file of a JVM that is going down.
    pub fn halt(&self, jattach: Option<&Path>) -> Result<()> {
        let (process, file) = (self.subject.process, self.samples_file());
        let stopped =
            Jvm::new(process, jattach).and_then(|jvm| match self.subject.details.backend {
                Some(Backend::AsyncProfiler) => async_profiler::stop(&jvm, &file),
                Some(Backend::Jfr) => flight_recorder::stop(&jvm),
                // The hook died while it was starting one of them.
                None if file.with_extension("jfc").exists() => flight_recorder::stop(&jvm),
                None => async_profiler::stop(&jvm, &file),
            });
        if stopped.is_ok() || has_exited(process) {
            Ok(())
        } else {
            stopped
        }
    }

    /// Puts an earlier recording of the same JVM in front. JFR files join end to end.
    pub fn continue_from(&mut self, earlier: Self) -> Result<()> {
        let mut joined = fs::OpenOptions::new()
            .append(true)
            .create(true)
            .open(earlier.samples_file())?;
        std::io::copy(&mut File::open(self.samples_file())?, &mut joined)?;
        joined.flush()?;
        fs::rename(earlier.samples_file(), self.samples_file())?;
        let (details, before) = (&mut self.subject.details, &earlier.subject.details);
        details.sampled_from = before.sampled_from;
        details.cpu_ms = details.cpu_ms.zip(before.cpu_ms).map(|(a, b)| a + b);
        self.observed
            .collections
            .splice(..0, earlier.observed.collections.iter().cloned());
        earlier.discard();
        Ok(())
    }

    /// Notes that the JVM's own profiling met gprof's, and names the setting that prevents it.
    pub fn note_clash(&mut self) {
        self.subject.details.notes.push(format!(
            "{CLASH}; if that failed or has extra events, gprof was the cause: {}",
            match self.subject.role {
                Role::Test | Role::Worker => "set forks = false in gprof.toml",
                _ => "set backend in gprof.toml to the other profiler",
            }
        ));
    }

    /// Says that no recovery is needed, though the files are still wanted.
    pub fn mark_stored(&self) {
        let _ = fs::remove_file(self.folder.join(STATE_FILE));
    }

    pub fn discard(self) {
        self.mark_stored();
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// Gives a JVM that may be going down the time to do so.
pub fn has_exited(process: Process) -> bool {
    let deadline = Instant::now() + EXIT_LIMIT;
    while process.is_alive() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    !process.is_alive()
}

pub struct Recorder {
    pub raw: Raw,
    jattach: Option<PathBuf>,
    collections: CollectionWatch,
    cpu_at_start: Option<Duration>,
    _jvm_lock: File,
}

impl Recorder {
    /// `patience` is for another recording of this JVM that may be just ending.
    pub fn start(profiler: &Profiler, mut subject: Subject, patience: Duration) -> Result<Self> {
        let process = subject.process;
        let jvm = Jvm::new(process, profiler.jattach())?;
        let jvm_lock = runtime::lock_jvm(process, "lock", patience)?.with_context(|| {
            format!(
                "JVM {} is being recorded for another build or sync",
                process.pid
            )
        })?;
        recovery::halt_profilers_in(process, profiler.jattach());

        subject.details.pid = Some(process.pid);
        subject.details.format = Some(formats::details::FORMAT);
        let (folder, lock) = runtime::claim_folder(FOLDER_PREFIX)?;
        let mut raw = Raw {
            subject,
            observed: Timeline::default(),
            folder,
            _owner_lock: lock,
        };
        let file = raw.samples_file();
        let collections = CollectionWatch::start(process);
        if let Err(error) = raw
            .save()
            .and_then(|()| profiler.start(&jvm, raw.subject.role, &file, &mut raw.subject.details))
        {
            // An answer that came too late may have left it running.
            match process.has_open(&file) || error.is::<crate::jvm::NoAnswer>() {
                true => drop(raw),
                false => raw.discard(),
            }
            return Err(error);
        }
        let details = &mut raw.subject.details;
        details.sampled_from = timestamp(now_ms());
        details.started = details.started.or(details.sampled_from);
        // The state that was saved before the start is enough for a recovery.
        let _ = raw.save();
        let jattach = profiler.jattach().map(Path::to_owned);
        Ok(Self {
            raw,
            jattach,
            collections,
            cpu_at_start: process.cpu_time(),
            _jvm_lock: jvm_lock,
        })
    }

    pub fn process(&self) -> Process {
        self.raw.subject.process
    }

    /// Fails if the profiler still runs. The recording is then left for the next build to recover.
    pub fn stop(mut self, end_ms: i64) -> Result<Raw> {
        let cpu = self.process().cpu_time().zip(self.cpu_at_start);
        let details = &mut self.raw.subject.details;
        details.cpu_ms = cpu.map(|(now, start)| now.saturating_sub(start).as_millis() as u64);
        details.wall_ms = details
            .start_ms()
            .map_or(0, |start| (end_ms - start).max(0) as u64);
        self.raw.observed = self.collections.finish();
        let _ = self.raw.save();
        let halted = self.raw.halt(self.jattach.as_deref());
        halted.context("the profiler did not stop; the next build recovers its recording")?;
        if self.raw.subject.details.backend == Some(Backend::Jfr)
            && own_profiler::shared_flight_recorder(&self.raw.samples_file())
        {
            self.raw.note_clash();
        }
        Ok(self.raw)
    }
}
