//! SVG flame graphs, drawn by inferno.

use crate::model::{CallTree, StackId, Unit};
use anyhow::Result;
use inferno::flamegraph::color::{MultiPalette, Palette};
use inferno::flamegraph::{self, Options};
use std::io::Write;

/// Browsers crawl beyond about this many boxes, so only the widest are drawn.
const MAX_BOXES: usize = 20_000;

pub fn write(out: &mut dyn Write, tree: &CallTree, title: &str) -> Result<()> {
    let totals = tree.totals();
    let narrowest = narrowest_drawn(&totals);
    let unit = match tree.measure.interval_ns {
        Some(_) => Unit::Samples,
        None => tree.measure.unit,
    };
    let mut options = Options::default();
    options.title = as_text(title);
    options.count_name = unit.name().into();
    options.colors = Palette::Multi(MultiPalette::Java);
    options.deterministic = true;
    options.min_width = 0.0;
    options.subtitle = (narrowest > 1).then(|| {
        format!(
            "Frames of fewer than {narrowest} {} are not drawn",
            unit.name()
        )
    });
    // The lines are in order already, and only a flame chart is not sorted again. It reverses them.
    options.flame_chart = true;
    let lines = lines(tree, &totals, narrowest);
    let lines = lines.iter().rev().map(String::as_str);
    Ok(flamegraph::from_lines(&mut options, lines, out)?)
}

fn narrowest_drawn(totals: &[u64]) -> u64 {
    if totals.len() <= MAX_BOXES {
        return 1;
    }
    let mut widths = totals.to_vec();
    let (_, widest_left_out, _) = widths.select_nth_unstable_by(MAX_BOXES, |a, b| b.cmp(a));
    // One very deep stack is still drawn.
    widest_left_out.saturating_add(1).min(totals[0]).max(1)
}

/// Collapsed lines in which the frames that are not drawn count towards their callers.
fn lines(tree: &CallTree, totals: &[u64], narrowest: u64) -> Vec<String> {
    let drawn = |stack: StackId| totals[stack.index()] >= narrowest;
    let mut own = totals.to_vec();
    for (stack, node) in tree.stacks.iter().filter(|(stack, _)| drawn(*stack)) {
        let parent = &mut own[node.parent.index()];
        *parent = parent.saturating_sub(totals[stack.index()]);
    }
    let mut lines = Vec::new();
    if own[0] > 0 {
        lines.push(format!("[narrow\u{a0}stacks] {}", own[0]));
    }
    let (mut line, mut starts) = (String::new(), vec![0]);
    for (stack, depth, frame) in tree.walk(drawn) {
        starts.truncate(depth + 1);
        line.truncate(starts[depth]);
        line += &as_text(tree.name(frame));
        if own[stack.index()] > 0 {
            lines.push([&line, " ", &own[stack.index()].to_string()].concat());
        }
        line.push(';');
        starts.push(line.len());
    }
    lines
}

/// XML has no way to hold control characters. And inferno would take a last word of digits for
/// a second count, or a leading `# ` for a comment, were their spaces plain ones.
fn as_text(name: &str) -> String {
    let unfit = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let name = name.replace(unfit, "\u{fffd}");
    let numeric = |(_, word): (_, &str)| word.bytes().all(|b| b.is_ascii_digit() || b == b'.');
    match name.starts_with('#') || name.rsplit_once(' ').is_some_and(numeric) {
        true => name.replace(' ', "\u{a0}"),
        false => name,
    }
}
