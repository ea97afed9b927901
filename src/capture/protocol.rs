//! The protocol between a hook and the agent that started it: two JSON lines in, lines of text out.
//!
//! An agent from before an upgrade may stay in a running daemon or IDE, so the protocol can only grow.

use crate::model::details::{CacheState, Outcome};
use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

/// The daemon's first message.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BuildStart {
    pub root: PathBuf,
    pub gradle_home: Option<PathBuf>,
    pub tasks: Vec<String>,
    pub start_ms: i64,
    pub gradle_version: Option<String>,
    pub java_version: Option<String>,
    pub new_daemon: Option<bool>,
    pub watches_files: bool,
    pub from_tooling_api: bool,
    /// Which of the properties that IDEs set are there.
    pub properties: Vec<String>,
}

/// The daemon's last message.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BuildEnd {
    pub start_ms: Option<i64>,
    pub end_ms: Option<i64>,
    pub outcome: Option<Outcome>,
    pub configuration_cache: Option<CacheState>,
    pub cores: Option<u32>,
    pub single_use: Option<bool>,
    pub max_workers: Option<u32>,
    pub parallel: Option<bool>,
}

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
    tracing::warn!("{message}");
    send(format_args!("say {message}"));
}

/// The JVM waits for this before it goes on.
pub fn end_reply() {
    send("ok");
}
