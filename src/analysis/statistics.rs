//! Medians and rank tests. Build times have long tails, so nothing here assumes a bell curve.

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Normal};

/// What a 95% interval leaves out at each end.
const TAIL: f64 = 0.025;
/// Up to this many pairs of runs, the rank test's distribution is counted exactly.
const EXACT_PAIRS: usize = 900;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// At least 0.95 where there are runs enough; else that of the widest interval there is.
    pub confidence: f64,
}

/// The difference between two sets of runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    pub interval: Interval,
    /// Of the two-sided test.
    pub p_value: f64,
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

/// 0 for no values.
pub fn median(values: &[f64]) -> f64 {
    let values = sorted(values.iter().copied());
    match values.len() {
        0 => 0.0,
        count => values[(count - 1) / 2].midpoint(values[count / 2]),
    }
}

/// Cuts as many sorted values off each end as `at_most`, the chance of so few or fewer on one
/// side of the truth, allows.
fn trimmed(values: &[f64], at_most: impl Fn(usize) -> f64) -> Interval {
    let cuts = (1..values.len() / 2).take_while(|&cut| at_most(cut) <= TAIL);
    let cut = cuts.last().unwrap_or(0);
    Interval {
        low: values[cut],
        high: values[values.len() - 1 - cut],
        confidence: 1.0 - 2.0 * at_most(cut),
    }
}

/// The sign test's interval. `None` for fewer than two values.
pub fn median_interval(values: &[f64]) -> Option<Interval> {
    let below = Binomial::new(0.5, values.len() as u64).ok()?;
    let values = sorted(values.iter().copied());
    (values.len() > 1).then(|| trimmed(&values, |cut| below.cdf(cut as u64)))
}

/// The Mann-Whitney test with the interval that belongs to it. `None` unless both sides have
/// several values.
pub fn shift(base: &[f64], new: &[f64]) -> Option<Shift> {
    if base.len().min(new.len()) < 2 {
        return None;
    }
    let pairs = sorted(new.iter().flat_map(|n| base.iter().map(move |b| n - b)));
    let at_most = rank_distribution(base.len(), new.len());
    // A tie counts against a difference.
    let not_above = pairs.partition_point(|&difference| difference <= 0.0);
    let not_below = pairs.len() - pairs.partition_point(|&difference| difference < 0.0);
    Some(Shift {
        interval: trimmed(&pairs, |cut| at_most[cut]),
        p_value: (2.0 * at_most[not_above.min(not_below)]).min(1.0),
    })
}

/// For each `u`, the chance that at most `u` of the pairs fall one way by luck alone.
fn rank_distribution(m: usize, n: usize) -> Vec<f64> {
    let pairs = m * n;
    if pairs > EXACT_PAIRS {
        let deviation = (pairs as f64 * (m + n + 1) as f64 / 12.0).sqrt();
        let score = |u| (u as f64 + 0.5 - pairs as f64 / 2.0) / deviation;
        return (0..=pairs)
            .map(|u| Normal::standard().cdf(score(u)))
            .collect();
    }
    // The counts are the coefficients of the Gaussian binomial (m + n choose m).
    let mut counts = vec![0i128; pairs + 1];
    counts[0] = 1;
    for step in 1..=m {
        for u in (n + step..=pairs).rev() {
            counts[u] -= counts[u - n - step];
        }
        for u in step..=pairs {
            counts[u] += counts[u - step];
        }
    }
    let (total, mut sum) = (counts.iter().sum::<i128>() as f64, 0);
    let share = |count| {
        sum += count;
        sum as f64 / total
    };
    counts.into_iter().map(share).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Hollander and Wolfe's permeability data, for which R's `wilcox.test` gives these figures.
    #[test]
    fn the_rank_test_agrees_with_the_textbook() {
        let new = [0.80, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46];
        let found = shift(&[1.15, 0.88, 0.90, 0.74, 1.21], &new).unwrap();
        assert!((found.p_value - 0.2544).abs() < 1e-4, "{found:?}");
        assert!((found.interval.low + 0.15).abs() < 1e-9, "{found:?}");
        assert!((found.interval.high - 0.76).abs() < 1e-9, "{found:?}");
    }

    #[test]
    fn few_runs_give_less_confidence_and_ties_no_difference() {
        let found = shift(&[1.0, 2.0, 3.0], &[4.0, 5.0, 6.0]).unwrap();
        assert!((found.interval.confidence - 0.9).abs() < 1e-9);
        assert_eq!(shift(&[7.0; 9], &[7.0; 9]).unwrap().p_value, 1.0);
        assert_eq!(shift(&[1.0], &[2.0, 3.0]), None);
    }

    #[test]
    fn the_approximation_takes_over_smoothly() {
        let critical = |m, n| rank_distribution(m, n).partition_point(|&p| p <= TAIL) - 1;
        assert_eq!([critical(10, 10), critical(20, 20)], [23, 127]);
        assert_eq!([critical(30, 30), critical(40, 40)], [317, 595]);
    }

    #[test]
    fn the_median_of_ten_lies_between_the_second_and_the_ninth() {
        let values: Vec<_> = (1..=10).map(f64::from).collect();
        let interval = median_interval(&values).unwrap();
        assert_eq!(
            (median(&values), interval.low, interval.high),
            (5.5, 2.0, 9.0)
        );
    }
}
