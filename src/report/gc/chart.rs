//! Memory over time, as a line of blocks and as a drawing.

use crate::analysis::gc::Usage;
use crate::report::page::chart::{Chart, Key, spark};
use crate::report::terminal::duration;

const SPARK_COLUMNS: usize = 24;
const MIB: f64 = 1024.0 * 1024.0;

/// The first and last time, where every reading has one and they run forward.
fn span(usage: &Usage) -> Option<(f64, f64)> {
    let times: Vec<_> = usage
        .series
        .iter()
        .map(|point| point.at_ms)
        .collect::<Option<_>>()?;
    Some((*times.first()?, *times.last()?))
        .filter(|(first, last)| last > first && times.is_sorted())
}

/// Each reading's place from 0 to 1, by time or else by order, and its size.
fn placed(usage: &Usage) -> impl Iterator<Item = (f64, f64)> {
    let (span, gaps) = (span(usage), usage.series.len().saturating_sub(1).max(1));
    usage.series.iter().enumerate().map(move |(index, point)| {
        let by_time = span
            .zip(point.at_ms)
            .map(|((first, last), at)| (at - first) / (last - first));
        (
            by_time.unwrap_or(index as f64 / gaps as f64),
            point.bytes as f64,
        )
    })
}

pub fn sparkline(usage: &Usage) -> String {
    let width = SPARK_COLUMNS.min(usage.series.len());
    let mut columns = vec![None::<(f64, f64)>; width];
    for (place, size) in placed(usage) {
        let column = &mut columns[((place * width as f64) as usize).min(width - 1)];
        *column = Some((column.map_or(size, |(highest, _)| highest.max(size)), size));
    }
    let top = usage.peak_bytes.unwrap_or(1).max(1) as f64;
    let mut level = 0.0;
    let block = |column: Option<(f64, f64)>| {
        let highest;
        (highest, level) = column.unwrap_or((level, level));
        spark(highest / top)
    };
    columns.into_iter().map(block).collect()
}

/// The axis's ends, with digits enough to show how far apart they are.
fn labels((first, last): (f64, f64)) -> [String; 2] {
    let seconds = (last - first) / 1000.0;
    let digits = (1.0 - seconds.log10().floor()).clamp(0.0, 9.0) as usize;
    [first, last].map(|ms| match digits {
        0 => duration(ms),
        _ => format!("{:.digits$} s", ms / 1000.0),
    })
}

pub fn of(name: &str, usage: &Usage) -> Chart {
    let peak = usage.peak_bytes.unwrap_or(0) as f64 / MIB;
    // A distant limit would flatten the curve.
    let limit = usage
        .limit_bytes
        .map(|limit| limit as f64 / MIB)
        .filter(|limit| *limit < 3.0 * peak);
    Chart {
        label: format!("{name} in use over time"),
        is_in_mebibytes: true,
        top: limit.unwrap_or(0.0).max(peak) * 1.05,
        levels: Vec::from_iter(limit.map(|limit| (0..1, limit))),
        curve: placed(usage).map(|(at, size)| (at, size / MIB)).collect(),
        ends: (span(usage).map_or(["first".into(), "last".into()], labels)).into(),
        legend: Vec::from_iter(limit.map(|_| Key::Level("limit".into()))),
        ..Chart::default()
    }
}
