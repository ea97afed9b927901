//! `gprof hot`'s page and JSON.

use super::page::{Block, Page, Table};
use super::terminal;
use crate::analysis::hot::{Cost, Detail, Hot, Row, Share};
use crate::model::{Kind, Measure, Unit};
use serde::Serialize;

pub struct Report<'a> {
    pub hot: &'a Hot<'a>,
    pub kind: Kind,
    pub measure: Measure,
    /// A collapsed file of bytes or nanoseconds doesn't say how many samples they were.
    pub has_counts: bool,
    /// The rows to show, in order.
    pub rows: Vec<&'a Row>,
    /// How many more there are.
    pub left_out: usize,
    /// In place of the list, when one method was asked for.
    pub details: Vec<Detail>,
    /// The most entries of each list in a detail.
    pub limit: usize,
}

impl Report<'_> {
    pub fn page(&self) -> Page {
        let (all, kind) = (self.hot.all, self.kind);
        let plural = if all.samples == 1 { "" } else { "s" };
        let mut title = format!("{} {kind} sample{plural}", terminal::count(all.samples));
        if !self.has_counts {
            title = format!("{} in {kind} samples", self.amount(all));
        } else if self.measure.unit != Unit::Samples {
            title += &format!(", {}", self.amount(all));
        }
        let mut blocks = vec![Block::Heading(title)];
        if let Some(jvm) = self.hot.jvm.filter(|jvm| jvm.samples > 0) {
            let (amount, percent) = (self.amount(jvm), percent(jvm, all));
            blocks.push(Block::Note(format!("{amount} ({percent}%) was the JVM's own work, such as compiling and collecting; --jvm lists it")));
        }
        let table = Table::of(self.rows.iter().copied());
        let table = self.with_cost(table, "Self", |row| row.own, all);
        let table = (self.with_cost(table, "Total", |row| row.total, all))
            .optional("Interp.", "", interpreted)
            .left("Method", |row| &row.name);
        match self.details.is_empty() {
            true => blocks.push(shortened(table, self.left_out)),
            false => blocks.extend(self.details.iter().flat_map(|one| self.detail(one))),
        }
        Page {
            title: "Hot methods",
            blocks,
        }
    }

    fn detail(&self, detail: &Detail) -> Vec<Block> {
        let row = &self.hot.rows[detail.row];
        let cost = |cost| format!("{} ({}%)", self.amount(cost), percent(cost, self.hot.all));
        let share =
            interpreted(row).map_or(String::new(), |share| format!(", {share} interpreted"));
        let costs = format!("self {}, total {}{share}", cost(row.own), cost(row.total));
        let mut blocks = vec![Block::Heading(row.name.clone()), Block::Text(costs)];
        blocks.push(self.shares("Called by", &detail.callers, row.total));
        blocks.push(self.shares("Calls", &detail.callees, row.total));
        blocks.push(self.shares("Line", &detail.lines, row.total));
        blocks.push(self.shares("Ran as", &detail.frame_types, row.total));
        let Some(refusals) = &detail.refusals else {
            return blocks;
        };
        if refusals.is_empty() {
            blocks.push(Block::Text(
                "The JIT refused no inlining of it or into it.".into(),
            ));
        }
        let table = Table::of(refusals.iter().take(self.limit))
            .right("Times", |one| terminal::count(one.count))
            .left("Reason", |one| &one.reason)
            .left("Not inlined", |r| format!("{} into {}", r.callee, r.caller));
        blocks.push(shortened(table, refusals.len().saturating_sub(self.limit)));
        blocks
    }

    fn shares(&self, title: &'static str, shares: &[Share<impl ToString>], whole: Cost) -> Block {
        let mut table = Table::of(shares.iter().take(self.limit));
        // What a callee costs is never the method's own.
        if title != "Calls" {
            table = self.with_cost(table, "Self", |share| share.own, whole);
        }
        let table = self.with_cost(table, "Total", |share| share.total, whole);
        let table = table.left(title, |share| share.of.to_string());
        shortened(table, shares.len().saturating_sub(self.limit))
    }

    fn with_cost<'a, T>(
        &self,
        table: Table<'a, T>,
        name: &'static str,
        cost: fn(&T) -> Cost,
        whole: Cost,
    ) -> Table<'a, T> {
        let table = table.right(name, |one| self.amount(cost(one)));
        table.right("%", |one| percent(cost(one), whole))
    }

    fn amount(&self, cost: Cost) -> String {
        match self.measure.unit {
            Unit::Samples => terminal::count(cost.weight),
            Unit::Nanoseconds => terminal::duration(cost.weight as f64 / 1e6),
            Unit::Bytes => terminal::bytes(cost.weight),
        }
    }

    fn json(&self) -> Fields {
        let list = |row: &&'_ Row| self.method_json(row, None);
        let detailed = |d: &Detail| self.method_json(&self.hot.rows[d.row], Some(d));
        let methods: Vec<_> = match self.details.is_empty() {
            true => self.rows.iter().map(list).collect(),
            false => self.details.iter().map(detailed).collect(),
        };
        let mut document = Fields::default();
        document.put("event", self.kind);
        document.put(
            "interval_ms",
            self.measure.interval_ns.map(|ns| ns as f64 / 1e6),
        );
        self.put_cost(&mut document, "", self.hot.all);
        if let Some(jvm) = self.hot.jvm {
            self.put_cost(&mut document, "jvm_", jvm);
        }
        document.put("methods", methods);
        document
    }

    fn method_json(&self, row: &Row, detail: Option<&Detail>) -> serde_json::Value {
        let mut fields = self.costs_json("name", &row.name, row.own, row.total);
        fields.put(
            "interpreted_percent",
            row.interpreted_share().map(|s| 100.0 * s),
        );
        if let Some(detail) = detail {
            fields.put("callers", self.shares_json("name", &detail.callers));
            fields.put("callees", self.shares_json("name", &detail.callees));
            fields.put("lines", self.shares_json("line", &detail.lines));
            fields.put("frame_types", self.shares_json("type", &detail.frame_types));
            fields.put("inlining_refusals", &detail.refusals);
        }
        fields.0.into()
    }

    fn shares_json(&self, key: &str, shares: &[Share<impl Serialize>]) -> serde_json::Value {
        let shown = shares.iter().take(self.limit);
        shown
            .map(|s| self.costs_json(key, &s.of, s.own, s.total).0)
            .collect()
    }

    fn costs_json(&self, key: &str, of: impl Serialize, own: Cost, total: Cost) -> Fields {
        let mut fields = Fields::default();
        fields.put(key, of);
        self.put_cost(&mut fields, "self_", own);
        self.put_cost(&mut fields, "total_", total);
        fields
    }

    fn put_cost(&self, fields: &mut Fields, prefix: &str, cost: Cost) {
        if self.has_counts {
            fields.put(&format!("{prefix}samples"), cost.samples);
        }
        match self.measure.unit {
            Unit::Samples => {}
            Unit::Nanoseconds => fields.put(&format!("{prefix}ms"), cost.weight as f64 / 1e6),
            Unit::Bytes => fields.put(&format!("{prefix}bytes"), cost.weight),
        }
    }
}

impl Serialize for Report<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json().0.serialize(serializer)
    }
}

/// A JSON object whose field names depend on the unit.
#[derive(Default)]
struct Fields(serde_json::Map<String, serde_json::Value>);

impl Fields {
    fn put(&mut self, name: &str, value: impl Serialize) {
        self.0.insert(name.to_owned(), serde_json::json!(value));
    }
}

fn percent(cost: Cost, whole: Cost) -> String {
    let percent = 100.0 * cost.weight as f64 / whole.weight.max(1) as f64;
    format!("{percent:.1}")
}

fn interpreted(row: &Row) -> Option<String> {
    Some(format!("{:.0}%", 100.0 * row.interpreted_share()?))
}

fn shortened<T>(table: Table<T>, left_out: usize) -> Block {
    let more = format!("and {} more; see --limit", terminal::count(left_out as u64));
    let more = (left_out > 0).then_some(Block::Note(more));
    Block::Group(table.block().into_iter().chain(more).collect())
}
