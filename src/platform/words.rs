//! Lines of words, as the system's shell reads them.

use std::borrow::Cow;

/// `None` if a quote is left open.
pub fn split(line: &str) -> Option<Vec<String>> {
    match cfg!(windows) {
        true => Some(split_as_windows(line)),
        false => shlex::split(line),
    }
}

/// What a user types to give a command this word.
pub fn quote(word: &str) -> Cow<'_, str> {
    match cfg!(windows) {
        true => quote_as_windows(word),
        false => shlex::try_quote(word).unwrap_or(word.into()),
    }
}

/// The rules of Microsoft's C library, which Java's launcher follows: a backslash is itself, except
/// before a quote.
pub(super) fn split_as_windows(line: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), None::<String>);
    let (mut is_quoted, mut backslashes) = (false, 0);
    for character in line.chars() {
        match character {
            ' ' | '\t' if !is_quoted => words.extend(word.take()),
            '"' => {
                let word = word.get_or_insert_default();
                word.truncate(word.len() - usize::div_ceil(backslashes, 2));
                match backslashes % 2 {
                    0 => is_quoted = !is_quoted,
                    _ => word.push('"'),
                }
            }
            _ => word.get_or_insert_default().push(character),
        }
        backslashes = if character == '\\' {
            backslashes + 1
        } else {
            0
        };
    }
    words.extend(word);
    words
}

fn quote_as_windows(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && (word.chars()).all(|c| c.is_alphanumeric() || r"\/:._-".contains(c)) {
        return word.into();
    }
    let escaped = |part: &str| format!("{part}{}", &part[part.trim_end_matches('\\').len()..]);
    let parts: Vec<_> = word.split('"').map(escaped).collect();
    format!("\"{}\"", parts.join("\\\"")).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn a_windows_path_keeps_its_backslashes() {
        let line = r#""C:\Program Files\java.exe"  -Da="\\host\b c\\" "" \"x 'Executor 1'"#;
        let words = [
            r"C:\Program Files\java.exe",
            r"-Da=\\host\b c\",
            "",
            "\"x",
            "'Executor",
            "1'",
        ];
        assert_eq!(split_as_windows(line), words);
        assert_eq!(quote_as_windows(r"C:\a\ü.details"), r"C:\a\ü.details");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn quoted_words_come_back(words in prop::collection::vec(r#"[aü \\"&]{0,6}"#, 0..4)) {
            let quoted: Vec<_> = words.iter().map(|word| quote_as_windows(word)).collect();
            prop_assert_eq!(split_as_windows(&quoted.join(" ")), words);
        }
    }
}
