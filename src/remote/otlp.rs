//! Exports traces by OTLP over HTTP.

use super::http::{Answer, Client};
use super::retry::retrying;
use super::{Failure, Remedy};
use crate::config::push::Otlp;
use crate::formats::otlp::{PartialSuccess, Refusal, Response, Trace};
use anyhow::Result;
use prost::Message;
use serde::de::DeserializeOwned;
use std::time::Duration;

const LONGEST_ANSWER: u64 = 4 << 20;

pub struct Exporter {
    client: Client,
    json: bool,
    timeout: Duration,
}

impl Exporter {
    pub fn new(target: &Otlp) -> Result<Self> {
        Ok(Self {
            client: Client::new(&target.connection, None, LONGEST_ANSWER)?,
            json: target.json,
            timeout: target.timeout,
        })
    }

    /// One request. What the server rejects of a request that it accepts must not be sent again.
    pub fn export(&self, trace: &Trace) -> Result<PartialSuccess, Failure> {
        let (content_type, body) = match self.json {
            true => (
                "application/json",
                serde_json::to_vec(trace).expect("plain data"),
            ),
            false => ("application/x-protobuf", trace.encode_to_vec()),
        };
        retrying(self.timeout, |deadline| {
            let answer = self.client.post(content_type, &body, deadline)?;
            if !answer.status.is_success() {
                return Err(self.refusal(&answer));
            }
            if answer.is_page() {
                let message = "the answer is a web page; give the URL of an OTLP receiver";
                return Err(Failure::new(Remedy::Repair, message));
            }
            let partial = decoded::<Response>(&answer).and_then(|all| all.partial_success);
            let mut partial = partial.unwrap_or_default();
            partial.error_message = self.client.quote(&partial.error_message);
            Ok(partial)
        })
    }

    fn refusal(&self, answer: &Answer) -> Failure {
        let explanation = decoded::<Refusal>(answer)
            .map(|refusal| refusal.message)
            .filter(|message| !message.is_empty())
            .or_else(|| String::from_utf8(answer.body.clone()).ok());
        let remedy = match answer.status.as_u16() {
            400 => Remedy::None,
            _ => answer.remedy(),
        };
        (self.client).refusal(answer, remedy, &explanation.unwrap_or_default())
    }
}

fn decoded<T: Message + Default + DeserializeOwned>(answer: &Answer) -> Option<T> {
    (serde_json::from_slice(&answer.body).ok()).or_else(|| T::decode(&*answer.body).ok())
}
