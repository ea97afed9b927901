//! From a stored build or a bare file to the whole of it in memory.

use super::{Build, Folder, Recording, SampleFile, Selection};
use crate::formats::{ReadOptions, archive};
use crate::model::details::{BuildKind, Details, Outcome, Role};
use crate::model::recorded::{Recorded, RecordedProcess};
use crate::model::timeline::Timeline;
use anyhow::{Result, bail};
use rayon::prelude::*;
use std::path::Path;

const MS: i64 = 1_000_000;

impl Selection {
    /// Any file of a stored build stands for that build. One without a source index has its
    /// sources in `project_root`, unless it lies in the `.profiles` of another project.
    ///
    /// Fails where too little is left to tell anything. Lesser damage is in the warnings.
    pub fn load(&self, project_root: &Path) -> Result<Recorded> {
        let load_build = |build: &Build| match build.lost_details() {
            Some(why) => bail!("{why}; restore it, or record the build again"),
            None => Ok(build.load(project_root)),
        };
        let recorded = match self {
            Self::Build(build) => load_build(build),
            Self::File(path) if archive::is_archive(path) => archive::read(path),
            Self::File(path) => match Folder::recording_of(path) {
                Some((build, _)) => load_build(&build),
                None => load_file(path),
            },
        }?;
        let has_operations = |process: &RecordedProcess| !process.timeline.operations.is_empty();
        if !recorded.processes.iter().any(has_operations) {
            self.require_samples(&recorded)?;
        }
        Ok(recorded)
    }

    /// Fails if `recorded`, which was loaded from here, has lost all its samples.
    pub fn require_samples(&self, recorded: &Recorded) -> Result<()> {
        let mut profiles = recorded.processes.iter().map(|process| &process.profile);
        let details = &recorded.processes[0].details;
        let had_none = details.format.is_some() && details.samples.unwrap_or(0) == 0;
        if !had_none && profiles.all(|profile| profile.default_kind().is_none()) {
            let causes: String = (recorded.warnings.iter().chain(&details.notes))
                .map(|w| format!("\n  {w}"))
                .collect();
            bail!("{} has no samples; record it again{causes}", self.name());
        }
        Ok(())
    }
}

impl Build {
    /// Never fails: what is missing or damaged is left out, with a warning.
    pub fn load(&self, project_root: &Path) -> Recorded {
        let details_file =
            std::path::absolute(self.recordings[0].path("details")).unwrap_or_default();
        let folder = Folder::new(details_file.parent().unwrap_or(project_root));
        let mut notes = Vec::new();
        let (loaded, earlier): (Vec<_>, _) = rayon::join(
            || self.recordings.par_iter().map(Recording::load).collect(),
            || folder.earlier_builds(self, &mut notes),
        );
        let (mut processes, warnings): (Vec<RecordedProcess>, Vec<_>) = loaded.into_iter().unzip();
        processes[0].details.notes.extend(notes);
        let fingerprints = self.fingerprints();
        (processes[0].details.notes).extend(fingerprints.iter().flat_map(|own| own.loss.clone()));
        let baselines = fingerprints
            .as_ref()
            .map(|_| folder.baselines(self, &processes));
        let root = folder.project_root().unwrap_or(project_root);
        Recorded {
            number: Some(self.number),
            kind: self.kind(),
            outcome: self.outcome(),
            span_ms: self.span_ms(),
            wall_ms: Some(self.wall_ms()),
            sources: folder.sources(self, root, &mut processes),
            processes,
            earlier,
            fingerprints,
            baselines: baselines.unwrap_or_default(),
            is_shared: false,
            warnings: [self.damaged_details(), warnings.concat()].concat(),
        }
    }
}

impl Recording {
    pub(super) fn load(&self) -> (RecordedProcess, Vec<String>) {
        let mut damage = Vec::new();
        let (samples, timeline) = rayon::join(
            || self.samples(ReadOptions::EVERYTHING),
            || self.timeline(&mut damage),
        );
        let (mut profile, warnings) = (samples.profile, [samples.damage, damage].concat());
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
        let process = RecordedProcess::new(
            self.name.role,
            self.details.clone(),
            profile,
            timeline.unwrap_or_default(),
        );
        (process, warnings)
    }
}

/// Someone else's file says nothing of this project, so no sources are read for it.
fn load_file(path: &Path) -> Result<Recorded> {
    let samples = SampleFile::at(path).read(ReadOptions::EVERYTHING)?;
    let profile = samples.profile;
    let details = Details {
        notes: samples.notes,
        ..Details::default()
    };
    let span_ms = profile.span_ns.map(|(start, end)| (start / MS, end / MS));
    Ok(Recorded {
        number: None,
        kind: BuildKind::Build,
        outcome: Outcome::Unknown,
        span_ms,
        wall_ms: span_ms.map(|(start, end)| end.abs_diff(start)),
        processes: vec![RecordedProcess::new(
            Role::Daemon,
            details,
            profile,
            Timeline::default(),
        )],
        earlier: Vec::new(),
        fingerprints: None,
        baselines: Vec::new(),
        is_shared: false,
        sources: Default::default(),
        warnings: samples.damage,
    })
}
