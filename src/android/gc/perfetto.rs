//! Perfetto traces: the few messages that carry atrace marks, names and logs.

use super::layout::Origin;
use super::logcat::{Messages, ONLY_SLOW};
use super::slices::{Mark, Slices};
use super::time_order::TimeOrder;
use crate::model::gc::{GcLog, ProcessGc, Source};
use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::ZlibDecoder;
use foldhash::HashMap;
use prost::Message;
use std::io::{BufReader, Cursor, Read};

/// Field 1 of `Trace`, which is a packet with its length.
const PACKET_TAG: u8 = 0x0a;
const LARGEST_PACKET: u64 = 64 << 20;
const EVENTS_IN_MEMORY: usize = 1 << 20;
const NO_ROOM: &str =
    "a large trace is sorted in the temporary folder; set TMPDIR to one with room";

#[derive(Message)]
struct Packet {
    #[prost(message, optional, tag = "1")]
    ftrace: Option<FtraceBundle>,
    #[prost(message, optional, tag = "2")]
    process_tree: Option<ProcessTree>,
    #[prost(message, optional, tag = "39")]
    log: Option<Log>,
    #[prost(bytes, optional, tag = "50")]
    zlib_packets: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = "133")]
    zstd_packets: Option<Vec<u8>>,
}

#[derive(Message)]
struct FtraceBundle {
    #[prost(message, repeated, tag = "2")]
    events: Vec<FtraceEvent>,
    #[prost(bool, tag = "3")]
    lost_events: bool,
}

#[derive(Message)]
struct FtraceEvent {
    #[prost(int64, tag = "1")]
    time: i64,
    #[prost(uint32, tag = "2")]
    tid: u32,
    #[prost(message, optional, tag = "3")]
    print: Option<Print>,
}

#[derive(Message)]
struct Print {
    #[prost(bytes, tag = "2")]
    text: Vec<u8>,
}

#[derive(Message)]
struct ProcessTree {
    #[prost(message, repeated, tag = "1")]
    processes: Vec<ProcessEntry>,
    #[prost(message, repeated, tag = "2")]
    threads: Vec<ThreadEntry>,
}

#[derive(Message)]
struct ProcessEntry {
    #[prost(uint32, tag = "1")]
    pid: u32,
    #[prost(bytes, repeated, tag = "3")]
    command_line: Vec<Vec<u8>>,
}

#[derive(Message)]
struct ThreadEntry {
    #[prost(uint32, tag = "1")]
    tid: u32,
    #[prost(bytes, tag = "2")]
    name: Vec<u8>,
}

#[derive(Message)]
struct Log {
    #[prost(message, repeated, tag = "1")]
    events: Vec<LogEvent>,
}

#[derive(Message)]
struct LogEvent {
    #[prost(uint32, optional, tag = "2")]
    pid: Option<u32>,
    #[prost(uint32, optional, tag = "3")]
    tid: Option<u32>,
    #[prost(bytes, optional, tag = "6")]
    tag: Option<Vec<u8>>,
    #[prost(bytes, tag = "8")]
    message: Vec<u8>,
}

/// Text can start with the same byte, a line feed, but has no control characters after it.
pub fn starts(head: &[u8]) -> bool {
    head.starts_with(&[PACKET_TAG])
        && head
            .iter()
            .take(256)
            .any(|byte| matches!(byte, 0..=8 | 14..=26))
}

struct Reader {
    /// Each with its place in `marks`.
    events: TimeOrder,
    /// Starts with the two marks that nearly all events are.
    marks: Vec<Mark>,
    /// Reused for all packets, because a new one for each leaves 40 KB holes in the heap.
    inflater: ZlibDecoder<Cursor<Vec<u8>>>,
    slices: Slices,
    process_names: HashMap<u32, String>,
    messages: Messages,
    packets: u64,
    skipped: u64,
    lost_events: bool,
    cut: bool,
}

pub fn read(input: impl Read) -> Result<GcLog> {
    let mut reader = Reader {
        events: TimeOrder::new(EVENTS_IN_MEMORY),
        marks: vec![Mark::End, Mark::Begin(0, None)],
        inflater: ZlibDecoder::new(Cursor::default()),
        slices: Slices::default(),
        process_names: HashMap::default(),
        messages: Messages::new(),
        packets: 0,
        skipped: 0,
        lost_events: false,
        cut: false,
    };
    reader.packets(&mut BufReader::new(input), false)?;
    ensure!(
        reader.packets > 0,
        "it starts like a Perfetto trace, but is damaged or cut short from its first packet"
    );
    reader.finish()
}

