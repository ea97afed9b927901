//! Facts about other processes: from `/proc` on Linux, and from sysinfo and lsof elsewhere.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(not(target_os = "linux"), test))]
mod portable;

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(not(target_os = "linux"))]
use portable as os;

pub use os::ThreadNames;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A running process. Its start time tells it from a later process that reuses its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OsProcess {
    pub pid: u32,
    /// When it started, in the system's own unit.
    #[serde(rename = "birth")]
    pub start_time: u64,
}

struct Status {
    start_time: u64,
    parent: u32,
    cpu: Duration,
}

impl OsProcess {
    /// `None` if no such process runs.
    pub fn find(pid: u32) -> Option<Self> {
        os::status(pid).map(|status| Self {
            pid,
            start_time: status.start_time,
        })
    }

    /// The process that started gprof.
    pub fn parent() -> Option<Self> {
        Self::find(std::os::unix::process::parent_id())
    }

    pub fn all_ids() -> Vec<u32> {
        os::all_ids()
    }

    fn status(self) -> Option<Status> {
        os::status(self.pid).filter(|status| status.start_time == self.start_time)
    }

    pub fn is_alive(self) -> bool {
        self.status().is_some()
    }

    pub fn cpu_time(self) -> Option<Duration> {
        Some(self.status()?.cpu)
    }

    pub fn descends_from(self, ancestor: Self) -> bool {
        let parent = |pid: &u32| Some(os::status(*pid)?.parent);
        std::iter::successors(parent(&self.pid), parent)
            .take(32)
            .any(|pid| pid == ancestor.pid)
    }

    pub fn is_ours(self) -> bool {
        os::owner(self.pid) == Some(nix::unistd::geteuid().as_raw())
    }

    pub fn command_line(self) -> Vec<String> {
        os::command_line(self.pid)
    }

    /// The options that the environment adds to any JVM.
    pub fn options_from_environment(self) -> Vec<String> {
        let names = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
        let value = |entry: &String| {
            let (name, value) = entry.split_once('=')?;
            names.contains(&name).then(|| value.to_owned())
        };
        os::environment(self.pid).iter().filter_map(value).collect()
    }

    /// The mapped library whose file name contains `name`.
    pub fn library(self, name: &str) -> Option<PathBuf> {
        self.libraries(&[name]).next()
    }

    /// The mapped libraries whose file name contains one of `names`.
    pub fn libraries(self, names: &[&str]) -> impl Iterator<Item = PathBuf> {
        os::mapped_files(self.pid).into_iter().filter(|path| {
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            // Java 8 maps its jars too.
            names.iter().any(|name| file.contains(name))
                && (file.contains(".so") || file.contains(".dylib"))
        })
    }

    pub fn open_files(self) -> Vec<PathBuf> {
        os::open_files(self.pid)
    }

    /// Whether it has mapped a file of this name. `None` where only libraries can be seen.
    pub fn has_mapped(self, name: &str) -> Option<bool> {
        let is_it = |path: &PathBuf| path.ends_with(name);
        cfg!(target_os = "linux").then(|| os::mapped_files(self.pid).iter().any(is_it))
    }

    pub fn is_jvm(self) -> bool {
        self.library("libjvm.").is_some()
    }

    /// `file` must be canonical. It may have been deleted since.
    pub fn has_open(self, file: &Path) -> bool {
        let is_it = |open: &PathBuf| open.to_string_lossy().starts_with(&*file.to_string_lossy());
        os::open_files(self.pid).iter().any(is_it)
    }

    /// Whether it would survive the signal that asks a JVM to listen. `None` where that can't be seen.
    pub fn handles_quit(self) -> Option<bool> {
        os::handles_quit(self.pid)
    }

    /// False for a process in a container or sandbox with a `/tmp` of its own.
    pub fn shares_tmp(self) -> bool {
        os::shares_tmp(self.pid)
    }

    /// Those of `candidates` that have a TCP connection to this process.
    pub fn connected(self, candidates: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let table = os::Connections::read();
        let own = table.ports(self.pid);
        let is_peer = |other: &Self| {
            *other != self
                && table
                    .ports(other.pid)
                    .iter()
                    .any(|&(a, b)| own.contains(&(b, a)))
        };
        candidates.into_iter().filter(is_peer).collect()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::net::{TcpListener, TcpStream};

    #[test]
    fn a_reused_id_is_another_process() {
        let this = OsProcess::find(std::process::id()).unwrap();
        assert!(this.is_alive() && this.is_ours() && !this.is_jvm());
        assert!(
            !OsProcess {
                start_time: this.start_time + 1,
                ..this
            }
            .is_alive()
        );
    }

    /// This is all that runs of the macOS code on Linux.
    #[test]
    #[ignore = "needs lsof: run scripts/test"]
    fn both_sources_agree() {
        let pid = std::process::id();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let ports = (
            client.local_addr().unwrap().port(),
            client.peer_addr().unwrap().port(),
        );
        assert!(linux::Connections::read().ports(pid).contains(&ports));
        assert!(portable::Connections::read().ports(pid).contains(&ports));

        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(linux::open_files(pid).contains(&file.path().into()));
        assert!(portable::open_files(pid).contains(&file.path().into()));
        let executable = std::env::current_exe().unwrap();
        assert!(linux::mapped_files(pid).contains(&executable));
        assert!(portable::mapped_files(pid).contains(&executable));

        assert!(linux::all_ids().contains(&pid) && portable::all_ids().contains(&pid));
        assert_eq!(
            linux::status(pid).unwrap().parent,
            portable::status(pid).unwrap().parent
        );
        assert_eq!(linux::owner(pid), portable::owner(pid));
        assert_eq!(linux::command_line(pid), portable::command_line(pid));
        assert_eq!(
            linux::environment(pid).len(),
            portable::environment(pid).len()
        );
        assert!(linux::shares_tmp(pid) && portable::shares_tmp(pid));
        assert_eq!(linux::handles_quit(pid), Some(false));
        assert_eq!(portable::handles_quit(pid), None);
        assert!(portable::ThreadNames::of(pid).read().is_none());
    }
}
