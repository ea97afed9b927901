//! An audit: builds copies of the project several times, and asks each time why work was done again.

mod command;
mod differences;

use super::experiment::{
    Invocation, Progress, Project, Request, Snapshot, Step, Workspace, delete, normalised,
};
use super::why;
use crate::analysis::audit::{Audit, CHANGING_VARIABLE, Experiment, Name};
use crate::formats::console;
use crate::model::details::CacheState;
use crate::model::operation::{Operation, Uncacheable};
use crate::store::Build;
use anyhow::{Context, Result};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// The folders of the copies. A tool may pad or cut a path, so the two that are built in differ in
/// length and depth.
const FIRST: &str = "first";
const WAITING: &str = "waiting";
const RELOCATED: &str = "relocated/elsewhere";

pub struct Plan<'a> {
    pub request: Request<'a>,
    pub experiments: BTreeSet<Name>,
}

struct Session<'a, P> {
    plan: &'a Plan<'a>,
    progress: &'a P,
    workspace: Workspace,
    project: Project,
    gradle: Invocation,
    builds: Cell<u32>,
}

/// A build that succeeded and was recorded.
struct Built {
    build: Build,
    output: String,
    /// The project in the copy, and each task's outputs from there.
    root: PathBuf,
    outputs: BTreeMap<String, Vec<PathBuf>>,
}

#[derive(Clone)]
struct Failure {
    wall_ms: u64,
    message: String,
}

pub fn run(plan: &Plan, progress: &impl Progress) -> Result<Audit> {
    let mut notes = Vec::new();
    let gradle = command::auditable(plan.request.invocation()?, &mut notes);
    let workspace = Workspace::new(&gradle.user_home)?;
    fs::write(workspace.home().join("gprof/local-cache-only"), "")?;
    let scan = || Project::scan(&plan.request, &gradle, &workspace);
    let project = progress.during("Reading the working tree", scan)?;
    let mut session = Session {
        plan,
        progress,
        workspace,
        project,
        gradle,
        builds: Cell::new(0),
    };
    let audit = session.audit(notes);
    progress.during("Cleaning up", || drop(session));
    audit
}

