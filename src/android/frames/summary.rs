//! The summary of the frames of the chosen windows.

use super::device::{self, Bucket, DeviceSummary};
use super::dump::{Dumps, Window, frozen};
use super::frame::{Frame, Stage, ms};
use super::refresh;
use anyhow::{Result, bail};
use serde::Serialize;
use std::collections::BTreeMap;

const WORST_FRAMES: usize = 5;
/// The most that the legacy table shows for one stage, from Android 6.
const LEGACY_CAP_NS: i64 = 50_000_000;

#[derive(Default)]
pub struct Options {
    pub all_windows: bool,
    /// Part of a window's name, in any letter case.
    pub window: Option<String>,
    pub refresh_hz: Option<f64>,
}

#[derive(Serialize)]
pub struct Summary<'a> {
    pub windows: Vec<WindowSummary<'a>>,
    /// The process's summary, where the dumps are of one process.
    pub device: Option<&'a DeviceSummary>,
    pub processes: Vec<ProcessSummary<'a>>,
    pub skipped_rows: u64,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct ProcessSummary<'a> {
    pub package: Option<&'a str>,
    pub pid: Option<u32>,
    pub device: &'a DeviceSummary,
}

#[derive(Serialize)]
pub struct WindowSummary<'a> {
    pub name: &'a str,
    pub visible: bool,
    pub frames: u64,
    pub janky: u64,
    pub janky_percent: f64,
    pub judged_by: JudgedBy,
    pub refresh_hz: Option<f64>,
    pub percentiles_ms: BTreeMap<String, f64>,
    pub histogram: Vec<Bucket>,
    pub stages: Vec<StageSummary>,
    pub worst_frames: Vec<WorstFrame>,
    pub device: Option<&'a DeviceSummary>,
    #[serde(skip)]
    pub timeline: Vec<Frame>,
    #[serde(skip)]
    pub source: &'a Window,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum JudgedBy {
    Deadline,
    GivenRate,
    InferredRate,
    AssumedRate,
}

#[derive(Serialize)]
pub struct StageSummary {
    pub name: Stage,
    pub mean_ms: f64,
    /// Janky frames in which this stage was the longest.
    pub blamed: u64,
}

#[derive(Serialize)]
pub struct WorstFrame {
    /// From 1, as the rows of the TSV.
    pub frame: usize,
    pub elapsed_ms: f64,
    pub budget_ms: Option<f64>,
    pub stage: Stage,
    pub stage_ms: f64,
}

/// The figures that a gate or a comparison uses.
#[derive(Serialize)]
pub struct Totals {
    pub frames: u64,
    pub janky: u64,
    pub janky_percent: f64,
    pub percentiles_ms: BTreeMap<String, f64>,
    /// Empty for the device's summary.
    pub stages: Vec<StageSummary>,
}

#[derive(Serialize)]
pub struct Comparison {
    /// Whether both sides are the device's own summaries, because one has no rows.
    pub from_device: bool,
    pub baseline: Totals,
    pub current: Totals,
    pub janky_rise_points: f64,
}

