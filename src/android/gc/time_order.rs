//! Puts a trace's events in the order of time, in constant memory.
//!
//! A trace has each processor's events in bundles, and any bundle may come late. So sorted runs wait
//! in temporary files until all is read, and are then merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, Write};

/// A time, a thread, and a number that is the caller's.
pub type Event = (i64, u32, u32);

pub struct TimeOrder {
    run_length: usize,
    latest: Vec<Event>,
    runs: Vec<BufReader<File>>,
}

impl TimeOrder {
    pub fn new(run_length: usize) -> Self {
        Self {
            run_length,
            latest: Vec::new(),
            runs: Vec::new(),
        }
    }

    pub fn add(&mut self, event: Event) -> io::Result<()> {
        if self.latest.len() == self.run_length {
            self.latest.sort_by_key(|(time, ..)| *time);
            let mut out = BufWriter::with_capacity(1 << 16, tempfile::tempfile()?);
            for (time, thread, number) in self.latest.drain(..) {
                let packed = i128::from(time) << 64 | i128::from(thread) << 32 | i128::from(number);
                out.write_all(&packed.to_le_bytes())?;
            }
            let mut file = out.into_inner()?;
            file.rewind()?;
            self.runs.push(BufReader::new(file));
        }
        self.latest.push(event);
        Ok(())
    }

    /// Events of the same time come in the order that they were added.
    pub fn finish(mut self, mut visit: impl FnMut(Event)) -> io::Result<()> {
        self.latest.sort_by_key(|(time, ..)| *time);
        let (count, mut latest) = (self.runs.len(), self.latest.into_iter());
        let mut next = |run: usize| -> io::Result<_> {
            let event = self
                .runs
                .get_mut(run)
                .map_or_else(|| Ok(latest.next()), read)?;
            Ok(event.map(|event| Reverse((event.0, run, event))))
        };
        let mut heads = BinaryHeap::new();
        for run in 0..=count {
            heads.extend(next(run)?);
        }
        while let Some(Reverse((_, run, event))) = heads.pop() {
            visit(event);
            heads.extend(next(run)?);
        }
        Ok(())
    }
}

fn read(run: &mut BufReader<File>) -> io::Result<Option<Event>> {
    let mut bytes = [0; 16];
    match run.read_exact(&mut bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
        other => other?,
    }
    let packed = i128::from_le_bytes(bytes);
    Ok(Some((
        (packed >> 64) as i64,
        (packed >> 32) as u32,
        packed as u32,
    )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn it_is_a_stable_sort_whatever_the_runs(
            mut events in prop::collection::vec((-3..4i64, any::<u32>(), any::<u32>()), 0..30),
            run_length in 1..12usize,
        ) {
            let (mut order, mut merged) = (TimeOrder::new(run_length), Vec::new());
            events.iter().for_each(|&event| order.add(event).unwrap());
            order.finish(|event| merged.push(event)).unwrap();
            events.sort_by_key(|(time, ..)| *time);
            prop_assert_eq!(merged, events);
        }
    }
}
