//! The answer of `gprof why`.

use super::build::words;
use super::page::{Block, List, Page};
use super::roots;
use super::terminal::{self, plural};
use crate::analysis::why::{ConfigurationCache, Root, TaskAnswer, Why};
use crate::model::details::CacheState;
use crate::model::operation::TaskOutcome;
use crate::model::sources::Sources;

const ORDINARY_GROUPS: usize = 10;
const INPUTS: usize = 8;

/// `against` names the other build.
pub fn page(why: &Why, against: Option<&str>, sources: &Sources) -> Page {
    let mut blocks = vec![Block::Heading(headline(why, against))];
    if let Some(task) = &why.task {
        let mut answer = vec![Block::Text(asked(task, &why.roots))];
        if why.roots.iter().all(|root| root.task != task.path) {
            answer.push(Block::Indented(vec![roots::inputs(&task.inputs)]));
        }
        blocks.push(Block::Group(answer));
    }
    let most_inputs = why.task.as_ref().map_or(INPUTS, |_| usize::MAX);
    for (heading, is_fault, most) in [
        (Block::Alarm("Avoidable".into()), true, usize::MAX),
        (Block::Heading("Ordinary".into()), false, ORDINARY_GROUPS),
    ] {
        let groups = roots::groups(why.roots.iter().filter(|root| root.is_fault == is_fault));
        let (shown, rest) = groups.split_at(groups.len().min(most));
        let entries = (shown.iter()).map(|group| group.entry(sources, most_inputs, Vec::new()));
        blocks.extend((!groups.is_empty()).then_some(heading));
        blocks.push(Block::Entries(List::Costs, entries.collect()));
        blocks.extend(roots::rest(rest));
    }
    let cache = &why.configuration_cache;
    let outcome = configuration(cache).map(Block::Text);
    blocks.extend(outcome.map(|outcome| roots::configuration_cache(outcome, cache, sources)));
    let notes = notes(why).map(|note| Block::Note(format!("{note}.")));
    blocks.push(Block::Group(notes.collect()));
    Page::fitted("Why tasks ran", blocks)
}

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
    let need = words::need(&task.need).map(|need| format!(" It is in the build {need}."));
    let what = what + &need.unwrap_or_default();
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
