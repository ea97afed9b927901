//! Properties are looked up by name so often that the lookup is the cost.

use crate::analysis::findings::prelude::*;

const THRESHOLD: Threshold = Threshold {
    steady_ms: 300,
    ..Threshold::FAULT
};

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    // Whole loops are judged, since any Groovy script looks up some properties. Calls are left out:
    // Gradle dispatches most of a script's, and no local variable would spare that.
    let mut loops = by_loop(
        evidence
            .events_where(|event| event.running && event.has_code())
            .map(suspect),
    );
    loops.retain(|group| {
        let lookups = [AllProperties, PropertyLookup, GradleProperty];
        group.warm_percent(|event| lookups.into_iter().any(|one| event.calls(one))) > 50
    });
    let claim = |group: Group<'a>| {
        match group.percent(|event| event.calls(AllProperties)) >= 30 {
        true => group.claim_that_it(
            "builds the map of all project properties again and again",
            "`properties` copies every property on each call. Ask for one with providers.gradleProperty or findProperty, outside the loop.",
        ),
        false => group.claim_that_it(
            "looks up properties by name again and again",
            "Each read searches the project, its extensions and its parents. Keep the value in a local variable, outside the loop.",
        ),
    }
    };
    evidence
        .costly(loops, THRESHOLD)
        .into_iter()
        .map(claim)
        .collect()
}
