//! Process facts where there is no `/proc`, as on macOS.

use super::Status;
use crate::platform::subprocess;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

fn inspect<T>(pid: u32, read: impl FnOnce(&sysinfo::Process) -> Option<T>) -> Option<T> {
    let (mut system, pid) = (System::new(), Pid::from_u32(pid));
    let facts = ProcessRefreshKind::everything()
        .without_disk_usage()
        .without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, facts);
    system
        .process(pid)
        .filter(|process| process.status() != ProcessStatus::Zombie)
        .and_then(read)
}

fn texts(words: &[OsString]) -> Option<Vec<String>> {
    Some(
        words
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect(),
    )
}

/// The processes and names that lsof lists for `selection`.
fn lsof(selection: &[&str]) -> Vec<(u32, String)> {
    let mut command = Command::new(subprocess::on_path("lsof").unwrap_or("/usr/sbin/lsof".into()));
    command.args(["-nPwa", "-Fpn"]).args(selection);
    let (_, output) = subprocess::run(&mut command, Duration::from_secs(5)).unwrap_or_default();
    let mut pid = None;
    let named = |line: &str| {
        pid = line.strip_prefix('p').map_or(pid, |id| id.parse().ok());
        Some((pid?, line.strip_prefix('n')?.to_owned()))
    };
    output.lines().filter_map(named).collect()
}

fn files(pid: u32, descriptors: &str) -> Vec<PathBuf> {
    let listed = lsof(&["-p", &pid.to_string(), "-d", descriptors]);
    listed.into_iter().map(|(_, name)| name.into()).collect()
}

pub fn all_ids() -> Vec<u32> {
    let mut system = System::new();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing());
    system.processes().keys().map(|pid| pid.as_u32()).collect()
}

pub(super) fn status(pid: u32) -> Option<Status> {
    inspect(pid, |process| {
        Some(Status {
            start_time: process.start_time(),
            parent: process.parent().map_or(0, Pid::as_u32),
            cpu: Duration::from_millis(process.accumulated_cpu_time()),
        })
    })
}

pub fn owner(pid: u32) -> Option<u32> {
    inspect(pid, |process| Some(**process.effective_user_id()?))
}

pub fn command_line(pid: u32) -> Vec<String> {
    inspect(pid, |process| texts(process.cmd())).unwrap_or_default()
}

pub fn environment(pid: u32) -> Vec<String> {
    inspect(pid, |process| texts(process.environ())).unwrap_or_default()
}

pub fn mapped_files(pid: u32) -> Vec<PathBuf> {
    files(pid, "txt")
}

pub fn open_files(pid: u32) -> Vec<PathBuf> {
    files(pid, "0-99999")
}

pub fn handles_quit(_pid: u32) -> Option<bool> {
    None
}

pub fn shares_tmp(_pid: u32) -> bool {
    true
}

pub struct Connections(Vec<(u32, String)>);

impl Connections {
    pub fn read() -> Self {
        Self(lsof(&["-iTCP", "-sTCP:ESTABLISHED"]))
    }

    pub fn ports(&self, pid: u32) -> Vec<(u16, u16)> {
        let port = |address: &str| address.rsplit_once(':')?.1.parse().ok();
        let ends = |(_, name): &(u32, String)| {
            name.split_once("->")
                .and_then(|(a, b)| port(a).zip(port(b)))
        };
        let own = self.0.iter().filter(|(owner, _)| *owner == pid);
        own.filter_map(ends).collect()
    }
}

/// Other processes' thread names can't be read here; the JVM has to be asked.
pub struct ThreadNames;

impl ThreadNames {
    pub fn of(_pid: u32) -> Self {
        Self
    }

    pub fn read(&mut self) -> Option<Vec<(u32, String)>> {
        None
    }
}
