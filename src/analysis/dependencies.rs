//! Downloads by repository, and artifact transforms by class.

use super::attribute::operations::span;
use super::attribute::spans::{self, Span, millis};
use super::attribute::{Attribution, OperationRef};
use crate::model::operation::Operation;
use foldhash::HashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Serialize)]
pub struct RepositoryTotal {
    /// Null for files that are in none, as scripts and JDKs are.
    pub name: Option<String>,
    /// Requests under 2 ms are not recorded.
    pub requests: u64,
    pub misses: u64,
    /// Requests that ran at once count once.
    pub wall_ms: u64,
    #[serde(skip)]
    pub missed: Vec<OperationRef>,
}

/// By falling time.
pub fn repositories(all: &Attribution) -> Vec<RepositoryTotal> {
    let downloads = || all.operations(Operation::download);
    let last_asked: HashMap<_, _> = downloads()
        .map(|(.., download)| (&download.file, &download.repository))
        .collect();
    let mut by_name: BTreeMap<_, (Vec<Span>, Vec<_>)> = BTreeMap::new();
    for (place, one, download) in downloads() {
        // Where Gradle does not say that a file was missing, asking the next repository shows it.
        let was_passed_on = !download.file.starts_with("maven-metadata")
            && *last_asked[&download.file] != download.repository;
        let (times, missed) = by_name.entry(&download.repository).or_default();
        times.push(span(one));
        // Gradle asks for a checksum only to avoid a download, and many repositories have none.
        let is_miss = (download.is_missing || was_passed_on) && !download.file.ends_with(".sha1");
        missed.extend(is_miss.then_some(place));
    }
    let total = |(name, (times, missed)): (&Option<String>, (Vec<Span>, Vec<_>))| RepositoryTotal {
        name: name.clone(),
        requests: times.len() as u64,
        misses: missed.len() as u64,
        wall_ms: millis(spans::covered(times)),
        missed,
    };
    let mut totals: Vec<_> = by_name.into_iter().map(total).collect();
    totals.sort_by_key(|total| Reverse(total.wall_ms));
    totals
}

#[derive(Clone, Debug, Serialize)]
pub struct TransformTotal {
    pub class: String,
    /// Runs under 2 ms are not recorded.
    pub runs: u64,
    /// Runs at once count once.
    pub wall_ms: u64,
}

/// By falling time.
pub fn transforms(all: &Attribution) -> Vec<TransformTotal> {
    let mut by_class: BTreeMap<_, Vec<Span>> = BTreeMap::new();
    for (_, one, transform) in all.operations(Operation::transform) {
        by_class.entry(&transform.name).or_default().push(span(one));
    }
    let total = |(class, times): (&String, Vec<Span>)| TransformTotal {
        class: class.clone(),
        runs: times.len() as u64,
        wall_ms: millis(spans::covered(times)),
    };
    let mut totals: Vec<_> = by_class.into_iter().map(total).collect();
    totals.sort_by_key(|total| Reverse(total.wall_ms));
    totals
}
