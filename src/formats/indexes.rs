//! `.summary`, `.sources` and `.inputs`: one JSON object each, written beside a daemon's timeline.

use super::operation::OperationRecord;
use super::reasons;
use crate::model::operation::{Operation, OperationKind, Traffic};
use crate::model::sources::Sources;
use crate::model::summary::Summary;
use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    content: T,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct SummaryRecord {
    /// Each starts at time 0.
    tasks: Vec<OperationRecord>,
    cache_miss_reason: Option<String>,
    applied_scripts: BTreeSet<String>,
    compiled_scripts: BTreeSet<String>,
    plugin_jars: BTreeSet<String>,
    traffic: BTreeMap<Traffic, u32>,
}

/// Which of the stored fingerprints are a recording's.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct InputsIndex {
    pub places: BTreeMap<String, String>,
    /// The id of each task's part.
    pub tasks: BTreeMap<String, String>,
    /// Those ids, and the ids of all parts that they refer to.
    pub parts: Vec<String>,
}

pub fn write_inputs(index: &InputsIndex, out: &mut dyn Write) -> Result<()> {
    write(index, out)
}

pub fn read_inputs(bytes: impl Read) -> Result<InputsIndex> {
    read(bytes)
}

pub fn write_sources(sources: &Sources, out: &mut dyn Write) -> Result<()> {
    write(sources, out)
}

pub fn read_sources(bytes: impl Read) -> Result<Sources> {
    read(bytes)
}

pub fn write_summary(summary: Summary, out: &mut dyn Write) -> Result<()> {
    let task = |(task, wall_ms): (_, u64)| {
        let (kind, end_ms) = (OperationKind::Task(task), wall_ms as i64);
        OperationRecord::from(&Operation {
            kind,
            end_ms,
            ..Operation::default()
        })
    };
    let record = SummaryRecord {
        tasks: summary.tasks.into_iter().map(task).collect(),
        cache_miss_reason: summary.cache_miss.map(|miss| miss.message),
        applied_scripts: summary.applied_scripts,
        compiled_scripts: summary.compiled_scripts,
        plugin_jars: summary.plugin_jars,
        traffic: summary.traffic,
    };
    write(record, out)
}

pub fn read_summary(bytes: impl Read) -> Result<Summary> {
    let record: SummaryRecord = read(bytes)?;
    let tasks = record.tasks.into_iter().map(Operation::from);
    Ok(Summary {
        tasks: tasks
            .filter_map(|one| Some((one.task()?.clone(), one.wall_ms())))
            .collect(),
        cache_miss: record.cache_miss_reason.as_deref().map(reasons::cache_miss),
        applied_scripts: record.applied_scripts,
        compiled_scripts: record.compiled_scripts,
        plugin_jars: record.plugin_jars,
        traffic: record.traffic,
    })
}

fn write(content: impl Serialize, out: &mut dyn Write) -> Result<()> {
    serde_json::to_writer(
        &mut *out,
        &Versioned {
            format: FORMAT,
            content,
        },
    )?;
    Ok(writeln!(out)?)
}

fn read<T: DeserializeOwned>(bytes: impl Read) -> Result<T> {
    let mut json = Vec::with_capacity(8192);
    bytes.take(MAX_BYTES).read_to_end(&mut json)?;
    let Versioned { format, content } =
        serde_json::from_slice(&json).context("it is cut or damaged")?;
    ensure!(
        format <= FORMAT,
        "it has format {format}; upgrade gprof to read it"
    );
    Ok(content)
}
