//! Deleting old builds, and nothing else.

use super::fingerprints::UsedParts;
use super::parts::Id;
use super::{Build, Folder, Name, Recording, atomic};
use crate::model::history::Experiment;
use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

/// A partial file this old is no longer being written, and is deleted.
const ABANDONED: Duration = Duration::from_secs(3600);

/// Beside a build, only this much of the history's end is searched for a build's summary.
const RECENT_BYTES: u64 = 1 << 20;

/// Starting to summarise costs more than a short build's summary, so this many builds wait for each other.
const BATCH: usize = 8;

/// How many unlabelled builds stay, and within how many bytes, their fingerprints included. Zero
/// lifts a limit.
#[derive(Clone, Copy)]
pub struct Limits {
    pub count: usize,
    pub bytes: u64,
}

impl Limits {
    fn are_below(self, builds: usize, bytes: u64) -> bool {
        self.count > 0 && builds > self.count || self.bytes > 0 && bytes > self.bytes
    }

    /// A summary is best made while the builds before it are still there.
    fn are_near(self, builds: usize, bytes: u64) -> bool {
        self.are_below(2 * builds + 1, bytes.saturating_mul(2))
    }
}

/// What retention needs to know of a folder. It is read while a build runs, so that Gradle then
/// waits only for the deleting.
pub struct Retention {
    folder: Folder,
    limits: Limits,
    /// The names of the `.details` files that were there.
    seen: Vec<String>,
    /// Those that may be deleted, oldest first, each with its size.
    builds: Vec<(Build, u64)>,
    /// These two are read only near a limit.
    summarised: HashSet<u32>,
    parts: UsedParts,
}

/// Only builds whose details say that gprof wrote them are ever deleted. A label keeps a build,
/// but a scenario's runs only while they are what their label stands for.
fn disposable(mut builds: Vec<Build>) -> Vec<Build> {
    let benchmark = |one: &Build| Some((one.label()?.to_owned(), one.details().benchmark));
    let latest = HashMap::from_iter(builds.iter().filter_map(benchmark));
    builds.retain(|build| {
        let is_superseded = |(label, own)| is_scenarios(build) && latest[&label] != own;
        benchmark(build).is_none_or(is_superseded)
            && (build.recordings.iter()).all(|one| one.details.format.is_some())
    });
    builds
}

fn is_scenarios(build: &Build) -> bool {
    build.experiment() == Some(Experiment::Scenario)
}

fn with_size(build: Build) -> (Build, u64) {
    let bytes = build.size_bytes();
    (build, bytes)
}

impl Retention {
    pub fn survey(folder: &Folder, limits: Limits) -> Result<Self> {
        Self::reading(folder, limits, RECENT_BYTES)
    }

    /// As `survey`, where there is time to search the whole history.
    pub fn survey_all(folder: &Folder, limits: Limits) -> Result<Self> {
        Self::reading(folder, limits, u64::MAX)
    }

    fn reading(folder: &Folder, limits: Limits, history_bytes: u64) -> Result<Self> {
        let mut seen = folder.file_names()?;
        seen.retain(|name| name.ends_with(".details"));
        let builds = disposable(folder.builds(&mut Vec::new())?);
        let mut survey = Self {
            folder: folder.clone(),
            limits,
            seen,
            builds: builds.iter().cloned().map(with_size).collect(),
            summarised: HashSet::default(),
            parts: UsedParts::default(),
        };
        if limits.are_near(builds.len(), survey.bytes_with(&folder.parts().sizes())) {
            survey.summarised = builds.iter().map(|build| build.number).collect();
            let lacking = (folder.unsummarised(builds, history_bytes))
                .context("old builds stay until they can be summarised")?;
            (lacking.iter()).for_each(|build| _ = survey.summarised.remove(&build.number));
            survey.parts.read_ahead(folder)?;
        }
        Ok(survey)
    }

    /// No less than the builds take: some of the parts may be only labelled builds'.
    fn bytes_with(&self, parts: &HashMap<Id, u64>) -> u64 {
        let builds = self.builds.iter().map(|(_, bytes)| bytes);
        builds.chain(parts.values()).sum()
    }

