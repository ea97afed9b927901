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
