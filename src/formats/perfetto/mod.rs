//! Perfetto traces.

mod messages;

use crate::model::{CallTree, FrameStyle, Kind, Profile, StackId, Unit};
use messages::*;
use prost::Message;
use std::io::{self, Write};

/// Recordings don't say which process they are of.
const PID: u32 = 1;
/// Perfetto's samples have no weight, so each needs a packet of its own.
const MAX_SAMPLES: u64 = 20_000_000;

/// Whether the samples have times and are all worth the same, as [`write_samples`] needs.
pub fn can_place_in_time(profile: &Profile, kind: Kind) -> bool {
    let measure = profile.measure(kind);
    let equal = measure.interval_ns.is_some() || measure.unit == Unit::Samples;
    let timed = profile.samples_of(kind).all(|s| s.time_ns.is_some());
    timed && equal && !measure.intervals_vary && profile.count(kind) <= MAX_SAMPLES
}

/// Call stack samples on their threads' tracks: selecting a range gives its flame graph.
pub fn write_samples(
    out: &mut dyn Write,
    profile: &Profile,
    kind: Kind,
    style: FrameStyle,
    title: &str,
) -> io::Result<()> {
    let string = |iid, text: &str| InternedString {
        iid,
        text: text.into(),
    };
    let mut interned = InternedData {
        build_ids: vec![string(1, "")],
        mapping_paths: vec![string(1, "jvm")],
        mappings: vec![Mapping {
            iid: 1,
            build_id: 1,
            path_string_ids: vec![1],
        }],
        ..Default::default()
    };
    let mut numbers = foldhash::HashMap::default();
    let mut number = |name: String| {
        *numbers.entry(name).or_insert_with_key(|name| {
            let iid = interned.frames.len() as u64 + 1;
            interned.function_names.push(string(iid, name));
            interned.frames.push(Frame {
                iid,
                function_name_id: iid,
                mapping_id: 1,
            });
            iid
        })
    };
    let no_stack = number("[no stack]".into());
    let names = profile
        .frames
        .ids()
        .map(|frame| profile.frames.spell(frame, style));
    let frame_iids: Vec<_> = names.map(number).collect();
    start(out, interned)?;

    let process = ProcessDescriptor {
        pid: PID,
        process_name: title.into(),
    };
    describe(
        out,
        TrackDescriptor {
            uuid: 1,
            process: Some(process),
            ..Default::default()
        },
    )?;
    let mut tids = Vec::new();
    for (thread, uuid) in profile.threads().iter().zip(2..) {
        // Above any real id, for threads that have none.
        let made_up = (1 << 30) + uuid as u32;
        let tid = thread
            .os_id
            .and_then(|id| id.try_into().ok())
            .unwrap_or(made_up);
        tids.push(tid);
        let thread = ThreadDescriptor {
            pid: PID,
            tid,
            thread_name: thread.name.clone(),
        };
        describe(
            out,
            TrackDescriptor {
                uuid,
                thread: Some(thread),
                ..Default::default()
            },
        )?;
    }

    let interval = profile.measure(kind).interval_ns.unwrap_or(1);
    let mut written = vec![false; profile.stacks.count()];
    for sample in profile.samples_of(kind) {
        let iid = sample.stack.index() as u64 + 1;
        let is_new = !std::mem::replace(&mut written[sample.stack.index()], true);
        let mut interned_data = is_new.then(|| {
            let frames = profile.stacks.frames(sample.stack);
            let mut frame_ids: Vec<_> = frames.map(|frame| frame_iids[frame.index()]).collect();
            frame_ids.extend((sample.stack == StackId::ROOT).then_some(no_stack));
            frame_ids.reverse();
            InternedData {
                callstacks: vec![Callstack { iid, frame_ids }],
                ..Default::default()
            }
        });
        let time = sample.time_ns.unwrap_or(0).max(0) as u64;
        // async-profiler writes a run of samples of a sleeping thread as one event.
        for repeat in 0..sample.count {
            let tid = sample.thread.map_or(PID, |thread| tids[thread.index()]);
            let packet = Packet {
                timestamp: Some(time.saturating_add(repeat.saturating_mul(interval))),
                interned_data: interned_data.take(),
                perf_sample: Some(PerfSample {
                    cpu: 0,
                    pid: PID,
                    tid,
                    callstack_iid: iid,
                }),
                ..in_sequence(NEEDS_INCREMENTAL_STATE)
            };
            emit(out, packet)?;
        }
    }
    Ok(())
}

/// A flame graph of nested slices, for samples that can't be placed in time. A slice is as long
/// as its samples' time; a bare sample counts as a millisecond and a byte as a nanosecond.
pub fn write_flame_graph(out: &mut dyn Write, tree: &CallTree, title: &str) -> io::Result<()> {
    let scale = match tree.measure.unit {
        Unit::Samples => 1_000_000,
        _ => tree.measure.interval_ns.unwrap_or(1),
    };
    let iid = |frame: crate::model::FrameId| frame.index() as u64 + 1;
    let name = |frame| InternedString {
        iid: iid(frame),
        text: tree.name(frame).into(),
    };
    let event_names = tree.frames().map(name).collect();
    start(
        out,
        InternedData {
            event_names,
            ..Default::default()
        },
    )?;
    describe(
        out,
        TrackDescriptor {
            uuid: 1,
            name: title.into(),
            ..Default::default()
        },
    )?;
    let mut slice = |time, event_type, name_iid| {
        let packet = Packet {
            timestamp: Some(time),
            track_event: Some(TrackEvent {
                event_type,
                name_iid,
                track_uuid: 1,
            }),
            ..in_sequence(NEEDS_INCREMENTAL_STATE)
        };
        emit(out, packet)
    };
    let (mut time, mut open) = (0u64, 0);
    for (stack, depth, frame) in tree.walk(|_| true) {
        (depth..open).try_for_each(|_| slice(time, SLICE_END, 0))?;
        slice(time, SLICE_BEGIN, iid(frame))?;
        open = depth + 1;
        time = time.saturating_add(tree.own_value(stack).saturating_mul(scale));
    }
    (0..open).try_for_each(|_| slice(time, SLICE_END, 0))
}

fn in_sequence(sequence_flags: u32) -> Packet {
    Packet {
        trusted_packet_sequence_id: 1,
        sequence_flags,
        ..Default::default()
    }
}

fn start(out: &mut dyn Write, interned: InternedData) -> io::Result<()> {
    emit(
        out,
        Packet {
            interned_data: Some(interned),
            ..in_sequence(INCREMENTAL_STATE_CLEARED)
        },
    )
}

fn describe(out: &mut dyn Write, track: TrackDescriptor) -> io::Result<()> {
    emit(
        out,
        Packet {
            track_descriptor: Some(track),
            ..in_sequence(0)
        },
    )
}

/// Traces of one packet each, end to end, are one trace.
fn emit(out: &mut dyn Write, packet: Packet) -> io::Result<()> {
    out.write_all(
        &Trace {
            packet: vec![packet],
        }
        .encode_to_vec(),
    )
}
