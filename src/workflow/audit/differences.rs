//! Which outputs of an experiment's roots came out otherwise than in the first build.

use crate::analysis::audit::{Experiment, TaskDifference};
use crate::store::Build;
use crate::workflow::experiment::{Snapshot, Workspace};
use crate::workflow::why;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MOST_FOR_A_TASK: usize = 20;

/// Each task's declared outputs, from `root`, the project in a copy. Those that lie outside the
/// `copy` are left out: all builds share them.
pub fn outputs(build: &Build, root: &Path, copy: &Path) -> BTreeMap<String, Vec<PathBuf>> {
    let from_root = |path: String| {
        let path = match (path.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => path.into(),
        };
        if path.is_relative() {
            return Some(path);
        }
        // Of an included build beside the project.
        let mut above = root
            .ancestors()
            .take_while(|folder| folder.starts_with(copy))
            .enumerate();
        above.find_map(|(steps, folder)| {
            Some(
                PathBuf::from_iter(std::iter::repeat_n("..", steps))
                    .join(path.strip_prefix(folder).ok()?),
            )
        })
    };
    let tasks = why::outputs(build).into_iter();
    tasks
        .map(|(task, paths)| (task, paths.into_iter().filter_map(from_root).collect()))
        .collect()
}

/// Only roots count. The tasks that followed them read other inputs, so their outputs may differ.
pub fn add(
    experiment: &mut Experiment,
    first: &Snapshot,
    (root, outputs): (&Path, &BTreeMap<String, Vec<PathBuf>>),
    workspace: &Workspace,
) -> Result<()> {
    let tasks = experiment
        .roots
        .iter()
        .filter_map(|root| outputs.get_key_value(&root.task));
    let later = Snapshot::take(root, tasks.clone().flat_map(|(_, paths)| paths), workspace)?;
    let changed = std::collections::BTreeSet::from_iter(first.changed_files(&later));
    for (task, paths) in tasks {
        let mut found = Vec::new();
        for file in paths.iter().flat_map(|path| within(&changed, path)) {
            workspace.check()?;
            // The others are only counted, since a task may have a great many.
            match found.len() < MOST_FOR_A_TASK {
                true => found.extend(first.compare_file(&later, file)),
                false => experiment.differences_left_out += 1,
            }
        }
        found.sort_by_key(|one| (one.change.is_packaging(), one.line_number.is_none()));
        experiment.differences_left_out += found.len().saturating_sub(MOST_FOR_A_TASK);
        let listed = found.into_iter().take(MOST_FOR_A_TASK);
        experiment
            .differences
            .extend(listed.map(|difference| TaskDifference {
                task: task.clone(),
                difference,
            }));
    }
    Ok(())
}

/// Those of `files` that are `path` or lie in it.
fn within<'a>(files: &std::collections::BTreeSet<&'a str>, path: &Path) -> Vec<&'a str> {
    let start = path
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    let from = files.iter().skip_while(|file| **file < start.as_str());
    let alike = from.take_while(|file| file.starts_with(&start));
    alike
        .filter(|file| Path::new(file).starts_with(path))
        .copied()
        .collect()
}
