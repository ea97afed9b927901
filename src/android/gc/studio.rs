//! The JSON that Android Studio's Logcat window exports.

use super::layout::Origin;
use super::logcat::Messages;
use crate::model::gc::GcLog;
use anyhow::{Context, Result};
use serde::Deserialize;
use std::io::{BufReader, Read};

pub const KEY: &str = "\"logcatMessages\"";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Export {
    logcat_messages: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    header: Header,
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    pid: Option<u32>,
    tid: Option<u32>,
    process_name: Option<String>,
    application_id: Option<String>,
    timestamp: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Timestamp {
    seconds: u32,
    nanos: u32,
}

pub fn read(input: impl Read) -> Result<GcLog> {
    let export: Export = serde_json::from_reader(BufReader::new(input))
        .context("this export from Android Studio is damaged or cut short")?;
    let (mut messages, mut start) = (Messages::new(), None);
    for Entry { header, message } in export.logcat_messages {
        // The lines that divide logcat's buffers have the time 0.
        let time = header.timestamp.filter(|time| time.seconds > 0);
        let time = time.map(|time| i64::from(time.seconds) * 1_000_000_000 + i64::from(time.nanos));
        let name = header
            .process_name
            .or(header.application_id)
            .filter(|name| !name.is_empty());
        let origin = Origin {
            time,
            pid: header.pid,
            tid: header.tid,
            package: name.as_deref().map(str::as_bytes),
            ..Origin::default()
        };
        start = start.or(time);
        // Studio joins the messages that a thread logs in the same millisecond.
        message
            .lines()
            .for_each(|line| messages.add_message(&origin, line.as_bytes()));
    }
    messages.into_log(start)
}
