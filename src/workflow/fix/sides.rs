//! Two copies of the project, one with the changes kept so far and one with another, and running
//! builds in them.

use super::outputs;
use super::patch::{Originals, Patch};
use crate::analysis::fix::{Contest, Standing};
use crate::analysis::words::time;
use crate::formats::test_results::Counts;
use crate::model::recorded::Recorded;
use crate::store::Build;
use crate::workflow::experiment::files::delete;
use crate::workflow::experiment::{
    Copy, Invocation, Lab, Options, OutOfTime, Outcome, Series, Snapshot, Step, Turn,
};
use anyhow::{Context, Result, bail};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub const CONTROL: usize = 0;
pub const TRIAL: usize = 1;
/// The daemons of a build that is traced.
pub const TRACED: &str = "traced";
const NAMES: [&str; 2] = ["a", "b"];
/// `build-cache.gradle` reads it. With one cache, each side would load what the other has just built.
const CACHE_VARIABLE: &str = "GPROF_EXPERIMENT_CACHE";
/// A build that takes longer warms a daemon by itself, and is too dear to repeat for that.
pub const SLOW_BUILD_MS: u64 = 10_000;

pub struct Sides<'a> {
    pub lab: &'a Lab<'a>,
    /// A line of shell for before each build.
    pub prepare: Option<&'a str>,
    pub copies: [Copy; 2],
    /// What each copy has now.
    patches: [Patch; 2],
    /// Each side has daemons of its own.
    are_apart: bool,
    /// The declared outputs that lie outside the copy.
    outside: Vec<PathBuf>,
    pub is_slow: bool,
    /// How often a copy was moved.
    moves: usize,
}

/// Two builds from a new copy. The second is the one that caches can get wrong.
pub struct Fresh<'a> {
    pub builds: [Recorded; 2],
    pub outputs: [Snapshot<'a>; 2],
    /// After the second, by their files.
    pub tests: BTreeMap<String, Counts>,
    /// With their preparation.
    pub times_ms: [u64; 2],
    /// The preparation of the second has deleted outputs of the first.
    pub lost_outputs: bool,
}

/// How the two sides' builds are timed.
#[derive(Clone, Copy, Default)]
pub struct Terms {
    /// Daemons that are apart start together, so that they are equally warm.
    pub apart: bool,
    /// Each build is in a new folder.
    pub moved: bool,
}

impl<'a> Sides<'a> {
    pub fn new(lab: &'a Lab<'a>, prepare: Option<&'a str>) -> Result<Self> {
        // Outputs are in each copy, in its build cache and in the snapshots.
        lab.require_space(2, 5)?;
        Ok(Self {
            lab,
            prepare,
            copies: [lab.copy(NAMES[CONTROL])?, lab.copy(NAMES[TRIAL])?],
            patches: Default::default(),
            are_apart: false,
            outside: Vec::new(),
            is_slow: false,
            moves: 0,
        })
    }

