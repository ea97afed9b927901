//! Runs each scenario's warm-ups and measured builds, with its steps between them.

use super::arguments;
use super::plan::{self, Plan};
use crate::analysis::scenarios::{Outcome, Results, Run};
use crate::capture::bench::mark;
use crate::capture::scenario::journal::Journal;
use crate::capture::scenario::steps::Places;
use crate::formats::scenarios::edit::{self, Stamp};
use crate::model::scenario::{Client, Daemon, Scenario, Schedule};
use crate::platform::paths::Canonical;
use crate::store::Build;
use crate::workflow::experiment::{self, Interrupted, Invocation, Workspace};
use anyhow::{Context, Result, anyhow, bail};
use bytesize::ByteSize;
use std::ffi::OsString;
use std::path::Path;

pub struct Setting<'a> {
    /// Canonical.
    pub project: &'a Path,
    pub users_home: &'a Path,
    pub profiles: &'a Path,
    pub environment: Vec<(OsString, OsString)>,
}

/// The caller's part: it tells the user how the benchmark is going, and keeps what there is so far.
pub trait Host {
    /// Every scenario can run, and the first will use this Gradle.
    fn starting(&mut self, launcher: &Path) -> Result<()>;
    fn during<T>(&self, step: &str, work: impl FnOnce() -> T) -> T;
    fn printed(&self, output: &str);
    fn timed(&self, step: &str, time_ms: u64);
    fn note(&self, text: &str);
    fn scenario_ended(&mut self, results: &Results) -> Result<()>;
}

/// A scenario that fails does not stop the others. `results` is valid after an error too.
pub fn run(
    scenarios: &[Scenario],
    setting: &Setting,
    host: &mut impl Host,
    results: &mut Results,
) -> Result<()> {
    let workspace = Workspace::new(setting.users_home)?;
    let places = Places {
        project: setting.project,
        home: &workspace.home(),
        users_home: &(setting.users_home.canonical()).unwrap_or(setting.users_home.into()),
    };
    let mut journal = Journal::open(setting.project)?;
    journal.notes.drain(..).for_each(|note| host.note(&note));
    let plans = plan::of(scenarios, &places)?;
    host.starting(&plans.first().context("there is no scenario")?.gradles[0].0)?;
    for plan in &plans {
        for (launcher, label) in &plan.gradles {
            let mut runner = Runner {
                plan,
                gradle: Invocation::parse(&[launcher.into()])?,
                setting,
                workspace: &workspace,
                places: &places,
                journal: &mut journal,
                host,
                benchmark: None,
                outcome: outcome(plan.scenario, label),
            };
            let ended = runner.run();
            let mut outcome = runner.outcome;
            workspace.stop_daemons();
            let undone = journal.undo_to(0);
            journal.notes.drain(..).for_each(|note| host.note(&note));
            if let Err(error) = ended {
                if !error.is::<Interrupted>() {
                    host.note(&format!("error: {label}: {error:#}"));
                }
                outcome.error = Some(format!("{error:#}"));
            }
            results.scenarios.push(outcome);
            undone.and(host.scenario_ended(results))?;
            workspace.check()?;
        }
    }
    Ok(())
}

fn outcome(scenario: &Scenario, label: &str) -> Outcome {
    Outcome {
        name: scenario.name.clone(),
        title: scenario.title.clone(),
        label: label.into(),
        tasks: scenario.tasks.clone(),
        // A Tooling API client is running already, and so is a warm daemon.
        includes_start_up: (scenario.run_using, scenario.daemon)
            != (Client::ToolingApi, Daemon::Warm),
        ..Outcome::default()
    }
}

/// One scenario on one Gradle.
struct Runner<'a, H> {
    plan: &'a Plan<'a>,
    gradle: Invocation,
    setting: &'a Setting<'a>,
    workspace: &'a Workspace,
    places: &'a Places<'a>,
    journal: &'a mut Journal,
    host: &'a H,
    /// The number of its first build.
    benchmark: Option<u32>,
    outcome: Outcome,
}

/// Which warm-up or measured run this is.
struct Turn {
    is_warm_up: bool,
    number: u16,
    name: String,
}

