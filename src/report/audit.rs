//! An audit's result: a line for each experiment, then one ranking of what all of them found.

use super::github::Annotation;
use super::page::{Block, Page, Table};
use super::prose::{self, NARROWEST, PLAIN};
use super::terminal::{FAINT, HEADING, WARNING, inert, plural};
use super::why::{self, Group};
use crate::analysis::attribute::Location;
use crate::analysis::audit::{Audit, CHANGING_VARIABLE, Experiment, Name, TaskDifference};
use crate::analysis::why::Root;
use crate::analysis::words::time;
use crate::model::details::CacheState;
use crate::model::difference::{Change, Difference};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

const MOST_GROUPS: usize = 15;
const MOST_INPUTS: usize = 5;
const MOST_DIFFERENCES: usize = 3;
const MOST_ROWS: usize = 50;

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
    why::groups(costliest.into_values())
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

pub fn write_text(out: &mut dyn Write, audit: &Audit, columns: usize) -> io::Result<()> {
    let columns = columns.max(NARROWEST);
    let say = |out: &mut dyn Write, lead: &str, text: &str, style| {
        prose::wrapped(out, columns, lead, text, style)
    };
    let show = |out: &mut dyn Write, indent: &str, at: &Location, one: &Experiment| {
        prose::place(
            out,
            columns,
            indent,
            &at.to_string(),
            one.sources.line(&at.path, at.line),
        )
    };
    say(out, "", &headline(audit), HEADING)?;
    writeln!(out)?;
    let table = overview(audit);
    super::terminal::table(out, &table.columns, &table.rows)?;

    let (groups, mut unlisted) = (ranking(audit, true), differences(&audit.experiments));
    let (shown, rest) = groups.split_at(groups.len().min(MOST_GROUPS));
    let width = shown
        .iter()
        .map(|group| time(group.cost_ms).len())
        .max()
        .unwrap_or(0);
    for (at, group) in shown.iter().enumerate() {
        let lead = format!("{:>3}. {:>width$}  ", at + 1, time(group.cost_ms));
        let (root, indent, finders) = (
            group.roots[0],
            " ".repeat(lead.len()),
            finders(audit, group),
        );
        writeln!(out)?;
        say(
            out,
            &lead,
            &format!("{} ({})", group.title(), names(&finders)),
            HEADING,
        )?;
        if let Some(at) = &root.location {
            show(out, &indent, at, finders[0])?;
        }
        if group.roots.len() == 1 {
            why::write_inputs(
                out,
                &indent,
                &root.inputs[..root.inputs.len().min(MOST_INPUTS)],
                usize::MAX,
            )?;
            more(
                out,
                &indent,
                root.inputs.len().saturating_sub(MOST_INPUTS),
                "more input",
            )?;
        }
        let is_its = |one: &&TaskDifference| group.roots.iter().any(|root| root.task == one.task);
        let own = Vec::from_iter(differences(finders).into_iter().filter(is_its));
        unlisted.retain(|one| !is_its(one));
        write_differences(out, &indent, &own)?;
        for sentence in group.tasks().iter().chain(&root.advice) {
            say(out, &indent, sentence, PLAIN)?;
        }
    }
    if !rest.is_empty() {
        writeln!(out)?;
        more(
            out,
            "  ",
            rest.iter().map(|group| group.roots.len()).sum(),
            "smaller root",
        )?;
    }
    if !unlisted.is_empty() {
        writeln!(
            out,
            "\n{HEADING}Other outputs that are not the same each time{HEADING:#}"
        )?;
        unlisted.sort_by_key(|one| one.difference.change.is_packaging());
        write_differences(out, "  ", &unlisted)?;
    }
    for (one, sentence) in audit
        .experiments
        .iter()
        .filter_map(|one| Some((one, miss(one)?)))
    {
        writeln!(out)?;
        say(out, "", &sentence, HEADING)?;
        if let Some(at) = &one.configuration_cache.location {
            show(out, "  ", at, one)?;
        }
        if let Some(advice) = &one.configuration_cache.advice {
            say(out, "  ", advice, PLAIN)?;
        }
    }
    for (heading, message) in failures(audit) {
        writeln!(out)?;
        say(out, "", &heading, WARNING.bold())?;
        message
            .lines()
            .try_for_each(|line| writeln!(out, "  {}", inert(line)))?;
    }
    for (sentences, style) in [(remarks(audit), FAINT), (verdicts(audit), HEADING)] {
        if !sentences.is_empty() {
            writeln!(out)?;
        }
        sentences
            .iter()
            .try_for_each(|sentence| say(out, "", sentence, style))?;
    }
    Ok(())
}

