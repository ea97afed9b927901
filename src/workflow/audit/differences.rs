//! Which outputs of an experiment's roots came out otherwise than in the first build.

use crate::analysis::audit::{Experiment, TaskDifference};
use crate::workflow::experiment::{Copy, Lab, Snapshot};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const MOST_FOR_A_TASK: usize = 20;

/// Only roots count. The tasks that followed them read other inputs, so their outputs may differ.
pub fn add(
    experiment: &mut Experiment,
    first: &Snapshot,
    outputs: &BTreeMap<String, Vec<PathBuf>>,
    (lab, copy): (&Lab, &Copy),
) -> Result<()> {
    let tasks = (experiment.roots.iter()).filter_map(|root| outputs.get_key_value(&root.task));
    let later = lab.snapshot(copy, tasks.clone().flat_map(|(_, paths)| paths).cloned())?;
    let changed = BTreeSet::from_iter(first.changed_files(&later));
    for (task, paths) in tasks {
        let mut found = Vec::new();
        for file in paths
            .iter()
            .flat_map(|path| within(&changed, &copy.name_of(path)))
        {
            lab.check_interrupt()?;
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

/// Those of `files` that are `name` or lie in it.
fn within<'a>(files: &BTreeSet<&'a str>, name: &str) -> Vec<&'a str> {
    let from = files.iter().skip_while(|file| **file < name);
    let alike = from.take_while(|file| file.starts_with(name));
    Vec::from_iter(
        alike
            .filter(|file| Path::new(file).starts_with(name))
            .copied(),
    )
}
