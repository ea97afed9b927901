//! Cleans Gradle's plumbing out of stacks, and merges cleaned profiles.

mod cleaner;
mod merge;
mod names;
mod rules;

pub use cleaner::{Cleaned, CleanedStacks};
pub use merge::Merger;
pub use names::{ScriptClasses, ScriptNames};
pub use rules::{Action, Rules};

use crate::model::{Profile, Sample, Thread};

/// A profile with its stacks cleaned and its pools of threads joined. The JVM's own threads are
/// folded into a root each or, without `jvm_threads`, left out. `each` sees every cleaned sample in
/// the raw profile's order, before equal ones are summed.
pub fn sanitize(
    raw: &Profile,
    rules: &Rules,
    scripts: &ScriptNames,
    jvm_threads: bool,
    mut each: impl FnMut(Sample),
) -> Profile {
    let mut stacks = CleanedStacks::new(raw, rules, scripts);
    let mut profile = Profile::default();
    profile.span_ns = raw.span_ns;
    let mut threads = vec![None; raw.threads().len()];
    for sample in raw.samples() {
        let Cleaned { stack, jvm_work } = stacks.clean(sample.thread, sample.stack);
        if jvm_work.is_some() && !jvm_threads {
            continue;
        }
        let thread = sample.thread.filter(|_| jvm_work.is_none()).map(|id| {
            *threads[id.index()].get_or_insert_with(|| {
                profile.add_thread(Thread {
                    name: names::thread(&raw.thread(id).name),
                    ..Thread::default()
                })
            })
        });
        let cleaned = Sample {
            thread,
            stack,
            ..*sample
        };
        each(cleaned);
        profile.add_sample(cleaned, raw.measure(sample.kind));
    }
    (profile.frames, profile.stacks) = (stacks.frames, stacks.stacks);
    profile
}

/// As [`sanitize`], for a profile that won't be merged with others.
pub fn sanitize_alone(
    raw: &Profile,
    rules: &Rules,
    mut scripts: ScriptNames,
    each: impl FnMut(Sample),
) -> Profile {
    scripts.add_unambiguous([&ScriptClasses::of(&raw.frames)]);
    sanitize(raw, rules, &scripts, true, each)
}
