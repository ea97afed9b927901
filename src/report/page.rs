//! A report of headings, sentences, tables and charts, written as text, Markdown or HTML.

use super::terminal::{self, Align, FAINT, HEADING, WARNING, inert};
use std::io::{self, Write};

/// All text is plain, and is escaped when written.
pub enum Block {
    Heading(String),
    /// Labelled figures, the first thing to read.
    Figures(Vec<(String, String)>),
    Text(String),
    /// A sentence and its sparkline, which HTML leaves to a chart.
    Trend(String, String),
    Note(String),
    /// Lines to copy, or to read as they are.
    Code(Vec<String>),
    /// The result itself, line by line, which a terminal gets as it is so that a program can read it.
    Lines(Vec<String>),
    /// A named value. Those that follow each other make a list.
    Field {
        name: &'static str,
        value: String,
        is_warning: bool,
    },
    Warning(String),
    /// What the table before it leaves out.
    More(String),
    Table(Vec<(&'static str, Align)>, Vec<Vec<String>>),
    /// The title of the table that follows. Only HTML shows it: elsewhere the first column's name does.
    Caption(&'static str),
    /// Markup that only the HTML page shows.
    Chart(String),
}

/// Builds a table column by column, so that each heading stands beside what fills it.
pub struct Table<'a, T> {
    items: Vec<&'a T>,
    pub columns: Vec<(&'static str, Align)>,
    pub rows: Vec<Vec<String>>,
}

impl<'a, T> Table<'a, T> {
    pub fn of(items: impl IntoIterator<Item = &'a T>) -> Self {
        let items = Vec::from_iter(items);
        let (columns, rows) = (Vec::new(), vec![Vec::new(); items.len()]);
        Self {
            items,
            columns,
            rows,
        }
    }

    pub fn left<S: ToString>(mut self, name: &'static str, cell: impl Fn(&'a T) -> S) -> Self {
        self.columns.push((name, Align::Left));
        let rows = self.rows.iter_mut().zip(&self.items);
        rows.for_each(|(row, item)| row.push(cell(item).to_string()));
        self
    }

    pub fn right<S: ToString>(self, name: &'static str, cell: impl Fn(&'a T) -> S) -> Self {
        let mut table = self.left(name, cell);
        *table.columns.last_mut().expect("just added") = (name, Align::Right);
        table
    }

    /// A column on the right that is left out if no item has a value for it.
    pub fn optional(
        self,
        name: &'static str,
        blank: &str,
        cell: impl Fn(&'a T) -> Option<String>,
    ) -> Self {
        match self.items.iter().any(|item| cell(item).is_some()) {
            true => self.right(name, |item| cell(item).unwrap_or(blank.into())),
            false => self,
        }
    }

    /// `None` if it has no rows.
    pub fn block(self) -> Option<Block> {
        (!self.rows.is_empty()).then_some(Block::Table(self.columns, self.rows))
    }

    /// The table under its title, or nothing if it has no rows.
    pub fn titled(self, caption: &'static str) -> impl Iterator<Item = Block> + use<T> {
        (self.block().into_iter()).flat_map(move |table| [Block::Caption(caption), table])
    }
}

pub struct Page {
    pub title: &'static str,
    pub blocks: Vec<Block>,
}

impl Page {
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut previous: Option<&Block> = None;
        for block in self
            .blocks
            .iter()
            .filter(|block| !matches!(block, Block::Caption(_) | Block::Chart(_)))
            .filter(|block| !matches!(block, Block::Lines(lines) if lines.is_empty()))
        {
            let runs_on = matches!(
                (previous, block),
                (None, _)
                    | (_, Block::More(_))
                    | (Some(Block::Heading(_)), _)
                    | (
                        Some(Block::Figures(_) | Block::Text(_) | Block::Trend(..)),
                        Block::Text(_) | Block::Trend(..)
                    )
                    | (Some(Block::Warning(_)), Block::Warning(_))
                    | (Some(Block::Note(_)), Block::Note(_))
                    | (Some(Block::Field { .. }), Block::Field { .. })
                    | (Some(Block::Text(_) | Block::Lines(_)), Block::Lines(_))
            );
            if !runs_on {
                writeln!(out)?;
            }
            match block {
                Block::Heading(text) => writeln!(out, "{HEADING}{}{HEADING:#}", inert(text))?,
                Block::Figures(figures) => {
                    let figure = |(label, value): &(String, String)| {
                        format!("{FAINT}{label}{FAINT:#} {value}")
                    };
                    writeln!(
                        out,
                        "{}",
                        figures.iter().map(figure).collect::<Vec<_>>().join("   ")
                    )?;
                }
                Block::Text(text) => writeln!(out, "{}", inert(text))?,
                Block::Trend(text, line) => writeln!(out, "{}  {line}", inert(text))?,
                Block::Note(text) | Block::More(text) => {
                    writeln!(out, "{FAINT}{}{FAINT:#}", inert(text))?
                }
                Block::Warning(text) => writeln!(out, "{WARNING}{}{WARNING:#}", inert(text))?,
                Block::Code(lines) => {
                    (lines.iter()).try_for_each(|line| writeln!(out, "  {}", inert(line)))?
                }
                Block::Lines(lines) => {
                    (lines.iter()).try_for_each(|line| writeln!(out, "{}", inert(line)))?
                }
                Block::Field {
                    name,
                    value,
                    is_warning,
                } => {
                    let style = if *is_warning { WARNING } else { FAINT };
                    writeln!(out, "{style}{name:<13}{style:#}{}", inert(value))?
                }
                Block::Table(columns, rows) => terminal::table(out, columns, rows)?,
                Block::Caption(_) | Block::Chart(_) => {}
            }
            previous = Some(block);
        }
        Ok(())
    }

    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "## {}", self.title)?;
        for block in &self.blocks {
            match block {
                Block::Heading(text) => writeln!(out, "\n### {}", markdown(text))?,
                Block::Figures(figures) => {
                    let figure = |(label, value): &(String, String)| format!("{label} **{value}**");
                    writeln!(
                        out,
                        "\n{}",
                        figures.iter().map(figure).collect::<Vec<_>>().join(" · ")
                    )?;
                }
                Block::Text(text) => writeln!(out, "\n{}", markdown(text))?,
                Block::Trend(text, line) => writeln!(out, "\n{} {line}", markdown(text))?,
                Block::Field { name, value, .. } => {
                    writeln!(out, "\n**{name}:** {}", markdown(value))?
                }
                Block::Code(lines) | Block::Lines(lines) => {
                    writeln!(out)?;
                    (lines.iter()).try_for_each(|line| writeln!(out, "    {}", inert(line)))?
                }
                Block::Note(text) | Block::More(text) => writeln!(out, "\n> {}", markdown(text))?,
                Block::Warning(text) => writeln!(out, "\n**{}**", markdown(text))?,
                Block::Table(columns, rows) => {
                    let names: Vec<_> = columns.iter().map(|(name, _)| *name).collect();
                    let rule = |(_, align): &(_, Align)| {
                        if *align == Align::Right { "--:" } else { "---" }
                    };
                    let rules: Vec<_> = columns.iter().map(rule).collect();
                    writeln!(out, "\n| {} |\n|{}|", names.join(" | "), rules.join("|"))?;
                    for row in rows {
                        let cells: Vec<_> = row.iter().map(|cell| markdown(cell)).collect();
                        writeln!(out, "| {} |", cells.join(" | "))?;
                    }
                }
                Block::Caption(_) | Block::Chart(_) => {}
            }
        }
        Ok(())
    }

    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        let (title, style) = (self.title, include_str!("page.css"));
        start_html(out, title, "")?;
        writeln!(out, "<style>\n{style}</style>\n<main>\n<h1>{title}</h1>")?;
        for block in &self.blocks {
            match block {
                Block::Heading(text) => writeln!(out, "<h2>{}</h2>", html(text))?,
                Block::Figures(figures) => {
                    let figure = |(label, value): &(String, String)| {
                        format!(
                            "<div><dt>{}</dt><dd>{}</dd></div>",
                            html(label),
                            html(value)
                        )
                    };
                    writeln!(
                        out,
                        "<dl>{}</dl>",
                        figures.iter().map(figure).collect::<String>()
                    )?;
                }
                Block::Text(text) | Block::Trend(text, _) => {
                    writeln!(out, "<p>{}</p>", prose(text))?
                }
                Block::Note(text) | Block::More(text) => {
                    writeln!(out, "<p class=\"note\">{}</p>", prose(text))?
                }
                Block::Warning(text) => writeln!(out, "<p class=\"warning\">{}</p>", prose(text))?,
                Block::Table(columns, rows) => {
                    let row = |tag: &str, cells: &mut dyn Iterator<Item = &str>| -> String {
                        let cell = |(text, (_, align)): (&str, &(_, Align))| {
                            let class = if *align == Align::Right {
                                " class=\"number\""
                            } else {
                                ""
                            };
                            format!("<{tag}{class}>{}</{tag}>", html(text))
                        };
                        cells.zip(columns).map(cell).collect()
                    };
                    let header = row("th", &mut columns.iter().map(|(name, _)| *name));
                    writeln!(out, "<div class=\"wide\"><table>\n<tr>{header}</tr>")?;
                    for cells in rows {
                        writeln!(
                            out,
                            "<tr>{}</tr>",
                            row("td", &mut cells.iter().map(String::as_str))
                        )?;
                    }
                    writeln!(out, "</table></div>")?;
                }
                Block::Caption(text) => writeln!(out, "<h3>{}</h3>", html(text))?,
                Block::Field { name, value, .. } => {
                    writeln!(out, "<p><b>{name}:</b> {}</p>", prose(value))?
                }
                Block::Code(lines) | Block::Lines(lines) => {
                    let lines = Vec::from_iter(lines.iter().map(|line| html(line)));
                    writeln!(
                        out,
                        "<pre class=\"wide\"><code>{}</code></pre>",
                        lines.join("\n")
                    )?
                }
                Block::Chart(markup) => writeln!(out, "<figure>{markup}</figure>")?,
            }
        }
        writeln!(out, "</main>\n</html>")
    }
}

