//! Numbers, times, sizes and collections as ART spells them.

use crate::model::gc::Thread;

/// Digits and nothing else.
pub fn number(digits: &[u8]) -> Option<u64> {
    let add = |value: u64, digit: &u8| {
        digit
            .is_ascii_digit()
            .then(|| value * 10 + u64::from(digit - b'0'))
    };
    (1..=18)
        .contains(&digits.len())
        .then(|| digits.iter().try_fold(0, add))?
}

pub fn id(digits: &[u8]) -> Option<u32> {
    number(digits)?.try_into().ok()
}

pub fn split(text: &[u8], at: u8) -> Option<(&[u8], &[u8])> {
    let place = text.iter().position(|byte| *byte == at)?;
    Some((&text[..place], &text[place + 1..]))
}

/// `12.5` times `unit`, without the rounding of floating point.
pub fn scaled(decimal: &[u8], unit: u64) -> Option<i64> {
    let Some((whole, fraction)) = split(decimal, b'.') else {
        return number(decimal)?.checked_mul(unit)?.try_into().ok();
    };
    let fraction = &fraction[..fraction.len().min(9)];
    let part = number(fraction)? * unit / 10u64.pow(fraction.len() as u32);
    number(whole)?
        .checked_mul(unit)?
        .checked_add(part)?
        .try_into()
        .ok()
}

/// The number at the start of `text`, and the letters that follow it.
fn quantity(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    let (amount, rest) = text.split_at(
        text.iter()
            .take_while(|byte| matches!(byte, b'0'..=b'9' | b'.'))
            .count(),
    );
    (
        amount,
        &rest[..rest
            .iter()
            .take_while(|byte| byte.is_ascii_alphabetic())
            .count()],
    )
}

/// `68us` or `3.364s` at the start of `text`, in nanoseconds.
pub fn duration(text: &[u8]) -> Option<i64> {
    match quantity(text) {
        (amount, b"ns") | (amount @ b"0", b"") => scaled(amount, 1),
        (amount, b"us") => scaled(amount, 1_000),
        (amount, b"ms") => scaled(amount, 1_000_000),
        (amount, b"s") => scaled(amount, 1_000_000_000),
        _ => None,
    }
}

/// `506MB` at the start of `text`, in bytes.
pub fn size(text: &[u8]) -> Option<u64> {
    let (amount, unit) = quantity(text);
    let power = [&b"B"[..], b"KB", b"MB", b"GB"]
        .iter()
        .position(|known| *known == unit)?;
    number(amount)?.checked_mul(1 << (10 * power))
}

/// The cause and collector that end `text`, as in `Background young concurrent copying`.
pub fn cause_and_collector(text: &[u8]) -> Option<(&str, &str)> {
    let text = text.strip_suffix(b" (sampled)").unwrap_or(text);
    let in_collector = |byte: &&u8| matches!(byte, b'a'..=b'z' | b' ' | b'+');
    let last_capital = text.len() - text.iter().rev().take_while(in_collector).count();
    let start = last_capital
        - text[..last_capital]
            .iter()
            .rev()
            .take_while(|byte| byte.is_ascii_alphabetic())
            .count();
    let (cause, collector) = std::str::from_utf8(&text[start..]).ok()?.split_once(' ')?;
    let is_collector = ["copying", "sweep", "compact", "semispace"]
        .iter()
        .any(|word| collector.ends_with(word));
    (is_collector && cause.starts_with(char::is_uppercase)).then_some((cause, collector))
}

/// Whether a collection holds up the app's own work on the thread that runs it.
pub fn holds_up(cause: &str, thread: &Thread) -> bool {
    cause == "Alloc" || matches!(thread, Thread::Main(_))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_need_their_unit() {
        let read = [
            "68us",
            "3.364s total",
            "2.279ms,",
            "0",
            "15ns",
            "3.3",
            "3.3m",
            "",
        ]
        .map(|text| duration(text.as_bytes()));
        let expected = [
            Some(68_000),
            Some(3_364_000_000),
            Some(2_279_000),
            Some(0),
            Some(15),
            None,
            None,
            None,
        ];
        assert_eq!(read, expected);
    }

    #[test]
    fn collections_are_told_from_other_words() {
        let found =
            cause_and_collector(b"I com.app: NativeAlloc young concurrent mark compact (sampled)");
        assert_eq!(
            found,
            Some(("NativeAlloc", "young concurrent mark compact"))
        );
        assert_eq!(cause_and_collector(b"I chromium: Minor"), None);
        assert_eq!(cause_and_collector(b"Waiting for a blocking"), None);
    }
}
