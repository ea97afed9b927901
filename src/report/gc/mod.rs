//! Garbage collection as a page.

mod chart;

use super::page::{Block, Page};
use super::terminal::Align::{self, Left, Right};
use super::terminal::{Precision, bytes, count, duration};
use crate::analysis::gc::{
    NEAR_LIMIT_PERCENT, NamedPhase, ProcessSummary, References, Summary, Usage, Waiter,
};
use crate::profile::gc::{Source, Tally, WaitKind, ms};

/// JSON has all processes and rows; a page only what can be read.
const MOST_PROCESSES: usize = 12;
const MOST_ROWS: usize = 12;

pub fn page(summary: &Summary) -> Page {
    let is_jvm = matches!(summary.source, Source::Build | Source::Jfr);
    let has_events = |process: &&ProcessSummary| {
        is_jvm
            || !(process.causes.is_empty()
                && process.blocked.is_empty()
                && process.distress.is_empty()
                && process.references.is_none())
    };
    let (busy, quiet): (Vec<_>, Vec<_>) = summary.processes.iter().partition(has_events);
    let mut blocks = Vec::new();
    if busy.is_empty() {
        blocks.push(Block::Text(
            "No collections or waits for them were found.".to_owned(),
        ));
    }
    if busy.len() > 1 {
        blocks.extend(totals(summary, &busy));
    }
    for process in busy.iter().take(MOST_PROCESSES) {
        blocks.extend(of_process(process, summary, is_jvm));
    }
    let rows = busy.iter().skip(MOST_PROCESSES).map(|process| {
        vec![
            title(process),
            or_blank(process.collections, count),
            or_blank(process.pause_ms, time),
        ]
    });
    blocks.extend(table(
        vec![
            ("Other processes", Left),
            ("Collections", Right),
            ("Paused", Right),
        ],
        rows,
    ));
    let heaps: Vec<_> = quiet
        .iter()
        .filter_map(|process| Some((process, process.heap.as_ref()?)))
        .collect();
    let rows = heaps.iter().map(|(process, heap)| {
        vec![
            title(process),
            or_blank(heap.peak_bytes, bytes),
            chart::sparkline(heap),
        ]
    });
    blocks.extend(table(
        vec![
            ("Without collections", Left),
            ("Highest heap", Right),
            ("Over time", Left),
        ],
        rows,
    ));
    if summary.skipped_lines > 0 {
        blocks.push(Block::Note(format!(
            "Lines or packets skipped as cut short or unreadable: {}.",
            count(summary.skipped_lines)
        )));
    }
    blocks.extend(summary.notes.iter().cloned().map(Block::Note));
    Page {
        title: "Garbage collection",
        blocks,
    }
}

fn totals(summary: &Summary, processes: &[&ProcessSummary]) -> [Block; 2] {
    let longest = |figure: fn(&ProcessSummary) -> Option<f64>| {
        let all = processes.iter().filter_map(|process| figure(process));
        all.reduce(f64::max)
    };
    [
        Block::Heading(format!("All {} processes", processes.len())),
        Block::Figures(figures(
            summary.source,
            summary.collections,
            [
                summary.pause_ms,
                longest(|process| process.longest_pause_ms),
                longest(|process| process.longest_wait_ms()),
            ],
        )),
    ]
}

fn figures(
    source: Source,
    collections: Option<u64>,
    ms: [Option<f64>; 3],
) -> Vec<(String, String)> {
    let name = match source {
        Source::Logcat => "logged collections",
        _ => "collections",
    };
    let collections = collections.map_or("not recorded".to_owned(), count);
    let times = ["paused", "longest pause", "longest wait of a thread"]
        .into_iter()
        .zip(ms);
    let times = times.filter_map(|(name, ms)| Some((name.to_owned(), time(ms?))));
    [(name.to_owned(), collections)]
        .into_iter()
        .chain(times)
        .collect()
}

fn time(ms: f64) -> String {
    Precision::Pause.duration(ms)
}

fn cells(times: &Tally) -> [String; 3] {
    [
        count(times.count),
        time(ms(times.total)),
        time(ms(times.longest)),
    ]
}

fn or_blank<T>(value: Option<T>, spell: fn(T) -> String) -> String {
    value.map_or("-".to_owned(), spell)
}