/// Starts any HTML file. Its policy allows inline styles and what `also_allowed` adds, and no request.
pub(super) fn start_html(out: &mut dyn Write, title: &str, also_allowed: &str) -> io::Result<()> {
    writeln!(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';style-src 'unsafe-inline'{also_allowed}\">\n\
         <title>{}</title>",
        html(title)
    )
}

pub(super) fn html(text: &str) -> String {
    inert(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// Escapes a sentence, and sets what it has between backticks as code.
fn prose(text: &str) -> String {
    let (text, mut marked) = (html(text), String::new());
    let mut rest = text.as_str();
    while let [before, code, after] = Vec::from_iter(rest.splitn(3, '`'))[..] {
        marked += &format!("{before}<code>{code}</code>");
        rest = after;
    }
    marked + rest
}

fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in inert(text).chars() {
        if "\\`*_[]<>|&#~$@!".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// A chart's labelled horizontal lines, from 0 to `top`. `y` places a value.
pub fn grid((left, width): (f64, f64), top: f64, unit: &str, y: impl Fn(f64) -> f64) -> String {
    let step = axis_step(top);
    let line = |mark: f64| {
        let (x, y) = (left - 6.0, y(mark));
        format!(
            "<path class=\"grid\" d=\"M{left} {y:.1}h{width}\"/><text x=\"{x}\" y=\"{y:.1}\" dy=\"4\" text-anchor=\"end\">{mark} {unit}</text>"
        )
    };
    (0..=(top / step) as u32)
        .map(|n| line(f64::from(n) * step))
        .collect()
}

/// A round distance between the marks of an axis that reaches `top`.
pub fn axis_step(top: f64) -> f64 {
    let magnitude = 10f64.powf((top / 5.0).log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|factor| factor * magnitude);
    steps
        .into_iter()
        .find(|step| top / step <= 7.0)
        .unwrap_or(10.0 * magnitude)
}
