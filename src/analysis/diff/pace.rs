//! Corrects the runs' times for a shared processor whose speed varies.
//!
//! Another program on the same core slows all of a build's work alike, without any visible wait. A
//! regression slows only some owners. So the owners that did not change serve as controls: their
//! times show how fast the processor was in each run.

use super::{Basis, Sides, cause};
use crate::analysis::attribute::Owner;
use crate::analysis::measured::{Measured, Pace};
use crate::analysis::statistics::median;

const LEAST_RUNS: usize = 3;
/// With fewer controls, an owner that changed can't be told from those that did not.
const LEAST_CONTROLS: usize = 3;
const SMALLEST_CONTROL_MS: f64 = 50.0;
/// An owner that moved this much against the others has changed, and is not used as a control.
const CHANGED: f64 = 1.15;
/// Runs of one side whose paces differ by less than this show a steady machine.
const UNSTEADY: f64 = 1.1;
/// The correction is used only if it shrinks the scatter among each side's runs to this share.
const LEFT_SCATTER: f64 = 0.75;

/// Each run's pace, the base's first. `None` where the machine was steady, or the runs can't tell.
pub fn of(sides: Sides, basis: Basis) -> Option<Vec<Pace>> {
    let split = sides.base.len();
    if split.min(sides.new.len()) < LEAST_RUNS || basis == Basis::Sampled {
        return None;
    }
    let mut slowness = slowness(&controls(sides, basis)?, split);
    let (base, new) = slowness.split_at_mut(split);
    let swing = range(base).max(range(new));
    // The correction between the sides is limited to the variation seen within one side.
    let between = median(new) / median(base);
    let excess = between / between.clamp(1.0 / swing, swing);
    new.iter_mut().for_each(|slowness| *slowness /= excess);

    let pace = |(run, slowness): (&Measured, f64)| Pace {
        slowness,
        factor: basis.corrected(run, 1.0 - run.busy_share() * (1.0 - 1.0 / slowness)),
    };
    let paces: Vec<_> = sides.all().zip(slowness).map(pace).collect();
    let before: Vec<_> = sides.all().map(|run| basis.total(run)).collect();
    let after: Vec<_> = (sides.all().zip(&paces))
        .map(|(run, pace)| Basis::Wall.total(run) * pace.factor)
        .collect();
    let scatter = |times: &[f64]| scatter(&times[..split]) + scatter(&times[split..]);
    (swing >= UNSTEADY && scatter(&after) < LEFT_SCATTER * scatter(&before)).then_some(paces)
}

/// For each owner that works in every run, its work in each run.
fn controls(sides: Sides, basis: Basis) -> Option<Vec<Vec<f64>>> {
    let by_run = |owner: &Owner| -> Vec<f64> {
        let work =
            |run: &Measured| basis.corrected(run, run.work.get(owner).copied().unwrap_or(0.0));
        sides.all().map(work).collect()
    };
    let is_regular = |work: &Vec<f64>| {
        let usual = median(work);
        usual >= SMALLEST_CONTROL_MS && work.iter().all(|ms| *ms >= usual / 3.0)
    };
    let owners = sides.base[0]
        .work
        .keys()
        .filter(|owner| !cause::runs_beside(owner));
    let controls: Vec<_> = owners.map(by_run).filter(is_regular).collect();
    (controls.len() >= LEAST_CONTROLS).then_some(controls)
}

/// How much slower than usual each run was. The median over the controls shows which of them
/// changed. The result comes from the sum of the others, which is less noisy than that median.
fn slowness(controls: &[Vec<f64>], split: usize) -> Vec<f64> {
    let runs = 0..controls[0].len();
    let usual: Vec<_> = controls.iter().map(|work| median(work)).collect();
    let all = || controls.iter().zip(&usual);
    let rough: Vec<_> = (runs.clone())
        .map(|run| {
            median(&Vec::from_iter(
                all().map(|(work, usual)| work[run] / usual),
            ))
        })
        .collect();
    let is_unchanged = |(work, _): &(&Vec<f64>, &f64)| {
        let paced: Vec<_> = work
            .iter()
            .zip(&rough)
            .map(|(ms, pace)| ms / pace)
            .collect();
        range(&[median(&paced[..split]), median(&paced[split..])]) <= CHANGED
    };
    let unchanged: Vec<_> = all().filter(is_unchanged).collect();
    if unchanged.is_empty() {
        return rough;
    }
    let usual: f64 = unchanged.iter().map(|(_, usual)| **usual).sum();
    let sum = |run: usize| unchanged.iter().map(|(work, _)| work[run]).sum::<f64>();
    runs.map(|run| sum(run) / usual).collect()
}

/// The largest over the smallest.
fn range(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::MIN, f64::max)
        / values.iter().copied().fold(f64::MAX, f64::min)
}

/// The mean distance from the median, as a share of it.
fn scatter(values: &[f64]) -> f64 {
    let middle = median(values);
    values
        .iter()
        .map(|value| (value - middle).abs())
        .sum::<f64>()
        / middle
        / values.len() as f64
}
