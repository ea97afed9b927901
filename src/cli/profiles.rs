//! What `convert`, `hot` and `sanitize` share: their flags, and reading files with what the
//! profile folder knows about them.

use super::{input, output};
use crate::analysis::sanitize::{self, Action, Rules, ScriptNames};
use crate::config::Config;
use crate::formats::{self, ReadOptions, Source, collapsed};
use crate::profile::details::Role;
use crate::profile::{FrameStyle, Kind, Measure, Profile, Unit};
use crate::store::{Folder, Name, Recording, Selection};
use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct EventArg {
    /// The kind of sample [default: cpu or, where there is none, the kind that there is]
    #[arg(short, long, value_name = "KIND", ignore_case = true, value_parser = kinds())]
    pub event: Option<Kind>,
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.map(Kind::name)).try_map(|name| {
        let mut kinds = Kind::ALL.into_iter();
        kinds
            .find(|kind| name.eq_ignore_ascii_case(kind.name()))
            .ok_or("no such kind")
    })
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

/// A file of samples, and the stored recording that it is part of.
pub struct Input {
    pub path: PathBuf,
    recording: Option<Recording>,
}

impl Input {
    pub fn file(path: &Path) -> Self {
        // Details only add to a file, so one can be read without them.
        let build = Folder::build_of(path, &mut Vec::new()).ok().flatten();
        let is_it = |r: &Recording| r.path("details").file_stem() == path.file_stem();
        Self {
            path: path.to_owned(),
            recording: build.and_then(|build| build.recordings.into_iter().find(is_it)),
        }
    }

    /// What a `BUILD|FILE` argument names: a file, or each process of a build. With its name.
    pub fn select(argument: Option<&Path>) -> Result<(String, Vec<Self>)> {
        match input::select(argument)? {
            Selection::File(path) => Ok((input::name(&path), vec![Self::file(&path)])),
            Selection::Build(build) => {
                let input = |recording: Recording| {
                    let path = recording.samples_file()?;
                    let recording = Some(recording);
                    Some(Self { path, recording })
                };
                let inputs = build.recordings.into_iter().filter_map(input).collect();
                Ok((format!("build {}", build.number), inputs))
            }
        }
    }

    /// The recording that it is part of, if it is stored.
    pub fn name(&self) -> Option<Name> {
        Some(self.recording.as_ref()?.name)
    }

    /// Its own, and the others of its recording.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.recording
            .iter()
            .flat_map(Recording::files)
            .chain([self.path.clone()])
    }

    pub fn role(&self) -> Option<Role> {
        Some(Name::parse(self.path.file_name()?.to_str()?)?.role)
    }

    pub fn script_names(&self) -> ScriptNames {
        let timeline = self
            .recording
            .as_ref()
            .and_then(|r| r.timeline(&mut Vec::new()));
        timeline.map_or_else(ScriptNames::default, |t| ScriptNames::of_paths(&t.scripts))
    }

    /// Prints the warnings. A collapsed file's kind is what its details say, else `assumed`.
    pub fn read(&self, options: ReadOptions, assumed: Option<Kind>) -> Result<(Profile, Source)> {
        let name = input::name(&self.path);
        let read = || formats::read(&self.path, options);
        let mut reading = output::with_progress(&format!("Reading {name}"), read)?;
        for warning in &reading.warnings {
            output::note(format_args!("{name}: {warning}"));
        }
        if reading.source == Source::Collapsed {
            let stated = self
                .recording
                .as_ref()
                .map(|r| collapsed::meaning(&r.details));
            let assume = |kind| match kind {
                Kind::Alloc => (kind, Measure::of(Unit::Bytes)),
                Kind::Lock => (kind, Measure::of(Unit::Nanoseconds)),
                _ => (kind, Measure::default()),
            };
            if stated.is_none() && matches!(assumed, Some(Kind::Alloc | Kind::Lock)) {
                output::note(format_args!(
                    "{name}: its counts are taken to be totals, as gprof and `asprof --total` write them"
                ));
            }
            if let Some((kind, measure)) = stated.or(assumed.map(assume)) {
                reading.profile.interpret_as(kind, measure);
            }
        }
        Ok((reading.profile, reading.source))
    }
}

/// All inputs as one profile, cleaned if asked, and whether any was collapsed text.
pub fn read_all(
    inputs: &[Input],
    options: ReadOptions,
    event: &EventArg,
    clean: bool,
) -> Result<(Profile, bool)> {
    let rules = clean.then(rules).transpose()?;
    let (mut all, mut any_text) = (Profile::default(), false);
    for input in inputs {
        let (mut profile, source) = input.read(options, event.event)?;
        if let Some(rules) = &rules {
            profile = sanitize::sanitize_alone(&profile, rules, input.script_names());
        }
        any_text |= source == Source::Collapsed;
        all.merge(profile);
    }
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
