//! From a stored build or a bare file to the whole of it in memory.

use super::{Build, Folder, Recording, Selection, sources};
use crate::formats::{self, ReadOptions, Source, archive, collapsed, unpack};
use crate::profile::Profile;
use crate::profile::details::{BuildKind, CacheState, Details, Outcome, Role};
use crate::profile::recorded::{Earlier, Process, Recorded};
use crate::profile::timeline::Timeline;
use anyhow::Result;
use rayon::prelude::*;
use std::path::{Path, PathBuf};

const MS: i64 = 1_000_000;
/// With the build itself, enough to tell a habit from an accident.
const EARLIER_BUILDS: usize = 2;

impl Selection {
    /// Any file of a stored build stands for that build. `project_root` is where its sources are,
    /// unless the build lies in the `.profiles` of another project.
    pub fn load(&self, project_root: &Path) -> Result<Recorded> {
        let path = match self {
            Self::Build(build) => return Ok(build.load(project_root)),
            Self::File(path) if archive::is_archive(path) => return archive::read(path),
            Self::File(path) => path,
        };
        let is_own = |file: PathBuf| file.file_name() == path.file_name();
        match Folder::build_of(path, &mut Vec::new()) {
            Ok(Some(build))
                if build
                    .recordings
                    .iter()
                    .flat_map(Recording::files)
                    .any(is_own) =>
            {
                Ok(build.load(project_root))
            }
            _ => load_file(path),
        }
    }
}

impl Build {
    /// Never fails: what is missing or damaged is left out, with a warning.
    pub fn load(&self, project_root: &Path) -> Recorded {
        let details_file =
            std::path::absolute(self.recordings[0].path("details")).unwrap_or_default();
        let folder = Folder::new(details_file.parent().unwrap_or(project_root));
        let (loaded, earlier): (Vec<_>, _) = rayon::join(
            || self.recordings.par_iter().map(Recording::load).collect(),
            || self.earlier(&folder),
        );
        let (processes, warnings): (Vec<_>, Vec<_>) = loaded.into_iter().unzip();
        let root = folder.project_root().unwrap_or(project_root);
        let timelines = processes.iter().map(|process| &process.timeline);
        Recorded {
            number: Some(self.number),
            kind: self.kind(),
            outcome: self.outcome(),
            span_ms: self.span_ms(),
            wall_ms: Some(self.wall_ms()),
            sources: sources::read(
                root,
                timelines.chain(earlier.iter().map(|build| &build.timeline)),
            ),
            processes,
            earlier,
            is_shared: false,
            warnings: warnings.concat(),
        }
    }

    /// The latest builds of the same tasks and, for a cache hit, the one that stored the entry.
    fn earlier(&self, folder: &Folder) -> Vec<Earlier> {
        let own = self.details();
        let is_hit = |details: &Details| details.configuration_cache == Some(CacheState::Hit);
        let mut builds = folder.builds(&mut Vec::new()).unwrap_or_default();
        builds.retain(|other| {
            let details = other.details();
            other.number < self.number
                && other.kind() == self.kind()
                && (&details.tasks, &details.project) == (&own.tasks, &own.project)
        });
        builds.reverse();
        let stored = builds
            .iter()
            .position(|other| is_hit(own) && !is_hit(other.details()));
        let wanted = |(at, _): &(usize, &Build)| *at < EARLIER_BUILDS || Some(*at) == stored;
        let load = |(_, build): (usize, &Build)| Earlier {
            details: build.details().clone(),
            timeline: build.recordings[0]
                .timeline(&mut Vec::new())
                .unwrap_or_default(),
        };
        builds
            .par_iter()
            .enumerate()
            .filter(wanted)
            .map(load)
            .collect()
    }
}

impl Recording {
    fn load(&self) -> (Process, Vec<String>) {
        let (mut warnings, mut damage) = (Vec::new(), Vec::new());
        let (mut profile, timeline) = rayon::join(
            || self.profile(&mut warnings),
            || self.timeline(&mut damage),
        );
        warnings.append(&mut damage);
        // An IDE is recorded until it is known to be quiet, which is after its sync ended.
        if let (Role::Ide, Some(end)) = (self.name.role, self.details.end_ms()) {
            let within = |time: i64| time / MS <= end;
            profile.rewrite_samples(|sample, measure| {
                sample
                    .time_ns
                    .is_none_or(within)
                    .then_some((sample, measure))
            });
        }
        let process = Process::new(
            self.name.role,
            self.details.clone(),
            profile,
            timeline.unwrap_or_default(),
        );
        (process, warnings)
    }

    fn profile(&self, warnings: &mut Vec<String>) -> Profile {
        let files = ["jfr", "collapsed"].map(|extension| self.path(extension));
        for path in files.iter().filter(|path| path.is_file()) {
            match read(path, warnings) {
                Ok((mut profile, Source::Collapsed)) => {
                    let (kind, measure) = collapsed::meaning(&self.details);
                    profile.interpret_as(kind, measure);
                    return profile;
                }
                Ok((profile, Source::Jfr)) => return profile,
                Err(error) => warnings.push(format!("{error:#}")),
            }
        }
        if self.samples_file().is_none() {
            warnings.push(format!(
                "{} has no .jfr or .collapsed file, so it has no samples",
                self.name
            ));
        }
        Profile::default()
    }
}

fn read(path: &Path, warnings: &mut Vec<String>) -> Result<(Profile, Source)> {
    let reading = formats::read(path, ReadOptions::EVERYTHING)?;
    warnings.extend(
        reading
            .warnings
            .iter()
            .map(|warning| format!("{}: {warning}", unpack::name(path))),
    );
    Ok((reading.profile, reading.source))
}

/// Someone else's file says nothing of this project, so no sources are read for it.
fn load_file(path: &Path) -> Result<Recorded> {
    let mut warnings = Vec::new();
    let (profile, _) = read(path, &mut warnings)?;
    let span_ms = profile.span_ns.map(|(start, end)| (start / MS, end / MS));
    Ok(Recorded {
        number: None,
        kind: BuildKind::Build,
        outcome: Outcome::Unknown,
        span_ms,
        wall_ms: span_ms.map(|(start, end)| end.abs_diff(start)),
        processes: vec![Process::new(
            Role::Daemon,
            Details::default(),
            profile,
            Timeline::default(),
        )],
        earlier: Vec::new(),
        is_shared: false,
        sources: Default::default(),
        warnings,
    })
}
