//! `gprof hot` as text and JSON.

use super::json;
use super::terminal::{self, Align, FAINT, HEADING, inert};
use crate::analysis::hot::{Cost, Detail, Hot, Refusal, Row, Share};
use crate::profile::{Kind, Measure, Unit};
use serde::Serialize;
use std::io::{self, Write};

pub struct Report<'a> {
    pub hot: &'a Hot<'a>,
    pub kind: Kind,
    pub measure: Measure,
    /// The rows to show, in order.
    /// A collapsed file of bytes or nanoseconds doesn't say how many samples they were.
    pub has_counts: bool,
    pub rows: Vec<&'a Row>,
    /// How many more there are.
    pub left_out: usize,
    /// In place of the list, when one method was asked for.
    pub details: Vec<Detail>,
    /// The most entries of each list in a detail.
    pub limit: usize,
}

const COSTS: [(&str, Align); 4] = [
    ("Self", Align::Right),
    ("%", Align::Right),
    ("Total", Align::Right),
    ("%", Align::Right),
];

impl Report<'_> {
    pub fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (all, kind) = (self.hot.all, self.kind);
        let plural = if all.samples == 1 { "" } else { "s" };
        let mut title = format!("{} {kind} sample{plural}", terminal::count(all.samples));
        if !self.has_counts {
            title = format!("{} in {kind} samples", self.amount(all));
        } else if self.measure.unit != Unit::Samples {
            title += &format!(", {}", self.amount(all));
        }
        writeln!(out, "{HEADING}{title}{HEADING:#}")?;
        if !self.details.is_empty() {
            return self.details.iter().try_for_each(|d| self.detail(out, d));
        }
        if self.rows.is_empty() {
            return Ok(());
        }
        let typed = self.rows.iter().any(|r| r.interpreted_share().is_some());
        let mut columns = COSTS.to_vec();
        columns.extend(typed.then_some(("Interp.", Align::Right)));
        columns.push(("Method", Align::Left));
        let cells = |row: &&Row| {
            let mut cells = self.costs(row.own, row.total, all);
            let share = row
                .interpreted_share()
                .map(|s| format!("{:.0}%", 100.0 * s));
            cells.extend(typed.then(|| share.unwrap_or_default()));
            cells.push(row.name.clone());
            cells
        };
        writeln!(out)?;
        terminal::table(
            out,
            &columns,
            &self.rows.iter().map(cells).collect::<Vec<_>>(),
        )?;
        more(out, self.left_out)
    }

    fn detail(&self, out: &mut dyn Write, detail: &Detail) -> io::Result<()> {
        let row = &self.hot.rows[detail.row];
        let costs = self.costs(row.own, row.total, self.hot.all);
        writeln!(out, "\n{HEADING}{}{HEADING:#}", inert(&row.name))?;
        write!(
            out,
            "self {} ({}%), total {} ({}%)",
            costs[0], costs[1], costs[2], costs[3]
        )?;
        match row.interpreted_share() {
            Some(share) => writeln!(out, ", {:.0}% interpreted", 100.0 * share)?,
            None => writeln!(out)?,
        }
        self.shares(out, "Called by", &detail.callers, row.total)?;
        self.shares(out, "Calls", &detail.callees, row.total)?;
        self.shares(out, "Line", &detail.lines, row.total)?;
        self.shares(out, "Ran as", &detail.frame_types, row.total)?;
        let Some(refusals) = &detail.refusals else {
            return Ok(());
        };
        if refusals.is_empty() {
            return writeln!(out, "\nThe JIT refused no inlining of it or into it.");
        }
        let cells = |r: &Refusal| {
            let call = format!("{} into {}", r.callee, r.caller);
            vec![terminal::count(r.count), r.reason.clone(), call]
        };
        let rows: Vec<_> = refusals.iter().take(self.limit).map(cells).collect();
        let columns = [
            ("Times", Align::Right),
            ("Reason", Align::Left),
            ("Not inlined", Align::Left),
        ];
        writeln!(out)?;
        terminal::table(out, &columns, &rows)?;
        more(out, refusals.len() - rows.len())
    }

    fn shares(
        &self,
        out: &mut dyn Write,
        title: &str,
        shares: &[Share<impl ToString>],
        whole: Cost,
    ) -> io::Result<()> {
        if shares.is_empty() {
            return Ok(());
        }
        let cells = |share: &Share<_>| {
            let mut cells = self.costs(share.own, share.total, whole);
            cells.push(ToString::to_string(&share.of));
            cells
        };
        let rows: Vec<_> = shares.iter().take(self.limit).map(cells).collect();
        // What a callee costs is never the method's own.
        let from = if title == "Calls" { 2 } else { 0 };
        let columns = [&COSTS[from..], &[(title, Align::Left)]].concat();
        let rows: Vec<_> = rows.into_iter().map(|row| row[from..].to_vec()).collect();
        writeln!(out)?;
        terminal::table(out, &columns, &rows)?;
        more(out, shares.len() - rows.len())
    }

    fn costs(&self, own: Cost, total: Cost, whole: Cost) -> Vec<String> {
        let percent = |cost: Cost| 100.0 * cost.weight as f64 / whole.weight.max(1) as f64;
        let pair = |cost| [self.amount(cost), format!("{:.1}", percent(cost))];
        [pair(own), pair(total)].concat()
    }

    fn amount(&self, cost: Cost) -> String {
        match self.measure.unit {
            Unit::Samples => terminal::count(cost.weight),
            Unit::Nanoseconds => terminal::duration(cost.weight as f64 / 1e6),
            Unit::Bytes => terminal::bytes(cost.weight),
        }
    }

    pub fn json(&self, out: &mut dyn Write) -> io::Result<()> {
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
        document.put("methods", methods);
        json::write(out, &document.0)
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

/// A JSON object whose field names depend on the unit.
#[derive(Default)]
struct Fields(serde_json::Map<String, serde_json::Value>);

impl Fields {
    fn put(&mut self, name: &str, value: impl Serialize) {
        self.0.insert(name.to_owned(), serde_json::json!(value));
    }
}

fn more(out: &mut dyn Write, count: usize) -> io::Result<()> {
    match count {
        0 => Ok(()),
        _ => {
            let count = terminal::count(count as u64);
            writeln!(out, "{FAINT}and {count} more; see --limit{FAINT:#}")
        }
    }
}
