//! How long a recorded build would take with other settings, on another machine or with less to do.

mod assumptions;
mod without;

use super::attribute::operations::span;
use super::attribute::spans::{self, Span, millis};
use super::attribute::{Attribution, Phase};
use super::schedule::{Locking, Schedule, Serial, Settings};
use super::suggestions::LOAD_PERCENT;
use crate::model::details::{BuildKind, CacheState};
use crate::model::operation::Operation;
use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use without::Removed;

const CORES: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];
const MOST_LEVERS: usize = 50;

#[derive(Clone, Default, PartialEq)]
pub struct Change {
    pub workers: Option<u32>,
    pub cores: Option<u32>,
    pub parallel: bool,
    pub configuration_cache: bool,
    /// Tasks, plugins, scripts and transforms.
    pub without: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct WhatIf {
    pub build: Option<u32>,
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
    pub levers: Vec<Lever>,
    /// False where the build is so large that only its most promising tasks were tried.
    pub all_tasks_tried: bool,
    /// By rising cores, from 1 to 64, and with the number that the build had.
    pub cores: Vec<CoresPoint>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Lever {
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
    /// The build was recorded on this many cores.
    pub recorded: bool,
}

pub fn predict(all: &Attribution, change: &Change) -> Result<WhatIf> {
    let schedule = Schedule::new(all);
    let model = Model::new(all, &schedule, change)?;
    let (settings, actual_ms) = (model.settings(), all.recorded.wall_ms.unwrap_or(0));
    let replayed_us = model.serial.time_us(schedule.settings.cores, &[]) + schedule.replayed_us();
    Ok(WhatIf {
        build: all.recorded.number,
        actual_ms,
        predicted_ms: model.time_ms(&schedule, settings),
        replayed_ms: millis(replayed_us as i64),
        outside_tasks_ms: millis(model.outside_tasks_us(settings.cores) as i64),
        assumptions: assumptions::list(&model, millis(replayed_us as i64)),
        outlook: model.outlook(),
    })
}

struct Model<'a> {
    all: &'a Attribution<'a>,
    schedule: &'a Schedule,
    change: &'a Change,
    serial: Serial,
    removed: Removed,
    /// What loading an entry of the configuration cache would add.
    loading_us: i64,
}

impl<'a> Model<'a> {
    fn new(all: &'a Attribution, schedule: &'a Schedule, change: &'a Change) -> Result<Self> {
        check(all, change)?;
        let mut removed = without::removed(all, schedule, &change.without)?;
        let mut loading_us = 0;
        if change.configuration_cache {
            let spared = all.phases.spans_of_each(&Phase::SPARED_BY_CACHE);
            // A build that stores an entry loads it too, in the Gradles that record that phase.
            if all.phases.spans_of(Phase::CacheLoad).is_empty() {
                let unstored = spans::union([compiling(all), removed.spans.clone()].concat());
                let stored = spans::without(spared.clone(), &unstored);
                loading_us = spans::length(&stored) / 100 * LOAD_PERCENT;
            }
            removed.spans = spans::union([removed.spans, spared].concat());
        }
        Ok(Self {
            all,
            schedule,
            change,
            serial: Serial::new(all, schedule.window(), schedule.settings.cores),
            removed,
            loading_us,
        })
    }

    fn settings(&self) -> Settings {
        self.settings_on(self.change.cores.unwrap_or(self.schedule.settings.cores))
    }

    /// Gradle's default is a worker for each core.
    fn workers_follow_cores(&self) -> bool {
        let Settings { workers, cores, .. } = self.schedule.settings;
        self.change.workers.is_none() && workers == cores
    }

    fn settings_on(&self, cores: u32) -> Settings {
        let (recorded, change) = (self.schedule.settings, self.change);
        Settings {
            locking: match recorded.locking {
                _ if change.configuration_cache => Locking::None,
                Locking::Build if change.parallel => Locking::Project,
                locking => locking,
            },
            workers: match self.workers_follow_cores() {
                true => cores,
                false => change.workers.unwrap_or(recorded.workers),
            },
            cores,
        }
    }

