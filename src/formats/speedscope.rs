//! speedscope's JSON: a sampled profile for each thread, the busiest first.

use crate::model::{FrameStyle, Kind, Profile, Sample, Unit};
use serde::{Serialize, Serializer};
use serde_json::json;
use std::collections::BTreeMap;
use std::io::{self, Write};

#[derive(Serialize)]
struct File<'a> {
    #[serde(rename = "$schema")]
    schema: &'a str,
    exporter: &'a str,
    name: &'a str,
    shared: serde_json::Value,
    profiles: Vec<Sampled<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Sampled<'a> {
    r#type: &'a str,
    name: String,
    unit: &'a str,
    start_value: u64,
    end_value: u64,
    weights: Vec<u64>,
    samples: Stacks<'a>,
}

/// Spelled out one at a time: together they are far larger than the profile.
struct Stacks<'a> {
    profile: &'a Profile,
    frame_numbers: &'a [usize],
    samples: Vec<&'a Sample>,
}

impl Serialize for Stacks<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.samples.iter().map(|sample| {
            let frames = self.profile.stacks.frames(sample.stack);
            let mut numbers: Vec<_> = frames.map(|f| self.frame_numbers[f.index()]).collect();
            if numbers.is_empty() {
                numbers.push(0);
            }
            numbers.reverse();
            numbers
        }))
    }
}

pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    kind: Kind,
    style: FrameStyle,
    threads: bool,
    title: &str,
) -> io::Result<()> {
    // speedscope takes a sample without frames for idle time.
    let mut frames = vec![json!({ "name": "[no stack]" })];
    let mut numbers = foldhash::HashMap::default();
    let number = |frame| {
        let entry = numbers.entry(profile.frames.spell(frame, style));
        *entry.or_insert_with_key(|name| {
            frames.push(json!({ "name": name }));
            frames.len() - 1
        })
    };
    let frame_numbers: Vec<_> = profile.frames.ids().map(number).collect();
    let mut by_thread = BTreeMap::<_, Vec<_>>::new();
    for sample in profile.samples_of(kind) {
        by_thread
            .entry(sample.thread.filter(|_| threads))
            .or_default()
            .push(sample);
    }
    let sampled = |(thread, samples): (Option<_>, Vec<_>)| {
        let weights: Vec<_> = samples
            .iter()
            .map(|sample: &&Sample| sample.weight)
            .collect();
        Sampled {
            r#type: "sampled",
            name: thread.map_or(title.into(), |id| profile.thread(id).frame_name()),
            unit: match profile.measure(kind).unit {
                Unit::Samples => "none",
                unit => unit.name(),
            },
            start_value: 0,
            end_value: weights.iter().copied().fold(0, u64::saturating_add),
            weights,
            samples: Stacks {
                profile,
                frame_numbers: &frame_numbers,
                samples,
            },
        }
    };
    let mut profiles: Vec<_> = by_thread.into_iter().map(sampled).collect();
    profiles.sort_by(|a, b| (b.end_value, &a.name).cmp(&(a.end_value, &b.name)));
    let file = File {
        schema: "https://www.speedscope.app/file-format-schema.json",
        exporter: concat!("gprof ", env!("CARGO_PKG_VERSION")),
        name: title,
        shared: json!({ "frames": frames }),
        profiles,
    };
    serde_json::to_writer(&mut *out, &file)?;
    writeln!(out)
}
