//! One frame, as a row of either table gives it, and judged against its deadline.

pub use crate::model::gc::ms;
use crate::model::spelled;

/// Drawn through `Surface.lockHardwareCanvas`, which the device never counts as jank.
const SURFACE_CANVAS: i64 = 4;

/// A `framestats` row: points in time, in nanoseconds.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub flags: i64,
    pub intended_vsync: i64,
    pub vsync: i64,
    pub input: i64,
    pub animation: i64,
    pub layout: i64,
    pub draw: i64,
    pub sync_queued: i64,
    pub sync: i64,
    pub issue: i64,
    pub swap: i64,
    pub swapped: i64,
    pub completed: i64,
    /// From Android 12.
    pub deadline: Option<Deadline>,
    /// The same frame in the legacy table, where a dump has both.
    pub legacy: Option<LegacyRow>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deadline {
    /// `i64::MAX` for a frame that has none.
    pub due: i64,
    pub gpu_completed: i64,
    /// The display's period at this frame.
    pub interval: Option<i64>,
}

/// A row of the Draw/Prepare/Process/Execute table: durations, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LegacyRow {
    pub draw: i64,
    /// From Android 5.
    pub prepare: Option<i64>,
    pub process: i64,
    pub execute: i64,
}

spelled! {
    /// The parts of a frame, in order. They add up to its elapsed time.
    Stage {
        Delay = "delay",
        Input = "input",
        Animation = "animation",
        Layout = "layout",
        Draw = "draw",
        Queue = "queue",
        Sync = "sync",
        Issue = "issue",
        Swap = "swap",
        Gpu = "gpu",
    }
}

impl Stage {
    pub const ALL: [Stage; 10] = {
        use Stage::*;
        [
            Delay, Input, Animation, Layout, Draw, Queue, Sync, Issue, Swap, Gpu,
        ]
    };

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Stage::Delay => "the main thread was busy before the frame began",
            Stage::Input => "input handlers",
            Stage::Animation => "animators and Compose recomposition",
            Stage::Layout => "measure and layout",
            Stage::Draw => "the main thread recording what to draw",
            Stage::Queue => "the render thread was still on an earlier frame",
            Stage::Sync => "handing over to the render thread, uploading bitmaps",
            Stage::Issue => "issuing draw commands, or waiting for a buffer",
            Stage::Swap => "handing the buffer to the compositor",
            Stage::Gpu => "waiting for the GPU to finish",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Frame {
    /// Nanoseconds in each of `Stage::ALL`.
    pub stages: [i64; 10],
    pub budget: Option<i64>,
    pub janky: bool,
}

impl Frame {
    /// `period` is the budget of a row that has no deadline of its own.
    pub fn from_row(row: &Row, period: i64) -> Frame {
        let ends = [
            row.input,
            row.animation,
            row.layout,
            row.draw,
            row.sync_queued,
            row.sync,
            row.issue,
            row.swap,
            row.swapped,
            row.completed,
        ];
        // The GPU can finish before the swap returns, so later points are not always later.
        let mut reached = row.intended_vsync;
        let stages = ends.map(|end| {
            let start = reached;
            reached = end.clamp(start, row.completed);
            reached - start
        });
        let mut frame = Frame::within(stages, period);
        if let Some(Deadline {
            due, gpu_completed, ..
        }) = row.deadline
        {
            frame.budget = (due != i64::MAX).then(|| due - row.intended_vsync);
            frame.janky = gpu_completed >= due;
        }
        frame.janky &= row.flags & SURFACE_CANVAS == 0;
        frame
    }

    pub fn from_legacy(row: &LegacyRow, period: i64) -> Frame {
        let mut stages = [0; 10];
        stages[Stage::Draw as usize] = row.draw;
        stages[Stage::Sync as usize] = row.prepare.unwrap_or(0);
        stages[Stage::Issue as usize] = row.process;
        stages[Stage::Swap as usize] = row.execute;
        Frame::within(stages, period)
    }

    fn within(stages: [i64; 10], period: i64) -> Frame {
        let mut frame = Frame {
            stages,
            budget: Some(period),
            janky: false,
        };
        frame.janky = frame.duration() > period;
        frame
    }

    /// From the intended vsync to completion.
    pub fn elapsed(&self) -> i64 {
        self.stages.iter().sum()
    }

    /// The frame time of the device's statistics, which charge the queue to the earlier frame.
    pub fn duration(&self) -> i64 {
        self.elapsed() - self.time_in(Stage::Queue)
    }

    pub fn time_in(&self, stage: Stage) -> i64 {
        self.stages[stage as usize]
    }

    pub fn longest_stage(&self) -> Stage {
        let longer = |best, stage| match self.time_in(stage) > self.time_in(best) {
            true => stage,
            false => best,
        };
        Stage::ALL.into_iter().fold(Stage::Delay, longer)
    }
}
