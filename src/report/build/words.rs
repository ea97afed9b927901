//! The sentences that every format of a build's report shares.

use crate::analysis::attribute::{OwnerKind, Phase};
use crate::analysis::findings::Finding;
use crate::analysis::report::Report;
use crate::profile::details::{BuildKind, Outcome, Role, Trigger};
use crate::report::terminal::duration;

/// A shorter start of gprof's is not worth a sentence.
const SLOW_START_MS: u64 = 1000;
/// Below this many tasks at once, a build of several projects runs them in single file.
const SINGLE_FILE: f64 = 1.2;
/// A smaller share of time without a core may be the samples' error.
const CROWDED: f64 = 0.25;

pub fn time(ms: u64) -> String {
    duration(ms as f64)
}

/// `Build 7  assemble  success  41.2 s`.
pub fn headline(report: &Report) -> String {
    let name = match (report.build, report.kind) {
        (Some(number), BuildKind::Build) => format!("Build {number}"),
        (Some(number), BuildKind::Sync) => format!("Sync {number}"),
        (None, _) => "Profile".to_owned(),
    };
    let parts = [
        Some(name),
        report.label.as_ref().map(|label| format!("({label})")),
        Some(report.requested_tasks.join(" ")).filter(|tasks| !tasks.is_empty()),
        (report.outcome != Outcome::Unknown).then(|| report.outcome.to_string()),
        report.wall_ms.map(time),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("  ")
}

/// `daemon, kotlin-daemon, 2 workers`.
pub fn processes(report: &Report) -> String {
    let roles = [
        (Role::Ide, "IDE"),
        (Role::Daemon, "daemon"),
        (Role::KotlinDaemon, "kotlin-daemon"),
        (Role::Worker, "worker"),
        (Role::Test, "test JVM"),
    ];
    let named = |(role, name): (Role, &str)| {
        let own = report.processes.iter().filter(|one| one.role == role);
        // The builds of one sync can share a daemon.
        match own
            .map(|one| one.pid)
            .collect::<foldhash::HashSet<_>>()
            .len()
        {
            0 => None,
            1 => Some(name.to_owned()),
            count => Some(format!("{count} {name}s")),
        }
    };
    let names: Vec<_> = roles.into_iter().filter_map(named).collect();
    names.join(", ")
}

pub fn phase(phase: Phase) -> &'static str {
    match phase {
        Phase::IdeBefore => "IDE before",
        Phase::IdeBetween => "IDE between",
        Phase::IdeAfter => "IDE after",
        Phase::BuildSrc => "build logic",
        Phase::TaskGraph => "task graph",
        Phase::CacheStore => "cache store",
        Phase::CacheLoad => "cache load",
        Phase::ModelBuilding => "model building",
        Phase::Profiler => "starting gprof",
        Phase::Gradle => "Gradle",
        other => other.name(),
    }
}

/// Its line, or else the task or script to look at.
pub fn place(finding: &Finding) -> Option<String> {
    match (&finding.location, finding.owner_kind) {
        (Some(location), _) => Some(location.to_string()),
        (None, OwnerKind::Gradle | OwnerKind::Jvm) => None,
        (None, _) => Some(finding.owner.clone()),
    }
}

pub fn sync(report: &Report) -> Option<String> {
    let sync = report.sync.as_ref()?;
    let seen = |ms: Option<u64>| ms.map_or("not seen".to_owned(), time);
    let between = (sync.ide_between_ms.filter(|&ms| ms > 0))
        .map_or(String::new(), |ms| format!(", IDE between {}", time(ms)));
    let trigger = |trigger: &Trigger| match trigger {
        Trigger::Daemon => "the daemon",
        Trigger::Watch => "gprof watch",
        Trigger::AgentThread => "the agent, by a thread's name",
        Trigger::Agent => "the agent",
    };
    Some(format!(
        "IDE before {}, Gradle {}{between}, IDE after {}. Trigger: {}.",
        seen(sync.ide_before_ms),
        time(sync.gradle_ms),
        seen(sync.ide_after_ms),
        sync.triggers.first().map_or("the daemon", trigger)
    ))
}

pub fn cold(report: &Report) -> Option<String> {
    let text = match report.earlier_new_daemons {
        0 => {
            "The daemon was cold: it had classes to load and compile. A build that reuses a daemon is spared that."
        }
        _ => {
            "The daemon was cold, as it was the last time these tasks ran. Look for --no-daemon, org.gradle.daemon=false, or a JDK or JVM options that change."
        }
    };
    (report.new_daemon == Some(true)).then(|| text.to_owned())
}

/// What stands in place of findings where there are none.
pub fn nothing(report: &Report) -> &'static str {
    match report.is_whole {
        true => "Nothing stands out.",
        false => "Part of the recording is missing, so there may be findings that gprof can't see.",
    }
}

pub fn own_cost(report: &Report) -> Option<String> {
    let start = (report.phases.iter()).find(|phase| phase.name == Phase::Profiler)?;
    (start.wall_ms >= SLOW_START_MS).then(|| {
        format!(
            "Starting gprof took {}. It is slowest in a new daemon, and when Gradle first compiles gprof's init script.",
            time(start.wall_ms)
        )
    })
}

pub fn cores(report: &Report) -> Option<String> {
    let cores = report.cores.as_ref()?;
    let mut text = format!(
        "The build used {:.1} of {} cores",
        cores.busy, cores.available
    );
    if let Some(tasks) = cores.tasks_at_once {
        text += &format!(", with {tasks:.1} tasks at once");
        let projects = (report.critical_chain.iter()).filter_map(|link| link.task.rsplit_once(':'));
        let projects: foldhash::HashSet<_> = projects.map(|(project, _)| project).collect();
        if cores.parallel == Some(false) && tasks < SINGLE_FILE && projects.len() > 2 {
            text += "; org.gradle.parallel is off";
        }
    }
    if let Some(share) = cores.waited_for_core.filter(|&share| share >= CROWDED) {
        text += &format!(
            ". Its threads waited for a core {:.0}% of the time",
            share * 100.0
        );
        if cores.busy < f64::from(cores.available) * (1.0 - CROWDED) {
            text += ", so other programs or a CPU limit held it back";
        }
    }
    Some(text + ".")
}

/// The command's time that is not the build's.
pub fn outside(report: &Report) -> Option<String> {
    let start_up = match report.new_daemon {
        Some(true) => "client and daemon start-up",
        _ => "client start-up",
    };
    let before = |ms| format!("{} before the build (including {start_up})", time(ms));
    let after = |ms| format!("{} after it (including gprof's own work)", time(ms));
    let parts = match (report.before_ms, report.after_ms) {
        (None, None) => return None,
        (Some(ms), None) => before(ms),
        (None, Some(ms)) => format!("{} after the build (including gprof's own work)", time(ms)),
        (Some(first), Some(last)) => format!("{} and {}", before(first), after(last)),
    };
    Some(format!("The command also took {parts}."))
}

/// What the recording lacks.
pub fn caveats(report: &Report) -> impl Iterator<Item = String> {
    let missed = (report.missed.iter()).map(|jvm| format!("Not recorded: {jvm}"));
    missed.chain(report.notes.iter().map(|note| format!("Note: {note}")))
}
