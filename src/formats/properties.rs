//! `gradle.properties`, as `java.util.Properties` reads it. An edit keeps every other byte.

use std::ops::Range;

/// A character of a key or value, and the bytes that spell it.
type Letter = (char, Range<usize>);

struct Entry {
    key: String,
    value: Vec<Letter>,
    /// Where its last line ends.
    end: usize,
    has_separator: bool,
}

/// The last value of this key.
pub fn get(file: &[u8], key: &str) -> Option<String> {
    Some(text(&find(file, key)?.value))
}

/// Every key with its value, in the file's order.
pub fn entries(file: &[u8]) -> impl Iterator<Item = (String, String)> {
    let mut reader = Reader { file, at: 0 };
    std::iter::from_fn(move || reader.entry()).map(|entry| (entry.key, text(&entry.value)))
}

fn text(letters: &[Letter]) -> String {
    letters.iter().map(|letter| letter.0).collect()
}

/// Rewrites only the part of the value that differs, so that a value on several lines stays so.
pub fn set(file: &[u8], key: &str, value: &str) -> Vec<u8> {
    let Some(entry) = find(file, key) else {
        return append(file, &line(key, value));
    };
    let (old, new) = (&entry.value, Vec::from_iter(value.chars()));
    let same = |(old, new): &(&Letter, &char)| old.0 == **new;
    let start = old.iter().zip(&new).take_while(same).count();
    let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
    // Without a start in common, a space or `=` of the old value could come first.
    let end = ends.take_while(same).count() * usize::from(start > 0);
    let from = old
        .get(start)
        .map_or(old.last().map_or(entry.end, |last| last.1.end), |next| {
            next.1.start
        });
    let to = old[start..old.len() - end]
        .last()
        .map_or(from, |last| last.1.end);
    let starts_line = matches!(
        file[..from].last(),
        Some(b' ' | b'\t' | b'\x0c' | b'\r' | b'\n')
    );
    let text = escaped(&new[start..new.len() - end], start == 0 || starts_line);
    let separator = if entry.has_separator { "" } else { "=" };
    let edited = [
        &file[..from],
        separator.as_bytes(),
        text.as_bytes(),
        &file[to..],
    ]
    .concat();
    match get(&edited, key).as_deref() == Some(value) {
        true => edited,
        // What stayed now reads otherwise, as a space does at the start of a line.
        false => append(file, &line(key, value)),
    }
}

/// `key` needs no escapes.
pub fn line(key: &str, value: &str) -> String {
    format!("{key}={}", escaped(&Vec::from_iter(value.chars()), true))
}

fn append(file: &[u8], line: &str) -> Vec<u8> {
    let has = |end: &[u8]| memchr::memmem::find(file, end).is_some();
    let end = ["\r\n", "\n", "\r"]
        .into_iter()
        .find(|end| has(end.as_bytes()))
        .unwrap_or("\n");
    let mut text = file.to_vec();
    if !matches!(file.last(), None | Some(b'\n' | b'\r')) {
        text.extend(end.bytes());
    }
    // A backslash there would join the new line to the last.
    if text
        .strip_suffix(b"\r\n")
        .unwrap_or(&text[..text.len().saturating_sub(1)])
        .ends_with(b"\\")
    {
        text.extend(if text.ends_with(b"\r") { "\r" } else { end }.bytes());
    }
    text.extend(line.bytes().chain(end.bytes()));
    text
}

fn escaped(letters: &[char], is_first: bool) -> String {
    let escape = |(at, &letter): (usize, &char)| match letter {
        '\\' => "\\\\".into(),
        ' ' | '=' | ':' if at == 0 && is_first => format!("\\{letter}"),
        ' '..='~' => letter.to_string(),
        _ => (letter.encode_utf16(&mut [0; 2]).iter())
            .map(|unit| format!("\\u{unit:04x}"))
            .collect(),
    };
    letters.iter().enumerate().map(escape).collect()
}

fn find(file: &[u8], key: &str) -> Option<Entry> {
    let mut reader = Reader { file, at: 0 };
    std::iter::from_fn(|| reader.entry())
        .filter(|entry| entry.key == key)
        .last()
}

