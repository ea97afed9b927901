//! Builds and days, as lines of blocks and as drawings.

use super::{build, commits, minute, short, signed};
use crate::analysis::trend::{Day, Point, Series, Step};
use crate::analysis::words::{count, plural, time};
use crate::report::page::chart::{Chart, Column, Event, Key, spark};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;

const SPARK_COLUMNS: usize = 20;
/// A sparkline spans at least this part of its highest value, so that small noise looks small.
const LEAST_SPAN: f64 = 0.3;
/// More could not be told apart.
const MOST_POINTS: usize = 300;

/// The index of the middle build, by time, of each of at most `most` equal runs of builds.
fn thinned(points: &[Point], most: usize) -> Vec<usize> {
    let runs = most.min(points.len());
    let middle = |run: usize| {
        let mut own = Vec::from_iter(run * points.len() / runs..(run + 1) * points.len() / runs);
        let middle = (own.len() - 1) / 2;
        *(own.select_nth_unstable_by_key(middle, |&at| points[at].wall_ms)).1
    };
    (0..runs).map(middle).collect()
}

pub fn sparkline(points: &[Point]) -> String {
    let columns = thinned(points, SPARK_COLUMNS);
    let times = || columns.iter().map(|&at| points[at].wall_ms as f64);
    let (low, high) = (
        times().fold(f64::MAX, f64::min),
        times().fold(1.0, f64::max),
    );
    let span = (high - low).max(high * LEAST_SPAN);
    times().map(|ms| spark((ms - low) / span)).collect()
}

/// At most `most` days up to today, from the first that had a build. Those without one are filled in.
pub fn last_days(days: &[Day], today: Date, most: i64) -> Vec<Day> {
    let day = |back: i64| {
        let date = today.saturating_sub(back.days());
        let found = days.binary_search_by_key(&date, |day| day.date);
        let (builds, total_ms) = found.map_or((0, 0), |at| (days[at].builds, days[at].total_ms));
        Day {
            date,
            builds,
            total_ms,
        }
    };
    let all = (0..most).rev().map(day);
    all.skip_while(|day| day.builds == 0).collect()
}

pub fn day_sparkline(days: &[Day]) -> String {
    let most = days.iter().map(|day| day.total_ms).fold(1, u64::max);
    let column = |day: &Day| match day.builds {
        0 => '·',
        _ => spark(day.total_ms as f64 / most as f64),
    };
    days.iter().map(column).collect()
}

pub fn of_days(days: &[Day]) -> Chart {
    let bar = |day: &Day| {
        let builds = plural(day.builds as usize, "build");
        let tooltip = format!("{}: {builds}, {}", day.date, time(day.total_ms));
        Column::bar(tooltip, "draw", day.total_ms as f64)
    };
    Chart {
        label: "The builds' time on each day".into(),
        top: days.iter().map(|day| day.total_ms).fold(0, u64::max) as f64 * 1.05,
        columns: days.iter().map(bar).collect(),
        ends: [0, days.len() - 1]
            .map(|at| days[at].date.to_string())
            .into(),
        ..Chart::default()
    }
}

/// A point for each build, in their order, and a line for each level.
pub fn of_series(label: String, series: &Series, steps: &[&Step], zone: &TimeZone) -> Chart {
    let shown = thinned(&series.points, MOST_POINTS);
    let points = Vec::from_iter(shown.iter().map(|&at| &series.points[at]));
    let highest = points.iter().map(|point| point.wall_ms).fold(0, u64::max);
    let levels = steps.iter().map(|step| step.before_ms.max(step.after_ms));
    // One build that hung must not flatten the rest.
    let ceiling = levels.fold(series.p90_ms, u64::max) as f64 * 2.0;
    let ends = series
        .points
        .first()
        .into_iter()
        .chain(series.points.last());
    let mut chart = Chart {
        label,
        top: (highest as f64).min(ceiling) * 1.05,
        columns: points.iter().map(|point| dot(point, zone)).collect(),
        ends: ends.map(|point| minute(point.started, zone)).collect(),
        legend: vec![Key::Level("median".into())],
        ..Chart::default()
    };
    let (mut from, mut level) = (
        0,
        steps.first().map_or(series.median_ms, |one| one.before_ms),
    );
    for step in steps {
        let before_column = points.partition_point(|point| point.started < step.started);
        chart.levels.push((from..before_column, level as f64));
        (from, level) = (before_column, step.after_ms);
        let about = format!("{} {}", commits(step), step.owner.as_deref().unwrap_or(""));
        chart.events.push(Event {
            before_column,
            label: format!("{} at build {}", signed(step.delta_ms), step.build),
            tooltip: about.trim().into(),
        });
    }
    chart.levels.push((from..points.len(), level as f64));
    if (points.len() as u64) < series.builds {
        let (shown, all) = (points.len(), count(series.builds));
        let note = format!("The points are {shown} of the {all} builds.");
        chart.legend.push(Key::Note(note));
    }
    chart
}

fn dot(point: &Point, zone: &TimeZone) -> Column {
    let number = build(point.build, &point.source);
    let mut tooltip = vec![format!("Build {number}: {}", time(point.wall_ms))];
    tooltip.push(minute(point.started, zone));
    tooltip.extend((point.commit.iter()).map(|commit| format!("commit {}", short(commit))));
    Column {
        tooltip,
        dot: Some(("draw", point.wall_ms as f64)),
        ..Column::default()
    }
}
