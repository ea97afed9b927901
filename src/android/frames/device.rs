//! The statistics that the device keeps itself, and its way of bucketing frame times.

use serde::Serialize;
use std::collections::BTreeMap;

/// Covers every frame since the app started or was reset, where the tables hold the last 120.
#[derive(Clone, Debug, Default, Serialize)]
pub struct DeviceSummary {
    #[serde(skip)]
    pub since_ns: u64,
    pub frames: Option<u64>,
    pub janky: Option<u64>,
    pub percentiles_ms: BTreeMap<String, u64>,
    /// The device's `Number …` lines, such as `Missed Vsync`.
    pub counters: BTreeMap<String, u64>,
    pub histogram: Vec<Bucket>,
}

/// Frames that took from `ms` up to the next bucket.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bucket {
    pub ms: u64,
    pub frames: u64,
}

impl DeviceSummary {
    /// Takes in a `Key: value` line; any other than the summary's is ignored.
    pub fn read(&mut self, key: &str, value: &str) {
        let percentile = key
            .strip_suffix("th percentile")
            .filter(|p| p.parse::<u8>().is_ok());
        if key == "HISTOGRAM" {
            let buckets = value.split_whitespace().filter_map(|bucket| {
                let (ms, frames) = bucket.split_once("ms=")?;
                Some(Bucket {
                    ms: ms.parse().ok()?,
                    frames: frames.parse().ok()?,
                })
            });
            self.histogram = buckets.filter(|bucket| bucket.frames > 0).collect();
        }
        let Some(number) = leading_number(value) else {
            return;
        };
        match (key, percentile, key.strip_prefix("Number ")) {
            ("Stats since", ..) => self.since_ns = number,
            ("Total frames rendered", ..) => self.frames = Some(number),
            ("Janky frames", ..) => self.janky = Some(number),
            // With no frames the device prints its last bucket's label, which is no measurement.
            (_, Some(p), _) if self.frames != Some(0) => {
                self.percentiles_ms.insert(format!("p{p}"), number);
            }
            (.., Some(counter)) => {
                self.counters.insert(counter.to_owned(), number);
            }
            _ => {}
        }
    }

    /// Replaces `kept` unless that is from a later poll.
    pub fn keep_in(self, kept: &mut Option<DeviceSummary>) {
        let age = |summary: &Self| (summary.since_ns, summary.frames, summary.histogram.len());
        if self.frames.is_some() && kept.as_ref().is_none_or(|kept| age(kept) <= age(&self)) {
            *kept = Some(self);
        }
    }
}

fn leading_number(value: &str) -> Option<u64> {
    value
        .trim_start()
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

/// The label of the device's histogram bucket for a frame time.
pub fn bucket(duration_ns: i64) -> u64 {
    match duration_ns as u64 / 1_000_000 {
        0..=5 => 5,
        ms @ 6..=32 => ms,
        ms @ 33..=47 => ms / 2 * 2,
        48..=51 => 48,
        ms @ 52..=135 => ms / 4 * 4 + 1,
        ms => (ms / 50 * 50).clamp(150, 4950),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn buckets_widen_as_the_devices_do() {
        let ms = [0, 6, 33, 47, 51, 52, 135, 136, 199, 200, 9000];
        let labels = [5, 6, 32, 46, 48, 53, 133, 150, 150, 200, 4950];
        assert_eq!(ms.map(|ms| super::bucket(ms * 1_000_000 + 999_999)), labels);
    }
}
