//! What is installed and enabled, and what would keep a build from being profiled.

use super::gradle_command::GradleCommand;
use super::home::GradleHome;
use super::profiler::Profiler;
use super::runtime;
use crate::config::{BackendChoice, Config, project};
use crate::model::details::Backend;
use crate::platform::{attach, files, paths, subprocess};
use anyhow::Result;
use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(Default, Serialize)]
pub struct Status {
    pub project: Option<PathBuf>,
    pub enabled: bool,
    pub enabled_projects: Vec<PathBuf>,
    pub gradle_user_home: PathBuf,
    pub init_script: Option<PathBuf>,
    pub output: Option<PathBuf>,
    /// `None` where nothing can record.
    pub backend: Option<Backend>,
    pub async_profiler: Option<PathBuf>,
    pub parameters: Option<String>,
    /// `None` where gprof attaches by itself.
    pub jattach: Option<PathBuf>,
    /// Where hooks write their diagnostics. `None` if the runtime folder can't be used.
    pub hook_log: Option<PathBuf>,
    /// Each says what to do.
    pub problems: Vec<String>,
    pub notes: Vec<String>,
}

impl Status {
    /// Writes nothing in the project, and runs no program.
    pub fn of(gradle: &GradleCommand, folder: &Path) -> Result<Self> {
        let (home, project) = (gradle.home()?, project::root(&paths::normalized(folder)));
        let mut status = Self {
            enabled: project.as_ref().is_some_and(|root| home.is_enabled(root)),
            enabled_projects: home.enabled_projects(),
            gradle_user_home: home.path().into(),
            init_script: Some(home.init_script()).filter(|script| script.is_file()),
            problems: gradle.home_warning().into_iter().collect(),
            project,
            hook_log: runtime::hook_log().ok(),
            ..Self::default()
        };
        status.check_installation(&home);
        let root = status.project.clone().unwrap_or(folder.into());
        if let Err(error) = status.check_configuration(&root).and(runtime::folder()) {
            status.problems.push(format!("{error:#}"));
        }
        Ok(status)
    }

    fn check_installation(&mut self, home: &GradleHome) {
        let in_use = !self.enabled_projects.is_empty();
        if in_use || self.init_script.is_some() {
            let (other, missing): (Vec<_>, Vec<_>) = home
                .outdated_files()
                .map(|(file, _)| file)
                .partition(|file| file.exists());
            let is_missing =
                |file: &PathBuf| format!("{} is missing; run `gprof enable`", file.display());
            let is_other = |file: &PathBuf| {
                format!(
                    "{} is another version's; the next profiled build or `gprof enable` replaces it",
                    file.display()
                )
            };
            self.problems.extend(missing.first().map(is_missing));
            self.notes.extend(other.first().map(is_other));
        }
        if in_use && !files::can_execute(&files::follow_pointer(&home.binary_link())) {
            self.problems
                .push("the gprof binary that builds call is gone; run `gprof enable`".into());
        }
        self.problems.extend(predecessor_warning(home));
        for root in self.enabled_projects.iter().filter(|root| !root.is_dir()) {
            self.notes.push(format!(
                "{} is enabled but gone; `gprof disable` forgets it",
                root.display()
            ));
        }
    }

    fn check_configuration(&mut self, root: &Path) -> Result<()> {
        let config = Config::load(root)?;
        let output = self.output.insert(config.profiler_output_location.clone());
        let existing = output
            .ancestors()
            .find(|path| path.exists())
            .unwrap_or(output);
        if !existing.is_dir() || !files::can_write(existing) {
            self.problems.push(format!(
                "can't write in {}; fix its permissions or set profiler_output_location",
                output.display()
            ));
        }
        let profiler = Profiler::new(&config)?;
        self.jattach = profiler
            .jattach()
            .map(Path::to_owned)
            .or_else(|| subprocess::on_path("jattach"))
            .filter(|_| !attach::NEEDS_JCMD);
        self.parameters = Some(profiler.parameters.command_line());
        self.notes.extend(profiler.parameters.notes.iter().cloned());
        if profiler.parameters.interrupts_system_calls() {
            self.notes.push("these parameters would kill Gradle's file watcher, so only builds with --no-watch-fs are profiled".into());
        }
        if profiler.backend() != BackendChoice::Jfr {
            self.async_profiler = profiler.library()?;
        }
        let missing = "async-profiler is not installed; `gprof enable` and `gprof run` fetch it, or set async_profiler_location";
        self.backend = match (&self.async_profiler, profiler.backend()) {
            (Some(_), _) => Some(Backend::AsyncProfiler),
            (None, BackendChoice::AsyncProfiler) => anyhow::bail!(missing),
            (None, choice) => {
                self.notes
                    .extend((choice == BackendChoice::Auto).then(|| missing.into()));
                Some(Backend::Jfr)
            }
        };
        Ok(())
    }
}

pub fn predecessor_warning(home: &GradleHome) -> Option<String> {
    let script = home.predecessors_script()?;
    Some(format!(
        "{} is left from gradle-profiler-plugin and can fail builds; delete it",
        script.display()
    ))
}
