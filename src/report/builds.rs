//! The list of recorded builds.

use super::terminal::{self, Align};
use crate::profile::details::{Backend, BuildKind, Outcome, Role};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use std::io::{self, Write};

#[derive(Serialize)]
pub struct Listing {
    pub builds: Vec<Entry>,
}

#[derive(Serialize)]
pub struct Entry {
    pub build: u32,
    pub kind: BuildKind,
    pub outcome: Outcome,
    /// `None` where the details that hold it are lost.
    pub wall_ms: Option<u64>,
    pub started: Option<Timestamp>,
    pub label: Option<String>,
    pub tasks: Vec<String>,
    pub backend: Option<Backend>,
    pub size_bytes: u64,
    pub processes: Vec<ProcessEntry>,
    /// The files that are missing or cut short.
    pub damage: Vec<String>,
}

#[derive(Serialize)]
pub struct ProcessEntry {
    pub role: Role,
    pub pid: Option<u32>,
    pub samples: Option<u64>,
}

pub fn write(out: &mut dyn Write, listing: &Listing) -> io::Result<()> {
    if listing.builds.is_empty() {
        return Ok(());
    }
    let row = |entry: &Entry| {
        let local = |time: Timestamp| {
            time.to_zoned_datetime(TimeZone::system())
                .strftime("%F %R")
                .to_string()
        };
        let samples: Option<u64> = entry.processes.iter().map(|process| process.samples).sum();
        vec![
            entry.build.to_string(),
            entry.started.map(local).unwrap_or_default(),
            (entry.wall_ms).map_or_else(String::new, |ms| terminal::duration(ms as f64)),
            entry.outcome.to_string(),
            match samples {
                _ if !entry.damage.is_empty() => "damaged".into(),
                Some(0) => "empty".into(),
                samples => samples.map(terminal::count).unwrap_or_default(),
            },
            match entry.kind {
                BuildKind::Sync => "(sync)".into(),
                BuildKind::Build => entry.tasks.join(" "),
            },
            entry.label.clone().unwrap_or_default(),
        ]
    };
    let columns = [
        ("Build", Align::Right),
        ("Started", Align::Left),
        ("Time", Align::Right),
        ("Outcome", Align::Left),
        ("Samples", Align::Right),
        ("Tasks", Align::Left),
        ("Label", Align::Left),
    ];
    terminal::table(
        out,
        &columns,
        &listing.builds.iter().map(row).collect::<Vec<_>>(),
    )
}
