//! Frame timings as a page, as JSON and as TSV.

mod chart;
pub mod tsv;

use super::page::{Block, Page, Table};
use super::terminal::{Precision, count};
use crate::android::frames::device::DeviceSummary;
use crate::android::frames::frame::Stage;
use crate::android::frames::summary::{Comparison, JudgedBy, Summary, Totals, WindowSummary};
use serde::Serialize;

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(flatten)]
    pub summary: &'a Summary<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<&'a Comparison>,
    #[serde(skip)]
    pub gates: &'a [Gate],
}

/// A figure that was held against its limit.
pub struct Gate {
    pub passed: bool,
    /// As `3.20% of the frames are janky`.
    pub figure: String,
    pub limit: String,
}

impl Gate {
    pub fn words(&self) -> String {
        let side = if self.passed { "within" } else { "over" };
        format!("{}, {side} the limit of {}", self.figure, self.limit)
    }

    fn block(&self) -> Block {
        match self.passed {
            true => Block::Text(format!("Gate passed: {}.", self.words())),
            false => Block::Warning(format!("Gate failed: {}.", self.words())),
        }
    }
}

impl Report<'_> {
    pub fn page(&self) -> Page {
        let mut blocks = Vec::from_iter(self.gates.iter().map(Gate::block));
        if let Some(comparison) = self.comparison {
            blocks.extend(compared(comparison));
        }
        for window in &self.summary.windows {
            blocks.extend(of_window(window));
        }
        let told = |device: &DeviceSummary| {
            let same =
                |own: &DeviceSummary| (own.frames, own.janky) == (device.frames, device.janky);
            self.summary.device.is_some()
                && self
                    .summary
                    .windows
                    .iter()
                    .filter_map(|window| window.device)
                    .any(same)
        };
        for process in self
            .summary
            .processes
            .iter()
            .filter(|process| !told(process.device))
        {
            let name = process.package.unwrap_or("the process");
            blocks.push(Block::Heading(format!(
                "The device's own summary of {name}"
            )));
            blocks.extend(of_device(process.device));
        }
        blocks.extend(self.summary.notes.iter().cloned().map(Block::Note));
        Page {
            title: "Frame timings",
            blocks,
        }
    }
}

fn time(ms: f64) -> String {
    Precision::Frame.duration(ms)
}

fn share(janky: u64, frames: u64) -> String {
    match frames {
        0 => count(janky),
        _ => format!(
            "{} ({:.1}%)",
            count(janky),
            100.0 * janky as f64 / frames as f64
        ),
    }
}

fn of_window(window: &WindowSummary) -> Vec<Block> {
    let hidden = if window.visible { "" } else { " (hidden)" };
    let mut figures = vec![
        ("frames".to_owned(), count(window.frames)),
        ("janky".to_owned(), share(window.janky, window.frames)),
    ];
    figures.extend(
        window
            .percentiles_ms
            .iter()
            .map(|(name, ms)| (name.clone(), time(*ms))),
    );
    let rate = |source: &str| {
        let hz = window.refresh_hz.unwrap_or_default();
        format!(
            "Janky means over {}, one period at {hz} Hz ({source}).",
            time(1000.0 / hz)
        )
    };
    let mut blocks = vec![
        Block::Heading(format!("{}{hidden}", window.name)),
        Block::Figures(figures),
        Block::Text(match window.judged_by {
            JudgedBy::Deadline => {
                let display = window
                    .refresh_hz
                    .map(|hz| format!(" (median refresh rate {hz} Hz)"));
                format!(
                    "Janky means past the frame's own deadline{}.",
                    display.unwrap_or_default()
                )
            }
            JudgedBy::GivenRate => rate("as given"),
            JudgedBy::InferredRate => rate("inferred from the vsyncs"),
            JudgedBy::AssumedRate => rate("assumed"),
        }),
    ];
    if let Some(&DeviceSummary {
        frames: Some(frames),
        janky: Some(janky),
        ..
    }) = window.device
    {
        let mut text = format!(
            "The device counted {} frames since its last reset, {} janky.",
            count(frames),
            share(janky, frames)
        );
        if frames > window.frames {
            text += " A dump lists only the last 120; --package keeps more.";
        }
        blocks.push(Block::Text(text));
    }
    blocks.push(Block::Chart(chart::of(window).into()));
    if window.janky == 0 {
        return blocks;
    }
    let mut blamed: Vec<_> = window
        .stages
        .iter()
        .filter(|stage| stage.blamed > 0)
        .collect();
    blamed.sort_by_key(|stage| std::cmp::Reverse(stage.blamed));
    let blamed = Table::of(blamed)
        .left("To blame", |stage| stage.name.name())
        .right("Janky frames", |stage| count(stage.blamed))
        .left("What it is", |stage| stage.name.meaning());
    let worst = Table::of(&window.worst_frames)
        .right("Worst frames", |one| one.frame)
        .right("Elapsed", |one| time(one.elapsed_ms))
        .right("Budget", |one| one.budget_ms.map(time).unwrap_or_default())
        .left("Longest stage", |one| {
            format!("{} {}", one.stage.name(), time(one.stage_ms))
        });
    blocks.push(blamed.titled("The stages to blame"));
    blocks.push(worst.titled("The worst frames"));
    blocks
}

