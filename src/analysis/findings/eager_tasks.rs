//! Tasks are created and configured though the build never runs them.

use super::case::{Bar, Case, Words};
use super::group::{Group, counted};
use crate::analysis::attribute::{Location, Moment, Owner, Phase, Sign, View};
use crate::profile::timeline::OperationKind;
use foldhash::HashSet;

/// An IDE lists every task, which is worth a word only where there are this many.
const MANY_TASKS: usize = 1000;
/// A hook that makes each later `register` create its task at once.
const EAGER_HOOK: &str = r"([tT]asks\b.*\.\s*(all|whenObjectAdded)|whenTaskAdded)\s*[({]|[tT]asks(\(\))?\s*\.\s*withType\s*((\([^(),]*\)|<\w+>(\(\))?)\s*\{|\([^(),]*,)";
/// A call that creates every registered task, and then runs the user's code for each.
const EAGER_LOOP: &str = r"[tT]asks\b.*\.\s*(each|forEach)\s*[({]";

pub fn find(case: &mut Case) {
    let views = &case.all.views;
    let tasks = views
        .iter()
        .flat_map(|view| view.operations.of_kind(OperationKind::Task));
    let ran: HashSet<&str> = tasks.map(|(_, task)| task.name.as_str()).collect();
    let is_wasted = |moment: &Moment| {
        case.enclosing(moment, OperationKind::TaskCreation)
            .is_none_or(|one| !ran.contains(one.name.as_str()))
    };
    let creating = || {
        case.open()
            .filter(|(_, moment, facts)| facts.all.has(Sign::CreateTask) && is_wasted(moment))
    };
    let suspects = creating().filter(|(_, moment, _)| case.is_configuring(moment));
    let groups = case.by_place(
        suspects.filter_map(|(at, moment, _)| Some((at, case.caller(moment, Sign::CreateTask)?))),
    );
    let listed = creating().filter(|(_, moment, _)| {
        moment.phase == Some(Phase::ModelBuilding)
            && case.caller(moment, Sign::CreateTask).is_none()
    });
    let listed = Group::new(Owner::gradle(), listed.map(|(at, ..)| at).collect());

    let in_callback = |moment: &Moment| {
        let facts = case.all.facts(moment);
        case.is_configuring(moment)
            && !facts.all.has(Sign::CreateTask)
            && (moment.running || facts.all.has(Sign::Callback))
    };
    for mut group in case.widened(groups, in_callback) {
        if !case.stands_out(&group, Bar::FAULT) {
            continue;
        }
        let creates = case.warm_percent(&group, |facts| facts.all.has(Sign::CreateTask)) >= 5;
        if !creates && !case.has_line(&group, 0, &format!("{EAGER_HOOK}|{EAGER_LOOP}")) {
            continue;
        }
        let never_run = never_run(case, &group, &ran);
        let by_register = case.percent(&group, |moment, _| {
            let entry = case.caller(moment, Sign::CreateTask);
            entry.is_some_and(|entry| {
                case.all.views[moment.process]
                    .stacks
                    .of(entry)
                    .inner
                    .has(Sign::Register)
            })
        }) > 50;
        let registered_at = group.location.clone().filter(|_| by_register);
        if by_register {
            let hooks = case.lines_matching(EAGER_HOOK);
            let is_beside = |hook: &&Location| {
                registered_at
                    .as_ref()
                    .is_some_and(|place| place.path == hook.path && place.line >= hook.line)
            };
            case.point_at(
                &mut group,
                hooks.iter().rfind(is_beside).or(hooks.first()).cloned(),
            );
        }
        let what = match never_run {
            0 => "tasks before any is known to be needed".to_owned(),
            1 => "a task that this build never runs".to_owned(),
            many => format!("{} tasks that this build never runs", counted(many)),
        };
        let words = Words {
            title: format!("{} creates {what}", group.who()),
            detail: by_register.then(|| match registered_at.filter(|place| Some(place) != group.location.as_ref()) {
                Some(place) => format!("After this hook, each task that {place} registers is created at once."),
                None => "An earlier all or whenTaskAdded makes each registered task be created at once.".into(),
            }),
            advice: format!("Use register for create, named for getByName, and configureEach for all, each and whenTaskAdded.{}", group.if_foreign()),
        };
        case.report("eager-tasks", group, words);
    }

    let in_model = |view: &View| {
        let created = view.operations.of_kind(OperationKind::TaskCreation);
        created
            .filter(|(at, _)| {
                view.operations
                    .enclosing(Some(*at), OperationKind::Model)
                    .is_some()
            })
            .count()
    };
    let created: usize = views.iter().map(in_model).sum();
    if created >= MANY_TASKS && case.stands_out(&listed, Bar::WORK) {
        let words = Words {
            title: format!("The IDE's list of tasks creates {} of them", counted(created)),
            detail: None,
            advice: "Turn off the IDE's option to configure all Gradle tasks during a sync, or register fewer.".into(),
        };
        case.report("eager-tasks", listed, words);
    }
}

/// How many unused tasks the scripts and plugins that the evidence ran in created.
fn never_run(case: &Case, group: &Group, ran: &HashSet<&str>) -> usize {
    let maker = |process: usize, operation| {
        let operations = &case.all.views[process].operations;
        let outermost = operations
            .chain(operation)
            .filter(|&at| operations.all[at].kind == OperationKind::TaskCreation)
            .last();
        operations
            .applications(outermost.or(operation))
            .next()
            .map(|one| one.name.as_str())
    };
    let makers: HashSet<_> = group
        .moments
        .iter()
        .map(|&at| &case.all.moments[at])
        .filter_map(|moment| maker(moment.process, moment.operation))
        .collect();
    let mut names = HashSet::default();
    for (process, view) in case.all.views.iter().enumerate() {
        let created = view
            .operations
            .of_kind(OperationKind::TaskCreation)
            .filter(|(_, one)| !ran.contains(one.name.as_str()));
        names.extend(
            created
                .filter(|(at, _)| {
                    maker(process, Some(*at)).is_some_and(|name| makers.contains(name))
                })
                .map(|(_, one)| &one.name),
        );
    }
    names.len()
}
