use super::exit::{self, Usage};
use super::output::{self, note};
use super::{destination, input};
use crate::config::Config;
use crate::config::push::{self as settings, Flag, Settings};
use crate::model::history::is_history;
use crate::report::page::{Block, Page};
use crate::store::{Build, Folder, Selection};
use crate::workflow::push::{self, Delivery, Mode, Order, Request, Server};
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Send builds to your team's OpenTelemetry or ClickHouse server
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof push --otlp http://collector:4318
  gprof push --all --clickhouse http://builds:8123
  gprof push 7 --dry-run

Without a flag, the servers are those in the environment or in [push] of your own gprof.toml.
Builds that an earlier push could not send go too.")]
pub struct Args {
    /// Builds' numbers or labels, or folders [default: the latest build]
    #[arg(value_name = "BUILD")]
    builds: Vec<PathBuf>,
    /// Send every build: this project's, or those of the folders given
    #[arg(long)]
    all: bool,
    /// Send a trace for each build to this OTLP/HTTP receiver
    #[arg(long, value_name = "URL")]
    otlp: Option<Option<String>>,
    /// Add rows to this server, as http://USER:PASSWORD@HOST:8123/?database=NAME
    #[arg(long, value_name = "URL")]
    clickhouse: Option<Option<String>>,
    /// Print what would be sent, and connect to nothing
    #[arg(long)]
    dry_run: bool,
    /// Also send what was sent before, to a server that has lost it
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    destination: destination::Flags,
}

#[derive(serde::Serialize)]
struct Pushed {
    dry_run: bool,
    pushes: Vec<Delivery>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.destination.check()?;
        refuse_urls(&self.builds, "--otlp or --clickhouse")?;
        let config = Config::here()?;
        if config.project_has_push {
            let file = settings::file();
            note(format_args!(
                "[push] in the project's gprof.toml is ignored: only {file} can have one"
            ));
        }
        let servers = servers(self.otlp.clone(), self.clickhouse.clone())?;
        let orders = self.orders(&config, destination.path)?;
        let mode = if self.dry_run {
            Mode::DryRun
        } else {
            Mode::Command
        };
        let mut pushes = Vec::new();
        for order in &orders {
            for server in &servers {
                let doing = format!("Pushing to {}", server.url);
                pushes.push(output::with_progress(&doing, || {
                    push::push(order, server, mode)
                }));
            }
        }
        let pushed = Pushed {
            dry_run: self.dry_run,
            pushes,
        };
        let written = destination.write(&pushed, || page(&pushed, orders.len() > 1));
        for delivery in &pushed.pushes {
            delivery.notes.iter().for_each(note);
            (delivery.errors.iter())
                .for_each(|error| note(format_args!("error: {}: {error}", delivery.url)));
        }
        exit::ignoring_closed_pipe(written)?;
        let failed = pushed.pushes.iter().any(|one| !one.errors.is_empty());
        Ok(ExitCode::from(u8::from(failed)))
    }

    /// One for each folder.
    fn orders<'a>(&self, config: &'a Config, output: Option<&Path>) -> Result<Vec<Order<'a>>> {
        let mut orders: Vec<Order> = Vec::new();
        let given = self.builds.iter().map(|path| Some(path.as_path()));
        for argument in given.chain(self.builds.is_empty().then_some(None)) {
            let (folder, build) = match self.all {
                true => (whole_folder(argument, config)?, None),
                false => one_build(argument).map(|build| (build.folder(), Some(build)))?,
            };
            if let Some(build) = &build {
                let files = Selection::Build(build.clone()).files();
                output::refuse_to_overwrite(files, output)?;
            }
            let is_it = |order: &&mut Order| output::same_file(order.folder.path(), folder.path());
            match orders.iter_mut().find(is_it) {
                Some(order) => order
                    .builds
                    .iter_mut()
                    .for_each(|all| all.extend(build.clone())),
                None => orders.push(Order {
                    folder,
                    project_root: &config.project_root,
                    builds: build.map(|build| vec![build]),
                    again: self.again,
                }),
            }
        }
        Ok(orders)
    }
}

/// A message about a missing file would show the URL's password.
pub fn refuse_urls(arguments: &[PathBuf], flags: &str) -> Result<()> {
    match (arguments.iter()).any(|path| path.to_string_lossy().contains("://")) {
        true => Err(Usage(format!("a URL goes after {flags}")).into()),
        false => Ok(()),
    }
}

fn servers(otlp: Flag, clickhouse: Flag) -> Result<Vec<Server>> {
    let targets = Settings::load()?.targets(otlp, clickhouse)?;
    if targets.is_empty() {
        let file = settings::file();
        bail!(Usage(format!(
            "no server is set; give --otlp URL or --clickhouse URL, or add [push] to {file}"
        )));
    }
    let mut notes = Vec::new();
    let servers = Server::all(&targets, &mut notes);
    notes.iter().for_each(note);
    servers
}

fn whole_folder(argument: Option<&Path>, config: &Config) -> Result<Folder> {
    let folder = match argument {
        None => Folder::new(&config.profiler_output_location),
        Some(path) if path.is_dir() => Folder::at(path),
        Some(path) => bail!(Usage(format!(
            "--all takes folders, and {} is none",
            path.display()
        ))),
    };
    if !folder.history_file().exists() {
        folder.select(None, &mut Vec::new())?;
    }
    Ok(folder)
}

fn one_build(argument: Option<&Path>) -> Result<Build> {
    match input::select(argument)? {
        Selection::Build(build) if argument.is_some() || is_history(build.experiment()) => {
            Ok(build)
        }
        Selection::Build(latest) => {
            let mut builds = latest.folder().builds(&mut Vec::new())?.into_iter();
            (builds.rfind(|build| is_history(build.experiment())))
                .context("there are only warm-ups and scenarios' runs; name one to send it")
        }
        Selection::File(path) => (Folder::recording_of(&path).map(|(build, _)| build))
            .with_context(|| {
                format!(
                    "{} is part of no stored build; see `gprof list`",
                    path.display()
                )
            }),
    }
}

fn page(pushed: &Pushed, names_folders: bool) -> Page {
    let mut blocks = Vec::new();
    for delivery in &pushed.pushes {
        let folder = names_folders.then(|| format!("{}: ", delivery.folder.display()));
        for sentence in delivery.sentences(pushed.dry_run) {
            let sentence = folder.clone().unwrap_or_default() + &sentence;
            match pushed.dry_run {
                true => note(sentence),
                false => blocks.push(Block::Text(sentence)),
            }
        }
        for request in &delivery.requests {
            let text = match request {
                Request::Trace(trace) => {
                    serde_json::to_string_pretty(trace).expect("a trace is JSON")
                }
                Request::Insert(insert) => insert.to_string(),
            };
            blocks.push(Block::Lines(text.split('\n').map(String::from).collect()));
        }
    }
    Page {
        title: "Pushed builds",
        blocks,
    }
}
