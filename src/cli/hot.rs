use super::profiles::{self, EventArg, NameArgs};
use super::{destination, output};
use crate::analysis::hot::{Hot, Row};
use crate::formats::{ReadOptions, jfr};
use crate::model::details::Role;
use crate::model::{FrameStyle, Profile, Sample, Unit};
use crate::report::hot::Report;

use anyhow::{Result, ensure};
use regex::{Regex, RegexBuilder};
use std::cmp::Reverse;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

/// List the methods that cost the most, or look into one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof hot
  gprof hot 7 --sort total --match '^com.acme' --thread 'Daemon worker'
  gprof hot recording.jfr --method HashMap.put")]
pub struct Args {
    /// A build's number or label, or a JFR or collapsed file [default: the latest build]
    #[arg(value_name = "BUILD|FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    event: EventArg,
    /// Show this method's callers, callees, lines, frame types and inlining refusals
    #[arg(short, long, value_name = "NAME", conflicts_with = "pattern")]
    method: Option<String>,
    /// List only methods whose names match this regular expression
    #[arg(long = "match", value_name = "REGEX", value_parser = regex)]
    pattern: Option<Regex>,
    /// Count only threads whose names match this regular expression
    #[arg(long, value_name = "REGEX", value_parser = regex)]
    thread: Option<Regex>,
    /// Count only a build's daemon, ide, worker, test or kotlin-daemon processes
    #[arg(long)]
    role: Option<Role>,
    /// List a build's JIT compiler, collector, stubs and native code too, as --match, --method and --thread do
    #[arg(long)]
    jvm: bool,
    /// The cost to rank by
    #[arg(long, default_value = "self")]
    sort: Sort,
    /// How many entries a list shows; 0 shows all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Clean the stacks first, as `gprof sanitize` does
    #[arg(long)]
    sanitize: bool,
    #[command(flatten)]
    destination: destination::Flags,
    #[command(flatten)]
    names: NameArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Sort {
    /// In the method itself
    #[value(name = "self")]
    Own,
    /// With all that it calls
    Total,
}

fn regex(text: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(text).case_insensitive(true).build()
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.destination.check()?;
        let (name, mut inputs) = profiles::select(self.input.as_deref(), destination.path)?;

        if let Some(role) = self.role {
            inputs.retain(|input| input.role() == Some(role));
            ensure!(!inputs.is_empty(), "{name} has no {role} process");
        }
        let options = ReadOptions {
            times: false,
            positions: true,
        };
        let (profile, any_text) = profiles::read_all(&inputs, options, &self.event, self.sanitize)?;
        let kind = self
            .event
            .choose(&name, &profile.kinds().collect::<Vec<_>>())?;
        let style = FrameStyle {
            dotted: true,
            ..self.names.style()
        };
        let is_search = self.method.is_some() || self.pattern.is_some() || self.thread.is_some();
        let without_jvm = inputs.iter().any(|input| !input.is_named) && !self.jvm && !is_search;
        let hot = Hot::new(
            &profile,
            kind,
            style,
            without_jvm,
            self.thread_filter(&profile),
        );
        if self.thread.is_some() && hot.all.samples == 0 && profile.has(kind) {
            output::note("no thread with samples matches --thread");
        }
        let mut ranked = self.rank(&hot);
        let limit = NonZero::new(self.limit).map_or(usize::MAX, NonZero::get);
        let mut details = Vec::new();
        if let Some(method) = &self.method {
            let found = hot.find(method, &ranked);
            ensure!(
                !found.is_empty(),
                "{name} has no samples in a method `{method}`; try --match"
            );
            // Collapsed files and pipes have no such events to give.
            let events = inputs.iter().filter(|input| input.path.is_file());
            let events = events.filter_map(|input| jfr::read_inlining(&input.path).ok());
            let inlining: Vec<_> = events.flatten().collect();
            if found.len() > limit {
                output::note(format_args!(
                    "{} methods match; showing {limit}",
                    found.len()
                ));
            }
            details.extend(
                found
                    .iter()
                    .take(limit)
                    .map(|&row| hot.detail(row, &inlining)),
            );
        } else if let Some(pattern) = &self.pattern {
            ranked.retain(|&row| {
                hot.full_names(row)
                    .iter()
                    .any(|name| pattern.is_match(name))
            });
            if ranked.is_empty() {
                output::note("no method with samples matches --match");
            }
        }
        let measure = profile.measure(kind);
        let report = Report {
            hot: &hot,
            kind,
            measure,
            has_counts: !any_text || measure.unit == Unit::Samples || measure.interval_ns.is_some(),
            rows: ranked
                .iter()
                .take(limit)
                .map(|&row| &hot.rows[row])
                .collect(),
            left_out: ranked.len().saturating_sub(limit),
            details,
            limit,
        };
        destination.write(&report, || report.page())?;
        Ok(ExitCode::SUCCESS)
    }

    fn thread_filter(&self, profile: &Profile) -> impl Fn(&Sample) -> bool + use<> {
        let matches = |regex: &Regex| -> Vec<_> {
            profile
                .threads()
                .iter()
                .map(|t| regex.is_match(&t.name))
                .collect()
        };
        let chosen = self.thread.as_ref().map(matches);
        move |sample| match &chosen {
            Some(chosen) => sample.thread.is_some_and(|thread| chosen[thread.index()]),
            None => true,
        }
    }

    /// The rows that have samples, costliest first.
    fn rank(&self, hot: &Hot) -> Vec<usize> {
        let key = |row: &Row| match self.sort {
            Sort::Own => Reverse((row.own.weight, row.total.weight)),
            Sort::Total => Reverse((row.total.weight, row.own.weight)),
        };
        let mut ranked: Vec<_> = (0..hot.rows.len()).collect();
        ranked.retain(|&row| hot.rows[row].total.samples > 0);
        ranked.sort_by_key(|&row| (key(&hot.rows[row]), &hot.rows[row].name));
        ranked
    }
}
