//! The counters that a HotSpot JVM shares in `hsperfdata_USER/PID`. Reading them costs it nothing.

use crate::platform::process::OsProcess;
use crate::platform::{files, folders};
use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

const MAGIC: [u8; 4] = [0xca, 0xfe, 0xc0, 0xc0];
const MAX_BYTES: u64 = 2 << 20;

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(folders::perf_data_folder);

/// The ids of this user's JVMs, and of some that were killed.
pub fn jvm_ids() -> Vec<u32> {
    let entries = FOLDER
        .iter()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

/// Stays readable after the JVM has exited.
pub struct PerfData {
    file: File,
    length: usize,
}

impl PerfData {
    pub fn of(process: OsProcess) -> Option<Self> {
        let name = process.pid.to_string();
        let file = files::open_own(&FOLDER.as_ref()?.join(&name))?;
        let length = file.metadata().ok()?.len().min(MAX_BYTES) as usize;
        // A killed JVM leaves its file behind for the next process with that id.
        (process.has_mapped(&name) != Some(false)).then_some(Self { file, length })
    }

    pub fn read(&self) -> Option<Counters> {
        let mut bytes = vec![0; self.length];
        (&self.file).rewind().ok()?;
        (&self.file).read_exact(&mut bytes).ok()?;
        Counters::parse(bytes)
    }
}

/// They are read many times a second, so names and values stay in the file's bytes.
#[derive(Default)]
pub struct Counters {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

struct Entry {
    name: Range<usize>,
    value: Value,
}

enum Value {
    Number(i64),
    Text(Range<usize>),
}

impl Counters {
    /// The file is in this machine's byte order.
    fn parse(bytes: Vec<u8>) -> Option<Self> {
        let word = |at: usize| Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
        let mut start = word(24).filter(|_| bytes.starts_with(&MAGIC))?;
        let mut entries = Vec::new();
        for _ in 0..word(28)? {
            let entry = bytes.get(start..)?.get(..word(start)?)?;
            let text = |at: usize| {
                let rest = entry.get(at..)?;
                Some(start + at..start + at + memchr::memchr(0, rest).unwrap_or(rest.len()))
            };
            let (name, at) = (text(word(start + 4)?)?, word(start + 16)?);
            let value = match entry.get(12)? {
                b'J' => Value::Number(i64::from_ne_bytes(*entry.get(at..)?.first_chunk()?)),
                _ => Value::Text(text(at)?),
            };
            entries.push(Entry { name, value });
            start += entry.len();
        }
        Some(Self { bytes, entries })
    }

    fn value(&self, name: &str) -> Option<&Value> {
        let is_it = |entry: &&Entry| self.bytes[entry.name.clone()] == *name.as_bytes();
        Some(&self.entries.iter().find(is_it)?.value)
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        match self.value(name)? {
            Value::Number(number) => Some(*number),
            Value::Text(_) => None,
        }
    }

    /// The values of all counters with such a name.
    pub fn numbers(&self, prefix: &str, suffix: &str) -> impl Iterator<Item = i64> {
        self.entries.iter().filter_map(|entry| {
            let name = &self.bytes[entry.name.clone()];
            let matches = name.starts_with(prefix.as_bytes()) && name.ends_with(suffix.as_bytes());
            match entry.value {
                Value::Number(number) if matches => Some(number),
                _ => None,
            }
        })
    }

    pub fn text(&self, name: &str) -> Cow<'_, str> {
        match self.value(name) {
            Some(Value::Text(place)) => String::from_utf8_lossy(&self.bytes[place.clone()]),
            _ => "".into(),
        }
    }

    /// `vmInitDoneTime` is set too early: the JVM then answers, but refuses agents.
    pub fn has_started(&self) -> bool {
        self.number("sun.rt.createVmEndTime")
            .is_some_and(|time| time > 0)
    }

    pub fn allows_attach(&self) -> bool {
        !self.text("sun.rt.jvmCapabilities").starts_with('0')
    }

    pub fn options(&self) -> Cow<'_, str> {
        self.text("java.rt.vmArgs")
    }

    /// The main class or jar, and its arguments.
    pub fn command(&self) -> Cow<'_, str> {
        self.text("sun.rt.javaCommand")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn file_with_one_number(name: &str) -> Vec<u8> {
        let words = |words: &[u32]| {
            words
                .iter()
                .flat_map(|w| w.to_ne_bytes())
                .collect::<Vec<_>>()
        };
        let header = [&MAGIC[..], &words(&[0, 0, 0, 0, 0, 32, 1])].concat();
        let entry = [
            &words(&[name.len() as u32 + 29, 20, 0])[..],
            b"J\0\0\0",
            &words(&[name.len() as u32 + 21]),
            name.as_bytes(),
            b"\0",
        ]
        .concat();
        [header, entry, 7i64.to_ne_bytes().into()].concat()
    }

    #[test]
    fn reads_a_counter() {
        assert_eq!(
            Counters::parse(file_with_one_number("a.b"))
                .unwrap()
                .number("a.b"),
            Some(7)
        );
    }

    #[test]
    fn a_jvm_has_started_only_once_it_is_wholly_created() {
        let has_started = |name| {
            Counters::parse(file_with_one_number(name))
                .unwrap()
                .has_started()
        };
        assert!(!has_started("sun.rt.vmInitDoneTime"));
        assert!(has_started("sun.rt.createVmEndTime"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn damage_makes_no_counters_up(at: prop::sample::Index, byte: u8) {
            let mut bytes = file_with_one_number("a.b");
            *at.get_mut(&mut bytes) = byte;
            let counters = Counters::parse(bytes).unwrap_or_default();
            prop_assert!(counters.entries.len() <= 1);
        }
    }
}
