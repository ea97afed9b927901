//! Text as people save it.

use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::Read;

/// Drops a byte order mark, and turns the UTF-16 that one announces into UTF-8.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes)
}

/// Each line with its number. A lone CR ends one too.
pub fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    (1..).zip(
        text.lines()
            .flat_map(|line| line.trim_end_matches('\r').split('\r')),
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_line_end_counts_once() {
        let lines: Vec<_> = super::lines("a\r\r\nb\rc\r\nd\n").collect();
        assert_eq!(lines, [(1, "a"), (2, "b"), (3, "c"), (4, "d")]);
    }
}
