//! gradle-profiler's scenario files, and the edits to source files that they ask for.

pub mod edit;
mod java;
mod keys;
mod reader;

pub use reader::{Request, of_tasks, read};
