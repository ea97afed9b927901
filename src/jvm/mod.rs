//! Find JVMs, attach to them, and drive their profilers. Knows nothing of Gradle.

pub mod asprof;
pub mod async_profiler;
mod attach;
pub mod flight_recorder;
pub mod own_profiler;
pub mod perf_data;

pub use attach::{Jvm, NoAnswer};
