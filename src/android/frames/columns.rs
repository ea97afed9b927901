//! The two tables of a dump, read by the names in their headers.

use super::frame::{Deadline, LegacyRow, Row};
use anyhow::{Result, bail};

/// Longer than any real frame: devices leave garbage in rows that they never finished.
const LONGEST_FRAME_NS: i64 = 60_000_000_000;
const SKIPPED_FLAG: i64 = 8;

const NAMES: [&str; 17] = [
    "Flags",
    "IntendedVsync",
    "Vsync",
    "HandleInputStart",
    "AnimationStart",
    "PerformTraversalsStart",
    "DrawStart",
    "SyncQueued",
    "SyncStart",
    "IssueDrawCommandsStart",
    "SwapBuffers",
    "FrameCompleted",
    "SwapBuffersCompleted",
    "FrameDeadline",
    "GpuCompleted",
    "FrameInterval",
    "FrameStartTime",
];
/// The first names, which every layout has.
const REQUIRED: usize = 12;

/// Why a row holds no frame.
#[derive(Debug, PartialEq)]
pub enum Unusable {
    /// Cut short, or not numbers.
    Unreadable,
    /// Skipped by the device, still being drawn, or filled with impossible times.
    Unfinished { intended_vsync: i64 },
}

/// The header of a `framestats` table.
pub struct Columns {
    separator: u8,
    /// For each column, its place in `NAMES`.
    places: Vec<Option<usize>>,
    has_deadline: bool,
}

impl Columns {
    /// `None` for a line that is no such header.
    pub fn parse(line: &str) -> Result<Option<Columns>> {
        let separators = [b',', b';', b'\t', b'|'];
        let Some(separator) = separators.into_iter().find(|s| line.contains(*s as char)) else {
            return Ok(None);
        };
        let names = line
            .trim_end_matches(separator as char)
            .split(separator as char);
        let place = |name: &str| {
            let name = name.trim().trim_matches('"');
            NAMES
                .iter()
                .position(|known| known.eq_ignore_ascii_case(name))
        };
        let places: Vec<_> = names.map(place).collect();
        let has = |place| places.contains(&Some(place));
        if !has(1) {
            return Ok(None);
        }
        if let Some(missing) = (0..REQUIRED).find(|place| !has(*place)) {
            bail!(
                "the framestats header has no {} column; was the line cut or wrapped?",
                NAMES[missing]
            );
        }
        let has_deadline = has(13) && has(14);
        Ok(Some(Columns {
            separator,
            places,
            has_deadline,
        }))
    }

    pub fn row(&self, line: &[u8]) -> Result<Row, Unusable> {
        let mut values = [0; NAMES.len()];
        let mut cells = line.split(|byte| *byte == self.separator);
        for place in &self.places {
            let value = cells.next().and_then(integer).ok_or(Unusable::Unreadable)?;
            if let Some(place) = place {
                values[*place] = value;
            }
        }
        if cells.any(|extra| !matches!(extra.trim_ascii(), b"" | b"\"\"")) {
            return Err(Unusable::Unreadable);
        }
        self.checked(values).ok_or(Unusable::Unfinished {
            intended_vsync: values[1],
        })
    }

    fn checked(&self, mut values: [i64; NAMES.len()]) -> Option<Row> {
        let [
            flags,
            start,
            ..,
            completed,
            swapped,
            due,
            gpu_completed,
            interval,
            start_time,
        ] = values;
        // Android 12 to 15 label these two the wrong way round, but only one is under a second.
        let interval = [interval, start_time]
            .into_iter()
            .find(|ns| (1..1_000_000_000).contains(ns));
        let near = |time: i64| time > 0 && time.abs_diff(start) < LONGEST_FRAME_NS as u64;
        if flags & SKIPPED_FLAG != 0 || start <= 0 || completed <= start || !near(completed) {
            return None;
        }
        // A stage that did not run has no time of its own.
        for place in 2..REQUIRED {
            if values[place] == 0 {
                values[place] = values[place - 1];
            }
        }
        let sound_deadline = near(gpu_completed) && (due == i64::MAX || near(due));
        if !values[2..REQUIRED].iter().all(|time| near(*time))
            || self.has_deadline && !sound_deadline
        {
            return None;
        }
        Some(Row {
            flags,
            intended_vsync: start,
            // These are in the order of `NAMES`.
            vsync: values[2],
            input: values[3],
            animation: values[4],
            layout: values[5],
            draw: values[6],
            sync_queued: values[7],
            sync: values[8],
            issue: values[9],
            swap: values[10],
            swapped: if near(swapped) { swapped } else { completed },
            completed,
            deadline: self.has_deadline.then_some(Deadline {
                due,
                gpu_completed,
                interval,
            }),
            legacy: None,
        })
    }
}

fn integer(cell: &[u8]) -> Option<i64> {
    // Nearly every cell is plain digits, too few to overflow.
    if (1..=18).contains(&cell.len()) && cell.iter().all(u8::is_ascii_digit) {
        return Some(
            cell.iter()
                .fold(0, |value, digit| value * 10 + i64::from(digit - b'0')),
        );
    }
    std::str::from_utf8(cell)
        .ok()?
        .trim_ascii()
        .trim_matches('"')
        .parse()
        .ok()
}

/// The header of a Draw/Prepare/Process/Execute table.
#[derive(Clone, Copy)]
pub struct LegacyColumns {
    has_prepare: bool,
}

impl LegacyColumns {
    pub fn parse(line: &str) -> Option<LegacyColumns> {
        let is = |names: &[&str]| {
            let mut words = line.split_whitespace();
            names.iter().all(|name| {
                words
                    .next()
                    .is_some_and(|word| word.eq_ignore_ascii_case(name))
            }) && words.next().is_none()
        };
        let has_prepare = is(&["Draw", "Prepare", "Process", "Execute"]);
        (has_prepare || is(&["Draw", "Process", "Execute"]))
            .then_some(LegacyColumns { has_prepare })
    }

    pub fn row(self, line: &str) -> Option<LegacyRow> {
        // Android 4 writes the decimal mark of the device's language.
        let nanoseconds = |cell: &str| {
            let ns = cell.replace(',', ".").parse::<f64>().ok()? * 1e6;
            (0.0..LONGEST_FRAME_NS as f64)
                .contains(&ns)
                .then_some(ns.round() as i64)
        };
        let cells: Option<Vec<_>> = line.split_whitespace().map(nanoseconds).collect();
        let (draw, prepare, process, execute) = match (self.has_prepare, &cells?[..]) {
            (_, cells) if cells.iter().all(|ns| *ns == 0) => return None,
            (true, &[draw, prepare, process, execute]) => (draw, Some(prepare), process, execute),
            (false, &[draw, process, execute]) => (draw, None, process, execute),
            _ => return None,
        };
        Some(LegacyRow {
            draw,
            prepare,
            process,
            execute,
        })
    }
}
