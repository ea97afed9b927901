//! A flame graph as one SVG image. It needs no script to be read; `web/src/svg-page.js` zooms and searches.

use super::assets::{SVG_SCRIPT, join};
use crate::model::{CallTree, FrameId, StackId};
use crate::report::markup::escaped;
use crate::report::terminal::count;
use foldhash::HashMap;
use std::io::{self, Write};

/// Browsers crawl beyond about this many boxes, so only the widest are drawn.
const MAX_BOXES: usize = 20_000;
/// In pixels. Labels are cut for this width, until the script knows the real one.
const WIDTH: usize = 1200;
const ROW: usize = 16;
const HEADING: usize = 56;
const LETTER: f64 = 7.3;

const STYLE: &str = "text{font:12px monospace;fill:#000}\
    #frames g,#search{cursor:pointer}#frames g:hover rect{stroke:#000;stroke-width:.5}\
    .match rect{fill:#e600e6}.caller{opacity:.5}";

struct Drawn {
    frame: FrameId,
    depth: usize,
    /// Where it begins, and how wide it is, in the tree's unit.
    start: u64,
    value: u64,
}

pub fn write(out: &mut dyn Write, tree: &CallTree, title: &str) -> io::Result<()> {
    let totals = tree.totals();
    let narrowest = narrowest_drawn(&totals);
    let boxes = lay_out(tree, &totals, narrowest);
    let rows = 1 + boxes.iter().map(|one| one.depth).max().unwrap_or(0);
    let canvas = Canvas {
        total: totals[0],
        unit: tree.measure.plain_unit().name(),
        height: HEADING + (rows + 1) * ROW,
    };
    canvas.start(out, title, narrowest)?;
    canvas.draw(out, &Label::of("all"), 0, (0, canvas.total))?;
    let mut labels = HashMap::default();
    for one in boxes {
        let label = (labels.entry(one.frame)).or_insert_with(|| Label::of(tree.name(one.frame)));
        canvas.draw(out, label, one.depth, (one.start, one.value))?;
    }
    // Not every browser runs a module in an image.
    let script = format!("\n{}", join(SVG_SCRIPT)).replace("\nexport ", "\n");
    writeln!(out, "</g>\n<script><![CDATA[{script}]]></script>\n</svg>")
}

fn narrowest_drawn(totals: &[u64]) -> u64 {
    if totals.len() <= MAX_BOXES {
        return 1;
    }
    let mut widths = totals.to_vec();
    let (_, widest_left_out, _) = widths.select_nth_unstable_by(MAX_BOXES, |a, b| b.cmp(a));
    // A profile that is one very deep stack is still drawn.
    widest_left_out.saturating_add(1).min(totals[0]).max(1)
}

/// Parents come first. Frames that are too narrow leave a gap above their caller.
fn lay_out(tree: &CallTree, totals: &[u64], narrowest: u64) -> Vec<Drawn> {
    // Where the next box of each row begins.
    let mut next = vec![0u64];
    let place = |(stack, depth, frame): (StackId, usize, FrameId)| {
        let (start, value) = (next[depth], totals[stack.index()]);
        next.truncate(depth);
        next.extend([start.saturating_add(value), start]);
        Drawn {
            frame,
            depth: depth + 1,
            start,
            value,
        }
    };
    let is_drawn = |stack: StackId| totals[stack.index()] >= narrowest;
    tree.walk(is_drawn).map(place).collect()
}

struct Canvas {
    total: u64,
    unit: &'static str,
    height: usize,
}

impl Canvas {
    fn start(&self, out: &mut dyn Write, title: &str, narrowest: u64) -> io::Result<()> {
        let (height, unit, title) = (self.height, self.unit, as_text(title));
        let left_out = match narrowest {
            1 => String::new(),
            _ => format!(
                "Frames of fewer than {} {unit} are not drawn",
                count(narrowest)
            ),
        };
        writeln!(
            out,
            r##"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" style="background:#fff">
<style>{STYLE}</style>
<text x="50%" y="22" text-anchor="middle" style="font-size:17px">{title}</text>
<text x="50%" y="42" text-anchor="middle">{left_out}</text>
<text id="search" x="99%" y="22" text-anchor="end"/>
<text id="matched" x="99%" y="42" text-anchor="end"/>
<g id="frames">"##
        )
    }

    fn draw(
        &self,
        out: &mut dyn Write,
        label: &Label,
        depth: usize,
        (start, value): (u64, u64),
    ) -> io::Result<()> {
        let Label { text, colour, .. } = label;
        let unit = match value {
            1 => self.unit.trim_end_matches('s'),
            _ => self.unit,
        };
        let y = self.height - (depth + 2) * ROW;
        let [x, width] = [start, value].map(|part| Percent::of(part, self.total, 4));
        write!(
            out,
            r#"<g data-span="{start} {value}"><title>{text} ({} {unit}, {})</title><rect x="{x}" y="{y}" width="{width}" height="15" fill="{colour}"/>"#,
            count(value),
            Percent::of(value, self.total, 2),
        )?;
        let pixels = value as f64 / self.total as f64 * WIDTH as f64;
        if let Some(shown) = label.cut(((pixels - 3.0) / LETTER) as usize) {
            write!(out, r#"<text x="{x}" dx="3" y="{}">{shown}</text>"#, y + 12)?;
        }
        out.write_all(b"</g>\n")
    }
}

/// Printing floats would take most of the time that drawing does.
struct Percent {
    scaled: u64,
    decimals: u32,
}

impl Percent {
    fn of(part: u64, whole: u64, decimals: u32) -> Self {
        let share = part as f64 / whole as f64;
        let scaled = (share * f64::from(100 * 10u32.pow(decimals))).round() as u64;
        Self { scaled, decimals }
    }
}

impl std::fmt::Display for Percent {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (one, digits) = (10u64.pow(self.decimals), self.decimals as usize);
        write!(out, "{}.{:0digits$}%", self.scaled / one, self.scaled % one)
    }
}

struct Label<'a> {
    name: &'a str,
    text: String,
    colour: String,
}

impl<'a> Label<'a> {
    /// The customary colours: green for Java, aqua where it is inlined, yellow for C++, orange for
    /// the kernel and red for other native code. The shade tells neighbours apart.
    fn of(name: &'a str) -> Self {
        let is_library = name.ends_with(".so") || name.contains(".so.");
        let [red, green, blue]: [u8; 3] = match name {
            _ if name.ends_with("_[k]") => [215, 130, 40],
            _ if name.ends_with("_[i]") => [70, 190, 190],
            _ if name.starts_with('[') || name == "all" => [185, 185, 185],
            _ if name.contains("::") => [200, 195, 50],
            _ if name.contains(['.', '/']) && !is_library => [70, 195, 70],
            _ => [215, 90, 90],
        };
        let shade = (crc32fast::hash(name.as_bytes()) % 40) as u8;
        let colour = hex::encode([red, green, blue].map(|part| part + shade));
        Self {
            name,
            text: as_text(name),
            colour: format!("#{colour}"),
        }
    }

    /// The end of a name says more than its package.
    fn cut(&self, letters: usize) -> Option<String> {
        let start_of_last = |count: usize| self.name.char_indices().nth_back(count - 1);
        (letters >= 3).then(
            || match start_of_last(letters + 1).and(start_of_last(letters - 1)) {
                Some((start, _)) => format!("…{}", as_text(&self.name[start..])),
                None => self.text.clone(),
            },
        )
    }
}

/// XML has no way to hold these two characters, nor the control characters that `escaped` spells out.
fn as_text(name: &str) -> String {
    escaped(name).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
