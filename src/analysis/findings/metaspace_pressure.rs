//! A JVM collects again and again because its metaspace is nearly full.

use super::case::{Bar, Case, Words};
use super::gc_pressure::{self, Pauses, mebibytes};
use crate::profile::recorded::RecordedProcess;
use crate::profile::timeline::Collection;

/// The limit holds for what is committed, which is more than what is used.
const NEAR_LIMIT_PERCENT: u64 = 80;
const LEAST_COLLECTIONS: u64 = 3;

/// A young JVM also collects for metaspace, but far below the limit.
pub fn is_pressed(process: &RecordedProcess, collection: &Collection) -> bool {
    let jvm = &process.timeline.process;
    let near = |(peak, limit): (u64, u64)| peak >= limit / 100 * NEAR_LIMIT_PERCENT;
    let is_desperate = |one: &Collection| {
        one.cause.contains("Clear Soft References") || one.cause.starts_with("Last ditch")
    };
    let is_full = || {
        jvm.metaspace_peak_bytes
            .zip(jvm.metaspace_limit_bytes)
            .is_some_and(near)
    };
    is_desperate(collection) || collection.cause.starts_with("Metadata GC") && is_full()
}

/// The JVM's pauses for metaspace, if they stand out.
pub fn charged(case: &Case, process: &RecordedProcess) -> Option<Pauses> {
    let pauses = Pauses::of(process, |collection| is_pressed(process, collection));
    let bar = Bar {
        cost_ms: 200,
        ..Bar::FAULT
    };
    (pauses.count >= LEAST_COLLECTIONS && case.is_costly(pauses.total_us, bar)).then_some(pauses)
}

pub fn find(case: &mut Case) {
    for (at, view) in case.all.views.iter().enumerate() {
        let process = view.process;
        let Some(pauses) = charged(case, process) else {
            continue;
        };
        let (jvm, (name, setting)) = (&process.timeline.process, gc_pressure::jvm(process.role));
        let used = jvm.metaspace_peak_bytes.zip(jvm.metaspace_limit_bytes);
        let words = Words {
            title: format!("{name} pauses {} times to free metaspace", pauses.count),
            detail: used.map(|(peak, limit)| {
                format!(
                    "Metaspace reached {} of {} MiB.",
                    mebibytes(peak),
                    mebibytes(limit)
                )
            }),
            advice: format!(
                "Raise -XX:MaxMetaspaceSize in {setting}. If it fills up again over many builds, a plugin or script leaks class loaders."
            ),
        };
        let group = gc_pressure::blame(case, at, &pauses);
        case.report_at_cost("metaspace-pressure", group, pauses.total_us, words);
    }
}
