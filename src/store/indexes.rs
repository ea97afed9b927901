//! A recording's summary and source index, and what a build takes from those before it.
//!
//! The first release wrote neither file. For its recordings both are made when they are read.

use super::sources::{SourceIndexer, costly_lines};
use super::{Build, Folder, Name, Recording, atomic};
use crate::formats::{self, ReadOptions, indexes, secrets::Secrets};
use crate::model::details::{CacheState, Details, Role};
use crate::model::operation::{Operation, task_name};
use crate::model::recorded::{EarlierBuild, RecordedProcess};
use crate::model::sources::{Applied, Construct, Sources};
use crate::model::summary::Summary;
use crate::model::timeline::Timeline;
use anyhow::{Context, Result};
use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

/// With the build itself, enough to tell a habit from an accident.
const EARLIER_BUILDS: usize = 2;
/// A shorter build has no finding, so no line of its samples is quoted.
const LEAST_WALL_MS: u64 = 300;
/// Likewise for tests, whose recordings and sources Gradle would wait for.
const LEAST_TESTING_MS: u64 = 500;

/// What can be read for a build's source index before the build ends.
pub struct PendingIndex {
    indexer: SourceIndexer,
    /// For a configuration cache hit, which applies no script or plugin itself.
    earlier: Applied,
}

impl PendingIndex {
    fn finish(
        self,
        details: &Details,
        timeline: &Timeline,
        lines: &[(String, u32)],
        secrets: &Secrets,
    ) -> Sources {
        let applied = if is_hit(details) {
            self.earlier
        } else {
            Applied::default()
        };
        let mut sources = self.indexer.index(timeline, applied, lines, secrets);
        // Any string can look like a task's name, as in `task.password = 'x'`, so only real ones stay.
        let tasks = timeline.all(Operation::task).map(|(_, task)| &task.path);
        let refused = timeline.problems.iter().flat_map(|one| &one.task);
        let names: HashSet<_> = tasks.chain(refused).map(|path| task_name(path)).collect();
        let classes = timeline
            .all(Operation::task)
            .filter_map(|(_, task)| task.simple_class());
        let classes: HashSet<_> = classes.collect();
        for file in sources.files.values_mut() {
            file.declarations.retain(|found| match &found.0 {
                Construct::Task(name) | Construct::Configured(name) => names.contains(&**name),
                Construct::ConfiguredType(name) => classes.contains(&**name),
                _ => true,
            });
        }
        sources
    }
}

fn is_hit(details: &Details) -> bool {
    details.configuration_cache == Some(CacheState::Hit)
}

impl Folder {
    /// The builds of the same tasks below this number, latest first.
    fn builds_like(&self, own: &Details, number: u32) -> impl Iterator<Item = Build> {
        self.builds_before(number).filter(move |other| {
            let details = other.details();
            (details.kind, &details.tasks, &details.project) == (own.kind, &own.tasks, &own.project)
        })
    }

    pub(super) fn earlier_builds(
        &self,
        build: &Build,
        notes: &mut Vec<String>,
    ) -> Vec<EarlierBuild> {
        let builds = self
            .builds_like(build.details(), build.number)
            .take(EARLIER_BUILDS);
        let summarise = |other: Build| EarlierBuild {
            summary: other.recordings[0].summary(notes),
            details: other.details().clone(),
        };
        builds.map(summarise).collect()
    }

    /// Starts the index of a build in `root`. `number` may be any that is above the earlier builds'.
    pub fn start_index(&self, root: &Path, details: &Details, number: u32) -> PendingIndex {
        let index_of = |build: Build| {
            let daemon = &build.recordings[0];
            daemon
                .index("sources", indexes::read_sources)
                .ok()
                .flatten()
                .or_else(|| {
                    let mut sources = Sources::default();
                    (!is_hit(&daemon.details)).then(|| {
                        sources
                            .applied
                            .add(&daemon.timeline(&mut Vec::new()).unwrap_or_default())
                    })?;
                    Some(sources)
                })
        };
        let earlier = self
            .builds_like(details, number)
            .find_map(index_of)
            .unwrap_or_default();
        let mut indexer = SourceIndexer::new(root);
        indexer.read_ahead(&earlier);
        PendingIndex {
            indexer,
            earlier: earlier.applied,
        }
    }

