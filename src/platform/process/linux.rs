//! Process facts from `/proc`.

use super::Status;
use crate::platform::files;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::time::Duration;

/// `USER_HZ` is 100 on every architecture that a JVM runs on.
const TICK: Duration = Duration::from_millis(10);

fn bytes(pid: u32, name: &str) -> Vec<u8> {
    // These files state no size, so `fs::read` would start with 32 bytes at a time.
    let mut bytes = Vec::with_capacity(4096);
    let read =
        File::open(format!("/proc/{pid}/{name}")).and_then(|mut file| file.read_to_end(&mut bytes));
    read.map(|_| bytes).unwrap_or_default()
}

fn text(pid: u32, name: &str) -> String {
    String::from_utf8_lossy(&bytes(pid, name)).into_owned()
}

fn words(pid: u32, name: &str) -> Vec<String> {
    let text = text(pid, name);
    text.split_terminator('\0').map(str::to_owned).collect()
}

fn numbered_entries(folder: &str) -> Vec<u32> {
    files::entries(folder)
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

fn status_value(pid: u32, key: &str) -> Option<String> {
    let status = text(pid, "status");
    status
        .lines()
        .find_map(|line| Some(line.strip_prefix(key)?.trim().to_owned()))
}

pub fn all_ids() -> Vec<u32> {
    numbered_entries("/proc")
}

pub fn newest_id() -> Option<u32> {
    fs::read_to_string("/proc/sys/kernel/ns_last_pid")
        .ok()?
        .trim()
        .parse()
        .ok()
}

pub(super) fn status(pid: u32) -> Option<Status> {
    let stat = text(pid, "stat");
    // The program's name comes before these fields, and may hold spaces and parentheses.
    let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
    if matches!(*fields.first()?, "Z" | "X") {
        return None;
    }
    Some(Status {
        start_time: number(19)?,
        parent: number(1)? as u32,
        cpu: TICK * (number(11)? + number(12)?) as u32,
        childrens_cpu: TICK * (number(13)? + number(14)?) as u32,
        resident_bytes: number(21)? * page_bytes(),
    })
}

pub fn thread_usage(pid: u32, thread: u32) -> Option<(Duration, bool)> {
    let [times, stat] =
        ["schedstat", "stat"].map(|name| text(pid, &format!("task/{thread}/{name}")));
    let cpu = Duration::from_nanos(times.split(' ').next()?.parse().ok()?);
    Some((cpu, stat.rsplit_once(") ")?.1.starts_with('R')))
}

fn page_bytes() -> u64 {
    let size = nix::unistd::sysconf(nix::unistd::SysconfVar::PAGE_SIZE);
    size.ok().flatten().map_or(4096, |bytes| bytes as u64)
}

pub fn is_ours(pid: u32) -> bool {
    owner(pid) == Some(nix::unistd::geteuid().as_raw())
}

fn owner(pid: u32) -> Option<u32> {
    status_value(pid, "Uid:")?
        .split_whitespace()
        .nth(1)?
        .parse()
        .ok()
}

pub fn command_line(pid: u32) -> Vec<String> {
    words(pid, "cmdline")
}

pub fn environment(pid: u32) -> Vec<String> {
    words(pid, "environ")
}

pub fn mapped_files(pid: u32) -> Vec<PathBuf> {
    let path = |line: &[u8]| {
        let path = &line[memchr::memchr(b'/', line)?..];
        Some(OsStr::from_bytes(path.strip_suffix(b" (deleted)").unwrap_or(path)).into())
    };
    bytes(pid, "maps")
        .split(|&byte| byte == b'\n')
        .filter_map(path)
        .collect()
}

/// The highest descriptors first, since a file that was just opened is mostly among them.
pub fn open_files(pid: u32) -> impl Iterator<Item = PathBuf> {
    let descriptors = numbered_entries(&format!("/proc/{pid}/fd")).into_iter();
    (descriptors.rev()).filter_map(move |fd| fs::read_link(format!("/proc/{pid}/fd/{fd}")).ok())
}

/// Any program can catch the signal, so this also looks for the JVM's signal thread. JDK 8 gives
/// the kernel no thread names, so there the number of threads has to do.
pub fn handles_quit(pid: u32) -> Option<bool> {
    let caught = status_value(pid, "SigCgt:").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    let has_dispatcher = || {
        let names = ThreadNames::of(pid).read().unwrap_or_default();
        let named = |wanted: &str| names.iter().any(|(_, name)| name == wanted);
        named("Signal Dispatch") || !named("VM Thread") && names.len() > 6
    };
    Some(caught.is_some_and(|mask| mask & 1 << (nix::libc::SIGQUIT - 1) != 0) && has_dispatcher())
}

pub fn shares_tmp(pid: u32) -> bool {
    let identity = |path: &str| fs::metadata(path).map(|tmp| (tmp.dev(), tmp.ino())).ok();
    let has_other_id = status_value(pid, "NSpid:").is_some_and(|ids| ids.contains('\t'));
    !has_other_id && identity(&format!("/proc/{pid}/root/tmp")) == identity("/tmp")
}

/// The local and remote port of each established TCP socket, by its name in `/proc/PID/fd`.
pub struct Connections(HashMap<PathBuf, (u16, u16)>);

impl Connections {
    pub fn read() -> Self {
        let connection = |line: &str| {
            let fields: Vec<_> = line.split_whitespace().collect();
            let port = |address: &str| u16::from_str_radix(address.rsplit_once(':')?.1, 16).ok();
            let &[_, local, remote, "01", _, _, _, _, _, inode, ..] = &fields[..] else {
                return None;
            };
            Some((
                format!("socket:[{inode}]").into(),
                (port(local)?, port(remote)?),
            ))
        };
        let tables = ["net/tcp", "net/tcp6"].map(|name| text(std::process::id(), name));
        Self(
            tables
                .iter()
                .flat_map(|table| table.lines())
                .filter_map(connection)
                .collect(),
        )
    }

    pub fn ports(&self, pid: u32) -> Vec<(u16, u16)> {
        open_files(pid)
            .filter_map(|file| self.0.get(&file).copied())
            .collect()
    }
}

/// Reads a process's thread names again and again. Keeping the files open makes that cheap.
pub struct ThreadNames {
    pid: u32,
    files: HashMap<u32, File>,
}

impl ThreadNames {
    const LENGTH: usize = 15;
    /// Leaves room for several IDEs below the usual limit of 1,024 open files.
    const MOST_OPEN: usize = 200;

    pub fn of(pid: u32) -> Self {
        Self {
            pid,
            files: HashMap::new(),
        }
    }

    /// Each thread's id and the start of its name; `None` where the system does not tell.
    pub fn read(&mut self) -> Option<Vec<(u32, String)>> {
        let mut known = std::mem::take(&mut self.files);
        let tasks = format!("/proc/{}/task", self.pid);
        let mut read = |id: u32| {
            let file = known
                .remove(&id)
                .or_else(|| File::open(format!("{tasks}/{id}/comm")).ok())?;
            let mut name = [0; Self::LENGTH + 1];
            let length = file.read_at(&mut name, 0).ok()?.checked_sub(1)?;
            if self.files.len() < Self::MOST_OPEN {
                self.files.insert(id, file);
            }
            Some((id, String::from_utf8_lossy(&name[..length]).into_owned()))
        };
        Some(
            numbered_entries(&tasks)
                .into_iter()
                .filter_map(&mut read)
                .collect(),
        )
    }
}
