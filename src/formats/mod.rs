//! Bytes to model and back, a file or folder per format.

pub mod collapsed;
pub mod details;
pub mod jfr;
mod parallel;
mod reading;
pub mod text;
pub mod timeline;
pub mod unpack;

pub use reading::{ReadOptions, Reading, Source, Warning, read, read_from};
