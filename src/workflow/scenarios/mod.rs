//! Benchmarks from a scenario file. They run in the project, with a private Gradle user home.

mod arguments;
mod plan;
mod run;

pub use run::{Host, Setting, run};
