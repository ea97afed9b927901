//! From a stopped recording to its files in `.profiles`.

use super::harvest::{self, Harvest};
use super::recorder::Raw;
use super::redact;
use crate::formats;
use crate::profile::Kind;
use crate::profile::details::Role;
use crate::profile::timeline::{OperationKind, Timeline};
use crate::store::{Folder, Name, atomic};
use anyhow::Result;
use std::fs::{self, File};

impl Raw {
    /// Writes its files, `.details` last. If that fails, none of them stays.
    pub fn publish(&mut self, number: u32) -> Result<()> {
        let folder = Folder::new(&self.subject.output);
        let name = Name {
            number,
            role: self.subject.role,
            suffix: self.subject.suffix,
        };
        folder.prepare()?;
        let result = self.write_files(&folder, name);
        if result.is_ok() {
            self.mark_stored();
        } else if !folder.file(name, "details").exists() {
            for extension in ["collapsed", "jfr", "timeline"] {
                let _ = fs::remove_file(folder.file(name, extension));
            }
        }
        result
    }

    /// Counts the suffix up until no stored recording of this build has its name.
    pub fn take_free_name(&mut self, number: u32) {
        let (folder, role) = (Folder::new(&self.subject.output), self.subject.role);
        let suffix = &mut self.subject.suffix;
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

    fn write_files(&mut self, folder: &Folder, name: Name) -> Result<()> {
        let harvest = Harvest::of(&self.samples_file(), &self.subject.details);
        let (profile, mut notes) = (&harvest.profile, harvest.notes.clone());
        let kind = harvest::kind(profile).unwrap_or(Kind::Cpu);
        atomic::write_with(&folder.file(name, "collapsed"), |out| {
            Ok(formats::collapsed::write(out, profile, kind)?)
        })?;
        if let Some(bytes) = harvest.jfr() {
            atomic::write(&folder.file(name, "jfr"), bytes)?;
        }
        let timeline = self.timeline(&mut notes);
        atomic::write_with(&folder.file(name, "timeline"), |out| {
            Ok(formats::timeline::write(&timeline, out)?)
        })?;

        let details = &mut self.subject.details;
        details.samples = Some(profile.count(kind));
        details.notes.extend(notes);
        let shortener = redact::Shortener::new(&self.subject.project_root);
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
        let Some((mut timeline, _)) = inside.filter(|_| self.subject.role == Role::Daemon) else {
            return self.observed.clone();
        };
        if timeline.complete
            && timeline
                .operations
                .iter()
                .all(|one| one.kind == OperationKind::Profiler)
        {
            notes.push("Gradle's internal operations could not be followed, so the timeline has no phases or tasks".into());
        }
        timeline.process = self.observed.process.clone();
        timeline.collections = self.observed.collections.clone();
        redact::Shortener::new(&self.subject.project_root).shorten_timeline(&mut timeline);
        timeline
    }
}
