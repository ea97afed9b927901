//! What a cost must reach to be a finding.

#[derive(Clone, Copy)]
pub struct Threshold {
    pub cost_ms: i64,
    /// Of the build's time, though `enough_ms` always does.
    pub percent: i64,
    pub enough_ms: i64,
    /// The part that neither a cold JVM nor a crowded machine explains.
    pub steady_ms: i64,
}

impl Threshold {
    /// For what is a fault in itself.
    pub const FAULT: Self = Self {
        cost_ms: 300,
        percent: 2,
        enough_ms: 2_000,
        steady_ms: 200,
    };
    /// For work that every build does some of.
    pub const WORK: Self = Self {
        cost_ms: 500,
        percent: 3,
        enough_ms: 10_000,
        steady_ms: 300,
    };
    /// For work that a large build does much of.
    pub const MUCH_WORK: Self = Self {
        percent: 10,
        steady_ms: 500,
        ..Self::WORK
    };

    pub fn is_met_by(self, cost_us: i64, build_us: i64) -> bool {
        cost_us >= (build_us / 100 * self.percent).clamp(self.cost_ms * 1000, self.enough_ms * 1000)
    }
}