    pub fn originals(&self) -> Originals<'_> {
        let (lab, copies) = (self.lab, &self.copies);
        Originals { lab, copies }
    }

    pub fn time_left(&self) -> Duration {
        let left = |end: Instant| end.saturating_duration_since(Instant::now());
        self.lab
            .request
            .deadline
            .map_or(Duration::from_secs(u32::MAX.into()), left)
    }

    /// Writes the files that `--apply` would, so that a Gradle in `--prepare` has them too.
    pub fn configure(&mut self, side: usize, patch: &Patch) -> Result<()> {
        patch.write(&self.patches[side], &self.copies[side])?;
        self.patches[side] = patch.clone();
        Ok(())
    }

    /// Takes all traces of builds out of the copy and its build cache.
    pub fn reset(&mut self, side: usize, patch: &Patch) -> Result<()> {
        let caches = self.lab.workspace.home().join("caches/build-cache-1");
        delete(&caches.join(NAMES[side]))?;
        // The user may have edited their files meanwhile, and then only the copy has the old text.
        self.configure(side, &Patch::default())?;
        self.lab.reset(&mut self.copies[side])?;
        self.configure(side, patch)
    }

    /// Builds on the trial's side. `series` gets the failures.
    pub fn build_afresh(
        &mut self,
        patch: &Patch,
        name: &str,
        series: &mut Series,
    ) -> Result<Fresh<'a>> {
        self.reset(TRIAL, patch)?;
        let (mut builds, mut snapshots, mut lost_outputs) =
            (Vec::new(), Vec::<Snapshot>::new(), false);
        let start = Instant::now();
        series.warm_up(Some(2), &mut |turn| {
            // Any trial ends with another build like the first.
            if patch.is_empty() && start.elapsed() > self.time_left() {
                bail!(OutOfTime);
            }
            let start = Instant::now();
            if let Some(why) = self.prepare(TRIAL, turn.is_repeat, name)? {
                return Ok(Err(why));
            }
            let root = self.copies[TRIAL].root.clone();
            lost_outputs =
                (snapshots.iter().flat_map(Snapshot::files)).any(|file| !root.join(file).exists());
            let gradle = match turn.number {
                1 => forgetful(&self.lab.request.gradle),
                _ => self.lab.request.gradle.clone(),
            };
            let mut outcome = self.gradle(TRIAL, &gradle, Options::new(name, true), false)?;
            if let Some(why) = outcome.failure {
                return Ok(Err(why));
            }
            let (time_ms, build) = (
                start.elapsed().as_millis() as u64,
                outcome
                    .builds
                    .pop()
                    .context("the build left no recording")?,
            );
            let declared = self.copies[TRIAL]
                .declared_outputs(&build)
                .into_values()
                .flatten();
            self.outside = declared
                .filter(|path| !path.starts_with(self.lab.workspace.path()))
                .collect();
            let mut recorded = build.load(&root);
            if builds.is_empty() {
                // A new copy has no past, whatever earlier trials have built in its folder.
                recorded.baselines.clear();
            }
            builds.push(recorded);
            snapshots.push(self.outputs(TRIAL)?);
            Ok(Ok(time_ms))
        })?;
        let (Ok(builds), Ok(outputs)) = (builds.try_into(), snapshots.try_into()) else {
            bail!("the builds were not both recorded");
        };
        let (tests, times_ms) = (
            outputs::tests(&self.copies[TRIAL]),
            [0, 1].map(|index| series.warm_ups[index][0]),
        );
        Ok(Fresh {
            builds,
            outputs,
            tests,
            times_ms,
            lost_outputs,
        })
    }

    pub fn outputs(&self, side: usize) -> Result<Snapshot<'a>> {
        outputs::take(
            self.lab,
            &self.copies[side],
            &self.outside,
            &self.patches[side],
        )
    }

    /// Gives each side its patch, and has them take turns until the contest is decided.
    pub fn contest(
        &mut self,
        patches: [&Patch; 2],
        terms: Terms,
        name: &str,
        series: &mut Series,
    ) -> Result<Standing> {
        if terms.apart || self.are_apart {
            self.lab.workspace.stop_daemons();
        }
        self.are_apart = terms.apart;
        self.configure(CONTROL, patches[CONTROL])?;
        self.configure(TRIAL, patches[TRIAL])?;
        let warm_ups = if self.is_slow { 1 } else { 2 } + usize::from(terms.apart);
        let standing = |series: &Series| Contest::of(&series.rounds).standing();
        let mut time = |turn: Turn| {
            if terms.moved {
                self.moves += 1;
                self.relocate(turn.side, &format!("moved-{}", self.moves))?;
            }
            self.time(turn.side, turn, name, terms.moved)
        };
        let ended = (series.warm_up(Some(warm_ups), &mut time))
            .and_then(|_| series.measure(|series| standing(series) != Standing::Open, &mut time));
        for side in [CONTROL, TRIAL].into_iter().filter(|_| terms.moved) {
            self.relocate(side, NAMES[side])?;
        }
        ended.map(|()| standing(series))
    }

    /// Times the build with this patch alone.
    pub fn baseline(&mut self, patch: &Patch, runs: usize, name: &str) -> Result<Vec<u64>> {
        self.configure(TRIAL, patch)?;
        let (mut series, mut time) = (Series::new(1), |turn| self.time(TRIAL, turn, name, false));
        series.warm_up(Some(1), &mut time)?;
        series.measure(|series| series.rounds.len() >= runs, &mut time)?;
        Ok(series.rounds.concat())
    }

    /// The user's build, with its preparation.
    pub fn build(
        &self,
        side: usize,
        gradle: &Invocation,
        options: Options,
        is_repeat: bool,
    ) -> Result<Outcome> {
        match self.prepare(side, is_repeat, options.name)? {
            None => self.gradle(side, gradle, options, is_repeat),
            failure => Ok(Outcome {
                failure,
                ..Outcome::default()
            }),
        }
    }

    pub fn gradle(
        &self,
        side: usize,
        gradle: &Invocation,
        options: Options,
        is_repeat: bool,
    ) -> Result<Outcome> {
        self.gradle_with(side, gradle, options, is_repeat, &[])
    }

    /// With more variables.
    pub fn gradle_with(
        &self,
        side: usize,
        gradle: &Invocation,
        options: Options,
        is_repeat: bool,
        variables: &[(&str, String)],
    ) -> Result<Outcome> {
        let name = &self.with_time_left(options.name);
        let mut step = self.step(side, Options { name, ..options }, is_repeat);
        step.environment.extend_from_slice(variables);
        self.lab.gradle(&self.copies[side], gradle, &step)
    }

    /// The whole command's time, without recording. A sync's is the daemon's, since an IDE is running already.
    fn time(
        &self,
        side: usize,
        turn: Turn,
        name: &str,
        is_moved: bool,
    ) -> Result<Result<u64, String>> {
        let (name, gradle) = (&format!("{name}: {turn}"), &self.lab.request.gradle);
        let gradle = if is_moved { &forgetful(gradle) } else { gradle };
        let is_sync = gradle.sync.is_some();
        let outcome = self.build(side, gradle, Options::new(name, is_sync), turn.is_repeat)?;
        let time_ms = match is_sync {
            true => outcome.builds.iter().map(Build::wall_ms).sum(),
            false => outcome.wall_ms,
        };
        Ok(outcome.failure.map_or(Ok(time_ms), Err))
    }

    /// Gives the reason if it fails.
    fn prepare(&self, side: usize, is_repeat: bool, name: &str) -> Result<Option<String>> {
        let Some(line) = self.prepare else {
            return Ok(None);
        };
        let name = &self.with_time_left(name);
        let prepared = self.lab.shell(
            &self.copies[side],
            line,
            &self.step(side, Options::new(name, false), is_repeat),
        )?;
        Ok(prepared.failure.map(|why| format!("in --prepare: {why}")))
    }

    fn step<'s>(&self, side: usize, options: Options<'s>, is_repeat: bool) -> Step<'s> {
        let daemons = match self.are_apart {
            // A traced daemon is of no use afterwards, and no other is traced.
            _ if options.tracer.is_some() => TRACED,
            true => NAMES[side],
            false => "both",
        };
        let environment = vec![(CACHE_VARIABLE, NAMES[side].into())];
        Step {
            options,
            is_repeat,
            daemons,
            is_apart: self.are_apart,
            environment,
        }
    }

    fn with_time_left(&self, name: &str) -> String {
        format!(
            "{name} (at most {} left)",
            time(self.time_left().as_millis() as u64)
        )
    }

    fn relocate(&mut self, side: usize, name: &str) -> Result<()> {
        let patch = self.patches[side].clone();
        self.configure(side, &Patch::default())?;
        self.lab.relocate(&mut self.copies[side], name)?;
        self.configure(side, &patch)
    }
}

/// Has the daemon forget what it knew of a copy that was reset or moved.
pub fn forgetful(gradle: &Invocation) -> Invocation {
    (gradle.clone().without_flags(&["--watch-fs"])).with(["-Dorg.gradle.vfs.watch=false"])
}
