//! Chunks: their headers, their events, and taking them one by one from a stream.

use super::cursor::Cursor;
use super::metadata::Metadata;
use crate::formats::Warning;
use crate::formats::unpack::{self, Input};
use anyhow::{Result, bail, ensure};
use std::io::{self, Read, Seek, SeekFrom};

pub const MAGIC: &[u8] = b"FLR\0";
pub const HEADER_BYTES: usize = 68;
/// The JDK starts a new chunk at 12 MB and async-profiler at 100 MB.
const MAX_CHUNK_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub struct Header {
    pub size: usize,
    pub last_checkpoint: usize,
    metadata: usize,
    pub start_ns: i64,
    pub duration_ns: i64,
    start_ticks: i64,
    ticks_per_second: i64,
    finished: bool,
}

impl Header {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(
            MAGIC.starts_with(&bytes[..bytes.len().min(4)]),
            "something other than a JFR chunk follows"
        );
        ensure!(bytes.len() >= HEADER_BYTES, "the recording is cut short");
        let number = |at: usize, size: usize| {
            let digits = bytes[at..at + size].iter();
            digits.fold(0, |value, &byte| value << 8 | u64::from(byte))
        };
        match (number(4, 2), number(6, 2)) {
            (1 | 2, _) => {}
            (0, minor) => bail!(
                "it is in JFR format 0.{minor}, from Oracle JDK 7 or 8, which gprof can't read; \
                 record with OpenJDK 8u262 or later, or with async-profiler"
            ),
            (major, minor) => bail!("it is in JFR format {major}.{minor}, which gprof can't read"),
        }
        let (size, checkpoint, metadata) = (number(8, 8), number(16, 8), number(24, 8));
        ensure!(
            checkpoint != 0 && metadata != 0,
            "the profiler was not stopped, so its last chunk has no stacks or names"
        );
        ensure!(
            size <= MAX_CHUNK_BYTES,
            "a chunk claims {size} bytes, more than the limit of 1 GiB"
        );
        let body = HEADER_BYTES as u64..size;
        ensure!(
            body.contains(&checkpoint) && body.contains(&metadata) && number(56, 8) as i64 > 0,
            "a chunk's header is damaged"
        );
        ensure!(
            bytes[67] & 1 == 1,
            "it was recorded without compressed integers, which gprof can't read"
        );
        Ok(Self {
            size: size as usize,
            last_checkpoint: checkpoint as usize,
            metadata: metadata as usize,
            start_ns: number(32, 8) as i64,
            duration_ns: number(40, 8) as i64,
            start_ticks: number(48, 8) as i64,
            ticks_per_second: number(56, 8) as i64,
            finished: bytes[64] == 0,
        })
    }

    pub fn nanos(&self, ticks: i64) -> i64 {
        if self.ticks_per_second == 1_000_000_000 {
            return ticks;
        }
        let nanos = i128::from(ticks) * 1_000_000_000 / i128::from(self.ticks_per_second);
        nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    pub fn epoch_ns(&self, ticks: i64) -> i64 {
        let since_start = self.nanos(ticks.wrapping_sub(self.start_ticks));
        self.start_ns.saturating_add(since_start)
    }

    pub fn read_metadata(&self, bytes: &[u8]) -> Result<Metadata> {
        let event = Event::at(bytes, self.metadata)?;
        ensure!(event.type_id == 0, "its metadata is missing");
        Metadata::parse(event.fields)
    }
}

/// Whether the file is one or more whole chunks, going by their headers alone.
pub fn ends_with_a_chunk(file: &mut (impl Read + Seek)) -> io::Result<bool> {
    let (length, mut at, mut header) = (file.seek(SeekFrom::End(0))?, 0, [0; HEADER_BYTES]);
    while at + HEADER_BYTES as u64 <= length {
        file.seek(SeekFrom::Start(at))?;
        file.read_exact(&mut header)?;
        match Header::parse(&header) {
            Ok(header) => at += header.size as u64,
            Err(_) => return Ok(false),
        }
    }
    Ok(at > 0 && at == length)
}

pub struct Event<'a> {
    pub type_id: u64,
    /// Where the type id starts, after the size.
    pub body: usize,
    pub end: usize,
    /// At the first field, and bounded by the event's end.
    pub fields: Cursor<'a>,
}

