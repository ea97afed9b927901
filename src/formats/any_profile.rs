//! The one way to read a profile, whatever its format.

use super::reading::{ReadOptions, Reading};
use super::{collapsed, jfr, unpack};
use anyhow::{Context, Result};
use std::io::Read;
use std::path::Path;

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
