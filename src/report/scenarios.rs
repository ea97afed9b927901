//! A scenario file's results: a table, and a plot of each scenario's runs.

use super::diff::precise;
use super::page::chart::{Chart, Column, Key};
use super::page::{Block, Page, Table};
use super::terminal::plural;
use crate::analysis::scenarios::{Outcome, Results, Run};

pub fn summary(results: &Results) -> Page {
    let all = &results.scenarios;
    let interval = |one: &Outcome| {
        let ([low, high], confidence) = one.interval_ms.zip(one.confidence)?;
        let percent = (confidence * 100.0).floor().min(95.0);
        Some(format!(
            "{} to {} ({percent}%)",
            precise(low),
            precise(high)
        ))
    };
    let mut table = Table::of(all).left("Scenario", |one| &one.title);
    if all.iter().any(|one| one.label != one.title) {
        table = table.left("Label", |one| &one.label);
    }
    let table = table
        .optional("Gradle", "", |one| one.gradle_version.clone())
        .right("Runs", |one| one.runs)
        .optional("Median", "", |one| one.median_ms.map(precise))
        .optional("Interval", "", interval);
    let mut blocks = Vec::from_iter(table.block());
    let measures = all.iter().flat_map(|one| {
        (one.measures().enumerate()).map(move |(index, name)| (one, name, one.median_of(index)))
    });
    let measures = Vec::from_iter(measures);
    let measures = Table::of(&measures)
        .left("Scenario", |(one, ..)| &one.title)
        .left("Measure", |(_, name, _)| *name)
        .optional("Median", "", |(.., median)| median.map(precise));
    blocks.extend(measures.block());
    let whole = all.iter().filter(|one| one.includes_start_up);
    let whole: Vec<_> = whole.map(|one| one.label.as_str()).collect();
    if !whole.is_empty() {
        let labels = whole.join(", ");
        blocks.push(Block::Note(format!(
            "Times include Gradle's start-up in: {labels}."
        )));
    }
    for one in all {
        let reason = one.error.iter().flat_map(|error| error.lines().next());
        let ended = reason.map(|reason| format!("{} ended early: {reason}", one.label));
        let warnings = (one.warnings.iter()).map(|warning| format!("{}: {warning}", one.label));
        let failed = (one.failed_runs > 0 && one.error.is_none())
            .then(|| format!("{}: {} failed", one.label, plural(one.failed_runs, "run")));
        blocks.extend(ended.chain(failed).chain(warnings).map(Block::Warning));
    }
    Page {
        title: "gprof bench",
        blocks,
    }
}

/// The summary, and then each scenario's runs.
pub fn page(results: &Results) -> Page {
    let mut page = summary(results);
    let ran = |one: &&Outcome| one.runs + one.warm_ups.len() > 0;
    for one in results.scenarios.iter().filter(ran) {
        let (runs, warm_ups) = (
            plural(one.runs, "run"),
            plural(one.warm_ups.len(), "warm-up"),
        );
        page.blocks.extend([
            Block::Heading(one.title.clone()),
            Block::Note(format!(
                "{} on {}: {runs} after {warm_ups}",
                tasks(one),
                version(one)
            )),
            Block::Chart(plot(one).into()),
        ]);
    }
    page
}

fn plot(one: &Outcome) -> Chart {
    let slowest = |runs: &[Run]| runs.iter().map(|run| run.time_ms).max().map(|ms| ms as f64);
    let warm_up = slowest(&one.warm_ups).unwrap_or(0.0);
    // A daemon's first build would flatten the rest, so a slow warm-up's bar is cut.
    let top = slowest(&one.measured).map_or(warm_up, |ms| warm_up.clamp(ms, 2.0 * ms));
    let mut chart = Chart {
        label: format!("The time of each run of {}", one.title),
        top: top * 1.05,
        ..Chart::default()
    };
    for (runs, colour, name, meaning) in [
        (&one.warm_ups, "delay", "warm-up", "Not counted"),
        (&one.measured, "draw", "measured", "Counted"),
    ] {
        chart
            .columns
            .extend(runs.iter().map(|Run { build, time_ms, .. }| {
                let tooltip = format!("Build {build}: {}", precise(*time_ms as f64));
                Column::bar(tooltip, colour, *time_ms as f64).with_tick(build.to_string())
            }));
        chart.legend.push(Key::Colour {
            colour,
            name,
            meaning,
        });
    }
    if let Some(median) = one.median_ms {
        chart.levels = vec![(one.warm_ups.len()..chart.columns.len(), median)];
        (chart.legend).push(Key::Level(format!("median, {}", precise(median))));
    }
    (chart.legend).push(Key::Note("Below each bar is its build's number.".into()));
    chart
}

pub(super) fn version(one: &Outcome) -> String {
    (one.gradle_version.as_ref()).map_or("Gradle".into(), |version| format!("Gradle {version}"))
}

pub(super) fn tasks(one: &Outcome) -> String {
    match one.tasks.is_empty() {
        true => "default tasks".into(),
        false => one.tasks.join(" "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_run_has_a_bar_and_titles_stay_text() {
        let outcome = |title: &str, warm_ups: &[u64], measured: &[u64]| {
            let run = |&time_ms| Run {
                build: 1,
                time_ms,
                samples: Vec::new(),
            };
            let mut one = Outcome {
                title: title.into(),
                gradle_version: Some("9.1".into()),
                warm_ups: warm_ups.iter().map(run).collect(),
                ..Outcome::default()
            };
            measured.iter().for_each(|ms| one.add_measured(run(ms)));
            one
        };
        let scenarios = vec![
            outcome("=1+1", &[9, 8], &[7]),
            outcome("<b>, \"c\"", &[6], &[5, 4]),
        ];
        let (results, mut markup) = (Results { scenarios }, Vec::new());
        page(&results).write_html(&mut markup).unwrap();
        let markup = String::from_utf8(markup).unwrap();
        assert_eq!(markup.matches("<rect").count(), 6);
        assert!(!markup.contains("<b>"));
    }
}
