//! All that differs between operating systems. A port to another system changes this folder only.

pub mod attach;
pub mod files;
pub mod folders;
pub mod process;
pub mod signals;
pub mod subprocess;

/// Sockets that have a path, for talking to another process of this user.
pub use std::os::unix::net::{UnixListener as LocalListener, UnixStream as LocalStream};

pub const ASYNC_PROFILER_FILE: &str = if cfg!(target_os = "macos") {
    "libasyncProfiler.dylib"
} else {
    "libasyncProfiler.so"
};

/// The event that async-profiler can sample CPU with safely. Its `cpu` event interrupts system
/// calls on Linux, and signals threads at random on macOS.
pub const SAFE_CPU_EVENT: &str = if cfg!(target_os = "linux") {
    "ctimer"
} else {
    "itimer"
};

/// Where async-profiler's Maven jar has this machine's library.
pub fn async_profiler_in_jar() -> anyhow::Result<&'static str> {
    Ok(match (std::env::consts::OS, std::env::consts::ARCH) {
        ("linux", "x86_64") => "linux-x64/libasyncProfiler.so",
        ("linux", "aarch64") => "linux-arm64/libasyncProfiler.so",
        ("macos", _) => "macos/libasyncProfiler.so",
        (os, arch) => anyhow::bail!("it is not published for {os} on {arch}"),
    })
}
