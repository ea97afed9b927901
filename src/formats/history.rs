//! `.history`: one build's summary a line, as JSON.
//!
//! A writer that dies leaves a line cut short. Such a line is passed over in silence, since its
//! build is then summarised again.

use crate::model::history::HistoryEntry;
use rayon::prelude::*;
use std::io::{self, BufRead, BufReader, Read};

/// Lines are parsed in blocks of this size, several at once.
const BLOCK_BYTES: u64 = 1 << 20;
/// A longer line is no summary, and is read in pieces.
const LONGEST_LINE: u64 = 16 << 20;
const START: &[u8] = br#"{"id":""#;
const ID_LENGTH: usize = 32;

#[derive(Default)]
pub struct Lines {
    /// In the file's order. One build may have several.
    pub summaries: Vec<HistoryEntry>,
    /// The number of each line that is no summary, and why.
    pub damaged: Vec<(usize, String)>,
    count: usize,
}

/// With its line break.
pub fn line(summary: &HistoryEntry) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(summary)?;
    line.push(b'\n');
    Ok(line)
}

/// A line that starts with an id which is not `wanted` is not parsed.
pub fn read(bytes: impl Read + Send, wanted: impl Fn(&[u8]) -> bool + Sync) -> io::Result<Lines> {
    let mut bytes = BufReader::new(bytes);
    let mut next_block = || {
        let mut block = Vec::with_capacity(BLOCK_BYTES as usize + 4096);
        bytes.by_ref().take(BLOCK_BYTES).read_to_end(&mut block)?;
        (bytes.by_ref().take(LONGEST_LINE)).read_until(b'\n', &mut block)?;
        Ok((!block.is_empty()).then_some(block))
    };
    let mut blocks = std::iter::from_fn(|| next_block().transpose())
        .enumerate()
        .par_bridge()
        .map(|(at, block): (_, io::Result<_>)| Ok((at, parse(&block?, &wanted))))
        .collect::<io::Result<Vec<_>>>()?;
    blocks.sort_by_key(|(at, _)| *at);
    let mut all = Lines::default();
    (all.summaries).reserve(blocks.iter().map(|(_, one)| one.summaries.len()).sum());
    for (_, block) in blocks {
        all.summaries.extend(block.summaries);
        let damaged = block.damaged.into_iter();
        (all.damaged).extend(damaged.map(|(number, why)| (all.count + number, why)));
        all.count += block.count;
    }
    Ok(all)
}

fn parse(block: &[u8], wanted: impl Fn(&[u8]) -> bool) -> Lines {
    let block = block.strip_prefix(b"\xef\xbb\xbf").unwrap_or(block);
    let unended = (!block.ends_with(b"\n")).then_some(block.len());
    let (mut lines, mut start) = (Lines::default(), 0);
    for end in memchr::memchr_iter(b'\n', block).chain(unended) {
        let line = block[start..end].trim_ascii();
        (start, lines.count) = (end + 1, lines.count + 1);
        let id = (line.strip_prefix(START)).and_then(|rest| rest.get(..ID_LENGTH));
        if id.is_some_and(|id| !wanted(id)) {
            continue;
        }
        // Checking the whole line is quicker than checking each string in it.
        let parsed = match str::from_utf8(line) {
            Ok(text) => serde_json::from_str(text),
            Err(_) => serde_json::from_slice(line),
        };
        match parsed {
            Ok(summary) => lines.summaries.push(summary),
            Err(error) if error.is_eof() => {}
            Err(error) => {
                let why = error.to_string().replace(" at line 1 column", " at column");
                lines.damaged.push((lines.count, why));
            }
        }
    }
    lines
}
