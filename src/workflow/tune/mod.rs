//! Finds a build's best settings by trying them, the most promising first, on top of those kept.

mod lab;
mod outputs;
mod properties;

pub use properties::apply;

use super::experiment::{Interrupted, Progress, Request, Snapshot};
use crate::analysis::attribute::Attribution;
use crate::analysis::statistics::median;
use crate::analysis::tune::{
    Contest, Knob, Prospects, Setting, Standing, Stop, Trial, Tuning, Verdict,
};
use crate::formats;
use crate::platform::host;
use anyhow::{Context, Result};
use lab::{Failed, Lab, OutOfTime, Side};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Instant;

/// Where no trial has timed the build as it is.
const BASELINE_RUNS: usize = 3;

pub struct Plan<'a> {
    pub request: Request<'a>,
    /// A line of shell for before each build.
    pub prepare: Option<&'a str>,
    pub deadline: Instant,
}

pub struct Tuned {
    pub tuning: Tuning,
    pub kept: Vec<Setting>,
    pub interrupted: Option<Interrupted>,
}

struct Session<'a, P> {
    plan: &'a Plan<'a>,
    progress: &'a P,
    lab: Lab<'a, P>,
    tuning: Tuning,
    kept: Vec<Setting>,
    untried: Vec<Knob>,
    /// Known once a trial's outputs have differed.
    unstable: Option<BTreeSet<String>>,
}

/// Returns what it has when the budget runs out or the user interrupts.
pub fn run(plan: &Plan, progress: &impl Progress) -> Result<Tuned> {
    let mut session = Session {
        lab: progress.during("Copying the working tree", || Lab::new(plan, progress))?,
        plan,
        progress,
        tuning: Tuning::default(),
        kept: Vec::new(),
        untried: Knob::ALL.into(),
        unstable: None,
    };
    let ended = session.tune();
    let Session {
        lab,
        mut tuning,
        kept,
        untried,
        unstable,
        ..
    } = session;
    let file = properties::with(&lab.file, &kept);
    progress.during("Cleaning up", || drop(lab));
    let mut interrupted = None;
    if let Err(error) = ended {
        let why = error.to_string();
        tuning.stopped = Some(Stop::Budget);
        if !error.is::<OutOfTime>() {
            (tuning.stopped, interrupted) = (Some(Stop::Interrupted), Some(error.downcast()?));
        }
        let untried = untried.iter().map(|knob| not_tried(*knob, why.clone()));
        tuning.trials.extend(untried);
    }
    let value = |key| Some((key, formats::properties::get(&file, key)?));
    tuning.properties = kept
        .iter()
        .filter_map(|setting| value(setting.knob.key()))
        .collect();
    tuning.lines = (tuning.properties.iter())
        .map(|(key, value)| formats::properties::line(key, value))
        .collect();
    tuning.set_aside = unstable.into_iter().flatten().collect();
    Ok(Tuned {
        tuning,
        kept,
        interrupted,
    })
}

fn not_tried(knob: Knob, why: String) -> Trial {
    Trial::new(
        knob.name().into(),
        Verdict::NotTried,
        why,
        &Contest::default(),
    )
}

