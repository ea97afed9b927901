//! What ran and on what, in words.

use crate::analysis::explanation::Explanation;
use crate::model::details::{BuildKind, CacheState, Role};
use crate::model::gc::{ProcessGc, ms};
use crate::model::recorded::Recorded;
use crate::report::build::words;
use crate::report::terminal::duration;

const NAMED_TASKS: usize = 4;

pub fn title(report: &Explanation) -> String {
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

pub fn about_build(report: &Explanation, recorded: &Recorded) -> Vec<String> {
    let facts = [
        report.build.map(|number| format!("Build {number}")),
        report.label.as_ref().map(|label| format!("“{label}”")),
        report
            .started
            .map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string()),
        recorded.processes[0].details.revision(),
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

/// What stands in place of findings. Beside a setting to change, "nothing" would be untrue.
pub fn nothing(report: &Explanation, recorded: &Recorded) -> Option<&'static str> {
    if !report.findings.is_empty() {
        return None;
    }
    let all = || recorded.processes.iter();
    if !report.is_whole {
        Some(words::nothing(report))
    } else if all().all(|one| one.profile.default_kind().is_none()) {
        Some("This recording has no samples, so there may be findings that gprof can't see.")
    } else if !all().any(|one| one.timeline.complete) {
        Some("Without a whole timeline, there may be findings that gprof can't see.")
    } else {
        report
            .suggestions
            .is_empty()
            .then(|| words::nothing(report))
    }
}

/// Sentences on how the build used the machine, and on what the recording lacks.
pub fn notes(report: &Explanation, recorded: &Recorded) -> Vec<String> {
    let daemons = (recorded.processes.iter()).filter(|one| one.role == Role::Daemon);
    let readings = daemons.flat_map(|one| &one.timeline.collections);
    let pauses = ProcessGc::of_counters(readings).pauses();
    let pauses = (pauses.count > 0).then(|| {
        let paused = duration(ms(pauses.total));
        format!("Garbage collection paused the daemon for {paused}.")
    });
    (words::sync(report)
        .into_iter()
        .chain(words::about(report))
        .chain(pauses)
        .chain(words::caveats(report)))
    .collect()
}
