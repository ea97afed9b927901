//! One build's or sync's report.

mod page;
pub mod tables;
pub mod words;

pub(crate) use page::telling_frames;
pub use page::{finding_entry, page, settings, summary};
