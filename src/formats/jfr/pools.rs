//! Where in a chunk each constant is. Only those that are used are ever decoded.

use super::chunk::{Chunk, Event, HEADER_BYTES, Header};
use super::cursor::{Cursor, Text};
use super::metadata::{Metadata, Shape, TypeIndex};
use super::pool::{Constant, Pool};
use anyhow::{Context, Result, ensure};
use std::borrow::Cow;

pub struct Pools<'a> {
    pub bytes: &'a [u8],
    pub header: &'a Header,
    pub metadata: &'a Metadata,
    by_type: Vec<Pool>,
    strings: Option<TypeIndex>,
}

impl<'a> Pools<'a> {
    pub fn index(bytes: &'a [u8], chunk: &'a Chunk) -> Result<Self> {
        let metadata = &chunk.metadata;
        let mut by_type = vec![Pool::default(); metadata.types.len()];
        let checkpoints = checkpoints(bytes, chunk.header.last_checkpoint)?;
        for mut cursor in checkpoints.into_iter().rev() {
            for _ in 0..cursor.length()? {
                let of = metadata.index_of(cursor.varint());
                let of = of.context("a constant pool has an undeclared type")?;
                let (count, constants) = (cursor.length()?, &mut by_type[of].constants);
                constants.reserve(count.min(1 << 16));
                for _ in 0..count {
                    let (id, start) = (cursor.varint(), cursor.at as u32);
                    metadata.types[of].skip(&mut cursor)?;
                    let end = cursor.at as u32;
                    constants.push(Constant { id, start, end });
                }
            }
            // Damage that shifts the values would otherwise give wrong names and stacks.
            ensure!(
                cursor.is_at_end(),
                "its constant pools don't fill their stated size"
            );
        }
        by_type.iter_mut().for_each(Pool::index);
        Ok(Self {
            bytes,
            header: &chunk.header,
            metadata,
            by_type,
            strings: metadata.types.iter().position(|t| t.shape == Shape::String),
        })
    }

    #[inline]
    pub fn of(&self, of: TypeIndex) -> &Pool {
        &self.by_type[of]
    }

    #[inline]
    pub fn get(&self, of: TypeIndex, id: u64) -> Option<Cursor<'a>> {
        Some(self.at(of, self.of(of).position(id)?))
    }

    /// The constant at this place in its pool.
    #[inline]
    pub fn at(&self, of: TypeIndex, position: usize) -> Cursor<'a> {
        Cursor::new(self.bytes, self.of(of).constants[position].start as usize)
    }

    pub fn strings(&self) -> &[Constant] {
        self.strings.map_or(&[], |of| &self.of(of).constants)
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
