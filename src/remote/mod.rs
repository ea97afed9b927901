//! Clients of the servers that a team already runs. Nothing else in gprof sends anything.

pub mod clickhouse;
mod http;
pub mod otlp;
mod retry;

pub use retry::{Failure, Remedy};
