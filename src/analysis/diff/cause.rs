//! Which owners explain a change, and where in them it is.

use super::{Basis, Change, FindingChange, Sides};
use crate::analysis::attribute::{Location, Owner, OwnerKind};
use crate::analysis::measured::{CodeSite, Measured};
use crate::analysis::origin::JvmWork;
use serde::Serialize;
use std::collections::BTreeMap;

const MOST_CAUSES: usize = 3;
/// Two samples at the usual interval.
const SMALLEST_MS: f64 = 20.0;
/// A cause makes up at least this share of the change.
const SMALLEST_SHARE: f64 = 0.15;

#[derive(Clone, Serialize)]
pub struct Cause {
    pub kind: OwnerKind,
    pub name: String,
    #[serde(flatten)]
    pub change: Change,
    /// The line of the user's code that holds most of the change.
    pub location: Option<Location>,
    /// The method that holds most of the change.
    pub frame: Option<String>,
    /// The owner's finding that changed with it.
    pub finding: Option<String>,
    pub advice: Option<String>,
}

/// The owners that explain the `whole` change. Each sample has one owner, so causes never overlap.
pub fn explain(
    sides: Sides,
    basis: Basis,
    owners: &[(Owner, Change)],
    whole: &Change,
    findings: &[FindingChange],
) -> Vec<Cause> {
    let sign = whole.delta_ms.signum();
    let smallest = SMALLEST_MS.max(SMALLEST_SHARE * whole.delta_ms.abs());
    let explains = |(owner, change): &&(Owner, Change)| {
        whole.delta_ms.abs() >= SMALLEST_MS
            && change.delta_ms * sign >= smallest
            && !change.may_be_noise()
            && !runs_beside(owner)
            && on_critical_chain(sides, basis, owner).is_none_or(|time| time.delta_ms * sign > 0.0)
    };
    let causes = owners.iter().filter(explains).take(MOST_CAUSES);
    causes
        .map(|(owner, change)| Cause::new(sides, owner, *change, findings))
        .collect()
}

/// A task's wall time on the critical chain, which is all that it adds to the build's. `None` for
/// other owners, and where wall time is not what is compared.
pub fn on_critical_chain(sides: Sides, basis: Basis, owner: &Owner) -> Option<Change> {
    let time = |run: &Measured| run.critical.get(&owner.name).copied().unwrap_or(0.0);
    (owner.kind == OwnerKind::Task && basis != Basis::Sampled)
        .then(|| sides.change(|run| basis.corrected(run, time(run))))
}

/// Whether the build never waits for this owner. The JIT compiler's work, for one, varies widely
/// while a daemon warms up, but it runs on threads of its own.
pub fn runs_beside(owner: &Owner) -> bool {
    *owner == Owner::gprof()
        || owner.kind == OwnerKind::Jvm && JvmWork::Jit.label().contains(&owner.name)
}

impl Cause {
    pub fn new(sides: Sides, owner: &Owner, change: Change, findings: &[FindingChange]) -> Self {
        let site = site(sides, owner, &change);
        let goes_with_it = |finding: &&FindingChange| {
            finding.owners.contains(owner) && finding.change.delta_ms / change.delta_ms >= 0.5
        };
        let finding = findings.iter().find(goes_with_it);
        Self {
            kind: owner.kind,
            name: owner.name.clone(),
            change,
            location: (site.and_then(|(_, location)| location.cloned()))
                .or_else(|| finding?.location.clone()),
            frame: site.map(|(frame, _)| frame.to_owned()),
            finding: finding.map(|finding| finding.title.clone()),
            advice: (finding.filter(|_| change.delta_ms > 0.0))
                .map(|finding| finding.advice.clone()),
        }
    }
}

/// The method and line that changed most, if they hold half of the change.
///
/// An edit moves the lines below it, which then look new. So what grew is decided by method, and
/// only that growth is shared among the method's lines.
fn site<'a>(
    sides: Sides<'a>,
    owner: &Owner,
    change: &Change,
) -> Option<(&'a str, Option<&'a Location>)> {
    // A task that ran on one side alone has changed as a whole.
    let ran = |runs: &[Measured]| runs.iter().any(|run| !run.avoided.contains(&owner.name));
    if owner.kind == OwnerKind::Task && ran(sides.base) != ran(sides.new) {
        return None;
    }
    let sign = change.delta_ms.signum();
    let mut methods: BTreeMap<(&str, &str), BTreeMap<Option<&Location>, f64>> = BTreeMap::new();
    for (runs, sign) in [(sides.base, -sign), (sides.new, sign)] {
        let sites = runs.iter().flat_map(|run| &run.sites);
        for (
            CodeSite {
                code,
                leaf,
                location,
                ..
            },
            ms,
        ) in sites.filter(|(site, _)| site.owner == *owner)
        {
            let lines = methods.entry((code, leaf)).or_default();
            *lines.entry(location.as_ref()).or_default() += sign * ms / runs.len() as f64;
        }
    }
    let mut places: BTreeMap<_, f64> = BTreeMap::new();
    for ((code, leaf), lines) in methods {
        // Without code of the user's, it is only the place where a thread waits for other work.
        if code.is_empty() && leaf.ends_with("Unsafe.park") {
            continue;
        }
        let growth: f64 = lines.values().sum();
        let gains: f64 = lines.values().map(|ms| ms.max(0.0)).sum();
        for (location, ms) in lines.into_iter().filter(|(_, ms)| *ms > 0.0) {
            let frame = if code.is_empty() { leaf } else { code };
            *places.entry((frame, location)).or_default() += growth * ms / gains;
        }
    }
    let (place, ms) = places.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    (ms >= change.delta_ms.abs() / 2.0).then_some(place)
}