impl<P: Progress> Session<'_, P> {
    fn tune(&mut self) -> Result<()> {
        let (baseline, mut first) = self.lab.outputs_with(&[], "Recording the build", true)?;
        self.progress.finished("first recording", &first);
        let build = first
            .builds
            .pop()
            .with_context(|| format!("the build left no recording:\n{}", first.output))?;
        let recorded = build.load(self.plan.request.project_root);
        let prospects = Prospects::new(&Attribution::new(&recorded), host::memory_bytes());
        while let Some(setting) = self.next(&prospects) {
            let mut contest = Contest::default();
            let (verdict, detail, ended) = match self.try_out(&setting, &mut contest, &baseline) {
                Ok((verdict, detail)) => (verdict, detail, Ok(())),
                Err(error) => match error.downcast_ref::<Failed>() {
                    Some(failed) if failed.side_has_setting => {
                        (Verdict::Failed, failed.to_string(), Ok(()))
                    }
                    _ => (
                        Verdict::NotTried,
                        format!("{error} before it was decided"),
                        Err(error),
                    ),
                },
            };
            self.progress.note(&format!("{setting}: {verdict}"));
            self.untried.retain(|knob| *knob != setting.knob);
            let trial = Trial::new(setting.to_string(), verdict, detail, &contest);
            if self.kept.is_empty() && trial.control_ms.is_some() {
                (self.tuning.baseline_ms, self.tuning.best_ms) =
                    (trial.control_ms, trial.control_ms);
            }
            if verdict == Verdict::Kept {
                self.tuning.best_ms = trial.wall_ms;
                self.kept.push(setting);
            }
            self.tuning.trials.push(trial);
            ended?;
        }
        for knob in std::mem::take(&mut self.untried) {
            let why = self.prospect(knob, &prospects).err().unwrap_or_default();
            self.tuning.trials.push(not_tried(knob, why));
        }
        self.time_the_result()
    }

    fn prospect(&self, knob: Knob, prospects: &Prospects) -> Result<(Setting, u64), String> {
        let current = formats::properties::get(&self.lab.file, knob.key());
        match properties::outranked(knob, &self.lab.gradle) {
            Some(why) => Err(why),
            None => prospects.of(knob, &self.kept, current.as_deref()),
        }
    }

    /// Parallel goes before the configuration cache, which would hide it though it works for all tasks.
    fn next(&self, prospects: &Prospects) -> Option<Setting> {
        let open = self
            .untried
            .iter()
            .filter_map(|&knob| self.prospect(knob, prospects).ok());
        let best = open
            .min_by_key(|(setting, most_ms)| (setting.knob != Knob::Parallel, Reverse(*most_ms)));
        best.map(|(setting, _)| setting)
    }

    fn try_out(
        &mut self,
        setting: &Setting,
        contest: &mut Contest,
        baseline: &Snapshot,
    ) -> Result<(Verdict, String)> {
        let (step, apart) = (setting.to_string(), setting.knob.needs_own_daemon());
        let with = [&self.kept[..], std::slice::from_ref(setting)].concat();
        // One daemon can be quicker than another by luck, so a second pair must agree.
        for _ in 0..if apart { 2 } else { 1 } {
            self.lab.line_up([&self.kept, &with], apart, &step)?;
            *contest = Contest::default();
            if self.lab.decide(contest, &step)? == Standing::Lost {
                return Ok((
                    Verdict::NoGain,
                    format!("{}: no sure gain of 5%", contest.score()),
                ));
            }
        }
        let (made, _) =
            self.lab
                .outputs_with(&with, &format!("{step}: checking the outputs"), false)?;
        let differing = outputs::differing(baseline, &made);
        if !differing.is_empty() && self.unstable.is_none() {
            let (again, _) =
                self.lab
                    .outputs_with(&[], "Looking for outputs that always differ", false)?;
            self.unstable = Some(outputs::differing(baseline, &again));
        }
        let none = BTreeSet::new();
        let mut changed = differing.difference(self.unstable.as_ref().unwrap_or(&none));
        Ok(match (changed.next(), changed.count()) {
            (None, _) => (Verdict::Kept, contest.score()),
            (Some(file), 0) => (Verdict::ChangedOutputs, format!("{file} differs")),
            (Some(file), more) => (
                Verdict::ChangedOutputs,
                format!("{file} and {more} more differ"),
            ),
        })
    }

    /// One trial has timed the build as it is beside the best. With none or several, that is still to do.
    fn time_the_result(&mut self) -> Result<()> {
        const STEP: &str = "Timing the result";
        if self.kept.len() > 1 {
            let (mut contest, apart) = (
                Contest::default(),
                self.kept.iter().any(|one| one.knob.needs_own_daemon()),
            );
            self.lab.line_up([&[], &self.kept], apart, STEP)?;
            self.lab.decide(&mut contest, STEP)?;
            (self.tuning.baseline_ms, self.tuning.best_ms) = contest.medians_ms().unzip();
        } else if self.tuning.baseline_ms.is_none() {
            self.lab.configure(Side::Trial, &[])?;
            let time = |_| Ok(self.lab.run(Side::Trial, STEP, false)?.wall_ms as f64);
            let times = (0..BASELINE_RUNS).map(time).collect::<Result<Vec<_>>>()?;
            self.tuning.baseline_ms = Some(median(&times) as u64);
            self.tuning.best_ms = self.tuning.baseline_ms;
        }
        Ok(())
    }
}
