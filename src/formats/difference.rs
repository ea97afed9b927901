//! Where two versions of a file differ: in which entry of an archive, and on which line.

use super::credentials::hidden_lines;
use crate::model::difference::{Change, Difference};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Read};

/// The most that a file may hold or unpack to. A larger one is only said to differ.
pub const MOST_BYTES: u64 = 256 << 20;
const MOST_NESTING: usize = 4;
/// A longer line is quoted around its first difference.
const MOST_CHARACTERS: usize = 160;

type Quotable<'a> = &'a dyn Fn(&str) -> String;

struct Entry {
    name: String,
    time: u64,
    content: Vec<u8>,
}

/// Empty only if they are equal. `quotable` takes out of a text what must not be quoted.
pub fn compare(file: &str, versions: [&[u8]; 2], quotable: Quotable) -> Vec<Difference> {
    let place = Difference {
        file: file.into(),
        ..Difference::default()
    };
    compare_at(place, versions, quotable, 0)
}

fn compare_at(
    place: Difference,
    versions: [&[u8]; 2],
    quotable: Quotable,
    depth: usize,
) -> Vec<Difference> {
    if versions[0] == versions[1] {
        return Vec::new();
    }
    if depth < MOST_NESTING {
        if let [Some(before), Some(after)] = versions.map(gunzip) {
            if before != after {
                return compare_at(place, [&before, &after], quotable, depth + 1);
            }
            let [before, after] = versions.map(|gzip| gzip.get(4..8));
            let change = if before == after {
                Change::Metadata
            } else {
                Change::Times
            };
            return vec![Difference { change, ..place }];
        }
        if let [Some(before), Some(after)] =
            versions.map(|bytes| unzip(bytes).or_else(|| untar(bytes)))
        {
            return compare_entries(place, [&before, &after], quotable, depth);
        }
    }
    vec![match versions.map(text) {
        [Some(before), Some(after)] => compare_lines(place, [&before, &after], quotable),
        _ => place,
    }]
}

fn compare_entries(
    place: Difference,
    archives: [&[Entry]; 2],
    quotable: Quotable,
    depth: usize,
) -> Vec<Difference> {
    // An archive may hold a name twice, so the key also counts.
    let [before, after] = archives.map(|entries| {
        let mut seen = BTreeMap::new();
        BTreeMap::from_iter(entries.iter().map(|entry| {
            let count = seen
                .entry(&entry.name)
                .and_modify(|count| *count += 1)
                .or_insert(0);
            ((&entry.name, *count), entry)
        }))
    });
    let mut found = Vec::new();
    for key in BTreeSet::from_iter(before.keys().chain(after.keys())) {
        let outer = place
            .entry
            .as_ref()
            .map_or(String::new(), |outer| format!("{outer}!/"));
        let inner = |change| Difference {
            entry: Some(format!("{outer}{}", key.0)),
            change,
            ..place.clone()
        };
        match (before.get(key), after.get(key)) {
            (Some(a), Some(b)) => {
                let place = inner(Change::Content);
                found.extend(compare_at(
                    place,
                    [&a.content, &b.content],
                    quotable,
                    depth + 1,
                ));
            }
            (None, _) => found.push(inner(Change::Added)),
            (_, None) => found.push(inner(Change::Removed)),
        }
    }
    if found.is_empty() {
        let is_reordered = (archives[0].iter().zip(archives[1])).any(|(a, b)| a.name != b.name);
        let is_retimed = (before.values().zip(after.values())).any(|(a, b)| a.time != b.time);
        let change = match (is_reordered, is_retimed) {
            (true, true) => Change::OrderAndTimes,
            (true, false) => Change::Order,
            (false, true) => Change::Times,
            (false, false) => Change::Metadata,
        };
        found.push(Difference { change, ..place });
    }
    found
}

fn compare_lines(place: Difference, texts: [&str; 2], quotable: Quotable) -> Difference {
    let [before, after] = texts.map(|text| text.split_inclusive('\n'));
    let index = before.zip(after).take_while(|(a, b)| a == b).count();
    let texts = texts.map(quotable);
    let name = place.entry.as_ref().unwrap_or(&place.file);
    let name = name.rsplit('/').next().unwrap_or(name);
    let is_hidden = name.starts_with(".env")
        || hidden_lines(name).any(|is_hidden| is_hidden)
        || texts.iter().any(|text| may_hold_credential(text, index));
    let lines = texts
        .each_ref()
        .map(|text| text.lines().nth(index).filter(|_| !is_hidden));
    let [before, after] = lines.map(|line| line.unwrap_or_default().chars());
    let column = before.zip(after).take_while(|(a, b)| a == b).count();
    let [earlier_line, line] = lines.map(|line| Some(excerpt(line?, column)));
    Difference {
        line_number: Some(index + 1),
        line,
        earlier_line,
        ..place
    }
}

