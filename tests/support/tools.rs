//! What `scripts/install-test-tools` installed.

use super::NEWEST_GRADLE;
use std::path::{Path, PathBuf};
use std::{env, thread};

pub(super) fn tools() -> PathBuf {
    let default = || env::home_dir().unwrap().join(".cache/gprof-test-tools");
    env::var_os("GPROF_TEST_TOOLS").map_or_else(default, PathBuf::from)
}

#[track_caller]
pub(super) fn installed(path: &Path) -> &Path {
    check_tier(path);
    assert!(
        path.exists(),
        "{} is missing: run scripts/test all",
        path.display()
    );
    path
}

/// A test in the wrong tier fails here too, not only where just the first tier is installed.
#[track_caller]
fn check_tier(path: &Path) {
    let lies_in =
        |start: &str| (path.to_string_lossy()).starts_with(&*tools().join(start).to_string_lossy());
    let needs_tier_2 = ["gradle-", "jdk-", "jdtls"].into_iter().any(lies_in)
        && !lies_in(&format!("gradle-{NEWEST_GRADLE}"));
    // A test's thread has the test's name.
    let thread = thread::current();
    if let Some(test) = thread.name().filter(|name| name.contains("::")) {
        assert!(
            !needs_tier_2 || test.contains("tier_2"),
            "{} belongs to the second tier: end this test's name in _tier_2",
            path.display()
        );
    }
}

/// A file or folder that `scripts/install-test-tools` made.
#[track_caller]
pub fn tool(name: &str) -> PathBuf {
    installed(&tools().join(name)).to_owned()
}

pub fn java_home(environment: &Path) -> PathBuf {
    Some(environment.join("lib/jvm"))
        .filter(|home| home.is_dir())
        .unwrap_or(environment.into())
}

pub fn maven_repository() -> PathBuf {
    env::home_dir().unwrap().join(".m2/repository")
}
