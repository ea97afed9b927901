//! JFR's integers and strings.

use anyhow::{Result, bail, ensure};
use std::borrow::Cow;

const HIGH_BITS: u64 = 0x8080_8080_8080_8080;
const BLOCK: usize = 64;

/// Reads past the end give zeros, so that inner loops needn't check; [`Cursor::check`] tells.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

/// A string as it is stored.
pub enum Text<'a> {
    Null,
    /// The id of an entry in the pool of strings.
    Pooled(u64),
    /// HotSpot's modified kind, or the standard one.
    Utf8(&'a [u8]),
    /// A varint for each unit.
    Utf16(&'a [u8]),
    Latin1(&'a [u8]),
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, at }
    }

    pub fn check(&self) -> Result<()> {
        ensure!(self.at <= self.bytes.len(), "a value runs past its end");
        Ok(())
    }

    pub fn is_at_end(&self) -> bool {
        self.at == self.bytes.len()
    }

    #[inline]
    pub fn byte(&mut self) -> u8 {
        let byte = self.bytes.get(self.at).copied().unwrap_or(0);
        self.at += 1;
        byte
    }

    #[inline]
    fn word(&self) -> Option<u64> {
        let bytes = self.bytes.get(self.at..)?.first_chunk()?;
        Some(u64::from_le_bytes(*bytes))
    }

    /// Seven bits a byte, low first; a ninth byte carries all eight.
    #[inline]
    pub fn varint(&mut self) -> u64 {
        match self.word() {
            Some(word) if !word & HIGH_BITS != 0 => {
                let ends = !word & HIGH_BITS;
                self.at += ends.trailing_zeros() as usize / 8 + 1;
                pack(word & (ends ^ (ends - 1)))
            }
            _ => self.long_varint(),
        }
    }

    #[cold]
    fn long_varint(&mut self) -> u64 {
        let mut value = 0;
        for shift in (0..56).step_by(7) {
            let byte = self.byte();
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return value;
            }
        }
        value | u64::from(self.byte()) << 56
    }

    /// Counts the bytes that end a varint, 64 or 8 at a time.
    #[inline]
    pub fn skip_varints(&mut self, mut count: usize) {
        while count > 0 && self.at <= self.bytes.len() {
            if count >= BLOCK
                && let Some(block) = self.bytes[self.at..].first_chunk()
            {
                let ends = ends_in(block);
                // Eight bytes in a row that end nothing make a varint of nine.
                let runs = [1, 2, 4]
                    .iter()
                    .fold(!ends, |runs, shift| runs & runs >> shift);
                if runs == 0 {
                    self.at += BLOCK - ends.leading_zeros() as usize;
                    count -= ends.count_ones() as usize;
                    continue;
                }
            }
            let ends = self.word().map_or(0, |word| !word & HIGH_BITS);
            let found = ((ends >> 7).wrapping_mul(HIGH_BITS >> 7) >> 56) as usize;
            if found == 0 {
                self.varint();
                count -= 1;
            } else if found > count {
                let last = (1..count).fold(ends, |ends, _| ends & (ends - 1));
                self.at += last.trailing_zeros() as usize / 8 + 1;
                return;
            } else {
                self.at += 8 - ends.leading_zeros() as usize / 8;
                count -= found;
            }
        }
    }

    /// The length of something whose items take a byte or more each.
    #[inline]
    pub fn length(&mut self) -> Result<usize> {
        let length = self.varint();
        let left = self.bytes.len().saturating_sub(self.at);
        ensure!(length <= left as u64, "a length runs past its end");
        Ok(length as usize)
    }

    #[inline]
    pub fn text(&mut self) -> Result<Text<'a>> {
        let tag = self.byte();
        let length = match tag {
            0 => return Ok(Text::Null),
            1 => return Ok(Text::Utf8(&[])),
            2 => return Ok(Text::Pooled(self.varint())),
            3..=5 => self.length()?,
            _ => bail!("a string has the unknown encoding {tag}"),
        };
        let start = self.at;
        match tag {
            4 => self.skip_varints(length),
            _ => self.at += length,
        }
        self.check()?;
        let bytes = &self.bytes[start..self.at];
        Ok(match tag {
            3 => Text::Utf8(bytes),
            4 => Text::Utf16(bytes),
            _ => Text::Latin1(bytes),
        })
    }
}

/// A bit for each byte that ends a varint.
#[inline]
fn ends_in(block: &[u8; BLOCK]) -> u64 {
    let words = block
        .as_chunks()
        .0
        .iter()
        .map(|word| !u64::from_le_bytes(*word) & HIGH_BITS);
    let gathered = words.map(|ends| ends.wrapping_mul(0x0002_0408_1020_4081) >> 56);
    gathered
        .enumerate()
        .fold(0, |all, (word, ends)| all | ends << (8 * word))
}

/// Joins the low seven bits of each byte.
#[inline]
fn pack(word: u64) -> u64 {
    let pairs = word & 0x007f_007f_007f_007f | (word & 0x7f00_7f00_7f00_7f00) >> 1;
    let quads = pairs & 0x0000_3fff_0000_3fff | (pairs & 0x3fff_0000_3fff_0000) >> 2;
    quads & 0x0fff_ffff | (quads & 0x0fff_ffff_0000_0000) >> 4
}

impl<'a> Text<'a> {
    /// `None` for a null or pooled string.
    pub fn decode(&self) -> Option<Cow<'a, str>> {
        Some(match *self {
            Self::Null | Self::Pooled(_) => return None,
            Self::Utf8(bytes) => match str::from_utf8(bytes) {
                Ok(text) => text.into(),
                Err(_) => simd_cesu8::mutf8::decode_lossy(bytes),
            },
            Self::Latin1(bytes) => bytes.iter().map(|&byte| char::from(byte)).collect(),
            Self::Utf16(bytes) => {
                let mut cursor = Cursor::new(bytes, 0);
                let next_unit = || (cursor.at < bytes.len()).then(|| cursor.varint() as u16);
                let chars = char::decode_utf16(std::iter::from_fn(next_unit));
                chars.map(|c| c.unwrap_or('\u{fffd}')).collect()
            }
        })
    }
}
