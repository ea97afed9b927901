//! What a profiler's own file yields: its samples, and bytes that are fit to publish.

use super::redact;
use crate::formats::{self, ReadOptions, Reading, Warning, secrets::Secrets};
use crate::jvm::asprof::Parameters;
use crate::model::details::{Backend, Details};
use crate::model::{Kind, Profile};
use memmap2::{MmapMut, MmapOptions};
use std::fs::File;
use std::path::Path;

/// Starts the note of a recording without samples.
pub const EMPTY: &str = "the profile is empty:";
const KILLED: &str = "the JVM was killed, or the disk was full";

#[derive(Default)]
pub struct ProfilerOutput {
    pub profile: Profile,
    /// What the recording's reader should know.
    pub notes: Vec<String>,
    /// The file without secrets, and the length of its whole chunks.
    cleaned: Option<(MmapMut, usize)>,
}

impl ProfilerOutput {
    pub fn of(file: &Path, details: &Details, secrets: &Secrets) -> Self {
        let Some((mut bytes, whole, reading)) = read(file, secrets) else {
            let notes = vec![format!(
                "{EMPTY} {KILLED}, before the profiler wrote its samples"
            )];
            return Self {
                notes,
                ..Self::default()
            };
        };
        let mut notes: Vec<_> = match whole < bytes.len() {
            true => vec![format!("the last samples are lost: {KILLED}")],
            false => reading.warnings.iter().map(Warning::to_string).collect(),
        };
        let profile = reading.profile;
        if kind(&profile).is_none() && !too_brief_for_a_sample(details) {
            let cause = match details.parameters.as_str() {
                "none" => "no Java code was caught running".into(),
                parameters => {
                    format!("`{parameters}` gave no CPU, wall, allocation or lock sample")
                }
            };
            notes.push(format!("{EMPTY} {cause} in {} ms", details.wall_ms));
        }
        notes.extend(shortfall(&profile, details));
        let scrubbed = formats::jfr::scrub(&mut bytes[..whole]).inspect_err(|error| {
            notes.push(format!(
                "the .jfr is left out, since it may hold secrets: {error:#}"
            ));
        });
        Self {
            profile,
            notes,
            cleaned: scrubbed.ok().map(|()| (bytes, whole)),
        }
    }

    pub fn jfr(&self) -> Option<&[u8]> {
        self.cleaned.as_ref().map(|(bytes, whole)| &bytes[..*whole])
    }

    /// Whether the profiler finished its file, as it does when a JVM exits in good order.
    pub fn is_whole(file: &Path) -> bool {
        read(file, &Secrets::default()).is_some_and(|(bytes, whole, _)| whole == bytes.len())
    }
}

/// A cache hit can end before any thread has run for a whole interval, and that is no fault.
fn too_brief_for_a_sample(details: &Details) -> bool {
    let cpu_ms = details.cpu_ms.unwrap_or(details.wall_ms);
    match details.backend {
        // It samples Java code only, and its own start counts as the process's CPU time.
        Some(Backend::Jfr) => cpu_ms < 1_500,
        _ => {
            let words: Vec<_> = details.parameters.split(' ').map(String::from).collect();
            let parameters = Parameters::parse(&words);
            cpu_ms < 400 && parameters.is_ok_and(|parameters| parameters.samples_cpu())
        }
    }
}

/// The kind of sample that goes in the `.collapsed` file. Native samples alone would show mostly idle threads.
pub fn kind(profile: &Profile) -> Option<Kind> {
    profile.kinds().find(|&kind| kind != Kind::Native)
}

fn read(file: &Path, secrets: &Secrets) -> Option<(MmapMut, usize, Reading)> {
    // SAFETY: the file is in a private folder, its profiler has stopped, and the mapping is a copy.
    let mut bytes = unsafe { MmapOptions::new().map_copy(&File::open(file).ok()?).ok()? };
    redact::blank_folders(&mut bytes);
    let parse = |bytes: &[u8]| formats::read_from(bytes, ReadOptions::default()).ok();
    let mut reading = parse(&bytes)?;
    if redact::mask_threads(&mut bytes, reading.profile.threads(), secrets) {
        reading = parse(&bytes)?;
    }
    let cut = |warning: &Warning| match warning {
        Warning::Cut { offset, .. } => Some(*offset as usize),
        _ => None,
    };
    let whole = reading.warnings.iter().find_map(cut).unwrap_or(bytes.len());
    (whole > 0).then_some((bytes, whole, reading))
}

/// A note if the samples hold much less CPU time than the process used. The kernel checks CPU
/// timers only on its ticks, and on a busy machine a thread can miss those.
/// Flight Recorder sees Java code only, so its samples can't be checked in this way.
fn shortfall(profile: &Profile, details: &Details) -> Option<String> {
    let timed = profile.measure(Kind::Cpu).interval_ns.is_some();
    let comparable = timed && details.backend == Some(Backend::AsyncProfiler);
    let used_ms = details.cpu_ms.filter(|&ms| comparable && ms >= 2_000)?;
    let percent = profile.weight(Kind::Cpu) / 10_000 / used_ms;
    (percent < 80).then(|| {
        format!("the samples hold only {percent}% of the CPU time that the process used; was the machine overloaded?")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_samples_are_a_fault_only_where_some_were_due() {
        for (backend, parameters, cpu_ms, is_fine) in [
            (Backend::AsyncProfiler, "-e ctimer -i 10ms -t", 50, true),
            (Backend::AsyncProfiler, "-e ctimer -i 10ms -t", 900, false),
            (Backend::AsyncProfiler, "--lock 100s -t", 50, false),
            (Backend::Jfr, "none", 900, true),
            (Backend::Jfr, "none", 5_000, false),
        ] {
            let details = Details {
                backend: Some(backend),
                parameters: parameters.into(),
                cpu_ms: Some(cpu_ms),
                ..Details::default()
            };
            assert_eq!(
                too_brief_for_a_sample(&details),
                is_fine,
                "{parameters} {cpu_ms}"
            );
        }
    }
}
