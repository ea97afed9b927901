//! `gprof bench` with gradle-profiler's scenario files and flags.

use super::destination::{Destination, Format};
use super::experiments::{Exceptions, Terminal, config_around};
use super::output::{self, note};
use super::{ci, exit};
use crate::analysis::scenarios::Results;
use crate::capture::gradle_command::GradleCommand;
use crate::config::BackendChoice;
use crate::formats::scenarios;
use crate::model::scenario::{Client, Daemon, Measure, Reduction, Scenario};
use crate::platform::paths;
use crate::report::{benchmark_csv, json, scenarios as report};
use crate::store::atomic;
use crate::workflow::experiment::{Invocation, Request};
use crate::workflow::scenarios::{default_launcher, run};
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The group of flags that ask for scenarios.
pub const MODE: &str = "scenario_mode";

#[derive(clap::Args)]
#[group(id = "scenarios")]
#[command(next_help_heading = "Scenarios, which run in a copy of the project")]
#[command(group = clap::ArgGroup::new(MODE).multiple(true).conflicts_with_all(["label", "prepare"]))]
#[command(mut_arg("allow_task", |flag| flag.requires(MODE)), mut_arg("allow_write", |flag| flag.requires(MODE)))]
#[command(mut_arg("allow_undeclared_writes", |flag| flag.requires(MODE)))]
pub struct Args {
    /// Run a gradle-profiler scenario file; name scenarios in place of a command
    #[arg(long, value_name = "FILE", group = MODE)]
    scenario_file: Option<PathBuf>,
    /// Without a scenario file, name tasks in place of a command
    #[arg(long, group = MODE)]
    benchmark: bool,
    /// Where to write benchmark.csv and benchmark.html [default: a new profile-out folder]
    #[arg(long, value_name = "DIR", requires = MODE)]
    output_dir: Option<PathBuf>,
    /// The layout of benchmark.csv
    #[arg(long, value_name = "LAYOUT", value_enum, ignore_case = true, default_value_t, requires = MODE)]
    csv_format: benchmark_csv::Layout,
    /// Run the scenarios of this group
    #[arg(long, requires = "scenario_file", conflicts_with = "words")]
    group: Option<String>,
    /// The project to build [default: the one around this folder]
    #[arg(long, value_name = "DIR", requires = MODE)]
    project_dir: Option<PathBuf>,
    /// An installed version, or its folder, for scenarios that name none; repeats
    #[arg(long, value_name = "VERSION", requires = MODE)]
    gradle_version: Vec<String>,
    /// The Gradle user home that the benchmark's own starts from; it is only read
    #[arg(long, value_name = "DIR", requires = MODE)]
    gradle_user_home: Option<PathBuf>,
    /// Use no daemon, in scenarios that don't say
    #[arg(long, requires = MODE)]
    no_daemon: bool,
    /// Count the start of Gradle's command, in scenarios that don't say
    #[arg(long, requires = MODE)]
    cli: bool,
    /// Also give each run's time in garbage collection
    #[arg(long, requires = MODE)]
    measure_gc: bool,
    /// Also give each run's time until its tasks start
    #[arg(long, requires = MODE)]
    measure_config_time: bool,
    /// Also give each run's time in the build operations of this class; repeats
    #[arg(long, value_name = "TYPE[:KIND]", value_parser = operations, requires = MODE)]
    measure_build_op: Vec<Measure>,
    /// Check the scenarios: one warm-up and one run of each, in which Gradle runs no task
    #[arg(long, requires = MODE)]
    dry_run: bool,
    /// Run as if no scenario had this key; repeats
    #[arg(long, value_name = "KEY", requires = "scenario_file")]
    ignore_key: Vec<String>,
    /// Print the scenarios as they were read, as JSON, and run nothing
    #[arg(long, requires = MODE)]
    dump_scenarios: bool,
    #[command(flatten)]
    exceptions: Exceptions,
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
    pub fn are_asked_for(&self) -> bool {
        self.benchmark || self.scenario_file.is_some()
    }

