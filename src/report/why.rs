//! The answer of `gprof why` as text and Markdown.

use super::page::{Block, Page, Table};
use super::prose::{self, NARROWEST, PLAIN};
use super::terminal::{self, FAINT, HEADING, WARNING, inert, plural};
use crate::analysis::why::{ConfigurationCache, Root, TaskAnswer, Why};
use crate::analysis::words::time;
use crate::model::details::CacheState;
use crate::model::operation::TaskOutcome;
use crate::model::reason::InputChange;
use crate::model::sources::Sources;
use std::cmp::Reverse;
use std::io::{self, Write};

const ORDINARY_GROUPS: usize = 10;
const INPUTS: usize = 8;
const NAMES: usize = 4;

/// Roots with the same reason, as all have after a change to buildSrc. Never empty.
pub struct Group<'a> {
    pub roots: Vec<&'a Root>,
    pub cost_ms: u64,
}

/// By falling cost.
pub fn groups<'a>(roots: impl IntoIterator<Item = &'a Root>) -> Vec<Group<'a>> {
    let (mut groups, mut places) = (Vec::<Group>::new(), foldhash::HashMap::default());
    for root in roots {
        let alike = (&root.message, &root.advice, root.is_fault, &root.location);
        let at = *places.entry(alike).or_insert(groups.len());
        if at == groups.len() {
            groups.push(Group {
                roots: Vec::new(),
                cost_ms: 0,
            });
        }
        groups[at].roots.push(root);
        groups[at].cost_ms = groups[at].cost_ms.saturating_add(root.cost_ms);
    }
    groups.sort_by_key(|group| Reverse(group.cost_ms));
    groups
}

impl Group<'_> {
    pub fn title(&self) -> String {
        let first = self.roots[0];
        match self.roots.len() {
            1 if !first.ran => format!(
                "{} did not run, but differs because {}",
                first.task, first.message
            ),
            1 if first.is_fault && first.builds_in_a_row > 1 => format!(
                "{} ran because {}, as in the last {} builds",
                first.task, first.message, first.builds_in_a_row
            ),
            1 => format!("{} ran because {}", first.task, first.message),
            count => format!(
                "{} ran, each because {}",
                plural(count, "task"),
                first.message
            ),
        }
    }

    /// What the title leaves unsaid: which tasks, and what followed.
    pub fn tasks(&self) -> Vec<String> {
        let own = (self.roots.len() > 1)
            .then(|| names(self.roots.iter().map(|root| &root.task).collect()));
        let mut steps: Vec<_> = self.roots.iter().flat_map(|root| &root.steps).collect();
        steps.sort_by_key(|step| Reverse(step.wall_ms));
        let took = steps
            .iter()
            .map(|step| step.wall_ms)
            .fold(0, u64::saturating_add);
        let followed = (!steps.is_empty()).then(|| {
            let tasks = names(steps.iter().map(|step| &step.task).collect());
            format!(
                "{} followed, for {}: {tasks}",
                plural(steps.len(), "task"),
                time(took)
            )
        });
        own.into_iter().chain(followed).collect()
    }
}