impl<H: Host> Runner<'_, H> {
    fn run(&mut self) -> Result<()> {
        let scenario = self.plan.scenario;
        // The benchmark's entries would replace the user's, and point into a home that is gone.
        let configurations = self.places.project.join(".gradle/configuration-cache");
        if configurations.is_dir() && !self.places.project.join(".gradle").is_symlink() {
            self.journal.take(&configurations)?;
        }
        self.take_steps(Schedule::Scenario)?;
        let mut random = [0; 6];
        getrandom::fill(&mut random).map_err(|error| anyhow!("{error}"))?;
        let mut stamp = Stamp {
            scenario: format!("gprof{}", hex::encode(random)),
            build: 0,
        };
        for (is_warm_up, count) in [(true, scenario.warm_ups), (false, scenario.iterations)] {
            for number in 1..=count {
                let kind = if is_warm_up { "warm-up" } else { "run" };
                let name = format!("{}: {kind} {number} of {count}", self.outcome.label);
                stamp.build += 1;
                self.turn(
                    &Turn {
                        is_warm_up,
                        number,
                        name,
                    },
                    &stamp,
                )?;
            }
        }
        Ok(())
    }

    fn turn(&mut self, turn: &Turn, stamp: &Stamp) -> Result<()> {
        let (scenario, commits) = (self.plan.scenario, self.plan.commits.as_ref());
        let changes_before = self.journal.len();
        self.workspace.check()?;
        if let Some(commit) = commits.and_then(|commits| commits.cleanup.as_ref()) {
            self.journal.check_out(commit)?;
        }
        self.take_steps(Schedule::Cleanup)?;
        if !scenario.cleanup_tasks.is_empty() {
            (self.gradle(turn, &scenario.cleanup_tasks, None)).context("the clean-up failed")?;
        }
        if let Some(commits) = commits {
            self.journal.check_out(&commits.build)?;
        }
        self.take_steps(Schedule::Build)?;
        for (path, changes) in &self.plan.edits {
            let insertions = |text: &[u8]| {
                let each = changes
                    .iter()
                    .map(|&change| edit::insertions(path, text, change, stamp));
                Ok(each.collect::<Result<Vec<_>>>()?.concat())
            };
            (self.journal.edit(path, &stamp.scenario, insertions))
                .with_context(|| format!("can't edit {}", path.display()))?;
        }
        let ran = self.gradle(turn, &scenario.tasks, Some(self.setting.profiles));
        self.keep(turn, ran.context("the build failed")?)?;
        if scenario.show_build_cache_size {
            let (entries, bytes) = self.places.build_cache_size();
            let size = ByteSize(bytes).display().iec();
            self.host
                .note(&format!("build cache: {size}, entries: {entries}"));
        }
        if commits.is_some() {
            self.journal.undo_to(changes_before)?;
        }
        Ok(())
    }

    fn take_steps(&mut self, now: Schedule) -> Result<()> {
        let due = (self.plan.scenario.steps.iter()).filter(|(schedule, _)| *schedule == now);
        due.into_iter()
            .try_for_each(|(_, step)| self.places.take(step, self.journal).context(step.key()))
    }

    /// Only a build that has a folder of `profiles` is recorded.
    fn gradle(
        &self,
        turn: &Turn,
        tasks: &[String],
        profiles: Option<&Path>,
    ) -> Result<experiment::Outcome> {
        let scenario = self.plan.scenario;
        let (phase, phase_name) = match turn.is_warm_up {
            true => ("WARM_UP", "warm-up"),
            false => ("MEASURE", "measured"),
        };
        // Build scripts that were written for gradle-profiler may read these.
        let properties = [
            ("scenario", &*scenario.name),
            ("phase", phase),
            ("phase.display.name", phase_name),
            ("number", &turn.number.to_string()),
            ("step", profiles.map_or("CLEANUP", |_| "BUILD")),
        ];
        let properties =
            properties.map(|(name, value)| format!("-Dorg.gradle.profiler.{name}={value}"));
        let own = arguments::of(scenario, [self.places.home, self.places.project])?;
        let words = properties.iter().chain(&own).chain(tasks);
        let step = experiment::Step {
            folder: self.places.project.into(),
            profiles: profiles.map(Path::to_owned),
            arguments: words.map(OsString::from).collect(),
            environment: self.setting.environment.clone(),
            ..Default::default()
        };
        let ran = (self.host).during(&turn.name, || self.workspace.run(&self.gradle, &step))?;
        self.host.printed(&ran.output);
        if scenario.daemon != Daemon::Warm {
            self.workspace.stop_daemons();
        }
        match &ran.failure {
            Some(failure) => bail!("{failure}"),
            None => Ok(ran),
        }
    }

    /// Labels a build's recording, and adds its time to the outcome.
    fn keep(&mut self, turn: &Turn, mut ran: experiment::Outcome) -> Result<()> {
        let Some(build) = ran.builds.first_mut() else {
            let said = ran.output.lines().filter(|line| line.contains("gprof"));
            let why: Vec<_> = ran
                .warnings
                .iter()
                .map(String::as_str)
                .chain(said)
                .collect();
            bail!("the build left no recording\n{}", why.join("\n"));
        };
        let outcome = &mut self.outcome;
        let benchmark = *self.benchmark.get_or_insert(build.number);
        let label = Some(&*outcome.label).filter(|_| !turn.is_warm_up);
        mark(build, Some(benchmark), label, turn.is_warm_up)?;
        outcome.gradle_version = build.details().gradle_version.clone();
        let run = Run {
            build: build.number,
            time_ms: time_ms(build, outcome.includes_start_up),
        };
        self.host.timed(&turn.name, run.time_ms);
        if turn.is_warm_up {
            outcome.warm_ups.push(run);
        } else {
            if self.plan.scenario.daemon == Daemon::Warm && build.details().new_daemon == Some(true)
            {
                ran.warnings.push(format!(
                    "Build {} started a daemon, so it was not warm.",
                    run.build
                ));
            }
            outcome.add_measured(run);
        }
        outcome.warnings.extend(ran.warnings);
        Ok(())
    }
}

/// What follows the build's end is mostly gprof storing the recording, so it never counts.
fn time_ms(build: &Build, includes_start_up: bool) -> u64 {
    let start_up = build.details().before_ms.filter(|_| includes_start_up);
    start_up.unwrap_or(0) + build.wall_ms()
}
