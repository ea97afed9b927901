//! The few lines of a script around the one that a finding blames.

use crate::model::sources::{CONTEXT_LINES, SourceFile};
use serde::Serialize;

#[derive(Serialize)]
pub struct Line<'a> {
    number: u32,
    /// `None` where it may hold a credential.
    text: Option<&'a str>,
    blamed: bool,
}

/// Without their common indentation. Empty where the index does not have the blamed line.
pub fn around(file: &SourceFile, blamed: u32) -> Vec<Line<'_>> {
    let near = file
        .lines
        .range(blamed.saturating_sub(CONTEXT_LINES)..=blamed.saturating_add(CONTEXT_LINES));
    let mut near: Vec<_> = near
        .filter(|_| file.lines.contains_key(&blamed))
        .map(|(&number, text)| (number, text.as_deref()))
        .collect();
    let is_blank = |text: &str| text.trim().is_empty();
    near.retain(|(number, text)| {
        number.abs_diff(blamed) < CONTEXT_LINES || !text.is_some_and(is_blank)
    });
    let written = near
        .iter()
        .filter_map(|(_, text)| text.filter(|text| !is_blank(text)));
    let indent = written
        .map(|text| text.len() - text.trim_start_matches([' ', '\t']).len())
        .min();
    let lines = near.into_iter().map(|(number, text)| Line {
        number,
        text: text.map(|text| text.get(indent.unwrap_or(0)..).unwrap_or("")),
        blamed: number == blamed,
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_loses_its_common_indent_and_needs_its_line() {
        let text = "a {\n\n    b {\n      c\n    }\n    d\n}";
        let file = SourceFile {
            lines: (1..)
                .zip(text.lines().map(|line| Some(line.into())))
                .collect(),
            ..SourceFile::default()
        };
        let lines = around(&file, 4)
            .into_iter()
            .map(|one| (one.number, one.text.unwrap(), one.blamed));
        let expected = [
            (3, "b {", false),
            (4, "  c", true),
            (5, "}", false),
            (6, "d", false),
        ];
        assert_eq!(Vec::from_iter(lines), expected);
        assert!(around(&file, 8).is_empty() && around(&file, 0).is_empty());
    }
}
