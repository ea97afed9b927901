use super::exit::Usage;
use super::profiles::{self, EventArg, NameArgs};
use super::{destination, output};
use crate::config::Config;
use crate::formats::pprof::Pprof;
use crate::formats::{ReadOptions, collapsed, perfetto, speedscope};
use crate::model::{CallTree, FrameStyle, Profile};
use crate::report::interactive::{flame_graph, svg};
use crate::store::{Folder, SampleFile};
use crate::workflow::fleet;
use anyhow::{Result, ensure};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Convert a profile to collapsed stacks, a flame graph or another viewer's format
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof convert recording.jfr --to collapsed --lines
  gprof convert 7 --sanitize -o flames.svg
  gprof convert recording.jfr.gz --event alloc --to pprof -o alloc.pb.gz")]
pub struct Args {
    /// JFR or collapsed stacks, also in gzip, zip or lz4; or a build's number or label
    #[arg(value_name = "FILE|BUILD")]
    input: PathBuf,
    /// The format to write [default: what the output's name says, else collapsed]
    #[arg(long, value_name = "FORMAT", visible_alias = "format")]
    to: Option<Target>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    event: EventArg,
    /// Clean the stacks first, as `gprof sanitize` does
    #[arg(long)]
    sanitize: bool,
    /// Join all threads' stacks, without a root frame for each thread
    #[arg(long)]
    no_threads: bool,
    /// With pprof: add or replace a label of every sample, as branch=main
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    #[command(flatten)]
    names: NameArgs,
    /// Write packages with dots: java.util.HashMap.put
    #[arg(long)]
    dotted: bool,
    /// Add line numbers: put:612
    #[arg(long)]
    lines: bool,
    /// Add frame types: _[0] interpreted, _[1] C1, _[j] compiled, _[i] inlined, _[k] kernel
    #[arg(long)]
    types: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    Collapsed,
    Svg,
    Html,
    Pprof,
    Speedscope,
    Perfetto,
}

impl Target {
    fn of_name(output: &Path) -> Option<Self> {
        let extension = destination::extension(Some(output));
        Some(match extension.as_deref() {
            None | Some("collapsed" | "folded" | "txt") => Self::Collapsed,
            Some("svg") => Self::Svg,
            Some("html" | "htm") => Self::Html,
            Some("pprof" | "pb") => Self::Pprof,
            Some("gz") if Self::of_name(output.file_stem()?.as_ref())? == Self::Pprof => {
                Self::Pprof
            }
            Some("json") => Self::Speedscope,
            Some("pftrace" | "perfetto-trace") => Self::Perfetto,
            Some(_) => return None,
        })
    }
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let is_name =
        |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match text.split_once('=').filter(|(key, _)| is_name(key)) {
        Some(("task" | "owner" | "thread" | "event", _)) => {
            Err("each sample has that label already")
        }
        Some((key, value)) => Ok((key.into(), value.into())),
        None => Err("expected KEY=VALUE, with a key of letters, digits and _"),
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let target = self.target()?;
        destination::check_folder_of(self.output.as_deref())?;
        let (name, inputs) = profiles::select(Some(&self.input), self.output.as_deref())?;

        let options = ReadOptions {
            times: matches!(target, Target::Speedscope | Target::Perfetto),
            positions: self.names.style().parameters
                || self.lines
                || self.types
                || target == Target::Pprof,
        };
        let (profile, from_text) =
            profiles::read_all(&inputs, options, &self.event, self.sanitize)?;
        let kind = self
            .event
            .choose(&name, &profile.kinds().collect::<Vec<_>>())?;
        ensure!(
            target != Target::Svg || profile.weight(kind) > 0,
            "there is nothing to draw"
        );
        // Collapsed frames stay as they were written.
        let as_written = from_text && inputs.len() == 1 && !self.sanitize;
        let names = self.names.style();
        let style = FrameStyle {
            dotted: self.dotted,
            parameters: names.parameters || as_written,
            undecoded: !names.parameters,
            lines: self.lines || as_written,
            types: self.types || as_written,
            ..names
        };
        let file_name = Path::new(&name).file_name().unwrap_or_default();
        let title = format!("{} ({kind})", file_name.display());
        let threads = !self.no_threads;
        let tree = || CallTree::new(&profile, kind, style, threads);
        output::write_bytes(self.output.as_deref(), |out| {
            match target {
                Target::Collapsed => collapsed::write_tree(out, &tree(), None)?,
                Target::Svg => svg::write(out, &tree(), &title)?,
                Target::Html => flame_graph::write(out, &profile, kind, style, threads, &title)?,
                Target::Pprof => self
                    .pprof(Pprof::new(kind, style), &inputs, &profile)?
                    .write(out)?,
                Target::Speedscope => {
                    speedscope::write(out, &profile, kind, style, threads, &title)?
                }
                Target::Perfetto if perfetto::can_place_in_time(&profile, kind) => {
                    perfetto::write_samples(out, &profile, kind, style, &title)?
                }
                Target::Perfetto => {
                    output::note(
                        "these samples have no place in time, so the trace is a flame graph",
                    );
                    perfetto::write_flame_graph(out, &tree(), &title)?
                }
            }
            Ok(())
        })?;
        Ok(ExitCode::SUCCESS)
    }

    /// `merged` holds the samples of all the files, and serves where they are of no build.
    fn pprof(&self, mut pprof: Pprof, files: &[SampleFile], merged: &Profile) -> Result<Pprof> {
        let labels = self
            .labels
            .iter()
            .map(|(key, value)| (&**key, value.clone()));
        let labels: Vec<_> = labels.collect();
        match files.iter().find_map(|one| Folder::recording_of(&one.path)) {
            Some((build, _)) => {
                let root = Config::here().map_or(".".into(), |config| config.project_root);
                let rules = self.sanitize.then(profiles::rules).transpose()?;
                fleet::add_build(&mut pprof, &build, files, &root, rules.as_ref(), &labels);
            }
            None => {
                let samples = merged.samples().iter().map(|sample| (sample, Vec::new()));
                pprof.add(merged, &labels, samples);
            }
        }
        Ok(pprof)
    }

    fn target(&self) -> Result<Target, Usage> {
        let by_name = || {
            self.output
                .as_deref()
                .map_or(Some(Target::Collapsed), Target::of_name)
        };
        let target = self.to.or_else(by_name);
        let target = target.ok_or(Usage("the output's name gives no format; add --to".into()))?;
        if target != Target::Pprof && !self.labels.is_empty() {
            return Err(Usage("only pprof has labels; add --to pprof".into()));
        }
        let binary = matches!(target, Target::Pprof | Target::Perfetto);
        match binary && self.output.is_none() && io::stdout().is_terminal() {
            true => Err(Usage("this format is binary; add -o FILE".into())),
            false => Ok(target),
        }
    }
}
