//! Which profiler records, and with what.

use super::artifact::ASYNC_PROFILER;
use super::gradle_command::GradleCommand;
use crate::config::{BackendChoice, Config};
use crate::jvm::asprof::Parameters;
use crate::jvm::async_profiler;
use crate::jvm::own_profiler::{self, Tool};
use crate::jvm::{Jvm, NoAnswer, flight_recorder};
use crate::model::details::{Backend, Details, Role};
use crate::platform::{ASYNC_PROFILER_FILE, HAS_ASYNC_PROFILER, files, paths, subprocess};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::env;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Profiler {
    pub parameters: Parameters,
    config: Config,
}

impl Profiler {
    pub fn new(config: &Config) -> Result<Self> {
        if let Some(jattach) = &config.jattach_location {
            ensure!(
                jattach.is_file(),
                "jattach_location: {} is missing",
                jattach.display()
            );
            trusted(jattach, true)?;
        }
        let parameters = Parameters::parse(&config.async_profiler_parameters)?;
        let mut config = config.clone();
        if !HAS_ASYNC_PROFILER {
            ensure!(
                config.backend != BackendChoice::AsyncProfiler,
                "async-profiler does not run on Windows; set backend to \"auto\" or \"jfr\""
            );
            config.backend = BackendChoice::Jfr;
        }
        Ok(Self { parameters, config })
    }

    /// The configured choice, as far as this system has one.
    pub fn backend(&self) -> BackendChoice {
        self.config.backend
    }

    pub fn jattach(&self) -> Option<&Path> {
        self.config.jattach_location.as_deref()
    }

    /// The library for a JVM that has none loaded. A configured one that is missing is an error.
    pub fn library(&self) -> Result<Option<PathBuf>> {
        let from_variable = env::var_os("ASYNC_PROFILER_HOME").filter(|path| !path.is_empty());
        let configured = (self.config.async_profiler_location.clone())
            .map(|path| ("async_profiler_location", path))
            .or(from_variable.map(|path| ("ASYNC_PROFILER_HOME", path.into())));
        if let Some((setting, location)) = configured {
            let missing = || {
                format!(
                    "{setting}: there is no {ASYNC_PROFILER_FILE} at {}",
                    location.display()
                )
            };
            return trusted(&library_at(&location).with_context(missing)?, true).map(Some);
        }
        let beside_asprof = || {
            library_at(
                subprocess::on_path("asprof")?
                    .canonicalize()
                    .ok()?
                    .parent()?
                    .parent()?,
            )
        };
        ASYNC_PROFILER
            .cached()
            .or_else(beside_asprof)
            .map(|path| trusted(&path, false))
            .transpose()
    }

    /// Fetches async-profiler if it is wanted and missing. Returns what the user should know.
    pub fn prepare(&self, gradle: &GradleCommand) -> Option<String> {
        if self.config.backend == BackendChoice::Jfr || !matches!(self.library(), Ok(None)) {
            return None;
        }
        let error = ASYNC_PROFILER
            .obtain(gradle, &self.config.project_root)
            .err()?;
        let consequence = match self.config.backend {
            BackendChoice::Auto => "the JDK's Flight Recorder records instead",
            _ => "nothing can be recorded",
        };
        Some(format!(
            "async-profiler can't be fetched ({error:#}), so {consequence}"
        ))
    }

    /// Starts recording to `file`, and says in `details` how. A test or worker JVM runs the
    /// user's code, so it is left alone if it may use the same profiler itself.
    pub fn start(&self, jvm: &Jvm, role: Role, file: &Path, details: &mut Details) -> Result<()> {
        let leave_alone_if_it_uses = |tool, library: Option<&Path>| {
            let runs_users_code = matches!(role, Role::Test | Role::Worker);
            match runs_users_code.then(|| own_profiler::expected(jvm, tool, library)) {
                Some(Some(reason)) => bail!("{reason}, so it is left alone"),
                _ => Ok(()),
            }
        };
        if self.config.backend != BackendChoice::Jfr {
            let library = match async_profiler::loaded_in(jvm.process)? {
                Some(loaded) => Some(loaded),
                None => self.library()?,
            };
            if library.is_some() {
                let own = self.library().ok().flatten();
                leave_alone_if_it_uses(Tool::AsyncProfiler, own.as_deref())?;
            }
            let started = library
                .ok_or_else(|| {
                    anyhow!("async-profiler is not installed; `gprof enable` fetches it")
                })
                .and_then(|library| async_profiler::start(jvm, &library, &self.parameters, file));
            // Flight Recorder can't stand in for parameters that async-profiler rejected.
            let can_fall_back = |error: &anyhow::Error| {
                self.config.backend == BackendChoice::Auto
                    && !error.is::<async_profiler::Busy>()
                    // A JVM that was slow to answer still starts it.
                    && !error.is::<NoAnswer>()
                    && (!error.is::<async_profiler::Rejected>()
                        || self.config.async_profiler_parameters.is_empty())
            };
            match started {
                Ok(parameters) => {
                    details.backend = Some(Backend::AsyncProfiler);
                    details.parameters = parameters.command_line();
                    details.notes.extend(parameters.notes);
                    return Ok(());
                }
                Err(error) if can_fall_back(&error) => {
                    details.notes.push(format!("{FALLBACK} {error:#}"));
                }
                Err(error) => return Err(error),
            }
        }
        leave_alone_if_it_uses(Tool::FlightRecorder, None)?;
        let started = flight_recorder::start(jvm, &self.parameters, file).map_err(|error| {
            match details.notes.iter().find(|note| note.starts_with(FALLBACK)) {
                Some(why) => error.context(why.clone()),
                None => error,
            }
        });
        details.notes.extend(started?);
        details.backend = Some(Backend::Jfr);
        details.parameters = "none".into();
        Ok(())
    }
}

/// Starts the note of a recording that async-profiler was meant to make.
pub const FALLBACK: &str = "Flight Recorder is used, because";

/// Takes the library itself, or the folder of a release or a source build.
fn library_at(location: &Path) -> Option<PathBuf> {
    let inside = ["lib", "", "build/lib", "build"]
        .map(|folder| location.join(folder).join(ASYNC_PROFILER_FILE));
    inside
        .into_iter()
        .chain([location.to_owned()])
        .find(|path| path.is_file())
}

/// Refuses code that another user could have replaced. `named` says that a setting gave the path.
pub(super) fn trusted(file: &Path, named: bool) -> Result<PathBuf> {
    let file = paths::canonical(file)?;
    if let Some(path) = files::changeable_by_others(&file, named)? {
        bail!(
            "{} is not used, because another user can change {}; move it or fix the permissions",
            file.display(),
            path.display()
        );
    }
    Ok(file)
}
