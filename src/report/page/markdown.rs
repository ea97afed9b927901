//! A page as Markdown, in GitHub's dialect.

use super::{Align, Block, Entry, List, Page, filled, text};
use crate::report::terminal::inert;
use std::io::{self, Write};

impl Page {
    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "## {}\n{}", self.title, all(&self.blocks))
    }
}

fn all(blocks: &[Block]) -> String {
    filled(blocks).map(one).collect()
}

/// Starts with an empty line, and ends its last line.
fn one(block: &Block) -> String {
    let markup = match block {
        Block::Heading(text) | Block::Alarm(text) => format!("### {}", escaped(text)),
        Block::Text(text) => escaped(text),
        Block::Note(text) => format!("> {}", escaped(text)),
        Block::Warning(text) => format!("**{}**", escaped(text)),
        Block::Bullet(text) => format!("- {}", escaped(text)),
        Block::Figures(figures) => {
            let figures = (figures.iter())
                .map(|(label, value)| format!("{} **{}**", escaped(label), escaped(value)));
            Vec::from_iter(figures).join(" · ")
        }
        Block::Trend(text, line) => format!("{} {line}", escaped(text)),
        Block::Table(columns, rows) => table(columns, rows),
        Block::Bars(_)
        | Block::Code(_)
        | Block::Lines(_)
        | Block::Place(..)
        | Block::Calls(_)
        | Block::Fields(_) => {
            let code = text::quoted(block).join("\n");
            // Only as many backticks or more can close a fence.
            let longest = code.split(|c| c != '`').map(str::len).fold(2, usize::max);
            format!("{0}\n{code}\n{0}", "`".repeat(longest + 1))
        }
        Block::Entries(list, entries) => {
            return (1..)
                .zip(entries)
                .map(|(rank, one)| entry(*list, rank, one))
                .collect();
        }
        Block::Group(blocks) | Block::Indented(blocks) | Block::Fitted(blocks) => {
            return all(blocks);
        }
        Block::Caption(_) | Block::Chart(_) => return String::new(),
    };
    format!("\n{markup}\n")
}

fn entry(list: List, rank: usize, entry @ Entry { title, body, .. }: &Entry) -> String {
    let (mark, verb) = match list {
        List::Costs => ("- ".into(), ""),
        List::Ranking => (format!("{rank}. "), ""),
        List::Savings => ("- ".into(), "saves "),
    };
    let body = textwrap::indent(&all(body), &" ".repeat(mark.len()));
    format!(
        "\n{mark}**{verb}{}** {}\n{body}",
        entry.time(list),
        escaped(title)
    )
}

fn table(columns: &[(&str, Align)], rows: &[Vec<String>]) -> String {
    let rule = |align| if align == Align::Right { "--:" } else { "---" };
    let (names, rules): (Vec<_>, Vec<_>) = columns
        .iter()
        .map(|&(name, align)| (name, rule(align)))
        .unzip();
    let mut table = format!("| {} |\n|{}|", names.join(" | "), rules.join("|"));
    for row in rows {
        let cells = Vec::from_iter(row.iter().map(|cell| escaped(cell)));
        table += &format!("\n| {} |", cells.join(" | "));
    }
    table
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for c in inert(text).chars() {
        if "\\`*_[]<>|&#~$@!".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
