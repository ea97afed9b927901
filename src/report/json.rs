//! The envelope that every JSON document shares.

use serde::Serialize;
use std::io::{self, Write};

#[derive(Serialize)]
struct Document<'a, T> {
    format: u32,
    #[serde(flatten)]
    body: &'a T,
}

/// Writes the fields of `body` after `"format": 1`.
pub fn write(out: &mut dyn Write, body: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, &Document { format: 1, body })?;
    writeln!(out)
}
