//! pprof's gzipped protocol buffers. The messages are those of its `profile.proto`.

use crate::model::{FrameId, FrameStyle, Kind, Measure, Profile, Sample, Unit};
use flate2::Compression;
use flate2::write::GzEncoder;
use foldhash::HashMap;
use prost::Message;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// A label's key and value. One whose value is empty is left out.
pub type Labels<'a> = Vec<(&'a str, String)>;

/// Gathers the samples of one kind from one or more profiles.
pub struct Pprof {
    kind: Kind,
    style: FrameStyle,
    measure: Option<Measure>,
    span_ns: Option<(i64, i64)>,
    strings: HashMap<String, i64>,
    /// By name.
    functions: HashMap<i64, u64>,
    /// By function and line.
    locations: HashMap<(u64, i64), u64>,
    samples: Vec<SampleMessage>,
    message: ProfileMessage,
}

impl Pprof {
    pub fn new(kind: Kind, style: FrameStyle) -> Self {
        let mut pprof = Self {
            kind,
            // A location has a field for the line.
            style: FrameStyle {
                lines: false,
                ..style
            },
            measure: None,
            span_ns: None,
            strings: HashMap::default(),
            functions: HashMap::default(),
            locations: HashMap::default(),
            samples: Vec::new(),
            message: ProfileMessage::default(),
        };
        pprof.string("");
        pprof
    }

    /// Adds samples of `profile`. Each gets `thread` and `event` labels, the profile's, and its own.
    /// Of the profile's labels with the same key, the last one counts.
    pub fn add<'a>(
        &mut self,
        profile: &Profile,
        profile_labels: &[(&'a str, String)],
        samples: impl Iterator<Item = (&'a Sample, Labels<'a>)>,
    ) {
        if !profile.has(self.kind) {
            return;
        }
        let measure = profile.measure(self.kind);
        self.measure = Some(self.measure.map_or(measure, |known| known.and(measure)));
        let spans = self.span_ns.into_iter().chain(profile.span_ns);
        self.span_ns = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let mut sums = BTreeMap::<_, [i64; 2]>::new();
        for (sample, mut labels) in samples.filter(|(sample, _)| sample.kind == self.kind) {
            labels.extend(
                sample
                    .thread
                    .map(|id| ("thread", profile.thread(id).name.clone())),
            );
            let sum = sums.entry((sample.stack, labels)).or_default();
            for (sum, value) in sum.iter_mut().zip([sample.count, sample.weight]) {
                *sum = sum.saturating_add_unsigned(value);
            }
        }
        let mut location_ids = vec![0; profile.frames.ids().len()];
        let mut shared = Labels::new();
        for (key, value) in profile_labels {
            shared.retain(|(other, _)| other != key);
            shared.push((key, value.clone()));
        }
        shared.push(("event", self.kind.name().to_owned()));
        for ((stack, labels), values) in sums {
            let location = |frame: FrameId| {
                if location_ids[frame.index()] == 0 {
                    location_ids[frame.index()] = self.location(profile, frame);
                }
                location_ids[frame.index()]
            };
            let location_id = profile.stacks.frames(stack).map(location).collect();
            let labels = labels.iter().chain(&shared);
            let label = labels
                .filter(|(_, value)| !value.is_empty())
                .map(|(key, value)| Label {
                    key: self.string(key),
                    text: self.string(value),
                });
            let label = label.collect();
            self.samples.push(SampleMessage {
                location_id,
                value: values.into(),
                label,
            });
        }
    }

    pub fn write(mut self, out: &mut dyn Write) -> io::Result<()> {
        let measure = self.measure.unwrap_or_default();
        // The names that Go uses, which profile stores know.
        let (counted, weighed) = match self.kind {
            Kind::Alloc => ("alloc_samples", "alloc_space"),
            Kind::Lock => ("contentions", "delay"),
            kind => ("samples", kind.name()),
        };
        let mut types = vec![self.value_type(counted, "count")];
        match measure.unit {
            Unit::Samples => self.samples.iter_mut().for_each(|s| s.value.truncate(1)),
            unit => types.push(self.value_type(weighed, unit.name())),
        }
        let (start, end) = self.span_ns.unwrap_or_default();
        let message = ProfileMessage {
            period_type: types.last().copied(),
            period: measure.interval_ns.map_or(1, |ns| ns as i64),
            sample_type: types,
            sample: self.samples,
            // Says that names are resolved, so that pprof looks for no binary.
            mapping: vec![Mapping {
                id: 1,
                has_functions: true,
            }],
            time_nanos: start,
            duration_nanos: end.saturating_sub(start),
            ..self.message
        };
        let mut gzip = GzEncoder::new(out, Compression::new(3));
        gzip.write_all(&message.encode_to_vec())?;
        gzip.finish().map(drop)
    }

    fn value_type(&mut self, name: &str, unit: &str) -> ValueType {
        ValueType {
            name: self.string(name),
            unit: self.string(unit),
        }
    }

    fn string(&mut self, text: &str) -> i64 {
        if let Some(&index) = self.strings.get(text) {
            return index;
        }
        let index = self.strings.len() as i64;
        self.strings.insert(text.to_owned(), index);
        self.message.string_table.push(text.to_owned());
        index
    }

    fn location(&mut self, profile: &Profile, frame: FrameId) -> u64 {
        let name = self.string(&profile.frames.spell(frame, self.style));
        let function_id = *self.functions.entry(name).or_insert_with(|| {
            let id = self.message.function.len() as u64 + 1;
            self.message.function.push(Function { id, name });
            id
        });
        let line = profile.frames[frame].line.map_or(0, i64::from);
        *self
            .locations
            .entry((function_id, line))
            .or_insert_with(|| {
                let id = self.message.location.len() as u64 + 1;
                self.message.location.push(Location {
                    id,
                    mapping_id: 1,
                    line: vec![Line { function_id, line }],
                });
                id
            })
    }
}

#[derive(Message)]
struct ProfileMessage {
    #[prost(message, repeated, tag = "1")]
    sample_type: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    sample: Vec<SampleMessage>,
    #[prost(message, repeated, tag = "3")]
    mapping: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    location: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    function: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    string_table: Vec<String>,
    #[prost(int64, tag = "9")]
    time_nanos: i64,
    #[prost(int64, tag = "10")]
    duration_nanos: i64,
    #[prost(message, optional, tag = "11")]
    period_type: Option<ValueType>,
    #[prost(int64, tag = "12")]
    period: i64,
}

#[derive(Clone, Copy, Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    name: i64,
    #[prost(int64, tag = "2")]
    unit: i64,
}

#[derive(Message)]
struct SampleMessage {
    #[prost(uint64, repeated, tag = "1")]
    location_id: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    value: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    label: Vec<Label>,
}

#[derive(Message)]
struct Label {
    #[prost(int64, tag = "1")]
    key: i64,
    #[prost(int64, tag = "2")]
    text: i64,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping_id: u64,
    #[prost(message, repeated, tag = "4")]
    line: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function_id: u64,
    #[prost(int64, tag = "2")]
    line: i64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: i64,
}
