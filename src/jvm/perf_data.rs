//! The counters that a HotSpot JVM shares in `hsperfdata_USER/PID`. Reading them costs it nothing.

use crate::platform::process::OsProcess;
use crate::platform::{files, folders};
use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek};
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
        Counters::parse(&bytes)
    }
}

#[derive(Default)]
pub struct Counters {
    numbers: HashMap<String, i64>,
    texts: HashMap<String, String>,
}

impl Counters {
    /// The file is in this machine's byte order.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let word = |from: &[u8], at: usize| {
            Some(u32::from_ne_bytes(*from.get(at..)?.first_chunk()?) as usize)
        };
        let text = |from: &[u8]| {
            let end = memchr::memchr(0, from).unwrap_or(from.len());
            String::from_utf8_lossy(&from[..end]).into_owned()
        };
        let mut rest = bytes
            .get(word(bytes, 24)?..)
            .filter(|_| bytes.starts_with(&MAGIC))?;
        let mut counters = Self::default();
        for _ in 0..word(bytes, 28)? {
            let entry;
            (entry, rest) = rest.split_at_checked(word(rest, 0)?)?;
            let name = text(entry.get(word(entry, 4)?..)?);
            let value = entry.get(word(entry, 16)?..)?;
            if entry[12] == b'J' {
                counters
                    .numbers
                    .insert(name, i64::from_ne_bytes(*value.first_chunk()?));
            } else {
                counters.texts.insert(name, text(value));
            }
        }
        Some(counters)
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.numbers.get(name).copied()
    }

    /// The values of all counters with such a name.
    pub fn numbers(&self, prefix: &str, suffix: &str) -> impl Iterator<Item = (&str, i64)> {
        let matching = move |name: &str| name.starts_with(prefix) && name.ends_with(suffix);
        let all = self
            .numbers
            .iter()
            .map(|(name, &value)| (name.as_str(), value));
        all.filter(move |(name, _)| matching(name))
    }

    pub fn text(&self, name: &str) -> &str {
        self.texts.get(name).map_or("", String::as_str)
    }

    /// `vmInitDoneTime` is set too early: the JVM then answers, but refuses agents.
    pub fn has_started(&self) -> bool {
        self.number("sun.rt.createVmEndTime")
            .is_some_and(|time| time > 0)
    }

    pub fn allows_attach(&self) -> bool {
        !self.text("sun.rt.jvmCapabilities").starts_with('0')
    }

    pub fn options(&self) -> &str {
        self.text("java.rt.vmArgs")
    }

    /// The main class or jar, and its arguments.
    pub fn command(&self) -> &str {
        self.text("sun.rt.javaCommand")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn file_with_one_number() -> Vec<u8> {
        let words = |words: &[u32]| {
            words
                .iter()
                .flat_map(|w| w.to_ne_bytes())
                .collect::<Vec<_>>()
        };
        let header = [&MAGIC[..], &words(&[0, 0, 0, 0, 0, 32, 1])].concat();
        let entry = [
            &words(&[32, 20, 0])[..],
            b"J\0\0\0",
            &words(&[24]),
            b"a.b\0",
        ]
        .concat();
        [header, entry, 7i64.to_ne_bytes().into()].concat()
    }

    #[test]
    fn reads_a_counter() {
        assert_eq!(
            Counters::parse(&file_with_one_number())
                .unwrap()
                .number("a.b"),
            Some(7)
        );
    }

    #[test]
    fn a_jvm_has_started_only_once_it_is_wholly_created() {
        let mut counters = Counters::default();
        counters.numbers.insert("sun.rt.vmInitDoneTime".into(), 1);
        assert!(!counters.has_started());
        counters.numbers.insert("sun.rt.createVmEndTime".into(), 2);
        assert!(counters.has_started());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn damage_makes_no_counters_up(at: prop::sample::Index, byte: u8) {
            let mut bytes = file_with_one_number();
            *at.get_mut(&mut bytes) = byte;
            let counters = Counters::parse(&bytes).unwrap_or_default();
            prop_assert!(counters.numbers.len() + counters.texts.len() <= 1);
        }
    }
}
