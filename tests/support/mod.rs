//! What all tests share: `Sandbox` for real Gradle, `Scratch` for gprof alone.
//! Include it with `#[path = "../support/mod.rs"]`.
#![allow(
    dead_code,
    unused_imports,
    reason = "each test crate uses a part of it"
)]

mod files;
mod golden;
mod laws;
mod profiles;
mod running;
mod sandbox;
mod scratch;
mod tools;

pub use files::{files_below, fixtures, public_sample};
pub use golden::check_golden;
pub use laws::{check_laws, sum};
pub use profiles::Profiles;
pub use running::{Finished, Run, Running, assert_has, eventually};
pub use sandbox::Sandbox;
pub use scratch::Scratch;
pub use tools::{java_home, maven_repository, tool};

pub const NEWEST_GRADLE: &str = "9.3.1";
pub const OLDEST_GRADLE: &str = "5.3.1";
