//! Tests set up the same kind of thing again and again.

use crate::analysis::findings::prelude::*;
use crate::analysis::findings::test_costs::TestCost;
use crate::analysis::tests::set_up::{Bout, Kind};
use crate::model::naming::outer_class;
use crate::model::naming::simple_name;
use crate::model::sources::Declaration;
use std::collections::{BTreeMap, BTreeSet};

/// One time that something was set up, and for which class.
struct Start<'a> {
    run: usize,
    jvm: usize,
    bout: &'a Bout,
    class: &'a str,
    tests: u32,
}

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let mut alike = BTreeMap::<_, Vec<Start>>::new();
    for (run, jvms) in evidence.test_runs.iter().map(|run| &run.jvms).enumerate() {
        for (jvm, one) in jvms.iter().enumerate() {
            for bout in &one.bouts {
                let class = bout.class.map_or("", |at| &one.classes[at].info.name);
                let start = Start {
                    run,
                    tests: bout.class.map_or(1, |at| one.classes[at].info.tests),
                    jvm,
                    bout,
                    class,
                };
                // A slice of an application can't stand in for another slice.
                let (file, slice) = match bout.kind {
                    Kind::SpringContext => {
                        (None, context_kind(evidence, &start).map(|(name, _)| name))
                    }
                    Kind::BeforeEach => (bout.location.as_ref().map(|at| &at.path), None),
                    _ => (None, None),
                };
                alike
                    .entry((bout.kind, file, slice))
                    .or_default()
                    .push(start);
            }
        }
    }
    let claims = alike
        .into_iter()
        .filter_map(|((kind, _, slice), starts)| claim(evidence, kind, slice, starts));
    claims.collect()
}

/// Those in the source of the class that it was started for.
fn annotations<'a>(
    evidence: &Evidence<'a>,
    start: &Start,
) -> impl Iterator<Item = (&'a Construct, Location)> + use<'a> {
    let (sources, task) = (
        &evidence.all.recorded.sources,
        &evidence.test_runs[start.run].task.path,
    );
    let path = sources.file_of(outer_class(start.class), task);
    let file = path.and_then(|path| sources.files.get_key_value(path));
    file.into_iter().flat_map(|(path, file)| {
        (file.declarations.iter()).map(|Declaration(construct, line, _)| {
            (
                construct,
                Location {
                    path: path.clone(),
                    line: *line,
                },
            )
        })
    })
}

fn context_kind<'a>(evidence: &Evidence<'a>, start: &Start) -> Option<(&'a str, Location)> {
    annotations(evidence, start).find_map(|(construct, at)| match construct {
        Construct::ContextKind(name) => Some((&**name, at)),
        _ => None,
    })
}

fn claim<'a>(
    evidence: &Evidence<'a>,
    kind: Kind,
    slice: Option<&str>,
    mut starts: Vec<Start>,
) -> Option<Claim<'a>> {
    starts.sort_by_key(|start| start.bout.span);
    // Each JVM must do it once, and another line may start another service.
    let mut seen = BTreeSet::new();
    let again = starts.iter().filter(|start| {
        let line = (start.bout.location.as_ref())
            .filter(|_| matches!(kind, Kind::Container | Kind::Database));
        kind == Kind::BeforeEach || !seen.insert((start.run, start.jvm, line))
    });
    // No sample may fall between two runs of a method, so its class's tests count them.
    let spared_us = |start: &Start| match kind {
        Kind::BeforeEach => {
            start.bout.steady_us - start.bout.steady_us / i64::from(start.tests.max(1))
        }
        _ => start.bout.steady_us,
    };
    let again = Vec::from_iter(again);
    let annotated = Vec::from_iter(
        again
            .iter()
            .map(|start| slice.and_then(|_| context_kind(evidence, start))),
    );
    let costs = Vec::from_iter(again.iter().zip(&annotated).map(|(start, annotation)| {
        TestCost {
            run: start.run,
            is_sure: false,
            jvm: start.jvm,
            thread_us: spared_us(start),
            location: annotation
                .as_ref()
                .map(|(_, at)| at)
                .or(start.bout.location.as_ref()),
            stack: start.bout.stack,
        }
    }));
    let times = count(starts.len() as u64);
    let (title, advice) = match kind {
        Kind::SpringContext => (
            format!(
                "Spring starts {times} {}contexts",
                slice.map_or(String::new(), |name| format!("@{name} "))
            ),
            "Spring shares a context only between classes whose annotations and mocked beans are all the same. Give these one base class that has them all.",
        ),
        Kind::Container => (
            format!("Tests start a container {times} times"),
            "Start it once for the JVM, in a static field of a shared class, and clear its data between tests.",
        ),
        Kind::Database => (
            format!("Tests set up a database {times} times"),
            "Make the schema once, and roll each test back or empty its tables.",
        ),
        Kind::Robolectric => (
            format!("Robolectric sets up Android {times} times"),
            "Use one SDK level and one @Config, a plain Application in tests, and plain JUnit for classes that don't need Android.",
        ),
        Kind::Mocks => (
            "Tests spend long on generating mocks".into(),
            "Use real objects or small fakes for the classes that are simple to make, and mock interfaces rather than final classes.",
        ),
        Kind::BeforeEach => (
            "A costly method runs before each test".into(),
            "Make what the tests only read once for the class, in @BeforeAll or a static field.",
        ),
    };
    let classes = BTreeSet::from_iter(
        starts
            .iter()
            .map(|start| start.class)
            .filter(|class| !class.is_empty()),
    );
    let mut detail = format!(
        "That is for {}.",
        listed(classes.iter().map(|class| simple_name(class)))
    );
    let (differences, mut advice) = (
        differences(evidence, &starts, classes.len()),
        advice.to_owned(),
    );
    if kind == Kind::SpringContext && !differences.is_empty() {
        detail += &format!(" They are kept apart by {}.", differences.join(", "));
        if differences.iter().any(|name| name == "@DirtiesContext") {
            advice += " Reset what a test changes, instead of using @DirtiesContext.";
        }
    }
    Some(
        evidence
            .test_claim(&costs, title, &advice)?
            .with_detail(Some(detail))
            .at_most(),
    )
}

/// Which annotations keep these classes from sharing a context, as far as their own sources show.
fn differences(evidence: &Evidence, starts: &[Start], classes: usize) -> Vec<String> {
    let mut users = BTreeMap::<_, BTreeSet<_>>::new();
    for start in starts {
        for (construct, _) in annotations(evidence, start) {
            if let Construct::ContextVariation(name) = construct {
                users.entry(name).or_default().insert(start.class);
            }
        }
    }
    // With these each class can name something else; with the others, they differ by who has them.
    let varies =
        |name: &str| name.ends_with("Bean") || ["DirtiesContext", "Import"].contains(&name);
    users.retain(|name, users| users.len() < classes || varies(name));
    users.keys().map(|name| format!("@{name}")).collect()
}
