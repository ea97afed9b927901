//! A test task starts JVM after JVM.

use crate::analysis::findings::prelude::*;
use crate::analysis::tasks::{TestRun, test_runs};

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let claim = |run: &TestRun| {
        let forks = u64::from(run.task.max_forks.unwrap_or(1).max(1));
        let needless = run
            .jvms
            .checked_sub(forks)
            .filter(|&jvms| jvms > 0 && run.task.fork_every > Some(0))?;
        // Between the classes, a fork starts its next JVM.
        let testing_ms = run.classes.iter().map(|class| class.wall_ms).sum::<u64>() / forks;
        let cost_us =
            spans::micros((run.wall_ms.saturating_sub(testing_ms) * needless / run.jvms) as i64);
        evidence.is_costly(cost_us, Threshold::WORK).then_some(())?;
        let place = evidence
            .declarations
            .nearest(&run.task.path, &Construct::ForkEvery)
            .map(|block| block.start);
        let edit =
            (place.as_ref()).and_then(|at| Edits(evidence.all).without_statement(at, "orkEvery"));
        let claim = evidence.open_in_task(run.place).pointed_at(evidence.all, place).claim_that_it(
            &format!("starts {} JVMs, because forkEvery is {}", count(run.jvms), run.task.fork_every?),
            "Remove forkEvery. If some classes need a JVM of their own, give only those a second test task.",
        );
        let detail = format!(
            "The tests themselves took {} of its {}.",
            time(testing_ms),
            time(run.wall_ms)
        );
        Some(
            claim
                .with_detail(Some(detail))
                .with_edit(edit)
                .at_cost(cost_us)
                .in_tasks([(run.place, cost_us)]),
        )
    };
    test_runs(evidence.all).iter().filter_map(claim).collect()
}
