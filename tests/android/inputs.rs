//! Input as people and tools hand it over.

use crate::support::{Finished, Scratch};
use std::io::Write;

/// Runs `line` with `bytes` on standard input.
pub fn piped(line: &str, bytes: impl AsRef<[u8]>) -> Finished {
    Scratch::new().run_with_input(line, bytes)
}

/// The same text as adb, Windows and PowerShell save it.
pub fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.replace('\n', "\r\r\n").into(),
        text.replace('\n', "\r").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into(),
    ]
}

pub fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

/// Seeded damage: each copy is cut short or has a byte changed.
pub fn damaged(bytes: &[u8], copies: usize) -> impl Iterator<Item = Vec<u8>> {
    (1..=copies).map(|seed| {
        let (mut copy, place) = (bytes.to_vec(), seed * 2_654_435_761 % bytes.len());
        match seed % 3 {
            0 => copy.truncate(place),
            _ => copy[place] ^= (seed * 37) as u8 | 1,
        }
        copy
    })
}
