//! An audit's result: a line for each experiment, then one ranking of what all of them found.

mod annotations;

pub use annotations::annotations;

use super::page::{Block, Entry, Field, List, Page, Table};
use super::roots::{self, Group};
use super::terminal::plural;
use crate::analysis::audit::{Audit, CHANGING_VARIABLE, Experiment, Name, TaskDifference};
use crate::analysis::why::Root;
use crate::analysis::words::time;
use crate::model::details::CacheState;
use crate::model::difference::{Change, Difference};
use std::collections::{BTreeMap, BTreeSet};

const MOST_GROUPS: usize = 15;
const MOST_INPUTS: usize = 5;
const MOST_DIFFERENCES: usize = 3;

/// The roots that are faults, or those that are not. One that several experiments found is there
/// once, with its highest cost.
fn ranking(audit: &Audit, is_fault: bool) -> Vec<Group<'_>> {
    let mut costliest: BTreeMap<_, &Root> = BTreeMap::new();
    let roots = audit.experiments.iter().flat_map(|one| &one.roots);
    for root in roots.filter(|root| root.is_fault == is_fault) {
        let kept = costliest.entry((&root.task, root.reason)).or_insert(root);
        if root.cost_ms > kept.cost_ms {
            *kept = root;
        }
    }
    roots::groups(costliest.into_values())
}

fn finders<'a>(audit: &'a Audit, group: &Group) -> Vec<&'a Experiment> {
    let keys = BTreeSet::from_iter(group.roots.iter().map(|root| (&root.task, root.reason)));
    let has_it = |one: &&Experiment| {
        one.roots
            .iter()
            .any(|root| keys.contains(&(&root.task, root.reason)))
    };
    audit.experiments.iter().filter(has_it).collect()
}

fn names(experiments: &[&Experiment]) -> String {
    Vec::from_iter(experiments.iter().map(|one| one.name.to_string())).join(", ")
}

/// Each place once, as the first experiment that saw it has it.
fn differences<'a>(
    experiments: impl IntoIterator<Item = &'a Experiment>,
) -> Vec<&'a TaskDifference> {
    let mut seen = BTreeSet::new();
    let all = experiments.into_iter().flat_map(|one| &one.differences);
    all.filter(|one| seen.insert((&one.difference.file, &one.difference.entry)))
        .collect()
}

fn overview(audit: &Audit) -> Table<'_, Experiment> {
    let measured = |one: &Experiment, text: String| {
        if one.failure.is_some() {
            "-".into()
        } else {
            text
        }
    };
    Table::of(&audit.experiments)
        .left("Experiment", |one| one.name)
        .right("Build", |one| time(one.wall_ms))
        .right("Avoidable", |one| measured(one, time(one.avoidable_ms)))
        .left("Result", |one| match (&one.failure, one.name) {
            (Some(_), _) => "the build failed".into(),
            (_, Name::ConfigurationCache) if miss(one).is_some() => "not reused".into(),
            (_, Name::ConfigurationCache) => "no problems, and reused".into(),
            (_, Name::Repeat) if one.from_cache == 0 => {
                format!("{} ran, {} up to date", one.executed, one.up_to_date)
            }
            (_, Name::Repeat) => format!(
                "{} ran, {} restored, {} up to date",
                one.executed, one.from_cache, one.up_to_date
            ),
            _ => format!("{} ran, {} from the cache", one.executed, one.from_cache),
        })
}

/// Why the configuration cache was not reused, in the experiment that is about it.
fn miss(one: &Experiment) -> Option<String> {
    let cache = &one.configuration_cache;
    let is_miss = one.name == Name::ConfigurationCache
        && one.failure.is_none()
        && cache.state != Some(CacheState::Hit);
    is_miss.then(|| match &cache.reason {
        Some(reason) if reason.contains(CHANGING_VARIABLE) => format!(
            "The configuration cache missed because {reason}. The audit changes that variable in each build, as shells and CI jobs change theirs."
        ),
        Some(reason) => format!("The configuration cache missed because {reason}."),
        None => "The configuration cache had no entry, though the build before it should have stored one.".into(),
    })
}

