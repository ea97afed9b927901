//! A stacked bar per frame, under the line of its deadline.

use super::time;
use crate::android::frames::frame::{Frame, Stage, ms};
use crate::android::frames::summary::WindowSummary;
use crate::report::page::chart::{Chart, Column, Key};

/// Thinner bars could not be seen.
const MOST_BARS: usize = 1000;

pub fn of(window: &WindowSummary) -> Chart {
    let group = window.timeline.len().div_ceil(MOST_BARS);
    let numbered: Vec<(usize, &Frame)> = (1..).zip(&window.timeline).collect();
    let worst = |frames: &[_]| {
        frames
            .iter()
            .copied()
            .max_by_key(|(_, frame): &(usize, &Frame)| (frame.janky, frame.elapsed()))
    };
    let bars: Vec<_> = numbered.chunks(group).filter_map(worst).collect();
    let columns = (1..).zip(&bars).map(|(place, &(number, frame))| Column {
        tooltip: tooltip(number, frame),
        parts: (Stage::ALL.map(|stage| (stage.name(), ms(frame.time_in(stage))))).into(),
        dot: frame.janky.then(|| ("late", ms(frame.elapsed()))),
        tick: Some((place * group).min(numbered.len()).to_string()),
    });
    let deadlines = (0..).zip(&bars);
    let deadlines = deadlines.filter_map(|(at, (_, frame))| Some((at..at + 1, ms(frame.budget?))));
    let mut legend = Vec::from_iter(window.stages.iter().map(|stage| Key::Colour {
        colour: stage.name.name(),
        name: stage.name.name(),
        meaning: stage.name.meaning(),
    }));
    legend.extend([Key::Level("deadline".into()), Key::Late("janky")]);
    let grouped = format!("Each bar is the worst of {group} frames.");
    legend.extend((group > 1).then_some(Key::Note(grouped)));
    Chart {
        label: "Time of each frame by stage, against its deadline".into(),
        top: scale(&bars),
        is_tall: true,
        columns: columns.collect(),
        levels: deadlines.collect(),
        legend,
        ..Chart::default()
    }
}

/// The height of the chart in milliseconds: one frame of a second must not flatten the rest.
fn scale(bars: &[(usize, &Frame)]) -> f64 {
    let mut heights: Vec<_> = bars.iter().map(|(_, frame)| frame.elapsed()).collect();
    let mut budgets: Vec<_> = bars.iter().filter_map(|(_, frame)| frame.budget).collect();
    heights.sort_unstable();
    budgets.sort_unstable();
    let at = |sorted: &[i64], percent: usize| {
        sorted
            .get(sorted.len().saturating_sub(1) * percent / 100)
            .map_or(0.0, |ns| ms(*ns))
    };
    let ceiling = (at(&heights, 90) * 2.0).max(at(&budgets, 50) * 4.0);
    at(&heights, 100).min(ceiling).max(at(&budgets, 90)) * 1.08
}

fn tooltip(number: usize, frame: &Frame) -> Vec<String> {
    let mut text = format!("Frame {number}: {}", time(ms(frame.elapsed())));
    if let Some(budget) = frame.budget {
        text += &format!(" of {}", time(ms(budget)));
    }
    if frame.janky {
        text += ", janky";
    }
    let stages = Stage::ALL.map(|stage| (stage.name(), ms(frame.time_in(stage))));
    let stages = stages.into_iter().filter(|(_, ms)| *ms >= 0.05);
    let stages = stages.map(|(name, ms)| format!("{name} {}", time(ms)));
    [text].into_iter().chain(stages).collect()
}
