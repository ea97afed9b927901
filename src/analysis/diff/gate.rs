//! Holds a comparison against its budgets.

use super::{Basis, Cause, Change, Diff, FindingChange, Named, Sides, cause, cost, owner_change};
use crate::analysis::attribute::{Owner, Phase};
use crate::analysis::findings::{self, Finding};
use crate::analysis::measured::Measured;
use crate::analysis::words::{meant, nearest};
use crate::config::budget::{Budgets, Limit};
use anyhow::{Error, Result, anyhow, ensure};
use serde::Serialize;
use serde::ser::SerializeMap;
use std::str::FromStr;
use strum::VariantNames;

const WITHOUT: &str = "to compare anyway, give --no-budgets and no limit";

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
    /// For the build or a phase, whether its time is by the clock or corrected.
    pub basis: Option<Basis>,
    /// Set when the check failed: the largest owner for a ceiling, else the one that grew most.
    pub cause: Option<Cause>,
    /// Where no owner explains the total's growth, the phase that grew most.
    pub phase: Option<Named<Phase>>,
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
            basis: None,
            cause: None,
            phase: None,
        };
        let is_excused = !limit.is_ceiling() && change.is_tested() && change.may_be_noise();
        if check.is_over() && !is_excused {
            (check.passed, check.cause) = (false, cause);
        }
        check
    }
}

pub(super) fn check(diff: &mut Diff, sides: Sides, budgets: &Budgets) -> Result<()> {
    let mut checks = Vec::from_iter(budgets.total.map(|limit| total(diff, sides, limit)));
    for (name, &limit) in &budgets.phases {
        checks.push(phase(diff, sides, name, limit)?);
    }
    for (name, &limit) in &budgets.owners {
        match owner(diff, sides, name, limit) {
            Ok(check) => checks.push(check),
            Err(warning) => diff.warnings.push(warning),
        }
    }
    for (id, &limit) in &budgets.findings {
        checks.push(finding(diff, sides, id, limit)?);
    }
    let by_owner = !(budgets.owners.is_empty() && budgets.findings.is_empty());
    let by_part = by_owner || !budgets.phases.is_empty();
    for (side, runs) in [(&diff.base, sides.base), (&diff.new, sides.new)] {
        let name = &side.name;
        let damage: String = (runs.iter().flat_map(|run| &run.damage))
            .map(|why| format!("\n  {why}"))
            .collect();
        // Lost samples look like time saved.
        ensure!(
            damage.is_empty() || budgets.total.is_none() && !by_part,
            "{name} is incomplete, so it can't be held against a limit:{damage}\n\
             Restore its files, or delete them and record it again; {WITHOUT}"
        );
        // A build that stopped early is quick, and must neither pass nor serve as a baseline.
        ensure!(
            checks.is_empty() || runs.iter().all(|run| !run.failed),
            "{name} failed or was cancelled, so its time can't be held against a limit; {WITHOUT}"
        );
        ensure!(
            (runs.iter())
                .all(|run| (run.has_timeline() || !by_part) && !(run.lacks_samples && by_owner)),
            "{name} lacks its timeline or its samples, which the budgets of phases, owners and findings need; {WITHOUT}"
        );
    }
    let runs = |side: &[Measured]| {
        Vec::from_iter(
            side.iter()
                .map(|run| (run.builds.clone(), run.wall_ms, run.sampled_ms())),
        )
    };
    ensure!(
        checks.iter().all(|check| check.limit.is_ceiling())
            || diff.base.name == diff.new.name
            || diff.base.builds.is_empty()
            || runs(sides.base) != runs(sides.new),
        "{} and {} are the same recordings, so no limit on growth could fail; name the new build by its number or label",
        diff.base.name,
        diff.new.name
    );
    diff.gates = checks;
    Ok(())
}

/// A ceiling is checked against wall time, with no correction for a busy machine.
fn basis(diff: &Diff, limit: Limit) -> Basis {
    match diff.basis {
        Basis::Uncrowded | Basis::Paced if limit.is_ceiling() => Basis::Wall,
        basis => basis,
    }
}

fn total(diff: &Diff, sides: Sides, limit: Limit) -> Check {
    let basis = basis(diff, limit);
    let change = sides.change(|run| basis.total(run));
    let cause = match limit.is_ceiling() {
        true => largest(diff, sides, sides.changes(|run| &run.owners)),
        false => diff
            .causes
            .first()
            .filter(|cause| cause.change.delta_ms > 0.0)
            .cloned(),
    };
    let mut check = Check::new(Subject::Total, "total", limit, change, cause);
    check.basis = Some(basis);
    let grown = diff.phases.iter().find(|phase| phase.change.delta_ms > 0.0);
    check.phase = grown
        .filter(|_| !check.passed && check.cause.is_none())
        .cloned();
    check
}

