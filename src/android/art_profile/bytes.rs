//! Little-endian reading that fails where the bytes end.

use anyhow::{Context, Result, bail, ensure};
use std::io::Read;

#[derive(Clone, Copy)]
pub struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    pub fn at(self, offset: usize) -> Result<Bytes<'a>> {
        Ok(Bytes(
            self.0
                .get(offset..)
                .context("it is cut short: an offset lies past its end")?,
        ))
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).context("it is cut short")
    }

    fn unsigned(&mut self, length: usize) -> Result<usize> {
        Ok(self
            .take(length)?
            .iter()
            .rfold(0, |value, byte| value << 8 | usize::from(*byte)))
    }

    pub fn u8(&mut self) -> Result<usize> {
        self.unsigned(1)
    }

    pub fn u16(&mut self) -> Result<usize> {
        self.unsigned(2)
    }

    pub fn u32(&mut self) -> Result<usize> {
        self.unsigned(4)
    }

    pub fn uleb128(&mut self) -> Result<usize> {
        let mut value = 0;
        for shift in (0..35).step_by(7) {
            let byte = self.u8()?;
            value |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        bail!("a number is longer than five bytes")
    }
}

/// Reads to the end, but refuses more than any profile or dex file holds.
pub fn read_all(input: impl Read) -> Result<Vec<u8>> {
    const LIMIT: usize = 256 << 20;
    let mut bytes = Vec::new();
    input.take(LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= LIMIT, "it is larger than 256 MiB");
    Ok(bytes)
}
