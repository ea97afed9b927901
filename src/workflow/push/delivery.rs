//! The outcome of a push, and its wording.

use super::Request;
use serde::Serialize;
use std::fmt::Display;
use std::path::PathBuf;

/// What became of one folder's builds at one server. The lists hold builds' numbers.
#[derive(Default, Serialize)]
pub struct Delivery {
    pub protocol: &'static str,
    pub url: String,
    pub folder: PathBuf,
    /// In a dry run, those that would be.
    pub sent: Vec<u32>,
    pub sent_before: Vec<u32>,
    /// They go with the next push.
    pub waiting: Vec<u32>,
    /// They go only when they are asked for again.
    pub not_sent: Vec<u32>,
    /// Of the builds in `sent`, the spans that the server dropped.
    pub rejected_spans: u64,
    pub errors: Vec<String>,
    pub notes: Vec<String>,
    /// Only in a dry run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<Request>,
}

impl Delivery {
    pub fn sentences(&self, is_dry: bool) -> Vec<String> {
        let (url, verb) = (&self.url, if is_dry { "Would send" } else { "Sent" });
        let mut all = vec![format!("{verb} {} to {url}.", builds(&self.sent))];
        for (numbers, what) in [
            (&self.sent_before, "Sent before"),
            (&self.waiting, "Waiting for the next push"),
            (&self.not_sent, "Not sent until named again, or with --all"),
        ] {
            all.extend((!numbers.is_empty()).then(|| format!("{what}: {}.", builds(numbers))));
        }
        all
    }

    pub(super) fn give_up(&mut self, number: u32, why: impl Display) {
        self.not_sent.push(number);
        self.errors.push(format!("build {number}: {why:#}"));
    }

    /// What the server said of a build that it accepted.
    pub(super) fn note_remarks(
        &mut self,
        number: u32,
        rejected_spans: u64,
        mut remarks: Vec<String>,
    ) {
        remarks.retain(|remark| !remark.is_empty());
        remarks.dedup();
        let said: String = remarks.iter().map(|remark| format!(": {remark}")).collect();
        if rejected_spans > 0 {
            self.rejected_spans = self.rejected_spans.saturating_add(rejected_spans);
            self.errors.push(format!(
                "build {number} arrived in part; the server rejected {rejected_spans} of its spans{said}"
            ));
        } else if !said.is_empty() {
            (self.notes).push(format!("build {number}: the server warns{said}"));
        }
    }
}

pub(super) fn builds(numbers: &[u32]) -> String {
    match numbers {
        [] => "nothing".into(),
        [one] => format!("build {one}"),
        [first @ .., last] if first.len() < 6 => {
            let first: Vec<_> = first.iter().map(u32::to_string).collect();
            format!("builds {} and {last}", first.join(", "))
        }
        [first, .., last] => format!("{} builds from {first} to {last}", numbers.len()),
    }
}
