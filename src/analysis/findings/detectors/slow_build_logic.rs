//! A script line, plugin or custom task burns CPU or sleeps, for no cause that has a name.

use crate::analysis::findings::group::across_files;
use crate::analysis::findings::prelude::*;
use crate::model::StackId;
use crate::model::details::Role;
use crate::model::reason::Cause;
use foldhash::HashSet;

const SPREAD_OUT: Threshold = Threshold {
    cost_ms: 1000,
    steady_ms: 600,
    ..Threshold::WORK
};
const MOST_CALLERS: usize = 4;
const LONG_SILENCE_US: i64 = 900_000;
/// Without a timeline, only its package tells a compiler from a custom task.
const WELL_KNOWN: [&str; 7] = [
    "org.jetbrains.",
    "com.android.",
    "com.google.",
    "org.springframework.",
    "com.diffplug.",
    "com.github.",
    "io.gitlab.",
];

pub fn slow_lines<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let mut groups = by_loop(evidence.events_where(is_logic).map(suspect));
    // Every script calls Gradle, so only its own work can be one mistake that many scripts repeat.
    groups.retain(|group| {
        stands_out(evidence, group) || group.warm_percent(|event| !event.calls(Gradle)) >= 80
    });
    let groups = across_files(groups, |group| stands_out(evidence, group));
    groups
        .into_iter()
        .filter(|group| stands_out(evidence, group))
        .map(claim)
        .collect()
}

/// Work that is spread over many lines, none of them costly, is blamed on the call that leads to it.
pub fn spread_out<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let is_work = |event: EventRef| {
        event.running && !event.info().inner.any(&[Gradle, WarmUp]) && is_logic(event)
    };
    let (mut work, mut claims): (Vec<_>, _) =
        (evidence.events_where(is_work).collect(), Vec::new());
    for depth in 1..=MOST_CALLERS {
        let mut groups = by_line(
            work.iter()
                .filter_map(|&event| Some((event, event.own_frames().nth(depth)?))),
        );
        groups.retain(|group| group.location.is_some() && evidence.stands_out(group, SPREAD_OUT));
        let taken: HashSet<_> = groups
            .iter()
            .flat_map(|group| &group.events)
            .map(|event| event.index)
            .collect();
        work.retain(|event| !taken.contains(&event.index));
        claims.extend(groups.into_iter().map(claim));
    }
    claims
}

fn is_logic(event: EventRef) -> bool {
    if !event.has_code() || !event.running && event.wait_us == 0 {
        return false;
    }
    if !event.in_task() {
        // An IDE's model builders resolve dependencies, as they must.
        // What Gradle does to create a task is `eager-tasks` or nothing.
        return !event.calls(Resolve) && !event.calls(CreateTask);
    }
    // Tasks are where tools should be run and dependencies resolved.
    if event
        .info()
        .inner
        .any(&[Process, Resolve, Rmi, WorkerProcess])
        || !event.running && event.calls(Buffered)
    {
        return false;
    }
    let class = event.view().stacks.class(event.info().code);
    let is_well_known = event.shows(Compile)
        || class.is_some_and(|class| WELL_KNOWN.iter().any(|maker| class.name.starts_with(maker)));
    // A published task that keeps its result, as a compiler does, is the build's real work.
    event.has_own_code()
        || event.calls(Sleep)
        || has_no_outputs(event)
        || event.task.is_none() && !is_well_known
}

fn has_no_outputs(event: EventRef) -> bool {
    (event.task_info()).is_some_and(|task| task.ran_because(&Cause::NoOutputs))
}

fn stands_out(evidence: &Evidence, group: &Group) -> bool {
    if group.events.iter().any(|event| event.has_own_code()) {
        return evidence.stands_out(group, Threshold::WORK);
    }
    // A published plugin has a job to do, and the user can't see whether it could do it faster.
    let mut own = group.clone();
    own.events.retain(|event| !event.calls(Gradle));
    match own.is_mostly(|event| event.calls(Sleep)) {
        true => evidence.stands_out(&own, Threshold::WORK),
        false => {
            evidence.stands_out(&own, Threshold::MUCH_WORK)
                && group.percent(|event| event.calls(WarmUp)) <= 30
        }
    }
}

fn claim(group: Group) -> Claim {
    const BUSY: &str = "keeps a core busy";
    let (verb, advice) = if group.is_mostly(|event| event.calls(Sleep)) {
        (
            "sleeps",
            "Remove the sleep, or wait for the event itself instead of a fixed time.",
        )
    } else if group.percent(|event| !event.running) > 75 {
        (
            "waits",
            "The stack shows for what. Start that earlier, or do without it.",
        )
    } else if group.is_mostly(has_no_outputs) {
        (
            BUSY,
            "Make this code cheaper, or let Gradle skip it: declare the task's inputs and outputs, and make it cacheable.",
        )
    } else if group.is_mostly(EventRef::in_task) {
        (
            BUSY,
            "Make this code cheaper, or have the task run less often: see why it ran, and whether it is cacheable.",
        )
    } else {
        (
            BUSY,
            "Compute this once and only when it is needed: in a task with inputs and outputs, or behind a provider.",
        )
    };
    let when = if group.is_mostly(EventRef::is_configuring) {
        " while the build is configured"
    } else {
        ""
    };
    let task = group.events[0].task_info().filter(|_| group.owners == 1);
    let detail = task
        .and_then(|task| task.reasons.first())
        .map(|reason| format!("Why it ran: {}", reason.message));
    group
        .claim_that_it(&format!("{verb}{when}"), advice)
        .with_detail(detail)
}

/// A worker process's waits are not recorded. They show as long stretches without a sample.
pub fn silent_workers<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let all = evidence.all;
    let workers = || {
        all.recorded
            .processes
            .iter()
            .filter(|process| process.role == Role::Worker)
    };
    let were_warm =
        workers().count() > 0 && workers().all(|worker| worker.details.new_daemon == Some(false));
    let silences = |event: &EventRef| -> Vec<_> {
        // A new worker is silent until gprof has attached to it.
        let spans = all.spans_of(event).iter().skip(usize::from(!were_warm));
        let unpaused =
            spans.flat_map(|&span| spans::outside(span, evidence.pauses.stopping(event)));
        unpaused
            .filter(|(start, end)| end - start >= LONG_SILENCE_US)
            .collect()
    };
    let class = |event: EventRef<'a>| event.enclosing(Operation::work)?.class.as_deref();
    let waiting = evidence.events_where(|event| {
        event.shows(WorkerProcess)
            && !silences(&event).is_empty()
            && class(event).is_some_and(|class| all.is_own_class(class))
    });
    let claim = |group: Group<'a>| {
        let cost_us = spans::covered(group.events.iter().flat_map(silences));
        let work = class(group.events[0]).filter(|_| {
            group.owner.kind == OwnerKind::Task && evidence.is_costly(cost_us, Threshold::WORK)
        })?;
        let place = (evidence.declarations.in_class(work, &Construct::Sleep))
            .or_else(|| Some(evidence.declarations.task(&group.owner.name)?.start));
        let claim = group.pointed_at(all, place).claim_that_it(
            "waits for a worker process that uses no CPU",
            "Run it once with noIsolation() to see the line at which it waits.",
        );
        Some(
            claim
                .with_detail(Some(format!("The work is {work}.")))
                .at_cost(cost_us),
        )
    };
    by_line(waiting.map(|event| (event, StackId::ROOT)))
        .into_iter()
        .filter_map(claim)
        .collect()
}
