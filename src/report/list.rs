//! The list of recorded builds.

use super::page::{Page, Table};
use super::terminal;
use crate::model::details::{Backend, BuildKind, Outcome, Role};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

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

pub fn page(listing: &Listing) -> Page {
    let started = |entry: &Entry| {
        let local = entry.started?.to_zoned_datetime(TimeZone::system());
        Some(local.strftime("%F %R").to_string())
    };
    let samples = |entry: &Entry| match entry.processes.iter().map(|one| one.samples).sum() {
        _ if !entry.damage.is_empty() => "damaged".into(),
        Some(0) => "empty".into(),
        samples => Option::map(samples, terminal::count).unwrap_or_default(),
    };
    let time = |entry: &Entry| Some(terminal::duration(entry.wall_ms? as f64));
    let table = Table::of(&listing.builds)
        .right("Build", |entry| entry.build)
        .left("Started", |entry| started(entry).unwrap_or_default())
        .right("Time", |entry| time(entry).unwrap_or_default())
        .left("Outcome", |entry| entry.outcome)
        .right("Samples", samples)
        .left("Tasks", |entry| match entry.kind {
            BuildKind::Sync => "(sync)".into(),
            BuildKind::Build => entry.tasks.join(" "),
        })
        .left("Label", |entry| entry.label.as_deref().unwrap_or_default());
    Page {
        title: "Recorded builds",
        blocks: Vec::from_iter(table.block()),
    }
}
