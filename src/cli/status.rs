use super::destination;
use super::gradle_home::GradleHomeOption;
use crate::capture::status::Status;
use crate::model::details::Backend;
use crate::platform::attach;
use crate::report::page::{Block, Field, Page};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

/// Show what is enabled and installed, and what is wrong
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gprof status --format json")]
pub struct Args {
    #[command(flatten)]
    home: GradleHomeOption,
    #[command(flatten)]
    destination: destination::Flags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.destination.check()?;
        let mut status = Status::of(&self.home.gradle(), &std::env::current_dir()?)?;
        crate::workflow::push::background::add_to(&mut status);
        destination.write(&status, || page(&status))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn page(status: &Status) -> Page {
    let shown = |path: &Option<PathBuf>, otherwise: &str| {
        path.as_ref()
            .map_or(otherwise.into(), |path| path.display().to_string())
    };
    let project = match (&status.project, status.enabled) {
        (None, _) => "none here".into(),
        (Some(root), true) => format!("{}, enabled", root.display()),
        (Some(root), false) => format!("{}, not enabled", root.display()),
    };
    let backend = match status.backend {
        Some(Backend::AsyncProfiler) => {
            format!("async-profiler, {}", shown(&status.async_profiler, ""))
        }
        Some(Backend::Jfr) => "jfr, the JDK's Flight Recorder".into(),
        None => "none".into(),
    };
    let others = status
        .enabled_projects
        .iter()
        .filter(|root| Some(*root) != status.project.as_ref());
    let mut rows = vec![("Project", project)];
    rows.extend(others.map(|root| ("Also enabled", root.display().to_string())));
    let absent = format!("not installed in {}", status.gradle_user_home.display());
    rows.push(("Init script", shown(&status.init_script, &absent)));
    rows.push(("Back end", backend));
    rows.extend(
        status
            .parameters
            .clone()
            .map(|parameters| ("Parameters", parameters)),
    );
    let client = match attach::NEEDS_JCMD {
        true => "the daemon records itself; other JVMs through their JDK's jcmd",
        false => "built-in client",
    };
    rows.push(("Attach", shown(&status.jattach, client)));
    rows.push(("Profiles", shown(&status.output, "unknown")));
    rows.push(("Hook log", shown(&status.hook_log, "none")));
    rows.extend(status.notes.iter().map(|note| ("Note", note.clone())));
    let fields = (rows.into_iter()).map(|(name, value)| Field::new(name, value));
    let mut blocks = vec![Block::Fields(fields.collect())];
    let problems = status
        .problems
        .iter()
        .map(|problem| format!("Problem: {problem}"));
    blocks.extend(problems.map(Block::Warning));
    Page {
        title: "Status of gprof",
        blocks,
    }
}
