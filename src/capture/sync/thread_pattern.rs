//! Thread names with wildcards: `*` is any text, `#` a number.

use regex::Regex;

/// The kernel keeps this many bytes of a thread's name.
const KERNEL_LENGTH: usize = 15;

pub struct ThreadPattern {
    pub text: String,
    /// Whether other work than a Gradle sync has such threads too.
    pub shared: bool,
    whole: Regex,
    beginning: Regex,
}

impl ThreadPattern {
    /// `None` for a pattern too long to be a thread's name.
    pub fn new(text: &str, shared: bool) -> Option<Self> {
        let piece = |c: char| match c {
            '*' => "(.*)".into(),
            '#' => "[0-9]+".into(),
            _ => regex::escape(c.encode_utf8(&mut [0; 4])),
        };
        let pieces: Vec<String> = text.chars().map(piece).collect();
        // Each piece may be the last; a cut can also fall inside a character.
        let nest = |rest: String, piece: &String| format!("(?:{piece}{rest}|\u{fffd}?$)");
        let beginning = pieces
            .iter()
            .take(KERNEL_LENGTH + 1)
            .rev()
            .fold(String::new(), nest);
        Some(Self {
            text: text.into(),
            shared,
            whole: Regex::new(&format!("^{}$", pieces.concat())).ok()?,
            beginning: Regex::new(&format!("^{beginning}")).ok()?,
        })
    }

    /// In a syntax that Java shares.
    pub fn regex(&self) -> &str {
        self.whole.as_str()
    }

    /// Whether a thread whose name the kernel shows like this could match.
    pub fn may_match(&self, shown: &str) -> bool {
        self.whole.is_match(shown) || shown.len() >= KERNEL_LENGTH && self.beginning.is_match(shown)
    }

    /// For a matching name, what its first `*` stands for: the project's name.
    pub fn project_in<'a>(&self, name: &'a str) -> Option<&'a str> {
        Some(
            self.whole
                .captures(name)?
                .get(1)
                .map_or("", |found| found.as_str()),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_name_is_only_a_candidate() {
        let pattern = ThreadPattern::new("Importing * Gradle project", false).unwrap();
        assert!(pattern.may_match("Importing 'demo"));
        assert!(!pattern.may_match("Importing") && !pattern.may_match("Indexing 'demo'"));
        assert_eq!(
            pattern.project_in("Importing 'demo' Gradle project"),
            Some("'demo'")
        );
        assert_eq!(pattern.project_in("Importing 'demo' Maven project"), None);
    }

    #[test]
    fn a_number_sign_takes_digits_only() {
        let pattern = ThreadPattern::new("Worker-#: Synchronize (all)", false).unwrap();
        assert!(pattern.may_match("Worker-12: Sync"));
        assert!(!pattern.may_match("Worker-12: Buil") && !pattern.may_match("Worker-12"));
        assert_eq!(pattern.project_in("Worker-1: Synchronize (all)"), Some(""));
    }
}
