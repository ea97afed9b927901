//! The front end's files, in the order in which each page joins them.
//!
//! A page's modules become one script, so their top-level names must differ, and an import must fit
//! on one line and keep its name. The `export` keywords stay: an inline module may have them.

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
    "flame/layers.js", "flame/tree.js", "flame/panel.js"
};
pub const LOADER: &[&str] = files! { "loader.js" };
pub const FLAME_PAGE: Assets = Assets {
    sheets: files! { "base.css" },
    modules: files! { "flame/colouring.js", "flame-page.js" },
};
pub const COMPARISON_PAGE: Assets = Assets {
    sheets: files! { "base.css", "report.css" },
    modules: files! { "flame/difference.js", "table.js", "comparison-page.js" },
};
pub const REPORT_PAGE: Assets = Assets {
    sheets: files! { "base.css", "report.css", "report/overview.css", "timeline/timeline.css" },
    modules: files! {
        "flame/colouring.js", "table.js", "report/methods.js", "timeline/lanes.js",
        "report/selection.js", "report/findings.js", "report/details.js", "report/overview.js",
        "report/owners.js", "timeline/gestures.js", "timeline/tracks.js", "timeline/panel.js",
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

/// Joins files, without their indentation and the lines that are only an import or a comment.
pub fn join(files: &[&str]) -> String {
    let is_code = |line: &&str| {
        let after_comment = line
            .strip_prefix("/*")
            .and_then(|rest| rest.split_once("*/"));
        let code = after_comment.map_or(*line, |(_, code)| code);
        !(code.is_empty() || code.starts_with("//") || code.starts_with("import "))
    };
    let lines = files.iter().flat_map(|file| file.lines()).map(str::trim);
    lines
        .filter(is_code)
        .flat_map(|line| [line, "\n"])
        .collect()
}
