//! Tests sleep, poll, or wait for a time-out, a socket, a process or a shutdown.

use crate::analysis::findings::prelude::*;
use crate::analysis::findings::test_costs::TestCost;
use crate::analysis::tests::set_up::Kind;
use crate::analysis::tests::waits::{TestWait, What};
use std::collections::{BTreeMap, BTreeSet};

/// Dumps can lie this far apart.
const BRIEF_US: i64 = 400_000;

/// One library's time-out is one mistake, from however many lines it is reached.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Mistake<'a> {
    Library(&'a str),
    Line(Option<&'a Location>),
    /// Those that are too small alone.
    Spread,
}

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let mut mistakes = BTreeMap::<_, Vec<_>>::new();
    for (run, jvms) in evidence.test_runs.iter().map(|run| &run.jvms).enumerate() {
        for (jvm, waits) in jvms.iter().map(|jvm| &jvm.waits).enumerate() {
            // A context's or a container's start is another finding.
            for wait in waits
                .iter()
                .filter(|wait| wait.set_up.is_none_or(|kind| kind == Kind::BeforeEach))
            {
                let TestWait {
                    thread_us, stack, ..
                } = *wait;
                let location = wait.location.as_ref();
                let mistake =
                    (wait.library.as_deref()).map_or(Mistake::Line(location), Mistake::Library);
                (mistakes.entry((wait.what, mistake)).or_default()).push(TestCost {
                    run,
                    is_sure: wait.is_idle,
                    jvm,
                    thread_us,
                    location,
                    stack,
                });
            }
        }
    }
    let (mut mistakes, small): (BTreeMap<_, _>, BTreeMap<_, _>) =
        (mistakes.into_iter()).partition(|(_, costs)| evidence.costs_tests_much(costs));
    for ((what, _), costs) in small {
        mistakes
            .entry((what, Mistake::Spread))
            .or_default()
            .extend(costs);
    }
    let claims = mistakes
        .iter()
        .filter_map(|((what, mistake), costs)| claim(evidence, *what, mistake, costs));
    claims.collect()
}

fn claim<'a>(
    evidence: &Evidence<'a>,
    what: What,
    mistake: &Mistake,
    costs: &[TestCost],
) -> Option<Claim<'a>> {
    let (does, advice) = match what {
        What::Sleep => (
            "sleep",
            "Wait for the event itself, with a latch or a future. Where the code under test measures time, give it a clock that the test moves on.",
        ),
        What::Polling => (
            "poll",
            "Poll sooner and more often, or wait for the event itself.",
        ),
        What::Timeout => (
            "wait with a time limit",
            "Where the limit is meant to run out, make it short in tests.",
        ),
        What::Shutdown => (
            "wait for a shutdown",
            "Set its quiet period or time-out to 0 in tests, or share what is shut down between them.",
        ),
        What::Socket => (
            "wait on a socket",
            "Answer from a local fake, and give the client short time-outs and no retries in tests.",
        ),
        What::Process => (
            "wait for a process",
            "Start it once for all tests, or call its code in the JVM.",
        ),
        What::Thread => (
            "wait for another thread that is idle too",
            "See what that thread waits for, and make it short in tests.",
        ),
        // Nothing says that these could be avoided.
        What::Lock | What::System => return None,
    };
    let library = match mistake {
        Mistake::Library(method) => format!(" in {method}"),
        _ => String::new(),
    };
    let longest = costs.iter().map(|cost| cost.thread_us).max()?;
    let times = match costs.len() {
        1 => "once".into(),
        // Brief waits that follow each other closely are seen as one.
        many if longest < BRIEF_US || what == What::Polling => {
            format!("at least {} times", count(many as u64))
        }
        many => format!("{} times", count(many as u64)),
    };
    let lines = BTreeSet::from_iter(costs.iter().flat_map(|cost| cost.location));
    let details = [
        (costs.len() > 1 && longest >= BRIEF_US)
            .then(|| format!("The longest took about {:.1} s.", longest as f64 / 1e6)),
        (lines.len() > 1).then(|| {
            format!(
                "They do so at {} lines, which `gprof tests` lists.",
                lines.len()
            )
        }),
    ];
    let claim = evidence.test_claim(costs, format!("Tests {does}{library}, {times}"), advice)?;
    let claim = claim.with_details(details);
    Some(
        if what == What::Sleep && costs.iter().all(|cost| cost.is_sure) {
            claim
        } else {
            claim.at_most()
        },
    )
}
