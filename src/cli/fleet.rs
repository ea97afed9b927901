//! A pprof export whose samples say which build, task and owner they are of.

use super::profiles;
use crate::analysis::attribute::Attribution;
use crate::analysis::labels::{self, Labels};
use crate::analysis::sanitize;
use crate::config::Config;
use crate::formats::pprof::Pprof;
use crate::profile::{Profile, Sample};
use crate::store::{Folder, SampleFile};
use anyhow::Result;

#[derive(clap::Args)]
pub struct LabelArgs {
    /// With pprof: add or replace a label of every sample, as branch=main
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = pair)]
    pub labels: Vec<(String, String)>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let is_name =
        |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match text.split_once('=').filter(|(key, _)| is_name(key)) {
        Some(("task" | "owner" | "thread" | "event", _)) => {
            Err("each sample has that label already")
        }
        Some((key, value)) => Ok((key.into(), value.into())),
        None => Err("expected KEY=VALUE, with a key of letters, digits and _"),
    }
}

impl LabelArgs {
    /// Adds the inputs' samples. `merged` is all of them, and serves where they are of no build.
    pub fn add(
        &self,
        pprof: &mut Pprof,
        inputs: &[SampleFile],
        merged: &Profile,
        clean: bool,
    ) -> Result<()> {
        let Some((build, _)) = inputs
            .iter()
            .find_map(|one| Folder::recording_of(&one.path))
        else {
            pprof.add(merged, &self.over(Vec::new()), |_| Vec::new());
            return Ok(());
        };
        let recorded = build.load(&Config::here().map_or(".".into(), |config| config.project_root));
        let (all, rules) = (
            Attribution::new(&recorded),
            clean.then(profiles::rules).transpose()?,
        );
        for (at, recording) in build.recordings.iter().enumerate() {
            let Some(input) = inputs
                .iter()
                .find(|input| input.recording.iter().any(|own| own.name == recording.name))
            else {
                continue;
            };
            // pprof has no use for a sample's time, which so can carry its place through cleaning.
            let (mut profile, mut places) = (recorded.processes[at].profile.clone(), 0..);
            profile.rewrite_samples(|sample, measure| {
                Some((
                    Sample {
                        time_ns: places.next(),
                        ..sample
                    },
                    measure,
                ))
            });
            if let Some(rules) = &rules {
                profile = sanitize::sanitize_alone(
                    &profile,
                    rules,
                    sanitize::ScriptNames::of_paths(&input.scripts()),
                );
            }
            let own = |sample: &Sample| {
                labels::of_sample(&all, &all.samples(at)[sample.time_ns.unwrap_or(0) as usize])
            };
            pprof.add(&profile, &self.over(labels::of_process(&all, at)), own);
        }
        Ok(())
    }

    fn over<'a>(&'a self, mut labels: Labels<'a>) -> Labels<'a> {
        for (key, value) in &self.labels {
            labels.retain(|(other, _)| other != key);
            labels.push((key, value.clone()));
        }
        labels
    }
}
