//! The build waits for a repository, a remote cache, another server or a host name.

use crate::analysis::dependencies::{RepositoryTotal, repositories};
use crate::analysis::findings::prelude::*;
use crate::model::timeline::Flag;
use std::collections::{BTreeMap, BTreeSet};

/// Fewer say little of a repository.
const LEAST_MISSES: u64 = 3;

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
    /// All of Gradle's traffic goes through the classes that talk to repositories.
    fn of(event: EventRef) -> Self {
        let is_gradles = event.calls(Repository);
        match () {
            _ if event.shows(RemoteCache) => Self::RemoteCache,
            _ if event.shows(Toolchain) => Self::Toolchain,
            _ if event.shows(RemoteText) => Self::Text,
            _ if event.shows(Publish) && !(is_gradles && event.shows(Resolve)) => Self::Publishing,
            _ if is_gradles => Self::Dependencies,
            _ => Self::Other,
        }
    }
}

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let mut waits: BTreeMap<_, Vec<_>> = BTreeMap::new();
    // The Kotlin daemon is called over a socket too.
    for event in evidence.events_where(|event| {
        event.wait_us > 0 && event.info().inner.any(&[Network, HostName]) && !event.shows(Rmi)
    }) {
        let purpose = Purpose::of(event);
        waits
            .entry((purpose, purpose >= Purpose::Text && event.has_code()))
            .or_default()
            .push(event);
    }
    let mut claims = Vec::new();
    for ((purpose, has_place), events) in waits {
        let groups = match purpose {
            _ if has_place => by_place(events.into_iter().map(suspect)),
            // No one task is to blame for the cache that all of them ask.
            Purpose::RemoteCache => vec![Group::new(Owner::gradle(), events)],
            _ => vec![Group::of_all(events)],
        };
        let costly = groups
            .into_iter()
            .filter(|group| evidence.stands_out(group, Threshold::FAULT));
        claims.extend(costly.map(|group| claim(evidence, purpose, group)));
    }
    claims
}

/// Gradle asks repositories in their order, so each miss of an early one delays a module.
pub fn misses<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    // Gradle remembers a miss, unless it is told to forget.
    if is_refreshing(evidence) {
        return Vec::new();
    }
    let claim = |repository: RepositoryTotal| {
        let (requests, misses) = (repository.requests, repository.misses);
        let name = repository
            .name
            .filter(|_| misses >= LEAST_MISSES && misses * 2 > requests)?;
        let missed: BTreeSet<_> = repository.missed.into_iter().collect();
        let is_miss = |event: EventRef| {
            event
                .operation
                .is_some_and(|at| missed.contains(&(event.process, at)))
        };
        let group = Group::new(Owner::gradle(), evidence.events_where(is_miss));
        evidence
            .stands_out(&group, Threshold::FAULT)
            .then_some(())?;
        let declared = evidence
            .declarations
            .all(&Construct::Literal(name.clone()))
            .into_iter();
        let place = declared
            .map(|block| block.start)
            .find(|place| evidence.declarations.is_in(&Construct::Repositories, place));
        let has = if misses == requests {
            "none".to_owned()
        } else {
            format!("only {}", count(requests - misses))
        };
        let each_ms = missed
            .iter()
            .map(|&one| evidence.all.operation(one).wall_ms())
            .sum::<u64>()
            / misses;
        let claim = group.pointed_at(evidence.all, place).claim(
            format!("Repository {name} has {has} of the {} files that it is asked for", count(requests)),
            "Declare it after the repository that has most modules, or give it a content filter for the few that it has.",
        );
        Some(claim.with_detail(Some(format!(
            "It takes about {} to say so for each.",
            time(each_ms)
        ))))
    };
    repositories(evidence.all)
        .into_iter()
        .filter_map(claim)
        .collect()
}

fn is_refreshing(evidence: &Evidence) -> bool {
    evidence.all.recorded.processes[0]
        .timeline
        .has_flag(Flag::RefreshDependencies)
}

fn file<'a>(event: EventRef<'a>) -> Option<&'a str> {
    Some(event.enclosing(Operation::download)?.file.as_str()).filter(|name| !name.is_empty())
}

