//! Finds where a series of build times moves to another level and stays there.
//!
//! The method is Fearnhead and Rigaill's, from "Changepoint Detection in the Presence of Outliers"
//! (2019): the levels that fit best, where each change pays a penalty and no point pays more than
//! one at three deviations does. It runs on logarithms, since noise grows with a build's length.

use crate::analysis::statistics::median;
use std::ops::Range;

/// A point further than this many deviations from its level is an outlier.
const OUTLIER: f64 = 3.0;
/// Levels are tried on a grid with this many to a deviation, which makes the search linear.
const GRID: f64 = 4.0;
/// Builds that are steadier than this are steady by luck.
const LEAST_DEVIATION: f64 = 0.01;
/// A level must last this long, and differ this much from the one before.
const LEAST_BUILDS: usize = 4;
pub const LEAST_SERIES: usize = 2 * LEAST_BUILDS;
const LEAST_RATIO: f64 = 1.1;
const LEAST_MS: u64 = 50;
/// How many builds on each side of a change are asked for its owner.
const NEAR_BUILDS: usize = 20;

/// Two levels: the builds `start..at` and `at..end`, and their medians.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub start: usize,
    pub at: usize,
    pub end: usize,
    pub before_ms: u64,
    pub after_ms: u64,
}

impl Change {
    /// The builds shortly before it, and those from it on.
    pub fn around(&self) -> [Range<usize>; 2] {
        [
            self.start.max(self.at.saturating_sub(NEAR_BUILDS))..self.at,
            self.at..self.end.min(self.at + NEAR_BUILDS),
        ]
    }
}

/// Takes the times of like builds, oldest first.
pub fn find(wall_ms: &[u64]) -> Vec<Change> {
    if wall_ms.len() < LEAST_SERIES {
        return Vec::new();
    }
    let logs: Vec<_> = wall_ms.iter().map(|&ms| (ms.max(1) as f64).ln()).collect();
    let mut bounds = partition(&logs, deviation(&logs));
    bounds.dedup_by(|next, last| *next - *last < LEAST_BUILDS);
    let level = |range: Range<usize>| {
        median(&Vec::from_iter(wall_ms[range].iter().map(|&ms| ms as f64))) as u64
    };
    let change = |three: &[usize]| Change {
        start: three[0],
        at: three[1],
        end: three[2],
        before_ms: level(three[0]..three[1]),
        after_ms: level(three[1]..three[2]),
    };
    let matters = |one: &Change| {
        let (low, high) = (
            one.before_ms.min(one.after_ms),
            one.before_ms.max(one.after_ms),
        );
        high - low >= LEAST_MS && high as f64 >= low as f64 * LEAST_RATIO
    };
    bounds.windows(3).map(change).filter(matters).collect()
}

/// The noise's standard deviation, from the differences of neighbours, which steps hardly touch.
fn deviation(values: &[f64]) -> f64 {
    let jumps: Vec<_> = values
        .windows(2)
        .map(|two| (two[1] - two[0]).abs())
        .collect();
    (median(&jumps) / 0.9539).max(LEAST_DEVIATION)
}

/// Where each level of the best fit starts, and then the end.
///
/// A fit is scored by what its points save against being outliers. So a point changes only the
/// scores of the levels near it.
fn partition(values: &[f64], deviation: f64) -> Vec<usize> {
    let penalty = 3.0 * (values.len() as f64).ln() + 6.0;
    let lowest = values.iter().copied().fold(f64::INFINITY, f64::min);
    let place = |value: f64| ((value - lowest) / deviation + OUTLIER) * GRID;
    let reach = OUTLIER * GRID;
    let top = values.iter().map(|&value| place(value)).fold(0.0, f64::max);
    // For each level, the best score of a fit that ends on it, and where that level starts.
    let mut levels = vec![(0.0, 0); (top + reach) as usize + 1];
    let (mut best, mut starts) = ((0.0, 0), Vec::with_capacity(values.len()));
    for (at, &value) in values.iter().enumerate() {
        let (centre, changed) = (place(value), best.0 - penalty);
        let near = (centre - reach).ceil() as usize..=(centre + reach) as usize;
        for (grid, level) in near.clone().zip(&mut levels[near]) {
            if changed > level.0 {
                *level = (changed, at);
            }
            level.0 += OUTLIER.powi(2) - ((grid as f64 - centre) / GRID).powi(2);
            if level.0 > best.0 {
                best = *level;
            }
        }
        starts.push(best.1);
    }
    let earlier = |&end: &usize| Some(starts[end.checked_sub(1)?]);
    let mut bounds: Vec<_> = std::iter::successors(Some(values.len()), earlier).collect();
    bounds.reverse();
    bounds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_change_is_a_step_and_a_few_odd_builds_are_none() {
        let steps = |time: fn(u64) -> u64| {
            let times = Vec::from_iter((0..60).map(|at| time(at) + at * 7919 % 400));
            Vec::from_iter(
                find(&times)
                    .iter()
                    .map(|one| (one.at, one.after_ms > one.before_ms)),
            )
        };
        assert_eq!(
            steps(|at| if (20..45).contains(&at) {
                12_000
            } else {
                10_000
            }),
            [(20, true), (45, false)]
        );
        assert_eq!(steps(|at| if at % 20 < 2 { 30_000 } else { 10_000 }), []);
        assert_eq!(steps(|at| if at < 30 { 10_000 } else { 10_600 }), []);
        assert_eq!(find(&[0, u64::MAX, 0, 1, 1, 1, 1, 1, 1]), []);
    }
}
