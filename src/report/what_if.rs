//! A prediction, with the tasks worth making faster and the build's time on other machines.

use super::page::{Block, Page, Table};
use crate::analysis::what_if::{CoresPoint, WhatIf};
use crate::analysis::words::{plural, time};

const SHOWN_TASKS: usize = 10;
const BAR_WIDTH: u64 = 30;
/// A machine within so many percent of the quickest is enough.
const ENOUGH_PERCENT: u64 = 5;

/// `flags` is the change as the user gave it, and empty for none.
pub fn page(result: &WhatIf, flags: &str) -> Page {
    let name = format!("Build {}", result.build.unwrap_or(0));
    let (actual, predicted) = (result.actual_ms, result.predicted_ms);
    let mut blocks = Vec::new();
    if flags.is_empty() {
        blocks.push(Block::Heading(format!("{name} took {}", time(actual))));
    } else {
        blocks.push(Block::Heading(format!("{name} with {flags}")));
        let percent = (predicted as f64 / actual.max(1) as f64 - 1.0) * 100.0;
        let difference = format!(
            "{} ({:.0}%)",
            time(actual.abs_diff(predicted)),
            percent.abs()
        );
        blocks.push(Block::Figures(vec![
            ("actual".into(), time(actual)),
            ("predicted".into(), time(predicted)),
            (
                if predicted > actual { "costs" } else { "saves" }.into(),
                difference,
            ),
        ]));
    }
    blocks.extend(result.warning().map(Block::Note));
    blocks.push(Block::Text(format!(
        "{} of it is outside tasks, where workers don't help.",
        time(result.outside_tasks_ms)
    )));
    blocks.extend(tasks(result));
    if flags.is_empty() {
        blocks.extend(cores(&result.outlook.cores));
    }
    blocks.push(Block::Heading("It assumes".into()));
    blocks.extend(
        result
            .assumptions
            .iter()
            .map(|one| Block::Bullet(one.to_string())),
    );
    Page {
        title: "gprof what-if",
        blocks,
    }
}

fn tasks(result: &WhatIf) -> Vec<Block> {
    let worthwhile =
        (result.outlook.tasks.iter()).filter(|task| task.saving_ms >= result.predicted_ms / 100);
    let table = Table::of(worthwhile.take(SHOWN_TASKS))
        .right("Saves", |task| time(task.saving_ms))
        .right("Took", |task| time(task.wall_ms))
        .left("Task", |task| &task.task);
    let mut blocks = vec![
        Block::Heading("If one task took no time".into()),
        (table.block()).unwrap_or(Block::Text("None would save 1% of the build.".into())),
    ];
    if !result.outlook.all_tasks_tried {
        blocks.push(Block::Note(
            "Of so many tasks, only the most promising were tried.".into(),
        ));
    }
    blocks
}

fn best(point: &CoresPoint) -> u64 {
    point
        .predicted_ms
        .min(point.parallel_ms.unwrap_or(u64::MAX))
        .min(
            point
                .forked
                .as_ref()
                .map_or(u64::MAX, |one| one.predicted_ms),
        )
}

/// Says from which machine on a larger one is not worth it.
pub fn enough(points: &[CoresPoint]) -> Option<String> {
    let shortest = points.iter().map(best).min()?;
    let (_, smaller) = points.split_last()?;
    let enough =
        (smaller.iter()).find(|point| best(point) - shortest <= shortest / 100 * ENOUGH_PERCENT)?;
    let cores = plural(enough.cores as usize, "core");
    Some(format!(
        "More than {cores} would save under {ENOUGH_PERCENT}%."
    ))
}

fn cores(points: &[CoresPoint]) -> Vec<Block> {
    let longest = points.iter().map(best).max().unwrap_or(0).max(1);
    let table = Table::of(points)
        .right("Cores", |point| point.cores)
        .right("Workers", |point| point.workers)
        .right("Time", |point| time(point.predicted_ms))
        .optional("Parallel, a worker a core", "", |point| {
            point.parallel_ms.map(time)
        })
        .optional("And test forks", "", |point| {
            (point.forked.as_ref())
                .map(|one| format!("{} with {}", time(one.predicted_ms), one.forks))
        })
        .left("", |point| {
            let bar = "█"
                .repeat((best(point) as f64 / longest as f64 * BAR_WIDTH as f64).ceil() as usize);
            bar + if point.recorded { " recorded" } else { "" }
        });
    let mut blocks = vec![Block::Heading("On other machines".into())];
    blocks.extend(table.block());
    blocks.extend(enough(points).map(Block::Text));
    blocks
}
