//! A hook's side of its talk with the agent: two JSON lines in, lines of text out.
//!
//! An agent from before an upgrade may stay in a running daemon or IDE, so only add to this.

use anyhow::Result;
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::io::{self, Write};

/// `None` at the end of the input: the JVM is gone.
pub fn receive<T: DeserializeOwned>() -> Result<Option<T>> {
    let mut line = String::new();
    match io::stdin().read_line(&mut line)? {
        0 => Ok(None),
        _ => Ok(Some(serde_json::from_str(&line)?)),
    }
}

/// If the JVM is gone, the recording is still worth finishing, so errors are ignored.
pub fn send(line: impl Display) {
    let _ = writeln!(
        io::stdout(),
        "{}",
        line.to_string().replace(char::is_control, " ")
    );
}

/// Has the agent print one line for the user.
pub fn say(message: impl Display) {
    send(format_args!("say {message}"));
}

/// Ends an answer, and lets the JVM go on.
pub fn release() {
    send("ok");
}

/// Leaves the terminal's process group, so that Ctrl-C ends the build and not its recording.
pub fn detach() {
    let _ = nix::unistd::setsid();
}
