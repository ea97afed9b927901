//! A stacked bar per frame, under the line of its deadline.

use super::time;
use crate::android::frames::frame::{Frame, Stage, ms};
use crate::android::frames::summary::WindowSummary;
use crate::report::page::{axis_step, grid};

const LEFT: f64 = 52.0;
const WIDTH: f64 = 1000.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = 306.0;
/// Thinner bars could not be seen.
const MOST_BARS: usize = 1000;
const WIDEST_BAR: f64 = 40.0;

pub fn draw(window: &WindowSummary) -> String {
    let group = window.timeline.len().div_ceil(MOST_BARS);
    let numbered: Vec<(usize, &Frame)> = (1..).zip(&window.timeline).collect();
    let worst = |frames: &[_]| {
        frames
            .iter()
            .copied()
            .max_by_key(|(_, frame): &(usize, &Frame)| (frame.janky, frame.elapsed()))
    };
    let bars: Vec<_> = numbered.chunks(group).filter_map(worst).collect();
    let top = scale(&bars);
    let y = |ms: f64| BOTTOM - (BOTTOM - TOP) * (ms / top).clamp(0.0, 1.0);
    let slot = (WIDTH / bars.len() as f64).min(WIDEST_BAR);
    let width = if slot > 3.0 { slot * 0.84 } else { slot };

    let mut svg = String::from(
        "<div class=\"wide\"><svg viewBox=\"0 0 1070 332\" role=\"img\" aria-label=\"Time of each frame by stage, against its deadline\">",
    );
    svg += &grid((LEFT, WIDTH), top, "ms", y);
    let label_every = (axis_step(WIDTH / slot) as usize).max(1);
    let (mut deadline, mut pen_down) = (String::new(), false);
    for (place, (number, frame)) in bars.iter().enumerate() {
        let x = LEFT + slot * place as f64;
        let middle = x + width / 2.0;
        svg += &format!(
            "\n<g><title>{}</title><rect class=\"slot\" x=\"{x:.2}\" y=\"{TOP}\" width=\"{width:.2}\" height=\"{}\"/>",
            tooltip(*number, frame),
            BOTTOM - TOP
        );
        let mut reached = 0.0;
        for stage in Stage::ALL {
            let below = y(reached);
            reached += ms(frame.time_in(stage));
            let (above, class) = (y(reached), stage.name());
            if below - above >= 0.05 {
                svg += &format!(
                    "<rect class=\"{class}\" x=\"{x:.2}\" y=\"{above:.2}\" width=\"{width:.2}\" height=\"{:.2}\"/>",
                    below - above
                );
            }
        }
        if reached > top {
            svg += &format!(
                "<path class=\"late\" d=\"M{middle:.1} {}l4 8h-8z\"/>",
                TOP - 11.0
            );
        } else if frame.janky {
            svg += &format!(
                "<circle class=\"late\" cx=\"{middle:.1}\" cy=\"{:.1}\" r=\"{:.1}\"/>",
                y(reached) - 6.0,
                (width / 2.0).clamp(1.5, 3.0)
            );
        }
        svg += "</g>";
        if place == 0 || (place + 1) % label_every == 0 {
            let first = if place == 0 {
                1
            } else {
                ((place + 1) * group).min(window.timeline.len())
            };
            svg += &format!(
                "<text x=\"{middle:.1}\" y=\"{}\" text-anchor=\"middle\">{first}</text>",
                BOTTOM + 17.0
            );
        }
        let budget = frame.budget.map(ms).filter(|budget| *budget <= top);
        if let Some(budget) = budget {
            deadline += &format!(
                "{}{x:.2} {:.1}h{slot:.2}",
                if pen_down { 'L' } else { 'M' },
                y(budget)
            );
        }
        pen_down = budget.is_some();
    }
    svg += &format!("\n<path class=\"limit\" d=\"{deadline}\"/></svg></div>");
    svg + &legend(
        window,
        group,
        bars.iter().any(|(_, frame)| ms(frame.elapsed()) > top),
    )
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
    (at(&heights, 100).min(ceiling).max(at(&budgets, 90)) * 1.08).max(5.0)
}

fn tooltip(number: usize, frame: &Frame) -> String {
    let mut text = format!("Frame {number}: {}", time(ms(frame.elapsed())));
    if let Some(budget) = frame.budget {
        text += &format!(" of {}", time(ms(budget)));
    }
    if frame.janky {
        text += ", janky";
    }
    for stage in Stage::ALL
        .into_iter()
        .filter(|stage| ms(frame.time_in(*stage)) >= 0.05)
    {
        text += &format!("\n{} {}", stage.name(), time(ms(frame.time_in(stage))));
    }
    text
}

fn legend(window: &WindowSummary, group: usize, clipped: bool) -> String {
    let mut legend = String::from("<figcaption>");
    for stage in &window.stages {
        let (name, meaning) = (stage.name.name(), stage.name.meaning());
        legend += &format!(
            "<span title=\"{meaning}\"><i style=\"background:var(--{name})\"></i>{name}</span>"
        );
    }
    legend += "<span><i class=\"line\"></i>deadline</span><span><b>●</b> janky</span>";
    if clipped {
        legend += "<span><b>▲</b> taller than the chart</span>";
    }
    if group > 1 {
        legend += &format!("<span>Each bar is the worst of {group} frames.</span>");
    }
    legend + "</figcaption>"
}
