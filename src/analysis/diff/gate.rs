//! Holds a comparison against its budgets.

use super::{Cause, Change, Diff, Sides, cause, cost};
use crate::analysis::attribute::{Owner, Phase};
use crate::analysis::findings::IDS;
use crate::analysis::measured::Measured;
use crate::config::budget::{Budgets, Limit};
use anyhow::{Result, anyhow, ensure};
use serde::Serialize;
use serde::ser::SerializeMap;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Total,
    Phase,
    Owner,
    Finding,
}

#[derive(Serialize)]
pub struct Check {
    pub kind: Subject,
    pub name: String,
    #[serde(flatten, serialize_with = "limit_field")]
    pub limit: Limit,
    pub passed: bool,
    #[serde(flatten)]
    pub change: Change,
    /// Only of a check that failed, and where one owner stands out.
    pub cause: Option<Cause>,
}

fn limit_field<S: serde::Serializer>(limit: &Limit, serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_map(Some(1))?;
    match limit {
        Limit::AtMostMs(ms) => fields.serialize_entry("limit_ms", ms),
        Limit::GrowthMs(ms) => fields.serialize_entry("growth_limit_ms", ms),
        Limit::GrowthPercent(percent) => fields.serialize_entry("growth_limit_percent", percent),
    }?;
    fields.end()
}

impl Check {
    /// Whether the medians alone are over the limit.
    pub fn is_over(&self) -> bool {
        let Change {
            base_ms,
            new_ms,
            delta_ms,
            ..
        } = self.change;
        match self.limit {
            Limit::AtMostMs(ms) => new_ms > ms,
            Limit::GrowthMs(ms) => delta_ms > ms,
            Limit::GrowthPercent(percent) => delta_ms > base_ms * percent / 100.0,
        }
    }

    fn new(kind: Subject, name: &str, limit: Limit, change: Change, cause: Option<Cause>) -> Self {
        let mut check = Self {
            kind,
            name: name.to_owned(),
            limit,
            passed: true,
            change,
            cause: None,
        };
        if check.is_over() && (matches!(limit, Limit::AtMostMs(_)) || !change.may_be_noise()) {
            (check.passed, check.cause) = (false, cause);
        }
        check
    }
}

pub(super) fn check(diff: &mut Diff, sides: Sides, budgets: &Budgets) -> Result<()> {
    let mut checks = Vec::new();
    if let Some(limit) = budgets.total {
        let cause = diff
            .causes
            .first()
            .filter(|_| diff.total.delta_ms > 0.0)
            .cloned();
        checks.push(Check::new(
            Subject::Total,
            "total",
            limit,
            diff.total,
            cause,
        ));
    }
    for (name, &limit) in &budgets.phases {
        let phase = Phase::ALL[position("phase", name, &Phase::ALL.map(Phase::name))?];
        ensure!(
            !diff.phases.is_empty(),
            "the phase `{name}` has a budget, but a side has no phases; compare builds that gprof recorded"
        );
        let time = |run: &Measured| run.phases.get(&phase).copied().unwrap_or(0.0);
        let change = sides.change(|run| diff.basis.corrected(run, time(run)));
        let mut owners = sides.changes(|run| &run.owners_by_phase);
        owners.retain(|((of, _), _)| *of == phase);
        let owners: Vec<_> = owners
            .into_iter()
            .map(|((_, owner), change)| (owner, change))
            .collect();
        let cause = cause::explain(sides, &owners, &change, &diff.findings)
            .into_iter()
            .next();
        checks.push(Check::new(
            Subject::Phase,
            name,
            limit,
            change,
            cause.filter(|_| change.delta_ms > 0.0),
        ));
    }
    for (name, &limit) in &budgets.owners {
        let owner = sides
            .all()
            .flat_map(|run| run.owners.keys())
            .find(|owner| owner.name == *name);
        let Some(owner) = owner else {
            diff.warnings.push(format!(
                "The owner {name} has a budget, but took no time on either side."
            ));
            continue;
        };
        let change = owner_change(sides, owner);
        let cause = Cause::new(sides, owner, change, &diff.findings);
        checks.push(Check::new(Subject::Owner, name, limit, change, Some(cause)));
    }
    for (id, &limit) in &budgets.findings {
        position("finding", id, IDS)?;
        let change = sides.change(|run| cost(run, |finding| finding.id == id));
        let worst = diff
            .findings
            .iter()
            .find(|one| one.id == id && one.change.new_ms > 0.0);
        let cause = worst.map(|finding| Cause {
            kind: finding.owner_kind,
            name: finding.owner.clone(),
            change: finding.change,
            location: finding.location.clone(),
            frame: None,
            finding: Some(finding.title.clone()),
            advice: Some(finding.advice.clone()),
        });
        checks.push(Check::new(Subject::Finding, id, limit, change, cause));
    }
    // A build that stopped early is quick, and must not pass or set the bar for that.
    for (side, runs) in [(&diff.base, sides.base), (&diff.new, sides.new)] {
        ensure!(
            checks.is_empty() || runs.iter().all(|run| !run.failed),
            "{} failed or was cancelled, so its time can't be held against a limit",
            side.name
        );
    }
    diff.gates = checks;
    Ok(())
}

fn owner_change(sides: Sides, owner: &Owner) -> Change {
    sides.change(|run| run.owners.get(owner).copied().unwrap_or(0.0))
}

/// A misspelt name would otherwise pass for ever.
fn position(what: &str, name: &str, known: &[&str]) -> Result<usize> {
    known
        .iter()
        .position(|other| *other == name)
        .ok_or_else(|| {
            let nearest = known
                .iter()
                .min_by_key(|other| strsim::damerau_levenshtein(name, other));
            anyhow!(
                "gprof.toml has a budget for the unknown {what} `{name}`; did you mean `{}`?",
                nearest.unwrap_or(&"")
            )
        })
}