fn of_device(device: &DeviceSummary) -> Vec<Block> {
    let frames = device.frames.unwrap_or_default();
    let mut figures = vec![("frames".to_owned(), count(frames))];
    figures.extend(
        device
            .janky
            .map(|janky| ("janky".to_owned(), share(janky, frames))),
    );
    figures.extend(
        device
            .percentiles_ms
            .iter()
            .map(|(name, ms)| (name.clone(), format!("{ms} ms"))),
    );
    let counted = Vec::from_iter(device.counters.iter().filter(|(_, frames)| **frames > 0));
    let counters = Table::of(&counted)
        .left("Counter", |(name, _)| name)
        .right("Count", |(_, frames)| count(**frames));
    vec![
        Block::Figures(figures),
        counters.titled("What the device counted"),
    ]
}

fn compared(comparison: &Comparison) -> Vec<Block> {
    let Comparison {
        baseline, current, ..
    } = comparison;
    let [before, now] = [baseline, current].map(|side| count(side.frames));
    let mut rows = vec![["frames".to_owned(), before, now, String::new()]];
    let [before, now] = [baseline, current].map(|side| share(side.janky, side.frames));
    let rise = format!("{:+.1} points", comparison.janky_rise_points);
    rows.push(["janky".to_owned(), before, now, rise]);
    let mut add = |name: String, before: Option<f64>, after: Option<f64>| {
        if let Some((before, after)) = before.zip(after) {
            let change = format!("{:+.1} ms", after - before);
            rows.push([name, time(before), time(after), change]);
        }
    };
    for (name, ms) in &current.percentiles_ms {
        add(
            name.clone(),
            baseline.percentiles_ms.get(name).copied(),
            Some(*ms),
        );
    }
    for name in Stage::ALL {
        let mean = |totals: &Totals| {
            totals
                .stages
                .iter()
                .find(|stage| stage.name == name)
                .map(|stage| stage.mean_ms)
        };
        let (before, after) = (mean(baseline), mean(current));
        if before
            .zip(after)
            .is_some_and(|(before, after)| (after - before).abs() >= 0.1)
        {
            add(format!("mean {}", name.name()), before, after);
        }
    }
    let source = if comparison.from_device {
        ", by the device's summaries"
    } else {
        ""
    };
    let table = Table::of(&rows)
        .left("", |row| &row[0])
        .right("Baseline", |row| &row[1])
        .right("Now", |row| &row[2])
        .right("Change", |row| &row[3]);
    let heading = Block::Heading(format!("Against the baseline{source}"));
    [heading].into_iter().chain(table.block()).collect()
}
