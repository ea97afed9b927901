//! For a root: whether it is a fault, the line behind it, and what to do.

use super::files::Files;
use super::subject::Subject;
use super::verdict::Verdict;
use super::{RootReason, habit};
use crate::analysis::attribute::{Attribution, Location, OperationRef};
use crate::analysis::declarations::Declarations;
use crate::analysis::needs::Needs;
use crate::analysis::reruns::Reruns;
use crate::analysis::words::plural;
use crate::model::operation::{TaskOutcome, Traffic, Uncacheable, parent_path};
use crate::model::reason::{Cause, Change, InputChange, Reason};
use crate::model::sources::Construct;
use crate::model::summary::Summary;
use crate::model::timeline::{Flag, Timeline};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Diagnosis {
    /// Follows the task's name, as in "ran because…". It names no task of its own, so that alike roots can be grouped.
    pub message: String,
    pub advice: Option<String>,
    pub is_fault: bool,
    pub location: Option<Location>,
    pub in_a_row: usize,
    /// One build is enough to show that the next will have it too.
    pub recurs: bool,
}

pub struct Doctor<'a> {
    all: &'a Attribution<'a>,
    tasks: &'a [Subject<'a>],
    files: &'a Files<'a>,
    needs: &'a Needs<'a>,
    summary: Summary,
    reruns: Reruns<'a>,
    /// After an edit, changed files all down the line are as they should be.
    was_edited: bool,
    is_against: bool,
}

fn said(message: impl Into<String>, advice: Option<&str>) -> Diagnosis {
    Diagnosis {
        message: message.into(),
        advice: advice.map(Into::into),
        ..Diagnosis::default()
    }
}

impl Diagnosis {
    fn fault_if(self, is_fault: bool) -> Self {
        Self { is_fault, ..self }
    }

    fn at(self, location: Option<Location>) -> Self {
        Self { location, ..self }
    }
}

