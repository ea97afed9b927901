//! What runs inside the compilers: each plugin, checker and processor, by its jar.

use super::attribute::spans::{self, millis};
use super::attribute::{Attribution, EventRef};
use crate::model::StackId;
use crate::model::timeline::CompilerJar;
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const COMPILERS: [&str; 2] = ["com/sun/tools/javac/", "org/jetbrains/kotlin/cli/"];

#[derive(Clone, Debug, Serialize)]
pub struct CompilerPlugin {
    pub jar: String,
    /// What compilations did at once counts once.
    pub wall_ms: u64,
    pub tasks: usize,
    /// Its samples, as indexes into `Attribution::events`.
    #[serde(skip)]
    pub events: Vec<usize>,
}

/// By falling time.
pub fn all(all: &Attribution) -> Vec<CompilerPlugin> {
    let mut jars = Vec::from_iter(
        all.recorded
            .processes
            .iter()
            .flat_map(|one| &one.timeline.compiler_jars),
    );
    if jars.is_empty() {
        return Vec::new();
    }
    // Jars can share a package, and the one that declares a plugin comes last and keeps it.
    jars.sort_by_key(|jar| jar.declares_plugin);
    let packages = jars.iter().flat_map(|&jar| {
        jar.packages
            .iter()
            .map(move |package| (package.replace('.', "/"), jar))
    });
    let by_package = HashMap::from_iter(packages);
    let by_stack =
        Vec::from_iter((0..all.views.len()).map(|process| jars_at_work(all, process, &by_package)));
    let mut by_jar: BTreeMap<&str, Vec<EventRef>> = BTreeMap::new();
    for event in all
        .event_refs()
        .filter(|event| event.running && event.task.is_some())
    {
        if let Some(jar) = by_stack[event.process][event.stack.index()] {
            by_jar.entry(&jar.file).or_default().push(event);
        }
    }
    let total = |(jar, events): (&str, Vec<EventRef>)| CompilerPlugin {
        jar: jar.into(),
        wall_ms: millis(spans::covered(
            events.iter().flat_map(|event| event.wall_spans()),
        )),
        tasks: HashSet::from_iter(events.iter().map(|event| event.task)).len(),
        events: events.iter().map(|event| event.index).collect(),
    };
    let mut totals = Vec::from_iter(by_jar.into_iter().map(total));
    totals.sort_by_key(|one| Reverse(one.wall_ms));
    totals
}

/// For each stack, the jar that a compiler called. One that declares a plugin takes over from its
/// host, as a checker does from Error Prone; a library that either calls does not.
fn jars_at_work<'a>(
    all: &Attribution,
    process: usize,
    by_package: &HashMap<String, &'a CompilerJar>,
) -> Vec<Option<&'a CompilerJar>> {
    let profile = &all.views[process].process.profile;
    let mut states: Vec<(bool, Option<&CompilerJar>)> = vec![(false, None); profile.stacks.count()];
    for (stack, node) in profile
        .stacks
        .iter()
        .filter(|(stack, _)| *stack != StackId::ROOT)
    {
        let class = &profile.frames[profile.frames.method_of(node.frame).class];
        let (in_compiler, host) = states[node.parent.index()];
        let package = class.rsplit_once('/').filter(|_| in_compiler);
        let own = package.and_then(|(package, _)| by_package.get(package).copied());
        let is_compiler = COMPILERS.iter().any(|start| class.starts_with(start));
        // Kotlin's compiler uses the same libraries as its plugins.
        let is_called =
            |jar: &&CompilerJar| jar.declares_plugin || host.is_none() && !class.contains("kotlin");
        states[stack.index()] = (in_compiler || is_compiler, own.filter(is_called).or(host));
    }
    states.into_iter().map(|(_, jar)| jar).collect()
}
