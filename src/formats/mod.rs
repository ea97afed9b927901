//! Bytes to model and back, a file or folder per format.

pub mod details;
pub mod text;
pub mod timeline;
