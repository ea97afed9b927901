//! `benchmark.csv`, in gradle-profiler's two layouts.

use super::scenarios::{tasks, version};
use crate::analysis::scenarios::{Outcome, Results, Run};
use anyhow::Result;
use std::io::Write;

const TOTAL: &str = "total execution time";
type Runs = fn(&Outcome) -> &[Run];
const PHASES: [(&str, &str, Runs); 2] = [
    ("warm-up", "WARM_UP", |one| &one.warm_ups),
    ("measured", "MEASURE", |one| &one.measured),
];

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Layout {
    /// A column for each scenario and measure, and a row for each run
    #[default]
    Wide,
    /// A row for each value
    Long,
}

pub fn write(out: &mut dyn Write, results: &Results, layout: Layout) -> Result<()> {
    let rows = match layout {
        Layout::Wide => wide(&results.scenarios),
        Layout::Long => long(&results.scenarios),
    };
    let mut csv = csv::Writer::from_writer(out);
    for row in rows {
        csv.write_record(row.iter().map(|cell| no_formula(cell)))?;
    }
    Ok(csv.flush()?)
}

fn wide(all: &[Outcome]) -> Vec<Vec<String>> {
    let row = |name: &str, cell: &dyn Fn(&Outcome, usize) -> Option<String>| {
        let columns = all
            .iter()
            .flat_map(|one| (0..names(one).count()).map(move |at| (one, at)));
        let cells = columns.map(|(one, at)| cell(one, at).unwrap_or_default());
        Vec::from_iter([name.to_owned()].into_iter().chain(cells))
    };
    let mut rows = vec![
        row("scenario", &|one, _| Some(one.title.clone())),
        row("version", &|one, _| Some(version(one))),
        row("tasks", &|one, _| Some(tasks(one))),
        row("value", &|one, at| names(one).nth(at).map(Into::into)),
    ];
    for (phase, _, runs) in PHASES {
        for index in 0..all.iter().map(|one| runs(one).len()).max().unwrap_or(0) {
            let cell = |one: &Outcome, at| Some(values(runs(one).get(index)?).nth(at)?.0);
            rows.push(row(&format!("{phase} build #{}", index + 1), &cell));
        }
    }
    rows
}

fn long(all: &[Outcome]) -> Vec<Vec<String>> {
    let header = "Scenario Tool Tasks Phase Iteration Sample Duration Count".split(' ');
    let mut rows = vec![Vec::from_iter(header.map(Into::into))];
    for (one, (_, phase, runs)) in all.iter().flat_map(|one| PHASES.map(|phase| (one, phase))) {
        for (run, number) in runs(one).iter().zip(1..) {
            for (name, (time, count)) in names(one).zip(values(run)) {
                let scenario = [one.title.clone(), version(one), tasks(one)];
                let value = [
                    phase.into(),
                    format!("{number}"),
                    name.into(),
                    time,
                    count.to_string(),
                ];
                rows.push([&scenario[..], &value].concat());
            }
        }
    }
    rows
}

fn names(one: &Outcome) -> impl Iterator<Item = &str> {
    [TOTAL].into_iter().chain(one.measures())
}

/// Each time with its count. One that is not known is empty.
fn values(run: &Run) -> impl Iterator<Item = (String, usize)> {
    let samples = run.samples.iter().map(|one| (one.time_ms, one.count));
    let all = [(Some(run.time_ms), 1)].into_iter().chain(samples);
    all.map(|(ms, count)| (ms.map(|ms| format!("{ms}.00")).unwrap_or_default(), count))
}

/// A spreadsheet takes a cell that starts with an apostrophe for text.
fn no_formula(text: &str) -> String {
    match text.trim_start().starts_with(['=', '+', '-', '@']) {
        true => format!("'{text}"),
        false => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::scenarios::Sample;

    #[test]
    fn columns_line_up_by_phase_and_titles_stay_text() {
        let outcome = |title: &str, measures: &[&str], times: [&[u64]; 2]| {
            let run = |&time_ms: &u64| {
                let sample = |name: &&str| Sample {
                    name: name.to_string(),
                    time_ms: time_ms.checked_sub(8),
                    count: 3,
                };
                Run {
                    build: 1,
                    time_ms,
                    samples: measures.iter().map(sample).collect(),
                }
            };
            let [warm_ups, measured] = times.map(|times| times.iter().map(run).collect());
            let (title, gradle_version) = (title.into(), Some("9.1".into()));
            Outcome {
                title,
                gradle_version,
                warm_ups,
                measured,
                ..Outcome::default()
            }
        };
        let scenarios = vec![
            outcome("=1+1", &["gc"], [&[9, 8], &[7]]),
            outcome("b, \"c\"", &[], [&[6], &[5, 4]]),
        ];
        let results = Results { scenarios };
        let text = |layout| {
            let mut csv = Vec::new();
            write(&mut csv, &results, layout).unwrap();
            String::from_utf8(csv).unwrap()
        };
        let expected = r#"scenario,'=1+1,'=1+1,"b, ""c"""
version,Gradle 9.1,Gradle 9.1,Gradle 9.1
tasks,default tasks,default tasks,default tasks
value,total execution time,gc,total execution time
warm-up build #1,9.00,1.00,6.00
warm-up build #2,8.00,0.00,
measured build #1,7.00,,5.00
measured build #2,,,4.00
"#;
        assert_eq!(text(Layout::Wide), expected);
        let long = text(Layout::Long);
        assert_eq!(long.lines().count(), 10);
        assert_eq!(
            long.lines().nth(2),
            Some("'=1+1,Gradle 9.1,default tasks,WARM_UP,1,gc,1.00,3")
        );
    }
}
