use super::names;
use super::stacks::{StackParser, first_frame};
use crate::formats::reading::MAX_STACK_DEPTH;
use crate::formats::unpack::{self, Input};
use crate::formats::{Reading, Source, Warning, parallel, text};
use crate::model::{Kind, Measure, Profile, Sample, ThreadId};
use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;
use std::io::Read;

const BLOCK_BYTES: usize = 256 << 10;
const MAX_LINE_BYTES: usize = 16 << 20;
const BAD_LINES_SHOWN: usize = 5;

pub fn read(input: Input) -> Result<Reading> {
    let mut blocks = Blocks {
        input: text::decoded(input),
        rest: Vec::new(),
        lines: 0,
        bytes: 0,
        cut: false,
    };
    let parsers = parallel::fold(|block| blocks.next(block), Parser::block)?;
    let (mut profile, mut tally) = (Profile::default(), Tally::default());
    for parser in parsers {
        profile.merge(parser.profile);
        tally.add(parser.tally);
    }
    let mut warnings = tally.warnings()?;
    if blocks.cut {
        let cause = "the compressed data is cut short".to_owned();
        ensure!(profile.default_kind().is_some(), cause);
        let offset = blocks.bytes;
        warnings.push(Warning::Cut { offset, cause });
    }
    Ok(Reading {
        profile,
        source: Source::Collapsed,
        warnings,
    })
}

/// Cuts the input into blocks of whole lines.
struct Blocks<R> {
    input: R,
    /// The start of a line that the last block didn't finish.
    rest: Vec<u8>,
    lines: u64,
    bytes: u64,
    cut: bool,
}

/// How much of the buffer a block fills, and the number of its first line.
struct Block {
    length: usize,
    first_line: u64,
}

impl<R: Read> Blocks<R> {
    fn next(&mut self, buffer: &mut Vec<u8>) -> Result<Option<Block>> {
        let mut filled = self.rest.len();
        buffer.resize(
            buffer.len().max(filled + BLOCK_BYTES / 2).max(BLOCK_BYTES),
            0,
        );
        buffer[..filled].copy_from_slice(&self.rest);
        let first_line = self.lines + 1;
        let length = loop {
            let count = match self.input.read(&mut buffer[filled..]) {
                Err(error) if unpack::is_damage(&error) => {
                    self.cut = true;
                    return Ok(None);
                }
                count => count?,
            };
            let new = &buffer[filled..filled + count];
            ensure!(
                self.bytes > 0 || !new[..count.min(1024)].contains(&0),
                "it is neither a JFR recording nor collapsed stacks, but some other binary format"
            );
            filled += count;
            match memchr::memrchr(b'\n', new) {
                Some(at) => break filled - count + at + 1,
                None if count == 0 => break filled,
                None if filled > MAX_LINE_BYTES => {
                    bail!("line {first_line} is longer than the limit of 16 MiB")
                }
                None if filled == buffer.len() => buffer.resize(filled + BLOCK_BYTES, 0),
                None => {}
            }
        };
        self.rest.clear();
        self.rest.extend_from_slice(&buffer[length..filled]);
        self.lines += memchr::memchr_iter(b'\n', &buffer[..length]).count() as u64;
        self.bytes += length as u64;
        Ok((length > 0).then_some(Block { length, first_line }))
    }
}

/// How the lines went.
#[derive(Default)]
struct Tally {
    good: u64,
    /// Whether any of them has several frames: a line of other text may also end in a number.
    has_stack: bool,
    bad: u64,
    first_bad: Vec<(u64, &'static str)>,
    /// Good lines that have a second number before their count.
    two_counts: u64,
    rounded: bool,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.good += other.good;
        self.bad += other.bad;
        self.has_stack |= other.has_stack;
        self.two_counts += other.two_counts;
        self.rounded |= other.rounded;
        self.first_bad.extend(other.first_bad);
        self.first_bad.sort_unstable();
        self.first_bad.truncate(BAD_LINES_SHOWN);
    }