fn misses(audit: &Audit) -> impl Iterator<Item = (&Experiment, String)> {
    (audit.experiments.iter()).filter_map(|one| Some((one, miss(one)?)))
}

/// Each message once, with a heading that says which builds gave it.
fn failures(audit: &Audit) -> Vec<(String, &str)> {
    let mut found: Vec<(Vec<&Experiment>, &str)> = Vec::new();
    for one in &audit.experiments {
        let Some(message) = &one.failure else {
            continue;
        };
        match found.iter_mut().find(|(_, other)| other == message) {
            Some((experiments, _)) => experiments.push(one),
            None => found.push((vec![one], message)),
        }
    }
    let heading = |experiments: &[&Experiment]| match audit.first_build_ms {
        None => "The first build failed, so no experiment could run".into(),
        Some(_) => format!("The build failed in {}", names(experiments)),
    };
    found
        .iter()
        .map(|(experiments, message)| (heading(experiments), *message))
        .collect()
}

fn place(difference: &Difference) -> String {
    let entry = difference.entry.as_ref().map(|entry| format!("!/{entry}"));
    let line = difference.line_number.map(|number| format!(":{number}"));
    format!(
        "{}{}{}",
        difference.file,
        entry.unwrap_or_default(),
        line.unwrap_or_default()
    )
}

/// What is to be said of it beside its lines, if anything.
fn remark(difference: &Difference) -> &'static str {
    match (
        difference.change,
        difference.line_number,
        &difference.line,
        &difference.earlier_line,
    ) {
        (Change::Added, ..) => "only the later build made it",
        (Change::Removed, ..) => "only the first build made it",
        (Change::Order, ..) => "only the order of its entries differs",
        (Change::Times, ..) => "only the times of its entries differ",
        (Change::OrderAndTimes, ..) => "only the order and times of its entries differ",
        (Change::Metadata, ..) => "only its entries' permissions, owners or compression differ",
        (_, None, ..) => "its bytes differ",
        (_, _, None, None) => "the line is not quoted, since it may hold a credential",
        (_, _, after, before) if after == before => "only white space or the line's end differs",
        _ => "",
    }
}

/// The sentences that end the report.
fn remarks(audit: &Audit) -> Vec<String> {
    let mut sentences = Vec::new();
    if (audit.experiments.iter()).any(|one| {
        one.differences
            .iter()
            .any(|one| one.difference.change.is_packaging())
    }) {
        sentences.push("For archives with the same bytes each time, set preserveFileTimestamps = false and reproducibleFileOrder = true.".into());
    }
    let by_design = ranking(audit, false);
    let mut roots = Vec::from_iter(by_design.iter().flat_map(|group| &group.roots));
    roots.sort_by_key(|root| std::cmp::Reverse(root.cost_ms));
    if let Some(longest) = roots.first() {
        sentences.push(format!(
            "Not counted: {} that ran by design, as archives and copies do. The longest is {}, with {}.",
            plural(BTreeSet::from_iter(roots.iter().map(|root| &root.task)).len(), "task"),
            longest.task,
            time(longest.cost_ms)
        ));
    }
    let notes = audit.experiments.iter().flat_map(|one| &one.notes);
    sentences.extend(
        BTreeSet::from_iter(notes.chain(&audit.notes))
            .iter()
            .map(|note| format!("{note}.")),
    );
    sentences
}

pub fn over_limit(one: &Experiment) -> String {
    match one.failure {
        Some(_) => format!("Gate failed: the build failed in {}", one.name),
        None => format!(
            "Gate failed: {} ({:.1}%) was avoidable in {}",
            time(one.avoidable_ms),
            one.avoidable_percent(),
            one.name
        ),
    }
}

