//! How much of their time the build's threads waited for a core.

use super::{Attribution, Source, pauses, spans};
use crate::model::Kind;
use crate::model::details::{Backend, Role};

/// With less than this sampled, the share is mostly rounding.
const LEAST_EVIDENCE_US: f64 = 100_000.0;

impl Attribution<'_> {
    /// A thread that is at work, and neither waits nor is paused, but gets less CPU time than
    /// passes, is waiting for a core. `None` where the samples can't tell.
    pub fn share_without_a_core(&self) -> Option<f64> {
        let (view, process) = (&self.views[0], self.views[0].process);
        let counts_cpu = process.details.backend == Some(Backend::AsyncProfiler)
            && process.profile.default_kind() == Some(Kind::Cpu)
            && process.role == Role::Daemon;
        let (pauses, mut passed, mut used) = (pauses(view), 0.0, 0.0);
        for event in self
            .events
            .iter()
            .filter(|event| event.process == 0 && event.operation.is_some())
        {
            for &span in self.spans_of(event) {
                passed += match event.source {
                    Source::Sample(_) => spans::outside(span, &pauses).map(|(a, b)| b - a).sum(),
                    Source::Wait(_) => span.1 - span.0,
                } as f64;
            }
            used += event.cpu_us as f64 + event.wait_us as f64;
        }
        (counts_cpu && passed >= LEAST_EVIDENCE_US).then(|| (1.0 - used / passed).max(0.0))
    }
}
