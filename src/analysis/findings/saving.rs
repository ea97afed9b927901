//! What fixing a fault would take out of the build.

use super::claim::Claim;
use super::evidence::Evidence;
use crate::analysis::attribute::spans;
use crate::analysis::prediction::{Change, Schedule, Shortening};
use std::collections::BTreeMap;

pub fn fixed(claim: &Claim, evidence: &Evidence, schedule: &Schedule) -> Change {
    let mut events: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for event in &claim.group.events {
        let task = event.task.filter(|&task| schedule.has(task));
        events.entry(task).or_default().push(*event);
    }
    let outside = events.remove(&None).unwrap_or_default();
    let is_placed = !claim.cost_by_task.is_empty();
    let mut by_task = claim.cost_by_task.clone();
    by_task.retain(|(task, _)| schedule.has(*task));
    if !is_placed {
        let time = |(task, events): (Option<_>, Vec<_>)| {
            Some((task?, spans::length(&evidence.spans(&events))))
        };
        by_task.extend(events.into_iter().filter_map(time));
    }
    let in_tasks = |factor: f64| {
        let shortening = |&(task, us): &(_, i64)| Shortening::of(task, (us as f64 * factor) as i64);
        Change::in_tasks(by_task.iter().map(shortening))
    };
    // The daemon's pauses stop every task, and their events only show who caused them.
    let stops_all = !is_placed && claim.group.events.iter().all(|event| event.process == 0);
    match claim.cost_us {
        None => Change {
            outside_tasks: evidence.spans(&outside),
            ..in_tasks(1.0)
        },
        Some(cost_us) if stops_all || by_task.is_empty() => Change {
            added_us: -cost_us,
            ..Change::default()
        },
        Some(_) if is_placed => in_tasks(1.0),
        Some(cost_us) => {
            let in_tasks_us = spans::total(by_task.iter().map(|(_, us)| *us));
            in_tasks(cost_us as f64 / in_tasks_us.max(1) as f64)
        }
    }
}
