//! One JVM's recording, from start to stop. All that a recovery needs is on disk before it starts.

use super::collections::CollectionWatch;
use super::pending::{PendingRecording, Target};
use super::profiler::Profiler;
use super::test_waits::TestWaitWatch;
use super::{now_ms, recovery, runtime, timestamp};
use crate::formats;
use crate::jvm::{Jvm, own_profiler};
use crate::model::details::{Backend, Role};
use crate::platform::process::OsProcess;
use anyhow::{Context, Result};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub struct Recorder {
    pub pending: PendingRecording,
    jattach: Option<PathBuf>,
    collections: CollectionWatch,
    test_waits: Option<TestWaitWatch>,
    cpu_at_start: Option<Duration>,
    _jvm_lock: File,
}

impl Recorder {
    /// Waits up to `lock_timeout` for an earlier recording of this JVM to end.
    pub fn start(profiler: &Profiler, mut target: Target, lock_timeout: Duration) -> Result<Self> {
        let process = target.process;
        let jvm = Jvm::new(process, profiler.jattach())?;
        let jvm_lock = runtime::lock_jvm(process, "lock", lock_timeout)?.with_context(|| {
            format!(
                "JVM {} is being recorded for another build or sync",
                process.pid
            )
        })?;
        recovery::stop_profilers_in(process, profiler.jattach());

        target.details.pid = Some(process.pid);
        target.details.format = Some(formats::details::FORMAT);
        let mut pending = PendingRecording::new(target)?;
        let file = pending.samples_file();
        let collections = CollectionWatch::start(process);
        if let Err(error) = pending.save().and_then(|()| {
            profiler.start(
                &jvm,
                pending.target.role,
                &file,
                &mut pending.target.details,
            )
        }) {
            // If the profiler may be running after all, its folder stays for a later recovery.
            match process.has_open(&file) || error.is::<crate::jvm::NoAnswer>() {
                true => drop(pending),
                false => pending.discard(),
            }
            return Err(error);
        }
        let details = &mut pending.target.details;
        tracing::info!(pid = process.pid, role = ?pending.target.role, backend = ?details.backend, "profiler started");
        details.sampled_from = timestamp(now_ms());
        details.started = details.started.or(details.sampled_from);
        // The state that was saved before the start is enough for a recovery.
        let _ = pending.save();
        let test_waits = (pending.target.role == Role::Test)
            .then(|| TestWaitWatch::start(process))
            .flatten();
        let jattach = profiler.jattach().map(Path::to_owned);
        Ok(Self {
            pending,
            jattach,
            collections,
            test_waits,
            cpu_at_start: process.cpu_time(),
            _jvm_lock: jvm_lock,
        })
    }

    /// Notes what the JVM has used so far, which can't be asked once it has exited.
    pub fn note_usage(&mut self) {
        let (process, details) = (self.process(), &mut self.pending.target.details);
        let resident_bytes = process.usage().and_then(|usage| usage.resident_bytes);
        details.peak_rss_bytes = details.peak_rss_bytes.max(resident_bytes);
    }

    pub fn process(&self) -> OsProcess {
        self.pending.target.process
    }

    /// Fails if the profiler still runs. The recording is then left for the next build to recover.
    pub fn stop(mut self, end_ms: i64) -> Result<PendingRecording> {
        let cpu = self.process().cpu_time().zip(self.cpu_at_start);
        let details = &mut self.pending.target.details;
        details.cpu_ms = cpu.map(|(now, start)| now.saturating_sub(start).as_millis() as u64);
        details.wall_ms = details
            .start_ms()
            .map_or(0, |start| (end_ms - start).max(0) as u64);
        tracing::info!(
            pid = details.pid,
            cpu_ms = details.cpu_ms,
            "stopping the profiler"
        );
        self.pending.observed = self.collections.finish();
        if let Some(watch) = self.test_waits.take() {
            watch.finish(&mut self.pending.observed);
        }
        let _ = self.pending.save();
        let halted = self.pending.stop_profiler(self.jattach.as_deref());
        halted.context("the profiler did not stop; the next build recovers its recording")?;
        if self.pending.target.details.backend == Some(Backend::Jfr)
            && own_profiler::shared_flight_recorder(&self.pending.samples_file())
        {
            self.pending.note_clash();
        }
        Ok(self.pending)
    }
}
