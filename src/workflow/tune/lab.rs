//! Two copies of the project, one with the settings kept so far and one with another, and timing
//! builds in them.

use super::{Plan, outputs, properties};
use crate::analysis::tune::{Contest, Setting, Standing};
use crate::formats;
use crate::store::atomic;
use crate::workflow::experiment::{
    Invocation, Outcome, Placed, Progress, Project, Snapshot, Step, Workspace, delete,
};
use anyhow::{Result, bail};
use std::ffi::OsString;
use std::fs;
use std::time::SystemTime;

/// `experiment.gradle` reads it. With one cache, each side would load what the other has just built.
const CACHE_VARIABLE: &str = "GPROF_EXPERIMENT_CACHE";
const REGISTRY: &str = "org.gradle.daemon.registry.base";

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Control,
    Trial,
}

/// Gradle's message, for a build or preparation that failed.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failed {
    pub side_has_setting: bool,
    message: String,
}

#[derive(Debug, thiserror::Error)]
#[error("the budget ran out")]
pub struct OutOfTime;

pub struct Lab<'a, P> {
    plan: &'a Plan<'a>,
    progress: &'a P,
    pub workspace: Workspace,
    pub gradle: Invocation,
    project: Project,
    /// The user's `gradle.properties`.
    pub file: Vec<u8>,
    /// Each side has daemons of its own.
    are_apart: bool,
}

impl Side {
    fn name(self) -> &'static str {
        match self {
            Self::Control => "a",
            Self::Trial => "b",
        }
    }
}

impl<'a, P: Progress> Lab<'a, P> {
    pub fn new(plan: &'a Plan<'a>, progress: &'a P) -> Result<Self> {
        let (gradle, file) = (
            plan.request.invocation()?,
            properties::read(plan.request.project_root)?,
        );
        let workspace = Workspace::new(&gradle.user_home)?;
        let project = Project::scan(&plan.request, &gradle, &workspace)?;
        // Outputs are in each copy, in its build cache and in the snapshots.
        project.require_space(2, 5, &workspace)?;
        let lab = Self {
            plan,
            progress,
            workspace,
            gradle,
            project,
            file,
            are_apart: false,
        };
        lab.copy(Side::Control)?;
        Ok(lab)
    }

    /// Builds twice from a new copy, since the second build is the one that caches can get wrong.
    /// Returns its outputs, and the second build.
    pub fn outputs_with(
        &mut self,
        settings: &[Setting],
        step: &str,
        is_recorded: bool,
    ) -> Result<(Snapshot, Outcome)> {
        // A watcher would miss that the whole copy has been replaced.
        self.workspace.stop_daemons();
        self.are_apart = false;
        self.copy(Side::Trial)?;
        let made = self.configure(Side::Trial, settings)?;
        self.run(Side::Trial, step, false)?;
        let last = self.run(Side::Trial, step, is_recorded)?;
        Ok((
            outputs::take(&self.placed(Side::Trial)?.root, made, &self.workspace)?,
            last,
        ))
    }

    /// Gives each side its settings, and warms both up. Daemons that are `apart` start together,
    /// so that they are equally warm.
    pub fn line_up(&mut self, sides: [&[Setting]; 2], apart: bool, step: &str) -> Result<()> {
        if apart || self.are_apart {
            self.workspace.stop_daemons();
        }
        self.are_apart = apart;
        self.configure(Side::Control, sides[0])?;
        self.configure(Side::Trial, sides[1])?;
        for _ in 0..if apart { 3 } else { 2 } {
            for side in [Side::Trial, Side::Control] {
                self.run(side, &format!("{step}: warming up"), false)?;
            }
        }
        Ok(())
    }

    /// Adds pairs of runs until the contest is decided.
    pub fn decide(&self, contest: &mut Contest, step: &str) -> Result<Standing> {
        while contest.standing() == Standing::Open {
            let time = |side| {
                let step = format!("{step}: pair {}", contest.pairs.len() + 1);
                self.run(side, &step, false).map(|outcome| outcome.wall_ms)
            };
            let pair = match contest.setting_goes_first() {
                true => time(Side::Trial).and_then(|with| Ok((time(Side::Control)?, with)))?,
                false => (time(Side::Control)?, time(Side::Trial)?),
            };
            contest.pairs.push(pair);
        }
        Ok(contest.standing())
    }

    /// Prepares and builds. Only a build that is recorded pays for gprof.
    pub fn run(&self, side: Side, step: &str, is_recorded: bool) -> Result<Outcome> {
        let placed = self.placed(side)?;
        let mut environment = self.plan.request.environment.clone();
        environment.push((CACHE_VARIABLE.into(), side.name().into()));
        let preparation = Step {
            folder: placed.folder.clone(),
            environment,
            deadline: Some(self.plan.deadline),
            ..Step::default()
        };
        let build = Step {
            profiles: is_recorded.then(|| self.workspace.path().join("profiles")),
            arguments: vec![OsString::from(format!(
                "-D{REGISTRY}={}",
                self.registry(side)
            ))],
            ..preparation.clone()
        };
        let check = |what: &str, outcome: Outcome| match &outcome.failure {
            _ if outcome.was_cut_short => bail!(OutOfTime),
            Some(message) => bail!(Failed {
                side_has_setting: side == Side::Trial,
                message: format!("{what} failed: {}", placed.for_the_user(message)),
            }),
            None => Ok(outcome),
        };
        self.progress.during(step, || {
            if let Some(line) = self.plan.prepare {
                check("--prepare", self.workspace.shell(line, &preparation)?)?;
            }
            check("the build", self.workspace.run(&placed.gradle, &build)?)
        })
    }

    fn copy(&self, side: Side) -> Result<()> {
        delete(
            &self
                .workspace
                .home()
                .join("caches/build-cache-1")
                .join(side.name()),
        );
        self.project
            .tree
            .copy_to(&self.workspace.path().join(side.name()), &self.workspace)
    }

    fn placed(&self, side: Side) -> Result<Placed> {
        self.project.place(
            self.gradle.clone(),
            &self.workspace.path().join(side.name()),
        )
    }

    /// Writes the file that `--apply` would, so that a Gradle in `--prepare` has the settings too.
    /// Returns the time by the disk's clock.
    pub fn configure(&self, side: Side, settings: &[Setting]) -> Result<SystemTime> {
        let file = formats::properties::set(
            &properties::with(&self.file, settings),
            REGISTRY,
            &self.registry(side),
        );
        let path = self.placed(side)?.root.join(properties::NAME);
        atomic::write(&path, file)?;
        Ok(fs::metadata(path)?.modified()?)
    }

    fn registry(&self, side: Side) -> String {
        let own = if self.are_apart { side.name() } else { "both" };
        self.workspace
            .home()
            .join("daemon")
            .join(own)
            .display()
            .to_string()
    }
}