fn table(
    columns: Vec<(&'static str, Align)>,
    rows: impl ExactSizeIterator<Item = Vec<String>>,
) -> Vec<Block> {
    let more = rows.len().saturating_sub(MOST_ROWS);
    let rows: Vec<_> = rows.take(MOST_ROWS).collect();
    let mut blocks = Vec::from_iter((!rows.is_empty()).then_some(Block::Table(columns, rows)));
    blocks.extend((more > 0).then(|| {
        Block::Note(format!(
            "{} more rows are in --format json.",
            count(more as u64)
        ))
    }));
    blocks
}

fn title(process: &ProcessSummary) -> String {
    let names: Vec<_> = process
        .role
        .map(|role| role.to_string())
        .into_iter()
        .chain(process.name.map(String::from))
        .collect();
    match (names.join(": "), process.pid) {
        (name, Some(pid)) if name.is_empty() => format!("Process {pid}"),
        (name, Some(pid)) => format!("{name} (pid {pid})"),
        (name, None) if name.is_empty() => "Unnamed process".to_owned(),
        (name, None) => name,
    }
}

fn of_process(process: &ProcessSummary, summary: &Summary, is_jvm: bool) -> Vec<Block> {
    let heap = match summary.source {
        Source::Logcat => "Heap after collections",
        _ => "Heap",
    };
    let paused = process.pause_ms.filter(|_| !process.causes.is_empty());
    let times = [paused, process.longest_pause_ms, process.longest_wait_ms()];
    let mut figures = figures(summary.source, process.collections, times);
    if let Some((share, all)) = paused.and(process.pause_percent).zip(process.recorded_ms) {
        let share = match share < 0.05 {
            true => "under 0.1%".to_owned(),
            false => format!("{share:.1}%"),
        };
        figures.push(("share".to_owned(), format!("{share} of {}", duration(all))));
    }
    let mut blocks = vec![Block::Heading(title(process)), Block::Figures(figures)];
    for (name, usage) in [(heap, &process.heap), ("Metaspace", &process.metaspace)] {
        blocks.extend(usage.iter().flat_map(|usage| memory(name, usage)));
    }
    blocks.extend(warnings(process, is_jvm).into_iter().map(Block::Warning));

    let timed = process
        .causes
        .iter()
        .any(|cause| cause.duration_ms.is_some());
    let mut columns = vec![
        ("Cause", Left),
        ("Collector", Left),
        ("Count", Right),
        ("Paused", Right),
        ("Longest pause", Right),
    ];
    columns.extend(timed.then_some(("Duration", Right)));
    let rows = process.causes.iter().map(|cause| {
        let mut row = vec![
            cause.cause.to_owned(),
            cause.collector.to_owned(),
            count(cause.collections),
        ];
        row.extend([cause.pause_ms, cause.longest_pause_ms].map(|ms| or_blank(ms, time)));
        row.extend(timed.then(|| or_blank(cause.duration_ms, time)));
        row
    });
    blocks.extend(table(columns, rows));

    let rows = process.blocked.iter().map(|blocked| {
        let waiter = [
            thread(&blocked.waiter),
            reason(blocked.waiter.kind).to_owned(),
        ];
        waiter.into_iter().chain(cells(&blocked.times)).collect()
    });
    blocks.extend(table(
        vec![
            ("Blocked", Left),
            ("By", Left),
            ("Times", Right),
            ("Total", Right),
            ("Longest", Right),
        ],
        rows,
    ));
    let rows = process.stalls.iter().map(|stall| {
        vec![
            time(stall.duration_ms),
            thread(&stall.waiter),
            reason(stall.waiter.kind).to_owned(),
            stall.at_ms.map_or("-".to_owned(), |at| moment(at, summary)),
        ]
    });
    blocks.extend(table(
        vec![
            ("Stall", Right),
            ("Thread", Left),
            ("By", Left),
            ("From", Right),
        ],
        rows,
    ));
    blocks.extend(process.references.iter().flat_map(references));
    blocks
}

fn memory(name: &str, usage: &Usage) -> Vec<Block> {
    let peak = usage
        .peak_bytes
        .map_or("use not recorded".to_owned(), |peak| {
            format!("highest {}", bytes(peak))
        });
    let mut text = format!("{name}: {peak}");
    text += &match (usage.limit_bytes, usage.peak_percent) {
        (Some(limit), Some(share)) => format!(" ({share:.0}% of the {} limit)", bytes(limit)),
        (Some(limit), None) => format!(", limit {}", bytes(limit)),
        (None, _) => String::new(),
    };
    if usage.series.len() < 2 {
        return vec![Block::Text(text)];
    }
    text += &format!(", last {}", or_blank(usage.last_bytes, bytes));
    vec![
        Block::Trend(text, chart::sparkline(usage)),
        Block::Chart(chart::draw(name, usage)),
    ]
}

fn warnings(process: &ProcessSummary, is_jvm: bool) -> Vec<String> {
    let times = |seen: u64| match seen {
        1 => "once".to_owned(),
        _ => format!("{} times", count(seen)),
    };
    let mut warnings: Vec<_> = process
        .distress
        .iter()
        .map(|(sign, count)| format!("{sign}, {}.", times(*count)))
        .collect();
    // A heap is meant to fill before it is collected; metaspace is not.
    if process
        .metaspace
        .as_ref()
        .and_then(|usage| usage.peak_percent)
        .is_some_and(|share| share >= NEAR_LIMIT_PERCENT)
    {
        warnings.push("Metaspace is close to its limit: raise -XX:MaxMetaspaceSize, or look for leaked class loaders.".to_owned());
    }
    let stalls = |only_main: bool| -> u64 {
        process
            .blocked
            .iter()
            .filter(|blocked| blocked.waiter.main || !only_main)
            .map(|blocked| blocked.times.stalls)
            .sum()
    };
    match (stalls(false), stalls(true)) {
        (0, _) => {}
        (all, _) if is_jvm => warnings.push(format!("Stalls over 10 ms: {}.", count(all))),
        (all, 0) => warnings.push(format!(
            "Stalls over 10 ms, which risk a dropped frame: {}.",
            count(all)
        )),
        (all, main) => warnings.push(format!(
            "Stalls over 10 ms, which risk a dropped frame: {}, with {} on the main thread.",
            count(all),
            count(main)
        )),
    }
    warnings
}

fn thread(waiter: &Waiter) -> String {
    match waiter.tid {
        Some(tid) if !waiter.main && !waiter.thread.starts_with("thread ") => {
            format!("{} ({tid})", waiter.thread)
        }
        _ => waiter.thread.clone(),
    }
}

fn reason(kind: WaitKind) -> &'static str {
    match kind {
        WaitKind::WeakReference => "reading a weak reference",
        WaitKind::JniWeakGlobal => "reading a JNI weak global",
        WaitKind::ReferencePause => "reference processing",
        WaitKind::Collection => "waiting for a collection",
        WaitKind::OwnCollection => "running a collection",
        WaitKind::SuspendAll => "stopping all threads",
        WaitKind::Allocation => "waiting for free memory",
    }
}

