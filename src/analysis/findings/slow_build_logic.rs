//! A script line, plugin or custom task burns CPU or sleeps, for no cause that has a name.

use super::case::{Bar, Case, Words};
use super::group::Group;
use crate::analysis::attribute::{Facts, Moment, OwnerKind, Sign, spans};
use crate::profile::StackId;
use crate::profile::details::Role;
use crate::profile::timeline::{Operation, OperationKind};

const ID: &str = "slow-build-logic";
/// A published plugin has a job to do, and the user can't see whether it could do it faster.
const FOREIGN: Bar = Bar {
    percent: 10,
    solid_ms: 500,
    ..Bar::WORK
};
const SPREAD_OUT: Bar = Bar {
    cost_ms: 1000,
    solid_ms: 600,
    ..Bar::WORK
};
const MOST_CALLERS: usize = 4;
const LONG_SILENCE_US: i64 = 900_000;

pub fn find(case: &mut Case) {
    let suspects = case
        .open()
        .filter(|(_, moment, facts)| is_logic(case, moment, *facts));
    for group in case.by_work(suspects.map(|(at, moment, _)| (at, moment.stack))) {
        if stands_out(case, &group) {
            let words = words(case, &group);
            case.report(ID, group, words);
        }
    }
    spread_out(case);
    silent_workers(case);
}

/// Work that is spread over many lines, none of them costly, is blamed on the call that leads to it.
fn spread_out(case: &mut Case) {
    for depth in 1..=MOST_CALLERS {
        let suspects = case.open().filter(|(_, moment, facts)| {
            moment.running
                && !facts.inner.any(&[Sign::Gradle, Sign::WarmUp])
                && is_logic(case, moment, *facts)
        });
        let callers =
            suspects.filter_map(|(at, moment, _)| Some((at, case.own_frames(moment).nth(depth)?)));
        for group in case.by_line(callers) {
            if group.location.is_some() && case.stands_out(&group, SPREAD_OUT) {
                let words = words(case, &group);
                case.report(ID, group, words);
            }
        }
    }
}

fn is_logic(case: &Case, moment: &Moment, facts: Facts) -> bool {
    if facts.code == StackId::ROOT || !moment.running && moment.wait_us == 0 {
        return false;
    }
    if !case.in_task(moment) {
        // An IDE's model builders resolve dependencies, as they must.
        return !facts.inner.has(Sign::Resolve);
    }
    // Tasks are where tools should be run and dependencies resolved.
    if facts
        .inner
        .any(&[Sign::Process, Sign::Resolve, Sign::Rmi, Sign::WorkerProcess])
        || !moment.running && facts.inner.has(Sign::Buffered)
    {
        return false;
    }
    // A published task that keeps its result, as a compiler does, is the build's real work.
    let is_own = facts.own != StackId::ROOT || facts.inner.has(Sign::Sleep);
    is_own
        || case
            .all
            .task_of(moment)
            .map_or_else(|| !is_well_known(case, moment, facts), keeps_nothing)
}

fn keeps_nothing(task: &Operation) -> bool {
    (task.reasons.iter()).any(|reason| reason.contains("not declared any outputs"))
}

/// Without a timeline, only its name tells a compiler from a custom task.
fn is_well_known(case: &Case, moment: &Moment, facts: Facts) -> bool {
    let class = case.all.views[moment.process].stacks.class(facts.code);
    let makers = [
        "org.jetbrains.",
        "com.android.",
        "com.google.",
        "org.springframework.",
        "com.diffplug.",
        "com.github.",
        "io.gitlab.",
    ];
    facts.all.has(Sign::Compile)
        || class.is_some_and(|class| makers.iter().any(|maker| class.name.starts_with(maker)))
}

fn stands_out(case: &Case, group: &Group) -> bool {
    if group
        .moments
        .iter()
        .any(|&at| case.all.facts(&case.all.moments[at]).own != StackId::ROOT)
    {
        return case.stands_out(group, Bar::WORK);
    }
    let is_its_own = |&at: &usize| {
        !case
            .all
            .facts(&case.all.moments[at])
            .inner
            .has(Sign::Gradle)
    };
    let own = Group {
        moments: group.moments.iter().copied().filter(is_its_own).collect(),
        ..group.clone()
    };
    let sleeps = case.percent(&own, |_, facts| facts.inner.has(Sign::Sleep)) > 50;
    let is_start_up = case.percent(group, |_, facts| facts.inner.has(Sign::WarmUp)) > 30;
    case.stands_out(&own, if sleeps { Bar::WORK } else { FOREIGN }) && (sleeps || !is_start_up)
}

