//! The zip file that `gprof share` writes: an index, then each process's files.

use super::unpack::SHARED_INDEX as INDEX;
use super::{collapsed, details, samples, timeline};
use crate::model::details::{BuildKind, Outcome, Role};
use crate::model::recorded::{Recorded, RecordedProcess};
use crate::model::sources::Sources;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufReader, BufWriter, Cursor, Read, Seek, Write};
use std::path::Path;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const FORMAT: u32 = 1;
const FINGERPRINTS: &str = "fingerprints.json";
/// Where a zip file has the name of its first entry.
const FIRST_NAME: usize = 30;
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
const TOO_LARGE: &str = "it unpacks to more than 1 GiB";

#[derive(Serialize, Deserialize)]
struct Index {
    format: u32,
    build: Option<u32>,
    kind: BuildKind,
    outcome: Outcome,
    span_ms: Option<(i64, i64)>,
    wall_ms: Option<u64>,
    processes: Vec<Role>,
    /// The paths of the build logic's files, and the file of each class that they declare.
    files: Vec<String>,
    classes: BTreeMap<String, String>,
    #[serde(default)]
    namesakes: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    test_roots: BTreeSet<String>,
    /// Files of the recording were missing or damaged when it was shared.
    #[serde(default)]
    partial: bool,
}

fn entry(at: usize, role: Role, extension: &str) -> String {
    format!("{at}-{role}.{extension}")
}

/// Writes no source text. The collapsed stacks are for readers who have no gprof.
pub fn write(out: &mut dyn Write, recorded: &Recorded, partial: bool) -> Result<()> {
    let index = Index {
        format: FORMAT,
        build: recorded.number,
        kind: recorded.kind,
        outcome: recorded.outcome,
        span_ms: recorded.span_ms,
        wall_ms: recorded.wall_ms,
        processes: recorded
            .processes
            .iter()
            .map(|process| process.role)
            .collect(),
        files: recorded.sources.files.keys().cloned().collect(),
        classes: recorded.sources.classes.clone(),
        namesakes: recorded.sources.namesakes.clone(),
        test_roots: recorded.sources.test_roots.clone(),
        partial,
    };
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, write: &dyn Fn(&mut dyn Write) -> Result<()>| -> Result<()> {
        zip.start_file(
            name,
            SimpleFileOptions::default().compression_level(Some(3)),
        )?;
        let mut out = BufWriter::with_capacity(1 << 16, &mut zip);
        write(&mut out)?;
        Ok(out.flush()?)
    };
    add(INDEX, &|out| Ok(serde_json::to_writer_pretty(out, &index)?))?;
    if let Some(fingerprints) = &recorded.fingerprints {
        add(FINGERPRINTS, &|out| {
            Ok(serde_json::to_writer(out, fingerprints)?)
        })?;
    }
    for (at, process) in recorded.processes.iter().enumerate() {
        let (name, profile) = (
            |extension| entry(at, process.role, extension),
            &process.profile,
        );
        let text = details::write(process.role, &process.details);
        add(&name("details"), &|out| Ok(out.write_all(text.as_bytes())?))?;
        add(&name("timeline"), &|out| {
            Ok(timeline::write(&process.timeline, out)?)
        })?;
        add(&name("samples"), &|out| samples::write(out, profile))?;
        if let Some(kind) = profile.default_kind() {
            add(&name("collapsed"), &|out| {
                Ok(collapsed::write(out, profile, kind)?)
            })?;
        }
    }
    Ok(out.write_all(&zip.finish()?.into_inner())?)
}

/// Also true of one that is cut short, or was unpacked and zipped again.
pub fn is_archive(path: &Path) -> bool {
    let Some(Ok(mut file)) = path.is_file().then(|| File::open(path)) else {
        return false;
    };
    let mut start = [0; FIRST_NAME + INDEX.len()];
    file.read_exact(&mut start).is_ok()
        && start.starts_with(b"PK")
        && (start.ends_with(INDEX.as_bytes())
            || ZipArchive::new(file).is_ok_and(|zip| zip.index_for_name(INDEX).is_some()))
}

pub fn read(path: &Path) -> Result<Recorded> {
    let read = || Reader::new(BufReader::new(File::open(path)?))?.recorded(path);
    read().with_context(|| {
        format!(
            "can't read the archive {}; write it again with `gprof share`",
            path.display()
        )
    })
}

struct Reader<R> {
    zip: ZipArchive<R>,
    room: u64,
}

impl<R: Read + Seek> Reader<R> {
    fn new(file: R) -> Result<Self> {
        let zip = ZipArchive::new(file).context("it is cut or damaged")?;
        Ok(Self {
            zip,
            room: MAX_UNPACKED_BYTES,
        })
    }

    fn entry<T>(&mut self, name: &str, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let damaged = || format!("{name} is missing or damaged");
        let entry = self.zip.by_name(name).with_context(damaged)?;
        let (size, mut bytes) = (entry.size(), Vec::new());
        self.room = self.room.checked_sub(size).context(TOO_LARGE)?;
        // One byte more, so that the reader reaches the end and checks the sum.
        entry
            .take(size + 1)
            .read_to_end(&mut bytes)
            .with_context(damaged)?;
        ensure!(bytes.len() as u64 == size, damaged());
        parse(&bytes).with_context(damaged)
    }

    fn recorded(mut self, path: &Path) -> Result<Recorded> {
        let index: serde_json::Value =
            self.entry(INDEX, |bytes| Ok(serde_json::from_slice(bytes)?))?;
        let format = index["format"].as_u64().unwrap_or(0);
        ensure!(
            format <= FORMAT.into(),
            "it has format {format}; upgrade gprof to read it"
        );
        let index = Index::deserialize(index).with_context(|| format!("{INDEX} is damaged"))?;
        ensure!(!index.processes.is_empty(), "it holds no process");
        let mut processes = Vec::new();
        for (at, role) in index.processes.into_iter().enumerate() {
            let details = self.entry(&entry(at, role, "details"), |bytes| details::read(bytes))?;
            let (timeline, _) =
                self.entry(&entry(at, role, "timeline"), |bytes| timeline::read(bytes))?;
            let profile = self.entry(&entry(at, role, "samples"), samples::read)?;
            processes.push(RecordedProcess::new(role, details, profile, timeline));
        }
        let fingerprints = (self.zip.index_for_name(FINGERPRINTS))
            .map(|_| self.entry(FINGERPRINTS, |bytes| Ok(serde_json::from_slice(bytes)?)))
            .transpose()?;
        // An archive of the first release has no such mark, but a cut timeline still shows.
        let is_cut = |one: &RecordedProcess| one.details.format.is_some() && !one.timeline.complete;
        let has_no_leader = !matches!(processes[0].role, Role::Daemon | Role::Ide);
        let damage = (index.partial || has_no_leader || processes.iter().any(is_cut))
            .then(|| format!("{} was made from a damaged recording", path.display()));
        Ok(Recorded {
            number: index.build,
            kind: index.kind,
            outcome: index.outcome,
            span_ms: index
                .span_ms
                .filter(|(start, end)| 0 <= *start && start <= end),
            wall_ms: index.wall_ms,
            processes,
            earlier: Vec::new(),
            fingerprints,
            baselines: Vec::new(),
            is_shared: true,
            sources: Sources {
                files: index
                    .files
                    .into_iter()
                    .map(|path| (path, Default::default()))
                    .collect(),
                classes: index.classes,
                namesakes: index.namesakes,
                test_roots: index.test_roots,
                ..Sources::default()
            },
            warnings: Vec::from_iter(damage),
        })
    }
}
