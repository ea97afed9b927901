//! Catching, forwarding and sending signals.

use super::process::OsProcess;
use nix::libc::{self, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getsid};
use signal_hook::flag;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::{Cause, Origin};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode};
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
            let from_terminal = match cfg!(target_os = "macos") {
                true => was_typed(
                    origin.signal,
                    is_in_foreground(),
                    is_of_this_session(&origin),
                ),
                false => origin.cause == Cause::Kernel && origin.signal != SIGHUP,
            };
            if let (false, Ok(signal)) = (from_terminal, Signal::try_from(origin.signal)) {
                send(child.id(), signal);
            }
        }
    }
}

/// macOS names the terminal's own program as the sender of Ctrl-C, as if that had called `kill`.
/// It is never in the session of its terminal, while a script that signals gprof is.
fn was_typed(signal: i32, in_foreground: bool, sender_in_session: bool) -> bool {
    [SIGINT, SIGQUIT].contains(&signal) && in_foreground && !sender_in_session
}

fn is_in_foreground() -> bool {
    let terminal = std::fs::File::open("/dev/tty");
    terminal.is_ok_and(|terminal| nix::unistd::tcgetpgrp(terminal) == Ok(nix::unistd::getpgrp()))
}

fn is_of_this_session(origin: &Origin) -> bool {
    let sender = origin.process.as_ref().filter(|sender| sender.pid > 0);
    sender.is_some_and(|sender| getsid(Some(Pid::from_raw(sender.pid))) == getsid(None))
}

/// What gprof exits with, after a command for which `run_forwarding` returned `code`.
pub fn exit_as_command(code: u8) -> ExitCode {
    ExitCode::from(code)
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
    for signal in not_ignored([SIGHUP, SIGINT, SIGQUIT, SIGTERM]) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_macos_only_a_typed_signal_is_held_back() {
        assert!(was_typed(SIGINT, true, false));
        assert!(was_typed(SIGQUIT, true, false));
        assert!(!was_typed(SIGINT, true, true), "a script sent it");
        assert!(!was_typed(SIGINT, false, false), "CI has no terminal");
        assert!(!was_typed(SIGTERM, true, false), "no key sends it");
    }
}