    /// Deletes the builds beyond the limits that have a summary, but never the newest. `stored` is
    /// the build that has been added since the survey. Returns whether summaries are due.
    pub fn apply(mut self, stored: Option<u32>) -> Result<bool> {
        let names = self.folder.file_names()?;
        let is_older = |name: &&String| {
            name.ends_with(".details")
                && Name::parse(name).is_none_or(|name| Some(name.number) != stored)
        };
        if let Some(number) = stored {
            let is_newest = self
                .builds
                .last()
                .is_none_or(|(last, _)| last.number < number);
            if !is_newest || !names.iter().filter(is_older).eq(&self.seen) {
                return Self::survey(&self.folder, self.limits)?.apply(None);
            }
            let new = disposable(Vec::from_iter(self.folder.build(number, &mut Vec::new())?));
            self.builds.extend(new.into_iter().map(with_size));
        }
        let mut part_sizes = self.folder.parts().sizes();
        let most_bytes = self.bytes_with(&part_sizes);
        let newest = self.builds.last().map(|(build, _)| build.number);
        // What scenarios leave behind gets only the room that the user's own builds don't need.
        self.builds.sort_by_key(|(build, _)| !is_scenarios(build));
        let (mut total, mut has_deleted, mut lacking, mut is_urgent) = (0, false, 0, false);
        for (newer, (build, bytes)) in self.builds.iter().rev().enumerate() {
            total += bytes;
            if self.limits.are_below(0, most_bytes) {
                // A part counts for the last build to go that has it.
                let own = self.parts.of_build(build).into_iter();
                total += own.filter_map(|id| part_sizes.remove(&id)).sum::<u64>();
            }
            if !self.summarised.contains(&build.number) {
                lacking += 1;
                is_urgent |= self.limits.are_near(newer + 1, total);
            }
            if newer > 0
                && Some(build.number) != newest
                && self.limits.are_below(newer + 1, total)
                && self.summarised.contains(&build.number)
                && has_no_new_label(build)
            {
                let mut files = build.recordings.iter().flat_map(Recording::files);
                files.try_for_each(|file| remove(&file))?;
                has_deleted = true;
            }
        }
        if has_deleted {
            self.folder.drop_unused_fingerprints(self.parts)?;
        }
        for name in names
            .iter()
            .filter(|n| n.starts_with(atomic::PARTIAL_PREFIX))
        {
            let path = self.folder.path().join(name);
            if crate::platform::files::age(&path) > Some(ABANDONED) {
                remove(&path)?;
            }
        }
        Ok(self.limits.are_near(self.builds.len(), most_bytes) && (is_urgent || lacking >= BATCH))
    }
}

/// It may have got a label since the survey.
fn has_no_new_label(build: &Build) -> bool {
    (build.recordings.iter()).all(|one| {
        Recording::open(one.name, one.path("details"))
            .is_ok_and(|now| now.details.label == one.details.label)
    })
}

