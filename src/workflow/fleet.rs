//! Labels a pprof export, so that a profile store can tell one build's samples from a fleet's.

use crate::analysis::attribute::Attribution;
use crate::analysis::sanitize::{self, Rules, ScriptNames};
use crate::formats::pprof::{Labels, Pprof};
use crate::store::{Build, SampleFile};
use std::path::Path;

/// Adds the samples of those of the build's processes that are among `files`, cleaned if there are
/// `rules`. The user's `own` labels replace any of the same key.
pub fn add_build(
    pprof: &mut Pprof,
    build: &Build,
    files: &[SampleFile],
    project_root: &Path,
    rules: Option<&Rules>,
    own: &Labels,
) {
    let recorded = build.load(project_root);
    let (all, details) = (Attribution::new(&recorded), build.details());
    for (at, (process, recording)) in recorded.processes.iter().zip(&build.recordings).enumerate() {
        if !(files.iter().flat_map(|file| &file.recording)).any(|one| one.name == recording.name) {
            continue;
        }
        let known = [
            ("project", details.project.clone()),
            ("commit", details.git_commit.clone()),
            ("branch", details.git_branch.clone()),
            ("host_role", details.host_role.clone()),
            ("role", Some(process.role.to_string())),
        ];
        let known = known
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)));
        let labels: Labels = known.chain(own.iter().cloned()).collect();

        let (mut cleaned_samples, cleaned);
        let (profile, samples) = match rules {
            None => (&process.profile, process.profile.samples()),
            Some(rules) => {
                let scripts = ScriptNames::of_paths(&process.timeline.scripts);
                cleaned_samples = Vec::new();
                let keep = |sample| cleaned_samples.push(sample);
                cleaned = sanitize::sanitize_alone(&process.profile, rules, scripts, keep);
                (&cleaned, &cleaned_samples[..])
            }
        };
        let labelled = samples
            .iter()
            .zip(all.samples(at))
            .map(|(sample, attributed)| {
                let task = all.task_of(attributed).map(|task| task.path.clone());
                let owner = all.owners[attributed.owner].name.clone();
                (
                    sample,
                    vec![("task", task.unwrap_or_default()), ("owner", owner)],
                )
            });
        pprof.add(profile, &labels, labelled);
    }
}
