//! Diagnostics: on stderr for a command, and in a capped file for a hook, which has no terminal.

use super::output::note;
use crate::capture::runtime;
use aho_corasick::{AhoCorasick, MatchKind};
use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const VARIABLE: &str = "GPROF_LOG";
/// A full log becomes the old one, so the two files hold twice this at most.
const LARGEST_LOG: u64 = 128 << 10;
/// Shorter values, such as `true` or `1`, hold no secret and occur in any text.
const SHORTEST_MASKED: usize = 6;

/// `verbosity` counts `-v` flags, which outrank the variable.
pub fn start(verbosity: u8, is_hook: bool) {
    let configured = env::var(VARIABLE).ok().filter(|text| !text.is_empty());
    let parsed = configured.map(|text| text.parse::<Targets>());
    if !is_hook && matches!(parsed, Some(Err(_))) {
        note(format_args!(
            "{VARIABLE} is ignored: use a level, as debug or gprof::jvm=trace"
        ));
    }
    let level = |level| Targets::new().with_default(level);
    let filter = match (verbosity, parsed) {
        (0, Some(Ok(targets))) => targets,
        (0, _) if !is_hook => return,
        (0 | 1, _) => level(LevelFilter::INFO),
        (2, _) => level(LevelFilter::DEBUG),
        _ => level(LevelFilter::TRACE),
    };
    let Some(log) = Log::new(is_hook) else { return };
    let lines = tracing_subscriber::fmt::layer().with_writer(Mutex::new(log));
    let lines = lines.log_internal_errors(false).with_filter(filter);
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines));
    if is_hook {
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    }
}

/// Writes lines with each environment variable's name in the place of its value.
struct Log {
    is_hook: bool,
    values: AhoCorasick,
    names: Vec<String>,
}

impl Log {
    fn new(is_hook: bool) -> Option<Self> {
        let (mut values, mut names) = (Vec::new(), Vec::new());
        for (name, value) in env::vars_os().filter(|(name, _)| name != VARIABLE) {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            // An error can quote one word of a setting.
            let words = value
                .split([' ', '='])
                .filter(|_| name.starts_with("GPROF_"));
            for text in words
                .chain([&*value])
                .filter(|text| text.len() >= SHORTEST_MASKED)
            {
                values.push(text.to_owned());
                names.push(format!("${name}"));
            }
        }
        let mut builder = AhoCorasick::builder();
        // The other kinds take milliseconds to build, and a build is waiting for its hook.
        builder.kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA));
        let values = builder
            .match_kind(MatchKind::LeftmostLongest)
            .build(values)
            .ok()?;
        Some(Self {
            is_hook,
            values,
            names,
        })
    }
}

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let masked = self.values.replace_all_bytes(line, &self.names);
        match self.is_hook {
            true => append(&runtime::hook_log().map_err(io::Error::other)?, &masked)?,
            false => super::output::tell(masked),
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Opens the file for each line, because several hooks share it and any of them may rotate it.
fn append(log: &Path, line: &[u8]) -> io::Result<()> {
    let line = [format!("[{}] ", std::process::id()).as_bytes(), line].concat();
    if log
        .metadata()
        .is_ok_and(|file| file.len() + line.len() as u64 > LARGEST_LOG)
    {
        fs::rename(log, log.with_extension("old.log"))?;
    }
    File::options()
        .append(true)
        .create(true)
        .open(log)?
        .write_all(&line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_is_rotated_and_keeps_the_latest_line() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("hook.log");
        for number in 0..1000 {
            append(&log, format!("{number:>500}\n").as_bytes()).unwrap();
        }
        let files = fs::read_dir(&folder).unwrap();
        let sizes: Vec<_> = files
            .map(|file| file.unwrap().metadata().unwrap().len())
            .collect();
        assert!(
            sizes.len() == 2 && sizes.iter().all(|&size| size <= LARGEST_LOG),
            "{sizes:?}"
        );
        assert!(fs::read_to_string(log).unwrap().ends_with(" 999\n"));
    }
}
