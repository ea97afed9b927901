//! Android run-time evidence: frame timings, ART profiles, and ART's logs and traces.

pub mod art_profile;
pub mod frames;
pub mod gc;
mod lines;
