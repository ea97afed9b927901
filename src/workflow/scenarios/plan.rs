//! Holds scenarios against the project and the machine, so that none fails an hour from now for a
//! reason that is known already.

use super::commits::Commits;
use super::steps::Places;
use super::{arguments, installation};
use crate::formats::scenarios::edit::{self, Stamp};
use crate::model::scenario::{Change, Git, Root, Scenario, Schedule, Step};
use crate::platform::paths::Canonical;
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

pub struct Plan<'a> {
    pub scenario: &'a Scenario,
    /// Each Gradle to run it with, and the label of those runs.
    pub gradles: Vec<(PathBuf, String)>,
    /// By their paths in the copy.
    pub edits: BTreeMap<PathBuf, BTreeSet<Change>>,
    pub commits: Option<Commits>,
}

/// Names every problem of every scenario.
pub fn of<'a>(scenarios: &'a [Scenario], places: &Places) -> Result<Vec<Plan<'a>>> {
    let (mut plans, mut problems) = (Vec::new(), Vec::new());
    for scenario in scenarios {
        let (plan, found) = plan(scenario, places, plans.is_empty());
        problems.extend(
            found
                .iter()
                .map(|error| format!("{}.{error:#}", scenario.name)),
        );
        plans.push(plan);
    }
    ensure!(
        problems.is_empty(),
        "nothing was run:\n  {}",
        problems.join("\n  ")
    );
    Ok(plans)
}

fn plan<'a>(
    scenario: &'a Scenario,
    places: &Places,
    is_first: bool,
) -> (Plan<'a>, Vec<anyhow::Error>) {
    let mut problems = Vec::from_iter(arguments::check(scenario).err());
    let mut edits = BTreeMap::<_, BTreeSet<_>>::new();
    for (file, changes) in &scenario.edits {
        for &change in changes {
            match editable(file, change, places) {
                Ok(path) => drop(edits.entry(path).or_default().insert(change)),
                Err(error) => problems.push(error.context(format!("{change}: {file}"))),
            }
        }
    }
    let mut nothing_has_run = is_first;
    for (schedule, step) in &scenario.steps {
        let mut checked = places.check(step);
        if let Step::CopyFile { root, source, .. } = step {
            // A later copy's source may be the work of a build or of another copy.
            let must_exist =
                nothing_has_run && (*schedule, *root) == (Schedule::Scenario, Root::Project);
            if must_exist && let Err(error) = places.path(*root, source).metadata() {
                checked = Err(error).context(source.clone());
            }
            nothing_has_run = false;
        }
        problems.extend(checked.context(step.key()).err());
    }
    let git = &scenario.git;
    let commits = (*git != Git::default()).then(|| {
        let key = if git.revert.is_empty() {
            "git-checkout"
        } else {
            "git-revert"
        };
        Commits::find(&places.lab.request.config.project_root, places.copy, git).context(key)
    });
    let commits = commits.and_then(|found| found.map_err(|error| problems.push(error)).ok());
    let gradles = gradles(scenario, places).context("versions");
    let plan = Plan {
        scenario,
        gradles: gradles
            .map_err(|error| problems.push(error))
            .unwrap_or_default(),
        edits,
        commits,
    };
    (plan, problems)
}

fn editable(file: &str, change: Change, places: &Places) -> Result<PathBuf> {
    let path = places.path(Root::Project, file).canonical()?;
    ensure!(
        path.starts_with(&places.copy.folder),
        "it is not inside the project"
    );
    edit::insertions(&path, &fs::read(&path)?, change, &Stamp::default())?;
    Ok(path)
}

fn gradles(scenario: &Scenario, places: &Places) -> Result<Vec<(PathBuf, String)>> {
    // A number names a build, and never a label.
    let label = match scenario.name.trim().replace(char::is_control, " ") {
        name if name.parse::<u32>().is_ok() || ["", "-"].contains(&&*name) => {
            format!("scenario-{name}")
        }
        name => name,
    };
    let request = places.lab.request;
    let launcher = |version| installation::launcher_of(version, &request.gradle.user_home);
    match &scenario.versions[..] {
        [] => Ok(vec![(
            installation::default_launcher(&request.config.project_root)?,
            label,
        )]),
        [version] => Ok(vec![(launcher(version)?, label)]),
        versions => (versions.iter())
            .map(|version| Ok((launcher(version)?, format!("{label}@{version}"))))
            .collect(),
    }
}
