//! The configuration cache refuses something. That costs this build no time, but keeps later ones from the cache.

use crate::analysis::findings::prelude::*;
use crate::analysis::why::Problems;

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let claim = |problems: &Problems| {
        let group = Group::new(problems.owner.clone(), [])
            .pointed_at(evidence.all, problems.location.clone());
        (group.claim(&problems.title, &problems.advice)).with_detail(problems.detail.clone())
    };
    (evidence.why.configuration_cache.problems.iter().map(claim)).collect()
}