impl Reader {
    fn packets(&mut self, input: &mut dyn Read, unpacked: bool) -> Result<()> {
        let mut bytes = Vec::new();
        loop {
            let length = match next_byte(input)? {
                None => return Ok(()),
                Some(PACKET_TAG) => varint(input)?.filter(|length| *length <= LARGEST_PACKET),
                Some(_) => None,
            };
            bytes.clear();
            let read = input.take(length.unwrap_or(0)).read_to_end(&mut bytes)?;
            if length != Some(read as u64) {
                self.cut = true;
                return Ok(());
            }
            match Packet::decode(&bytes[..]) {
                Ok(packet) => self.packet(packet, unpacked)?,
                Err(_) => self.skipped += 1,
            }
        }
    }

    fn packet(&mut self, packet: Packet, unpacked: bool) -> Result<()> {
        self.packets += 1;
        if packet.zstd_packets.is_some() {
            bail!(
                "its packets are compressed with zstd, which gprof does not read; record with deflate or no compression"
            );
        }
        if let Some(packed) = packet.zlib_packets {
            let mut bytes = Vec::new();
            self.inflater.reset(Cursor::new(packed));
            let inflated = (&mut self.inflater)
                .take(LARGEST_PACKET)
                .read_to_end(&mut bytes);
            match (!unpacked).then(|| self.packets(&mut &bytes[..], true)) {
                Some(Err(error)) if error.is::<std::io::Error>() => return Err(error),
                Some(Ok(())) if inflated.is_ok() => {}
                _ => self.skipped += 1,
            }
        }
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        if let Some(tree) = packet.process_tree {
            let named = tree.threads.iter().filter(|thread| !thread.name.is_empty());
            self.slices
                .names
                .extend(named.map(|thread| (thread.tid, text(&thread.name))));
            let name =
                |process: &ProcessEntry| Some((process.pid, text(process.command_line.first()?)));
            self.process_names
                .extend(tree.processes.iter().filter_map(name));
        }
        for event in packet.log.iter().flat_map(|log| &log.events) {
            // Logs are timed by another clock than the trace.
            let origin = Origin {
                pid: event.pid,
                tid: event.tid,
                tag: event.tag.as_deref(),
                ..Origin::default()
            };
            self.messages.add_message(&origin, &event.message);
        }
        let Some(bundle) = packet.ftrace else {
            return Ok(());
        };
        self.lost_events |= bundle.lost_events;
        for event in bundle.events {
            let Some(print) = event.print else { continue };
            self.slices.extend_span(event.time);
            let payload = print
                .text
                .split(|byte| matches!(byte, b'\n' | 0))
                .next()
                .unwrap_or_default();
            let place = match Mark::parse(payload) {
                None => continue,
                Some(Mark::End) => 0,
                Some(Mark::Begin(_, None)) => 1,
                Some(mark) => {
                    self.marks.push(mark);
                    self.marks.len() - 1
                }
            };
            (self.events.add((event.time, event.tid, place as u32))).context(NO_ROOM)?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<GcLog> {
        let add = |(time, tid, place)| {
            self.slices
                .add(tid, time, self.marks[place as usize].clone())
        };
        self.events.finish(add).context(NO_ROOM)?;
        let mut log = self
            .slices
            .finish(Source::Perfetto, self.skipped + self.messages.skipped);
        if add_logged(&mut log.processes, self.messages.into_processes()) {
            log.notes.push(format!(
                "Processes without slices are read from the trace's logs. {ONLY_SLOW}"
            ));
        }
        for process in &mut log.processes {
            process.name = process
                .pid
                .and_then(|pid| self.process_names.remove(&pid))
                .or(process.name.take());
        }
        log.notes
            .extend(self.lost_events.then(|| super::LOST_EVENTS.to_owned()));
        log.notes.extend(self.cut.then(|| super::CUT.to_owned()));
        Ok(log)
    }
}

/// Logs repeat what slices say, so they stand in only where a process has none.
fn add_logged(traced: &mut Vec<ProcessGc>, logged: Vec<ProcessGc>) -> bool {
    let places: HashMap<_, _> = traced
        .iter()
        .enumerate()
        .map(|(place, process)| (process.pid, place))
        .collect();
    let mut used = false;
    for mut logged in logged {
        match places.get(&logged.pid).map(|place| &mut traced[*place]) {
            Some(traced) if !traced.collections.is_empty() || !traced.waits.is_empty() => {
                (traced.distress, traced.heap.limit) = (logged.distress, logged.heap.limit);
                continue;
            }
            Some(traced) => {
                traced.heap.limit = logged.heap.limit;
                logged.heap = std::mem::take(&mut traced.heap);
                *traced = logged;
            }
            None => traced.push(logged),
        }
        used = true;
    }
    used
}

fn next_byte(input: &mut dyn Read) -> Result<Option<u8>> {
    let mut byte = [0];
    Ok((input.read(&mut byte)? == 1).then_some(byte[0]))
}

fn varint(input: &mut dyn Read) -> Result<Option<u64>> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let Some(byte) = next_byte(input)? else { break };
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(Some(value));
        }
    }
    Ok(None)
}