/// Paths and quoted lines are never broken, so that they can be copied.
fn write_differences(out: &mut dyn Write, indent: &str, all: &[&TaskDifference]) -> io::Result<()> {
    for TaskDifference { difference, .. } in all.iter().take(MOST_DIFFERENCES) {
        writeln!(
            out,
            "{indent}{FAINT}output  {FAINT:#}  {}",
            inert(&place(difference))
        )?;
        let lines = [("- ", &difference.earlier_line), ("+ ", &difference.line)];
        let quoted = lines
            .iter()
            .filter_map(|(sign, line)| Some(format!("{sign}{}", line.as_ref()?)));
        for line in quoted
            .chain([remark(difference).into()])
            .filter(|line| !line.is_empty())
        {
            writeln!(out, "{indent}          {}", inert(&line))?;
        }
    }
    more(
        out,
        indent,
        all.len().saturating_sub(MOST_DIFFERENCES),
        "more difference",
    )
}

fn more(out: &mut dyn Write, indent: &str, count: usize, noun: &str) -> io::Result<()> {
    match count {
        0 => Ok(()),
        _ => writeln!(
            out,
            "{indent}{FAINT}and {} in --format json{FAINT:#}",
            plural(count, noun)
        ),
    }
}

pub fn page(audit: &Audit) -> Page {
    let mut blocks = Vec::from_iter(verdicts(audit).into_iter().map(Block::Warning));
    blocks.push(Block::Text(format!("{}.", headline(audit))));
    blocks.extend(overview(audit).block());
    let groups = ranking(audit, true);
    let (shown, rest) = groups.split_at(groups.len().min(MOST_ROWS));
    if let Some(Block::Table(mut columns, mut rows)) = why::table(shown) {
        columns.insert(1, ("Experiments", super::terminal::Align::Left));
        for (row, group) in rows.iter_mut().zip(shown) {
            row.insert(1, names(&finders(audit, group)));
        }
        blocks.extend([
            Block::Heading("Not avoided".into()),
            Block::Table(columns, rows),
        ]);
    }
    let differences = differences(&audit.experiments);
    let table = Table::of(differences.iter().copied().take(MOST_ROWS))
        .left("Task", |one| &one.task)
        .left("Where", |one| place(&one.difference))
        .left("First", |one| {
            one.difference.earlier_line.as_deref().unwrap_or("")
        })
        .left("Then", |one| {
            one.difference
                .line
                .as_deref()
                .unwrap_or(remark(&one.difference))
        });
    if let Some(table) = table.block() {
        blocks.extend([
            Block::Heading("Outputs that are not the same each time".into()),
            table,
        ]);
    }
    if !rest.is_empty() || differences.len() > MOST_ROWS {
        blocks.push(Block::Note(format!(
            "A table stops at {MOST_ROWS} rows; the JSON has more."
        )));
    }
    for (one, sentence) in audit
        .experiments
        .iter()
        .filter_map(|one| Some((one, miss(one)?)))
    {
        let cache = &one.configuration_cache;
        let sentences = [
            Some(sentence),
            cache.location.as_ref().map(|at| format!("See {at}.")),
            cache.advice.clone(),
        ];
        blocks.push(Block::Heading("Configuration cache".into()));
        blocks.extend(sentences.into_iter().flatten().map(Block::Text));
    }
    for (heading, message) in failures(audit) {
        blocks.push(Block::Heading(heading));
        blocks.extend(message.lines().map(|line| Block::Text(line.trim().into())));
    }
    blocks.extend(remarks(audit).into_iter().map(Block::Note));
    Page {
        title: "gprof audit",
        blocks,
    }
}

/// What made a gate fail is an error, and all else a warning. Errors come first.
pub fn annotations(audit: &Audit) -> Vec<Annotation> {
    let has_failed = |one: &Experiment| one.passed == Some(false);
    let mut all = Vec::from_iter(
        failures(audit)
            .into_iter()
            .map(|(title, message)| Annotation {
                is_error: audit.first_build_ms.is_none() || audit.over_limit().next().is_some(),
                title,
                message: Vec::from_iter(message.lines().map(str::trim)).join(" "),
                location: None,
            }),
    );
    for (one, sentence) in audit
        .experiments
        .iter()
        .filter_map(|one| Some((one, miss(one)?)))
    {
        let cache = &one.configuration_cache;
        all.push(Annotation {
            is_error: has_failed(one),
            title: format!(
                "The configuration cache was not reused ({})",
                time(one.avoidable_ms)
            ),
            message: Vec::from_iter(
                [&sentence]
                    .into_iter()
                    .chain(&cache.advice)
                    .map(String::as_str),
            )
            .join(" "),
            location: cache.location.clone(),
        });
    }
    for group in ranking(audit, true) {
        let (root, finders) = (group.roots[0], finders(audit, &group));
        let sentences = [format!("{}.", group.title())]
            .into_iter()
            .chain(root.advice.clone());
        all.push(Annotation {
            title: format!(
                "{} was avoidable in {}",
                time(group.cost_ms),
                names(&finders)
            ),
            is_error: finders.into_iter().any(has_failed),
            message: Vec::from_iter(sentences).join(" "),
            location: root.location.clone(),
        });
    }
    all.sort_by_key(|annotation| !annotation.is_error);
    all
}
