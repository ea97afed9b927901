//! `gprof hook sync`: the one process that records an IDE. It ends with the IDE's last open sync.

use super::client::{Activity, Answer, END, JoinRequest};
use super::session::Session;
use crate::capture::{protocol, runtime};
use crate::platform::process::OsProcess;
use crate::platform::{LocalListener, LocalStream, signals};
use anyhow::{Context, Result};
use std::io::{BufRead, BufReader, Write};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(100);
/// How long the trigger that started this process has to call.
const FIRST_CALL_LIMIT: Duration = Duration::from_secs(2);

enum Event {
    Joined(usize, JoinRequest, LocalStream),
    /// `true` if the trigger saw its end, and did not merely die.
    Left(usize, bool),
}

pub fn serve() -> Result<()> {
    signals::detach_from_terminal();
    let ide: OsProcess = protocol::receive()?.context("only a sync's trigger calls this")?;
    let Some(_only_server) = runtime::lock_jvm(ide, "server", Duration::ZERO)? else {
        return Ok(());
    };
    let socket = runtime::jvm_file(ide, "socket")?;
    let _ = std::fs::remove_file(&socket);
    let listener = LocalListener::bind(&socket)?;
    let (events, inbox) = mpsc::channel();
    std::thread::spawn(move || {
        for (client, stream) in listener.incoming().flatten().enumerate() {
            let events = events.clone();
            std::thread::spawn(move || listen_to(client, stream, &events));
        }
    });

    let (begun, mut called) = (Instant::now(), false);
    let mut sessions: Vec<Session> = Vec::new();
    while !sessions.is_empty() || !called && begun.elapsed() < FIRST_CALL_LIMIT {
        match inbox.recv_timeout(TICK) {
            Ok(Event::Joined(client, join, mut stream)) => {
                called = true;
                let answer = accept(&mut sessions, ide, client, &join, &stream);
                let _ = writeln!(stream, "{}", serde_json::to_string(&answer)?);
            }
            Ok(Event::Left(client, saw_end)) => {
                sessions.iter_mut().for_each(|s| s.leave(client, saw_end))
            }
            Err(_) => {}
        }
        sessions.retain_mut(Session::advance);
    }
    Ok(std::fs::remove_file(socket)?)
}

fn listen_to(client: usize, stream: LocalStream, events: &Sender<Event>) -> Option<()> {
    let mut lines = BufReader::new(stream.try_clone().ok()?).lines();
    let join = serde_json::from_str(&lines.next()?.ok()?).ok()?;
    events.send(Event::Joined(client, join, stream)).ok()?;
    let saw_end = lines
        .next()
        .is_some_and(|line| line.is_ok_and(|line| line == END));
    events.send(Event::Left(client, saw_end)).ok()
}

fn accept(
    sessions: &mut Vec<Session>,
    ide: OsProcess,
    client: usize,
    join: &JoinRequest,
    stream: &LocalStream,
) -> Answer {
    let mut accept = || {
        // A later sync of the same project needs the IDE, so the earlier one has to let go.
        sessions.retain_mut(|session| !session.end_if_superseded(join));
        let index = match sessions
            .iter()
            .position(|session| session.is_for(&join.project_root))
        {
            Some(index) => index,
            None if join.activity == Activity::Continuation => return Ok(None),
            None => {
                sessions.push(Session::open(ide, join)?);
                sessions.len() - 1
            }
        };
        sessions[index]
            .accept(client, join, stream.try_clone()?)
            .map(Some)
    };
    accept().map_err(|error: anyhow::Error| format!("{error:#}"))
}
