//! What the tests on real Gradle share. Include it with `#[path = "../support/mod.rs"]`.
#![allow(
    dead_code,
    unused_imports,
    reason = "each test crate uses a part of it"
)]

mod profiles;
mod running;
mod sandbox;

pub use profiles::Profiles;
pub use running::{Finished, Run, Running, eventually};
pub use sandbox::{Sandbox, java_home, maven_repository, tool};

pub const NEWEST_GRADLE: &str = "9.3.1";
