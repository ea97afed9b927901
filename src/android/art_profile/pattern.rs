//! Classes and methods as rules spell them: `La/B;` and `La/B;->name(args)result`.
//!
//! In any part `?` is one character and `*` any number, but only `**` crosses a `/`.

use std::collections::BTreeMap;
use std::ops::Bound;

pub const ANY_SIGNATURE: &str = "(**)**";

pub fn has_wildcard(target: &str) -> bool {
    target.contains(['*', '?'])
}

pub fn is_method(target: &str) -> bool {
    target.contains("->")
}

pub fn class_of(target: &str) -> &str {
    target.split_once("->").map_or(target, |(class, _)| class)
}

/// Class, name, arguments and result; the last three are empty for a class.
fn parts(target: &str) -> [&str; 4] {
    let (class, rest) = target.split_once("->").unwrap_or((target, ""));
    let (name, rest) = rest.split_once('(').unwrap_or((rest, ""));
    let (arguments, result) = rest.split_once(')').unwrap_or((rest, ""));
    [class, name, arguments, result]
}

/// Whether everything that `target` stands for is also in `pattern`.
pub fn covers(pattern: &str, target: &str) -> bool {
    let mut pairs = parts(pattern).into_iter().zip(parts(target));
    is_method(pattern) == is_method(target) && pairs.all(|(pattern, part)| glob(pattern, part))
}

/// Whether two targets, both perhaps with wildcards, have something in common.
pub fn overlap(a: &str, b: &str) -> bool {
    let mut pairs = parts(a).into_iter().zip(parts(b));
    is_method(a) == is_method(b) && pairs.all(|(a, b)| glob(a, b) || glob(b, a))
}

/// The entries that `pattern` covers. Only those that start as it does are looked at.
pub fn covered<'a, T>(
    pattern: &'a str,
    entries: &'a BTreeMap<String, T>,
) -> impl Iterator<Item = (&'a String, &'a T)> {
    let start = pattern.split(['*', '?']).next().unwrap_or_default();
    let mut last_class = ("", false);
    (entries.range::<str, _>((Bound::Included(start), Bound::Unbounded)))
        .take_while(move |(target, _)| target.starts_with(start))
        .filter(move |(target, _)| {
            let class = class_of(target);
            if class != last_class.0 {
                last_class = (class, glob(class_of(pattern), class));
            }
            last_class.1 && covers(pattern, target)
        })
}

fn glob(pattern: &str, text: &str) -> bool {
    if pattern == "**" || !has_wildcard(pattern) {
        return pattern == "**" || pattern == text;
    }
    // Tracks every length of text that the pattern so far can match, so nothing backtracks.
    let text: Vec<char> = text.chars().collect();
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    let mut symbols = pattern.chars().peekable();
    while let Some(symbol) = symbols.next() {
        // A wildcard in the text is matched only by one at least as wide.
        let is_wide = |at: usize| text[at] == '/' || text[at..].starts_with(&['*', '*']);
        if symbol == '*' {
            let crosses = symbols.next_if_eq(&'*').is_some();
            for at in 0..text.len() {
                reached[at + 1] |= reached[at] && (crosses || !is_wide(at));
            }
            continue;
        }
        for at in (0..text.len()).rev() {
            let fits = symbol == text[at] || symbol == '?' && !matches!(text[at], '/' | '*');
            reached[at + 1] = reached[at] && fits;
        }
        reached[0] = false;
        if !reached.contains(&true) {
            return false;
        }
    }
    reached[text.len()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn wildcards_keep_to_their_part() {
        assert!(covers("La/*;", "La/B$C;") && !covers("La/*;", "La/b/C;"));
        assert!(covers("La/**/B;", "La/x/y/B;") && !covers("La/**/B;", "La/B;"));
        assert!(covers("La/B;->**(**)**", "La/B;-><init>(La/C;I)V"));
        assert!(!covers("La/**;", "La/B;->f()La/C;") && !covers("La/B;->**(**)**", "La/B;"));
        assert!(covers("La/**;", "La/*;") && !covers("La/*;", "La/**;"));
        assert!(
            overlap("La/*;->f(I)V", "La/B;->f(**)**") && !overlap("La/*;->g(I)V", "La/B;->f(**)**")
        );
    }

    proptest! {
        #[test]
        fn globs_agree_with_regular_expressions(pattern in "[aé/*?]{0,7}", text in "[aé/]{0,7}") {
            let expression = pattern.replace("**", "#").replace('*', "[^/]*").replace('?', "[^/]").replace('#', ".*");
            let expected = regex::Regex::new(&format!("^{expression}$")).unwrap().is_match(&text);
            prop_assert_eq!(glob(&pattern, &text), expected);
        }
    }
}