impl<'a> Doctor<'a> {
    pub fn new(
        all: &'a Attribution<'a>,
        tasks: &'a [Subject<'a>],
        verdicts: &[Verdict],
        (files, needs): (&'a Files, &'a Needs),
        is_against: bool,
    ) -> Self {
        let mut inputs = verdicts.iter().flat_map(|one| &one.inputs);
        // An archive's reasons name no file, and keep only this hint.
        let hints_at_edit = |reason: &Reason| {
            reason.input.is_none() && reason.cause == Cause::InputFileChanged { is_source: true }
        };
        Self {
            all,
            tasks,
            files,
            needs,
            summary: Summary::of(&all.recorded.processes[0].timeline),
            reruns: Reruns::new(all),
            was_edited: inputs.any(|input| files.is_edit(input))
                || tasks
                    .iter()
                    .flat_map(|one| &one.task.reasons)
                    .any(hints_at_edit),
            is_against,
        }
    }

    /// `has_cascade` says that other tasks found its outputs changed.
    pub fn examine(
        &self,
        one: &Subject,
        verdict: &Verdict,
        reason: RootReason,
        has_cascade: bool,
    ) -> (RootReason, Diagnosis) {
        let followed: Vec<_> = verdict
            .follows
            .iter()
            .map(|&at| &self.tasks[at].task.path)
            .collect();
        let is_own = |input: &&InputChange| {
            input
                .producer
                .as_ref()
                .is_none_or(|task| !followed.contains(&task))
        };
        let own: Vec<_> = verdict.inputs.iter().filter(is_own).collect();
        let reason = match reason {
            RootReason::NeverUpToDate if self.was_rerun(one) => RootReason::Forced,
            other => other,
        };
        let suspects: Vec<_> = own
            .iter()
            .copied()
            .filter(|input| self.is_suspect(input) && !self.is_from_command_line(one, input))
            .collect();
        let in_a_row = habit::in_a_row(self.all, one, reason, &suspects);
        let renamed = (one.renamed_output()).filter(|_| reason == RootReason::OutputChanged);
        let mut found = match reason {
            RootReason::InputChanged => self.input_changed(one, &own, &suspects, in_a_row),
            RootReason::ImplementationChanged => self.implementation_changed(one),
            RootReason::AbsolutePath => self.absolute_path(one, &verdict.inputs),
            RootReason::OutputChanged => match renamed {
                Some(words) => self.output_renamed(one, words, in_a_row),
                None => self.output_changed(one, in_a_row),
            },
            RootReason::OverlappingOutputs => self.overlap(one, verdict),
            RootReason::NoOutputs => self.no_outputs(one, in_a_row),
            RootReason::NeverUpToDate => self.never_up_to_date(one),
            RootReason::NoHistory => self.no_history(one),
            RootReason::Forced => said(
                "the command line asked for it, with --rerun or --rerun-tasks",
                None,
            ),
            RootReason::NotCacheable => not_cacheable(one),
            RootReason::NotInCache => not_in_cache(one),
            RootReason::Unknown => match one
                .task
                .reasons
                .first()
                .filter(|one| !one.message.is_empty())
            {
                Some(reason) => said(
                    format!("Gradle says: {}", reason.message.trim_end_matches('.')),
                    None,
                ),
                None => said("Gradle gave no reason", None),
            },
        };
        let seems_same = verdict.inputs.is_empty() && reason != RootReason::ImplementationChanged;
        if has_cascade && seems_same && !found.is_fault && one.is_compared_whole() {
            found.message += "; it made other outputs from the same inputs";
            found.advice = Some(
                "Make its outputs the same each time. `gprof audit` shows where they differ."
                    .into(),
            );
            (found.is_fault, found.recurs) = (true, true);
        }
        // Changed build logic or a new version is no one task's doing, and without lines its roots form one group.
        let is_own_doing = reason != RootReason::ImplementationChanged && renamed.is_none();
        if is_own_doing && (found.is_fault || found.advice.is_some()) {
            found.location = found.location.or_else(|| {
                self.declarations()
                    .of_task(one.task)
                    .into_iter()
                    .next()
                    .map(|block| block.start)
            });
        }
        (reason, Diagnosis { in_a_row, ..found })
    }

    pub fn had_to_run(&self, one: &Subject, verdict: &Verdict) -> bool {
        let is_overwritten = one.has_cause(|cause| matches!(cause, Cause::OutputChanged { .. }));
        verdict.inputs.iter().any(|input| self.files.is_edit(input))
            || self.was_edited && (is_overwritten || !verdict.follows.is_empty())
    }

    pub fn is_test(&self, place: OperationRef) -> bool {
        self.all
            .operation(place)
            .task()
            .is_some_and(|task| task.is_test())
    }

    /// The name of the task's one output, if that is a file of the kind that holds a build's time.
    pub fn only_resource_of(&self, place: OperationRef) -> Option<&'a str> {
        let one = self.tasks.iter().find(|one| one.place == place)?;
        let [output] = &one.now?.task.outputs[..] else {
            return None;
        };
        let name = output.rsplit('/').next()?;
        // It goes into a string of the script's.
        let is_plain = name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c));
        (is_plain
            && [".properties", ".txt", ".json"]
                .iter()
                .any(|end| name.ends_with(end)))
        .then_some(name)
    }

    fn declarations(&self) -> Declarations<'a> {
        Declarations(self.all)
    }

    /// Whether the change can have come about with nobody editing anything.
    fn is_suspect(&self, input: &InputChange) -> bool {
        match &input.file {
            Some(_) if input.producer.is_some() => self.is_written_later(input),
            Some(file) => self.files.is_generated(file),
            None => matches!(input.change, Change::Value | Change::Order),
        }
    }

    fn is_written_later(&self, input: &InputChange) -> bool {
        let is_it = |one: &&Subject| Some(&one.task.path) == input.producer.as_ref();
        self.tasks.iter().find(is_it).is_some_and(Subject::did_work)
    }

    fn input_changed(
        &self,
        one: &Subject,
        own: &[&InputChange],
        suspects: &[&InputChange],
        in_a_row: usize,
    ) -> Diagnosis {
        let line = |construct: &Construct| self.declarations().about_task(one.task, construct);
        let Some(first) = suspects.first().or(own.first()) else {
            return said("an input changed since it last ran", None);
        };
        let clock = line(&Construct::Clock).filter(|_| !suspects.is_empty());
        // A clock that is read only under a condition may not have been read.
        let is_sure = |at: &Location| {
            let text = self.all.recorded.sources.line(&at.path, at.line);
            text.is_none_or(|text| {
                ![" ? ", "if (", "if(", "?:"]
                    .iter()
                    .any(|sign| text.contains(sign))
            })
        };
        let is_reordered =
            first.change == Change::Order && self.summary.compiled_scripts.is_empty();
        let is_fault =
            !suspects.is_empty() && (in_a_row >= 2 || clock.iter().any(is_sure) || is_reordered);
        let property = &first.property;
        let (what, advice) = match (&first.file, &first.producer, first.change) {
            (Some(file), Some(task), _) if self.is_written_later(first) => (
                format!("it reads {file}, which {task} writes after it"),
                "Make it depend on that task, or leave that task's outputs out of its inputs.",
            ),
            (Some(file), Some(task), _) => {
                (format!("{task} made {file} anew in another build"), "")
            }
            (Some(file), ..) if file.ends_with("/MANIFEST.MF") && self.files.is_generated(file) => {
                (
                    "its manifest changed".into(),
                    "Keep the time, the commit and the like out of the manifest, or put them in for releases only.",
                )
            }
            (Some(file), ..) if self.files.is_generated(file) => (
                format!("{file} changed, and no task declares it as an output"),
                "Find what rewrites that file, and make it write the same bytes each time or leave it out of the inputs.",
            ),
            (Some(file), _, change) => {
                let files: BTreeSet<_> = own.iter().flat_map(|input| &input.file).collect();
                match files.len() {
                    1 => (format!("{file} {}", happened(change)), ""),
                    count => (format!("{} changed", plural(count, "input file")), ""),
                }
            }
            _ if self.is_from_command_line(one, first) => (
                "the command line gave it other options than the last time, as with --tests".into(),
                "",
            ),
            (None, _, Change::Order) => (
                format!("the files of its input '{property}' came in another order"),
                "Give them a fixed order: sort what is listed from a folder or kept in a hash set.",
            ),
            (None, _, Change::Value) => (
                format!("its input '{property}' had another value"),
                "If it holds a timestamp or the like, leave that out, or set it only for releases.",
            ),
            (None, _, change) => (format!("its input '{property}' {}", happened(change)), ""),
        };

        let advice = Some(advice).filter(|advice| !advice.is_empty());
        let location =
            advice.and_then(|_| self.declarations().of_input(one.task, property).or(clock));
        said(what, advice).fault_if(is_fault).at(location)
    }

    fn implementation_changed(&self, one: &Subject) -> Diagnosis {
        let before = one
            .earlier
            .first()
            .map(|(baseline, _)| &baseline.plugin_jars)
            .filter(|jars| !jars.is_empty());
        let new_jar = before.and_then(|before| self.summary.plugin_jars.difference(before).next());
        let is_type_same = one
            .sides()
            .is_some_and(|(now, before)| now.task.class_path == before.task.class_path);
        let script = self
            .declarations()
            .of_task(one.task)
            .into_iter()
            .map(|block| block.start)
            .find(|place| self.summary.compiled_scripts.contains(&place.path));
        match (new_jar, script) {
            (Some(jar), _) => said(
                format!("its code changed, since the plugins now come from {jar}"),
                None,
            ),
            (_, Some(script)) if !self.is_against => said(
                format!("its code changed, since {} was edited", script.path),
                None,
            )
            .at(Some(script)),
            _ if is_type_same => said(
                "an action of its changed: a doFirst or doLast, or the script or plugin that adds one",
                None,
            ),
            _ => said(
                "its code changed: a plugin, buildSrc, an init script or Gradle itself is another",
                None,
            ),
        }
    }

    fn absolute_path(&self, one: &Subject, inputs: &[InputChange]) -> Diagnosis {
        let moved = inputs.iter().find(|input| input.change == Change::Path);
        let property = moved.map_or("", |input| &input.property);
        match moved.is_some_and(|input| input.file.is_some()) {
            true => said(
                format!("its input '{property}' is keyed by its absolute path, so each checkout misses the cache"),
                Some(RELATIVE),
            ),
            false => said(
                format!("the value of its input '{property}' holds an absolute path, so each checkout misses the cache"),
                Some("Use a relative path. For a JVM's argument, use a CommandLineArgumentProvider that declares the file as an input."),
            ),
        }
        .fault_if(true)
        .at(self.declarations().of_input(one.task, property))
    }

    fn output_changed(&self, one: &Subject, in_a_row: usize) -> Diagnosis {
        let overwritten = one
            .overwritten()
            .next()
            .map(|file| file.map_or("an output", |file| file));
        match overwritten {
            Some(file) => said(
                format!("something else wrote to {file} since it last ran"),
                Some(OWN_OUTPUTS),
            )
            .fault_if(in_a_row >= 2 && !self.was_edited),
            None if one.task.could_be_cached && !self.reruns.has(one.task) => said(
                "its outputs were deleted, and the build cache is off",
                Some("With org.gradle.caching=true its outputs would come from the cache."),
            ),
            None => said("its outputs were deleted", None),
        }
    }

    fn output_renamed(
        &self,
        one: &Subject,
        (new, old): (&str, &str),
        in_a_row: usize,
    ) -> Diagnosis {
        const SHORTEST_COMMIT: usize = 7;
        let commit = self.all.recorded.processes[0].details.git_commit.as_ref();
        let has_commit = commit
            .and_then(|id| id.get(..SHORTEST_COMMIT))
            .is_some_and(|id| new.contains(id));
        // After a clean it would have run under any name.
        let was_not_cleaned = self.tasks.iter().any(|other| {
            (other.task.has_actions && other.task.outcome == Some(TaskOutcome::UpToDate))
                && parent_path(&other.task.path) == parent_path(&one.task.path)
        });
        let message = match has_commit {
            true => "its output's name holds the commit".into(),
            false => format!("its output's name has '{new}' where it had '{old}'"),
        };
        let is_habit = has_commit || in_a_row >= 2;
        let advice = "Keep the commit, the time and the like out of the version and of archives' names, or put them in for releases only.";
        said(message, is_habit.then_some(advice)).fault_if(is_habit && was_not_cleaned)
    }

    fn overlap(&self, one: &Subject, verdict: &Verdict) -> Diagnosis {
        let other = verdict
            .rival
            .map_or("something else", |at| &self.tasks[at].task.path);
        let named = one.overwritten().flatten().next();
        let file = named.or(one.now.and_then(|now| now.task.overlap.as_ref()));
        let file = file.map_or(String::new(), |file| format!(", at {file}"));
        said(
            format!("{other} writes among its outputs{file}"),
            Some(OWN_OUTPUTS),
        )
        .fault_if(true)
    }

    /// Tasks that run, publish, delete or print something have no outputs by design.
    fn no_outputs(&self, one: &Subject, in_a_row: usize) -> Diagnosis {
        let message = "it declares no outputs, so it runs in every build";
        if let Some(folder) = self.written_by(one)
            && self.needs.is_used(&one.task.path)
        {
            let advice = format!(
                "It writes in {folder}. Declare that with outputs.dir, and what it reads with inputs.files, so that Gradle can skip it."
            );
            return Diagnosis {
                recurs: true,
                ..said(message, Some(&advice)).fault_if(true)
            };
        }
        let may_make_files = (one.task.class.as_deref()).is_some_and(|class| {
            GENERAL_TYPES[..2].contains(&class) || self.all.is_own_class(class)
        });
        let advice = "Declare the task's inputs and outputs, so that Gradle can skip it.";
        said(message, may_make_files.then_some(advice))
            .fault_if(may_make_files && (in_a_row >= 3 || !self.was_requested(one)))
    }

    /// The files that appeared while it ran are its own, unless a neighbour ran then too.
    fn written_by(&self, one: &Subject) -> Option<&'a String> {
        let is_beside = |other: &Subject| {
            other.place != one.place
                && other.did_work()
                && parent_path(&other.task.path) == parent_path(&one.task.path)
                && other.operation.start_ms < one.operation.end_ms
                && one.operation.start_ms < other.operation.end_ms
                && !other.task.ran_because(&Cause::NoOutputs)
        };
        (self.timeline().wrote.get(&one.task.path)).filter(|_| !self.tasks.iter().any(is_beside))
    }

    /// It is a fault only where the project's own build logic says so, since the user can change no other.
    fn never_up_to_date(&self, one: &Subject) -> Diagnosis {
        if one.task.ran_because(&Cause::Untracked) {
            return said("it is marked as untracked, so it runs in every build", None);
        }
        let line = self
            .declarations()
            .about_task(one.task, &Construct::UpToDateWhen);
        let is_own = (one.task.class.as_deref())
            .is_some_and(|class| GENERAL_TYPES.contains(&class) || self.all.is_own_class(class));
        let may_be_own = is_own && !self.declarations().all(&Construct::UpToDateWhen).is_empty();
        if line.is_none() && !may_be_own {
            return said(
                "its upToDateWhen is false, which no line of the project is seen to ask for",
                None,
            );
        }
        let advice = "Remove upToDateWhen { false }, and declare what the task really depends on.";
        said("its upToDateWhen is false", Some(advice))
            .fault_if(true)
            .at(line)
    }

    fn no_history(&self, one: &Subject) -> Diagnosis {
        let is_cacheable = one.uses_cache() && one.task.caching.disabled.is_none();
        let absolute = one.now.filter(|_| is_cacheable).and_then(|now| {
            let has_files = |set| now.build.files(set).is_some_and(|files| !files.is_empty());
            (now.task.files.iter()).find(|(_, files)| files.is_absolute() && has_files(&files.set))
        });
        match absolute {
            Some((property, _)) => said(
                format!("it had not run here before, and no other checkout can have cached it: its input '{property}' is keyed by its absolute path"),
                Some(RELATIVE),
            )
            .fault_if(true)
            .at(self.declarations().of_input(one.task, property)),
            None => said("it had not run here before", None),
        }
    }

    fn was_requested(&self, one: &Subject) -> bool {
        self.needs.is_requested(&one.task.path)
    }

    /// Before Gradle 9, `--rerun` on the command line gives the same reason as `upToDateWhen { false }`.
    fn was_rerun(&self, one: &Subject) -> bool {
        one.task.ran_because(&Cause::NeverUpToDate)
            && self.was_requested(one)
            && self.timeline().has_flag(Flag::Rerun)
    }

    /// A run without `--tests` after one with it changes the filter too.
    fn is_from_command_line(&self, one: &Subject, input: &InputChange) -> bool {
        let has_options = self.was_requested(one) && self.timeline().has_flag(Flag::TaskOption);
        input.file.is_none()
            && (input.property.ends_with("commandLineIncludePatterns") || has_options)
    }

    fn timeline(&self) -> &'a Timeline {
        &self.all.recorded.processes[0].timeline
    }
}

