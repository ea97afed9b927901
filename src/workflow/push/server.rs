//! What differs between the two kinds of server: what a build becomes, and how that is sent.

use super::{history, rows, trace};
use crate::analysis::attribute::Attribution;
use crate::analysis::explanation::Explanation;
use crate::config::push::Target;
use crate::formats::otlp::Trace;
use crate::model::history::HistoryEntry;
use crate::model::trace_parent::TraceParent;
use crate::remote::Failure;
use crate::remote::clickhouse::{Database, Insert, Rows};
use crate::remote::otlp::Exporter;
use crate::store::{Build, Selection};
use anyhow::{Context, Result};
use prost::Message;
use serde::Serialize;
use std::path::Path;

/// As OpenTelemetry's own exporters. It keeps a request far below any usual limit.
const SPANS_IN_A_REQUEST: usize = 512;

const OLD_TABLE: &str = "its table `builds` can't yet keep benchmarks or Gradle's settings apart; \
    push a build as a user who may alter it";

pub struct Server {
    /// Without credentials.
    pub url: String,
    client: Client,
}

enum Client {
    Otlp {
        exporter: Exporter,
        resource: Vec<(String, String)>,
        parent: Option<TraceParent>,
    },
    ClickHouse(Database),
}

/// A request's body, as `--dry-run` shows it.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Request {
    Trace(Trace),
    Insert(Insert),
}

/// What became of a batch.
#[derive(Default)]
pub struct Receipt {
    pub failure: Option<Failure>,
    /// Where a trace failed after some of its requests, what is left of it.
    pub rest: Option<Vec<u8>>,
    /// The ids of the builds that the server had before.
    pub known: Vec<String>,
    pub rejected_spans: u64,
    /// What the server said although it accepted a request.
    pub remarks: Vec<String>,
}

impl Server {
    /// Connects to nothing yet. Builds that ran in no trace join the one that this process runs in.
    pub fn all(targets: &[Target], notes: &mut Vec<String>) -> Result<Vec<Self>> {
        let name = TraceParent::VARIABLE;
        let parent = std::env::var(name).ok().filter(|text| !text.is_empty());
        let parent = parent
            .map(|text| text.parse())
            .transpose()
            .unwrap_or_else(|why| {
                notes.push(format!("{name} is ignored: {why}"));
                None
            });
        targets.iter().map(|one| Self::new(one, parent)).collect()
    }

    fn new(target: &Target, parent: Option<TraceParent>) -> Result<Self> {
        let client = match target {
            Target::Otlp(otlp) => Client::Otlp {
                exporter: Exporter::new(otlp)?,
                resource: otlp.resource.clone(),
                parent,
            },
            Target::ClickHouse(own) => Client::ClickHouse(Database::new(own)?),
        };
        let url = target.url();
        Ok(Self { url, client })
    }

    pub fn protocol(&self) -> &'static str {
        if self.takes_summaries() {
            "clickhouse"
        } else {
            "otlp"
        }
    }

    /// Whether it is sent summaries, which outlive recordings.
    pub fn takes_summaries(&self) -> bool {
        matches!(self.client, Client::ClickHouse(_))
    }

    pub fn builds_in_a_batch(&self) -> usize {
        if self.takes_summaries() { 500 } else { 1 }
    }

    /// The bytes that wait in the outbox. What is damaged in the recording is added to `notes`.
    pub fn pack(
        &self,
        id: &str,
        build: Option<&Build>,
        summary: Option<&HistoryEntry>,
        project_root: &Path,
        notes: &mut Vec<String>,
    ) -> Result<Vec<u8>> {
        let Client::Otlp {
            resource, parent, ..
        } = &self.client
        else {
            let recordings = build.iter().flat_map(|build| &build.recordings);
            let timelines: Vec<_> = recordings.filter_map(|one| one.timeline(notes)).collect();
            // An experiment's build that was named has none in the history.
            let summary = summary
                .cloned()
                .or_else(|| history::summary(build?, project_root));
            let summary = summary.context("it has no summary")?;
            return Ok(serde_json::to_vec(&rows::of(&summary, &timelines))?);
        };
        let build = build.context("its recording is gone")?;
        let recorded = Selection::Build(build.clone()).load(project_root)?;
        notes.extend(recorded.warnings.iter().cloned());
        let (all, parent) = (Attribution::new(&recorded), *parent);
        let origin = trace::Origin {
            id,
            parent,
            resource,
        };
        Ok(trace::of(&all, &Explanation::new(&all), &origin).encode_to_vec())
    }

    pub fn requests(&self, batch: &[Vec<u8>]) -> Result<Vec<Request>> {
        Ok(match &self.client {
            Client::Otlp { .. } => (pieces(batch)?.into_iter().map(Request::Trace)).collect(),
            Client::ClickHouse(database) => (database
                .inserts(&rows(batch)?)
                .into_iter()
                .map(Request::Insert))
            .collect(),
        })
    }

    /// Fails only where the batch is not what `pack` makes.
    pub fn send(&self, batch: &[Vec<u8>]) -> Result<Receipt> {
        let mut receipt = Receipt::default();
        match &self.client {
            Client::ClickHouse(database) => match database.add(&rows(batch)?) {
                Ok(added) => {
                    receipt.known = added.known;
                    receipt
                        .remarks
                        .extend(added.lacks_columns.then(|| OLD_TABLE.into()));
                }
                Err(failure) => receipt.failure = Some(failure),
            },
            Client::Otlp { exporter, .. } => {
                let mut pieces = pieces(batch)?.into_iter();
                while let Some(mut piece) = pieces.next() {
                    match exporter.export(&piece) {
                        Ok(partial) => {
                            receipt.rejected_spans +=
                                u64::try_from(partial.rejected_spans).unwrap_or(0);
                            receipt.remarks.push(partial.error_message);
                        }
                        Err(failure) => {
                            (pieces.by_ref())
                                .for_each(|mut later| piece.spans().append(later.spans()));
                            receipt.rest = Some(piece.encode_to_vec());
                            receipt.failure = Some(failure);
                        }
                    }
                }
            }
        }
        Ok(receipt)
    }
}

fn rows(batch: &[Vec<u8>]) -> Result<Vec<Rows>> {
    (batch.iter().map(|bytes| Ok(serde_json::from_slice(bytes)?))).collect()
}

/// A trace for each request.
fn pieces(batch: &[Vec<u8>]) -> Result<Vec<Trace>> {
    let mut pieces = Vec::new();
    for bytes in batch {
        let mut empty = Trace::decode(&**bytes)?;
        for spans in std::mem::take(empty.spans()).chunks(SPANS_IN_A_REQUEST) {
            let mut piece = empty.clone();
            *piece.spans() = spans.to_vec();
            pieces.push(piece);
        }
    }
    Ok(pieces)
}
