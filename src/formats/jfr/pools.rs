//! Where in a chunk each constant is. Only those that are used are ever decoded.

use super::chunk::{Chunk, Event, HEADER_BYTES, Header};
use super::cursor::{Cursor, Text};
use super::metadata::{Metadata, Shape, TypeIndex};
use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use std::borrow::Cow;
use std::ops::Range;

pub struct Pools<'a> {
    pub bytes: &'a [u8],
    pub header: &'a Header,
    pub metadata: &'a Metadata,
    /// For each type, the offset of each constant.
    offsets: Vec<HashMap<u64, u32>>,
    strings: Option<TypeIndex>,
}

impl<'a> Pools<'a> {
    pub fn index(bytes: &'a [u8], chunk: &'a Chunk) -> Result<Self> {
        let metadata = &chunk.metadata;
        let mut offsets = vec![HashMap::default(); metadata.types.len()];
        for_each_constant(bytes, chunk, |of, id, value, left| {
            let offsets: &mut HashMap<_, _> = &mut offsets[of];
            if offsets.len() == offsets.capacity() {
                offsets.reserve(left.min(1 << 16));
            }
            // Where an id has two values, the JDK takes the older.
            offsets.entry(id).or_insert(value.start as u32);
        })?;
        Ok(Self {
            bytes,
            header: &chunk.header,
            metadata,
            offsets,
            strings: metadata.types.iter().position(|t| t.shape == Shape::String),
        })
    }

    #[inline]
    pub fn get(&self, of: TypeIndex, id: u64) -> Option<Cursor<'a>> {
        let offset = *self.offsets[of].get(&id)?;
        Some(Cursor::new(self.bytes, offset as usize))
    }

    pub fn count(&self, of: TypeIndex) -> usize {
        self.offsets[of].len()
    }

    fn pooled_string(&self, id: u64) -> Option<Cursor<'a>> {
        self.get(self.strings?, id)
    }

    /// The string at the cursor, be it there or in the pool.
    pub fn string(&self, mut cursor: Cursor<'a>) -> Option<Cow<'a, str>> {
        match cursor.text().ok()? {
            Text::Pooled(id) => self.pooled_string(id)?.text().ok()?.decode(),
            text => text.decode(),
        }
    }
}

/// Calls `visit` with each constant's type, id and place, and the number that its pool has left,
/// oldest first.
pub fn for_each_constant(
    bytes: &[u8],
    chunk: &Chunk,
    mut visit: impl FnMut(TypeIndex, u64, Range<usize>, usize),
) -> Result<()> {
    let checkpoints = checkpoints(bytes, chunk.header.last_checkpoint)?;
    for mut cursor in checkpoints.into_iter().rev() {
        for _ in 0..cursor.length()? {
            let of = chunk.metadata.index_of(cursor.varint());
            let of = of.context("a constant pool has an undeclared type")?;
            for left in (1..=cursor.length()?).rev() {
                let (id, start) = (cursor.varint(), cursor.at);
                chunk.metadata.types[of].skip(&mut cursor)?;
                visit(of, id, start..cursor.at, left);
            }
        }
    }
    Ok(())
}

/// Each checkpoint at its count of pools, newest first.
fn checkpoints(bytes: &[u8], last: usize) -> Result<Vec<Cursor<'_>>> {
    let mut found = Vec::new();
    let (mut at, mut limit) = (last, bytes.len());
    loop {
        // Each must end before the next begins, or the chain could loop or overlap.
        let event = Event::at(&bytes[..limit], at)?;
        ensure!(event.type_id == 1, "its constant pools are missing");
        let mut cursor = event.fields;
        cursor.skip_varints(2);
        let delta = cursor.varint() as i64;
        cursor.byte();
        found.push(cursor);
        if delta == 0 {
            return Ok(found);
        }
        let earlier = at.checked_add_signed(delta as isize);
        let earlier = earlier.filter(|earlier| (HEADER_BYTES..at).contains(earlier));
        (at, limit) = (
            earlier.context("its chain of constant pools is broken")?,
            at,
        );
    }
}
