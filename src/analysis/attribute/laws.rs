//! What must hold of any attribution. Debug builds check it, so every test does.

use super::spans::{self, Span};
use super::{Attribution, Source, operations};
use foldhash::HashMap;

impl Attribution<'_> {
    pub(super) fn check_laws(&self) {
        let mut waited: HashMap<_, Vec<Span>> = HashMap::default();
        for event in &self.events {
            assert!(event.cpu_us >= 0 && event.wait_us >= 0, "{event:?}");
            let Source::Wait(at) = event.source else {
                continue;
            };
            let (view, own) = (&self.views[event.process], self.spans_of(event));
            let thread = view.process.timeline.waits[at].thread;
            waited
                .entry((event.process, thread))
                .or_default()
                .extend(own);
            let task = event
                .task
                .map(|(daemon, at)| &self.views[daemon].operations.all[at]);
            if let Some(task) = task.filter(|task| task.thread == Some(thread)) {
                let (start, end) = operations::span(task);
                let is_inside = own.iter().all(|span| start <= span.0 && span.1 <= end);
                assert!(is_inside, "{task:?} waits outside its span");
            }
        }
        for (thread, waits) in waited {
            let sum = spans::length(&waits);
            assert_eq!(sum, spans::covered(waits), "{thread:?} waits twice at once");
        }
        let stretches = &self.phases.stretches;
        let is_seamless = stretches.windows(2).all(|pair| pair[0].0.1 == pair[1].0.0);
        assert!(is_seamless, "phases overlap or leave a gap");
    }
}
