//! A benchmark: warm the daemon up, measure some runs, and sum them up.

use super::compare;
use crate::analysis::bench::{Benchmark, has_settled};
use crate::analysis::sanitize::Rules;
use crate::capture::bench::{Attempt, Bench};
use crate::store::{Folder, Selection};
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::Command;

const MOST_WARM_UPS: usize = 15;
/// After this many failed runs, more are unlikely to go better.
const MOST_FAILURES: usize = 3;

pub struct Plan<'a> {
    pub runs: u16,
    /// `None` goes on until times settle.
    pub warm_ups: Option<u16>,
    /// A line of shell to run before each run.
    pub prepare: Option<&'a str>,
    pub label: Option<&'a str>,
}

/// The caller's part: it supplies the command, and tells the user how the benchmark is going.
pub trait Host {
    fn command(&self) -> Command;
    fn during<T>(&self, step: &str, work: impl FnOnce() -> T) -> T;
    fn finished(&self, step: &str, attempt: &Attempt);
    fn why_no_build(&self, attempt: &Attempt) -> String;
}

/// What has been measured so far. It stays valid when the benchmark ends early.
#[derive(Default)]
pub struct Session {
    /// Where the good runs are stored, once there is one.
    pub folder: Option<Folder>,
    pub failed_runs: usize,
    label: String,
    warm_ups_ms: Vec<u64>,
    runs: Vec<Vec<Selection>>,
    warnings: Vec<String>,
}

impl Session {
    pub fn run(&mut self, plan: &Plan, bench: &mut Bench, host: &impl Host) -> Result<()> {
        let times = &mut self.warm_ups_ms;
        while (plan.warm_ups).map_or(!has_settled(times), |count| times.len() < count.into()) {
            if plan.warm_ups.is_none() && times.len() == MOST_WARM_UPS {
                self.warnings.push(format!("Times were still falling after {MOST_WARM_UPS} warm-ups. Ask for more with --warm-ups."));
                break;
            }
            let step = format!("warm-up {}", times.len() + 1);
            let mut attempt = attempt(plan, bench, host, &step)?;
            bench.mark(&mut attempt.recorded.builds, None, true)?;
            ensure!(attempt.code == 0, "{step} failed, so nothing was measured");
            times.push(attempt.wall_ms());
        }
        for number in 1..=plan.runs {
            let step = format!("run {number} of {}", plan.runs);
            let Attempt {
                code, mut recorded, ..
            } = attempt(plan, bench, host, &step)?;
            let default = || format!("bench-{}", bench.id.unwrap_or(0));
            self.label = plan.label.map_or_else(default, str::to_owned);
            // A run that lost one of its builds would look quick.
            let is_good = code == 0 && recorded.warnings.is_empty();
            bench.mark(&mut recorded.builds, is_good.then_some(&self.label), false)?;
            if is_good {
                self.folder.get_or_insert(recorded.builds[0].0.clone());
                let builds = recorded.builds.into_iter();
                self.runs
                    .push(builds.map(|(_, build)| Selection::Build(build)).collect());
            } else {
                self.failed_runs += 1;
            }
            ensure!(
                self.failed_runs < MOST_FAILURES,
                "{MOST_FAILURES} runs failed, so the rest are not tried"
            );
        }
        Ok(())
    }

    pub fn result(self, project_root: &Path, rules: &Rules) -> Result<Benchmark> {
        let runs = compare::measure(&self.runs, project_root, rules, None)?;
        let mut result = Benchmark::new(self.label, self.warm_ups_ms, &runs, self.failed_runs);
        result.warnings.extend(self.warnings);
        Ok(result)
    }
}

/// Prepares and runs the command once. An attempt that succeeded has a recording.
fn attempt(plan: &Plan, bench: &mut Bench, host: &impl Host, step: &str) -> Result<Attempt> {
    let go_on = |bench: &Bench| {
        ensure!(bench.interrupted().is_none(), "interrupted at {step}");
        Ok(())
    };
    go_on(bench)?;
    if let Some(line) = plan.prepare {
        let Attempt { code, output, .. } =
            host.during(&format!("preparing {step}"), || bench.prepare(line))?;
        go_on(bench)?;
        ensure!(
            code == 0,
            "--prepare exited with {code} before {step}\n{output}"
        );
    }
    let attempt = host.during(step, || bench.attempt(host.command()))?;
    if attempt.code != 0 {
        go_on(bench)?;
    }
    host.finished(step, &attempt);
    ensure!(
        attempt.code != 0 || !attempt.recorded.builds.is_empty(),
        "{step} recorded no build: {}\n{}",
        host.why_no_build(&attempt),
        attempt.output
    );
    Ok(attempt)
}
