//! What must hold of any attribution. Debug builds check it, so every test does.

use super::spans::{self, Span};
use super::{Attribution, Source, operations};
use foldhash::HashMap;

impl Attribution<'_> {
    pub(super) fn check_laws(&self) {
        let mut waited: HashMap<_, Vec<Span>> = HashMap::default();
        for moment in &self.moments {
            assert!(moment.cpu_us >= 0 && moment.wait_us >= 0, "{moment:?}");
            let Source::Wait(at) = moment.source else {
                continue;
            };
            let (view, own) = (&self.views[moment.process], self.spans_of(moment));
            let thread = view.process.timeline.waits[at].thread;
            waited
                .entry((moment.process, thread))
                .or_default()
                .extend(own);
            if let Some(task) = self
                .task_of(moment)
                .filter(|task| task.thread == Some(thread))
            {
                let (start, end) = operations::span(task);
                let is_inside = own.iter().all(|span| start <= span.0 && span.1 <= end);
                assert!(is_inside, "{} waits outside its span", task.name);
            }
        }
        for (thread, waits) in waited {
            let sum = spans::length(&waits);
            assert_eq!(
                sum,
                spans::length(&spans::union(waits)),
                "{thread:?} waits twice at once"
            );
        }
        let stretches = &self.phases.stretches;
        let is_seamless = stretches.windows(2).all(|pair| pair[0].0.1 == pair[1].0.0);
        assert!(is_seamless, "phases overlap or leave a gap");
    }
}
