//! A trigger's line to the server of its IDE. A sync lasts while any such line is open.

use crate::capture::runtime;
use crate::jvm::process::Process;
use crate::profile::details::Trigger;
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const ANSWER_LIMIT: Duration = Duration::from_secs(20);
/// A trigger's last word. A line that closes without it says nothing of the sync's end.
pub(super) const END: &str = "end";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Claim {
    Sync,
    /// A sync, provided that a Gradle build joins it.
    PossibleSync,
    /// Part of a sync if one is under way, and otherwise nothing.
    Continuation,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Join {
    pub trigger: Trigger,
    pub claim: Claim,
    /// The method or thread pattern that fired.
    pub cause: String,
    pub project_root: PathBuf,
    pub start_ms: i64,
    pub label: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Seat {
    /// The sync's number, and which of its builds this is. Only Gradle builds are told.
    pub number: Option<u32>,
    pub suffix: Option<u32>,
    /// Why the IDE is not being recorded.
    pub missed: Option<String>,
}

pub struct Ticket {
    pub seat: Seat,
    line: BufReader<UnixStream>,
}

impl Ticket {
    /// Joins the IDE's sync, starting its server if need be. `None` if there is none to continue.
    pub fn join(ide: Process, join: &Join) -> Result<Option<Self>> {
        let socket = runtime::jvm_file(ide, "socket")?;
        let (begun, mut spawned) = (Instant::now(), None::<Instant>);
        while begun.elapsed() < CONNECT_LIMIT {
            // A server that is just closing may take the call and hang up.
            if let Ok(stream) = UnixStream::connect(&socket)
                && let Some((answer, line)) = ask(stream, join)
            {
                return answer
                    .map(|seat| seat.map(|seat| Self { seat, line }))
                    .map_err(anyhow::Error::msg);
            }
            if join.claim == Claim::Continuation {
                return Ok(None);
            }
            if spawned.is_none_or(|time| time.elapsed() > Duration::from_millis(500)) {
                spawn_server(ide).context("can't start the sync's recorder")?;
                spawned = Some(Instant::now());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        bail!("the sync's recorder does not answer")
    }

    pub fn leave(&self) {
        let _ = writeln!(self.line.get_ref(), "{END}");
    }

    /// Waits for the sync to close, and returns what became of it.
    pub fn result(mut self) -> Option<String> {
        let mut sentence = String::new();
        self.line.get_ref().set_read_timeout(None).ok()?;
        self.line.read_line(&mut sentence).ok()?;
        Some(sentence.trim().to_owned()).filter(|sentence| !sentence.is_empty())
    }
}

pub(super) type Answer = Result<Option<Seat>, String>;

fn ask(mut stream: UnixStream, join: &Join) -> Option<(Answer, BufReader<UnixStream>)> {
    stream.set_read_timeout(Some(ANSWER_LIMIT)).ok()?;
    writeln!(stream, "{}", serde_json::to_string(join).ok()?).ok()?;
    let (mut line, mut answer) = (BufReader::new(stream), String::new());
    line.read_line(&mut answer).ok()?;
    Some((serde_json::from_str(&answer).ok()?, line))
}

fn spawn_server(ide: Process) -> Result<()> {
    // On Linux this is the running program even after an upgrade replaced its file.
    let binary = if cfg!(target_os = "linux") {
        "/proc/self/exe".into()
    } else {
        std::env::current_exe()?
    };
    let mut command = Command::new(binary);
    std::os::unix::process::CommandExt::arg0(&mut command, "gprof");
    command
        .args(["hook", "sync"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut server = command.spawn()?;
    let mut input = server.stdin.take().context("it has no input")?;
    writeln!(input, "{}", serde_json::to_string(&ide)?)?;
    std::thread::spawn(move || server.wait());
    Ok(())
}
