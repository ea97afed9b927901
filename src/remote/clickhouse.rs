//! Talks to ClickHouse over HTTP, in SQL that version 18 and today's both understand.
//!
//! Users' text travels as JSON rows in both directions, so it is never part of a statement.

use super::http::{Answer, Client};
use super::retry::retrying;
use super::{Failure, Remedy};
use crate::config::push::ClickHouse;
use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

const SCHEMA: &str = include_str!("schema.sql");
/// The strings that `builds` has gained since format 1. They are added together.
const NEW_COLUMNS: [&str; 3] = ["parallel", "configuration_cache", "experiment"];
const LONGEST_ANSWER: u64 = 1 << 30;
/// For a query or a batch, with its retries.
const TIMEOUT: Duration = Duration::from_secs(60);
const DAY: u64 = 24 * 3600;
/// UNKNOWN_TABLE and UNKNOWN_DATABASE.
const MISSING: [u32; 2] = [60, 81];
/// TIMEOUT_EXCEEDED, TOO_MANY_SIMULTANEOUS_QUERIES, SOCKET_TIMEOUT, NETWORK_ERROR,
/// MEMORY_LIMIT_EXCEEDED, TABLE_IS_READ_ONLY, TOO_MANY_PARTS, UNKNOWN_STATUS_OF_INSERT and
/// KEEPER_EXCEPTION.
const TRANSIENT: [u32; 9] = [159, 202, 209, 210, 241, 242, 252, 319, 999];

pub struct Database {
    client: Client,
    /// Quoted.
    name: String,
}

/// One build's rows in each table of `schema.sql`.
#[derive(Serialize, Deserialize)]
pub struct Rows {
    pub build: Value,
    pub tasks: Vec<Value>,
    pub findings: Vec<Value>,
    pub roots: Vec<Value>,
}

/// A statement, and the rows that follow it.
#[derive(Serialize)]
pub struct Insert {
    pub statement: String,
    pub rows: Vec<Value>,
}

/// What became of a batch that arrived.
pub struct Added {
    /// The ids of the builds that the server had before.
    pub known: Vec<String>,
    /// They went without the `NEW_COLUMNS`, which this user may not add.
    pub lacks_columns: bool,
}

/// An answer in the format JSONCompact, whose rows are arrays.
#[derive(Deserialize)]
struct Selected<T> {
    data: Vec<T>,
}

/// A table's name, its column with the build's id, and its share of a build's rows.
type Table = (&'static str, &'static str, fn(&Rows) -> &[Value]);

/// `builds` is filled last, so a build that is there is whole.
const TABLES: [Table; 4] = [
    ("tasks", "build_id", |rows| &rows.tasks),
    ("findings", "build_id", |rows| &rows.findings),
    ("roots", "build_id", |rows| &rows.roots),
    BUILDS,
];
const BUILDS: Table = ("builds", "id", |rows| std::slice::from_ref(&rows.build));

impl Rows {
    fn id(&self) -> &str {
        self.build["id"].as_str().unwrap_or_default()
    }
}

impl Database {
    pub fn new(target: &ClickHouse) -> Result<Self> {
        // Without this, an error in mid-query would come after the status 200.
        let client = Client::new(
            &target.connection,
            Some("wait_end_of_query=1"),
            LONGEST_ANSWER,
        )?;
        let name = quoted(&target.database, '`');
        Ok(Self { client, name })
    }

    pub fn table(&self, name: &str) -> String {
        format!("{}.{name}", self.name)
    }

    /// `None` if the tables are not there.
    pub fn select<T: DeserializeOwned>(&self, query: &str) -> Result<Option<Vec<T>>, Failure> {
        retrying(TIMEOUT, |deadline| self.select_once(query, deadline))
    }

    /// Whether `builds` has the `NEW_COLUMNS`.
    pub fn is_current(&self) -> Result<bool, Failure> {
        retrying(TIMEOUT, |deadline| self.has_new_columns(deadline))
    }

    /// What a server without these builds is sent.
    pub fn inserts(&self, builds: &[Rows]) -> Vec<Insert> {
        let all = TABLES.map(|table| self.insert(table, builds.iter(), &[]));
        (all.into_iter().filter(|insert| !insert.rows.is_empty())).collect()
    }

