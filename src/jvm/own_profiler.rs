//! Signs that a JVM uses a profiler of its own, which gprof's would disturb.
//!
//! async-profiler runs one session at a time, and two copies of it can crash a JVM. Flight
//! Recorder gives every recording the events that any of them asks for.

use super::{Jvm, async_profiler};
use crate::platform::{files, process::OsProcess};
use memchr::memmem;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The JVM runs unrecorded while its class path is searched, so the search is cut off.
const SEARCH_LIMIT: Duration = Duration::from_secs(2);
/// By itself, Flight Recorder ends a chunk only once it is larger than this.
const SMALLEST_FULL_CHUNK: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tool {
    AsyncProfiler,
    FlightRecorder,
}

impl Tool {
    /// What the name of a jar's entry, or a class that uses the tool, contains.
    fn markers(self) -> &'static [&'static str] {
        match self {
            Self::AsyncProfiler => &[
                "one/profiler/AsyncProfiler",
                "one.profiler.AsyncProfiler",
                "libasyncProfiler",
            ],
            Self::FlightRecorder => &[
                "jdk/jfr/Recording",
                "jdk/jfr/consumer/RecordingStream",
                "jdk/management/jfr/FlightRecorderMXBean",
                "org/moditect/jfrunit",
            ],
        }
    }

    fn is_named_in(self, bytes: &[u8]) -> bool {
        let found = |marker: &&str| memmem::find(bytes, marker.as_bytes()).is_some();
        self.markers().iter().any(found)
    }
}

/// Why this JVM may use `tool` itself. `library` is the async-profiler that gprof loads.
pub fn expected(jvm: &Jvm, tool: Tool, library: Option<&Path>) -> Option<String> {
    let process = jvm.process;
    let options = [process.command_line(), process.options_from_environment()].concat();
    let in_use = match tool {
        Tool::AsyncProfiler => {
            let is_agent = |o: &String| o.contains("-agent") && o.contains("asyncProfiler");
            options.iter().any(is_agent) || has_other_library(process, library)
        }
        Tool::FlightRecorder => {
            let is_option = |o: &String| o.contains("-XX:StartFlightRecording");
            options.iter().any(is_option) || has_running_recording(jvm)
        }
    };
    if in_use {
        return Some("it has a profiler of its own".into());
    }
    let deadline = Instant::now() + SEARCH_LIMIT;
    let mut class_path = jvm.class_path().unwrap_or_default().into_iter();
    let entry = class_path.find(|entry| uses(entry, tool, deadline))?;
    let name = entry.file_name().unwrap_or_default().display();
    Some(format!("it may profile itself with the code in `{name}`"))
}

/// Whether a JVM that gprof records with `library` has since loaded async-profiler or its API.
pub fn loaded_async_profiler(process: OsProcess, library: Option<&Path>) -> bool {
    let deadline = Instant::now() + SEARCH_LIMIT;
    let is_api = |file: &PathBuf| {
        file.extension().is_some_and(|extension| extension == "jar")
            && uses(file, Tool::AsyncProfiler, deadline)
    };
    has_other_library(process, library) || process.open_files().any(|file| is_api(&file))
}

/// Whether another Flight Recorder recording began or ended during this one. Either ends a chunk early.
pub fn shared_flight_recorder(recording: &Path) -> bool {
    let first_chunk = || {
        let (mut file, mut size) = (File::open(recording).ok()?, [0; 8]);
        file.seek(SeekFrom::Start(8)).ok()?;
        file.read_exact(&mut size).ok()?;
        Some((u64::from_be_bytes(size), file.metadata().ok()?.len()))
    };
    first_chunk().is_some_and(|(size, whole)| size < whole.min(SMALLEST_FULL_CHUNK))
}

/// Asking sets Flight Recorder up, which fixes its stack depth, so only a JVM with its threads is asked.
fn has_running_recording(jvm: &Jvm) -> bool {
    let threads = jvm.thread_names().unwrap_or_default();
    threads.iter().any(|name| name.starts_with("JFR "))
        && (jvm.jcmd("JFR.check")).is_ok_and(|list| list.contains("(running)"))
}

fn has_other_library(process: OsProcess, library: Option<&Path>) -> bool {
    let mut copies = async_profiler::copies_in(process);
    copies.any(|copy| Some(&*copy) != library)
}

/// Test JVMs of one build share most of their class path, so answers are kept.
fn uses(entry: &Path, tool: Tool, deadline: Instant) -> bool {
    static KNOWN: LazyLock<Mutex<HashMap<(PathBuf, Tool), bool>>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let key = (entry.to_owned(), tool);
    if !known.contains_key(&key) && Instant::now() < deadline {
        let found = match entry.is_dir() {
            true => classes_use(entry, tool, deadline),
            false => jar_holds(entry, tool).unwrap_or(false),
        };
        known.insert(key.clone(), found);
    }
    known.get(&key) == Some(&true)
}

fn classes_use(folder: &Path, tool: Tool, deadline: Instant) -> bool {
    let mut in_time = files::entries(folder).take_while(|_| Instant::now() < deadline);
    in_time.any(|entry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => classes_use(&entry.path(), tool, deadline),
        Ok(kind) if kind.is_file() && entry.file_name().to_string_lossy().ends_with(".class") => {
            fs::read(entry.path()).is_ok_and(|class| tool.is_named_in(&class))
        }
        _ => false,
    })
}

/// Reads only the jar's central directory, which has the entries' names.
fn jar_holds(jar: &Path, tool: Tool) -> Option<bool> {
    let mut file = File::open(Some(jar).filter(|jar| jar.is_file())?).ok()?;
    let length = file.metadata().ok()?.len();
    let mut tail = |size: u64| {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(length.saturating_sub(size)))
            .ok()?;
        file.read_to_end(&mut bytes).ok().map(|_| bytes)
    };
    let last = tail(1024)?;
    let record = &last[memmem::rfind(&last, b"PK\x05\x06")?..];
    let size = u32::from_le_bytes(record.get(12..16)?.try_into().ok()?);
    Some(tool.is_named_in(&tail(u64::from(size) + record.len() as u64)?))
}
