//! What one side of a comparison names: a single build or file, or several runs.

use super::{Build, Folder, Selection};
use crate::model::details::Outcome;
use anyhow::{Context, Result};
use std::path::Path;

pub struct Runs {
    /// As `main`, `build 7` or `base/.profiles (main)`.
    pub name: String,
    /// Never empty. A run is the builds of one command, and nearly always just one.
    pub runs: Vec<Vec<Selection>>,
    /// Why builds that may belong to it could not be considered.
    pub damage: Vec<String>,
}

impl Runs {
    fn new(name: String, runs: Vec<Vec<Selection>>) -> Self {
        let damage = Vec::new();
        Self { name, runs, damage }
    }
}

impl Folder {
    /// As [`Folder::select`], but a label stands for its runs, and a folder for its latest label.
    pub fn runs(&self, argument: &Path, warnings: &mut Vec<String>) -> Result<Runs> {
        let text = argument.to_string_lossy();
        let labelled = self.labelled(&text)?;
        if !labelled.is_empty() {
            return Ok(self.checked(comparable(text.into(), labelled, warnings)));
        }
        let is_build = |number| matches!(self.build(number, &mut Vec::new()), Ok(Some(_)));
        if argument.is_dir() && !text.parse().is_ok_and(is_build) {
            let folder = Self::at(argument);
            return Ok(folder.checked(folder.latest_runs(&text, warnings)?));
        }
        let selection = self.select(Some(argument), warnings)?;
        let name = match &selection {
            Selection::Build(build) if !argument.is_file() => format!("build {}", build.number),
            _ => text.into(),
        };
        Ok(Runs::new(name, vec![vec![selection]]))
    }

    /// A later build that lost its details may be the run that a label or a folder should stand for.
    fn checked(&self, mut side: Runs) -> Runs {
        if let Selection::Build(first) = &side.runs[0][0] {
            let lost = self.unidentified(first.details().benchmark.unwrap_or(first.number));
            let describe = |(number, why)| {
                format!("{why}, so gprof can't tell whether build {number} is one of the runs")
            };
            side.damage = lost.into_iter().map(describe).collect();
        }
        side
    }

    fn latest_runs(&self, name: &str, warnings: &mut Vec<String>) -> Result<Runs> {
        let mut builds = self.builds(warnings)?;
        builds.retain(|build| build.details().warm_up != Some(true));
        if let Some(label) = builds.iter().rev().find_map(Build::label) {
            let newer = builds
                .iter()
                .rev()
                .take_while(|build| build.label().is_none());
            if let Some(build) = newer.max_by_key(|build| build.number) {
                warnings.push(format!(
                    "{name} stands for its label {label}, although build {} is newer",
                    build.number
                ));
            }
            let name = format!("{name} ({label})");
            return Ok(comparable(name, self.labelled(label)?, warnings));
        }
        let build = builds.pop().with_context(|| {
            format!("{name} holds no build; fill it with `gprof bench -- ./gradlew TASK`, or fetch it from the job that did")
        })?;
        let name = format!("{name} (build {})", build.number);
        Ok(Runs::new(name, vec![vec![Selection::Build(build)]]))
    }
}

/// The runs that repeat the label's latest: of its benchmark, its commit and its tasks. Those that
/// failed or started a daemon count only where there are no others.
fn comparable(name: String, builds: Vec<Build>, warnings: &mut Vec<String>) -> Runs {
    let command = |build: &Build| build.details().run.unwrap_or(build.number);
    let mut runs: Vec<_> = builds.chunk_by(|a, b| command(a) == command(b)).collect();
    let benchmark = |run: &[Build]| run[0].details().benchmark;
    let latest = runs[runs.len() - 1];
    runs.retain(|run| benchmark(run) == benchmark(latest));
    let subject = |run: &[Build]| -> Vec<_> {
        let details = run.iter().map(Build::details);
        details
            .map(|d| (d.tasks.clone(), d.git_commit.clone()))
            .collect()
    };
    let failed = |build: &Build| matches!(build.outcome(), Outcome::Failure | Outcome::Cancelled);
    let mut leave_out = |why: &str, unwanted: &dyn Fn(&[Build]) -> bool| {
        let count = runs.iter().filter(|run| unwanted(run)).count();
        if count > 0 && count < runs.len() {
            warnings.push(format!(
                "{count} of the {} runs of {name} {why}: left out",
                runs.len()
            ));
            runs.retain(|run| !unwanted(run));
        }
    };
    leave_out(
        "had another commit or other tasks than the latest",
        &|run| subject(run) != subject(latest),
    );
    // Older runs must not pass a gate for a latest one that failed.
    if !latest.iter().any(failed) {
        leave_out("failed", &|run| run.iter().any(failed));
    }
    if benchmark(latest).is_none() {
        leave_out("started a daemon", &|run| {
            run[0].details().new_daemon == Some(true)
        });
    }
    let select = |run: &[Build]| run.iter().cloned().map(Selection::Build).collect();
    Runs::new(name, runs.into_iter().map(select).collect())
}
