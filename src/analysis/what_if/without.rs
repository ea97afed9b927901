//! What leaves a build with one of its tasks, plugins, scripts or transforms.

use crate::analysis::attribute::operations::span;
use crate::analysis::attribute::spans::{self, Span};
use crate::analysis::attribute::{Attribution, OperationRef, OwnerKind};
use crate::analysis::prediction::{Change, Schedule, Shortening};
use crate::analysis::words::{meant, plural, time};
use crate::model::naming::simple_name;
use crate::model::operation::{Operation, task_name};
use anyhow::{Result, bail};
use foldhash::HashMap;
use std::collections::BTreeMap;

/// The change, and what each name was taken to mean.
pub fn removed(
    all: &Attribution,
    schedule: &Schedule,
    names: &[String],
) -> Result<(Change, Vec<String>)> {
    let (mut times, mut meanings) = (BTreeMap::<_, Vec<Span>>::new(), Vec::new());
    for name in names {
        let (tasks, code) = (tasks(all, name), code(all, name));
        meanings.push(match (&tasks[..], &code[..]) {
            ([], []) => bail!("{}", unknown(all, name)),
            ([_], []) => format!("{name} takes no time. What it needs, and what needs it, still runs."),
            (_, []) => format!(
                "The {} of {name} take no time. What they need, and what needs them, still runs.",
                plural(tasks.len(), "task")
            ),
            _ => format!(
                "Without {name} go {} of its code and of what it applies{}. Tasks of Gradle's or a script's own types stay: name them too.",
                time(spans::millis(spans::covered(code.iter().map(|(_, span)| *span)))),
                match tasks.len() {
                    0 => String::new(),
                    count => format!(", and {} of its types", plural(count, "task")),
                }
            ),
        });
        let whole = tasks.iter().map(|&at| (Some(at), span(all.operation(at))));
        for (task, span) in whole.chain(code) {
            let task = task.filter(|&task| schedule.has(task));
            times.entry(task).or_default().push(span);
        }
    }
    let mut outside = times.remove(&None).unwrap_or_default();
    if !outside.is_empty() {
        outside = spans::without(outside, &build_logic_at_work(all, schedule, names));
    }
    let shortening =
        |(task, times): (Option<_>, _)| Some(Shortening::of(task?, spans::covered(times)));
    let change = Change {
        outside_tasks: outside,
        ..Change::in_tasks(times.into_iter().filter_map(shortening))
    };
    Ok((change, meanings))
}

/// When a task of the build logic ran that stays, so that the end of what ran beside it saves nothing.
fn build_logic_at_work(all: &Attribution, schedule: &Schedule, names: &[String]) -> Vec<Span> {
    let gone: Vec<_> = names.iter().flat_map(|name| tasks(all, name)).collect();
    let in_logic = all
        .operations(Operation::task)
        .filter(|(place, ..)| !schedule.has(*place) && !gone.contains(place));
    spans::union(in_logic.map(|(_, one, _)| span(one)).collect())
}

/// The task with this path, else all with this name, else those whose types come with this plugin.
fn tasks(all: &Attribution, name: &str) -> Vec<OperationRef> {
    let mut is_plugins = HashMap::default();
    let named = all.operations(Operation::task).filter(|(.., task)| {
        let is_of_plugin = task.class.as_deref().is_some_and(|class| {
            *is_plugins
                .entry(class)
                .or_insert_with(|| all.plugins_of_class(class).iter().any(|id| id == name))
        });
        task.path == name
            || task.path.strip_prefix(':') == Some(name)
            || task_name(&task.path) == name
            || is_of_plugin
    });
    named.map(|(place, ..)| place).collect()
}

/// One of Gradle's own plugins is also known by its short id, as `java` is for `JavaPlugin`.
fn is_named(known: &str, name: &str) -> bool {
    let is_short_for = |rest: &str| {
        let stem = simple_name(rest).strip_suffix("Plugin");
        rest == name || stem.is_some_and(|stem| stem.to_lowercase() == name.replace('-', ""))
    };
    known == name || known.strip_prefix("org.gradle.").is_some_and(is_short_for)
}

/// When the plugin, script or transform was at work, and in which task.
fn code(all: &Attribution, name: &str) -> Vec<(Option<OperationRef>, Span)> {
    let applied = all.operations(Some).filter(|((process, at), one, _)| {
        let mut by = all.views[*process].operations.applications(Some(*at));
        match one.transform() {
            Some(transform) => transform.name == name,
            None => {
                (one.script().or(one.plugin()).is_some() || one.callback().is_some())
                    && by.next().is_some_and(|(_, by)| is_named(&by.name, name))
            }
        }
    });
    let applied = applied.map(|(place, one, _)| (all.task_around(place), span(one)));
    let sampled = all.events.iter().filter(|event| {
        let owner = &all.owners[event.owner];
        matches!(owner.kind, OwnerKind::Plugin | OwnerKind::Script) && is_named(&owner.name, name)
    });
    let sampled = sampled.flat_map(|event| all.spans_of(event).iter().map(|&span| (None, span)));
    applied.chain(sampled).collect()
}

fn unknown(all: &Attribution, name: &str) -> String {
    let known = all.operations(|one| {
        let is_owner = one.task().is_some()
            || one.transform().is_some()
            || one.script().or(one.plugin()).is_some();
        is_owner.then(|| one.name())
    });
    let known = known.flat_map(|(.., known)| [known, task_name(known)]);
    let hint = match meant(name, known) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`gprof report` lists them".into(),
    };
    format!("it has no task, plugin, script or transform `{name}`; {hint}")
}
