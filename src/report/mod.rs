//! Results to terminal text, JSON, Markdown and HTML.

pub mod json;
pub mod terminal;