pub fn summarize<'a>(dumps: &'a Dumps, options: &Options) -> Result<Summary<'a>> {
    let wanted = options.window.as_ref().map(|part| part.to_lowercase());
    let has_frames = |window: &Window| !(window.rows.is_empty() && window.legacy.is_empty());
    // An app that was left before the dump has its frames in hidden windows only.
    let shows_frames = |window: &Window| window.visible && has_frames(window);
    let only_hidden =
        dumps.windows.iter().any(has_frames) && !dumps.windows.iter().any(shows_frames);
    let (chosen, others): (Vec<_>, Vec<_>) =
        dumps.windows.iter().partition(|window| match &wanted {
            Some(part) => window.name.to_lowercase().contains(part),
            None => window.visible || options.all_windows || only_hidden,
        });
    if let (Some(part), true) = (&options.window, chosen.is_empty()) {
        let names: Vec<_> = others
            .iter()
            .map(|window| format!("\n  {}", window.name))
            .collect();
        bail!(
            "no window's name contains \"{part}\"; there are {}{}",
            names.len(),
            names.concat()
        );
    }
    let processes: Vec<_> = (dumps.processes.iter())
        .filter_map(|process| {
            let (package, device) = (process.package.as_deref(), process.device.as_ref()?);
            Some(ProcessSummary {
                package,
                pid: process.pid,
                device,
            })
        })
        .collect();
    let unfinished: u64 = chosen.iter().map(|window| window.unfinished_rows()).sum();
    let windows: Vec<_> = chosen
        .iter()
        .filter_map(|window| of_window(window, options))
        .collect();
    if windows.is_empty() && processes.is_empty() && dumps.unreadable_rows > 0 {
        bail!(
            "none of the {} rows could be read: each needs a whole number for every column of its header",
            dumps.unreadable_rows
        );
    }

    let mut notes: Vec<_> = dumps
        .refusals
        .iter()
        .map(|said| format!("The device said \"{said}\"."))
        .collect();
    notes.extend(
        dumps
            .frozen
            .iter()
            .map(|app| format!("Left out: {}.", frozen(app))),
    );
    if dumps.unreadable_rows > 0 {
        notes.push(format!(
            "Rows skipped as cut short or unreadable: {}.",
            dumps.unreadable_rows
        ));
    }
    if unfinished > 0 {
        notes.push(format!(
            "Rows skipped as never finished, or with impossible times: {unfinished}."
        ));
    }
    let hidden: usize = others
        .iter()
        .map(|window| window.rows.len() + window.legacy.len())
        .sum();
    if only_hidden && wanted.is_none() && !options.all_windows {
        notes
            .push("No visible window has frames, so those of hidden windows are shown.".to_owned());
    } else if hidden > 0 && wanted.is_none() {
        notes.push(format!(
            "Frames left out, in hidden windows: {hidden}. --all-windows includes them."
        ));
    } else if windows.is_empty() && unfinished == 0 {
        notes.push(
            "No single frames are listed. Use the app, then run `adb shell dumpsys gfxinfo PACKAGE framestats`."
                .to_owned(),
        );
    }
    notes.extend(caveats(&windows, options));
    Ok(Summary {
        device: (processes.len() == 1).then(|| processes[0].device),
        skipped_rows: dumps.unreadable_rows + unfinished,
        windows,
        processes,
        notes,
    })
}

fn caveats(windows: &[WindowSummary], options: &Options) -> impl Iterator<Item = String> {
    let any = |test: fn(&WindowSummary) -> bool| windows.iter().any(test);
    let caveats = [
        (
            any(|window| window.judged_by == JudgedBy::AssumedRate),
            "The dump doesn't show the refresh rate, so 60 Hz is assumed. --refresh-rate sets it.",
        ),
        (
            options.refresh_hz.is_some() && any(|window| window.judged_by == JudgedBy::Deadline),
            "--refresh-rate is not used for frames that have their own deadline.",
        ),
        (
            any(|window| {
                window.source.rows.is_empty()
                    && window
                        .timeline
                        .iter()
                        .any(|frame| frame.stages.contains(&LEGACY_CAP_NS))
            }),
            "The legacy table stops at 50 ms a stage, so the worst frames took longer than shown.",
        ),
        (
            any(|window| window.source.rows.is_empty()),
            "In the legacy table, draw is all of the main thread's work; Prepare, Process and Execute are sync, issue and swap here.",
        ),
        (
            any(|window| !window.source.rows.is_empty() && !window.source.legacy.is_empty()),
            "Dumps with only a legacy table are left out for windows that have framestats rows, which they may repeat.",
        ),
    ];
    caveats
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, note)| note.to_owned())
}

fn of_window<'a>(window: &'a Window, options: &Options) -> Option<WindowSummary<'a>> {
    let rows = &window.rows;
    let (judged_by, hz) = match options.refresh_hz {
        _ if !rows.is_empty() && rows.iter().all(|row| row.deadline.is_some()) => {
            (JudgedBy::Deadline, 60.0)
        }
        Some(hz) => (JudgedBy::GivenRate, hz),
        None => refresh::infer(rows).map_or((JudgedBy::AssumedRate, 60.0), |hz| {
            (JudgedBy::InferredRate, hz)
        }),
    };
    let period = (1e9 / hz).round() as i64;
    let timeline: Vec<_> = match rows.is_empty() {
        true => window
            .legacy
            .iter()
            .map(|row| Frame::from_legacy(row, period))
            .collect(),
        false => rows
            .iter()
            .map(|row| Frame::from_row(row, period))
            .collect(),
    };
    let totals = Totals::of(timeline.iter())?;
    let mut histogram = BTreeMap::new();
    for frame in &timeline {
        *histogram
            .entry(device::bucket(frame.duration()))
            .or_insert(0) += 1;
    }
    Some(WindowSummary {
        name: &window.name,
        visible: window.visible,
        frames: totals.frames,
        janky: totals.janky,
        janky_percent: totals.janky_percent,
        judged_by,
        refresh_hz: match judged_by {
            JudgedBy::Deadline => refresh::stated(rows),
            _ => Some(hz),
        },
        percentiles_ms: totals.percentiles_ms,
        histogram: histogram
            .into_iter()
            .map(|(ms, frames)| Bucket { ms, frames })
            .collect(),
        stages: totals.stages,
        worst_frames: worst_frames(&timeline),
        device: window.device.as_ref(),
        timeline,
        source: window,
    })
}

