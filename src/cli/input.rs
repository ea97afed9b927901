//! Where commands read: a file, or standard input for `-`.

pub use crate::formats::unpack::name;

use super::output;
use crate::config::Config;
use crate::store::{Folder, Selection};
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

const LONGEST_PIPE: u64 = 1 << 30;

/// What a `BUILD|FILE` argument names. A file is read whatever state the configuration is in.
pub fn select(argument: Option<&Path>) -> Result<Selection> {
    let is_file = |path: &&Path| {
        let stands_alone = path.extension().is_some_and(|end| end != "details");
        *path == Path::new("-") || stands_alone && path.is_file()
    };
    if let Some(path) = argument.filter(is_file) {
        return Ok(Selection::File(path.into()));
    }
    let mut warnings = Vec::new();
    let selection =
        Folder::new(Config::here()?.profiler_output_location).select(argument, &mut warnings);
    warnings.iter().for_each(output::note);
    selection
}

pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin().lock()));
    }
    let file = File::open(path).with_context(|| format!("can't read {}", path.display()))?;
    Ok(Box::new(file))
}

/// As `open`, for formats that are read out of order. A pipe is first copied to a temporary file.
pub fn seekable(path: &Path) -> Result<BufReader<File>> {
    let failed = || format!("can't read {}", name(path));
    if path != Path::new("-") && path.is_file() {
        return Ok(BufReader::new(File::open(path).with_context(failed)?));
    }
    let mut copy = tempfile::tempfile()?;
    let size = io::copy(&mut open(path)?.take(LONGEST_PIPE), &mut copy).with_context(failed)?;
    anyhow::ensure!(
        size < LONGEST_PIPE,
        "{} is a stream of 1 GiB or more; give a file",
        name(path)
    );
    copy.rewind()?;
    Ok(BufReader::new(copy))
}
