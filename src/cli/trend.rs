use super::{destination, output};
use crate::analysis::trend::{self, Question, Source, Split, Trend};
use crate::config::{Config, push::Settings};
use crate::remote::clickhouse::Database;
use crate::report;
use crate::store::Folder;
use crate::workflow::{history, server_trend};
use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, civil};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Say how long builds took over time, what keeps costing, and since when they are slower
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof trend
  gprof trend --since 30d --open
  gprof trend ci/.profiles laptop/.profiles --by host --format json
  gprof trend --server http://builds:8123 --by role,branch")]
pub struct Args {
    /// Folders of profiles, or projects that hold them [default: this project's]
    #[arg(value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Ask the ClickHouse server that `gprof push` fills [default URL: the one that is set]
    #[arg(long, value_name = "URL", conflicts_with = "folders")]
    server: Option<Option<String>>,
    /// Leave out builds before this day or time, or older than this: 2026-03-01, 12h, 7d, 3mo
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Timestamp>,
    /// Also keep builds apart that differ in this; repeats
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',')]
    by: Vec<Split>,
    #[command(flatten)]
    destination: destination::Flags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.destination.check()?;
        let question = Question {
            now: Timestamp::now(),
            zone: TimeZone::system(),
            since: self.since,
            by: self.by.clone(),
        };
        let config = Config::here()?;
        super::push::refuse_urls(&self.folders, "--server")?;
        let trend = match self.server.clone() {
            Some(url) => ask_server(url, &question)?,
            None => self.ask_folders(&question, &config, destination.path)?,
        };
        destination.write(&trend, || report::trend::page(&trend, &question))?;
        Ok(ExitCode::SUCCESS)
    }

    fn ask_folders(
        &self,
        question: &Question,
        config: &Config,
        output: Option<&Path>,
    ) -> Result<Trend> {
        let mut folders = Vec::new();
        for path in &self.folders {
            ensure!(path.is_dir(), "{} is not a folder", path.display());
            folders.push((Folder::at(path), path.display().to_string()));
        }
        if folders.is_empty() {
            let path = &config.profiler_output_location;
            folders.push((Folder::new(path), path.display().to_string()));
        }
        output::refuse_to_overwrite(folders.iter().map(|(one, _)| one.history_file()), output)?;
        let (mut sources, mut warnings) = (Vec::new(), Vec::new());
        for (folder, name) in folders {
            let builds = output::with_progress("Summarising builds", || {
                history::summaries(&folder, &config.project_root, &mut warnings)
            })?;
            if builds.is_empty() && self.folders.len() > 1 {
                warnings.push(format!("{name} holds no build"));
            }
            sources.push(Source { name, builds });
        }
        warnings.iter().for_each(output::note);
        ensure!(
            sources.iter().any(|source| !source.builds.is_empty()),
            "{} holds no build; record one with `gprof run -- ./gradlew TASK`",
            sources[0].name
        );
        let trend = trend::trend(&sources, question);
        // Freeing a long history string by string would take a good part of the command's time.
        std::mem::forget(sources);
        Ok(trend)
    }
}

fn ask_server(url: Option<String>, question: &Question) -> Result<Trend> {
    let server = Settings::load()?.clickhouse("--server", url)?;
    let (database, url) = (Database::new(&server)?, server.url());
    let ask = || server_trend::trend(&database, question);
    (output::with_progress("Asking the server", ask).context(url.clone())?)
        .with_context(|| format!("{url} holds no build; send some with `gprof push --clickhouse`"))
}

/// A day or time without an offset is local.
fn since(text: &str) -> Result<Timestamp, String> {
    let zone = TimeZone::system();
    let local = || {
        zone.to_timestamp(text.parse::<civil::DateTime>().ok()?)
            .ok()
    };
    let ago = || {
        let now = Timestamp::now().to_zoned_datetime(zone.clone());
        let then = now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?;
        Some(then.timestamp())
    };
    (text.parse().ok().or_else(local).or_else(ago))
        .ok_or("expected a day such as 2026-03-01, or an age such as 12h, 7d, 2w or 3mo".into())
}
