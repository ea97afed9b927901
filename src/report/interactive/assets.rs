//! The front end's files, in the order in which each page joins them.
//!
//! A page's modules become one script, so their top-level names must differ, and an import must fit
//! on one line and keep its name. In HTML the `export` keywords stay: an inline module may have them.

macro_rules! files {
    ($($path:literal),+) => { &[$(include_str!(concat!("../../../web/src/", $path))),+] };
}

/// A page's style sheets, and its modules after those of the flame graph.
pub struct Assets {
    sheets: &'static [&'static str],
    modules: &'static [&'static str],
}

const FLAME_GRAPH: &[&str] = files! {
    "dom.js", "format.js", "search.js", "view.js", "canvas.js", "flame/boxes.js", "flame/chart.js",
    "flame/layers.js", "flame/tree.js", "flame/matches.js", "flame/panel.js"
};
pub const LOADER: &[&str] = files! { "loader.js" };
pub const SVG_SCRIPT: &[&str] = files! { "search.js", "svg-page.js" };
pub const FLAME_PAGE: Assets = Assets {
    sheets: files! { "base.css" },
    modules: files! { "flame/colouring.js", "flame-page.js" },
};
pub const COMPARISON_PAGE: Assets = Assets {
    sheets: files! { "base.css", "report.css" },
    modules: files! { "flame/difference.js", "chip.js", "table.js", "runs.js", "comparison-page.js" },
};
pub const REPORT_PAGE: Assets = Assets {
    sheets: files! { "base.css", "report.css", "report/overview.css", "why/why.css", "outlook/outlook.css", "tests/tests.css", "timeline/timeline.css" },
    modules: files! {
        "flame/colouring.js", "chip.js", "table.js", "report/methods.js", "timeline/lanes.js",
        "report/selection.js", "report/findings.js", "report/details.js", "report/picture.js", "report/overview.js",
        "why/reasons.js", "why/cascade.js", "why/panel.js", "outlook/curve.js",
        "outlook/panel.js", "tests/lane.js", "tests/panel.js", "job/panel.js", "report/owners.js", "report/plugins.js",
        "timeline/gestures.js", "timeline/bars.js",
        "timeline/tracks.js", "timeline/memory.js", "timeline/row.js", "timeline/panel.js",
        "report-page.js"
    },
};

impl Assets {
    pub fn style(&self) -> String {
        join(self.sheets)
    }

    pub fn script(&self) -> String {
        join(FLAME_GRAPH) + &join(self.modules)
    }
}

/// Joins files, without their indentation, their imports, their JSDoc and their lines of comment.
pub fn join(files: &[&str]) -> String {
    let text = files.concat();
    let mut pieces = text.split("/**");
    let start = pieces.next().into_iter();
    let rest = pieces.map(|piece| piece.split_once("*/").map_or(piece, |(_, code)| code));
    let code = String::from_iter(start.chain(rest));
    let is_code = |line: &&str| {
        let is_comment = line.starts_with("//") || line.starts_with("/*") && line.ends_with("*/");
        !(line.is_empty() || is_comment || line.starts_with("import "))
    };
    let lines = code.lines().map(str::trim).filter(is_code);
    lines.flat_map(|line| [line, "\n"]).collect()
}
