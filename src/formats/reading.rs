//! What every reader of profiles takes and gives.

use crate::model::{Kind, Profile};
use std::fmt;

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
    /// Events that are samples by their name, but of no kind that gprof reads.
    UnknownSamples {
        event: String,
        count: u64,
    },
    IntervalsVary {
        kind: Kind,
        interval_ns: u64,
    },
}

impl Warning {
    /// Whether the file is damaged, rather than only read less exactly.
    pub fn is_damage(&self) -> bool {
        !matches!(
            self,
            Self::RoundedCounts | Self::IntervalsVary { .. } | Self::UnknownSamples { .. }
        )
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
            Self::UnknownSamples { event, count } => write!(
                f,
                "gprof does not read {event} events, so {count} of them are left out"
            ),
            Self::RoundedCounts => write!(f, "counts with fractions are rounded"),
            Self::IntervalsVary { kind, interval_ns } => write!(
                f,
                "{kind} samples were taken at several intervals; counts are rescaled to {} ms",
                *interval_ns as f64 / 1e6
            ),
        }
    }
}
