//! Benchmarks from a scenario file, in a copy of the project.

mod arguments;
mod commits;
mod installation;
mod plan;
mod run;
mod samples;
mod steps;

pub use installation::default_launcher;
pub use run::run;
