//! Properties are looked up by name so often that the lookup is the cost.

use super::case::{Bar, Case, Words};
use crate::analysis::attribute::{Facts, Sign};
use crate::profile::StackId;

pub fn find(case: &mut Case) {
    let looks_up = |facts: Facts| {
        facts
            .inner
            .any(&[Sign::AllProperties, Sign::PropertyLookup])
            && !facts.inner.has(Sign::WarmUp)
    };
    let running = case
        .open()
        .filter(|(_, moment, facts)| moment.running && facts.code != StackId::ROOT);
    // Whole loops are judged, since any Groovy script looks up some properties. Calls are left out:
    // Gradle dispatches most of a script's, and no local variable would spare that.
    for group in case.by_work(running.map(|(at, moment, _)| (at, moment.stack))) {
        let warm = case.percent(&group, |_, facts| !facts.inner.has(Sign::WarmUp));
        if case.percent(&group, |_, facts| looks_up(facts)) * 2 <= warm
            || !case.stands_out(
                &group,
                Bar {
                    solid_ms: 300,
                    ..Bar::FAULT
                },
            )
        {
            continue;
        }
        let (title, advice) = match case
            .percent(&group, |_, facts| facts.inner.has(Sign::AllProperties))
            >= 30
        {
            true => (
                "builds the map of all project properties again and again",
                "`properties` copies every property on each call. Ask for one with providers.gradleProperty or findProperty, outside the loop.",
            ),
            false => (
                "looks up properties by name again and again",
                "Each read searches the project, its extensions and its parents. Keep the value in a local variable, outside the loop.",
            ),
        };
        let words = Words {
            title: format!("{} {title}", group.who()),
            detail: None,
            advice: format!("{advice}{}", group.if_foreign()),
        };
        case.report("dynamic-lookup", group, words);
    }
}
