//! Streams text in constant memory. CR, LF and any run of them end a line.

use anyhow::{Result, bail};
use std::io::{ErrorKind, Read};

/// Small enough to stay in the processor's cache while it is searched.
const BLOCK: usize = 256 << 10;
/// The viewer inside a systrace page has lines of a few megabytes.
const LONGEST_LINE: usize = 16 << 20;

/// Calls `visit` with runs of whole lines. Only the last run can lack a line end.
pub fn blocks(mut input: impl Read, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut buffer = vec![0; BLOCK];
    let mut held = 0;
    loop {
        if held == buffer.len() {
            if held >= LONGEST_LINE {
                bail!("a line is longer than 16 MiB, so this is not a text dump or log");
            }
            buffer.resize(held * 2, 0);
        }
        let room = buffer.len().min(held + BLOCK);
        let filled = match input.read(&mut buffer[held..room]) {
            Ok(0) => return visit(&buffer[..held]),
            Ok(read) => held + read,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(error.into()),
        };
        held = match memchr::memrchr2(b'\n', b'\r', &buffer[held..filled]) {
            Some(last) => {
                let end = held + last + 1;
                visit(&buffer[..end])?;
                buffer.copy_within(end..filled, 0);
                filled - end
            }
            None => filled,
        };
    }
}

/// The lines of a block that are not blank, trimmed.
pub fn of(block: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr2_iter(b'\n', b'\r', block)
        .chain([block.len()])
        .map(move |end| block[std::mem::replace(&mut start, end + 1)..end].trim_ascii())
        .filter(|line| !line.is_empty())
}

/// Whether a block is the unterminated last line, which may have been cut short.
pub fn is_unterminated(block: &[u8]) -> bool {
    !matches!(block.last(), Some(b'\n' | b'\r'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn lines_do_not_depend_on_how_the_bytes_arrive(text in "[ab\r\n]{0,60}", cut in 0..60usize) {
            let (first, second) = text.as_bytes().split_at(cut.min(text.len()));
            let mut seen = Vec::new();
            blocks(first.chain(second), |block| {
                seen.extend(of(block).map(|line| String::from_utf8_lossy(line).into_owned()));
                Ok(())
            })
            .unwrap();
            prop_assert_eq!(seen, text.split_whitespace().collect::<Vec<_>>());
        }
    }

    #[test]
    fn an_endless_line_is_refused() {
        let error = blocks(std::io::repeat(b'x'), |_| Ok(())).unwrap_err();
        assert!(error.to_string().contains("16 MiB"));
    }
}
