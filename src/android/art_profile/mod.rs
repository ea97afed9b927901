//! ART profiles: the methods that ART found hot, and that baseline profiles ship.

pub mod app;
pub mod binary;
mod bytes;
pub mod dex;
pub mod file;
pub mod mapping;
pub mod pattern;
pub mod query;
pub mod rules;
