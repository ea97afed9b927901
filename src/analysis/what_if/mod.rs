//! How long a recorded build would take with other settings, on another machine or with less to do.

mod assumptions;
mod changed;
mod without;

pub use changed::Question;

use super::attribute::Attribution;
use super::attribute::spans::millis;
use super::prediction::{Change, Locking};
use crate::model::details::Outcome;
use anyhow::Result;
use changed::ChangedBuild;
use rayon::prelude::*;
use serde::Serialize;

const CORES: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];
const MOST_TASKS: usize = 50;

#[derive(Debug, Serialize)]
pub struct WhatIf {
    pub build: Option<u32>,
    pub outcome: Outcome,
    /// How long the build waited for gprof to start. No other time here has that.
    pub profiler_ms: u64,
    pub actual_ms: u64,
    pub predicted_ms: u64,
    /// What the model gives for the build as it was. Predictions have this error scaled out.
    pub replayed_ms: u64,
    /// The part of the prediction that no number of workers shortens.
    pub outside_tasks_ms: u64,
    pub assumptions: Vec<String>,
    /// Of the changed build.
    #[serde(flatten)]
    pub outlook: Outlook,
}

/// What would shorten a build.
#[derive(Clone, Debug, Serialize)]
pub struct Outlook {
    /// By falling saving. Each is judged alone, so their savings can't be added.
    #[serde(rename = "levers")]
    pub tasks: Vec<TaskSaving>,
    /// False where the build is so large that only its most promising tasks were tried.
    pub all_tasks_tried: bool,
    /// By rising cores, from 1 to 64, and with the number that the build had.
    pub cores: Vec<CoresPoint>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TaskSaving {
    pub task: String,
    pub wall_ms: u64,
    /// What its taking no time would save.
    pub saving_ms: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct CoresPoint {
    pub cores: u32,
    pub workers: u32,
    pub predicted_ms: u64,
    /// With `--parallel` and a worker for each core. `None` if the build has both already.
    pub parallel_ms: Option<u64>,
    /// With that, and the best number of test forks. `None` where more forks would not help.
    pub forked: Option<Forked>,
    /// The build was recorded on this many cores.
    pub recorded: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Forked {
    pub forks: u32,
    pub predicted_ms: u64,
}

impl WhatIf {
    /// What a reader must know before any of its times.
    pub fn warning(&self) -> Option<String> {
        let ended = match self.outcome {
            Outcome::Failure => "failed",
            Outcome::Cancelled => "was cancelled",
            Outcome::Success | Outcome::Unknown => return None,
        };
        Some(format!(
            "The build {ended}, so these times are of a part of it."
        ))
    }
}

pub fn predict(all: &Attribution, question: &Question) -> Result<WhatIf> {
    let build = ChangedBuild::new(all, question)?;
    let prediction = build.predictor.predict(&build.change);
    Ok(WhatIf {
        build: all.recorded.number,
        outcome: all.recorded.outcome,
        profiler_ms: build.profiler_ms,
        actual_ms: build.actual_ms,
        predicted_ms: prediction.ms(),
        replayed_ms: build.predictor.replayed_ms(),
        outside_tasks_ms: millis(prediction.outside_tasks_us as i64).min(prediction.ms()),
        assumptions: assumptions::list(&build),
        outlook: outlook(&build),
    })
}

fn outlook(build: &ChangedBuild) -> Outlook {
    let schedule = &build.predictor.schedule;
    let (absences, all_tasks_tried) = schedule.without_each(&build.change);
    let tasks = absences.iter().take(MOST_TASKS).map(|one| TaskSaving {
        task: build.all.operation(one.task).name().into(),
        wall_ms: millis(one.took_us as i64),
        saving_ms: millis(one.saving_us as i64),
    });
    let mut cores = CORES.to_vec();
    cores.extend(
        build
            .change
            .cores
            .into_iter()
            .chain([schedule.settings.cores]),
    );
    cores.sort_unstable();
    cores.dedup();
    Outlook {
        tasks: tasks.filter(|task| task.saving_ms > 0).collect(),
        all_tasks_tried,
        cores: cores.par_iter().map(|&cores| point(build, cores)).collect(),
    }
}

fn point(build: &ChangedBuild, cores: u32) -> CoresPoint {
    let (predictor, recorded) = (&build.predictor, build.predictor.schedule.settings);
    let change = Change {
        cores: Some(cores),
        ..build.change.clone()
    };
    let settings = recorded.with(&change);
    let is_held_back =
        settings.locking == Locking::Build || !recorded.workers_follow_cores(&change);
    let predicted_ms = predictor.predict(&change).ms();
    let parallel = Change {
        workers: Some(cores),
        parallel: true,
        ..change
    };
    let unforked_ms = predictor.predict(&parallel).ms();
    let forked = |forks| Forked {
        forks,
        predicted_ms: predictor
            .predict(&parallel.clone().and(&build.with_forks(forks, cores)))
            .ms(),
    };
    let has_choice = build.question.forks.is_none() && !build.test_runs.is_empty();
    let counts = CORES
        .into_iter()
        .filter(|&forks| has_choice && (2..=cores).contains(&forks));
    let best = counts.map(forked).min_by_key(|one| one.predicted_ms);
    CoresPoint {
        forked: best.filter(|best| best.predicted_ms < unforked_ms - unforked_ms / 20),
        cores,
        workers: settings.workers,
        predicted_ms,
        parallel_ms: is_held_back.then_some(unforked_ms),
        recorded: cores == recorded.cores,
    }
}
