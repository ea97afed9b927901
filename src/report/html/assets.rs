//! The front end's sources, joined into one script so that building gprof needs no bundler.
//!
//! The modules then share a scope: their top-level names must differ, and imports can't rename.

use regex::Regex;
use std::sync::LazyLock;

macro_rules! sources {
    ($($path:literal,)+) => {
        &[$(($path, include_str!(concat!("../../../web/src/", $path)))),+]
    };
}

const SOURCES: &[(&str, &str)] = sources![
    "base.css",
    "canvas.js",
    "comparison-page.js",
    "dom.js",
    "flame-page.js",
    "flame/boxes.js",
    "flame/chart.js",
    "flame/colouring.js",
    "flame/difference.js",
    "flame/layers.js",
    "flame/panel.js",
    "flame/tree.js",
    "format.js",
    "loader.js",
    "page.html",
    "report-page.js",
    "report.css",
    "report/findings.js",
    "report/methods.js",
    "report/overview.css",
    "report/overview.js",
    "report/owners.js",
    "report/selection.js",
    "search.js",
    "table.js",
    "timeline/gestures.js",
    "timeline/lanes.js",
    "timeline/panel.js",
    "timeline/timeline.css",
    "timeline/tracks.js",
    "view.js",
];

static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)^import \{[^}]*\} from "([^"]+)";$"#).expect("valid"));
static UNNEEDED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)/\*[* ](?s:.*?)\*/ ?|^ *//.*$|^export ").expect("valid"));

pub fn source(path: &str) -> &'static str {
    let found = SOURCES.iter().find(|(name, _)| *name == path);
    found.unwrap_or_else(|| panic!("{path} is not embedded")).1
}

/// The module after all that it imports.
pub fn script(entry: &str) -> String {
    let mut order = Vec::new();
    add_with_imports(entry.to_owned(), &mut order);
    let body = |path: &String| compact(&IMPORT.replace_all(&unix_lines(source(path)), ""));
    order.iter().map(body).collect()
}

pub fn style(sheets: &[&str]) -> String {
    let text: String = sheets.iter().map(|path| compact(source(path))).collect();
    text.lines()
        .map(|line| line.replacen(": ", ":", 1))
        .collect()
}

fn add_with_imports(path: String, order: &mut Vec<String>) {
    if order.contains(&path) {
        return;
    }
    for import in IMPORT.captures_iter(&unix_lines(source(&path))) {
        let mut parts: Vec<_> = path.split('/').collect();
        parts.pop();
        for part in import[1].split('/') {
            match part {
                "." => {}
                ".." => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        add_with_imports(parts.join("/"), order);
    }
    order.push(path);
}

/// Git may check the sources out with CRLF.
fn unix_lines(source: &str) -> String {
    source.replace('\r', "")
}

/// Without comments, indentation and empty lines.
fn compact(source: &str) -> String {
    let code = UNNEEDED.replace_all(source, "");
    let lines = code.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.flat_map(|line| [line, "\n"]).collect()
}
