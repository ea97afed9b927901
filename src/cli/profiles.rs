//! What `convert`, `hot` and `sanitize` share: their flags, and telling the user about their input.

use super::{input, output};
use crate::analysis::sanitize::{self, Action, Rules, ScriptNames};
use crate::config::Config;
use crate::formats::ReadOptions;
use crate::model::{FrameStyle, Kind, Measure, Profile, Unit};
use crate::store::{SampleFile, Samples, Selection};
use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::path::Path;
use strum::VariantNames;

#[derive(clap::Args)]
pub struct EventArg {
    /// The kind of sample [default: cpu or, where there is none, the kind that there is]
    #[arg(short, long, value_name = "KIND", value_parser = kinds())]
    pub event: Option<Kind>,
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::VARIANTS.iter().copied()).try_map(|name| name.parse::<Kind>())
}

impl EventArg {
    /// The kind to show of those that `name` has, best first.
    pub fn choose(&self, name: &str, present: &[Kind]) -> Result<Kind> {
        let all: Vec<_> = present.iter().map(|kind| kind.name()).collect();
        match (self.event, present) {
            (wanted, []) => {
                output::note(format_args!("{name} has no samples"));
                Ok(wanted.unwrap_or(Kind::Cpu))
            }
            (Some(Kind::CpuTime), [Kind::Cpu, ..]) if !present.contains(&Kind::CpuTime) => {
                bail!("{name} has one kind of CPU sample only; use --event cpu")
            }
            (Some(kind), _) if present.contains(&kind) => Ok(kind),
            (Some(kind), _) => bail!("{name} has no {kind} samples, only {}", all.join(", ")),
            (None, [Kind::Cpu, ..]) => Ok(Kind::Cpu),
            (None, [kind, ..]) => {
                output::note(format_args!(
                    "{name} has no cpu samples; using its {kind} samples"
                ));
                Ok(*kind)
            }
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Frame names")]
pub struct NameArgs {
    /// Leave out packages: HashMap.put
    #[arg(long)]
    simple: bool,
    /// Add parameter types: put(String, int)
    #[arg(long)]
    parameters: bool,
}

impl NameArgs {
    pub fn style(&self) -> FrameStyle {
        FrameStyle {
            simple: self.simple,
            parameters: self.parameters,
            ..FrameStyle::default()
        }
    }
}

/// The name of what a `BUILD|FILE` argument selects, and its files. None of them may be `output`.
pub fn select(argument: Option<&Path>, output: Option<&Path>) -> Result<(String, Vec<SampleFile>)> {
    let selection = input::select(argument)?;
    if let Selection::Build(build) = &selection {
        build.damaged_details().iter().for_each(output::note);
    }
    let files = selection.sample_files();
    output::refuse_to_overwrite(files.iter().flat_map(SampleFile::files), output)?;
    Ok((selection.name(), files))
}

/// Prints the warnings. Collapsed stacks that have no details are of the `assumed` kind.
pub fn read(file: &SampleFile, options: ReadOptions, assumed: Option<Kind>) -> Result<Samples> {
    let name = input::name(&file.path);
    let mut samples = output::with_progress(&format!("Reading {name}"), || file.read(options))?;
    (samples.damage.iter().chain(&samples.notes)).for_each(output::note);
    if let Some(kind) = assumed.filter(|_| samples.is_collapsed && file.recording.is_none()) {
        let unit = match kind {
            Kind::Alloc => Unit::Bytes,
            Kind::Lock => Unit::Nanoseconds,
            _ => Unit::Samples,
        };
        if unit != Unit::Samples {
            output::note(format_args!(
                "{name}: its counts are taken to be totals, as gprof and `asprof --total` write them"
            ));
        }
        samples.profile.interpret_as(kind, Measure::of(unit));
    }
    Ok(samples)
}

/// All files as one profile, cleaned if asked, and whether any was collapsed text.
pub fn read_all(
    files: &[SampleFile],
    options: ReadOptions,
    event: &EventArg,
    clean: bool,
) -> Result<(Profile, bool)> {
    let rules = clean.then(rules).transpose()?;
    let (mut all, mut any_text, mut is_whole) = (Profile::default(), false, true);
    for file in files {
        let samples = read(file, options, event.event)?;
        any_text |= samples.is_collapsed;
        is_whole &= samples.damage.is_empty();
        all.merge(match &rules {
            Some(rules) => {
                let scripts = ScriptNames::of_paths(&file.scripts());
                sanitize::sanitize_alone(&samples.profile, rules, scripts, drop)
            }
            None => samples.profile,
        });
    }
    ensure!(
        is_whole || all.default_kind().is_some(),
        "all samples are lost; restore the files, or record the build again"
    );
    all.sort_by_time();
    Ok((all, any_text))
}

/// The built-in rules after those of `gprof.toml`.
pub fn rules() -> Result<Rules> {
    let own = Config::here()
        .context("can't read the rules for cleaning")?
        .sanitize;
    let lists = [
        (Action::Keep, &own.keep),
        (Action::Hide, &own.drop),
        (Action::Dynamic, &own.dynamic),
    ];
    let rules = lists.map(|(action, list)| list.iter().map(move |rule| (action, rule.as_str())));
    Ok(Rules::with(rules.into_iter().flatten()))
}
