//! From a stopped recording to its files in `.profiles`.

use super::recorder::Raw;
use super::redact;
use crate::formats::{self, ReadOptions, Warning};
use crate::profile::details::{Backend, Details, Role};
use crate::profile::timeline::{OperationKind, Timeline};
use crate::profile::{Kind, Profile};
use crate::store::{Folder, Name, atomic};
use anyhow::Result;
use std::fs::{self, File, OpenOptions};
use std::path::Path;

/// Starts the note of a recording without samples.
pub const EMPTY: &str = "the profile is empty:";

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
        let mut notes = Vec::new();
        let raw = self.samples_file();
        let profile = self.read_samples(&mut notes);
        let kind = profile.as_ref().and_then(Profile::default_kind);
        let (collapsed, rest) = rayon::join(
            || {
                atomic::write_with(&folder.file(name, "collapsed"), |out| {
                    match profile.as_ref().zip(kind) {
                        Some((profile, kind)) => Ok(formats::collapsed::write(out, profile, kind)?),
                        None => Ok(()),
                    }
                })
            },
            || {
                match profile.is_some().then(|| scrubbed(&raw)) {
                    Some(Ok(bytes)) => atomic::write(&folder.file(name, "jfr"), &bytes[..])?,
                    Some(Err(error)) => notes.push(format!(
                        "the .jfr is left out, since it may hold secrets: {error:#}"
                    )),
                    None => {}
                }
                let timeline = self.timeline(&mut notes);
                atomic::write_with(&folder.file(name, "timeline"), |out| {
                    Ok(formats::timeline::write(&timeline, out)?)
                })
            },
        );
        collapsed.and(rest)?;

        let details = &mut self.subject.details;
        details.samples = Some(
            profile
                .as_ref()
                .zip(kind)
                .map_or(0, |(profile, kind)| profile.count(kind)),
        );
        if profile.is_some() && kind.is_none() {
            notes.push(format!("{EMPTY} nothing that gprof reads was sampled in {} ms; check async_profiler_parameters", details.wall_ms));
        }
        notes.extend(
            profile
                .as_ref()
                .and_then(|profile| shortfall(profile, details)),
        );
        notes.retain(|note| !details.notes.contains(note));
        details.notes.extend(notes);
        let shortener = redact::Shortener::new(&self.subject.project_root);
        details
            .notes
            .iter_mut()
            .chain(&mut details.missed)
            .for_each(|note| shortener.shorten(note));
        folder.write_details(name, details)
    }

    /// Also cuts the file back to its whole chunks.
    fn read_samples(&self, notes: &mut Vec<String>) -> Option<Profile> {
        let raw = self.samples_file();
        let is_jfr = raw.metadata().is_ok_and(|file| file.len() > 0);
        let reading = is_jfr
            .then(|| formats::read(&raw, ReadOptions::default()).ok())
            .flatten();
        let cut = reading
            .iter()
            .flat_map(|reading| &reading.warnings)
            .find_map(|warning| match warning {
                Warning::Cut { offset, .. } => Some(*offset),
                _ => None,
            });
        let Some(reading) = reading.filter(|_| cut != Some(0)) else {
            notes.push(format!("{EMPTY} the JVM was killed, or the disk was full, before the profiler wrote its samples"));
            return None;
        };
        match cut {
            Some(offset) => {
                let _ = OpenOptions::new()
                    .write(true)
                    .open(&raw)
                    .and_then(|file| file.set_len(offset));
                notes.push(
                    "the last samples are lost: the JVM was killed, or the disk was full".into(),
                );
            }
            None => notes.extend(reading.warnings.iter().map(Warning::to_string)),
        }
        Some(reading.profile)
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

/// The kernel looks at CPU timers only on its ticks, which a thread that fights for a core can miss.
/// Flight Recorder sees Java code only, so its samples can't be checked in this way.
fn shortfall(profile: &Profile, details: &Details) -> Option<String> {
    profile
        .measure(Kind::Cpu)
        .interval_ns
        .filter(|_| details.backend == Some(Backend::AsyncProfiler))?;
    let used_ms = details.cpu_ms.filter(|&ms| ms >= 2_000)?;
    let percent = profile.weight(Kind::Cpu) / 10_000 / used_ms;
    (percent < 80).then(|| format!("the samples hold only {percent}% of the CPU time that the process used; was the machine overloaded?"))
}

fn scrubbed(raw: &Path) -> Result<memmap2::MmapMut> {
    // SAFETY: the file is in a private folder, and its profiler has stopped. The mapping is a copy.
    let mut bytes = unsafe { memmap2::MmapOptions::new().map_copy(&File::open(raw)?)? };
    formats::jfr::scrub(&mut bytes)?;
    Ok(bytes)
}