    fn outside_tasks_us(&self, cores: u32) -> f64 {
        self.serial.time_us(cores, &self.removed.spans) + self.loading_us as f64
    }

    fn time_ms(&self, schedule: &Schedule, settings: Settings) -> u64 {
        let tasks_us = schedule.time_us(settings, &self.removed.in_tasks);
        let tasks_us = (tasks_us - self.removed.between_tasks_us as f64).max(0.0);
        millis((self.outside_tasks_us(settings.cores) + tasks_us) as i64)
    }

    fn outlook(&self) -> Outlook {
        let (levers, all_tasks_tried) =
            (self.schedule).levers(self.settings(), &self.removed.in_tasks);
        let lever = |(place, saving_us): (_, f64)| {
            let one = self.all.operation(place);
            Lever {
                task: one.kind.label().1.into(),
                wall_ms: one.wall_ms(),
                saving_ms: millis(saving_us as i64),
            }
        };
        let levers = levers.into_iter().take(MOST_LEVERS).map(lever);
        let mut cores = CORES.to_vec();
        cores.extend([self.schedule.settings.cores, self.settings().cores]);
        cores.sort_unstable();
        cores.dedup();
        Outlook {
            levers: levers.filter(|lever| lever.saving_ms > 0).collect(),
            all_tasks_tried,
            cores: cores.par_iter().map(|&cores| self.point(cores)).collect(),
        }
    }

    fn point(&self, cores: u32) -> CoresPoint {
        let settings = self.settings_on(cores);
        let is_held_back = settings.locking == Locking::Build || !self.workers_follow_cores();
        let parallel = Settings {
            locking: match settings.locking {
                Locking::Build => Locking::Project,
                locking => locking,
            },
            workers: cores,
            cores,
        };
        CoresPoint {
            cores,
            workers: settings.workers,
            predicted_ms: self.time_ms(self.schedule, settings),
            parallel_ms: is_held_back.then(|| self.time_ms(self.schedule, parallel)),
            recorded: cores == self.schedule.settings.cores,
        }
    }
}

/// When scripts and other build logic were compiled, which leaves nothing in a cache entry.
fn compiling(all: &Attribution) -> Vec<Span> {
    let scripts = all.operations(Operation::script_compilation);
    (scripts.map(|(_, one, _)| span(one)))
        .chain(all.phases.spans_of(Phase::BuildSrc))
        .collect()
}

/// Refuses a recording that lacks what a prediction needs.
fn check(all: &Attribution, change: &Change) -> Result<()> {
    let daemon = &all.recorded.processes[0];
    let (details, timeline) = (&daemon.details, &daemon.timeline);
    let again = "record the build again with `gprof run`";
    ensure!(
        timeline.has_operations() && !all.phases.stretches.is_empty(),
        "it has no timeline of its tasks; {again}"
    );
    ensure!(
        timeline.complete,
        "its timeline is cut, so tasks are missing; {again}"
    );
    ensure!(
        timeline.jvm.cores.is_some(),
        "it doesn't say how many cores the machine had; {again}"
    );
    let may_lack_plan = details.gradle_is_before(6, 2)
        || details.configuration_cache == Some(CacheState::Hit) && details.gradle_is_before(7, 4);
    ensure!(
        !may_lack_plan || !timeline.dependencies.is_empty(),
        "it lacks the tasks' dependencies, which Gradle tells from version 6.2, and from 7.4 for a build from the configuration cache"
    );
    if change.configuration_cache {
        ensure!(
            !details.gradle_is_before(6, 6),
            "its Gradle has no configuration cache, which came with version 6.6"
        );
        ensure!(
            all.recorded.kind != BuildKind::Sync,
            "it is a sync, which the configuration cache does not shorten"
        );
    }
    Ok(())
}
