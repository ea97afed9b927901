//! The `.profiles` folder.

pub mod atomic;