    fn warnings(&self) -> Result<Vec<Warning>> {
        if let Some((line, cause)) = self
            .first_bad
            .first()
            .filter(|_| self.bad > self.good || !self.has_stack)
        {
            bail!(
                "line {line}: {cause}; expected a JFR recording, or collapsed stacks such as \
                 `main;work;leaf 12`"
            );
        }
        ensure!(
            self.good < 2 || self.two_counts < self.good,
            "every line ends in two counts, as in a differential profile; give the two profiles \
             one at a time"
        );
        let bad_line = |&(line, cause)| Warning::BadLine { line, cause };
        let mut warnings: Vec<_> = self.first_bad.iter().map(bad_line).collect();
        let more = self.bad - self.first_bad.len() as u64;
        warnings.extend((more > 0).then_some(Warning::MoreBadLines(more)));
        warnings.extend(self.rounded.then_some(Warning::RoundedCounts));
        Ok(warnings)
    }
}

#[derive(Default)]
struct Parser {
    profile: Profile,
    tally: Tally,
    stacks: StackParser,
    thread_ids: HashMap<Box<[u8]>, Option<ThreadId>>,
}

impl Parser {
    fn block(&mut self, buffer: &[u8], block: Block) -> Result<()> {
        let text = &buffer[..block.length];
        let ends = memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]);
        let mut start = 0;
        let mut next_number = block.first_line;
        for end in ends {
            let number = next_number;
            next_number += u64::from(!matches!(text[end..], [b'\r', b'\r' | b'\n', ..]));
            let line = &text[start.min(end)..end];
            start = end + 1;
            // Files that were joined keep their byte order marks.
            let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line);
            let line = line.trim_ascii();
            if line.is_empty() || line == b"#" || line.starts_with(b"# ") {
                continue;
            }
            match self.split_count(line) {
                Ok((stack, count)) => self.add(stack, count, number)?,
                Err(_) if line.starts_with(b"#") => {}
                Err(cause) => {
                    self.tally.bad += 1;
                    if self.tally.first_bad.len() < BAD_LINES_SHOWN {
                        self.tally.first_bad.push((number, cause));
                    }
                }
            }
        }
        Ok(())
    }

    fn split_count<'a>(&mut self, line: &'a [u8]) -> Result<(&'a [u8], u64), &'static str> {
        const NO_COUNT: &str = "it doesn't end in a space and a count";
        let (stack, count) = last_word(line).ok_or(NO_COUNT)?;
        let count = str::from_utf8(count).map_err(|_| NO_COUNT)?;
        let count = match (count.parse::<u64>(), count) {
            (Ok(count), _) => count,
            (_, count) => match count.parse::<f64>() {
                Ok(count) if count < 0.0 => return Err("its count is negative"),
                Ok(count) if count < u64::MAX as f64 => {
                    self.tally.rounded |= count.fract() != 0.0;
                    count.round() as u64
                }
                Ok(count) if count.is_finite() => return Err("its count is too large"),
                _ => return Err(NO_COUNT),
            },
        };
        let is_number = |(_, word): (_, &[u8])| word.iter().all(u8::is_ascii_digit);
        self.tally.two_counts += u64::from(last_word(stack).is_some_and(is_number));
        self.tally.good += 1;
        self.tally.has_stack = self.tally.has_stack || stack.contains(&b';');
        Ok((stack, count))
    }

    fn add(&mut self, text: &[u8], count: u64, line: u64) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let (first, after_first) = first_frame(text);
        let thread = self.thread(first);
        let frames = if thread.is_some() { after_first } else { text };
        let stack = self.stacks.parse(&mut self.profile, frames);
        let stack = stack.with_context(|| {
            format!("line {line} has more than the limit of {MAX_STACK_DEPTH} frames")
        })?;
        let sample = Sample {
            kind: Kind::Cpu,
            thread,
            stack,
            time_ns: None,
            count,
            weight: count,
        };
        self.profile.add_sample(sample, Measure::default());
        Ok(())
    }

    fn thread(&mut self, name: &[u8]) -> Option<ThreadId> {
        if !name.starts_with(b"[") {
            return None;
        }
        if let Some(&known) = self.thread_ids.get(name) {
            return known;
        }
        let thread = names::thread(&String::from_utf8_lossy(name));
        let thread = thread.map(|thread| self.profile.add_thread(thread));
        self.thread_ids.insert(name.into(), thread);
        thread
    }
}

fn last_word(text: &[u8]) -> Option<(&[u8], &[u8])> {
    // No number is longer, and a line without spaces needn't be searched to its start.
    let from = text.len().saturating_sub(64);
    let at = from + memchr::memrchr2(b' ', b'\t', &text[from..])?;
    Some((text[..at].trim_ascii_end(), &text[at + 1..]))
}
