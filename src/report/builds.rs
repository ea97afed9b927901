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
    pub wall_ms: u64,
    pub started: Option<Timestamp>,
    pub label: Option<String>,
    pub tasks: Vec<String>,
    pub backend: Option<Backend>,
    pub size_bytes: u64,
    pub processes: Vec<Process>,
}

#[derive(Serialize)]
pub struct Process {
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
            terminal::duration(entry.wall_ms as f64),
            entry.outcome.to_string(),
            samples
                .map(|n| {
                    if n == 0 {
                        "empty".into()
                    } else {
                        terminal::count(n)
                    }
                })
                .unwrap_or_default(),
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
