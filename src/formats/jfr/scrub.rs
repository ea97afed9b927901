//! Blanks the events that can hold secrets, without moving a byte of the rest.

use super::chunk::{self, Chunk, Header};
use super::cursor::{Cursor, Text};
use super::metadata::{Shape, Type};
use super::pools::Pools;
use anyhow::{Context, Result};
use std::ops::Range;

/// Events that can hold environment variables, property values or command lines.
const PRIVATE_EVENTS: [&str; 22] = [
    "jdk.InitialEnvironmentVariable",
    "jdk.InitialSystemProperty",
    "jdk.InitialSecurityProperty",
    "jdk.SecurityPropertyModification",
    "jdk.JVMInformation",
    "jdk.SystemProcess",
    "jdk.ProcessStart",
    "jdk.StringFlag",
    "jdk.StringFlagChanged",
    "jdk.JavaAgent",
    "jdk.NativeAgent",
    "jdk.NativeLibrary",
    "jdk.NativeLibraryLoad",
    "jdk.NativeLibraryUnload",
    "jdk.ThreadDump",
    "jdk.HeapDump",
    "jdk.ActiveRecording",
    // Messages, paths and host names are often made from such values.
    "jdk.JavaExceptionThrow",
    "jdk.JavaErrorThrow",
    "jdk.OldObjectSample",
    "jdk.TLSHandshake",
    "profiler.Log",
];

/// Blanks every private event of an uncompressed recording, and the pooled strings that it
/// refers to. The event keeps its size and gets a type that no reader knows, so all skip it.
///
/// An error means that part of the recording couldn't be read, and may still hold secrets.
pub fn scrub(recording: &mut [u8]) -> Result<()> {
    let mut offset = 0;
    while offset < recording.len() {
        let size = scrub_chunk(&mut recording[offset..]);
        offset += size.with_context(|| format!("can't scrub the chunk at byte {offset}"))?;
    }
    Ok(())
}

fn scrub_chunk(bytes: &mut [u8]) -> Result<usize> {
    let header = Header::parse(bytes)?;
    let bytes = bytes.get_mut(..header.size).context("it is cut short")?;
    let chunk = Chunk {
        offset: 0,
        header,
        metadata: header.read_metadata(bytes)?,
    };
    let is_private = |of: &&Type| PRIVATE_EVENTS.contains(&of.name.as_str());
    let private: Vec<_> = chunk.metadata.types.iter().filter(is_private).collect();
    let (mut events, mut string_ids) = (Vec::new(), Vec::new());
    chunk::for_each_event(bytes, |event| {
        if let Some(of) = private.iter().find(|of| of.id == event.type_id) {
            events.push(event.body..event.end);
            pooled_strings(&chunk, of, event.fields, &mut string_ids)?;
        }
        Ok(())
    })?;
    let mut strings = Vec::new();
    if !string_ids.is_empty() {
        string_ids.sort_unstable();
        let pools = Pools::index(bytes, &chunk)?;
        let private = pools
            .strings()
            .iter()
            .filter(|s| string_ids.binary_search(&s.id).is_ok());
        strings.extend(private.map(|string| string.start as usize..string.end as usize));
    }
    for string in strings {
        blank_string(bytes, string);
    }
    let mut two_byte_ids = (128..1 << 14).rev();
    let unknown = two_byte_ids.find(|id| chunk.metadata.index_of(*id).is_none());
    let unknown = unknown.context("it leaves no type id free")?;
    for event in events {
        let body = &mut bytes[event];
        body.fill(0);
        let type_id = body.first_chunk_mut().context("an event is empty")?;
        *type_id = [unknown as u8 | 0x80, (unknown >> 7) as u8];
    }
    Ok(header.size)
}

fn pooled_strings(chunk: &Chunk, of: &Type, mut at: Cursor, ids: &mut Vec<u64>) -> Result<()> {
    for field in &of.fields {
        let mut value = at;
        field.skip(&mut at)?;
        if chunk.metadata.types[field.of].shape == Shape::String && !field.array {
            if field.pooled {
                ids.push(value.varint());
            } else if let Text::Pooled(id) = value.text()? {
                ids.push(id);
            }
        }
    }
    Ok(())
}

/// Overwrites a string with asterisks. A UTF-16 unit keeps its width, as a padded varint.
fn blank_string(bytes: &mut [u8], string: Range<usize>) {
    let mut cursor = Cursor::new(bytes, string.start);
    if cursor.byte() < 3 {
        return;
    }
    cursor.varint();
    let (start, utf16) = (cursor.at, bytes[string.start] == 4);
    let mut continues = false;
    for byte in &mut bytes[start..string.end] {
        let more = if utf16 { *byte & 0x80 } else { 0 };
        *byte = more | if continues { 0 } else { b'*' };
        continues = more != 0;
    }
}
