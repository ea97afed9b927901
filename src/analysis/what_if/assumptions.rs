//! What a prediction takes for granted, and what makes this one less sure.

use super::Model;
use crate::analysis::attribute::spans::millis;
use crate::analysis::attribute::{Attribution, time_kind};
use crate::analysis::schedule::Locking;
use crate::analysis::words::{plural, time};
use crate::model::details::{Backend, CacheState, Outcome};
use crate::model::operation::Operation;
use std::collections::BTreeMap;

/// A smaller share of the build's time is not worth a sentence.
const NOTABLE: f64 = 0.05;

pub fn list(model: &Model, replayed_ms: u64) -> Vec<String> {
    let mut list = changes(model);
    list.extend(model.removed.meanings.iter().cloned());
    list.push("Each task does the same work as recorded, on as many threads. Only its computing slows down when cores are short; its waits stay as they were.".into());
    list.push(
        "Memory, disks, the network and shared build services hold up nothing that they didn't."
            .into(),
    );
    list.extend(programs(model));
    list.extend(work_items(model.all));
    list.extend(doubts(model, replayed_ms));
    list
}

fn changes(model: &Model) -> Vec<String> {
    let (change, before, after) = (model.change, model.schedule.settings, model.settings());
    let count = |count: u32, noun| plural(count as usize, noun);
    let mut list = vec![format!(
        "{} on {}{}.",
        count(after.workers, "worker"),
        count(after.cores, "core"),
        match (before.workers, before.cores) {
            was if was == (after.workers, after.cores) => ", as recorded".into(),
            (workers, cores) => format!(
                "; the recording had {workers} on {cores}{}",
                if cores == after.cores {
                    ""
                } else {
                    ", and each core is taken to be as fast as those"
                }
            ),
        }
    )];
    list.push(match (before.locking, after.locking) {
        (_, Locking::Build) if change.workers.or(change.cores).is_some() => {
            "Tasks still run in turn, as the build is not parallel: add --parallel to see what workers and cores can do."
        }
        (_, Locking::Build) => "Tasks run in turn, as the build is not parallel.",
        (Locking::Build, Locking::Project) => {
            "Tasks of different projects run at once, and need no order but the one that they declare."
        }
        (_, Locking::Project) => "Tasks of different projects run at once, as they did already.",
        (_, Locking::None) => {
            "With the configuration cache, even tasks of one project run at once."
        }
    }.into());
    if change.configuration_cache {
        list.push(match model.all.recorded.processes[0].details.configuration_cache {
            Some(CacheState::Hit) => "The build came from the configuration cache already.".into(),
            _ if model.loading_us == 0 => "The configuration cache is hit.".into(),
            _ => format!(
                "Every plugin supports the configuration cache, and it is hit. Loading the entry takes {}, a tenth of the configuring that it spares.",
                time(millis(model.loading_us))
            ),
        });
    }
    list
}

/// A program that is no recorded JVM has no samples, so the task that runs it only seems to wait.
fn programs(model: &Model) -> Option<String> {
    let waited_ms = millis(model.schedule.programs_us() as i64);
    if waited_ms as f64 <= NOTABLE * model.all.recorded.wall_ms? as f64 {
        return None;
    }
    let [idle_ms, busy_ms] = [model.schedule, &model.schedule.with_busy_programs()]
        .map(|schedule| model.time_ms(schedule, model.settings()));
    Some(format!(
        "Tasks waited {} for other programs, whose CPU use is unknown and is taken as none.{}",
        time(waited_ms),
        match busy_ms == idle_ms {
            true => String::new(),
            false => format!(
                " If each keeps a core busy, the build takes {}.",
                time(busy_ms)
            ),
        }
    ))
}

/// Such a task gets quicker with more workers, which the schedule does not know.
fn work_items(all: &Attribution) -> Option<String> {
    let mut items = BTreeMap::<_, usize>::new();
    for ((process, at), ..) in all.operations(Operation::work) {
        if let Some(task) = all.views[process].operations.task_of(at) {
            *items.entry((process, task)).or_default() += 1;
        }
    }
    let several = items.into_iter().filter(|(_, count)| *count > 1);
    let several = several.map(|(task, count)| (all.operation(task), count));
    let (task, count) = several.max_by_key(|(task, _)| task.wall_ms())?;
    (task.wall_ms() as f64 > NOTABLE * all.recorded.wall_ms? as f64).then(|| {
        format!(
            "{} runs as many of its {count} work items at once as it did, though Gradle would spread them over the workers.",
            task.kind.label().1
        )
    })
}

fn doubts(model: &Model, replayed_ms: u64) -> Vec<String> {
    let (all, recorded) = (model.all, model.all.recorded);
    let (details, actual_ms) = (
        &recorded.processes[0].details,
        recorded.wall_ms.unwrap_or(0),
    );
    let mut list = Vec::new();
    let mut doubt = |holds: bool, text: &str| list.extend(holds.then(|| text.to_owned()));
    doubt(
        matches!(recorded.outcome, Outcome::Failure | Outcome::Cancelled),
        "The build stopped early, and the tasks that never ran are left out.",
    );
    doubt(
        details.new_daemon == Some(true),
        "The daemon is new again. Record a second build to learn about a warm one.",
    );
    let has_cpu = time_kind(&all.views[0]).is_some();
    doubt(
        !has_cpu,
        "The recording has no CPU samples, so a task that did not wait is taken to use one core.",
    );
    doubt(
        has_cpu && details.backend == Some(Backend::Jfr),
        "Flight Recorder misses the CPU time of the JIT compiler and the collector, so cores matter more than they seem to.",
    );
    let cpu_ms = millis(
        all.events
            .iter()
            .fold(0, |sum: i64, event| sum.saturating_add(event.cpu_us)),
    );
    let free =
        1.0 - cpu_ms as f64 / (actual_ms.max(1) as f64 * f64::from(model.schedule.settings.cores));
    doubt(
        all.share_without_a_core()
            .is_some_and(|share| share.min(free) > 0.25),
        "Other programs kept the build from its cores, and are taken to slow every core as much on any machine. Record it on an idle machine for a better answer.",
    );
    doubt(
        replayed_ms.abs_diff(actual_ms) as f64 > NOTABLE * actual_ms as f64,
        &format!(
            "Replayed with no change, the build takes {} and not {}. That error is scaled out, but something held tasks up that the model does not know.",
            time(replayed_ms),
            time(actual_ms)
        ),
    );
    list.extend(recorded.warnings.iter().cloned());
    list
}
