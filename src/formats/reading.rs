//! The one way to read a profile, whatever its format.

use super::{collapsed, jfr, unpack};
use crate::model::{Kind, Profile};
use anyhow::{Context, Result};
use std::fmt;
use std::io::Read;
use std::path::Path;

/// The most frames that one stack may have. Profilers stop at 2,048 unless told otherwise.
pub const MAX_STACK_DEPTH: usize = 65_536;

/// What to keep beyond methods and totals. Each costs time and memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Each sample with its time, rather than one sum for each thread and stack.
    pub times: bool,
    /// Each JFR frame's descriptor, line, bytecode index and type. Collapsed files keep theirs.
    pub positions: bool,
}

impl ReadOptions {
    pub const EVERYTHING: Self = Self {
        times: true,
        positions: true,
    };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Jfr,
    /// Its numbers are read as CPU samples of unknown interval: see [`Profile::interpret_as`].
    Collapsed,
}

pub struct Reading {
    pub profile: Profile,
    pub source: Source,
    pub warnings: Vec<Warning>,
}

/// Something that the user should know about a file that could be read. Print it after the
/// file's name and a colon.
#[derive(Clone, Debug, PartialEq)]
pub enum Warning {
    /// Nothing from this offset in the unpacked recording on could be read.
    Cut {
        offset: u64,
        cause: String,
    },
    /// The chunk was still being written, and is read as far as it was flushed.
    Unfinished {
        offset: u64,
    },
    DamagedChunk {
        offset: u64,
        cause: String,
    },
    BadLine {
        line: u64,
        cause: &'static str,
    },
    MoreBadLines(u64),
    RoundedCounts,
    IntervalsVary {
        kind: Kind,
        interval_ns: u64,
    },
}

impl Warning {
    /// Whether samples are lost, rather than only less exact.
    pub fn is_damage(&self) -> bool {
        !matches!(self, Self::RoundedCounts | Self::IntervalsVary { .. })
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cut { offset, cause } => {
                write!(f, "{cause}; only what comes before byte {offset} is read")
            }
            Self::Unfinished { offset } => write!(
                f,
                "the chunk at byte {offset} is unfinished; it is read as far as the JVM flushed it"
            ),
            Self::DamagedChunk { offset, cause } => {
                write!(
                    f,
                    "the chunk at byte {offset} is damaged and left out: {cause}"
                )
            }
            Self::BadLine { line, cause } => write!(f, "line {line} is left out: {cause}"),
            Self::MoreBadLines(count) => write!(f, "more bad lines are left out: {count}"),
            Self::RoundedCounts => write!(f, "counts with fractions are rounded"),
            Self::IntervalsVary { kind, interval_ns } => write!(
                f,
                "{kind} samples were taken at several intervals; counts are rescaled to {} ms",
                *interval_ns as f64 / 1e6
            ),
        }
    }
}

/// Reads JFR or collapsed stacks, plain or in gzip, zip or lz4. `-` is standard input.
pub fn read(path: &Path, options: ReadOptions) -> Result<Reading> {
    unpack::open(path, |input| read_unpacked(input, options))
        .with_context(|| format!("can't read {}", unpack::name(path)))
}

/// As [`read`], for bytes that are not in a file of their own.
pub fn read_from(input: impl Read + Send, options: ReadOptions) -> Result<Reading> {
    unpack::stream(input, |input| read_unpacked(input, options))
}

fn read_unpacked(input: unpack::Input, options: ReadOptions) -> Result<Reading> {
    let (start, mut input) = unpack::peek(input)?;
    match start.starts_with(jfr::MAGIC) {
        true => jfr::read(&mut input, options),
        false => collapsed::read(&mut input),
    }
}
