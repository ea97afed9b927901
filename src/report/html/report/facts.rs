//! What ran and on what, in words.

use crate::analysis::report::Report;
use crate::profile::details::{Backend, BuildKind, CacheState};
use crate::profile::recorded::Recorded;
use crate::report::terminal::{count, duration};

const NAMED_TASKS: usize = 4;

pub fn title(report: &Report) -> String {
    let tasks = &report.requested_tasks;
    let what = match (report.kind, tasks.len()) {
        (BuildKind::Sync, _) => "IDE sync".to_owned(),
        (_, 0) if report.build.is_none() => "Profile".to_owned(),
        (_, 0) => "Gradle build".to_owned(),
        (_, ..=NAMED_TASKS) => tasks.join(" "),
        (_, all) => format!(
            "{} and {} more",
            tasks[..NAMED_TASKS].join(" "),
            all - NAMED_TASKS
        ),
    };
    match &report.project {
        Some(project) => format!("{project} · {what}"),
        None => what,
    }
}

pub fn about_build(report: &Report, recorded: &Recorded) -> Vec<String> {
    let details = &recorded.processes[0].details;
    let commit = details
        .git_commit
        .as_ref()
        .map(|id| id.chars().take(8).collect());
    let revision: Vec<String> = details
        .git_branch
        .clone()
        .into_iter()
        .chain(commit)
        .collect();
    let facts = [
        report.build.map(|number| format!("Build {number}")),
        report.label.as_ref().map(|label| format!("“{label}”")),
        report
            .started
            .map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string()),
        (!revision.is_empty()).then(|| revision.join(" at ")),
        report.sync.as_ref().and_then(|sync| sync.ide.clone()),
        report
            .gradle_version
            .as_ref()
            .map(|version| format!("Gradle {version}")),
        report
            .java_version
            .as_ref()
            .map(|version| format!("Java {version}")),
        report
            .new_daemon
            .map(|new| if new { "Cold daemon" } else { "Warm daemon" }.into()),
        (report.configuration_cache)
            .filter(|state| *state != CacheState::Off)
            .map(|state| format!("Configuration cache {state}")),
    ];
    facts.into_iter().flatten().collect()
}

pub fn usage(report: &Report, recorded: &Recorded) -> Vec<(&'static str, String)> {
    let cores = report.cores.as_ref();
    let daemon = &recorded.processes[0].timeline;
    let collections = || daemon.collections.iter();
    let outside = report
        .before_ms
        .map(|before| before.saturating_add(report.after_ms.unwrap_or(0)));
    let rows = [
        (
            "Cores busy",
            cores.map(|cores| format!("{:.1} of {}", cores.busy, cores.available)),
        ),
        (
            "Tasks at once",
            cores
                .and_then(|cores| cores.tasks_at_once)
                .map(|tasks| format!("{tasks:.1}")),
        ),
        (
            "GC pauses in the daemon",
            daemon.process.gc_recorded.then(|| {
                let paused = duration(collections().map(|one| one.pause_ms).sum::<f64>().abs());
                format!(
                    "{paused} in {}",
                    count(collections().map(|one| u64::from(one.count)).sum())
                )
            }),
        ),
        (
            "Before and after the build",
            outside.map(|ms| duration(ms as f64)),
        ),
        (
            "Sampled by",
            report.backend.map(|backend| match backend {
                Backend::AsyncProfiler => backend.to_string(),
                Backend::Jfr => "Flight Recorder".into(),
            }),
        ),
    ];
    rows.into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
}