/// In a manifest, XML or YAML, a value may also be indented below the line that names it.
fn may_hold_credential(text: &str, index: usize) -> bool {
    let lines = Vec::from_iter(text.lines().zip(hidden_lines(text)).take(index + 1));
    let Some(&(line, is_hidden)) = lines.get(index) else {
        return false;
    };
    let indent = |line: &str| line.len() - line.trim_start().len();
    let above = || {
        lines[..index]
            .iter()
            .rev()
            .filter(|(line, _)| !line.trim().is_empty())
    };
    let parent = above().find(|(other, _)| indent(other) < indent(line));
    let follows_tag = above()
        .next()
        .filter(|(other, _)| other.ends_with('>') && !line.contains('<'));
    is_hidden
        || parent
            .into_iter()
            .chain(follows_tag)
            .any(|&(_, is_hidden)| is_hidden)
}

fn excerpt(line: &str, column: usize) -> String {
    let length = line.chars().count();
    let start =
        (column.saturating_sub(MOST_CHARACTERS / 2)).min(length.saturating_sub(MOST_CHARACTERS));
    let part = String::from_iter(line.chars().skip(start).take(MOST_CHARACTERS));
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!(
        "{}{}{}",
        mark(start > 0),
        part.trim(),
        mark(start + MOST_CHARACTERS < length)
    )
}

/// What is not UTF-8 is taken for Latin-1, as Java writes its properties files.
fn text(bytes: &[u8]) -> Option<String> {
    let is_binary = |byte: &u8| *byte < b' ' && !b"\t\n\r\x0c\x1b".contains(byte);
    let latin_1 = |_| bytes.iter().map(|&byte| char::from(byte)).collect();
    (!bytes.iter().any(is_binary)).then(|| String::from_utf8(bytes.into()).unwrap_or_else(latin_1))
}

/// Reads all of it, if that fits in what is `left`.
fn read(input: impl Read, left: &mut u64) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    input.take(*left + 1).read_to_end(&mut content).ok()?;
    *left = left.checked_sub(content.len() as u64)?;
    Some(content)
}

fn gunzip(bytes: &[u8]) -> Option<Vec<u8>> {
    bytes.starts_with(b"\x1f\x8b").then_some(())?;
    read(flate2::read::MultiGzDecoder::new(bytes), &mut {
        MOST_BYTES
    })
}

fn unzip(bytes: &[u8]) -> Option<Vec<Entry>> {
    // A JMOD file is a zip file after four bytes of its own.
    let bytes = bytes.strip_prefix(b"JM\x01\x00").unwrap_or(bytes);
    bytes.starts_with(b"PK").then_some(())?;
    let (mut archive, mut left) = (zip::ZipArchive::new(Cursor::new(bytes)).ok()?, MOST_BYTES);
    let count = archive.len();
    let entry = |index| {
        let entry = archive.by_index(index).ok()?;
        let time = entry.last_modified().unwrap_or_default();
        Some(Entry {
            name: String::from_utf8_lossy(entry.name_raw()).into(),
            time: u64::from(time.datepart()) << 16 | u64::from(time.timepart()),
            content: read(entry, &mut left)?,
        })
    };
    (0..count).map(entry).collect()
}