    pub fn run(&self, common: &Common) -> Result<ExitCode> {
        output::refuse_to_overwrite(&self.scenario_file, common.destination.path)?;
        let scenarios = self.read(common)?;
        if self.dump_scenarios {
            let all = serde_json::json!({ "scenarios": scenarios });
            output::write_bytes(common.destination.path, |out| Ok(json::write(out, &all)?))?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut config = config_around(self.project_dir.as_deref())?;
        config.backend = common.backend.unwrap_or(config.backend);
        let root = &config.project_root;
        if *root != paths::canonical(self.project_dir.as_deref().unwrap_or(Path::new(".")))? {
            note(format_args!(
                "tasks and paths start from {}",
                root.display()
            ));
        }
        let mut gradle =
            Invocation::parse(&[default_launcher(root).unwrap_or("gradle".into()).into()])?;
        gradle.user_home = GradleCommand::with_home(self.gradle_user_home.clone())
            .home()?
            .path()
            .into();
        // The lab looks in these for secrets and included builds.
        let gradle = gradle.with(scenarios.iter().flat_map(Scenario::arguments));
        let request = Request {
            config: &config,
            gradle,
            here: root.clone(),
            allowed: self.exceptions.allowed(),
            deadline: None,
        };
        let folder = self.output_dir.clone().unwrap_or_else(unused_folder);
        let (terminal, mut results) = (
            Terminal {
                shows_output: common.show_output,
            },
            Results::default(),
        );
        let ended = run(&scenarios, &request, &terminal, &mut results, &|results| {
            self.save(results, &folder)
        });
        if !results.scenarios.is_empty() {
            present(&results, common)?;
        }
        ended?;
        note(format_args!(
            "wrote benchmark.csv and benchmark.html in {}; `gprof diff` takes two labels",
            folder.display()
        ));
        let failed =
            (results.scenarios.iter()).any(|one| one.error.is_some() || one.failed_runs > 0);
        Ok(ExitCode::from(u8::from(failed)))
    }

    fn read(&self, common: &Common) -> Result<Vec<Scenario>> {
        let flagged = [
            self.measure_gc.then_some(Measure::GarbageCollection),
            self.measure_config_time.then_some(Measure::TaskStart),
        ];
        let request = scenarios::Request {
            names: &common.names,
            group: self.group.as_deref(),
            ignored_keys: &self.ignore_key,
            warm_ups: common.warm_ups,
            iterations: common.runs,
            daemon: (self.no_daemon.then_some(Daemon::None))
                .or(common.cold.then_some(Daemon::Cold)),
            client: self.cli.then_some(Client::Cli),
            versions: &self.gradle_version,
            measures: flagged
                .into_iter()
                .flatten()
                .chain(self.measure_build_op.clone())
                .collect(),
            is_dry_run: self.dry_run,
        };
        let Some(file) = &self.scenario_file else {
            return scenarios::of_tasks(&request);
        };
        let read = || scenarios::read(File::open(file)?, file.parent().unwrap_or(file), &request);
        read().with_context(|| format!("can't use {}", file.display()))
    }

    /// Before the first scenario it only tries the folder, which may hold earlier results.
    fn save(&self, results: &Results, folder: &Path) -> Result<()> {
        let made = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        made.with_context(|| format!("can't write in {}", folder.display()))?;
        if results.scenarios.is_empty() {
            return Ok(());
        }
        atomic::write_with(&folder.join("benchmark.csv"), |out| {
            benchmark_csv::write(out, results, self.csv_format)
        })?;
        atomic::write_with(&folder.join("benchmark.html"), |out| {
            Ok(report::page(results).write_html(out)?)
        })
    }
}

fn operations(text: &str) -> Result<Measure, String> {
    let (class, kind) = text.split_once(':').unzip();
    let kind = kind.map(str::parse::<Reduction>).transpose();
    Ok(Measure::Operations {
        r#type: class.unwrap_or(text).into(),
        kind: kind
            .map_err(|error| error.to_string())?
            .unwrap_or(Reduction::Cumulative),
    })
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
    let mut folders = (["profile-out".to_owned()].into_iter().chain(numbered)).map(PathBuf::from);
    folders
        .find(|path| path.symlink_metadata().is_err())
        .unwrap_or_default()
}
