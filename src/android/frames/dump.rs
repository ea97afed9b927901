//! Reads any number of dumps into one set of windows, keeping each frame once.

use super::columns::{Columns, LegacyColumns, Unusable};
use super::device::DeviceSummary;
use super::frame::{LegacyRow, Row};
use crate::android::lines;
use crate::formats::text;
use anyhow::{Result, bail};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;
use std::io::Read;

const ROOT_VIEW: &str = "android.view.ViewRootImpl@";
const HOW_TO_DUMP: &str = "`adb shell dumpsys gfxinfo PACKAGE framestats`";

#[derive(Default)]
pub struct Dumps {
    pub processes: Vec<AppProcess>,
    pub windows: Vec<Window>,
    /// Rows that were cut short, were not numbers or had no header.
    pub unreadable_rows: u64,
    /// What the device said instead of dumping a process.
    pub refusals: Vec<String>,
    /// The packages that gave no dump because Android had frozen them.
    pub frozen: BTreeSet<String>,
    process_places: HashMap<(u32, String), usize>,
    window_places: HashMap<(Option<usize>, String), usize>,
}

pub struct AppProcess {
    pub pid: Option<u32>,
    pub package: Option<String>,
    pub device: Option<DeviceSummary>,
}

#[derive(Default)]
pub struct Window {
    pub name: String,
    /// In any of the dumps.
    pub visible: bool,
    pub rows: Vec<Row>,
    /// Legacy rows of dumps that have no `framestats` table.
    pub legacy: Vec<LegacyRow>,
    pub device: Option<DeviceSummary>,
    /// The intended vsyncs of rows that held no frame. A later poll may hold it.
    unfinished: HashSet<i64>,
    /// One vsync can start a frame on both the main and the render thread.
    seen_rows: HashSet<(i64, i64)>,
    seen_tables: HashSet<(String, Vec<LegacyRow>)>,
}

impl Window {
    pub fn unfinished_rows(&self) -> u64 {
        let finished = self.rows.iter().map(|row| row.intended_vsync);
        let later: HashSet<_> = finished
            .filter(|vsync| self.unfinished.contains(vsync))
            .collect();
        (self.unfinished.len() - later.len()) as u64
    }
}

impl Dumps {
    /// Adds one file, which may hold many dumps.
    pub fn read(&mut self, input: impl Read) -> Result<()> {
        let mut reader = Reader {
            dumps: self,
            at: Position::default(),
        };
        lines::blocks(text::decoded(input), |block| {
            let maybe_cut = lines::is_unterminated(block);
            lines::of(block).try_for_each(|line| reader.line(line, maybe_cut))
        })?;
        reader.end_section();
        match reader.at {
            Position {
                understood: true, ..
            } => Ok(()),
            Position {
                frozen: Some(app), ..
            } => bail!(frozen(&app)),
            Position {
                refusal: Some(refusal),
                ..
            } => {
                bail!("the device said \"{refusal}\"; is it connected, and the app running?")
            }
            Position {
                headless_rows: true,
                ..
            } => {
                bail!(
                    "rows of numbers but no header; keep the `Flags,…` or `Draw …` line above them"
                )
            }
            _ => bail!("no frame timings found; expected the output of {HOW_TO_DUMP}"),
        }
    }

    /// Puts frames in order of time, whatever the order of the files.
    pub fn sorted(mut self) -> Dumps {
        for window in &mut self.windows {
            window
                .rows
                .sort_by_key(|row| (row.intended_vsync, row.sync));
        }
        self
    }
}

/// Why a frozen app has no frames, and what to do.
pub fn frozen(package: &str) -> String {
    format!("{package} was frozen in the background; bring it to the foreground and dump it again")
}

#[derive(Default)]
enum Table {
    #[default]
    None,
    Framestats(Columns),
    Legacy(LegacyColumns),
}

/// Where in a file the reader is, and what it holds of the current process or window.
#[derive(Default)]
struct Position {
    uptime: String,
    process: Option<usize>,
    window: Option<usize>,
    /// That section names the windows again, without their visibility.
    in_view_hierarchy: bool,
    table: Table,
    summary: DeviceSummary,
    rows: Vec<Option<Row>>,
    legacy: Vec<Option<LegacyRow>>,
    understood: bool,
    headless_rows: bool,
    refusal: Option<String>,
    frozen: Option<String>,
}

struct Reader<'a> {
    dumps: &'a mut Dumps,
    at: Position,
}