fn untar(bytes: &[u8]) -> Option<Vec<Entry>> {
    bytes.get(257..)?.starts_with(b"ustar").then_some(())?;
    let (mut archive, mut left) = (tar::Archive::new(bytes), MOST_BYTES);
    let entries = archive.entries().ok()?.map(|entry| {
        let entry = entry.ok()?;
        let link = entry.link_name_bytes().map(Vec::from);
        Some(Entry {
            name: String::from_utf8_lossy(&entry.path_bytes()).into(),
            time: entry.header().mtime().ok()?,
            content: link.or_else(|| read(entry, &mut left))?,
        })
    });
    entries.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::io::Write;

    /// Each entry's name, year and content.
    type Entries<'a> = &'a [(&'a str, u16, &'a [u8])];

    fn zip(entries: Entries) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for &(name, year, content) in entries {
            let time = zip::DateTime::from_date_and_time(year, 1, 1, 0, 0, 0).unwrap();
            let options = zip::write::SimpleFileOptions::default().last_modified_time(time);
            archive.start_file(name, options).unwrap();
            archive.write_all(content).unwrap();
        }
        archive.finish().unwrap().into_inner()
    }

    fn tar_gz(entries: Entries) -> Vec<u8> {
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
            Vec::new(),
            Default::default(),
        ));
        for &(name, year, content) in entries {
            let mut header = tar::Header::new_ustar();
            header.set_size(content.len() as u64);
            header.set_mtime(year.into());
            archive.append_data(&mut header, name, content).unwrap();
        }
        archive.into_inner().unwrap().finish().unwrap()
    }

    fn only(before: impl AsRef<[u8]>, after: impl AsRef<[u8]>) -> Difference {
        let mut found = compare("out", [before.as_ref(), after.as_ref()], &|text| {
            text.replace("/scratch-0123456789abcdef", "…")
        });
        assert_eq!(found.len(), 1, "{found:?}");
        found.remove(0)
    }

    #[test]
    fn a_line_is_found_inside_nested_archives() {
        let [before, after] =
            ["Version: 1\r\nAt: 10:00\r\n", "Version: 1\r\nAt: 10:01\r\n"].map(|text| {
                let jar = zip(&[("same", 2000, b"x"), ("MANIFEST.MF", 2000, text.as_bytes())]);
                tar_gz(&[("lib/a.jar", 2000, &jar)])
            });
        let expected = Difference {
            file: "out".into(),
            entry: Some("lib/a.jar!/MANIFEST.MF".into()),
            change: Change::Content,
            line_number: Some(2),
            line: Some("At: 10:01".into()),
            earlier_line: Some("At: 10:00".into()),
        };
        assert_eq!(only(before, after), expected);
    }

    #[test]
    fn order_and_times_are_told_from_contents() {
        let (a, b, late) = (
            ("a", 2000, &b"1"[..]),
            ("b", 2000, &b"2"[..]),
            ("b", 2001, &b"2"[..]),
        );
        for pack in [zip, tar_gz] {
            let change = |entries: Entries| only(pack(&[a, b]), pack(entries)).change;
            assert_eq!(change(&[b, a]), Change::Order);
            assert_eq!(change(&[a, late]), Change::Times);
            assert_eq!(change(&[late, a]), Change::OrderAndTimes);
            assert_eq!(change(&[a]), Change::Removed);
            assert_eq!(change(&[late, a, ("c", 2000, b"")]), Change::Added);
            assert_eq!(change(&[("b", 2001, b"3"), a]), Change::Content);
        }
    }

    #[test]
    fn a_line_that_may_hold_a_credential_has_only_its_number() {
        for text in [
            "a=1\npassword=VALUE\n",
            "Api-Token: abc\n VALUE\n",
            "<password>\nVALUE\n</password>",
            "secret: |\n  VALUE",
        ] {
            let found = only(
                text.replace("VALUE", "hunter2"),
                text.replace("VALUE", "hunter3"),
            );
            assert_eq!(
                (found.line_number, found.line, found.earlier_line),
                (Some(2), None, None),
                "{text}"
            );
        }
        assert_eq!(
            compare("build/token.txt", [b"a", b"b"], &str::to_owned)[0].line,
            None
        );
    }

    #[test]
    fn a_line_is_quoted_around_its_difference() {
        let found = only(
            "dir=/scratch-0123456789abcdef/a",
            "dir=/scratch-0123456789abcdef/b",
        );
        assert_eq!(found.line.unwrap(), "dir=…/b");
        let [before, after] = ["1", "2"].map(|middle| format!("{0}{middle}{0}", "é ".repeat(500)));
        let line = only(before, after).line.unwrap();
        assert!(line.contains('2') && line.chars().count() <= MOST_CHARACTERS + 2);
        assert_eq!(only(b"\0a", b"\0b").line_number, None);
        assert_eq!(only("a\n", "a\nb\n").earlier_line, None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn damage_is_a_difference(is_zip: bool, at: prop::sample::Index, flip in 1..=255u8, is_cut: bool) {
            let whole = [tar_gz, zip][usize::from(is_zip)](&[("a", 2000, b"one\ntwo"), ("b", 2000, &zip(&[("c", 2000, b"x")]))]);
            let (mut damaged, at) = (whole.clone(), at.index(whole.len()));
            damaged[at] ^= flip;
            damaged.truncate(if is_cut { at } else { whole.len() });
            prop_assert!(!compare("out", [&whole, &damaged], &str::to_owned).is_empty());
        }
    }
}
