//! Deals test classes into parts that take equally long on machines of their own.

use super::TestRun;
use crate::analysis::attribute::spans::{self, millis};
use crate::model::naming::outer_class;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Serialize)]
pub struct Shard {
    /// Top-level classes. One that several tasks run is in one shard for all of them.
    pub classes: Vec<String>,
    /// Its test tasks one after the other, each with the start and warm-up of its JVMs.
    pub predicted_ms: u64,
}

/// What one or several recordings say that tasks and their classes take.
#[derive(Default)]
pub struct Times {
    /// By class and task, the time in each recording.
    classes: BTreeMap<String, BTreeMap<String, Vec<i64>>>,
    /// What a task takes beside its classes, if it has any to run.
    tasks: BTreeMap<String, Vec<i64>>,
}

fn mean(times: &[i64]) -> i64 {
    spans::total(times.iter().copied()) / times.len().max(1) as i64
}

impl Times {
    pub fn add(&mut self, run: &TestRun) {
        let mut own = BTreeMap::<_, i64>::new();
        for jvm in &run.jvms {
            let each_us = spans::total(jvm.classes.iter().map(|class| class.wall_us())).max(1);
            // With forkEvery, starting JVMs goes with the classes.
            let start = if run.jvms.len() > run.forks {
                jvm.starting.0
            } else {
                jvm.running.0
            };
            let scale = (jvm.running.1 - start) as f64 / each_us as f64 / run.forks as f64;
            for class in &jvm.classes {
                let outer = outer_class(&class.info.name);
                let us = if start == jvm.running.0 {
                    class.steady_us()
                } else {
                    class.wall_us()
                };
                *own.entry(outer).or_default() += (us as f64 * scale) as i64;
            }
        }
        let rest_us = run.span.1 - run.span.0 - spans::total(own.values().copied());
        let lengths = run.fork_lengths();
        let idle_us = lengths
            .iter()
            .max()
            .map_or(0, |longest| longest - mean(&lengths));
        (self.tasks.entry(run.task.path.clone()).or_default()).push((rest_us - idle_us).max(0));
        for (class, us) in own {
            let tasks = self.classes.entry(class.into()).or_default();
            tasks.entry(run.task.path.clone()).or_default().push(us);
        }
    }

    /// The longest class goes first, each to the shard that it leaves shortest.
    pub fn deal(&self, count: usize) -> Vec<Shard> {
        let own_us = |tasks: &BTreeMap<String, Vec<i64>>| {
            spans::total(tasks.values().map(|times| mean(times)))
        };
        let mut classes = Vec::from_iter(&self.classes);
        classes.sort_by_cached_key(|(_, tasks)| Reverse(own_us(tasks)));
        let mut shards = vec![(0, BTreeSet::<&String>::new(), BTreeSet::new()); count];
        for (class, tasks) in classes {
            let with_it = |(us, started, _): &(i64, BTreeSet<&String>, _)| {
                let new = tasks.keys().filter(|task| !started.contains(task));
                us + own_us(tasks) + spans::total(new.map(|task| mean(&self.tasks[task])))
            };
            if let Some(shard) = shards.iter_mut().min_by_key(|shard| with_it(shard)) {
                shard.0 = with_it(shard);
                shard.1.extend(tasks.keys());
                shard.2.insert(class.clone());
            }
        }
        let shard = |(us, _, classes): (_, _, BTreeSet<_>)| Shard {
            classes: Vec::from_iter(classes),
            predicted_ms: millis(us),
        };
        shards.into_iter().map(shard).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_class_is_dealt_once_and_no_shard_leads_by_more_than_a_class(
            seconds in prop::collection::vec(0..100i64, 6..40),
            count in 1..6usize,
        ) {
            let class = |(at, seconds): (usize, &i64)| (at.to_string(), [(":test".into(), vec![seconds * 1_000_000])].into());
            let times = Times {
                classes: seconds.iter().enumerate().map(class).collect(),
                tasks: [(":test".into(), vec![0])].into(),
            };
            let shards = times.deal(count);
            let mut dealt = Vec::from_iter(shards.iter().flat_map(|shard| &shard.classes));
            dealt.sort();
            prop_assert_eq!(dealt, Vec::from_iter(times.classes.keys()));
            let lengths = || shards.iter().map(|shard| shard.predicted_ms);
            let lead_ms = lengths().max().unwrap() - lengths().min().unwrap();
            prop_assert!(lead_ms as i64 <= seconds.iter().max().unwrap() * 1000);
        }
    }
}