fn names(all: Vec<&String>) -> String {
    let shown: Vec<_> = all.iter().take(NAMES).map(|name| name.as_str()).collect();
    match all.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// `against` names the other build.
fn headline(why: &Why, against: Option<&str>) -> String {
    let build = why
        .build
        .map_or("This build".into(), |number| format!("Build {number}"));
    let mut compared: Vec<_> = why
        .roots
        .iter()
        .flat_map(|root| root.compared_with)
        .collect();
    compared.sort_unstable();
    compared.dedup();
    let other = match (against, &compared[..]) {
        (Some(name), _) => format!(", against {name}"),
        (None, []) => String::new(),
        (None, [only]) => format!(", against build {only}"),
        (None, [first, .., last]) => format!(", against builds {first} to {last}"),
    };
    format!(
        "{build}{other}: {} ran, {} up to date, {} from the cache",
        plural(why.executed, "task"),
        why.up_to_date,
        why.from_cache
    )
}

fn asked(task: &TaskAnswer, roots: &[Root]) -> String {
    let TaskAnswer { path, .. } = task;
    let step = roots
        .iter()
        .flat_map(|root| &root.steps)
        .find(|step| step.task == *path);
    let what = match (task.outcome, step) {
        (_, Some(step)) => format!("{path} ran because outputs of {} changed.", step.after),
        (Some(TaskOutcome::UpToDate), _) => format!("{path} was up to date."),
        (Some(TaskOutcome::FromCache), _) => format!("{path} came from the cache."),
        (Some(TaskOutcome::NoSource), _) => format!("{path} had no sources."),
        (Some(TaskOutcome::Skipped), _) => format!("{path} was skipped."),
        _ if roots.is_empty() => format!("{path} has no actions of its own."),
        _ => format!("{path} is a root."),
    };
    let traffic: Vec<_> = task
        .cache
        .iter()
        .map(|one| one.to_string().replace('-', " "))
        .collect();
    let size = task
        .cache_bytes
        .map_or(String::new(), |size| format!("; {}", terminal::bytes(size)));
    match traffic.is_empty() {
        true => what,
        false => format!("{what} Build cache: {}{size}.", traffic.join(", ")),
    }
}

fn notes(why: &Why) -> impl Iterator<Item = &str> {
    let overlap = "Times add up the tasks, so those that ran side by side each count in full";
    let overlap = (why.has_overlap && !why.roots.is_empty()).then_some(overlap);
    why.notes.iter().map(String::as_str).chain(overlap)
}

fn configuration(cache: &ConfigurationCache) -> Option<String> {
    Some(match (cache.state?, &cache.reason) {
        (CacheState::Off, _) => return None,
        (CacheState::Hit, _) => "The configuration cache was reused.".into(),
        (CacheState::Miss, Some(reason)) => {
            format!("The configuration cache missed because {reason}.")
        }
        (CacheState::Miss, None) => {
            "The configuration cache had no entry for these tasks and options.".into()
        }
    })
}

fn sections(why: &Why) -> [(&'static str, Vec<Group<'_>>); 2] {
    let of = |is_fault| groups(why.roots.iter().filter(|root| root.is_fault == is_fault));
    [("Avoidable", of(true)), ("Ordinary", of(false))]
}

pub fn write_text(
    out: &mut dyn Write,
    why: &Why,
    against: Option<&str>,
    sources: &Sources,
    columns: usize,
) -> io::Result<()> {
    let columns = columns.max(NARROWEST);
    let say = |out: &mut dyn Write, lead: &str, text: &str, style| {
        prose::wrapped(out, columns, lead, text, style)
    };
    let place = |out: &mut dyn Write, indent: &str, at: &crate::analysis::attribute::Location| {
        prose::place(
            out,
            columns,
            indent,
            &at.to_string(),
            sources.line(&at.path, at.line),
        )
    };
    say(out, "", &headline(why, against), HEADING)?;
    if let Some(task) = &why.task {
        writeln!(out)?;
        say(out, "", &asked(task, &why.roots), PLAIN)?;
        if why.roots.iter().all(|root| root.task != task.path) {
            write_inputs(out, "  ", &task.inputs, usize::MAX)?;
        }
    }
    let costs = sections(why)
        .iter()
        .flat_map(|(_, groups)| groups)
        .map(|group| time(group.cost_ms).len())
        .max();
    for (heading, groups) in sections(why)
        .iter()
        .filter(|(_, groups)| !groups.is_empty())
    {
        let is_fault = groups[0].roots[0].is_fault;
        let style = if is_fault { WARNING.bold() } else { HEADING };
        write!(out, "\n{style}{heading}{style:#}")?;
        let (shown, rest) = groups.split_at(groups.len().min(if is_fault {
            usize::MAX
        } else {
            ORDINARY_GROUPS
        }));
        for group in shown {
            let (root, width) = (group.roots[0], costs.unwrap_or(0));
            let lead = format!("  {:>width$}  ", time(group.cost_ms));
            let indent = " ".repeat(lead.len());
            writeln!(out)?;
            say(out, &lead, &group.title(), HEADING)?;
            if let Some(at) = &root.location {
                place(out, &indent, at)?;
            }
            if group.roots.len() == 1 {
                write_inputs(
                    out,
                    &indent,
                    &root.inputs,
                    if why.task.is_some() {
                        usize::MAX
                    } else {
                        INPUTS
                    },
                )?;
            }
            for sentence in group.tasks().iter().chain(&root.advice) {
                say(out, &indent, sentence, PLAIN)?;
            }
        }
        if !rest.is_empty() {
            let count = rest.iter().map(|group| group.roots.len()).sum();
            let cost = rest
                .iter()
                .map(|group| group.cost_ms)
                .fold(0, u64::saturating_add);
            writeln!(
                out,
                "\n  {FAINT}And {}, for {}; --format json has all.{FAINT:#}",
                plural(count, "more root"),
                time(cost)
            )?;
        }
    }
    if let Some(sentence) = configuration(&why.configuration_cache) {
        writeln!(out)?;
        say(out, "", &sentence, PLAIN)?;
        if let Some(at) = &why.configuration_cache.location {
            place(out, "  ", at)?;
        }
        if let Some(advice) = &why.configuration_cache.advice {
            say(out, "  ", advice, PLAIN)?;
        }
    }
    for note in notes(why) {
        writeln!(out)?;
        say(out, "", &format!("{note}."), FAINT)?;
    }
    Ok(())
}

/// A file's path is never broken, so that it can be copied.
pub(super) fn write_inputs(
    out: &mut dyn Write,
    indent: &str,
    inputs: &[InputChange],
    most: usize,
) -> io::Result<()> {
    for input in inputs.iter().take(most) {
        let (change, property) = (input.change, inert(&input.property));
        match &input.file {
            Some(file) => writeln!(
                out,
                "{indent}{FAINT}{change:8}{FAINT:#}  {}  {FAINT}{property}{FAINT:#}",
                inert(file)
            )?,
            None => writeln!(out, "{indent}{FAINT}{change:8}{FAINT:#}  {property}")?,
        }
    }
    match inputs.len().saturating_sub(most) {
        0 => Ok(()),
        rest => writeln!(
            out,
            "{indent}{FAINT}and {rest} more, which --task lists{FAINT:#}"
        ),
    }
}

pub fn page(why: &Why, against: Option<&str>) -> Page {
    let mut blocks = vec![Block::Text(format!("{}.", headline(why, against)))];
    blocks.extend(
        why.task
            .iter()
            .map(|task| Block::Text(asked(task, &why.roots))),
    );
    for (heading, groups) in sections(why)
        .iter()
        .filter(|(_, groups)| !groups.is_empty())
    {
        blocks.push(Block::Heading((*heading).into()));
        blocks.extend(table(groups));
    }
    let cache = &why.configuration_cache;
    let place = cache.location.as_ref().map(|at| format!("See {at}."));
    let sentences = [configuration(cache), place, cache.advice.clone()];
    blocks.extend(sentences.into_iter().flatten().map(Block::Text));
    blocks.extend(notes(why).map(|note| Block::Note(format!("{note}."))));
    Page {
        title: "Why tasks ran",
        blocks,
    }
}

/// A row for each group of roots.
pub fn table(groups: &[Group]) -> Option<Block> {
    let or_blank = |text: Option<String>| text.unwrap_or_default();
    let changed = |group: &Group| {
        let inputs = group.roots.iter().flat_map(|root| &root.inputs);
        names(
            inputs
                .map(|input| input.file.as_ref().unwrap_or(&input.property))
                .collect(),
        )
    };
    Table::of(groups)
        .right("Cost", |group| time(group.cost_ms))
        .left("Why", |group| {
            [vec![group.title()], group.tasks()].concat().join(". ")
        })
        .left("Changed", changed)
        .left("Line", |group| {
            or_blank(group.roots[0].location.as_ref().map(ToString::to_string))
        })
        .left("Fix", |group| or_blank(group.roots[0].advice.clone()))
        .block()
}