impl<'a> Event<'a> {
    #[inline]
    pub fn at(bytes: &'a [u8], start: usize) -> Result<Self> {
        let mut cursor = Cursor::new(bytes, start);
        let end = start.saturating_add(cursor.varint() as usize);
        let body = cursor.at;
        let type_id = cursor.varint();
        ensure!(
            cursor.at <= end && end <= bytes.len(),
            "the event at its byte {start} has an impossible size"
        );
        Ok(Self {
            type_id,
            body,
            end,
            fields: Cursor::new(&bytes[..end], cursor.at),
        })
    }
}

pub fn for_each_event<'a>(
    chunk: &'a [u8],
    mut visit: impl FnMut(Event<'a>) -> Result<()>,
) -> Result<()> {
    let mut at = HEADER_BYTES;
    while at < chunk.len() {
        let event = Event::at(chunk, at)?;
        at = event.end;
        visit(event)?;
    }
    Ok(())
}

/// A chunk whose bytes are in a buffer.
pub struct Chunk {
    pub offset: u64,
    pub header: Header,
    pub metadata: Metadata,
}

pub struct Chunks<'a> {
    input: Input<'a>,
    offset: u64,
    count: usize,
    pub warnings: Vec<Warning>,
}

impl<'a> Chunks<'a> {
    pub fn new(input: Input<'a>) -> Self {
        Self {
            input,
            offset: 0,
            count: 0,
            warnings: Vec::new(),
        }
    }

    /// Fills the buffer with the next chunk that is whole. Don't call it again after `None`.
    pub fn next(&mut self, buffer: &mut Vec<u8>) -> Result<Option<Chunk>> {
        loop {
            let offset = self.offset;
            buffer.clear();
            let complete = self.fill(buffer, HEADER_BYTES)?;
            if buffer.is_empty() && complete && offset > 0 {
                return Ok(None);
            }
            let header = match Header::parse(buffer) {
                Ok(header) => header,
                Err(cause) => return self.stop(cause.to_string()),
            };
            self.fill(buffer, header.size)?;
            if buffer.len() < header.size {
                return self.stop("the recording is cut short".into());
            }
            self.offset += header.size as u64;
            self.count += 1;
            if !header.finished {
                self.warnings.push(Warning::Unfinished { offset });
            }
            match header.read_metadata(buffer) {
                Ok(metadata) => {
                    return Ok(Some(Chunk {
                        offset,
                        header,
                        metadata,
                    }));
                }
                Err(cause) => self.warnings.push(damaged(offset, cause)),
            }
        }
    }

    /// False if compressed data broke off. The buffer grows only as bytes really arrive.
    fn fill(&mut self, buffer: &mut Vec<u8>, size: usize) -> Result<bool> {
        let wanted = size - buffer.len();
        buffer.reserve(wanted.min(16 << 20));
        match self.input.take(wanted as u64).read_to_end(buffer) {
            Err(error) if unpack::is_damage(&error) => Ok(false),
            result => Ok(result.map(|_| true)?),
        }
    }

    fn stop(&mut self, cause: String) -> Result<Option<Chunk>> {
        let offset = self.offset;
        ensure!(offset > 0, cause);
        self.warnings.push(Warning::Cut { offset, cause });
        Ok(None)
    }

    /// The warnings in the order of the file, or an error if no chunk could be read.
    pub fn finish(mut self) -> Result<Vec<Warning>> {
        self.warnings.sort_by_key(|warning| match warning {
            Warning::Unfinished { offset } | Warning::DamagedChunk { offset, .. } => *offset,
            _ => u64::MAX,
        });
        let causes = self.warnings.iter().filter_map(|warning| match warning {
            Warning::DamagedChunk { cause, .. } => Some(cause),
            _ => None,
        });
        match causes.collect::<Vec<_>>() {
            causes if causes.len() < self.count || causes.is_empty() => Ok(self.warnings),
            causes => bail!("the recording's first chunk is damaged: {}", causes[0]),
        }
    }
}

pub fn damaged(offset: u64, cause: anyhow::Error) -> Warning {
    let cause = cause.to_string();
    Warning::DamagedChunk { offset, cause }
}