fn worst_frames(timeline: &[Frame]) -> Vec<WorstFrame> {
    let mut worst: Vec<(usize, &Frame)> = Vec::new();
    for (index, frame) in timeline.iter().enumerate().filter(|(_, frame)| frame.janky) {
        let place = worst.partition_point(|(_, other)| other.elapsed() >= frame.elapsed());
        worst.insert(place, (index, frame));
        worst.truncate(WORST_FRAMES);
    }
    let describe = |(index, frame): (usize, &Frame)| WorstFrame {
        frame: index + 1,
        elapsed_ms: ms(frame.elapsed()),
        budget_ms: frame.budget.map(ms),
        stage: frame.longest_stage(),
        stage_ms: ms(frame.time_in(frame.longest_stage())),
    };
    worst.into_iter().map(describe).collect()
}

impl Totals {
    fn of<'a>(frames: impl Iterator<Item = &'a Frame>) -> Option<Totals> {
        let (mut durations, mut sums, mut blamed) = (Vec::new(), [0.0; 10], [0; 10]);
        for frame in frames {
            durations.push(frame.duration());
            for (sum, time) in sums.iter_mut().zip(frame.stages) {
                *sum += ms(time);
            }
            blamed[frame.longest_stage() as usize] += u64::from(frame.janky);
        }
        let (count, janky) = (durations.len(), blamed.iter().sum());
        if count == 0 {
            return None;
        }
        // The device's rank, so each percentile falls in the bucket that the device names.
        let percentile = |p: usize| {
            (
                format!("p{p}"),
                ms(*durations.select_nth_unstable(p * count / 100).1),
            )
        };
        let stage = |name: Stage| StageSummary {
            name,
            mean_ms: sums[name as usize] / count as f64,
            blamed: blamed[name as usize],
        };
        Some(Totals {
            frames: count as u64,
            janky,
            janky_percent: 100.0 * janky as f64 / count as f64,
            percentiles_ms: [50, 90, 95, 99].map(percentile).into(),
            stages: Stage::ALL
                .map(stage)
                .into_iter()
                .filter(|stage| stage.mean_ms > 0.0)
                .collect(),
        })
    }
}

impl Summary<'_> {
    /// Over all chosen windows; without rows, the device's own.
    pub fn totals(&self) -> Option<Totals> {
        self.row_totals().or_else(|| self.device_totals())
    }

    fn row_totals(&self) -> Option<Totals> {
        Totals::of(self.windows.iter().flat_map(|window| &window.timeline))
    }

    fn device_totals(&self) -> Option<Totals> {
        let device = self.device?;
        let (frames, janky) = (device.frames.filter(|frames| *frames > 0)?, device.janky?);
        let percentiles = device.percentiles_ms.iter();
        Some(Totals {
            frames,
            janky,
            janky_percent: 100.0 * janky as f64 / frames as f64,
            percentiles_ms: percentiles
                .map(|(name, ms)| (name.clone(), *ms as f64))
                .collect(),
            stages: Vec::new(),
        })
    }

    /// Rows are compared with rows and summaries with summaries, which cover other frames.
    pub fn compared_with(&self, baseline: &Summary) -> Result<Comparison> {
        let rows = baseline.row_totals().zip(self.row_totals());
        let from_device = rows.is_none();
        let Some((baseline, current)) =
            rows.or_else(|| baseline.device_totals().zip(self.device_totals()))
        else {
            bail!(
                "can't compare: both sides need frames in the chosen windows, or both the device's summary of one process"
            );
        };
        let janky_rise_points = current.janky_percent - baseline.janky_percent;
        Ok(Comparison {
            from_device,
            baseline,
            current,
            janky_rise_points,
        })
    }
}
