//! Why the tests are slow, as a page.

use super::build::tables::Titled;
use super::build::{finding_entry, settings};
use super::page::{Block, List, Page, Table};
use crate::analysis::test_report::TestReport;
use crate::analysis::tests::account::{TaskAccount, Tests};
use crate::analysis::words::{count, plural, time};
use crate::model::sources::Sources;
use std::path::Path;

const MOST_TASKS: usize = 8;
const ROWS: usize = 10;

/// `script` is where the script of its shards was written.
pub fn page(report: &TestReport, sources: &Sources, script: Option<&Path>) -> Page {
    let (tests, mut blocks) = (&report.account, Vec::new());
    for task in tests.tasks.iter().take(MOST_TASKS) {
        let parts = task
            .breakdown
            .iter()
            .map(|part| (part.kind.to_string(), part.wall_ms));
        let mut parts = Vec::from_iter(parts.filter(|(_, ms)| *ms > 0));
        parts.sort_by_key(|(_, ms)| std::cmp::Reverse(*ms));
        blocks.extend([Block::Heading(heading(task)), Block::Bars(parts)]);
        blocks.push(Block::Indented(Vec::from_iter(
            usage(task).map(Block::Text),
        )));
    }
    let left_out = tests.tasks.len().saturating_sub(MOST_TASKS);
    blocks.extend(super::roots::more(left_out, "more task"));
    let findings = report
        .findings
        .iter()
        .map(|one| finding_entry(one, sources, true));
    blocks.push(Block::Entries(List::Ranking, findings.collect()));
    blocks.extend(settings(&report.suggestions, true));
    for table in tables(tests, ROWS) {
        blocks.extend([
            Block::Heading(table.heading),
            Block::Table(table.columns, table.rows),
        ]);
    }
    blocks.extend(shards(tests, script));
    blocks.extend(
        tests
            .notes
            .iter()
            .map(|note| Block::Note(format!("Note: {note}"))),
    );
    Page::fitted("gprof tests", blocks)
}

pub fn heading(task: &TaskAccount) -> String {
    let jvms = (task.jvms > task.forks).then(|| format!(" and {}", plural(task.jvms, "JVM")));
    let (tests, forks) = (
        plural(task.tests as usize, "test"),
        plural(task.forks, "fork"),
    );
    format!(
        "{}  {}  {tests} in {forks}{}",
        task.task,
        time(task.wall_ms),
        jvms.unwrap_or_default()
    )
}

pub fn usage(task: &TaskAccount) -> Option<String> {
    let parts = (task.jit_ms.zip(task.gc_ms)).map(|(jit, gc)| {
        format!(
            ", of which {} in the JIT compilers and {} in GC",
            time(jit),
            time(gc)
        )
    });
    Some(format!(
        "{} of CPU time{}.",
        time(task.cpu_ms?),
        parts.unwrap_or_default()
    ))
}

/// Each has at most so many rows.
pub fn tables(tests: &Tests, rows: usize) -> Vec<Titled> {
    let unless_zero = |ms| if ms == 0 { String::new() } else { time(ms) };
    let classes = Table::of(tests.classes.iter().take(rows))
        .right("Time", |class| time(class.wall_ms))
        .right("Waits", |class| unless_zero(class.wait_ms))
        .right("Set-up", |class| unless_zero(class.set_up_ms))
        .right("Tests", |class| count(class.tests.into()))
        .left("Class", |class| &class.class);
    let mut slowest = Vec::from_iter(
        tests
            .classes
            .iter()
            .flat_map(|class| class.slowest.iter().map(move |test| (class, test))),
    );
    slowest.sort_by_key(|(_, test)| std::cmp::Reverse(test.wall_ms));
    let slowest = Table::of(slowest.iter().take(rows))
        .right("Time", |(_, test)| time(test.wall_ms.into()))
        .left("Test", |(class, test)| {
            format!(
                "{}.{}",
                crate::model::naming::simple_name(&class.class),
                test.name
            )
        });
    let waits = Table::of(tests.waits.iter().take(rows))
        .right("Time", |wait| time(wait.wall_ms))
        .right("Count", |wait| count(wait.count as u64))
        .left("For", |wait| wait.what)
        .left("Line", |wait| {
            let line = wait.location.as_ref().map(ToString::to_string);
            line.or(wait.library.clone()).unwrap_or_default()
        });
    let heading = |what: &str, all: usize| match all > rows {
        true => format!("The longest {what}, of {}", count(all as u64)),
        false => format!("The {what}"),
    };
    let all = [
        Titled::new(&heading("waits", tests.waits.len()), waits),
        Titled::new(&heading("classes", tests.classes.len()), classes),
        Titled::new("The longest tests", slowest),
    ];
    all.into_iter()
        .filter(|table| !table.rows.is_empty())
        .collect()
}

fn shards(tests: &Tests, script: Option<&Path>) -> Vec<Block> {
    let numbered = Vec::from_iter((1..).zip(&tests.shards));
    let table = Table::of(&numbered)
        .right("Shard", |(number, _)| *number)
        .right("Classes", |(_, shard)| count(shard.classes.len() as u64))
        .right("Predicted", |(_, shard)| time(shard.predicted_ms));
    let Some(table) = table.block() else {
        return Vec::new();
    };
    let mut blocks = vec![Block::Heading("Shards".into()), table];
    match script.map(Path::to_string_lossy) {
        Some(file) => {
            let file = shlex::try_quote(&file).unwrap_or_default();
            let command = format!("TEST_SHARD=1 ./gradlew test --init-script {file}");
            blocks.extend([
                Block::Text("Run one with:".into()),
                Block::Code(vec![command]),
            ]);
        }
        None => blocks.push(Block::Text(
            "Add --script shards.gradle for a script with which Gradle runs one.".into(),
        )),
    }
    blocks
}