    /// Adds what the server lacks of these builds.
    ///
    /// An insert that got no answer may have been stored, so each attempt asks first.
    pub fn add(&self, builds: &[Rows]) -> Result<Added, Failure> {
        let (builds, mut had_at_first) = (Vec::from_iter(builds), None);
        let lacks_columns = retrying(TIMEOUT, |deadline| {
            let had = self.present(BUILDS, &builds, deadline)?;
            let is_in = |ids: &[String], rows: &Rows| ids.iter().any(|id| id == rows.id());
            let new = builds.iter().copied().filter(|rows| !is_in(&had, rows));
            let new: Vec<_> = new.collect();
            had_at_first.get_or_insert(had);
            let lacks_columns = !new.is_empty() && !self.migrate(deadline)?;
            let left_out: &[_] = if lacks_columns { &NEW_COLUMNS } else { &[] };
            for table @ (.., share) in TABLES {
                let mut lacking = new.clone();
                lacking.retain(|rows| !share(rows).is_empty());
                let present = self.present(table, &lacking, deadline)?;
                lacking.retain(|rows| !is_in(&present, rows));
                if !lacking.is_empty() {
                    let insert = self.insert(table, lacking.into_iter(), left_out);
                    self.execute(&insert.to_string(), deadline)?;
                }
            }
            Ok(lacks_columns)
        })?;
        let known = had_at_first.unwrap_or_default();
        Ok(Added {
            known,
            lacks_columns,
        })
    }

    /// Returns whether `builds` has the `NEW_COLUMNS` afterwards.
    fn migrate(&self, deadline: Instant) -> Result<bool, Failure> {
        if self.has_new_columns(deadline)? {
            return Ok(true);
        }
        let additions = NEW_COLUMNS.map(|name| format!("ADD COLUMN {name} String"));
        let alter = format!(
            "ALTER TABLE {} {}",
            self.table("builds"),
            additions.join(", ")
        );
        match self.execute(&alter, deadline) {
            Err(failure) if matches!(failure.remedy, Remedy::Wait(_)) => Err(failure),
            // It is also refused where another push was quicker.
            _ => self.has_new_columns(deadline),
        }
    }

    fn has_new_columns(&self, deadline: Instant) -> Result<bool, Failure> {
        let query = format!("DESCRIBE TABLE {}", self.table("builds"));
        let columns: Option<Vec<Value>> = self.select_once(&query, deadline)?;
        Ok((columns.iter().flatten()).any(|column| column[0] == NEW_COLUMNS[0]))
    }

