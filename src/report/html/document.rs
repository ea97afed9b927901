//! One HTML file that holds a page's style, script and data.

use super::assets;
use crate::report::page::html;
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use std::io::{BufWriter, Write};

pub struct Document<'a> {
    pub title: &'a str,
    /// What shows where scripts don't run, as in a mail preview.
    pub plain: &'a str,
    pub sheets: &'a [&'a str],
    pub entry: &'a str,
}

impl Document<'_> {
    /// The data is gzipped and in Base64, so nothing in it can be taken for markup.
    pub fn write(&self, out: &mut dyn Write, data: &impl serde::Serialize) -> Result<()> {
        let mut packed = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(7)));
        let (style, script) = (assets::style(self.sheets), assets::script(self.entry));
        write!(packed, "{style}\0{script}\0")?;
        serde_json::to_writer(&mut packed, data)?;
        let packed = packed.into_inner().map_err(|e| e.into_error())?.finish()?;

        let plain: Vec<_> = self.plain.lines().map(html).collect();
        for (at, part) in assets::source("page.html").split('$').enumerate() {
            match part {
                _ if at % 2 == 0 => write!(out, "{part}")?,
                "TITLE" => write!(out, "{}", html(self.title))?,
                "PLAIN" => write!(out, "{}", plain.join("\n"))?,
                "PACKED" => write!(out, "{}", BASE64_STANDARD.encode(&packed))?,
                "LOADER" => write!(out, "{}", assets::script("loader.js"))?,
                _ => unreachable!("page.html has no place called {part}"),
            }
        }
        Ok(())
    }
}
