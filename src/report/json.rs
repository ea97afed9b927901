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
    let text = serde_json::to_string_pretty(&Document { format: 1, body })?;
    // The same string to a JSON reader, and no workflow command in a CI log.
    writeln!(out, "{}", text.replace("##[", r"##\u005b"))
}
