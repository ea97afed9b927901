//! The counters that a HotSpot JVM shares in `hsperfdata_USER/PID`. Reading them costs it nothing.

use super::process::Process;
use nix::unistd::{User, geteuid};
use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

const MAGIC: [u8; 4] = [0xca, 0xfe, 0xc0, 0xc0];
const MAX_BYTES: u64 = 2 << 20;

/// Where JVMs keep these files and their attach sockets, whatever `java.io.tmpdir` says.
pub fn jvm_temp_folder() -> PathBuf {
    // HotSpot asks macOS itself, so TMPDIR has no say there either.
    static ON_MACOS: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let mut getconf = Command::new("/usr/bin/getconf");
        let answer = getconf.arg("DARWIN_USER_TEMP_DIR").output().ok()?;
        Some(str::from_utf8(&answer.stdout).ok()?.trim_end().into())
    });
    match cfg!(target_os = "macos") {
        true => ON_MACOS.clone().unwrap_or_else(std::env::temp_dir),
        false => "/tmp".into(),
    }
}

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let user = User::from_uid(geteuid()).ok()??.name;
    Some(jvm_temp_folder().join(format!("hsperfdata_{user}")))
});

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
    pub fn of(process: Process) -> Option<Self> {
        let path = FOLDER.as_ref()?.join(process.pid.to_string());
        let flags = nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK;
        let file = OpenOptions::new()
            .read(true)
            .custom_flags(flags)
            .open(path)
            .ok()?;
        let metadata = file.metadata().ok()?;
        // A killed JVM leaves its file behind for the next process with that id.
        let is_live = || {
            !cfg!(target_os = "linux")
                || process
                    .mapped(|file| file == process.pid.to_string())
                    .is_some()
        };
        let trusted = metadata.is_file() && metadata.uid() == geteuid().as_raw() && is_live();
        trusted.then(|| Self {
            file,
            length: metadata.len().min(MAX_BYTES) as usize,
        })
    }

    pub fn read(&self) -> Option<Counters> {
        let mut bytes = vec![0; self.length];
        self.file.read_exact_at(&mut bytes, 0).ok()?;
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
