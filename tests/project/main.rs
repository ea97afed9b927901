//! Promises about the project as a whole.

#[path = "../support/mod.rs"]
mod support;

mod format_1;
mod layers;
mod manners;

/// Cargo leaves out a target that lacks its feature without a word, so this one shows in its place.
#[cfg(not(feature = "test-tools"))]
#[test]
#[ignore = "needs Gradle, as all of tests/capture does: run scripts/test"]
fn capture() {
    panic!("tests/capture is built only with `--features test-tools`: run scripts/test");
}
