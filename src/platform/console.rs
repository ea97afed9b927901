//! The standard streams.

/// Makes a terminal on stdout show styles, and returns false if it can't. A Windows console prints
/// their escape codes as text until it is told otherwise.
#[cfg(windows)]
pub fn enable_styles() -> bool {
    use windows_sys::Win32::System::Console::*;
    let mut mode = 0;
    // SAFETY: a handle that is no console's only makes the calls fail.
    unsafe {
        let console = GetStdHandle(STD_OUTPUT_HANDLE);
        GetConsoleMode(console, &mut mode) == 0
            || SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0
    }
}

#[cfg(unix)]
pub fn enable_styles() -> bool {
    true
}

/// A child gets copies of the streams that it is given, and on Windows gprof's own besides. It knows
/// nothing of those, so it passes them on to a daemon, which would hold the user's pipe open for hours.
#[cfg(windows)]
pub fn keep_streams_from_grandchildren() {
    use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
    use windows_sys::Win32::System::Console::*;
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        // SAFETY: a missing handle only makes the call fail.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
}

#[cfg(unix)]
pub fn keep_streams_from_grandchildren() {}
