//! Flight Recorder files, as the JDK and async-profiler write them.
//!
//! A file is chunks end to end. Each has its own types (`metadata`), constants (`pools`) and
//! events, and only async-profiler's `settings` carry over from one to the next.

mod chunk;
mod cursor;
mod events;
mod gc;
mod inlining;
mod metadata;
mod pool;
mod pools;
mod samples;
mod scrub;
mod settings;
mod stack_traces;

pub use chunk::{MAGIC, ends_with_a_chunk};
pub use events::{Object, visit_events};
pub use gc::read as read_gc;
pub use inlining::read_inlining;
pub(super) use samples::read;
pub use scrub::scrub;