fn words(case: &Case, group: &Group) -> Words {
    let is_mostly = |test: &dyn Fn(&Moment, Facts) -> bool| case.percent(group, test) > 50;
    let in_task = is_mostly(&|moment, _| case.in_task(moment));
    let (verb, advice) = if is_mostly(&|_, facts| facts.inner.has(Sign::Sleep)) {
        (
            "sleeps",
            "Remove the sleep, or wait for the event itself instead of a fixed time.",
        )
    } else if case.percent(group, |moment, _| !moment.running) > 75 {
        (
            "waits",
            "The stack shows for what. Start that earlier, or do without it.",
        )
    } else if is_mostly(&|moment, _| case.all.task_of(moment).is_some_and(keeps_nothing)) {
        (
            "keeps a core busy",
            "Make this code cheaper, or let Gradle skip it: declare the task's inputs and outputs, and make it cacheable.",
        )
    } else if in_task {
        (
            "keeps a core busy",
            "Make this code cheaper, or have the task run less often: see why it ran, and whether it is cacheable.",
        )
    } else {
        (
            "keeps a core busy",
            "Compute this once and only when it is needed: in a task with inputs and outputs, or behind a provider.",
        )
    };
    let when = if is_mostly(&|moment, _| case.is_configuring(moment)) {
        " while the build is configured"
    } else {
        ""
    };
    let task = case
        .all
        .task_of(&case.all.moments[group.moments[0]])
        .filter(|_| group.owners == 1);
    Words {
        title: format!("{} {verb}{when}", group.who()),
        detail: task
            .and_then(|task| task.reasons.first())
            .map(|reason| format!("Why it ran: {reason}")),
        advice: format!("{advice}{}", group.if_foreign()),
    }
}

/// A worker process's waits are not recorded. They show as long stretches without a sample.
fn silent_workers(case: &mut Case) {
    let workers = || {
        case.all
            .recorded
            .processes
            .iter()
            .filter(|process| process.role == Role::Worker)
    };
    let were_warm =
        workers().count() > 0 && workers().all(|worker| worker.details.new_daemon == Some(false));
    let all = case.all;
    // A new worker is silent until gprof has attached to it.
    let silences = |case: &Case, moment: &Moment| {
        let spans = all.spans_of(moment).iter().skip(usize::from(!were_warm));
        spans
            .flat_map(|&span| spans::outside(span, case.paused.stopping(moment)))
            .filter(|(start, end)| end - start >= LONG_SILENCE_US)
            .collect::<Vec<_>>()
    };
    let class =
        |case: &Case, moment: &Moment| case.enclosing(moment, OperationKind::Work)?.class.clone();
    let waiting = case.open().filter(|(_, moment, facts)| {
        facts.all.has(Sign::WorkerProcess)
            && !silences(case, moment).is_empty()
            && class(case, moment).is_some_and(|class| all.is_own_class(&class))
    });
    for mut group in case.by_line(waiting.map(|(at, ..)| (at, StackId::ROOT))) {
        let cost_us = spans::length(&spans::union(
            group
                .moments
                .iter()
                .flat_map(|&at| silences(case, &all.moments[at]))
                .collect(),
        ));
        if group.owner.kind != OwnerKind::Task || !case.is_costly(cost_us, Bar::WORK) {
            continue;
        }
        let work = class(case, &all.moments[group.moments[0]]).unwrap_or_default();
        let place = (case.line_in_class(&work, r"\bsleep\b"))
            .or_else(|| case.declaration(&group.owner.name));
        case.point_at(&mut group, place);
        let words = Words {
            title: format!(
                "{} waits for a worker process that uses no CPU",
                group.who()
            ),
            detail: Some(format!("The work is {work}.")),
            advice: "Run it once with noIsolation() to see the line at which it waits.".into(),
        };
        case.report_at_cost(ID, group, cost_us, words);
    }
}
