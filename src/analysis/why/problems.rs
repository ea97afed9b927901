//! The configuration cache's problems, grouped by their cause and by who is to mend them.

use crate::analysis::attribute::{Attribution, Location, Owner, OwnerKind};
use crate::analysis::declarations::Declarations;
use crate::analysis::words::{listed, plural};
use crate::model::cache_problem::{CacheProblem, ProblemCause};
use crate::model::naming::simple_name;
use crate::model::operation::{Operation, Task, task_name};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Serialize)]
pub struct Problems {
    pub cause: ProblemCause,
    pub count: usize,
    pub title: String,
    pub detail: Option<String>,
    #[serde(skip)]
    pub owner: Owner,
    pub location: Option<Location>,
    pub advice: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Culprit {
    Line(Location),
    PublishedPlugin(String),
    Other(Owner),
}

/// The most numerous first.
pub fn grouped(all: &Attribution) -> Vec<Problems> {
    let problems = &all.recorded.processes[0].timeline.problems;
    let mut groups: BTreeMap<_, Vec<&CacheProblem>> = BTreeMap::new();
    for problem in problems {
        // Gradle takes stacks for its first problems only, and the rest of a kind are likely alike.
        let is_alike = |other: &&CacheProblem| {
            (
                other.cause,
                &other.subject,
                &other.script,
                &other.plugin,
                &other.task_class,
            ) == (
                problem.cause,
                &problem.subject,
                &problem.script,
                &problem.plugin,
                &problem.task_class,
            ) && other.task.as_deref().map(task_name) == problem.task.as_deref().map(task_name)
                && problem.frames.is_empty()
                && !other.frames.is_empty()
        };
        let example = problems.iter().find(is_alike).unwrap_or(problem);
        (groups
            .entry((problem.cause, culprit(all, example)))
            .or_default())
        .push(problem);
    }
    let mut groups = Vec::from_iter(
        groups
            .into_iter()
            .map(|((cause, culprit), own)| describe(all, cause, culprit, &own)),
    );
    groups.sort_by_key(|group| Reverse(group.count));
    groups
}

fn culprit(all: &Attribution, problem: &CacheProblem) -> Culprit {
    let (script, task) = (problem.script.as_deref(), problem.task.as_deref());
    let mut lines = (problem.frames.iter())
        .filter_map(|(class, line)| all.line_in_class(class, *line, script, task));
    // The script that applied a plugin is on the plugin's stack too.
    let own = lines
        .next()
        .filter(|at| problem.plugin.is_none() || at.path.contains("/src/"));
    let is_published =
        |class: &&String| !class.starts_with("org.gradle.") && !all.is_own_class(class);
    let innermost = problem.frames.first().map(|(class, _)| class);
    let class = innermost
        .into_iter()
        .chain(&problem.task_class)
        .find(is_published);
    let of_class = class.map(|class| {
        all.plugins_of_class(class)
            .into_iter()
            .next()
            .unwrap_or(class.clone())
    });
    let declared = || {
        let ran = all
            .operations(Operation::task)
            .find(|(.., one)| Some(&*one.path) == task);
        let planned = Task {
            path: task?.into(),
            ..Task::default()
        };
        let blocks = Declarations(all).of_task(ran.map_or(&planned, |(.., task)| task));
        Some(blocks.into_iter().next()?.start)
    };
    match (own, problem.plugin.clone().or(of_class)) {
        (Some(line), _) => Culprit::Line(line),
        (None, Some(plugin)) if !all.is_own_plugin(&plugin) => Culprit::PublishedPlugin(plugin),
        (None, plugin) => declared().map(Culprit::Line).unwrap_or_else(|| {
            let named = |kind, name: Option<&str>| Some(Owner::new(kind, name?));
            let owner =
                named(OwnerKind::Plugin, plugin.as_deref()).or(named(OwnerKind::Script, script));
            Culprit::Other(
                owner
                    .or(named(OwnerKind::Task, task))
                    .unwrap_or_else(Owner::gradle),
            )
        }),
    }
}

fn describe(
    all: &Attribution,
    cause: ProblemCause,
    culprit: Culprit,
    own: &[&CacheProblem],
) -> Problems {
    let subjects = BTreeSet::from_iter(own.iter().filter_map(|one| one.subject.as_deref()));
    let (what, advice) = match cause {
        ProblemCause::Listener => (
            format!("a listener given to {}", listed(subjects)),
            "Use a build service that implements OperationCompletionListener or AutoCloseable, or a flow action.",
        ),
        ProblemCause::Process => (
            "a process that is started while the build is configured".into(),
            "Start it with providers.exec, and read its output through that provider.",
        ),
        ProblemCause::ModelAtExecution => (
            format!("{} in a running task", listed(subjects)),
            "Read what the task needs into a local variable or a property while it is configured. For copy, exec and delete, inject FileSystemOperations or ExecOperations.",
        ),
        ProblemCause::ScriptReference => (
            "a task's action that uses a script's variable or method".into(),
            "Copy the value into a local variable of the task's block, and make the method a static one of a class.",
        ),
        ProblemCause::DisallowedType => (
            format!(
                "a task that holds a {}",
                listed(subjects.into_iter().map(simple_name))
            ),
            "Have the task and its actions hold only what they need of it: a FileCollection, a provider or a plain value.",
        ),
        ProblemCause::Other => (
            "something that it can't store".into(),
            "Gradle's report in build/reports/configuration-cache says what.",
        ),
    };
    let (owner, location, advice) = match culprit {
        Culprit::Line(line) => (
            all.owner_of_file(&line.path).unwrap_or_else(Owner::gradle),
            Some(line),
            advice.into(),
        ),
        Culprit::PublishedPlugin(plugin) => (
            Owner::new(OwnerKind::Plugin, &plugin),
            None,
            format!(
                "This code is in the plugin {plugin}, not in your build: look for a newer version. For its authors: {advice}"
            ),
        ),
        Culprit::Other(owner) => (owner, None, advice.into()),
    };
    let tasks = BTreeSet::from_iter(own.iter().filter_map(|one| one.task.as_ref()));
    Problems {
        cause,
        count: own.len(),
        title: format!(
            "The configuration cache refuses {what} ({})",
            plural(own.len(), "problem")
        ),
        detail: (!tasks.is_empty()).then(|| format!("In {}.", listed(tasks))),
        owner,
        location,
        advice,
    }
}
