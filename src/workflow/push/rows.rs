//! A build as rows of the tables in `remote/schema.sql`.

use crate::model::history::{HistoryEntry, Share};
use crate::model::operation::Operation;
use crate::model::timeline::Timeline;
use crate::remote::clickhouse::Rows;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Only `timelines` have the tasks. What is not known is an empty string.
pub fn of(build: &HistoryEntry, timelines: &[Timeline]) -> Rows {
    let started = build.started.as_second().clamp(0, u32::MAX.into());
    let numbered = |mut rows: Vec<Value>| {
        for (position, row) in rows.iter_mut().enumerate() {
            row["build_id"] = json!(build.id);
            row["started"] = json!(started);
            row["project"] = json!(text(&build.project));
            row["position"] = json!(position);
        }
        rows
    };
    let tasks = timelines.iter().flat_map(|one| one.all(Operation::task));
    let tasks = tasks.map(|(one, task)| {
        json!({
            "task": task.path,
            "type": text(&task.class),
            "outcome": text(&task.outcome),
            "start_ms": one.start_ms.saturating_sub(build.started.as_millisecond()),
            "wall_ms": one.wall_ms(),
        })
    });
    let findings = (build.findings.iter())
        .map(|one| json!({"id": one.id, "owner": one.owner, "cost_ms": one.cost_ms}));
    let roots = build.roots.iter().map(|one| {
        json!({"task": one.task, "reason": one.reason, "cost_ms": one.cost_ms, "is_fault": u8::from(one.is_fault)})
    });

    let counts = build.task_counts.unwrap_or_default();
    let mut row = json!({
        "id": build.id,
        "started": started,
        "started_ms": build.started.as_millisecond(),
        "wall_ms": build.wall_ms,
        "build": build.build,
        "project": text(&build.project),
        "tasks": build.tasks,
        "kind": build.kind,
        "outcome": build.outcome,
        "cold": u8::from(build.cold),
        "work": build.work(),
        "executed_tasks": counts.executed,
        "cached_tasks": counts.from_cache,
        "up_to_date_tasks": counts.up_to_date,
        "label": text(&build.label),
        "commit": text(&build.commit),
        "branch": text(&build.branch),
        "host_role": text(&build.host_role),
        "host": text(&build.host),
        "parallel": text(&build.parallel),
        "configuration_cache": text(&build.configuration_cache),
        "experiment": text(&build.experiment),
    });
    add_shares(&mut row, "categories", &build.categories);
    add_shares(&mut row, "owners", &build.owners);
    add_costs(&mut row, build);
    Rows {
        build: row,
        tasks: numbered(tasks.collect()),
        findings: numbered(findings.collect()),
        roots: numbered(roots.collect()),
    }
}

fn text(value: &Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

fn add_shares(row: &mut Value, name: &str, shares: &[Share]) {
    row[format!("{name}.name")] = shares.iter().map(|share| &*share.name).collect();
    row[format!("{name}.wall_ms")] = shares.iter().map(|share| share.wall_ms).collect();
}

/// The findings and roots again, each once, so that `trend` counts builds by counting these and
/// sees a build whole or not at all.
fn add_costs(row: &mut Value, build: &HistoryEntry) {
    let findings = (build.findings.iter()).map(|one| ((0, &one.id, &one.owner), one.cost_ms, true));
    let roots =
        (build.roots.iter()).map(|one| ((1, &one.reason, &one.task), one.cost_ms, one.is_fault));
    let mut costs = BTreeMap::<_, (u64, u8)>::new();
    for (key, cost_ms, is_fault) in findings.chain(roots) {
        let total = costs.entry(key).or_default();
        *total = (
            total.0.saturating_add(cost_ms),
            total.1 | u8::from(is_fault),
        );
    }
    row["costs.is_root"] = costs.keys().map(|key| key.0).collect();
    row["costs.id"] = costs.keys().map(|key| key.1.as_str()).collect();
    row["costs.owner"] = costs.keys().map(|key| key.2.as_str()).collect();
    row["costs.cost_ms"] = costs.values().map(|total| total.0).collect();
    row["costs.is_fault"] = costs.values().map(|total| total.1).collect();
}