impl Reader<'_> {
    fn line(&mut self, bytes: &[u8], maybe_cut: bool) -> Result<()> {
        let numeric = matches!(bytes, [b'0'..=b'9', ..] | [b'"' | b'-', b'0'..=b'9', ..]);
        if let (true, Table::Framestats(columns)) = (numeric, &self.at.table) {
            let row = columns.row(bytes);
            self.framestats_row(row);
            return Ok(());
        }
        // A dump copied from a web page has no-break spaces.
        let line = String::from_utf8_lossy(bytes).replace('\u{a0}', " ");
        if numeric && !line.contains("percentile") {
            self.other_row(&line, maybe_cut);
        } else if line.contains("PROFILEDATA") {
            self.at.table = Table::None;
        } else if let Some(columns) = LegacyColumns::parse(&line) {
            self.start_table(Table::Legacy(columns));
        } else if !self.framing(&line, maybe_cut) {
            match Columns::parse(&line) {
                Ok(Some(columns)) => self.start_table(Table::Framestats(columns)),
                Err(error) if !(maybe_cut && self.at.understood) => return Err(error),
                _ if self.is_in_table(&line) => self.dumps.unreadable_rows += 1,
                _ => {}
            }
        }
        Ok(())
    }

    fn is_in_table(&self, line: &str) -> bool {
        !matches!(self.at.table, Table::None) && line.contains(char::is_alphanumeric)
    }

    fn framestats_row(&mut self, row: Result<Row, Unusable>) {
        match row {
            Err(Unusable::Unreadable) => self.dumps.unreadable_rows += 1,
            Err(Unusable::Unfinished { intended_vsync }) => {
                self.window().unfinished.insert(intended_vsync);
            }
            Ok(_) => {}
        }
        self.at.rows.push(row.ok());
    }

    fn other_row(&mut self, line: &str, maybe_cut: bool) {
        if let Table::Legacy(columns) = self.at.table {
            let has_both_decimals = matches!(line.as_bytes(), [.., b'.' | b',', _, _]);
            let row = columns
                .row(line)
                .filter(|_| has_both_decimals || !maybe_cut);
            self.dumps.unreadable_rows += u64::from(row.is_none());
            self.at.legacy.push(row);
        } else if !line.contains(char::is_alphabetic) && line.matches([',', '\t']).count() >= 2 {
            self.at.headless_rows = true;
            self.dumps.unreadable_rows += 1;
        }
    }

    /// Takes in a line of the text around the tables, if it is one.
    fn framing(&mut self, line: &str, maybe_cut: bool) -> bool {
        let refusals = [
            "No process found",
            "Failure while dumping",
            "Got a RemoteException",
            "adb: ",
            "error: ",
        ];
        if let Some((_, process)) = line.split_once("** Graphics info for pid ") {
            self.leave_window();
            self.start_process(process);
        } else if line.contains(ROOT_VIEW) {
            if !self.at.in_view_hierarchy {
                self.leave_window();
                self.start_window(line);
            }
        } else if line.contains("process is frozen") {
            let package = |at: usize| self.dumps.processes[at].package.clone();
            let app = (self.at.process.and_then(package)).unwrap_or("the app".to_owned());
            self.dumps.frozen.insert(app.clone());
            self.at.frozen = Some(app);
        } else if refusals.iter().any(|start| line.starts_with(start)) {
            self.at.refusal = Some(line.to_owned());
            if !self.dumps.refusals.iter().any(|said| said == line)
                && self.dumps.refusals.len() < 10
            {
                self.dumps.refusals.push(line.to_owned());
            }
        } else if let Some((key, value)) = line.split_once(':') {
            match key {
                "Uptime" => {
                    self.leave_window();
                    value.clone_into(&mut self.at.uptime);
                }
                "Profile data in ms"
                | "View hierarchy"
                | "Applications Graphics Acceleration Info" => {
                    self.leave_window();
                    self.at.in_view_hierarchy = key == "View hierarchy";
                    self.at.understood |= key == "Profile data in ms";
                }
                "Window" | "Stats since" => {
                    self.at.table = Table::None;
                    std::mem::take(&mut self.at.summary).keep_in(self.summary_owner());
                    self.at.summary.read(key, value);
                }
                _ if !matches!(self.at.table, Table::None) => return false,
                // A number at a cut end may have lost digits.
                _ if maybe_cut && !line.ends_with([')', 's']) => {}
                _ => self.at.summary.read(key, value),
            }
            self.at.understood |= self.at.summary.frames.is_some();
        } else {
            return false;
        }
        true
    }

    fn start_process(&mut self, title: &str) {
        let (pid, rest) = title.split_once(' ').unwrap_or((title, ""));
        // The user may follow the brackets, as in `[com.example.app] (user 0) **`.
        let package = rest.split_once(']').map_or(rest, |(package, _)| package);
        let package = package.trim_matches(['[', '*', ' ']).to_owned();
        let Dumps {
            processes,
            process_places,
            ..
        } = self.dumps;
        let key = (pid.parse().unwrap_or(0), package.clone());
        self.at.process = Some(*process_places.entry(key).or_insert_with(|| {
            processes.push(AppProcess {
                pid: pid.parse().ok(),
                package: Some(package),
                device: None,
            });
            processes.len() - 1
        }));
    }

    fn start_window(&mut self, line: &str) {
        let (identity, visibility) = line.split_once(" (visibility=").unwrap_or((line, "0"));
        let name = identity
            .split(ROOT_VIEW)
            .next()
            .unwrap_or_default()
            .trim_end_matches('/');
        let Dumps {
            windows,
            window_places,
            ..
        } = self.dumps;
        let process = self.at.process;
        let place = *window_places
            .entry((process, identity.to_owned()))
            .or_insert_with(|| {
                let name = if name.is_empty() {
                    "(unnamed window)"
                } else {
                    name
                }
                .to_owned();
                windows.push(Window {
                    name,
                    ..Window::default()
                });
                windows.len() - 1
            });
        windows[place].visible |= visibility.starts_with('0');
        self.at.window = Some(place);
    }

    fn start_table(&mut self, table: Table) {
        let is_legacy = matches!(table, Table::Legacy(_));
        if self.at.window.is_none()
            || !self.at.rows.is_empty()
            || is_legacy && !self.at.legacy.is_empty()
        {
            self.end_section();
        }
        self.window();
        self.at.table = table;
        self.at.understood = true;
    }

    /// The current window; an unnamed one for a table that was copied out of its dump.
    fn window(&mut self) -> &mut Window {
        if self.at.window.is_none() {
            self.start_window("");
        }
        &mut self.dumps.windows[self.at.window.unwrap_or_default()]
    }

    fn summary_owner(&mut self) -> &mut Option<DeviceSummary> {
        if let Some(window) = self.at.window {
            return &mut self.dumps.windows[window].device;
        }
        let processes = &mut self.dumps.processes;
        let place = *self.at.process.get_or_insert_with(|| {
            processes
                .iter()
                .position(|process| process.package.is_none())
                .unwrap_or_else(|| {
                    processes.push(AppProcess {
                        pid: None,
                        package: None,
                        device: None,
                    });
                    processes.len() - 1
                })
        });
        &mut processes[place].device
    }

    fn leave_window(&mut self) {
        self.end_section();
        self.at.window = None;
        self.at.in_view_hierarchy = false;
    }

    fn end_section(&mut self) {
        self.at.table = Table::None;
        let summary = std::mem::take(&mut self.at.summary);
        if summary.frames.is_some() {
            summary.keep_in(self.summary_owner());
        }
        let (mut rows, legacy) = (
            std::mem::take(&mut self.at.rows),
            std::mem::take(&mut self.at.legacy),
        );
        if !rows.is_empty() {
            pair(&mut rows, &legacy);
            let window = self.window();
            let is_new = |row: &Row| window.seen_rows.insert((row.intended_vsync, row.sync));
            window
                .rows
                .extend(rows.into_iter().flatten().filter(is_new));
        } else if !legacy.is_empty() {
            // This table never repeats a frame, so only a dump given twice overlaps.
            let table: Vec<_> = legacy.into_iter().flatten().collect();
            let key = (self.at.uptime.clone(), table.clone());
            let window = self.window();
            if window.seen_tables.insert(key) {
                window.legacy.extend(table);
            }
        }
    }
}

/// The legacy table lists the frames since the previous dump, which are the last rows. Where it
/// is the longer of the two, the dump was cut, and they start together.
fn pair(rows: &mut [Option<Row>], legacy: &[Option<LegacyRow>]) {
    let first = rows.len().saturating_sub(legacy.len());
    for (row, legacy) in rows[first..].iter_mut().zip(legacy) {
        if let Some(row) = row {
            row.legacy = *legacy;
        }
    }
}
