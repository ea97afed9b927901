//! The files of a recording in progress, with all that another process needs to recover it.

use super::{redact, runtime};
use crate::formats::{self, secrets::Secrets};
use crate::jvm::{Jvm, async_profiler, flight_recorder};
use crate::model::details::{Backend, Details, Role};
use crate::model::timeline::Timeline;
use crate::platform::process::OsProcess;
use crate::platform::{files, wait_until};
use crate::store::atomic;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const FOLDER_PREFIX: &str = "recording-";
const STATE_FILE: &str = "state.json";
/// How long a JVM that is going down gets to finish its file.
const EXIT_LIMIT: Duration = Duration::from_secs(3);

/// Starts the note of a recording during which the JVM used the same profiler itself.
pub const CLASH: &str = "this JVM used a profiler of its own while gprof recorded it";

/// Which JVM is recorded, and where its files will go. It is saved as JSON, which a later version
/// of gprof must be able to read.
#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    pub process: OsProcess,
    pub role: Role,
    /// The same for all JVMs of one build.
    pub group: String,
    pub project_root: PathBuf,
    pub gradle_home: Option<PathBuf>,
    pub output: PathBuf,
    /// Set where the build's number is known before its end, as in a sync.
    pub number: Option<u32>,
    pub suffix: Option<u32>,
    pub details: Details,
}

impl Target {
    /// Those that can be known without the build's command line.
    pub fn secrets(&self) -> Secrets {
        Secrets::of_project(&self.project_root, self.gradle_home.as_deref())
    }
}

/// A recording that is not stored yet, in a folder of its own in the runtime folder.
pub struct PendingRecording {
    pub target: Target,
    /// Collections and limits, read from the JVM's counters.
    pub observed: Timeline,
    /// What the agent wrote, if that has been read already.
    pub inside: Option<Timeline>,
    folder: PathBuf,
    _owner_lock: File,
}

impl PendingRecording {
    pub fn new(target: Target) -> Result<Self> {
        let (folder, lock) = runtime::create_locked_folder(FOLDER_PREFIX)?;
        Ok(Self {
            target,
            observed: Timeline::default(),
            inside: None,
            folder,
            _owner_lock: lock,
        })
    }

    /// `None` while the process that records is still running.
    pub fn abandoned(folder: PathBuf) -> Option<Self> {
        let state = folder.join(STATE_FILE);
        // A folder without this file is being set up, and its owner is about to lock it.
        let lock = state.exists().then(|| files::try_lock(&folder))??;
        let target = serde_json::from_slice(&fs::read(state).ok()?).ok()?;
        Some(Self {
            target,
            observed: Timeline::default(),
            inside: None,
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

    pub fn fingerprints_file(&self) -> PathBuf {
        self.folder.join("fingerprints")
    }

    pub fn save(&self) -> Result<()> {
        atomic::write(
            &self.folder.join(STATE_FILE),
            serde_json::to_vec(&self.target)?,
        )
    }

    /// Stops the profiler, or waits for the file of a JVM that is going down.
    pub fn stop_profiler(&self, jattach: Option<&Path>) -> Result<()> {
        let (process, file) = (self.target.process, self.samples_file());
        let stopped =
            Jvm::new(process, jattach).and_then(|jvm| match self.target.details.backend {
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
        let (details, before) = (&mut self.target.details, &earlier.target.details);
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
        self.target.details.notes.push(format!(
            "{CLASH}; if that failed or has extra events, gprof was the cause: {}",
            match self.target.role {
                Role::Test | Role::Worker => "set forks = false in gprof.toml",
                _ => "set backend in gprof.toml to the other profiler",
            }
        ));
    }

    /// Keeps the files, but stops a later build from recovering them.
    pub fn mark_stored(&self) {
        let _ = fs::remove_file(self.folder.join(STATE_FILE));
    }

    pub fn discard(self) {
        self.mark_stored();
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// Gives a JVM that may be going down the time to do so.
pub fn has_exited(process: OsProcess) -> bool {
    wait_until(EXIT_LIMIT, || !process.is_alive())
}

pub fn read_timeline(file: &Path, secrets: &Secrets) -> Option<Timeline> {
    redact::mask_records(file, secrets).ok()?;
    Some(formats::timeline::read(File::open(file).ok()?).ok()?.0)
}
