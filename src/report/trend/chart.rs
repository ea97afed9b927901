//! Builds and days, as lines of blocks and as drawings.

use super::{build, commits, minute, short, signed};
use crate::analysis::trend::{Day, Point, Series, Step};
use crate::analysis::words::{count, plural, time};
use crate::report::page::{grid, html};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;

const SPARK_COLUMNS: usize = 20;
/// A sparkline spans at least this part of its highest value, so that small noise looks small.
const LEAST_SPAN: f64 = 0.3;
/// More could not be told apart.
const MOST_POINTS: usize = 300;
const LEFT: f64 = 64.0;
const WIDTH: f64 = 990.0;
const TOP: f64 = 24.0;
const BOTTOM: f64 = 184.0;

fn block(level: f64) -> char {
    ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][((level * 7.0).round() as usize).min(7)]
}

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
    times().map(|ms| block((ms - low) / span)).collect()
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
        _ => block(day.total_ms as f64 / most as f64),
    };
    days.iter().map(column).collect()
}

/// A drawing whose height stands for `0..top_ms`.
struct Canvas {
    svg: String,
    top_ms: f64,
}

impl Canvas {
    fn new(label: &str, top_ms: f64, ends: [String; 2]) -> Self {
        let top_ms = top_ms.max(10.0);
        let (unit, unit_ms) = [("h", 3.6e6), ("min", 6e4), ("s", 1e3)]
            .into_iter()
            .find(|(_, ms)| top_ms >= 5.0 * ms)
            .unwrap_or(("ms", 1.0));
        let svg = format!(
            "<div class=\"wide\"><svg viewBox=\"0 0 1070 208\" role=\"img\" aria-label=\"{}\">",
            html(label)
        );
        let mut canvas = Self { svg, top_ms };
        let y = |mark| canvas.y(mark * unit_ms);
        canvas.svg += &grid((LEFT, WIDTH), top_ms / unit_ms, unit, y);
        for (label, (x, anchor)) in ends.iter().zip([(LEFT, "start"), (LEFT + WIDTH, "end")]) {
            canvas.svg += &format!(
                "<text x=\"{x}\" y=\"{}\" text-anchor=\"{anchor}\">{label}</text>",
                BOTTOM + 17.0
            );
        }
        canvas
    }

    fn y(&self, ms: f64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * (ms / self.top_ms).min(1.0)
    }

    /// A mark that shows `lines` when the pointer is anywhere in its column.
    fn column(&mut self, (x, width): (f64, f64), lines: &[String], mark: String) {
        let title = Vec::from_iter(lines.iter().map(|line| html(line))).join("\n");
        self.svg += &format!(
            "\n<g><title>{title}</title><rect class=\"slot\" x=\"{x:.2}\" y=\"{TOP}\" width=\"{width:.2}\" height=\"{}\"/>{mark}</g>",
            BOTTOM - TOP
        );
    }
}

pub fn draw_days(days: &[Day]) -> String {
    let most = days.iter().map(|day| day.total_ms).fold(0, u64::max);
    let ends = [0, days.len() - 1].map(|at| days[at].date.to_string());
    let mut canvas = Canvas::new("The builds' time on each day", most as f64 * 1.05, ends);
    let slot = WIDTH / days.len() as f64;
    let width = (slot * 0.7).min(60.0);
    for (at, day) in days.iter().enumerate() {
        let (x, y) = (LEFT + slot * at as f64, canvas.y(day.total_ms as f64));
        let bar = format!(
            "<rect class=\"draw\" x=\"{:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{:.1}\"/>",
            x + (slot - width) / 2.0,
            BOTTOM - y
        );
        let builds = plural(day.builds as usize, "build");
        let title = format!("{}: {builds}, {}", day.date, time(day.total_ms));
        canvas.column((x, slot), &[title], bar);
    }
    canvas.svg + "</svg></div>"
}

/// A point for each build, in their order, and a line for each level.
pub fn draw(name: &str, series: &Series, steps: &[&Step], zone: &TimeZone) -> String {
    let shown = thinned(&series.points, MOST_POINTS);
    let points = Vec::from_iter(shown.iter().map(|&at| &series.points[at]));
    let highest = points.iter().map(|point| point.wall_ms).fold(0, u64::max);
    let levels = steps.iter().map(|step| step.before_ms.max(step.after_ms));
    // One build that hung must not flatten the rest.
    let ceiling = levels.fold(series.p90_ms, u64::max) as f64 * 2.0;
    let ends = [series.points.first(), series.points.last()]
        .map(|point| point.map_or(String::new(), |point| minute(point.started, zone)));
    let mut canvas = Canvas::new(name, (highest as f64).min(ceiling) * 1.05, ends);
    let slot = WIDTH / points.len() as f64;
    let radius = (slot / 2.5).clamp(1.6, 4.0);
    for (at, point) in points.iter().enumerate() {
        let (x, y) = (LEFT + slot * at as f64, canvas.y(point.wall_ms as f64));
        let middle = x + slot / 2.0;
        let mark = match point.wall_ms as f64 > canvas.top_ms {
            true => format!(
                "<path class=\"draw\" d=\"M{middle:.1} {}l4 8h-8z\"/>",
                y - 4.0
            ),
            false => format!(
                "<circle class=\"draw\" cx=\"{middle:.1}\" cy=\"{y:.1}\" r=\"{radius:.1}\"/>"
            ),
        };
        let number = build(point.build, &point.source);
        let mut lines = vec![format!("Build {number}: {}", time(point.wall_ms))];
        lines.push(minute(point.started, zone));
        lines.extend((point.commit.iter()).map(|commit| format!("commit {}", short(commit))));
        canvas.column((x, slot), &lines, mark);
    }
    let first_ms = steps.first().map_or(series.median_ms, |one| one.before_ms);
    let mut line = format!("M{LEFT} {:.1}", canvas.y(first_ms as f64));
    let mut free_from = 0.0;
    for step in steps {
        let before = points.partition_point(|point| point.started < step.started);
        let x = LEFT + slot * before as f64;
        line += &format!("H{x:.1}V{:.1}", canvas.y(step.after_ms as f64));
        let label = format!("{} at build {}", signed(step.delta_ms), step.build);
        let about = format!("{} {}", commits(step), step.owner.as_deref().unwrap_or(""));
        canvas.svg += &format!(
            "\n<g><title>{label}\n{}</title><path class=\"step\" d=\"M{x:.1} {}V{BOTTOM}\"/>",
            html(about.trim()),
            TOP - 6.0
        );
        let half = 3.2 * label.len() as f64;
        let middle = x.clamp(half, LEFT + WIDTH - half);
        if middle - half >= free_from {
            canvas.svg += &format!(
                "<text x=\"{middle:.1}\" y=\"{}\" text-anchor=\"middle\">{label}</text>",
                TOP - 10.0
            );
            free_from = middle + half + 8.0;
        }
        canvas.svg += "</g>";
    }
    let mut legend = "<span><i class=\"line\"></i>median</span>".to_owned();
    if highest as f64 > canvas.top_ms {
        legend += "<span>▲ longer than the chart is high</span>";
    }
    if (points.len() as u64) < series.builds {
        let (shown, all) = (points.len(), count(series.builds));
        legend += &format!("<span>The points are {shown} of the {all} builds.</span>");
    }
    format!(
        "<h3>{}</h3>{}\n<path class=\"limit\" d=\"{line}H{}\"/></svg></div><figcaption>{legend}</figcaption>",
        html(name),
        canvas.svg,
        LEFT + WIDTH
    )
}
