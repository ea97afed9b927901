//! What the commands that run experiments share, so that they leave the user's files, Gradle user
//! home, caches and daemons as they were.
//!
//! Make a `Workspace`, perhaps copy the `Project` into it, and run the user's `Invocation`
//! there as often as needed. A `Snapshot` of the outputs after each tells whether they changed.
//! Dropping the workspace stops what it started and deletes its files.

mod git;
mod home;
mod invocation;
mod outputs;
mod project;
mod tree;
mod workspace;

pub use invocation::Invocation;
pub use outputs::Snapshot;
pub use project::{Placed, Progress, Project, Request};
pub use tree::{WorkingTree, normalised};
pub use workspace::{Interrupted, Outcome, Step, Workspace, delete};
