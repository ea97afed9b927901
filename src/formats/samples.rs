//! `.samples`: a profile as one JSON document of tables, with the times, threads and lines that
//! collapsed stacks lack.

use crate::model::{
    Code, Frame, FrameType, Kind, Measure, Method, Profile, Sample, StackId, Thread, Unit,
};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::io::Write;

/// A number refers to a row of an earlier table.
#[derive(Serialize, Deserialize)]
struct Tables {
    span_ns: Option<(i64, i64)>,
    /// Kind, unit, interval in nanoseconds, and whether intervals vary.
    measures: Vec<(Kind, Unit, Option<u64>, bool)>,
    /// Name, Java id and system id.
    threads: Vec<(String, Option<u64>, Option<u64>)>,
    /// What it is, class and name.
    methods: Vec<(Code, String, String)>,
    /// Method, line and type.
    frames: Vec<(usize, Option<u32>, FrameType)>,
    /// How many rows back its callers are, and its frame. Row 0, the empty stack, is implied.
    stacks: Vec<(usize, usize)>,
    samples: Vec<SampleRow>,
}

/// Kind, thread, stack, time in nanoseconds, count and weight.
type SampleRow = (Kind, Option<usize>, usize, Option<i64>, u64, u64);

/// Leaves out descriptors, modifiers and bytecode indexes.
pub fn write(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let frames = &profile.frames;
    let measure = |kind| {
        let measure = profile.measure(kind);
        (
            kind,
            measure.unit,
            measure.interval_ns,
            measure.intervals_vary,
        )
    };
    let method = |method: Method| {
        (
            method.code,
            frames[method.class].into(),
            frames[method.name].into(),
        )
    };
    let frame = |frame: Frame| (frame.method.index(), frame.line, frame.frame_type);
    let sample = |s: &Sample| {
        (
            s.kind,
            s.thread.map(|id| id.index()),
            s.stack.index(),
            s.time_ns,
            s.count,
            s.weight,
        )
    };
    let tables = Tables {
        span_ns: profile.span_ns,
        measures: profile.kinds().map(measure).collect(),
        threads: (profile.threads().iter())
            .map(|t| (t.name.clone(), t.java_id, t.os_id))
            .collect(),
        methods: frames.method_ids().map(|id| method(frames[id])).collect(),
        frames: frames.ids().map(|id| frame(frames[id])).collect(),
        stacks: (profile.stacks.iter())
            .map(|(stack, node)| (stack.index() - node.parent.index(), node.frame.index()))
            .collect(),
        samples: profile.samples().iter().map(sample).collect(),
    };
    Ok(serde_json::to_writer(out, &tables)?)
}

pub fn read(bytes: &[u8]) -> Result<Profile> {
    fn row<T: Copy>(table: &[T], at: usize) -> Result<T> {
        table
            .get(at)
            .copied()
            .context("it refers to a row that is not there")
    }
    let tables: Tables = serde_json::from_slice(bytes)?;
    let mut profile = Profile::default();
    profile.span_ns = tables.span_ns;
    let (mut threads, mut methods, mut frames) = (Vec::new(), Vec::new(), Vec::new());
    for (name, java_id, os_id) in tables.threads {
        threads.push(profile.add_thread(Thread {
            name,
            java_id,
            os_id,
        }));
    }
    for (code, class, name) in tables.methods {
        let frame = profile.frames.add_named(code, &class, &name);
        methods.push(profile.frames[frame].method);
    }
    for (method, line, frame_type) in tables.frames {
        frames.push(profile.frames.add(Frame {
            line,
            frame_type,
            ..Frame::of(row(&methods, method)?)
        }));
    }
    let mut stacks = vec![StackId::ROOT];
    for (back, frame) in tables.stacks {
        let parent = row(&stacks, stacks.len().wrapping_sub(back))?;
        stacks.push(profile.stacks.push(parent, row(&frames, frame)?));
    }
    for (kind, thread, stack, time_ns, count, weight) in tables.samples {
        let measure = tables.measures.iter().find(|measure| measure.0 == kind);
        let &(_, unit, interval, intervals_vary) =
            measure.context("a kind of sample has no unit")?;
        let interval_ns = interval.filter(|&ns| ns > 0);
        let thread = thread.map(|at| row(&threads, at)).transpose()?;
        let sample = Sample {
            kind,
            thread,
            stack: row(&stacks, stack)?,
            time_ns,
            count,
            weight,
        };
        profile.add_sample(
            sample,
            Measure {
                unit,
                interval_ns,
                intervals_vary,
            },
        );
    }
    profile.sort_by_time();
    Ok(profile)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::{ReadOptions, collapsed, read_from};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const STACKS: &str = "[main tid=1];a/B.c;a/B.d 3\n[main tid=1];a/B.c;read 4\n";

    fn written() -> Vec<u8> {
        let profile = read_from(STACKS.as_bytes(), ReadOptions::EVERYTHING)
            .unwrap()
            .profile;
        let mut bytes = Vec::new();
        write(&mut bytes, &profile).unwrap();
        bytes
    }

    #[test]
    fn reads_what_it_wrote() {
        let mut text = Vec::new();
        collapsed::write(&mut text, &read(&written()).unwrap(), Kind::Cpu).unwrap();
        assert_eq!(String::from_utf8(text).unwrap(), STACKS);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn damage_leaves_no_dangling_index(at: prop::sample::Index, byte in b'0'..=b'9') {
            let mut bytes = written();
            *at.get_mut(&mut bytes) = byte;
            if let Ok(profile) = read(&bytes) {
                prop_assert!(collapsed::write(&mut Vec::new(), &profile, Kind::Cpu).is_ok());
            }
        }
    }
}
