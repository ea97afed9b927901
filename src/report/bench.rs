//! A benchmark's result.

use super::build::words;
use super::diff::precise;
use super::page::{Block, Page, Table};
use super::terminal::plural;
use crate::analysis::bench::Benchmark;

pub fn page(result: &Benchmark) -> Page {
    let times = || result.runs.iter().map(|run| run.wall_ms);
    let mut figures = vec![("median".into(), precise(result.median_ms))];
    if let Some(([low, high], confidence)) = result.interval_ms.zip(result.confidence) {
        let name = format!("{:.0}% interval", (confidence * 100.0).floor().min(95.0));
        figures.push((name, format!("{} to {}", precise(low), precise(high))));
        figures.push(("fastest".into(), precise(times().fold(f64::MAX, f64::min))));
        figures.push(("slowest".into(), precise(times().fold(0.0, f64::max))));
    }
    let heading = format!(
        "Benchmark {}: {} after {}",
        result.label,
        plural(result.runs.len(), "run"),
        plural(result.warm_ups_ms.len(), "warm-up")
    );
    let mut blocks = vec![Block::Heading(heading), Block::Figures(figures)];
    let shown = (result.phases.iter()).filter(|phase| phase.wall_ms >= result.median_ms / 100.0);
    let phases = Table::of(shown)
        .left("Phase", |phase| words::phase(phase.name))
        .right("Median", |phase| precise(phase.wall_ms));
    blocks.extend(phases.block());
    if result.failed_runs > 0 {
        let runs = plural(result.failed_runs, "more run");
        blocks.push(Block::Warning(format!(
            "{runs} failed; the figures are of the others."
        )));
    }
    blocks.extend(result.warnings.iter().cloned().map(Block::Warning));
    Page {
        title: "gprof bench",
        blocks,
    }
}