fn phase(diff: &Diff, sides: Sides, name: &str, limit: Limit) -> Result<Check> {
    let phase = Phase::from_str(known("phase", name, Phase::VARIANTS)?).map_err(Error::msg)?;
    let basis = basis(diff, limit);
    let time = |run: &Measured| run.phases.get(&phase).copied().unwrap_or(0.0);
    let change = sides.change(|run| basis.corrected(run, time(run)));
    let owners: Vec<_> = (sides.changes(|run| &run.owners_by_phase).into_iter())
        .filter_map(|((of, owner), change)| (of == phase).then_some((owner, change)))
        .collect();
    let cause = match limit.is_ceiling() {
        true => largest(diff, sides, owners),
        false => (cause::explain(sides, basis, &owners, &change, &diff.findings).into_iter())
            .find(|_| change.delta_ms > 0.0),
    };
    let mut check = Check::new(Subject::Phase, phase.name(), limit, change, cause);
    check.basis = Some(basis);
    Ok(check)
}

/// The error is only a warning, because a task that is up to date or not in this build has no time.
fn owner(diff: &Diff, sides: Sides, name: &str, limit: Limit) -> Result<Check, String> {
    let owners = || sides.all().flat_map(|run| run.owners.keys());
    let Some(owner) = owners().find(|owner| owner.name == name) else {
        let near = meant(name, owners().map(|owner| &*owner.name));
        let hint = near.map_or(String::new(), |near| format!(" Did you mean {near}?"));
        return Err(format!(
            "The owner {name} has a budget, but took no time on either side.{hint}"
        ));
    };
    let change = owner_change(sides, owner);
    let cause = Cause::new(sides, owner, change, &diff.findings);
    Ok(Check::new(Subject::Owner, name, limit, change, Some(cause)))
}

fn finding(diff: &Diff, sides: Sides, id: &str, limit: Limit) -> Result<Check> {
    let id = known("finding", id, &findings::ids())?;
    let (counted, borderline): (Vec<_>, Vec<_>) = (diff.findings.iter())
        .filter(|one| one.id == id)
        .partition(|one| limit.is_ceiling() || !one.borderline);
    let counts = |finding: &Finding| {
        finding.id == id
            && borderline
                .iter()
                .all(|one| one.owners.is_disjoint(&finding.owners))
    };
    let change = sides.change(|run| cost(run, counts));
    let size = |one: &FindingChange| match limit.is_ceiling() {
        true => one.change.new_ms,
        false => one.change.delta_ms,
    };
    let worst = counted
        .into_iter()
        .max_by(|a, b| size(a).total_cmp(&size(b)));
    let cause = worst.map(|finding| Cause {
        kind: finding.owner_kind,
        name: finding.owner.clone(),
        change: finding.change,
        location: finding.location.clone(),
        frame: None,
        finding: Some(finding.title.clone()),
        advice: Some(finding.advice.clone()),
    });
    Ok(Check::new(Subject::Finding, id, limit, change, cause))
}

/// The owner to name for a broken ceiling. It is the largest one, since none need have grown.
fn largest(diff: &Diff, sides: Sides, owners: Vec<(Owner, Change)>) -> Option<Cause> {
    let owners = owners
        .into_iter()
        .filter(|(owner, _)| !cause::runs_beside(owner))
        .filter(|(owner, _)| {
            cause::on_critical_chain(sides, diff.basis, owner).is_none_or(|time| time.new_ms > 0.0)
        });
    let (owner, change) = owners.max_by(|a, b| a.1.new_ms.total_cmp(&b.1.new_ms))?;
    Some(Cause::new(sides, &owner, change, &diff.findings))
}

/// Finds a name among the known ones. A misspelt name is an error, or its budget would always pass.
fn known(what: &str, name: &str, all: &[&'static str]) -> Result<&'static str> {
    let found = all.iter().find(|other| other.eq_ignore_ascii_case(name));
    found.copied().ok_or_else(|| {
        let (_, nearest) = nearest(name, all.iter().copied()).unwrap_or_default();
        anyhow!(
            "gprof.toml has a budget for the unknown {what} `{name}`; did you mean `{nearest}`?"
        )
    })
}
