//! The display's refresh rate, which dumps state only from Android 12.

use super::frame::Row;

/// Slowest first, because gaps that fit 60 Hz also fit 120.
const DISPLAY_RATES: [f64; 9] = [60.0, 72.0, 75.0, 90.0, 96.0, 120.0, 144.0, 165.0, 240.0];
/// Over longer gaps the vsync clock drifts too far to tell rates apart.
const LONGEST_GAP_NS: i64 = 70_000_000;

/// The slowest usual rate whose period divides nine in ten of the gaps between vsyncs.
pub fn infer(rows: &[Row]) -> Option<f64> {
    let between = rows
        .windows(2)
        .map(|pair| pair[1].intended_vsync - pair[0].intended_vsync);
    let missed = rows.iter().map(|row| row.vsync - row.intended_vsync);
    let usable = |gap: &i64| (2_000_000..LONGEST_GAP_NS).contains(gap);
    let gaps: Vec<_> = between.chain(missed).filter(usable).collect();
    DISPLAY_RATES.into_iter().find(|hz| {
        let fits = |gap: &&i64| {
            let periods = **gap as f64 * hz / 1e9;
            (periods - periods.round()).abs() <= 0.02 * periods.round()
        };
        gaps.len() >= 2 && gaps.iter().filter(fits).count() * 10 >= gaps.len() * 9
    })
}

/// The median of the rates that the rows state: a display can change its rate as it runs.
pub fn stated(rows: &[Row]) -> Option<f64> {
    let mut intervals: Vec<_> = rows
        .iter()
        .filter_map(|row| row.deadline?.interval)
        .collect();
    let middle = intervals.len().checked_sub(1)? / 2;
    Some((1e9 / *intervals.select_nth_unstable(middle).1 as f64).round())
}