fn claim<'a>(evidence: &Evidence<'a>, purpose: Purpose, mut group: Group<'a>) -> Claim<'a> {
    // Unpacking the JDK goes with fetching it.
    if purpose == Purpose::Toolchain {
        group.events = evidence
            .events_where(|event| event.shows(Toolchain))
            .collect();
    }
    let files: BTreeSet<_> = group.events.iter().copied().filter_map(file).collect();
    let detail = files.first().map(|first| match files.len() {
        1 => format!("It asked for {first}."),
        count => format!("It asked for {first} and {} more.", count - 1),
    });
    // A changing module's list of versions is followed by requests for its files.
    let lists_versions = group
        .percent(|event| event.shows(DynamicVersion) || file(event) == Some("maven-metadata.xml"))
        >= 25;
    let at = |group: Group<'a>, construct| {
        group.pointed_at(evidence.all, evidence.declarations.only(&construct))
    };
    let claim = match purpose {
        _ if group.is_mostly(|event| event.shows(HostName)) => group.claim(
            "Looking up a host name is slow",
            "Add the name to /etc/hosts or repair the DNS settings; for the machine's own name, map it to 127.0.0.1.",
        ),
        Purpose::RemoteCache => at(group, Construct::RemoteCache).claim(
            "Gradle waits for the remote build cache",
            "Use a nearer cache node, push only from CI, and give tasks that run faster than they load outputs.cacheIf { false }.",
        ),
        Purpose::Toolchain => at(group, Construct::Toolchain).claim(
            "Gradle downloads a JDK for a toolchain",
            "Install that JDK on the machine or in the CI image, or keep the Gradle user home's jdks folder between builds.",
        ),
        Purpose::Publishing => group.claim(
            "Publishing waits for the server that it uploads to",
            "Publish only from the builds that release, upload fewer files, or use a nearer server.",
        ),
        Purpose::Dependencies if is_refreshing(evidence) => Group::new(Owner::gradle(), group.events).claim(
            "--refresh-dependencies makes Gradle ask the repositories about every dependency",
            "Leave the flag out. For fresh snapshots alone, set resolutionStrategy.cacheChangingModulesFor(0, \"seconds\").",
        ),
        Purpose::Dependencies if lists_versions => at(group, Construct::DynamicVersion).claim(
            "Dynamic or changing versions make Gradle ask repositories again",
            "Pin the versions or lock them with dependencyLocking, and don't set cacheDynamicVersionsFor or cacheChangingModulesFor to 0.",
        ),
        Purpose::Dependencies if evidence.all.recorded.earlier.is_empty() => group.pointed_at(evidence.all, only_repository(evidence)).claim(
            "Gradle waits for a repository",
            "A first download is a one-off, as long as the Gradle user home is kept. If the next build waits too, use a nearer mirror, or keep that home's caches in CI.",
        ).one_off(),
        Purpose::Dependencies => group.pointed_at(evidence.all, only_repository(evidence)).claim(
            "Gradle waits for a repository",
            "If the next build does so too, put the repository that has most modules first, give the others a content filter, or use a nearer mirror.",
        ),
        Purpose::Text => group.claim_that_it(
            "fetches a script or a text by its address",
            "Gradle asks the server in each build whether it has changed. Keep a copy in the project, or publish a script as a plugin with a version.",
        ),
        Purpose::Other if group.is_mostly(EventRef::in_task) => group.claim_that_it(
            "waits for the network",
            "Ask less often or ask a nearer server. If the answer rarely changes, keep it as the task's output.",
        ),
        Purpose::Other => group.claim_that_it(
            "waits for the network",
            "Fetch it in a task that keeps the answer as its output, so that only builds that need it ask, and only once.",
        ),
    };
    claim.with_detail(detail)
}

/// A build cache, a POM and a place to publish to have a `url` too.
fn only_repository(evidence: &Evidence) -> Option<Location> {
    let declarations = evidence.declarations;
    declarations.only(&Construct::Repository).filter(|place| {
        declarations.is_in(&Construct::Repositories, place)
            && !declarations.is_in(&Construct::Publishing, place)
    })
}
