//! Frame timings from `dumpsys gfxinfo`.

pub mod adb;
mod columns;
pub mod device;
pub mod dump;
pub mod frame;
mod refresh;
pub mod summary;
