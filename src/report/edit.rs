//! An edit, as every report shows it.

use super::page::Block;
use crate::analysis::edits::Edit;

/// What to do with the text.
pub fn instruction(Edit { file, text, line }: &Edit) -> String {
    match line {
        Some(line) if text.is_empty() => format!("Delete {file}:{line}."),
        Some(line) => format!("Replace {file}:{line} with:"),
        None => format!("Add to {file}:"),
    }
}

pub fn blocks(edit: &Edit) -> [Block; 2] {
    let lines = textwrap::dedent(&edit.text)
        .lines()
        .map(Into::into)
        .collect();
    [Block::Text(instruction(edit)), Block::Code(lines)]
}
