//! Catching, forwarding and sending signals.

use super::process::OsProcess;
use nix::libc::{self, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use signal_hook::flag;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::Cause;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

const FORWARDED: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// Runs the command on this terminal, and passes on the signals that were meant for it. Returns
/// its exit code as a shell reports it.
pub fn run_forwarding(command: &mut Command) -> io::Result<u8> {
    let mut signals = SignalsInfo::<WithOrigin>::new(not_ignored(FORWARDED).chain([SIGCHLD]))?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            let from_signal = status.signal().map(|signal| 128 + signal);
            return Ok(status.code().or(from_signal).unwrap_or(1) as u8);
        }
        for origin in signals.wait().filter(|origin| origin.signal != SIGCHLD) {
            // The terminal signals the whole process group, so the command has those already.
            let from_terminal = origin.cause == Cause::Kernel && origin.signal != SIGHUP;
            if let (false, Ok(signal)) = (from_terminal, Signal::try_from(origin.signal)) {
                send(child.id(), signal);
            }
        }
    }
}

/// Lets signals end gprof again. Without this they stay caught after `run_forwarding`.
pub fn stop_forwarding() {
    for signal in not_ignored(FORWARDED) {
        let _ = flag::register_conditional_default(signal, Arc::new(true.into()));
    }
}

/// From now on a request to stop does not end gprof. It stores its signal's number in the result.
pub fn catch_stop_requests() -> io::Result<Arc<AtomicUsize>> {
    let number = Arc::default();
    for signal in not_ignored([SIGHUP, SIGINT, SIGTERM]) {
        flag::register_usize(signal, Arc::clone(&number), signal as usize)?;
    }
    Ok(number)
}

/// The first Ctrl-C only sets the result, and the second ends gprof.
pub fn catch_first_interrupt() -> io::Result<Arc<AtomicBool>> {
    let interrupted = Arc::default();
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&interrupted))?;
        flag::register(signal, Arc::clone(&interrupted))?;
    }
    Ok(interrupted)
}

/// Asks a process to exit, and kills it if it has not within `limit`.
pub fn terminate(process: OsProcess, limit: Duration) {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        if process.is_alive() && send(process.pid, signal) {
            super::wait_until(limit, || !process.is_alive());
        }
    }
}

/// Leaves the terminal's process group, so that Ctrl-C ends a build and not its recording.
pub fn detach_from_terminal() {
    let _ = nix::unistd::setsid();
}

pub(super) fn send(pid: u32, signal: Signal) -> bool {
    kill(Pid::from_raw(pid as i32), signal).is_ok()
}

/// Catching a signal that is ignored, as under nohup, would make it fatal for child processes.
fn not_ignored(signals: impl IntoIterator<Item = i32>) -> impl Iterator<Item = i32> {
    signals.into_iter().filter(|&signal| !is_ignored(signal))
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, sigaction only fills in the plain struct that it is given.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
