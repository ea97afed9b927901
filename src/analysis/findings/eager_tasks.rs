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
        let registered_at = group.location.clone();
        let hook = by_register.then(|| hook(case, &group)).flatten();
        let detail = by_register.then(|| match (&hook, registered_at) {
            (Some(_), Some(place)) => format!("After this hook, each task that {place} registers is created at once."),
            (Some(_), None) => "After this hook, each registered task is created at once.".into(),
            (None, _) => "An earlier all or whenTaskAdded, which the recording doesn't show, makes each registered task be created at once.".into(),
        });
        let advice = match by_register {
            true => "Use configureEach in place of that hook.",
            false => {
                "Use register for create, named for getByName, and configureEach for all, each and whenTaskAdded."
            }
        };
        case.point_at(&mut group, hook);
        let what = match never_run {
            0 => "tasks before any is known to be needed".to_owned(),
            1 => "a task that this build never runs".to_owned(),
            many => format!("{} tasks that this build never runs", counted(many)),
        };
        let words = Words {
            title: format!("{} creates {what}", group.who()),
            detail,
            advice: format!("{advice}{}", group.if_foreign()),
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

/// The hook that made the group's `register` create its tasks, if the recording shows it at work.
fn hook(case: &Case, group: &Group) -> Option<Location> {
    let hooks = case.lines_matching(EAGER_HOOK);
    let blocks: Vec<_> = hooks.iter().map(|hook| case.block(hook)).collect();
    let (mut times, mut creations) = (vec![0; hooks.len()], HashSet::default());
    for moment in group.moments.iter().map(|&at| &case.all.moments[at]) {
        let View {
            stacks, operations, ..
        } = &case.all.views[moment.process];
        let creation = operations.enclosing(moment.operation, OperationKind::TaskCreation);
        creations.extend(creation.map(|at| (moment.process, at)));
        let in_creation = (case.own_frames(moment))
            .take_while(|&stack| stacks.of(stack).all.has(Sign::CreateTask));
        for place in in_creation.filter_map(|stack| case.location(moment, stack)) {
            let holds =
                |&at: &usize| hooks[at].path == place.path && blocks[at].contains(&place.line);
            if let Some(at) = (0..hooks.len()).rfind(holds) {
                times[at] += case.time_us(moment).max(1);
            }
        }
    }
    let sampled = (hooks.iter().zip(times)).filter(|(_, time)| *time > 0);
    if let Some((hook, _)) = sampled.max_by_key(|(_, time)| *time) {
        return Some(hook.clone());
    }
    // Else Gradle says whose callbacks ran. Those of the task's maker may be its own configuration.
    let mut origins = HashSet::default();
    for (process, View { operations, .. }) in case.all.views.iter().enumerate() {
        let author = |at| {
            operations
                .applications(Some(at))
                .next()
                .map(|one| &one.name)
        };
        for (at, _) in operations.of_kind(OperationKind::Callback) {
            let creation = operations.enclosing(Some(at), OperationKind::TaskCreation);
            if let Some(creation) = creation.filter(|&at| creations.contains(&(process, at))) {
                origins.extend(author(at).filter(|&name| Some(name) != author(creation)));
            }
        }
    }
    let author = |place: &Location| case.all.owner_of_file(&place.path).map(|owner| owner.name);
    let lazy: Vec<_> = (case.lines_matching(r"\bconfigureEach\b").iter())
        .filter_map(author)
        .collect();
    let has_run = |hook: &Location| {
        author(hook).is_some_and(|name| origins.contains(&name) && !lazy.contains(&name))
    };
    let run: Vec<_> = hooks.into_iter().filter(has_run).collect();
    <[_; 1]>::try_from(run).ok().map(|[only]| only)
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
