use super::profiles::{self, EventArg};
use super::{destination, input, output};
use crate::analysis::sanitize::{Merger, ScriptNames};
use crate::config::Config;
use crate::formats::{ReadOptions, collapsed};
use crate::model::{CallTree, Kind, Measure, Unit};
use crate::report::terminal;
use crate::store::{Folder, SampleFile};
use anyhow::{Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use strum::IntoEnumIterator;

/// Merge profiles into one and clean Gradle's plumbing out of it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof sanitize
  gprof sanitize one.jfr two.collapsed -o clean.collapsed --no-jvm-threads")]
pub struct Args {
    /// JFR or collapsed files, folders of them, or builds [default: the profile folder]
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Where to write [default: sanitized.collapsed in the profile folder or, where files are
    /// named, standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    event: EventArg,
    /// Leave out the JIT compiler's, the garbage collector's and the JVM's other threads
    #[arg(long)]
    no_jvm_threads: bool,
    /// Join all threads' stacks, without a root frame for each pool of threads
    #[arg(long)]
    no_threads: bool,
    /// Print the rules in force, and do nothing else
    #[arg(long, exclusive = true)]
    rules: bool,
}

/// What one input holds of a kind.
struct Content {
    kind: Kind,
    measure: Measure,
    /// Its frames, each counted as often as it was sampled.
    frames: f64,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let rules = profiles::rules()?;
        if self.rules {
            output::write_bytes(None, |out| Ok(out.write_all(rules.describe().as_bytes())?))?;
            return Ok(ExitCode::SUCCESS);
        }
        let refusal =
            "sanitize writes collapsed stacks; for other formats use `gprof convert --sanitize`";
        destination::check_name(
            self.output.as_deref(),
            &["collapsed", "folded", "txt"],
            refusal,
        )?;
        let (inputs, destination) = self.files()?;
        let mut merger = Merger::new(&rules, !self.no_jvm_threads);
        let mut read = Vec::new();
        for input in &inputs {
            let profile = match profiles::read(input, ReadOptions::default(), self.event.event) {
                Ok(samples) => samples.profile,
                // One broken file in the folder needn't keep the user from all the others.
                Err(error) if self.inputs.is_empty() && inputs.len() > 1 => {
                    output::note(format_args!("{error:#}; it is left out"));
                    continue;
                }
                Err(error) => return Err(error),
            };
            merger.add(
                input.role(),
                &profile,
                &ScriptNames::of_paths(&input.scripts()),
            );
            let content = |kind| Content {
                kind,
                measure: profile.measure(kind),
                frames: profile.sampled_frames(kind, !self.no_threads),
            };
            read.push((
                input::name(&input.path),
                profile.kinds().map(content).collect(),
            ));
        }
        ensure!(!read.is_empty(), "none of the profiles could be read");
        let (kind, used) = self.choose(&read)?;
        let trees = merger.finish(kind, !self.no_threads);
        output::write_named_or_chosen(destination.as_deref(), self.output.is_some(), |out| {
            let mut trees = trees.iter();
            Ok(trees
                .try_for_each(|(root, tree)| collapsed::write_tree(out, tree, root.as_deref()))?)
        })?;
        if let Some(path) = destination.filter(|path| path != Path::new("-")) {
            output::note(summary(&path, kind, &used, &trees));
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Each profile once, and never the output itself unless it is named.
    fn files(&self) -> Result<(Vec<SampleFile>, Option<PathBuf>)> {
        let mut destination = self.output.clone();
        let (mut folders, mut inputs) = (Vec::new(), Vec::new());
        if self.inputs.is_empty() {
            let config = Config::here()?;
            let own = config.profiler_output_location;
            destination.get_or_insert(own.join(Folder::SANITIZED));
            folders = vec![
                Folder::new(own),
                Folder::new(config.project_root.join(Folder::PREDECESSORS)),
            ];
        }
        for argument in &self.inputs {
            match argument.is_dir() {
                true => folders.push(Folder::at(argument)),
                false => inputs.extend(profiles::select(Some(argument), None)?.1),
            }
        }
        let is_output = |path: &Path| {
            destination
                .as_ref()
                .is_some_and(|d| output::same_file(d, path))
        };
        for folder in &folders {
            let found = folder
                .profile_files()?
                .into_iter()
                .map(|path| SampleFile::at(&path));
            inputs.extend(found.filter(|input| input.role().is_some() || !is_output(&input.path)));
        }
        output::refuse_to_overwrite(
            inputs.iter().flat_map(SampleFile::files),
            destination.as_deref(),
        )?;
        let inputs = without_twins(inputs);
        if let (Some(folder), true) = (folders.first(), inputs.is_empty()) {
            let folder = folder.path().display();
            bail!("{folder} holds no profile; record one with `gprof run -- ./gradlew TASK`");
        }
        if self.inputs.is_empty() && self.output.is_none() {
            folders[0].prepare()?;
        }
        Ok((inputs, destination))
    }

    /// The kind to write and what the inputs hold of it. Tells the user what is not merged as is.
    fn choose<'a>(&self, read: &'a [(String, Vec<Content>)]) -> Result<(Kind, Vec<&'a Content>)> {
        let of = |kind| {
            read.iter()
                .flat_map(|(_, held)| held)
                .filter(move |h| h.kind == kind)
        };
        let present: Vec<_> = Kind::iter().filter(|k| of(*k).next().is_some()).collect();
        let kind = match read {
            [(name, _)] => self.event.choose(name, &present)?,
            _ => self.event.choose("the input", &present)?,
        };
        for (name, held) in read
            .iter()
            .filter(|(_, held)| held.iter().all(|h| h.kind != kind))
        {
            if let Some(other) = held.first().map(|content| content.kind) {
                output::note(format_args!(
                    "{name} is left out: it has no {kind} samples; see --event {other}"
                ));
            }
        }
        let measures = || of(kind).map(|content| content.measure);
        let merged = measures().reduce(Measure::and).unwrap_or_default();
        if merged.unit == Unit::Samples && measures().any(|m| m.unit != Unit::Samples) {
            ensure!(
                measures().all(|m| m.unit == Unit::Samples || m.interval_ns.is_some()),
                "some files count {kind} samples and others weigh them; sanitize them apart"
            );
            output::note("some files don't give their interval, so samples are added as they are");
        } else if let Some(ns) = merged.interval_ns.filter(|_| merged.intervals_vary) {
            let ms = ns as f64 / 1e6;
            output::note(format_args!(
                "intervals differ; counts are rescaled to {ms} ms, so the file has more of them than there were samples"
            ));
        }
        Ok((kind, of(kind).collect()))
    }
}

/// Without files that are named twice, or are the collapsed form of a recording that is there.
fn without_twins(mut inputs: Vec<SampleFile>) -> Vec<SampleFile> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let all: std::collections::HashSet<_> = inputs.iter().map(|i| real(&i.path)).collect();
    let mut seen = std::collections::HashSet::new();
    inputs.retain(|input| {
        let path = real(&input.path);
        let is_text = path.extension().is_some_and(|e| e == "collapsed");
        let twin = is_text && input.role().is_some() && all.contains(&path.with_extension("jfr"));
        let counted = twin || !seen.insert(path);
        if counted {
            let name = input::name(&input.path);
            output::note(format_args!(
                "{name} is left out: its samples are already counted"
            ));
        }
        !counted
    });
    inputs
}

fn summary(
    path: &Path,
    kind: Kind,
    used: &[&Content],
    trees: &[(Option<String>, CallTree)],
) -> String {
    let samples = trees
        .iter()
        .map(|(_, tree)| tree.sample_count())
        .fold(0, u64::saturating_add);
    let before: f64 = used.iter().map(|content| content.frames).sum();
    let rooted = |(root, tree): &(Option<String>, CallTree)| {
        tree.sampled_frames() + root.as_ref().map_or(0.0, |_| tree.sample_count() as f64)
    };
    let share = 100.0 * trees.iter().map(rooted).sum::<f64>() / before.max(1.0);
    format!(
        "wrote {}: {} {kind} samples from {}, with {:.0}% of their frames",
        path.display(),
        terminal::count(samples),
        terminal::plural(used.len(), "profile"),
        share.abs(),
    )
}
