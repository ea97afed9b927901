//! How all terminal output spells numbers, names and tables.
//!
//! Reports always emit their styles; the stream that they are written to strips them where
//! colour is unwanted.

pub use crate::analysis::words::{Precision, count, duration, plural};
use anstyle::{AnsiColor, Style};
use std::borrow::Cow;
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;

pub const HEADING: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const WARNING: Style = AnsiColor::Yellow.on_default();

/// `12.5 MiB`.
pub fn bytes(value: u64) -> String {
    bytesize::ByteSize(value).display().iec().to_string()
}

/// Users' text with its control characters escaped, so that it can't steer the terminal.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let escape = |c: char| match c.is_control() {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    };
    text.chars().map(escape).collect::<String>().into()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
}

/// Writes aligned columns under a faint header. Cells are made inert.
pub fn table(
    out: &mut dyn Write,
    columns: &[(&str, Align)],
    rows: &[Vec<String>],
) -> io::Result<()> {
    let mut widths: Vec<usize> = columns.iter().map(|(name, _)| name.width()).collect();
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = (*width).max(inert(cell).width());
        }
    }
    let line = |cells: &mut dyn Iterator<Item = &str>| {
        let mut line = String::new();
        for ((cell, width), (_, align)) in cells.map(inert).zip(&widths).zip(columns) {
            let padding = " ".repeat(width - cell.width());
            line += &match align {
                Align::Left => format!("{cell}{padding}  "),
                Align::Right => format!("{padding}{cell}  "),
            };
        }
        line.trim_end().to_owned()
    };
    let header = line(&mut columns.iter().map(|(name, _)| *name));
    writeln!(out, "{FAINT}{header}{FAINT:#}")?;
    for row in rows {
        writeln!(out, "{}", line(&mut row.iter().map(String::as_str)))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_stay_text() {
        assert_eq!(inert("a\x1b[2J\n"), "a\\u{1b}[2J\\n");
    }
}
