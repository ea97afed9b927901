//! `gprof bench --scenario-file`.

use super::destination::{Destination, Format};
use super::output::{self, note, with_progress};
use super::{ci, exit};
use crate::analysis::scenarios::Results;
use crate::capture::gradle_command::GradleCommand;
use crate::capture::profiler::Profiler;
use crate::capture::scenario::journal::Journal;
use crate::config::{BackendChoice, Config, project};
use crate::formats::scenarios::{self, Request};
use crate::model::scenario::Scenario;
use crate::platform::paths::Canonical;
use crate::report::{json, scenarios as report, terminal::duration};
use crate::store::atomic;
use crate::workflow::scenarios::{Host, Setting, run};
use anyhow::{Context, Result};
use clap::ValueEnum;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
#[group(id = "scenarios")]
#[command(next_help_heading = "Scenario files")]
pub struct Args {
    /// Run a gradle-profiler scenario file; name scenarios in place of a command
    #[arg(long, value_name = "FILE", conflicts_with_all = ["label", "prepare"])]
    pub scenario_file: Option<PathBuf>,
    /// Where to write benchmark.csv and benchmark.html [default: a new profile-out folder]
    #[arg(long, value_name = "DIR", requires = "scenario_file")]
    output_dir: Option<PathBuf>,
    /// Run the scenarios of this group
    #[arg(long, requires = "scenario_file", conflicts_with = "words")]
    group: Option<String>,
    /// The project to build [default: the one around this folder]
    #[arg(long, value_name = "DIR", requires = "scenario_file")]
    project_dir: Option<PathBuf>,
    /// An installed version, or its folder, for scenarios that name none; repeats
    #[arg(long, value_name = "VERSION", requires = "scenario_file")]
    gradle_version: Vec<String>,
    /// Run as if no scenario had this key; repeats
    #[arg(long, value_name = "KEY", requires = "scenario_file")]
    ignore_key: Vec<String>,
    /// Print the scenarios as they were read, as JSON, and run nothing
    #[arg(long, requires = "scenario_file")]
    dump_scenarios: bool,
}

/// The flags that every benchmark has.
pub struct Common<'a> {
    pub names: Vec<String>,
    pub runs: Option<u16>,
    pub warm_ups: Option<u16>,
    pub cold: bool,
    pub show_output: bool,
    pub backend: Option<BackendChoice>,
    pub destination: Destination<'a>,
}

impl Args {
    pub fn run(&self, file: &Path, common: &Common) -> Result<ExitCode> {
        output::refuse_to_overwrite([file], common.destination.path)?;
        if self.dump_scenarios {
            let all = serde_json::json!({ "scenarios": self.read(file, common)? });
            output::write_bytes(common.destination.path, |out| Ok(json::write(out, &all)?))?;
            return Ok(ExitCode::SUCCESS);
        }
        let folder = self.project_dir.as_deref().unwrap_or(Path::new("."));
        let folder =
            (folder.canonical()).with_context(|| format!("can't open {}", folder.display()))?;
        let root = project::root(&folder);
        // A killed run may have left another commit's scenario file checked out.
        if let Some(root) = &root {
            Journal::recover(root)?.iter().for_each(note);
        }
        let scenarios = self.read(file, common)?;
        let root = root.with_context(|| {
            format!(
                "{} is in no Gradle build; pass --project-dir",
                folder.display()
            )
        })?;
        if root != folder {
            note(format_args!(
                "tasks and paths start from {}",
                root.display()
            ));
        }
        let mut config = Config::load(&root)?;
        config.backend = common.backend.unwrap_or(config.backend);
        let backend = common
            .backend
            .and_then(|backend| backend.to_possible_value());
        let backend = backend.map(|backend| ("GPROF_BACKEND".into(), backend.get_name().into()));
        let users_home = GradleCommand::default().home()?;
        let setting = Setting {
            project: &root,
            users_home: users_home.path(),
            profiles: &config.profiler_output_location,
            environment: backend.into_iter().collect(),
        };
        let mut progress = Progress {
            config: &config,
            show_output: common.show_output,
            folder: self.output_dir.clone().unwrap_or_else(unused_folder),
        };
        let mut results = Results::default();
        let ended = run(&scenarios, &setting, &mut progress, &mut results);
        if !results.scenarios.is_empty() {
            present(&results, common)?;
        }
        ended?;
        let folder = progress.folder.display();
        note(format_args!(
            "wrote benchmark.csv and benchmark.html in {folder}; `gprof diff` takes two labels"
        ));
        let failed = results.scenarios.iter().any(|one| one.error.is_some());
        Ok(ExitCode::from(u8::from(failed)))
    }

    fn read(&self, file: &Path, common: &Common) -> Result<Vec<Scenario>> {
        let request = Request {
            names: &common.names,
            group: self.group.as_deref(),
            ignored_keys: &self.ignore_key,
            warm_ups: common.warm_ups,
            iterations: common.runs,
            cold: common.cold,
            versions: &self.gradle_version,
        };
        let read = || scenarios::read(File::open(file)?, file.parent().unwrap_or(file), &request);
        read().with_context(|| format!("can't use {}", file.display()))
    }
}

fn present(results: &Results, common: &Common) -> Result<()> {
    ci::summarise_page(|| report::summary(results));
    let page = || match common.destination.format {
        Format::Html => report::page(results),
        _ => report::summary(results),
    };
    exit::ignoring_closed_pipe(common.destination.write(results, page))
}

/// Named as gradle-profiler names it, so that earlier results stay.
fn unused_folder() -> PathBuf {
    let numbered = (2..).map(|number| format!("profile-out-{number}"));
    let mut folders = ["profile-out".to_owned()]
        .into_iter()
        .chain(numbered)
        .map(PathBuf::from);
    folders
        .find(|path| path.symlink_metadata().is_err())
        .unwrap_or_default()
}

struct Progress<'a> {
    config: &'a Config,
    show_output: bool,
    folder: PathBuf,
}

impl Progress<'_> {
    fn make_folder(&self) -> Result<()> {
        let made =
            fs::create_dir_all(&self.folder).and_then(|()| tempfile::tempfile_in(&self.folder));
        (made.map(drop)).with_context(|| format!("can't write in {}", self.folder.display()))
    }
}

impl Host for Progress<'_> {
    fn starting(&mut self, launcher: &Path) -> Result<()> {
        self.make_folder()?;
        let (profiler, gradle) = (
            Profiler::new(self.config)?,
            GradleCommand::parse(&[launcher.into()]),
        );
        with_progress("Fetching async-profiler", || profiler.prepare(&gradle))
            .iter()
            .for_each(note);
        Ok(())
    }

    fn during<T>(&self, step: &str, work: impl FnOnce() -> T) -> T {
        with_progress(step, work)
    }

    fn printed(&self, output: &str) {
        if self.show_output {
            output::tell(output.into());
        }
    }

    fn timed(&self, step: &str, time_ms: u64) {
        note(format_args!("{step}: {}", duration(time_ms as f64)));
    }

    fn note(&self, text: &str) {
        note(text);
    }

    /// The folder is made again, since a build's `clean` may have removed it.
    fn scenario_ended(&mut self, results: &Results) -> Result<()> {
        self.make_folder()?;
        let file = |name| self.folder.join(name);
        atomic::write_with(&file("benchmark.csv"), |out| {
            report::write_csv(out, results)
        })?;
        atomic::write_with(&file("benchmark.html"), |out| {
            Ok(report::page(results).write_html(out)?)
        })
    }
}
