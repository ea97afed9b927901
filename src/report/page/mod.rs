//! A command's result as a page of blocks, which is written as terminal text, Markdown or HTML.

pub mod chart;
mod fit;
mod html;
mod markdown;
mod table;
mod text;

use chart::Chart;
pub use table::{Align, Table};

pub struct Page {
    pub title: &'static str,
    pub blocks: Vec<Block>,
}

impl Page {
    /// A page that is all [`Block::Fitted`].
    pub fn fitted(title: &'static str, blocks: Vec<Block>) -> Self {
        let blocks = vec![Block::Fitted(blocks)];
        Self { title, blocks }
    }
}

/// All text is plain, and is escaped when written.
pub enum Block {
    Heading(String),
    /// The heading of something that is wrong.
    Alarm(String),
    /// The title of the table or chart that follows. Only HTML shows it.
    Caption(String),
    Text(String),
    Note(String),
    Warning(String),
    Bullet(String),
    /// Labelled figures, the first thing to read.
    Figures(Vec<(String, String)>),
    /// A sentence and its sparkline, which HTML leaves to a chart.
    Trend(String, String),
    Table(Vec<(&'static str, Align)>, Vec<Vec<String>>),
    /// Names and their milliseconds, the longest first.
    Bars(Vec<(String, u64)>),
    /// Only HTML shows it.
    Chart(Box<Chart>),
    /// Lines to copy, or to read as they are.
    Code(Vec<String>),
    /// As `Code`, but not indented in a terminal, so that a program can read them.
    Lines(Vec<String>),
    /// A place in the project, and the line that stands there.
    Place(String, Option<String>),
    /// A stack's frames, from the outermost.
    Calls(Vec<String>),
    Fields(Vec<Field>),
    Entries(List, Vec<Entry>),
    /// Blocks with no empty line between them.
    Group(Vec<Block>),
    /// A group that a terminal shifts to the right.
    Indented(Vec<Block>),
    /// Blocks that a terminal fits to its width. Others keep a sentence on one line, for searching logs.
    Fitted(Vec<Block>),
}

impl Block {
    fn is_empty(&self) -> bool {
        match self {
            Self::Bars(bars) => bars.is_empty(),
            Self::Code(lines) | Self::Lines(lines) | Self::Calls(lines) => lines.is_empty(),
            Self::Fields(fields) => fields.is_empty(),
            Self::Entries(_, entries) => entries.is_empty(),
            Self::Group(blocks) | Self::Indented(blocks) => blocks.iter().all(Self::is_empty),
            _ => false,
        }
    }
}

fn filled(blocks: &[Block]) -> impl Iterator<Item = &Block> {
    blocks.iter().filter(|block| !block.is_empty())
}

/// A named value. It is never broken, so that it can be copied.
pub struct Field {
    name: String,
    value: String,
    /// Said faintly after the value.
    aside: Option<String>,
}

impl Field {
    pub fn new(name: impl ToString, value: impl ToString) -> Self {
        let (name, value, aside) = (name.to_string(), value.to_string(), None);
        Self { name, value, aside }
    }

    pub fn with_aside(self, aside: &str) -> Self {
        let aside = Some(aside.into());
        Self { aside, ..self }
    }
}

/// Something that cost or would save time, and what is to be said of it.
pub struct Entry {
    pub ms: u64,
    pub title: String,
    pub body: Vec<Block>,
}

impl Entry {
    /// A ranking can hold something that is wrong and takes no time.
    fn time(&self, list: List) -> String {
        match (self.ms, list) {
            (0, List::Ranking) => "-".into(),
            (ms, _) => crate::analysis::words::time(ms),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum List {
    Costs,
    /// Costs with numbers.
    Ranking,
    Savings,
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: &str = "<b>*x*|\x1b[2J\n```";

    fn page() -> Page {
        let name = || NAME.to_owned();
        let chart = Chart {
            label: name(),
            columns: vec![chart::Column::bar(name(), "draw", 1.0).with_tick(name())],
            ends: vec![name(), name()],
            legend: vec![chart::Key::Note(name())],
            ..Chart::default()
        };
        let sentences = [
            Block::Heading,
            Block::Alarm,
            Block::Caption,
            Block::Text,
            Block::Note,
            Block::Warning,
            Block::Bullet,
        ];
        let mut body = Vec::from_iter(sentences.map(|block| block(name())));
        body.extend([Block::Code, Block::Lines, Block::Calls].map(|block| block(vec![name()])));
        body.extend(Table::of([&NAME]).left("Name", |name| name).block());
        body.extend([
            Block::Figures(vec![(name(), name())]),
            Block::Trend(name(), "▁".into()),
            Block::Bars(vec![(name(), 1)]),
            Block::Place(name(), Some(name())),
            Block::Fields(vec![Field::new(NAME, NAME).with_aside(NAME)]),
            Block::Chart(chart.into()),
        ]);
        let (ms, title) = (1, name());
        Page::fitted(
            "A page",
            vec![Block::Entries(
                List::Ranking,
                vec![Entry { ms, title, body }],
            )],
        )
    }

    #[test]
    fn a_name_stays_text_in_every_block_and_format() {
        let (mut html, mut markdown) = (Vec::new(), Vec::new());
        page().write_html(&mut html).unwrap();
        page().write_markdown(&mut markdown).unwrap();
        let [html, markdown] = [html, markdown].map(|bytes| String::from_utf8(bytes).unwrap());
        for text in [&page().text(80), &html, &markdown] {
            assert!(
                text.contains("u{1b}") && !text.contains("\x1b[2J"),
                "{text}"
            );
        }
        assert!(!html.contains("<b>*"), "{html}");
        // A name's own backticks close no fence, and outside the fences it has no markup.
        let pieces = Vec::from_iter(markdown.split("````\n"));
        assert_eq!(pieces.len(), 2 * 6 + 1, "{markdown}");
        assert!(
            pieces.iter().step_by(2).all(|piece| !piece.contains("<b>")),
            "{markdown}"
        );
    }
}