/// A time as it can be looked up in the source.
fn moment(at_ms: f64, summary: &Summary) -> String {
    let clock_ms = summary.log.start.unwrap_or(0) as f64 / 1e6 + at_ms;
    match summary.source {
        Source::Logcat => {
            let ms = (clock_ms.round() as i64).rem_euclid(86_400_000);
            format!(
                "{:02}:{:02}:{:02}.{:03}",
                ms / 3_600_000,
                ms / 60_000 % 60,
                ms / 1000 % 60,
                ms % 1000
            )
        }
        Source::Atrace | Source::Perfetto => format!("{:.6}", clock_ms / 1000.0),
        Source::Build | Source::Jfr => format!("{:.3} s", at_ms / 1000.0),
    }
}

fn references(references: &References) -> Vec<Block> {
    let mut text = match references.time_ms {
        Some(ms) => format!("Reference processing took {}.", time(ms)),
        None => "The time of reference processing is not recorded.".to_owned(),
    };
    let found = |kind: &str| Some(format!("{} {kind}", count(*references.found.get(kind)?)));
    let found: Vec<_> = ["soft", "weak", "final", "phantom"]
        .into_iter()
        .filter_map(found)
        .collect();
    if !found.is_empty() {
        text += &format!(
            " Summed over the collections, it found {}.",
            found.join(", ")
        );
    }
    let counted = references
        .phases
        .iter()
        .any(|named| named.phase.references.is_some());
    let mut columns = vec![
        ("Phase", Left),
        ("Times", Right),
        ("Total", Right),
        ("Longest", Right),
    ];
    columns.extend(counted.then_some(("References", Right)));
    let rows = references.phases.iter().map(|NamedPhase { name, phase }| {
        let mut row = vec![name.to_string()];
        row.extend(cells(&phase.time));
        let examined = phase
            .examined
            .map(|examined| format!(" of {}", count(examined)))
            .unwrap_or_default();
        row.extend(counted.then(|| or_blank(phase.references, count) + &examined));
        row
    });
    [Block::Text(text)]
        .into_iter()
        .chain(table(columns, rows))
        .collect()
}
