//! What the macOS kernel's answers about a process mean. Nothing here calls it, so any system can
//! run the tests. The offsets are those of `sys/proc_info.h`, on both architectures.

use std::path::PathBuf;

/// The size of `vnode_fdinfowithpath`.
pub const FILE_BYTES: usize = 1200;
/// The size of `socket_fdinfo`.
pub const SOCKET_BYTES: usize = 792;

/// A path that ends at its first zero. A region without a file has none.
pub fn path(bytes: &[u8]) -> Option<PathBuf> {
    let name = &bytes[..memchr::memchr(0, bytes).filter(|&end| end > 0)?];
    Some(String::from_utf8_lossy(name).into_owned().into())
}

pub fn open_file(record: &[u8; FILE_BYTES]) -> Option<PathBuf> {
    path(&record[176..])
}

/// The local and the remote port, if the socket is an established TCP connection.
pub fn ports(record: &[u8; SOCKET_BYTES]) -> Option<(u16, u16)> {
    const TCP: i32 = 2;
    const ESTABLISHED: i32 = 4;
    let number = |at: usize| i32::from_le_bytes([0, 1, 2, 3].map(|byte| record[at + byte]));
    let port = |at: usize| u16::from_be_bytes([record[at], record[at + 1]]);
    (number(256) == TCP && number(344) == ESTABLISHED).then(|| (port(268), port(264)))
}

/// The arguments and the environment in `KERN_PROCARGS2`: a count, the program's path, padding, and
/// then strings.
pub fn arguments(record: &[u8]) -> Option<(Vec<String>, Vec<String>)> {
    let (count, rest) = record.split_first_chunk()?;
    let strings = rest.split(|&byte| byte == 0).skip(1);
    let mut strings = (strings.skip_while(|string| string.is_empty()))
        .map(|string| String::from_utf8_lossy(string).into_owned());
    let count = u32::from_le_bytes(*count) as usize;
    let arguments = strings.by_ref().take(count).collect();
    Some((
        arguments,
        strings.take_while(|one| !one.is_empty()).collect(),
    ))
}

pub enum Region {
    /// Where it ends, and its file.
    Found(u64, Option<PathBuf>),
    NoMore,
    Failed,
}

/// The files of all regions. A part of the list could hide a loaded profiler, so a walk that fails
/// gives none, which callers know to be untrue of a JVM.
pub fn mapped_files(mut region_from: impl FnMut(u64) -> Region) -> Vec<PathBuf> {
    let (mut files, mut address) = (Vec::new(), 0);
    loop {
        match region_from(address) {
            Region::Found(end, file) if end > address => {
                address = end;
                files.extend(file);
            }
            Region::NoMore => return files,
            _ => return Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_told_from_the_environment() {
        let record = b"\x03\0\0\0/bin/java\0\0\0java\0\0a b\0HOME=/h\0\0\0ptr_munge=\0";
        let (words, environment) = arguments(record).unwrap();
        assert_eq!(words, ["java", "", "a b"]);
        assert_eq!(environment, ["HOME=/h"]);
        for length in 0..record.len() {
            assert!(arguments(&record[..length]).is_none_or(|(words, _)| words.len() <= 3));
        }
    }

    #[test]
    fn only_an_established_connection_has_ports() {
        let mut record = [0; SOCKET_BYTES];
        record[256] = 2;
        record[264..270].copy_from_slice(&[0x1f, 0x90, 0, 0, 0xc0, 0x01]);
        assert_eq!(ports(&record), None);
        record[344] = 4;
        assert_eq!(ports(&record), Some((49153, 8080)));
    }

    #[test]
    fn an_open_file_has_its_path() {
        let mut record = [0; FILE_BYTES];
        assert_eq!(open_file(&record), None);
        record[176..180].copy_from_slice(b"/a b");
        assert_eq!(open_file(&record), Some("/a b".into()));
    }

    #[test]
    fn a_walk_that_fails_gives_no_part_of_the_list() {
        let walk = |last: fn() -> Region| {
            mapped_files(|address| match address {
                0 => Region::Found(8, Some("libjvm.dylib".into())),
                8 => Region::Found(16, None),
                _ => last(),
            })
        };
        assert_eq!(walk(|| Region::NoMore), [PathBuf::from("libjvm.dylib")]);
        assert!(walk(|| Region::Failed).is_empty());
        assert!(walk(|| Region::Found(16, None)).is_empty());
    }
}
