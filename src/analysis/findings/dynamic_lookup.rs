//! Properties or methods are looked up by name so often that the lookup is the cost.

use super::case::{Bar, Case, Words};
use crate::analysis::attribute::{Facts, Sign};
use crate::profile::StackId;

pub fn find(case: &mut Case) {
    let looks_up = |facts: Facts| {
        facts.inner.any(&[Sign::AllProperties, Sign::Dispatch]) && !facts.inner.has(Sign::WarmUp)
    };
    let running = case
        .open()
        .filter(|(_, moment, facts)| moment.running && facts.code != StackId::ROOT);
    // Whole loops are judged, since Gradle's dispatch is on most stacks of a Groovy script.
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
                "looks up properties or methods by name again and again",
                "Read the value into a local variable before the loop, use providers.gradleProperty, or move the code to a class with @CompileStatic.",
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
