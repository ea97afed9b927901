//! What all HTML files share.

use super::terminal::inert;
use std::io::{self, Write};

/// Starts any HTML file. Its policy allows inline styles and what `also_allowed` adds, and no request.
pub fn start_html(out: &mut dyn Write, title: &str, also_allowed: &str) -> io::Result<()> {
    writeln!(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';style-src 'unsafe-inline'{also_allowed}\">\n\
         <title>{}</title>",
        escaped(title)
    )
}

pub fn escaped(text: &str) -> String {
    inert(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
