//! How one figure changed between the two sides of a comparison.

use crate::analysis::measured::Measured;
use crate::analysis::statistics::{median, shift};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A rank test needs three runs a side to reach this confidence.
const LEAST_CONFIDENCE: f64 = 0.899;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Change {
    /// The median of each side's runs.
    pub base_ms: f64,
    pub new_ms: f64,
    pub delta_ms: f64,
    /// Where the true change lies. `None` with one run on a side.
    pub interval_ms: Option<[f64; 2]>,
    pub confidence: Option<f64>,
    pub p_value: Option<f64>,
}

/// Each side's runs.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub base: &'a [Measured],
    pub new: &'a [Measured],
}

impl<'a> Sides<'a> {
    pub fn all(self) -> impl Iterator<Item = &'a Measured> {
        self.base.iter().chain(self.new)
    }

    pub fn differ_in(self, property: impl Fn(&Measured) -> bool) -> bool {
        self.all().any(&property) && !self.all().all(&property)
    }

    pub fn change(self, figure: impl Fn(&Measured) -> f64) -> Change {
        let [base, new] =
            [self.base, self.new].map(|runs| runs.iter().map(&figure).collect::<Vec<_>>());
        Change::between(&base, &new)
    }

    /// The change of every entry of a table, largest first. What a run lacks took no time there.
    pub fn changes<K: Ord + Clone>(
        self,
        table: impl Fn(&Measured) -> &BTreeMap<K, f64>,
    ) -> Vec<(K, Change)> {
        let keys: BTreeSet<_> = self.all().flat_map(|run| table(run).keys()).collect();
        let change = |key: &K| self.change(|run| table(run).get(key).copied().unwrap_or(0.0));
        let mut changes: Vec<_> = keys
            .into_iter()
            .map(|key| (key.clone(), change(key)))
            .collect();
        changes.retain(|(_, change)| change.base_ms + change.new_ms > 0.0);
        changes.sort_by(|a, b| b.1.delta_ms.abs().total_cmp(&a.1.delta_ms.abs()));
        changes
    }
}

impl Change {
    pub fn between(base: &[f64], new: &[f64]) -> Self {
        let tenths = |ms: f64| (ms * 10.0).round() / 10.0;
        let (base_ms, new_ms) = (tenths(median(base)), tenths(median(new)));
        let (delta_ms, shift) = (tenths(new_ms - base_ms), shift(base, new));
        let interval = shift.map(|shift| shift.interval);
        Self {
            base_ms,
            new_ms,
            delta_ms,
            interval_ms: interval.map(|i| [i.low.min(delta_ms), i.high.max(delta_ms)].map(tenths)),
            confidence: interval.map(|interval| interval.confidence),
            p_value: shift.map(|shift| shift.p_value),
        }
    }

    /// `None` where the base took no time.
    pub fn percent(&self) -> Option<f64> {
        (self.base_ms > 0.0).then(|| self.delta_ms / self.base_ms * 100.0)
    }

    /// Whether there are runs enough to tell noise from change.
    pub fn is_tested(&self) -> bool {
        self.confidence
            .is_some_and(|level| level >= LEAST_CONFIDENCE)
    }

    /// Whether the runs overlap so much that there may be no change at all.
    pub fn may_be_noise(&self) -> bool {
        self.interval_ms
            .is_some_and(|[low, high]| low <= 0.0 && 0.0 <= high)
    }
}
