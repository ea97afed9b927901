//! What a JVM replies, or fails to.

/// The JVM did not reply in time, but may still carry the command out.
#[derive(Debug, thiserror::Error)]
#[error("JVM {0} does not answer")]
pub struct NoAnswer(pub(super) u32);

pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
