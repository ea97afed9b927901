//! The build waits for a repository, another server or a host name.

use super::case::{Bar, Case, Words};
use crate::analysis::attribute::{Facts, Sign};
use crate::profile::StackId;
use crate::profile::timeline::OperationKind;
use std::collections::BTreeSet;

pub fn find(case: &mut Case) {
    // The Kotlin daemon is called over a socket too.
    let is_network = |facts: Facts| {
        facts.inner.any(&[Sign::Network, Sign::HostName]) && !facts.all.has(Sign::Rmi)
    };
    let waits = case
        .open()
        .filter(|(_, moment, facts)| moment.wait_us > 0 && is_network(*facts));
    let (own, gradles): (Vec<_>, Vec<_>) = waits.partition(|(_, _, facts)| {
        facts.code != StackId::ROOT && !facts.inner.has(Sign::Repository)
    });
    let mut groups = case.by_place(own.iter().map(|(at, moment, _)| (*at, moment.stack)));
    groups.push(case.as_one(gradles.iter().map(|(at, ..)| *at).collect()));
    for mut group in groups {
        if !case.stands_out(&group, Bar::FAULT) {
            continue;
        }
        let is_mostly = |sign| case.percent(&group, |_, facts| facts.all.has(sign)) > 50;
        let downloads = group
            .moments
            .iter()
            .filter_map(|&at| case.enclosing(&case.all.moments[at], OperationKind::Download));
        let files: BTreeSet<_> = downloads
            .map(|one| one.name.as_str())
            .filter(|name| !name.is_empty())
            .collect();
        let detail = files.first().map(|first| match files.len() {
            1 => format!("It asked for {first}."),
            count => format!("It asked for {first} and {} more.", count - 1),
        });
        let lists_versions =
            is_mostly(Sign::DynamicVersion) || files.contains("maven-metadata.xml");
        let (title, advice, pattern) = if is_mostly(Sign::HostName) {
            (
                "Looking up a host name is slow".into(),
                "Add the name to /etc/hosts or repair the DNS settings; for the machine's own name, map it to 127.0.0.1.",
                None,
            )
        } else if lists_versions {
            (
                "Dynamic or changing versions make Gradle ask repositories again".into(),
                "Pin the versions or lock them with dependencyLocking, and don't set cacheDynamicVersionsFor or cacheChangingModulesFor to 0.",
                Some(r#"["'][\w.-]+:[\w.-]+:([\w.]*\+|latest\.\w+|[\[(].*|[\w.]+-SNAPSHOT)["']"#),
            )
        } else if is_mostly(Sign::Repository) {
            (
                "Gradle waits for a repository or a remote cache".into(),
                "If the next build does so too, put the repository that has most modules first, give the others a content filter, or use a nearer mirror.",
                Some(
                    r#"\b(url|setUrl)\b\s*[=('"\w]|\bmaven\s*\(\s*["u]|\b(mavenCentral|google|gradlePluginPortal)\s*\("#,
                ),
            )
        } else {
            (
                format!("{} waits for the network", group.who()),
                "Fetch it in a task that keeps the answer as its output, so that only builds that need it ask, and only once.",
                None,
            )
        };
        let place = pattern.and_then(|pattern| case.only_line(pattern));
        case.point_at(&mut group, place);
        let advice = format!("{advice}{}", group.if_foreign());
        case.report(
            "network-wait",
            group,
            Words {
                title,
                detail,
                advice,
            },
        );
    }
}