/// Another process may have been quicker.
pub(super) fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("can't delete {}", path.display())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Build 1 is the predecessor's, 2 is labelled, and 3 to 6 hold 1,000 bytes of samples each.
    /// The survey is made before build 6 is stored, and `meanwhile` follows it.
    fn left_after(count: usize, bytes: u64, meanwhile: impl Fn(&Path)) -> Vec<u32> {
        let temporary = tempfile::tempdir().unwrap();
        let write =
            |name: String, text: &str| fs::write(temporary.path().join(name), text).unwrap();
        let store = |number: usize| {
            let keys = ["", "Format: 1\nLabel: base", "Format: 1"][(number - 1).min(2)];
            let details = format!("Gradle finished in 1 milliseconds\n{keys}");
            write(format!("gradle-profile-{number}.details"), &details);
            write(
                format!("gradle-profile-{number}.collapsed"),
                &"x".repeat(1000),
            );
        };
        (1..=5).for_each(store);
        write("gradle-profile-3.svg".into(), "the user's own");
        let folder = Folder::new(temporary.path());
        let retention = Retention::survey(&folder, Limits { count, bytes }).unwrap();
        meanwhile(folder.path());
        store(6);
        retention.apply(Some(6)).unwrap();
        assert!(temporary.path().join("gradle-profile-3.svg").exists());
        let builds = folder.builds(&mut Vec::new()).unwrap();
        assert_eq!(folder.profile_files().unwrap().len(), builds.len());
        builds.iter().map(|build| build.number).collect()
    }

    #[test]
    fn limits_spare_labelled_foreign_and_newest_builds() {
        assert_eq!(left_after(0, 0, |_| ()), [1, 2, 3, 4, 5, 6]);
        assert_eq!(left_after(2, 0, |_| ()), [1, 2, 5, 6]);
        assert_eq!(left_after(0, 3500, |_| ()), [1, 2, 4, 5, 6]);
        assert_eq!(left_after(100, 1, |_| ()), [1, 2, 6]);
    }

    #[test]
    fn summaries_are_due_in_batches_and_well_before_a_build_goes() {
        let due_at = |count| {
            let temporary = tempfile::tempdir().unwrap();
            let folder = Folder::new(temporary.path());
            let mut due = Vec::new();
            for number in 1..=36 {
                store(
                    &folder,
                    &format!("Started: 2026-01-01T00:00:{number:02}Z"),
                    &[],
                );
                if Retention::survey(&folder, Limits { count, bytes: 0 })
                    .unwrap()
                    .apply(None)
                    .unwrap()
                {
                    due.push(number);
                    let builds = folder.builds(&mut Vec::new()).unwrap();
                    let mut history = folder.history_writer().unwrap();
                    for build in folder.unsummarised(builds, u64::MAX).unwrap() {
                        history.append(&build.bare_summary().unwrap()).unwrap();
                    }
                }
            }
            due
        };
        assert_eq!(due_at(40), [20, 28, 36]);
        assert_eq!(due_at(12), [6, 12, 18, 24, 30, 36]);
    }

    #[test]
    fn what_changes_during_the_build_counts() {
        let label = |folder: &Path| {
            let details = "Gradle finished in 1 milliseconds\nFormat: 1\nLabel: late";
            fs::write(folder.join("gradle-profile-3.details"), details).unwrap();
        };
        assert_eq!(left_after(2, 0, label), [1, 2, 3, 5, 6]);
        let delete = |folder: &Path| {
            for extension in ["details", "collapsed"] {
                fs::remove_file(folder.join("gradle-profile-5").with_extension(extension)).unwrap();
            }
        };
        assert_eq!(left_after(2, 0, delete), [1, 2, 4, 6]);
    }

    /// Stores a build with these details, and with a part of 10 kB for each of `parts`.
    fn store(folder: &Folder, details: &str, parts: &[u64]) -> Build {
        let number = folder.reserve_number().unwrap();
        let name = Name::parse(&format!("gradle-profile-{number}")).unwrap();
        let ids = Vec::from_iter(parts.iter().map(|id| format!("{id:016x}")));
        let lines = ids
            .iter()
            .map(|id| format!("{id}\t{}\n", "x".repeat(10_000)));
        let index = serde_json::json!({ "parts": ids });
        let from_agent = folder.path().join("from-agent");
        fs::write(
            &from_agent,
            format!("{}index\t{index}", String::from_iter(lines)),
        )
        .unwrap();
        folder.write_fingerprints(name, &from_agent).unwrap();
        let details = format!("Gradle finished in 1 milliseconds\nFormat: 1\n{details}");
        fs::write(folder.file(name, "details"), details).unwrap();
        folder.build(number, &mut Vec::new()).unwrap().unwrap()
    }

    fn retained(folder: &Folder, count: usize, bytes: u64) -> Vec<u32> {
        let survey = Retention::survey_all(folder, Limits { count, bytes });
        survey.unwrap().apply(None).unwrap();
        let builds = folder.builds(&mut Vec::new()).unwrap();
        builds.iter().map(|build| build.number).collect()
    }

    #[test]
    fn fingerprints_count_once_towards_the_size_and_go_with_their_last_build() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = Folder::new(temporary.path());
        store(&folder, "Label: base", &[7, 8, 9]);
        (1..=4).for_each(|own| _ = store(&folder, "", &[0, own]));
        assert_eq!(retained(&folder, 0, 55_000), [1, 2, 3, 4, 5]);
        assert_eq!(retained(&folder, 0, 35_000), [1, 4, 5]);
        let left = folder.parts().read((0..10).collect()).into_keys();
        assert_eq!(Vec::from_iter(left), [0, 3, 4, 7, 8, 9]);
    }

    #[test]
    fn of_adopted_scenario_runs_the_latest_benchmark_stays_and_the_rest_goes_first() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = Folder::new(temporary.path().join("own"));
        for details in [
            "Label: main\nBenchmark: 1",
            "Label: main\nBenchmark: 2",
            "",
            "",
        ] {
            store(&folder, details, &[]);
        }
        for round in [1, 2] {
            let private = Folder::new(temporary.path().join(round.to_string()));
            for details in ["Warm-up: true", "Label: abi", "Label: abi"] {
                let details = format!("Scenario: abi\nBenchmark: 1\n{details}");
                let adopted = folder.adopt(&store(&private, &details, &[round])).unwrap();
                assert_eq!(adopted.details().benchmark, Some(2 + 3 * round as u32));
            }
            assert!(private.builds(&mut Vec::new()).unwrap().is_empty());
        }
        assert_eq!(retained(&folder, 4, 0), [1, 2, 3, 4, 7, 8, 9, 10]);
        store(&folder, "", &[]);
        assert_eq!(retained(&folder, 3, 0), [1, 2, 3, 4, 9, 10, 11]);
        let left = folder.parts().read((0..10).collect()).into_keys();
        assert_eq!(Vec::from_iter(left), [2]);
    }
}
