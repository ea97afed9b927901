//! Find JVMs, attach to them, and drive their profilers. Knows nothing of Gradle.

mod answer;
pub mod asprof;
pub mod async_profiler;
mod attach;
pub mod flight_recorder;
pub mod jcmd;
pub mod own_profiler;
pub mod perf_data;
pub mod thread_dump;

pub use answer::NoAnswer;
pub use attach::Jvm;
