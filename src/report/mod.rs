//! Results to terminal text, JSON, Markdown and HTML.

pub mod art_profile;
pub mod audit;
pub mod bench;
pub mod build;
pub mod builds;
pub mod diff;
pub mod frames;
pub mod gc;
pub mod github;
pub mod hot;
pub mod html;
pub mod json;
pub mod page;
pub mod prose;
pub mod scenarios;
pub mod terminal;
pub mod trend;
pub mod tune;
pub mod what_if;
pub mod why;
