//! The model that readers fill and analyses read. No I/O.
pub mod details;
pub mod timeline;
