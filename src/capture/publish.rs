//! From a stopped recording to its files in `.profiles`.

use super::pending::PendingRecording;
use super::profiler_output::{self, ProfilerOutput};
use super::redact;
use crate::formats;
use crate::profile::Kind;
use crate::profile::details::Role;
use crate::profile::timeline::Timeline;
use crate::store::{Folder, Name, PendingIndex, atomic};
use anyhow::Result;
use std::fs::{self, File};

impl PendingRecording {
    /// Writes its files, `.details` last. If that fails, none of them stays.
    pub fn publish(&mut self, number: u32) -> Result<()> {
        self.publish_with(number, None)
    }

    /// As `publish`, for a daemon whose source index was started while its build ran.
    pub fn publish_with(&mut self, number: u32, index: Option<PendingIndex>) -> Result<()> {
        let folder = Folder::new(&self.target.output);
        let name = Name {
            number,
            role: self.target.role,
            suffix: self.target.suffix,
        };
        folder.prepare()?;
        let result = self.write_files(&folder, name, index);
        if result.is_ok() {
            self.mark_stored();
        } else if !folder.file(name, "details").exists() {
            for extension in ["collapsed", "jfr", "timeline", "summary", "sources"] {
                let _ = fs::remove_file(folder.file(name, extension));
            }
        }
        result
    }

    /// Counts the suffix up until no stored recording of this build has its name.
    pub fn take_free_name(&mut self, number: u32) {
        let (folder, role) = (Folder::new(&self.target.output), self.target.role);
        let suffix = &mut self.target.suffix;
        while folder
            .file(
                Name {
                    number,
                    role,
                    suffix: *suffix,
                },
                "details",
            )
            .exists()
        {
            *suffix = Some(suffix.unwrap_or(1) + 1);
        }
    }

    fn write_files(
        &mut self,
        folder: &Folder,
        name: Name,
        index: Option<PendingIndex>,
    ) -> Result<()> {
        let (samples, details, mut notes) = (self.samples_file(), &self.target.details, Vec::new());
        let write_samples = || -> Result<_> {
            let output = ProfilerOutput::of(&samples, details);
            let kind = profiler_output::kind(&output.profile).unwrap_or(Kind::Cpu);
            atomic::write_with(&folder.file(name, "collapsed"), |out| {
                Ok(formats::collapsed::write(out, &output.profile, kind)?)
            })?;
            if let Some(bytes) = output.jfr() {
                atomic::write(&folder.file(name, "jfr"), bytes)?;
            }
            Ok((output.profile.count(kind), output.notes))
        };
        let write_timeline = || -> Result<()> {
            let timeline = self.timeline(&mut notes);
            atomic::write_with(&folder.file(name, "timeline"), |out| {
                Ok(formats::timeline::write(&timeline, out)?)
            })?;
            if name.role != Role::Daemon {
                return Ok(());
            }
            let index = index.unwrap_or_else(|| {
                folder.start_index(&self.target.project_root, details, name.number)
            });
            folder.write_indexes(name, details, timeline, &samples, index)
        };
        // Gradle waits for both.
        let (sampled, written) = rayon::join(write_samples, write_timeline);
        let (count, sample_notes) = written.and(sampled)?;

        let details = &mut self.target.details;
        details.samples = Some(count);
        details.notes.extend(sample_notes.into_iter().chain(notes));
        let shortener = redact::Shortener::new(&self.target.project_root);
        for sentence in details.notes.iter_mut().chain(&mut details.missed) {
            shortener.shorten(sentence);
        }
        folder.write_details(name, details)
    }

    /// What the agent wrote inside the JVM, with what was seen from outside.
    fn timeline(&self, notes: &mut Vec<String>) -> Timeline {
        let inside = File::open(self.timeline_file())
            .ok()
            .and_then(|file| formats::timeline::read(file).ok());
        let Some((mut timeline, _)) = inside.filter(|_| self.target.role == Role::Daemon) else {
            return self.observed.clone();
        };
        if timeline.complete && !timeline.has_operations() {
            notes.push("Gradle's internal operations could not be followed, so the timeline has no phases or tasks".into());
        }
        timeline.jvm = self.observed.jvm.clone();
        timeline.collections = self.observed.collections.clone();
        redact::Shortener::new(&self.target.project_root).shorten_timeline(&mut timeline);
        timeline
    }
}
