//! Facts about other processes: from `/proc` on Linux, and from system calls elsewhere.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(any(target_os = "macos", test))]
mod macos_records;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(target_os = "macos")]
use macos as os;
#[cfg(windows)]
use windows as os;

#[cfg(target_os = "linux")]
pub use os::ThreadNames;
#[cfg(windows)]
pub(super) use os::kill;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How the name of the JVM's own library begins.
pub const JVM_LIBRARY: &str = if cfg!(windows) { "jvm.dll" } else { "libjvm." };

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
    #[cfg(target_os = "linux")]
    childrens_cpu: Duration,
    #[cfg(target_os = "linux")]
    resident_bytes: u64,
}

/// What a process has used.
pub struct Usage {
    /// On Linux, with that of the children that it has waited for.
    pub cpu: Duration,
    pub resident_bytes: Option<u64>,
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
        Self::find(os::status(std::process::id())?.parent)
    }

    pub fn all_ids() -> Vec<u32> {
        os::all_ids()
    }

    /// The id that the system gave out last. While that stands, no process has started. Only Linux tells.
    pub fn newest_id() -> Option<u32> {
        #[cfg(target_os = "linux")]
        return os::newest_id();
        #[cfg(not(target_os = "linux"))]
        return None;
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

    /// One thread's CPU time, and whether it is running or wants to. Only Linux tells.
    pub fn thread_usage(self, thread: u32) -> Option<(Duration, bool)> {
        #[cfg(target_os = "linux")]
        return os::thread_usage(self.pid, thread);
        #[cfg(not(target_os = "linux"))]
        return Some(thread).and(None);
    }

    pub fn usage(self) -> Option<Usage> {
        let status = self.status()?;
        #[cfg(target_os = "linux")]
        return Some(Usage {
            cpu: status.cpu + status.childrens_cpu,
            resident_bytes: Some(status.resident_bytes),
        });
        #[cfg(not(target_os = "linux"))]
        Some(Usage {
            cpu: status.cpu,
            resident_bytes: None,
        })
    }

    pub fn parent_id(self) -> Option<u32> {
        Some(self.status()?.parent)
    }

    pub fn descends_from(self, ancestor: Self) -> bool {
        let parent = |pid: &u32| Some(os::status(*pid)?.parent);
        // On Windows an orphan keeps its parent's id, which a later process may have by now.
        self.start_time >= ancestor.start_time
            && std::iter::successors(parent(&self.pid), parent)
                .take(32)
                .any(|pid| pid == ancestor.pid)
    }

    pub fn is_ours(self) -> bool {
        os::is_ours(self.pid)
    }

    pub fn command_line(self) -> Vec<String> {
        os::command_line(self.pid)
    }

    /// Its variables, each as `NAME=value`.
    pub fn environment(self) -> Vec<String> {
        os::environment(self.pid)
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
                && [".so", ".dylib", ".dll"]
                    .iter()
                    .any(|end| file.contains(end))
        })
    }

    pub fn open_files(self) -> impl Iterator<Item = PathBuf> {
        os::open_files(self.pid)
    }

    /// Whether it has mapped a file of this name. `None` where only libraries can be seen.
    pub fn has_mapped(self, name: &str) -> Option<bool> {
        let is_it = |path: &PathBuf| path.ends_with(name);
        cfg!(target_os = "linux").then(|| os::mapped_files(self.pid).iter().any(is_it))
    }

    pub fn is_jvm(self) -> bool {
        self.library(JVM_LIBRARY).is_some()
    }

    /// `file` must be canonical. It may have been deleted since.
    pub fn has_open(self, file: &Path) -> bool {
        let is_it = |open: PathBuf| open.to_string_lossy().starts_with(&*file.to_string_lossy());
        self.open_files().any(is_it)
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

/// Other processes' thread names can't be read here; the JVM has to be asked.
#[cfg(not(target_os = "linux"))]
pub struct ThreadNames;

#[cfg(not(target_os = "linux"))]
impl ThreadNames {
    pub fn of(_pid: u32) -> Self {
        Self
    }

    pub fn read(&mut self) -> Option<Vec<(u32, String)>> {
        None
    }
}

#[cfg(test)]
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

    #[test]
    fn the_system_tells_this_process_about_itself() {
        let this = OsProcess::find(std::process::id()).unwrap();
        assert!(OsProcess::all_ids().contains(&this.pid));
        assert_eq!(this.command_line(), Vec::from_iter(std::env::args()));
        let (name, value) = std::env::vars().last().unwrap();
        assert!(os::environment(this.pid).contains(&format!("{name}={value}")));
        assert!(this.cpu_time().is_some() && this.shares_tmp());
        let name = std::env::current_exe()
            .unwrap()
            .file_name()
            .unwrap()
            .to_owned();
        assert!(
            os::mapped_files(this.pid)
                .iter()
                .any(|file| file.ends_with(&name))
        );

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let ports = (
            client.local_addr().unwrap().port(),
            client.peer_addr().unwrap().port(),
        );
        assert!(os::Connections::read().ports(this.pid).contains(&ports));
    }

    #[test]
    #[cfg(unix)]
    fn an_open_file_is_seen() {
        let this = OsProcess::find(std::process::id()).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(this.has_open(&file.path().canonicalize().unwrap()));
    }
}