impl<P: Progress> Session<'_, P> {
    fn audit(&mut self, notes: Vec<String>) -> Result<Audit> {
        let names = &self.plan.experiments;
        let copies = 1 + names
            .iter()
            .filter(|name| matches!(name, Name::Clean | Name::Relocate))
            .count() as u64;
        // Outputs are in one copy, in the build cache and in the snapshot.
        self.project.require_space(copies, 3, &self.workspace)?;
        let mut first = self.start()?;
        if let Ok(built) = &first
            && self.leave_out_old_outputs(built)
        {
            first = self.start()?;
        }
        let mut experiments = Vec::new();
        match &first {
            Err(failure) => experiments.extend(names.iter().map(|&name| failure.result(name))),
            Ok(first) => {
                let take = || {
                    Snapshot::take(
                        &first.root,
                        first.outputs.values().flatten(),
                        &self.workspace,
                    )
                };
                let snapshot = self.progress.during("Reading the outputs", take)?;
                // Those that go on in the first copy come first.
                for name in [
                    Name::Repeat,
                    Name::ConfigurationCache,
                    Name::Clean,
                    Name::Relocate,
                ] {
                    if names.contains(&name) {
                        experiments.push(self.experiment(name, first, &snapshot)?);
                    }
                }
            }
        }
        self.workspace.check()?;
        experiments.sort_by_key(|experiment| experiment.name);
        Ok(Audit {
            first_build_ms: first.ok().map(|first| first.build.wall_ms()),
            experiments,
            notes,
        })
    }

    /// Makes all copies at once, so that the user may go on editing, and runs the first build.
    fn start(&self) -> Result<Result<Built, Failure>> {
        let copy = || {
            let wants = |name| self.plan.experiments.contains(&name);
            if wants(Name::Clean) {
                // Its links must lead to the place that it will be built in.
                self.project
                    .tree
                    .copy_to(&self.folder(FIRST), &self.workspace)?;
                self.rename(FIRST, WAITING)?;
            }
            if wants(Name::Relocate) {
                self.project
                    .tree
                    .copy_to(&self.folder(RELOCATED), &self.workspace)?;
            }
            self.project
                .tree
                .copy_to(&self.folder(FIRST), &self.workspace)
        };
        self.progress.during("Copying the working tree", copy)?;
        self.build("first build", FIRST, false)
    }

    /// Gradle does not cache a task that finds files among its outputs, and the user's own builds
    /// may have left some outside any `build` folder. Returns whether there were such files.
    fn leave_out_old_outputs(&mut self, first: &Built) -> bool {
        let timeline = first.build.recordings[0]
            .timeline(&mut Vec::new())
            .unwrap_or_default();
        let overlapped = (timeline.all(Operation::task))
            .filter(|(_, task)| task.caching.disabled == Some(Uncacheable::OverlappingOutputs))
            .flat_map(|(_, task)| first.outputs.get(&task.path).into_iter().flatten());
        let originals = Vec::from_iter(
            overlapped.map(|path| normalised(&self.plan.request.project_root.join(path))),
        );
        self.project
            .tree
            .leave_out_rewritten(&originals, &self.folder(FIRST))
    }

    fn experiment(&self, name: Name, first: &Built, snapshot: &Snapshot) -> Result<Experiment> {
        let step = name.to_string();
        let built = match name {
            Name::Repeat => self.build(&step, FIRST, false)?,
            Name::ConfigurationCache => {
                match self.build(&format!("{step}, to store"), FIRST, true)? {
                    Ok(_) => self.build(&format!("{step}, to reuse"), FIRST, true)?,
                    failed => failed,
                }
            }
            Name::Clean => {
                self.rename(WAITING, FIRST)?;
                self.build(&step, FIRST, false)?
            }
            Name::Relocate => {
                // On another machine, a path into the first copy would lead nowhere.
                delete(&self.folder(FIRST));
                self.build(&step, RELOCATED, false)?
            }
        };
        let built = match built {
            Ok(built) => built,
            Err(failure) => return Ok(failure.result(name)),
        };
        // In the same copy Gradle has compared the two builds itself, and its reasons count too.
        let against = matches!(name, Name::Clean | Name::Relocate).then_some(&first.build);
        self.progress.during("Comparing the builds", || {
            let why = why::explain(&built.build, against, &built.root)?;
            let mut experiment = Experiment::new(name, why, built.build.load(&built.root));
            let cache = &mut experiment.configuration_cache;
            if cache.state == Some(CacheState::Miss) {
                cache.reason = console::discarded_entry(&built.output).or(cache.reason.take());
            }
            differences::add(
                &mut experiment,
                snapshot,
                (&built.root, &built.outputs),
                &self.workspace,
            )?;
            Ok(experiment)
        })
    }

    fn build(
        &self,
        step: &str,
        copy: &str,
        caches_configuration: bool,
    ) -> Result<Result<Built, Failure>> {
        let copy = self.folder(copy);
        let mut gradle = self.gradle.clone();
        // A watcher would miss that a whole copy has been replaced.
        gradle = gradle.without_flags(&["--watch-fs"]);
        let mut arguments =
            Vec::from(["--build-cache", "-Dorg.gradle.vfs.watch=false"].map(OsString::from));
        if caches_configuration {
            let flags = ["--configuration-cache", "--no-configuration-cache"];
            gradle = gradle
                .without_flags(&flags)
                .without_option("", "--configuration-cache-problems");
            arguments.extend([
                flags[0].into(),
                "--configuration-cache-problems=fail".into(),
            ]);
        }
        let placed = self.project.place(gradle, &copy)?;
        let number = self.builds.replace(self.builds.get() + 1);
        let mut environment = self.plan.request.environment.clone();
        environment.push((CHANGING_VARIABLE.into(), number.to_string().into()));
        environment.push(("GPROF_FORKS".into(), "false".into()));
        let settings = Step {
            folder: placed.folder.clone(),
            profiles: Some(self.folder("profiles")),
            arguments,
            environment,
            deadline: None,
        };
        let mut outcome = self
            .progress
            .during(step, || self.workspace.run(&placed.gradle, &settings))?;
        self.progress.finished(step, &outcome);
        let is_whole = |build: &Build| {
            build.recordings[0]
                .timeline(&mut Vec::new())
                .is_some_and(|found| found.has_operations())
        };
        Ok(
            match (outcome.failure, outcome.builds.pop().filter(is_whole)) {
                (None, Some(build)) => Ok(Built {
                    outputs: differences::outputs(&build, &placed.root, &copy),
                    output: outcome.output,
                    build,
                    root: placed.root,
                }),
                (message, _) => {
                    let unrecorded = || {
                        format!(
                            "The build's tasks were not recorded.\n{}",
                            console::failure(&outcome.output).unwrap_or_default()
                        )
                    };
                    Err(Failure {
                        wall_ms: outcome.wall_ms,
                        message: placed.for_the_user(&message.unwrap_or_else(unrecorded)),
                    })
                }
            },
        )
    }

    fn folder(&self, name: &str) -> PathBuf {
        PathBuf::from_iter(self.workspace.path().iter().chain(Path::new(name)))
    }

    /// Replaces `to`. Some systems refuse while a daemon has a file in either open.
    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let (from, to) = (self.folder(from), self.folder(to));
        let replace = || {
            delete(&to);
            fs::rename(&from, &to)
        };
        let retry = |_| {
            self.workspace.stop_daemons();
            replace()
        };
        (replace().or_else(retry)).with_context(|| format!("can't replace {}", to.display()))
    }
}

impl Failure {
    fn result(&self, name: Name) -> Experiment {
        Experiment::failed(name, self.wall_ms, self.message.clone())
    }
}