fn verdicts(audit: &Audit) -> Vec<String> {
    let has_passed = audit.experiments.iter().all(|one| one.passed == Some(true));
    (audit.over_limit().map(over_limit))
        .chain(has_passed.then(|| "Gate passed".into()))
        .collect()
}

fn headline(audit: &Audit) -> String {
    let Some(first) = audit.first_build_ms else {
        return "Audit".into();
    };
    let is_clear = |one: &Experiment| {
        one.failure.is_none() && miss(one).is_none() && !one.roots.iter().any(|root| root.is_fault)
    };
    let found = if audit.experiments.iter().all(is_clear) {
        ": nothing was avoidable"
    } else {
        ""
    };
    format!("Audit of a build that first took {}{found}", time(first))
}

pub fn page(audit: &Audit) -> Page {
    let overview = Block::Group(Vec::from_iter(overview(audit).block()));
    let mut blocks = vec![Block::Heading(headline(audit)), overview];
    let groups = ranking(audit, true);
    let (shown, rest) = groups.split_at(groups.len().min(MOST_GROUPS));
    let entries = shown.iter().map(|group| entry(audit, group));
    blocks.push(Block::Entries(List::Ranking, entries.collect()));
    blocks.extend(roots::rest(rest));
    let mut unlisted = differences(&audit.experiments);
    unlisted.retain(|one| !shown.iter().any(|group| is_of(one, group)));
    unlisted.sort_by_key(|one| one.difference.change.is_packaging());
    if !unlisted.is_empty() {
        let heading = Block::Heading("Other outputs that are not the same each time".into());
        blocks.push(Block::Group(vec![
            heading,
            Block::Indented(outputs(&unlisted)),
        ]));
    }
    blocks.extend(misses(audit).map(|(one, sentence)| {
        roots::configuration_cache(
            Block::Heading(sentence),
            &one.configuration_cache,
            &one.sources,
        )
    }));
    for (heading, message) in failures(audit) {
        let lines = message.lines().map(Into::into).collect();
        blocks.extend([Block::Alarm(heading), Block::Code(lines)]);
    }
    let refused = audit.experiments.iter().filter(|one| one.failure.is_some());
    blocks.extend(
        refused
            .filter(|one| !one.configuration_cache.problems.is_empty())
            .map(|one| {
                let heading = Block::Heading("What to mend for the configuration cache".into());
                roots::configuration_cache(heading, &one.configuration_cache, &one.sources)
            }),
    );
    blocks.extend(remarks(audit).into_iter().map(Block::Note));
    let verdicts = verdicts(audit).into_iter().map(Block::Heading);
    blocks.push(Block::Group(verdicts.collect()));
    Page::fitted("gprof audit", blocks)
}

fn is_of(difference: &TaskDifference, group: &Group) -> bool {
    group.roots.iter().any(|root| root.task == difference.task)
}

fn entry(audit: &Audit, group: &Group) -> Entry {
    let finders = finders(audit, group);
    let mut own = differences(finders.iter().copied());
    own.retain(|one| is_of(one, group));
    let mut entry = group.entry(&finders[0].sources, MOST_INPUTS, outputs(&own));
    entry.title += &format!(" ({})", names(&finders));
    entry
}

fn outputs(all: &[&TaskDifference]) -> Vec<Block> {
    let mut fields = Vec::new();
    for TaskDifference { difference, .. } in all.iter().take(MOST_DIFFERENCES) {
        fields.push(Field::new("output", place(difference)));
        for (sign, line) in [('-', &difference.earlier_line), ('+', &difference.line)] {
            fields.extend(
                line.iter()
                    .map(|line| Field::new("", format!("{sign} {line}"))),
            );
        }
        let remark = remark(difference);
        fields.extend((!remark.is_empty()).then(|| Field::new("", remark)));
    }
    let more = roots::more(
        all.len().saturating_sub(MOST_DIFFERENCES),
        "more difference",
    );
    [Block::Fields(fields)].into_iter().chain(more).collect()
}