/// Gradle's types whose work the build decides.
const GENERAL_TYPES: [&str; 3] = [
    "org.gradle.api.DefaultTask",
    "org.gradle.api.tasks.Exec",
    "org.gradle.api.tasks.JavaExec",
];
const RELATIVE: &str =
    "Add withPathSensitivity(PathSensitivity.RELATIVE) to it, or @PathSensitive in a task class.";
const OWN_OUTPUTS: &str = "Give each task output files and folders of its own.";

fn happened(change: Change) -> &'static str {
    match change {
        Change::Added => "was added",
        Change::Removed => "was removed",
        Change::Path => "was moved",
        _ => "changed",
    }
}

fn not_cacheable(one: &Subject) -> Diagnosis {
    let caching = &one.task.caching;
    let why = (caching.message.as_ref()).map_or(String::new(), |text| {
        format!(" ({})", text.trim_end_matches('.'))
    });
    // Gradle's own types say so for a reason: copies and archives are as quick as unpacking would be.
    let is_by_design = (one.task.class.as_deref())
        .is_some_and(|class| class.starts_with("org.gradle.") && !GENERAL_TYPES.contains(&class))
        || caching
            .message
            .as_ref()
            .is_some_and(|text| text.contains("worth caching"));
    let advice = "If its outputs depend on its declared inputs alone, add outputs.cacheIf { true }, or @CacheableTask to its class.";
    let is_unmarked = caching.disabled == Some(Uncacheable::NotEnabled) && !is_by_design;
    said(
        format!("it is not cacheable{why}"),
        is_unmarked.then_some(advice),
    )
}

fn not_in_cache(one: &Subject) -> Diagnosis {
    let asked = |traffic| one.task.caching.traffic.contains(&traffic);
    let caches = match (asked(Traffic::LocalMiss), asked(Traffic::RemoteMiss)) {
        (true, true) => "neither the local nor the remote cache had it",
        (false, true) => "the remote cache did not have it",
        (true, false) => "the local cache did not have it, and no remote one was asked",
        (false, false) => "the build cache did not have it",
    };
    match one.is_compared_whole() {
        true => said(
            format!("{caches}, though no input is seen to differ"),
            Some(
                "Check that the other build stored its results, in a cache that this one reads, and that they are still there.",
            ),
        ),
        false => said(caches, None),
    }
}
