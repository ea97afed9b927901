//! The tables that every format of a build's report shares. The last column of each is a name.

use super::words::{self, time};
use crate::analysis::attribute::OwnerKind;
use crate::analysis::compilation::{Compilation, FullCause};
use crate::analysis::report::Report;
use crate::profile::naming::simple_name;
use crate::report::terminal::Align::{self, Left, Right};
use crate::report::terminal::count;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A table is shown if its time reaches this, and this percentage of the build's.
const LEAST_MS: u64 = 100;
const LEAST_PERCENT: u64 = 2;

pub struct Table {
    pub heading: String,
    pub columns: Vec<(&'static str, Align)>,
    pub rows: Vec<Vec<String>>,
}

/// The tables that explain a notable part of this build, each with at most `most` named rows.
pub fn all(report: &Report, most: usize) -> Vec<Table> {
    let least_ms = LEAST_MS.max(report.wall_ms.unwrap_or(0) / 100 * LEAST_PERCENT);
    let mut tables = Vec::new();
    // A row is its time, which is the first column, and its other cells.
    let mut add =
        |heading: &str, columns: &[(&'static str, Align)], mut rows: Vec<(u64, Vec<String>)>| {
            rows.retain(|(ms, _)| *ms > 0);
            let sum = |rows: &[(u64, _)]| rows.iter().map(|(ms, _)| ms).sum::<u64>();
            if sum(&rows) < least_ms {
                return;
            }
            if rows.len() > most + 1 {
                let rest = rows.split_off(most);
                let mut cells = vec![String::new(); columns.len() - 1];
                cells.push(format!("{} more", count(rest.len() as u64)));
                rows.push((sum(&rest), cells));
            }
            tables.push(Table {
                heading: heading.into(),
                columns: [&[("Time", Right)], columns].concat(),
                rows: rows
                    .into_iter()
                    .map(|(ms, cells)| [vec![time(ms)], cells].concat())
                    .collect(),
            });
        };
    let types = report.task_types.iter();
    add(
        "Tasks by type (those that ran at once count twice)",
        &[
            ("CPU", Right),
            ("Ran", Right),
            ("Of", Right),
            ("Type", Left),
        ],
        types
            .map(|one| {
                (
                    one.wall_ms,
                    vec![
                        time(one.cpu_ms),
                        count(one.executed),
                        count(one.tasks),
                        simple_name(&one.r#type).into(),
                    ],
                )
            })
            .collect(),
    );
    let compilations = report.compilations.iter();
    add(
        "Compilation",
        &[("Compiled", Left), ("Task", Left)],
        compilations
            .map(|one| (one.wall_ms, vec![extent(one).into(), one.task.clone()]))
            .collect(),
    );
    let incremental =
        |is: Option<bool>| is.map_or("", |is| if is { "yes" } else { "no" }).to_owned();
    let processors = report.annotation_processors.iter();
    add(
        "Annotation processors",
        &[("Incremental", Left), ("Class", Left)],
        processors
            .map(|one| {
                (
                    one.wall_ms,
                    vec![incremental(one.incremental), one.class.clone()],
                )
            })
            .collect(),
    );
    add(
        "The slowest tests",
        &[("Tests", Right), ("Task and class", Left)],
        test_rows(report),
    );
    let name = |kind, name: &String| {
        if kind == OwnerKind::Gradle {
            "Gradle itself, outside scripts and plugins".into()
        } else {
            name.clone()
        }
    };
    let owners = report.configuration.owners.iter();
    add(
        &format!(
            "Configuration with its compiling and resolving, {}, by plugin and script",
            time(report.configuration.wall_ms)
        ),
        &[("Kind", Left), ("Name", Left)],
        owners
            .map(|one| {
                (
                    one.wall_ms,
                    vec![one.kind.to_string(), name(one.kind, &one.name)],
                )
            })
            .collect(),
    );
    let projects = report
        .configuration
        .projects
        .iter()
        .filter(|_| report.configuration.projects.len() > 2);
    add(
        "The same by project",
        &[("Project", Left)],
        projects
            .map(|one| {
                (
                    one.wall_ms,
                    vec![
                        one.path
                            .clone()
                            .unwrap_or("the settings, and no project".into()),
                    ],
                )
            })
            .collect(),
    );
    let repositories = report.repositories.iter();
    add(
        "Downloads",
        &[("Requests", Right), ("Misses", Right), ("Repository", Left)],
        repositories
            .map(|one| {
                (
                    one.wall_ms,
                    vec![
                        count(one.requests),
                        count(one.misses),
                        one.name.clone().unwrap_or("none that is known".into()),
                    ],
                )
            })
            .collect(),
    );
    let transforms = report.transforms.iter();
    add(
        "Artifact transforms",
        &[("Runs", Right), ("Class", Left)],
        transforms
            .map(|one| (one.wall_ms, vec![count(one.runs), one.class.clone()]))
            .collect(),
    );
    tables
}

/// Each class, and for each task the time that its classes leave unexplained.
fn test_rows(report: &Report) -> Vec<(u64, Vec<String>)> {
    let mut in_classes = BTreeMap::<&str, u64>::new();
    let mut rows = Vec::new();
    for one in &report.tests {
        *in_classes.entry(&one.task).or_default() += one.wall_ms;
        let name = format!("{} {}", one.task, one.class);
        rows.push((one.wall_ms, vec![count(one.tests.into()), name]));
    }
    rows.extend(report.owners.iter().filter_map(|task| {
        let outside_ms = task
            .wall_ms?
            .checked_sub(*in_classes.get(task.name.as_str())?)?;
        let name = format!("{} outside its classes, as in starting JVMs", task.name);
        Some((outside_ms, vec![String::new(), name]))
    }));
    rows.sort_by_key(|(ms, _)| Reverse(*ms));
    rows
}

pub fn phases(report: &Report) -> Option<Table> {
    let rows = (report.phases.iter())
        .map(|phase| vec![time(phase.wall_ms), words::phase(phase.name).into()]);
    (!report.phases.is_empty()).then(|| Table {
        heading: "Phases, in their order".into(),
        columns: vec![("Time", Right), ("Phase", Left)],
        rows: rows.collect(),
    })
}

fn extent(compilation: &Compilation) -> &'static str {
    match compilation.full_because {
        None => "incrementally",
        Some(FullCause::NoHistory) => "all: no history",
        Some(FullCause::OutputsChanged) => "all: outputs were lost",
        Some(FullCause::Forced) => "all: forced to run",
        Some(FullCause::OptionChanged) => "all: an option changed",
        Some(FullCause::Processor) => "all: a processor",
        Some(FullCause::IncrementalOff) => "all: not incremental",
        Some(FullCause::Change) => "all: see --info",
        Some(FullCause::Unknown) => "all",
    }
}