    /// Writes a daemon's summary and source index. Its build's workers are stored by now.
    pub fn write_indexes(
        &self,
        name: Name,
        details: &Details,
        timeline: Timeline,
        samples: &Path,
        index: PendingIndex,
        secrets: &Secrets,
    ) -> Result<()> {
        let summary = Summary::of(&timeline);
        atomic::write_with(&self.file(name, "summary"), |out| {
            indexes::write_summary(summary, out)
        })?;
        let is_long = details.wall_ms >= LEAST_WALL_MS;
        let reading = is_long.then(|| formats::read(samples, ReadOptions::EVERYTHING).ok());
        let profile = reading
            .flatten()
            .map(|reading| reading.profile)
            .unwrap_or_default();
        let daemon = RecordedProcess::new(Role::Daemon, details.clone(), profile, timeline);
        let mut lines = costly_lines(&daemon);
        let build = is_long
            .then(|| self.build(name.number, &mut Vec::new()).ok())
            .flatten()
            .flatten();
        for worker in build.iter().flat_map(|build| build.of_role(Role::Worker)) {
            lines.extend(costly_lines(&worker.load().0));
        }
        let root = index.indexer.root().to_owned();
        let mut sources = index.finish(details, &daemon.timeline, &lines, secrets);
        let testing_ms: u64 = (daemon
            .timeline
            .all(Operation::test_process)
            .map(|(one, _)| one.wall_ms()))
        .sum();
        if let Some(build) = build.filter(|_| testing_ms >= LEAST_TESTING_MS) {
            let jvms = Vec::from_iter(build.of_role(Role::Test).map(|jvm| jvm.load().0));
            super::tested_code::add(&mut sources, &root, &daemon.timeline, &jvms, secrets);
        }
        atomic::write_with(&self.file(name, "sources"), |out| {
            indexes::write_sources(&sources, out)
        })
    }

    /// The indexes of the build's daemons as one. `processes` are its recordings, loaded.
    pub(super) fn sources(
        &self,
        build: &Build,
        root: &Path,
        processes: &mut [RecordedProcess],
    ) -> Sources {
        let (mut all, secrets) = (Sources::default(), Secrets::of_project(root, None));
        for (at, daemon) in build.of_role(Role::Daemon).enumerate() {
            let stored = daemon
                .index("sources", indexes::read_sources)
                .unwrap_or_else(|error| {
                    processes[at].details.notes.push(format!(
                        "{error:#}, so lines are read from the project as it is now"
                    ));
                    None
                });
            all.add(stored.unwrap_or_else(|| {
                let lines: Vec<_> = processes.iter().flat_map(costly_lines).collect();
                (self.start_index(root, &daemon.details, build.number)).finish(
                    &daemon.details,
                    &processes[at].timeline,
                    &lines,
                    &secrets,
                )
            }));
        }
        // A value may have been unknown when its line was stored.
        let lines = (all.files.values_mut()).flat_map(|file| file.lines.values_mut());
        lines.flatten().for_each(|line| *line = secrets.mask(line));
        all
    }
}

impl Recording {
    pub(super) fn summary(&self, notes: &mut Vec<String>) -> Summary {
        let error = match self.index("summary", indexes::read_summary) {
            Ok(Some(summary)) => return summary,
            other => other.err(),
        };
        let timeline = self.timeline(&mut Vec::new());
        if let (Some(error), None) = (error, &timeline) {
            notes.push(format!("{error:#}, so work that repeats may go unnoticed"));
        }
        Summary::of(&timeline.unwrap_or_default())
    }

    /// Reads its file with this extension, if it has one.
    pub(super) fn index<T>(
        &self,
        extension: &str,
        read: fn(File) -> Result<T>,
    ) -> Result<Option<T>> {
        let path = self.path(extension);
        let found = path.is_file().then(|| read(File::open(&path)?));
        found
            .transpose()
            .with_context(|| path.display().to_string())
    }
}
