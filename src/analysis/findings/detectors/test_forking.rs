//! A test task starts JVM after JVM.

use crate::analysis::findings::prelude::*;
use crate::analysis::tests::TestRun;
use regex::Regex;
use std::sync::LazyLock;

/// The larger `forkEvery` that is priced leaves each fork about this many JVMs.
const JVMS_LEFT: u64 = 2;

static SETTING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([fF]orkEvery\b[ =(]*)\d+").expect("a valid pattern"));

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let claim = |run: &TestRun| {
        let (jvms, forks) = (run.jvms.len() as u64, run.forks as u64);
        let every = run
            .task
            .fork_every
            .filter(|&every| every > 0 && jvms > forks)?;
        // Between the classes, a fork starts its next JVM.
        let testing_us = spans::total(run.classes().map(|class| class.wall_us())) / forks as i64;
        let wall_us = run.span.1 - run.span.0;
        let spared_us = |left: u64| {
            (wall_us - testing_us).max(0) * jvms.saturating_sub(left) as i64 / jvms as i64
        };
        let cost_us = spared_us(forks);
        evidence.is_costly(cost_us, Threshold::WORK).then_some(())?;
        let larger =
            Some((jvms * every).div_ceil(forks * JVMS_LEFT)).filter(|&larger| larger > every);
        let place = (evidence
            .declarations
            .nearest(&run.task.path, &Construct::ForkEvery))
        .map(|block| block.start);
        let edit = place.as_ref().zip(larger).and_then(|(at, larger)| {
            Edits(evidence.all).of_line(at, |line| {
                Some(SETTING.replace(line, format!("${{1}}{larger}")).into())
            })
        });
        let saved_us = if larger.is_some() {
            spared_us(forks * JVMS_LEFT)
        } else {
            cost_us
        };
        let raise = larger.map_or(String::new(), |larger| format!("Raise it to {larger}. "));
        let claim = evidence.open_in_task(run.place).pointed_at(evidence.all, place).claim_that_it(
            &format!("starts {} JVMs, because forkEvery is {every}", count(jvms)),
            format!("{raise}Without forkEvery all {} would go, but tests that leak memory or threads can then hang: give those a second test task.", time(spans::millis(cost_us))),
        );
        let [testing, whole] = [testing_us, wall_us].map(|us| time(spans::millis(us)));
        let detail = format!("The tests themselves took {testing} of its {whole}.");
        Some(
            (claim.with_detail(Some(detail)).with_edit(edit))
                .at_cost(cost_us)
                .in_tasks([(run.place, saved_us)]),
        )
    };
    evidence.test_runs.iter().filter_map(claim).collect()
}
