//! Settings of test tasks.

use super::{Facts, Suggestion, SuggestionId};
use crate::analysis::attribute::spans::millis;
use crate::analysis::edits::{Edits, Language};
use crate::analysis::prediction::{Change, Shortening};
use crate::analysis::tests::{TestRun, Usage, settings};
use crate::analysis::words::{listed, time};
use crate::model::naming::simple_name;

/// Without the second, this mode has a fifth of the usual room for compiled code.
const QUICK_COMPILER: [&str; 2] = ["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=240m"];
/// Where the compilers take less of the CPU time, the tests' own code decides, and C2 makes it quicker.
const LEAST_JIT_PERCENT: i64 = 30;

/// Each costs simulations, and a longer list of tasks is no text to paste.
const MOST_TASKS: usize = 20;

fn longest<'a>(facts: &Facts<'a>) -> impl Iterator<Item = &'a TestRun<'a>> + use<'a> {
    let mut runs = Vec::from_iter(facts.test_runs);
    runs.sort_by_key(|run| run.span.0 - run.span.1);
    runs.into_iter().take(MOST_TASKS)
}

/// The tasks that the setting would help, and what it would save in all of them.
fn helped<'a>(
    facts: &Facts<'a>,
    change: impl Fn(&TestRun) -> Option<Shortening>,
) -> (Vec<&'a TestRun<'a>>, u64) {
    let helps = |run| {
        let own =
            change(run).filter(|own| facts.predictor.saving_ms(&Change::in_tasks([*own])) > 0)?;
        Some((run, own))
    };
    let (runs, changes): (_, Vec<_>) = longest(facts).filter_map(helps).unzip();
    (runs, facts.predictor.saving_ms(&Change::in_tasks(changes)))
}

fn suggestion(
    facts: &Facts,
    runs: &[&TestRun],
    statement: impl Fn(Language) -> String,
) -> Suggestion {
    let tasks = Vec::from_iter(runs.iter().map(|run| run.task));
    Suggestion {
        id: SuggestionId::TestForks,
        setting: String::new(),
        saving_ms: 0,
        advice: String::new(),
        caveat: String::new(),
        edit: Edits(facts.all).on_tests(&tasks, |language| vec![statement(language)]),
        is_blocked: false,
    }
}

pub fn forks(facts: &Facts) -> Option<Suggestion> {
    let with = |count: usize| {
        let change = |run: &TestRun| {
            (count <= settings::most_forks(facts.all, run)).then_some(())?;
            settings::forks(run, count, facts.predictor.schedule.settings.cores)
                .filter(|_| run.task.max_forks < Some(count as u32))
        };
        (helped(facts, change), count)
    };
    let workers = facts.predictor.schedule.settings.workers as usize;
    let counts = std::iter::successors(Some(workers), |count| Some(count.div_ceil(2)))
        .take_while(|&count| count > 1);
    // Of two that save about the same, the smaller needs less memory.
    let ((runs, saving_ms), count) = counts.map(with).reduce(|best, fewer| {
        if fewer.0.1 * 10 >= best.0.1 * 9 {
            fewer
        } else {
            best
        }
    })?;
    let setting = format!("maxParallelForks = {count}");
    Some(Suggestion {
        saving_ms,
        advice: format!(
            "The classes of {} left cores free. This allows for each fork's own start and warm-up.",
            listed(runs.iter().map(|run| &run.task.path))
        ),
        caveat: "Tests must not share files, ports or databases.".into(),
        setting: setting.clone(),
        ..suggestion(facts, &runs, |_| setting.clone())
    })
}

pub fn jit(facts: &Facts) -> Option<Suggestion> {
    let mostly_compiles = |usage: Usage| usage.jit_us * 100 >= usage.cpu_us * LEAST_JIT_PERCENT;
    let (runs, saving_ms) = helped(facts, |run| {
        settings::quick_compiler_only(run).filter(|_| mostly_compiles(run.usage()))
    });
    let usage = runs
        .iter()
        .map(|run| run.usage())
        .reduce(|all, one| all.and(&one))?;
    let statement = |language: Language| {
        format!(
            "jvmArgs({})",
            QUICK_COMPILER.map(|flag| language.string(flag)).join(", ")
        )
    };
    Some(Suggestion {
        id: SuggestionId::TestJit,
        setting: QUICK_COMPILER[0].into(),
        saving_ms,
        advice: format!(
            "The JIT compilers took {}% of the test JVMs' CPU time, and the tests ended before C2's code could pay that back.",
            usage.jit_us * 100 / usage.cpu_us.max(1)
        ),
        caveat: "It slows tests that compute for long, and spoils benchmarks. With cores to spare it saves little.".into(),
        ..suggestion(facts, &runs, statement)
    })
}

pub fn balance(facts: &Facts) -> Option<Suggestion> {
    let priced = |run| {
        let (class, change) = settings::balance(run)?;
        Some((
            facts.predictor.saving_ms(&Change::in_tasks([change])),
            run,
            class,
        ))
    };
    let (saving_ms, run, class) = longest(facts)
        .filter_map(priced)
        .max_by_key(|(ms, ..)| *ms)?;
    let lengths = run.fork_lengths();
    let [longest, shortest] =
        [lengths.iter().max()?, lengths.iter().min()?].map(|us| time(millis(*us)));
    Some(Suggestion {
        id: SuggestionId::TestBalance,
        setting: format!("Split {}", simple_name(&class.info.name)),
        saving_ms,
        advice: format!(
            "The forks of {} took from {shortest} to {longest}. This class took {} of the longest, and a fork takes whole classes.",
            run.task.path,
            time(millis(class.wall_us()))
        ),
        caveat: "Gradle deals classes out in turn, whatever they take, so look at the forks again afterwards.".into(),
        edit: None,
        is_blocked: false,
    })
}
