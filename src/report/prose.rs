//! Sentences and lines of source, fitted to a terminal's width.

use super::terminal::inert;
use anstyle::{AnsiColor, Style};
use regex::Regex;
use std::io::{self, Write};
use std::sync::LazyLock;
use unicode_width::UnicodeWidthStr;

pub const PLAIN: Style = Style::new();
pub const ACCENT: Style = AnsiColor::Cyan.on_default();
/// Below this the terminal's own wrapping does less harm than ours.
pub const NARROWEST: usize = 50;

/// `lead` goes before the first line, and as much space before the others.
pub fn wrapped(
    out: &mut dyn Write,
    columns: usize,
    lead: &str,
    text: &str,
    style: Style,
) -> io::Result<()> {
    let options = textwrap::Options::new(columns - lead.len())
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    // A number stays on the line of its unit.
    static UNIT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\d) (ms|s|min)\b").expect("a valid pattern"));
    let text = UNIT.replace_all(&inert(text), "$1\u{a0}$2").into_owned();
    for (at, line) in textwrap::wrap(&text, options).iter().enumerate() {
        let line = line.replace('\u{a0}', " ");
        let (width, lead) = (lead.len(), if at == 0 { lead } else { "" });
        writeln!(out, "{lead:width$}{style}{line}{style:#}")?;
    }
    Ok(())
}

/// A place is never broken, so that it can be copied or clicked.
pub fn place(
    out: &mut dyn Write,
    columns: usize,
    indent: &str,
    place: &str,
    source: Option<&str>,
) -> io::Result<()> {
    let place = inert(place);
    write!(out, "{indent}{ACCENT}{place}{ACCENT:#}")?;
    let Some(source) = source.map(str::trim).filter(|line| !line.is_empty()) else {
        return writeln!(out);
    };
    let room = columns - indent.len();
    let source = head(&source.replace('\t', " "), room);
    match place.width() + 3 + source.width() <= room {
        true => writeln!(out, "   {source}"),
        false => writeln!(out, "\n{indent}{source}"),
    }
}

/// As much of the text's start as fits, made inert.
fn head(text: &str, room: usize) -> String {
    let text = inert(text);
    match text.width() <= room {
        true => text.into(),
        false => fitting(text.chars(), room).chain(['…']).collect(),
    }
}

/// As much of the text's end as fits, made inert: names differ at their ends.
pub fn tail(text: &str, room: usize) -> String {
    let text = inert(text);
    if text.width() <= room {
        return text.into();
    }
    let backwards: Vec<_> = fitting(text.chars().rev(), room).chain(['…']).collect();
    backwards.into_iter().rev().collect()
}

/// Leaves a column for the ellipsis.
fn fitting(letters: impl Iterator<Item = char>, room: usize) -> impl Iterator<Item = char> {
    let mut used = 1;
    letters.take_while(move |&letter| {
        used += unicode_width::UnicodeWidthChar::width(letter).unwrap_or(0);
        used <= room
    })
}
