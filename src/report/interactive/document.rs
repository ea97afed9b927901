//! One HTML file that holds a page's style, script and data.

use super::assets::{self, Assets};
use crate::report::markup::{escaped, start_html};
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use std::io::{BufWriter, Write};

pub struct Document<'a> {
    pub title: &'a str,
    /// What shows where scripts don't run, as in a mail preview.
    pub plain: &'a str,
    pub assets: Assets,
}

impl Document<'_> {
    /// The data is gzipped and in Base64, so nothing in it can be taken for markup.
    pub fn write(&self, out: &mut dyn Write, data: &impl serde::Serialize) -> Result<()> {
        let mut packed = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(7)));
        let (style, script) = (self.assets.style(), self.assets.script());
        write!(packed, "{style}\0{script}\0")?;
        serde_json::to_writer(&mut packed, data)?;
        let packed = packed.into_inner().map_err(|e| e.into_error())?.finish()?;

        let plain: Vec<_> = self.plain.lines().map(escaped).collect();
        let (plain, packed) = (plain.join("\n"), BASE64_STANDARD.encode(&packed));
        start_html(out, self.title, ";script-src 'unsafe-inline';img-src data:")?;
        writeln!(
            out,
            "<link rel=\"icon\" href=\"data:,\">\n<body>\n\
             <pre id=\"plain\" style=\"white-space:pre-wrap\">{plain}</pre>\n\
             <script type=\"text/plain\" id=\"packed\">{packed}</script>\n\
             <script type=\"module\">{}</script>\n</html>",
            assets::join(assets::LOADER)
        )?;
        Ok(())
    }
}
