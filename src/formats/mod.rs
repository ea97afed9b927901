//! Bytes to model and back, a file or folder per format.

mod any_profile;
pub mod archive;
pub mod build_logic;
pub mod cache_report;
pub mod collapsed;
pub mod console;
pub mod credentials;
pub mod details;
pub mod difference;
pub mod history;
pub mod ide_log;
pub mod indexes;
pub mod jfr;
mod operation;
pub mod otlp;
mod parallel;
pub mod patch;
pub mod perfetto;
pub mod pprof;
pub mod properties;
mod reading;
mod reasons;
mod samples;
pub mod scenarios;
pub mod secrets;
pub mod speedscope;
pub mod test_results;
pub mod test_source;
pub mod text;
pub mod timeline;
pub mod unpack;

pub use any_profile::{read, read_from};
pub use reading::{ReadOptions, Reading, Source, Warning};
