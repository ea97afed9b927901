//! The `.profiles` folder: names, numbering, atomic writes and retention.

mod adopt;
pub mod atomic;
mod build;
mod cache_problems;
mod damage;
mod fingerprints;
mod folder;
mod fullest_folder;
mod gc;
mod history;
mod indexes;
mod load;
mod name;
pub mod outbox;
mod own_classes;
mod parts;
mod retention;
mod runs;
mod samples;
mod select;
mod share_key;
mod sources;
mod tested_code;

pub use build::{Build, Recording};
pub use folder::Folder;
pub use indexes::PendingIndex;
pub use name::Name;
pub use retention::{Limits, Retention};
pub use runs::Runs;
pub use samples::{SampleFile, Samples};
pub use select::Selection;
pub use share_key::ShareKey;
