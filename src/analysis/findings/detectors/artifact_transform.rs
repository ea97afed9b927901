//! One kind of artifact transform takes long.

use crate::analysis::findings::prelude::*;
use std::collections::BTreeMap;

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let mut by_class: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for event in evidence.events() {
        if let Some(transform) = event
            .enclosing(Operation::transform)
            .filter(|transform| !transform.is_gradles())
        {
            by_class.entry(&transform.name).or_default().push(event);
        }
    }
    let claim = |(class, events): (&String, Vec<EventRef<'a>>)| {
        let mut group = Group::new(Owner::new(OwnerKind::Transform, class), events);
        evidence.stands_out(&group, Threshold::WORK).then_some(())?;
        group.location = group.hottest_line();
        let runs = evidence
            .all
            .operations(Operation::transform)
            .filter(|(.., one)| one.name == *class)
            .count();
        let claim = group.claim_that_it(
            &format!("runs on {}", plural(runs, "artifact")),
            "Its results are kept in the Gradle user home, so keep that between builds, in CI too. If it runs in every build, its inputs change: make it cheaper, and mark it @CacheableTransform.",
        );
        Some(claim)
    };
    by_class.into_iter().filter_map(claim).collect()
}