    fn insert<'a>(
        &self,
        (name, _, share): Table,
        builds: impl Iterator<Item = &'a Rows>,
        left_out: &[&str],
    ) -> Insert {
        let mut rows = Vec::from_iter(builds.flat_map(share).cloned());
        // Version 18 gives a column its default only if the statement leaves it out.
        let mut columns = BTreeSet::new();
        for row in rows.iter_mut().filter_map(Value::as_object_mut) {
            row.retain(|name, _| !left_out.contains(&&**name));
            columns.extend(row.keys().map(|name| quoted(name, '`')));
        }
        let columns = Vec::from_iter(columns).join(", ");
        let statement = format!(
            "INSERT INTO {} ({columns}) FORMAT JSONEachRow",
            self.table(name)
        );
        Insert { statement, rows }
    }

    /// The ids of those of `builds` that have rows in this table. Missing tables are made only
    /// now, so that a user who may not create any can push to those that are there.
    fn present(
        &self,
        (name, column, _): Table,
        builds: &[&Rows],
        deadline: Instant,
    ) -> Result<Vec<String>, Failure> {
        let starts = || {
            builds
                .iter()
                .map(|rows| rows.build["started"].as_u64().unwrap_or(0))
        };
        let (Some(first), Some(last)) = (starts().min(), starts().max()) else {
            return Ok(Vec::new());
        };
        let ids: Vec<_> = builds.iter().map(|rows| quoted(rows.id(), '\'')).collect();
        // A sync's start moves when the IDE's recording joins it.
        let query = format!(
            "SELECT DISTINCT {column} FROM {} WHERE started >= toDateTime({}) \
             AND started <= toDateTime({}) AND {column} IN ({})",
            self.table(name),
            first.saturating_sub(DAY),
            last.saturating_add(DAY).min(u32::MAX.into()),
            ids.join(",")
        );
        match self.select_once::<(String,)>(&query, deadline)? {
            Some(rows) => Ok(rows.into_iter().map(|(id,)| id).collect()),
            None => self.create(deadline).map(|()| Vec::new()),
        }
    }

    fn create(&self, deadline: Instant) -> Result<(), Failure> {
        // Someone may have made the database, and allowed only tables in it.
        let database = format!("CREATE DATABASE IF NOT EXISTS {}", self.name);
        let made = self.execute(&database, deadline);
        for statement in SCHEMA.split(';').map(str::trim).filter(|it| !it.is_empty()) {
            let statement = statement.replace("{database}", &self.name);
            if let Err(failure) = self.execute(&statement, deadline) {
                return made.and(Err(failure));
            }
        }
        Ok(())
    }

    fn select_once<T: DeserializeOwned>(
        &self,
        query: &str,
        deadline: Instant,
    ) -> Result<Option<Vec<T>>, Failure> {
        let answer = self.post(&format!("{query} FORMAT JSONCompact"), deadline)?;
        if error_code(&answer).is_some_and(|code| MISSING.contains(&code)) {
            return Ok(None);
        }
        let selected: Selected<T> =
            serde_json::from_slice(&self.checked(answer)?).map_err(|_| not_clickhouse())?;
        Ok(Some(selected.data))
    }

    fn execute(&self, statement: &str, deadline: Instant) -> Result<(), Failure> {
        let body = self.checked(self.post(statement, deadline)?)?;
        body.is_empty().then_some(()).ok_or_else(not_clickhouse)
    }

    fn post(&self, sql: &str, deadline: Instant) -> Result<Answer, Failure> {
        tracing::debug!(sql = sql.lines().next(), "asking ClickHouse");
        (self.client).post("text/plain; charset=utf-8", sql.as_bytes(), deadline)
    }

    fn checked(&self, answer: Answer) -> Result<Vec<u8>, Failure> {
        if answer.status.is_success() {
            return Ok(answer.body);
        }
        let text = String::from_utf8_lossy(&answer.body);
        let (remedy, text) = match (error_code(&answer), answer.status.as_u16()) {
            (Some(code), _) if TRANSIENT.contains(&code) => (Remedy::Wait(None), &*text),
            (None, 404) => (
                Remedy::Repair,
                "check the path; a database is named as in /?database=NAME",
            ),
            (None, 400) => (
                Remedy::Repair,
                "if that is the native port, use the HTTP one, usually 8123",
            ),
            _ => (answer.remedy(), &*text),
        };
        Err(self.client.refusal(&answer, remedy, text))
    }
}

impl std::fmt::Display for Insert {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        writeln!(f, "{}", self.statement)?;
        self.rows.iter().try_for_each(|row| writeln!(f, "{row}"))
    }
}

/// The N of a refusal's `Code: N`.
fn error_code(answer: &Answer) -> Option<u32> {
    let body = Some(&answer.body).filter(|_| !answer.status.is_success())?;
    let text = String::from_utf8_lossy(body);
    let mut digits = text
        .split_once("Code: ")?
        .1
        .split(|c: char| !c.is_ascii_digit());
    digits.next()?.parse().ok()
}

/// Selects a 64-bit integer. In JSON it would be in quotes or not, by the server's version and by a
/// setting that a reader may not change. A float is exact up to this limit.
pub fn number(expression: &str) -> String {
    format!("least(toFloat64({expression}), 9e15)")
}

fn not_clickhouse() -> Failure {
    let message = "the answer is not ClickHouse's, or its tables are not gprof's; check the URL";
    Failure::new(Remedy::Repair, message)
}

/// A string in `'`, or a name in backticks.
fn quoted(text: &str, quote: char) -> String {
    let escaped = (text.replace('\\', r"\\")).replace(quote, &format!("\\{quote}"));
    format!("{quote}{escaped}{quote}")
}
