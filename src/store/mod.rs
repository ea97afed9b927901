//! The `.profiles` folder: names, numbering, atomic writes and retention.

pub mod atomic;
mod build;
mod damage;
mod folder;
mod gc;
mod history;
mod load;
mod name;
mod retention;
mod runs;
mod samples;
mod select;
mod share_key;
mod sources;

pub use build::{Build, Recording};
pub use folder::Folder;
pub use history::PendingIndex;
pub use name::Name;
pub use runs::Runs;
pub use samples::{SampleFile, Samples};
pub use select::Selection;
pub use share_key::ShareKey;
