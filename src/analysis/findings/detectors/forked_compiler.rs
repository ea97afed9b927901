//! Compilations start a `javac` of their own, which is cold each time.

use crate::analysis::attribute::operations::span;
use crate::analysis::findings::prelude::*;
use crate::analysis::programs;
use std::collections::BTreeMap;

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let is_compilation = |task| {
        let task = evidence.all.operation(task).task();
        task.is_some_and(|task| task.simple_class() == Some("JavaCompile"))
    };
    let forked = programs::with_tasks(evidence.all)
        .into_iter()
        .filter_map(|(program, task)| {
            let task = task.filter(|&task| is_compilation(task))?;
            let is_javac = program.name.trim_end_matches(".exe") == "javac";
            is_javac.then(|| (task, spans::micros(program.end_ms - program.start_ms)))
        });
    let forked = BTreeMap::from_iter(forked);
    // The smallest compilation shows best what starting one costs.
    let Some(start_us) = forked.values().copied().min() else {
        return Vec::new();
    };
    let starts = forked.keys().map(|&task| {
        let (start, _) = span(evidence.all.operation(task));
        (start, start + start_us)
    });
    let cost_us = spans::covered(starts);
    if !evidence.is_costly(cost_us, Threshold::WORK) {
        return Vec::new();
    }
    let events =
        evidence.events_where(|event| event.task.is_some_and(|task| forked.contains_key(&task)));
    let place = evidence.declarations.only(&Construct::CompilerProgram);
    let edit =
        (place.as_ref()).and_then(|at| Edits(evidence.all).without_statement(at, "forkOptions."));
    let claim = Group::of_all(events.collect()).pointed_at(evidence.all, place).claim(
        format!("A new javac is started for {}", plural(forked.len(), "compilation")),
        "Remove forkOptions.javaHome and forkOptions.executable. For another JDK use a toolchain: Gradle keeps its compiler running.",
    );
    let detail = format!("The quickest took {}.", time(spans::millis(start_us)));
    let by_task = forked.keys().map(|&task| (task, start_us));
    vec![
        claim
            .with_detail(Some(detail))
            .with_edit(edit)
            .at_most()
            .at_cost(cost_us)
            .in_tasks(by_task),
    ]
}
