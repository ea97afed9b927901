//! What comes before a logcat message, in any of the layouts of `logcat -v` and Android Studio.

use super::words::{id, number, scaled, split};

const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;

#[derive(Debug, Default, PartialEq)]
pub struct Origin<'a> {
    /// Since 1970, in the log's own time zone; for a date without a year, as if in 1972.
    pub time: Option<i64>,
    pub pid: Option<u32>,
    pub tid: Option<u32>,
    /// Only Android Studio gives it.
    pub package: Option<&'a [u8]>,
    /// ART's tag is the end of the process's name, from Android 9.
    pub tag: Option<&'a [u8]>,
    pub has_priority: bool,
}

impl<'a> Origin<'a> {
    pub fn parse(prefix: &'a [u8]) -> Origin<'a> {
        let mut origin = Origin::default();
        // `-v color` starts each line with an escape sequence.
        let mut rest = prefix;
        while let Some((_, plain)) = rest
            .strip_prefix(b"\x1b[")
            .and_then(|style| split(style, b'm'))
        {
            rest = plain;
        }
        let mut day = 0;
        // Android Studio puts the tag and the package between the ids and the priority.
        let mut studio_words = None;
        loop {
            rest = rest.trim_ascii_start();
            let (word, after) = rest.split_at(
                rest.iter()
                    .position(u8::is_ascii_whitespace)
                    .unwrap_or(rest.len()),
            );
            match word {
                [] => return origin,
                [priority] | [priority, b'/' | b'(', ..] if b"VDIWEFA".contains(priority) => {
                    origin.package = origin.package.or(studio_words.flatten());
                    origin.after_priority(&rest[1..]);
                    return origin;
                }
                [b'0'..=b'9', ..]
                    if origin.pid.is_none()
                        && origin.time.is_none()
                        && origin.clock(word, &mut day) => {}
                [b'0'..=b'9', ..] if studio_words.is_none() => {
                    if let Some(last) = id(word.strip_suffix(b":").unwrap_or(word)) {
                        // `-v uid` puts a third number first.
                        (origin.pid, origin.tid) = match (origin.pid, origin.tid) {
                            (None, _) => (Some(last), None),
                            (pid, tid) => (tid.or(pid), Some(last)),
                        };
                    } else if let Some((pid, more)) = split(word, b'-').or(split(word, b':')) {
                        let (tid, package) = split(more, b'/')
                            .map_or((more, None), |(tid, package)| (tid, Some(package)));
                        // A CI job's own timestamp is no pair of ids.
                        if let (pid @ Some(_), tid @ Some(_)) = (id(pid), id(tid)) {
                            (origin.pid, origin.tid, origin.package) = (pid, tid, package);
                            studio_words = Some(None);
                        }
                    }
                }
                _ => studio_words = studio_words.map(|_| Some(word)),
            }
            rest = after;
        }
    }

    /// Takes in a date or a time, if `word` is one.
    fn clock(&mut self, word: &[u8], day: &mut i64) -> bool {
        match word {
            [_, _, b':', _, _, b':', seconds @ ..] => {
                let time = || {
                    Some(
                        (number(&word[..2])? * 60 + number(&word[3..5])?) as i64 * 60 * SECOND
                            + scaled(seconds, SECOND as u64).filter(|ns| *ns < DAY)?,
                    )
                };
                self.time = time().map(|time| *day * DAY + time);
                self.time.is_some()
            }
            [.., _, _, b'-', _, _] if word.len() == 5 || word.len() == 10 => {
                date(word).map(|days| *day = days).is_some()
            }
            _ if word.contains(&b'.') => {
                self.time = scaled(word, SECOND as u64);
                self.time.is_some()
            }
            _ => false,
        }
    }

    /// ` tag: `, `/tag( 123): ` or `( 123: 456) `.
    fn after_priority(&mut self, rest: &'a [u8]) {
        self.has_priority = true;
        let end = rest
            .iter()
            .position(|byte| matches!(byte, b'(' | b':' | b']'));
        let Some((tag, more)) = end.map(|end| rest.split_at(end)) else {
            return;
        };
        self.tag = tag
            .get(1..)
            .map(<[u8]>::trim_ascii)
            .filter(|tag| !tag.is_empty() && !tag.contains(&b' '));
        if let (None, Some((ids, _))) = (
            self.pid,
            more.strip_prefix(b"(").and_then(|ids| split(ids, b')')),
        ) {
            let (pid, tid) = split(ids, b':').unwrap_or((ids, b""));
            (self.pid, self.tid) = (id(pid.trim_ascii()), id(tid.trim_ascii()));
        }
    }
}

/// `12-08` or `2026-12-08`, in days since 1970.
fn date(word: &[u8]) -> Option<i64> {
    let (year, month_and_day) = word.split_at(word.len() - 5);
    let year = if year.is_empty() {
        1972
    } else {
        number(&year[..4]).filter(|year| (1970..2200).contains(year))?
    };
    let (month, day) = (number(&month_and_day[..2])?, number(&month_and_day[3..])?);
    let date = jiff::civil::Date::new(year as i16, month as i8, day as i8).ok()?;
    Some(
        date.duration_since(jiff::civil::date(1970, 1, 1))
            .as_hours()
            / 24,
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn every_layout_gives_its_ids() {
        for (prefix, tid, has_time) in [
            (
                "12-08 12:20:35.372  4076  4125 I com.app : ",
                Some(4125),
                true,
            ),
            (
                "2026-12-08 12:20:35.372123 +0100 10123  4076  4125 I com.app: ",
                Some(4125),
                true,
            ),
            (
                "12-08 12:20:35.372 u0_a12  4076  4125 I art: ",
                Some(4125),
                true,
            ),
            ("  1700000000.372  4076  4125 I art: ", Some(4125), true),
            ("12-08 12:20:35.372 I/art     ( 4076): ", None, true),
            ("I/art     ( 4076): ", None, false),
            ("[  +12 ms] I/com.app( 4076): ", None, false),
            (
                "2024-01-01T00:00:00.1234567Z 12-08 12:20:35.372  4076  4125 I art: ",
                Some(4125),
                true,
            ),
            (
                "17:12-08 12:20:35.372  4076  4125 I art: ",
                Some(4125),
                true,
            ),
            ("I( 4076) ", None, false),
            ("I( 4076: 4125) ", Some(4125), false),
            (
                "[ 12-08 12:20:35.372  4076: 4125 I/art      ]",
                Some(4125),
                true,
            ),
            (
                "2020-12-08 12:20:35.372 4076-4125/com.app I/art: ",
                Some(4125),
                true,
            ),
            (
                "2026-12-08 12:20:35.372  4076-4125  3d.app     com.app     W  ",
                Some(4125),
                true,
            ),
        ] {
            let origin = Origin::parse(prefix.as_bytes());
            assert_eq!(
                (origin.pid, origin.tid, origin.time.is_some()),
                (Some(4076), tid, has_time),
                "{prefix}"
            );
            assert_eq!(
                origin.package.is_some(),
                prefix.contains("4076-"),
                "{prefix}"
            );
        }
    }

    proptest! {
        #[test]
        fn ids_come_only_from_the_text(prefix in "[0-9:./()I -]{0,40}") {
            let origin = Origin::parse(prefix.as_bytes());
            prop_assert!(origin.pid.is_none_or(|pid| prefix.contains(&pid.to_string())));
        }
    }
}
