//! Ctrl-C on Windows. The console tells each of its programs, so there is nothing to forward.

use super::process::{self, OsProcess};
use std::io;
use std::process::{Command, ExitCode};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

const SIGINT: u8 = 2;

/// Each returns whether gprof goes on.
type Listener = Box<dyn Fn() -> bool + Send>;

static LISTENERS: Mutex<Vec<Listener>> = Mutex::new(Vec::new());
static IS_WAITING: AtomicBool = AtomicBool::new(false);
/// All 32 bits of the last command's exit code.
static WHOLE_CODE: AtomicI32 = AtomicI32::new(0);

extern "system" fn on_event(event: u32) -> i32 {
    let listeners = LISTENERS.lock().unwrap_or_else(PoisonError::into_inner);
    let caught = listeners.iter().filter(|listener| listener()).count() > 0;
    let is_key = [CTRL_C_EVENT, CTRL_BREAK_EVENT].contains(&event);
    i32::from(is_key && (caught || IS_WAITING.load(SeqCst)))
}

/// A handler is not inherited, while ignoring Ctrl-C would be.
fn listen(listener: impl Fn() -> bool + Send + 'static) -> io::Result<()> {
    let mut listeners = LISTENERS.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the handler is a function that stays, and runs on a thread of its own.
    if listeners.is_empty() && unsafe { SetConsoleCtrlHandler(Some(on_event), 1) } == 0 {
        return Err(io::Error::last_os_error());
    }
    listeners.push(Box::new(listener));
    Ok(())
}

/// Runs the command on this console, and outlives a Ctrl-C that was meant for it. Returns its exit
/// code as a Unix shell would report it.
pub fn run_forwarding(command: &mut Command) -> io::Result<u8> {
    // Without a handler the command still has to run.
    let _ = listen(|| false);
    IS_WAITING.store(true, SeqCst);
    let code = command.status()?.code().unwrap_or(1);
    WHOLE_CODE.store(code, SeqCst);
    Ok(narrowed(code))
}

/// No failure may become 0, as 256 would.
fn narrowed(code: i32) -> u8 {
    match code {
        STATUS_CONTROL_C_EXIT => 128 + SIGINT,
        _ => u8::try_from(code).unwrap_or(u8::MAX),
    }
}

/// What gprof exits with, after a command for which `run_forwarding` returned `code`.
pub fn exit_as_command(code: u8) -> ExitCode {
    match WHOLE_CODE.load(SeqCst) {
        whole if whole != i32::from(code) && narrowed(whole) == code => std::process::exit(whole),
        _ => ExitCode::from(code),
    }
}

/// Lets Ctrl-C end gprof again.
pub fn stop_forwarding() {
    IS_WAITING.store(false, SeqCst);
}

/// From now on Ctrl-C does not end gprof. It stores the number of its Unix signal in the result.
pub fn catch_stop_requests() -> io::Result<Arc<AtomicUsize>> {
    let number = Arc::<AtomicUsize>::default();
    let shared = Arc::clone(&number);
    listen(move || {
        shared.store(SIGINT.into(), SeqCst);
        true
    })?;
    Ok(number)
}

/// The first Ctrl-C only sets the result, and the second ends gprof.
pub fn catch_first_interrupt() -> io::Result<Arc<AtomicBool>> {
    let interrupted = Arc::<AtomicBool>::default();
    let shared = Arc::clone(&interrupted);
    listen(move || !shared.swap(true, SeqCst))?;
    Ok(interrupted)
}

/// Ends a process, and waits up to `limit` for it to be gone.
pub fn terminate(process: OsProcess, limit: Duration) {
    if process.is_alive() {
        process::kill(process.pid);
        super::wait_until(limit, || !process.is_alive());
    }
}

/// Outlives Ctrl-C, so that it ends a build and not its recording.
pub fn detach_from_terminal() {
    let _ = listen(|| true);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_failure_becomes_a_success() {
        let codes = [0, 3, 256, -1, STATUS_CONTROL_C_EXIT];
        assert_eq!(codes.map(narrowed), [0, 3, 255, 255, 130]);
    }

    #[test]
    fn ctrl_c_is_outlived_only_while_someone_wants_it() {
        assert_eq!(on_event(CTRL_C_EVENT), 0);
        let code = run_forwarding(&mut crate::platform::subprocess::shell("exit 7"));
        assert_eq!((code.unwrap(), on_event(CTRL_C_EVENT)), (7, 1));
        stop_forwarding();
        let interrupted = catch_first_interrupt().unwrap();
        assert_eq!([on_event(CTRL_C_EVENT), on_event(CTRL_C_EVENT)], [1, 0]);
        assert!(interrupted.load(SeqCst));
    }
}