struct Reader<'a> {
    file: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    fn entry(&mut self) -> Option<Entry> {
        self.skip(|byte| b" \t\x0c\r\n".contains(&byte));
        while b"#!".contains(self.file.get(self.at)?) {
            self.skip(|byte| !b"\r\n".contains(&byte));
            self.skip(|byte| b" \t\x0c\r\n".contains(&byte));
        }
        let letters = Vec::from_iter(std::iter::from_fn(|| self.letter()));
        let is =
            |marks: &str, (letter, bytes): &Letter| bytes.len() == 1 && marks.contains(*letter);
        let spaces = |from: usize| {
            letters[from..]
                .iter()
                .take_while(|one| is(" \t\x0c", one))
                .count()
        };
        let key_end = letters
            .iter()
            .take_while(|one| !is("=: \t\x0c", one))
            .count();
        let mut start = key_end + spaces(key_end);
        if letters.get(start).is_some_and(|one| is("=:", one)) {
            start += 1 + spaces(start + 1);
        }
        Some(Entry {
            key: text(&letters[..key_end]),
            value: letters[start..].into(),
            end: letters.last().map_or(self.at, |last| last.1.end),
            has_separator: start > key_end,
        })
    }

    /// `None` at the end of the entry.
    fn letter(&mut self) -> Option<Letter> {
        while let [b'\\', rest @ ..] = &self.file[self.at..] {
            self.at += match rest {
                [b'\r', b'\n', ..] => 3,
                [b'\r' | b'\n', ..] => 2,
                [] => 1,
                _ => break,
            };
            self.skip(|byte| b" \t\x0c".contains(&byte));
        }
        let (letter, length) = match &self.file[self.at..] {
            [] | [b'\r' | b'\n', ..] => return None,
            [b'\\', b'u', ..] => self.unicode(),
            [b'\\', b't', ..] => ('\t', 2),
            [b'\\', b'n', ..] => ('\n', 2),
            [b'\\', b'r', ..] => ('\r', 2),
            [b'\\', b'f', ..] => ('\x0c', 2),
            [b'\\', byte, ..] => (char::from(*byte), 2),
            [byte, ..] => (char::from(*byte), 1),
        };
        self.at += length;
        Some((letter, self.at - length..self.at))
    }

    /// One `\uXXXX`, or a surrogate pair of them. Java refuses a file with a malformed one.
    fn unicode(&self) -> (char, usize) {
        let unit = |at: usize| {
            let digits = self.file.get(at..at + 6)?.strip_prefix(b"\\u")?;
            u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
        };
        match char::decode_utf16([self.at, self.at + 6].into_iter().map_while(unit)).next() {
            Some(Ok(letter)) => (letter, 6 * letter.len_utf16()),
            _ => (char::REPLACEMENT_CHARACTER, 2),
        }
    }

    fn skip(&mut self, is_skipped: impl Fn(u8) -> bool) {
        self.at += self.file[self.at..]
            .iter()
            .take_while(|&&byte| is_skipped(byte))
            .count();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn values_are_read_as_java_reads_them() {
        let file = b"# a=1\\\na=2\n  b : x\\\r\n   y \nc d\\=\\u00e9\xe9\re\n!c=3\na 4\n";
        let values = ["a", "b", "c", "e", "f"].map(|key| get(file, key));
        let expected = [
            Some("4"),
            Some("xy "),
            Some("d=\u{e9}\u{e9}"),
            Some(""),
            None,
        ];
        assert_eq!(values.each_ref().map(Option::as_deref), expected);
    }

    #[test]
    fn an_edit_keeps_comments_order_line_ends_and_continued_lines() {
        let edit = |file: &str, value| String::from_utf8(set(file.as_bytes(), "k", value)).unwrap();
        let file = "\u{feff}# é\r\nk = -Xmx1g \\\r\n    -Da=b\r\nz=1";
        assert_eq!(edit(file, "-Xmx2048m -Da=b"), file.replace("1g", "2048m"));
        assert_eq!(edit(file, "-Xmx1g -Da=b -X"), file.replace("=b", "=b -X"));
        assert_eq!(edit("#k=1\r\nz=1", "2"), "#k=1\r\nz=1\r\nk=2\r\n");
        assert_eq!(edit("k=false\nk: false\n", "true"), "k=false\nk: true\n");
        assert_eq!([edit("", "1"), edit("k\n", "1")], ["k=1\n"; 2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, ..Default::default() })]

        #[test]
        fn an_edit_changes_its_own_key_and_no_other(file in "[ab=: #\\\\u\r\né]{0,24}", value in "[ab= \\\\é😀]{0,6}") {
            let edited = set(file.as_bytes(), "a", &value);
            prop_assert_eq!(get(&edited, "a"), Some(value));
            for other in ["b", "ab", "ba"] {
                prop_assert_eq!(get(&edited, other), get(file.as_bytes(), other));
            }
        }
    }
}
