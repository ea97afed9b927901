use super::{destination, input, output};
use crate::analysis::attribute::Attribution;
use crate::analysis::test_report::TestReport;
use crate::analysis::tests::shards::Times;
use crate::analysis::tests::{self, TestRun};
use crate::config::Config;
use crate::model::recorded::Recorded;
use crate::report;
use crate::store::atomic;
use crate::workflow::why::task_path;
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Say why the tests are slow, and deal them into even shards
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof tests
  gprof tests --task :app:test
  gprof tests --shards 4 --script gradle/shards.gradle")]
pub struct Args {
    /// A build's number or label, another .profiles folder or an archive [default: the latest build]
    #[arg(value_name = "BUILD")]
    build: Option<PathBuf>,
    /// Further builds whose times the shards are dealt by, such as the last run of each shard
    #[arg(value_name = "MORE", requires = "shards")]
    more: Vec<PathBuf>,
    /// Only this test task
    #[arg(long, value_name = "PATH")]
    task: Option<String>,
    /// Deal the classes into this many parts that take equally long
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    shards: Option<u16>,
    /// Write an init script with which Gradle runs the shard that TEST_SHARD names
    #[arg(long, value_name = "FILE", requires = "shards", value_parser = groovy_script)]
    script: Option<PathBuf>,
    #[command(flatten)]
    destination: destination::Flags,
}

fn groovy_script(name: &str) -> Result<PathBuf> {
    ensure!(
        name.ends_with(".gradle"),
        "it is a Groovy script, so its name must end in .gradle"
    );
    let is_ours = |text: String| text.starts_with(report::shards::FIRST_LINE);
    ensure!(
        !Path::new(name).exists() || std::fs::read_to_string(name).is_ok_and(is_ours),
        "that file is there already, and is not a script of shards; choose another name"
    );
    Ok(name.into())
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (destination, config) = (self.destination.check()?, Config::here()?);
        let load = |build: Option<&Path>| -> Result<_> {
            let selection = input::select(build)?;
            output::refuse_to_overwrite(selection.files(), destination.path)?;
            let recorded = output::with_progress("Reading the recording", || {
                selection.load(&config.project_root)
            })?;
            recorded.warnings.iter().for_each(output::note);
            ensure!(
                self.script.is_none() || !recorded.is_shared,
                "{} is an archive, whose classes have aliases that Gradle would not find",
                selection.name()
            );
            Ok((recorded, selection.name()))
        };
        let (recorded, name) = load(self.build.as_deref())?;
        let all = Attribution::new(&recorded);
        let runs = self.runs(&all, &recorded, &name)?;
        let mut result = TestReport::new(&all, &runs);
        if let Some(count) = self.shards {
            let mut times = Times::default();
            runs.iter().for_each(|run| times.add(run));
            for build in &self.more {
                let (recorded, name) = load(Some(build))?;
                let all = Attribution::new(&recorded);
                (self.runs(&all, &recorded, &name)?.iter()).for_each(|run| times.add(run));
            }
            result.account.shards = times.deal(count.into());
        }
        if let Some(file) = &self.script {
            atomic::write(file, report::shards::script(&result.account.shards))?;
        }
        destination.write(&result, || {
            report::tests::page(&result, &recorded.sources, self.script.as_deref())
        })?;
        Ok(ExitCode::SUCCESS)
    }

    fn runs<'a>(
        &self,
        all: &Attribution<'a>,
        recorded: &Recorded,
        name: &str,
    ) -> Result<Vec<TestRun<'a>>> {
        let mut runs = tests::runs(all);
        let task = self
            .task
            .as_ref()
            .map(|typed| task_path(recorded, typed))
            .transpose()?;
        runs.retain(|run| task.as_ref().is_none_or(|task| run.task.path == *task));
        ensure!(
            !runs.is_empty(),
            "{} ran no tests in {name}; if they were up to date, record `gradle cleanTest test --no-build-cache`",
            task.as_deref().unwrap_or("Gradle")
        );
        Ok(runs)
    }
}
