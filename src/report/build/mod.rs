//! One build's or sync's report, as terminal text and Markdown.

mod markdown;
pub mod tables;
mod text;
pub mod words;

pub use markdown::write_markdown;
pub(crate) use text::telling_frames;
pub use text::{write_summary, write_text};
