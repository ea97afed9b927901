//! What fixing a fault would take out of the build, and what the schedule makes of that.

use super::claim::Claim;
use super::evidence::Evidence;
use crate::analysis::attribute::{Phase, spans};
use crate::analysis::schedule::{Schedule, Shortening};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Removal {
    /// Time that all of the build waits for, as in its configuration.
    serial_us: i64,
    in_tasks: Vec<Shortening>,
}

impl Removal {
    pub fn of(claim: &Claim, evidence: &Evidence, schedule: &Schedule) -> Self {
        let mut events: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for event in &claim.group.events {
            events
                .entry(event.task.filter(|&task| schedule.has(task)))
                .or_default()
                .push(*event);
        }
        let outside = events.remove(&None).unwrap_or_default();
        let mut by_task = claim.cost_by_task.clone();
        if by_task.is_empty() {
            let time = |(task, events): (Option<_>, Vec<_>)| {
                Some((task?, spans::length(&evidence.spans(&events))))
            };
            by_task.extend(events.into_iter().filter_map(time));
        }
        let serial_us = match claim.cost_us {
            // What is done beside the tasks, as a transform is, holds the build up only while none runs.
            None => {
                let (beside, before): (Vec<_>, Vec<_>) = outside
                    .into_iter()
                    .partition(|event| event.phase == Some(Phase::Execution));
                spans::length(&evidence.spans(&before))
                    + spans::length(&spans::without(evidence.spans(&beside), &schedule.busy()))
            }
            // Pauses stop every task, and their events only show who caused them.
            Some(cost_us)
                if claim.cost_by_task.is_empty()
                    && claim.group.events.iter().all(|event| event.process == 0) =>
            {
                by_task.clear();
                cost_us
            }
            Some(cost_us) => {
                by_task.retain(|(task, _)| schedule.has(*task));
                let in_tasks_us = spans::total(by_task.iter().map(|(_, us)| *us));
                if claim.cost_by_task.is_empty() {
                    by_task.iter_mut().for_each(|(_, us)| {
                        *us = (*us as f64 * cost_us as f64 / in_tasks_us.max(1) as f64) as i64
                    });
                }
                if by_task.is_empty() { cost_us } else { 0 }
            }
        };
        Self {
            serial_us,
            in_tasks: by_task
                .into_iter()
                .map(|(task, us)| Shortening::of(task, us))
                .collect(),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.serial_us = self.serial_us.saturating_add(other.serial_us);
        self.in_tasks.extend(other.in_tasks);
    }

    pub fn saving_us(&self, schedule: &Schedule) -> i64 {
        let in_tasks_us = if self.in_tasks.is_empty() {
            0
        } else {
            schedule.saving_us(schedule.settings, &self.in_tasks)
        };
        self.serial_us.saturating_add(in_tasks_us)
    }
}
