//! ART's logs and traces, read into the model's GC events.

mod atrace;
mod layout;
mod logcat;
mod perfetto;
mod slices;
mod studio;
mod time_order;
mod words;

use super::lines;
use crate::formats::text;
use crate::model::gc::GcLog;
use anyhow::{Context, Result, ensure};
use flate2::read::ZlibDecoder;
use memchr::memmem;
use std::io::{self, Cursor, ErrorKind, Read};

/// How much of a file is looked at to tell its format.
const HEAD: u64 = 64 << 10;
const CUT: &str = "The file is cut short or damaged; what comes before that is read.";
const LOST_EVENTS: &str =
    "The kernel lost events, so some times may be wrong. Record with a larger buffer.";

/// Reads logcat, atrace text (plain, compressed or in a systrace page) or a Perfetto trace.
pub fn read(input: impl Read) -> Result<GcLog> {
    let mut cut = false;
    let mut log = read_any(UntilCut {
        input,
        cut: &mut cut,
    })?;
    log.notes.extend(cut.then(|| CUT.to_owned()));
    Ok(log)
}

fn read_any(mut input: impl Read) -> Result<GcLog> {
    let head = read_head(&mut input)?;
    ensure!(!head.is_empty(), "it is empty");
    if perfetto::starts(&head) {
        return perfetto::read(Cursor::new(head).chain(input));
    }
    let Some((line_end, start)) = compressed_trace(&head) else {
        return read_text(Cursor::new(head).chain(input));
    };
    let packed = (&head[start..]).chain(input);
    let packed: Box<dyn Read> = match line_end {
        b"\n" => Box::new(packed),
        _ => Box::new(Cursor::new(with_plain_line_ends(packed, line_end)?)),
    };
    let mut cut = false;
    let unpacked = UntilCut {
        input: ZlibDecoder::new(packed),
        cut: &mut cut,
    };
    let mut log = atrace::read(unpacked, false).context("in the compressed trace")?;
    log.notes.extend(cut.then(|| CUT.to_owned()));
    Ok(log)
}

fn read_text(input: impl Read) -> Result<GcLog> {
    let mut input = text::decoded(input);
    let head = read_head(&mut input)?;
    let has = |word: &str| memmem::find(&head, word.as_bytes()).is_some();
    let first_line = lines::of(&head)
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let is_page = first_line.starts_with(b"<!doctype html") || first_line.starts_with(b"<html");
    let input = (&head[..]).chain(input);
    if first_line.starts_with(b"{") && has(studio::KEY) {
        return studio::read(input);
    }
    match is_page
        || ["# tracer:", atrace::MARKER, " sched_switch: "]
            .into_iter()
            .any(has)
    {
        true => atrace::read(input, is_page),
        false => logcat::read(input),
    }
}

fn read_head(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    input.take(HEAD).read_to_end(&mut head)?;
    Ok(head)
}

/// `atrace -z` writes `TRACE:`, a line end and zlib. Gives that line end and what follows it.
fn compressed_trace(head: &[u8]) -> Option<(&[u8], usize)> {
    let title_end = memmem::find(head, b"TRACE:")? + "TRACE:".len();
    let rest = &head[title_end..];
    let line_end = [&b"\n"[..], b"\r\n", b"\r\r\n"]
        .into_iter()
        .find(|end| rest.starts_with(end))?;
    let is_zlib = matches!(
        rest[line_end.len()..],
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..]
    );
    is_zlib.then_some((line_end, title_end + line_end.len()))
}

/// An old `adb shell` rewrites every LF, in compressed data too.
fn with_plain_line_ends(packed: impl Read, line_end: &[u8]) -> Result<Vec<u8>> {
    const LIMIT: u64 = 64 << 20;
    let mut bytes = Vec::new();
    packed.take(LIMIT).read_to_end(&mut bytes)?;
    ensure!(
        (bytes.len() as u64) < LIMIT,
        "adb rewrote the line ends of this large trace; fetch it with `adb pull`"
    );
    let (mut plain, mut start) = (Vec::new(), 0);
    for end in memmem::find_iter(&bytes, line_end) {
        plain.extend_from_slice(&bytes[start..end]);
        start = end + line_end.len() - 1;
    }
    plain.extend_from_slice(&bytes[start..]);
    Ok(plain)
}

/// Ends quietly where compressed data does, so that a cut file still gives its start.
struct UntilCut<'a, R> {
    input: R,
    cut: &'a mut bool,
}

impl<R: Read> Read for UntilCut<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.input.read(buffer) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                *self.cut = true;
                Ok(0)
            }
            result => result,
        }
    }
}
