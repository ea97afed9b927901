//! The build waits for a repository, a remote cache, another server or a host name.

use super::case::{Bar, Case, Words};
use super::group::Group;
use crate::analysis::attribute::{Facts, Location, Moment, Owner, Sign};
use crate::profile::StackId;
use crate::profile::timeline::OperationKind;
use std::collections::{BTreeMap, BTreeSet};

const DYNAMIC_VERSION: &str =
    r#"["'][\w.-]+:[\w.-]+:([\w.]*\+|latest\.\w+|[\[(].*|[\w.]+-SNAPSHOT)["']"#;
const REPOSITORY: &str = r#"\b(url|setUrl)\b\s*[=('"\w]|\bmaven\s*\(\s*["u]|\b(mavenCentral|google|gradlePluginPortal)\s*\("#;

/// Why a thread is on the network. Each has a finding of its own, since the fixes differ.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    RemoteCache,
    Toolchain,
    Publishing,
    Dependencies,
    /// A script or a text that Gradle fetches by its address.
    Text,
    Other,
}

impl Purpose {
    fn of(facts: Facts) -> Self {
        // All of Gradle's traffic goes through the classes that talk to repositories.
        let signs = [
            (Sign::RemoteCache, Self::RemoteCache),
            (Sign::Toolchain, Self::Toolchain),
            (Sign::RemoteText, Self::Text),
            (Sign::Resolve, Self::Dependencies),
            (Sign::Publish, Self::Publishing),
        ];
        let is_gradles = facts.inner.has(Sign::Repository);
        let fits = |&(sign, purpose): &(Sign, Self)| {
            facts.all.has(sign) && (is_gradles || purpose != Self::Dependencies)
        };
        match signs.into_iter().find(fits) {
            Some((_, purpose)) => purpose,
            None if is_gradles => Self::Dependencies,
            None => Self::Other,
        }
    }
}

pub fn find(case: &mut Case) {
    // The Kotlin daemon is called over a socket too.
    let is_network = |facts: Facts| {
        facts.inner.any(&[Sign::Network, Sign::HostName]) && !facts.all.has(Sign::Rmi)
    };
    let mut waits: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (at, moment, facts) in case.open() {
        if moment.wait_us > 0 && is_network(facts) {
            let purpose = Purpose::of(facts);
            let has_place = purpose >= Purpose::Text && facts.code != StackId::ROOT;
            waits.entry((purpose, has_place)).or_default().push(at);
        }
    }
    for ((purpose, has_place), moments) in waits {
        let groups = match (purpose, has_place) {
            (_, true) => case.by_place(moments.iter().map(|&at| (at, case.all.moments[at].stack))),
            // No one task is to blame for the cache that all of them ask.
            (Purpose::RemoteCache, _) => vec![Group::new(Owner::gradle(), moments)],
            _ => vec![case.as_one(moments)],
        };
        for mut group in groups {
            if !case.stands_out(&group, Bar::FAULT) {
                continue;
            }
            // Unpacking the JDK goes with fetching it.
            if purpose == Purpose::Toolchain {
                let installing =
                    (case.open()).filter(|(_, _, facts)| facts.all.has(Sign::Toolchain));
                group.moments = installing.map(|(at, ..)| at).collect();
            }
            report(case, purpose, group);
        }
    }
}

fn report(case: &mut Case, purpose: Purpose, mut group: Group) {
    let file = |moment: &Moment| {
        let download = case.enclosing(moment, OperationKind::Download)?;
        Some(download.name.as_str()).filter(|name| !name.is_empty())
    };
    let files: BTreeSet<_> = (group.moments.iter())
        .filter_map(|&at| file(&case.all.moments[at]))
        .collect();
    let detail = files.first().map(|first| match files.len() {
        1 => format!("It asked for {first}."),
        count => format!("It asked for {first} and {} more.", count - 1),
    });
    // A changing module's list of versions is followed by requests for its files.
    let lists_versions = case.percent(&group, |moment, facts| {
        facts.all.has(Sign::DynamicVersion) || file(moment) == Some("maven-metadata.xml")
    }) >= 25;
    let (title, advice, place) = match purpose {
        _ if case.percent(&group, |_, facts| facts.all.has(Sign::HostName)) > 50 => (
            "Looking up a host name is slow".into(),
            "Add the name to /etc/hosts or repair the DNS settings; for the machine's own name, map it to 127.0.0.1.",
            None,
        ),
        Purpose::RemoteCache => (
            "Gradle waits for the remote build cache".into(),
            "Use a nearer cache node, push only from CI, and give tasks that run faster than they load outputs.cacheIf { false }.",
            case.only_line(r"\bremote\s*[(<]"),
        ),
        Purpose::Toolchain => (
            "Gradle downloads a JDK for a toolchain".into(),
            "Install that JDK on the machine or in the CI image, or keep the Gradle user home's jdks folder between builds.",
            case.only_line(r"\bJavaLanguageVersion\s*\.\s*of\b|\bjvmToolchain\s*\("),
        ),
        Purpose::Publishing => (
            "Publishing waits for the server that it uploads to".into(),
            "Publish only from the builds that release, upload fewer files, or use a nearer server.",
            None,
        ),
        Purpose::Dependencies if lists_versions => (
            "Dynamic or changing versions make Gradle ask repositories again".into(),
            "Pin the versions or lock them with dependencyLocking, and don't set cacheDynamicVersionsFor or cacheChangingModulesFor to 0.",
            case.only_line(DYNAMIC_VERSION),
        ),
        Purpose::Dependencies => (
            "Gradle waits for a repository".into(),
            "If the next build does so too, put the repository that has most modules first, give the others a content filter, or use a nearer mirror.",
            only_repository(case),
        ),
        Purpose::Text => (
            format!("{} fetches a script or a text by its address", group.who()),
            "Gradle asks the server in each build whether it has changed. Keep a copy in the project, or publish a script as a plugin with a version.",
            None,
        ),
        Purpose::Other if case.percent(&group, |moment, _| case.in_task(moment)) > 50 => (
            format!("{} waits for the network", group.who()),
            "Ask less often or ask a nearer server. If the answer rarely changes, keep it as the task's output.",
            None,
        ),
        Purpose::Other => (
            format!("{} waits for the network", group.who()),
            "Fetch it in a task that keeps the answer as its output, so that only builds that need it ask, and only once.",
            None,
        ),
    };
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

/// A build cache, a POM and a place to publish to have a `url` too.
fn only_repository(case: &Case) -> Option<Location> {
    case.only_line(REPOSITORY).filter(|place| {
        case.is_in_block(place, r"\b(repositories|getRepositories)\b")
            && !case.is_in_block(place, r"\bpublishing\b")
    })
}
