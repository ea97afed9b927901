//! `gprof hook build`: records one Gradle build. The daemon starts it, and it ends with the build.

use super::forks::Forks;
use super::harvest::{self, Harvest};
use super::home::GradleHome;
use super::profiler::{FALLBACK, Profiler};
use super::protocol::{self, BuildEnd, BuildStart, end_reply, say, send};
use super::raw::{self, Raw, Subject};
use super::recorder::Recorder;
use super::run::HookReport;
use super::sync::{self, SyncConnection};
use super::{git, now_ms, recovery, redact, runtime, timestamp};
use crate::config::Config;
use crate::platform::process::OsProcess;
use crate::platform::signals;
use crate::profile::details::{BuildKind, Details, Outcome, Role};
use crate::store::{Folder, PendingIndex};
use anyhow::{Context, Result, ensure};
use std::time::Duration;

/// The previous build's hook may still be stopping this daemon's profiler.
const LOCK_TIMEOUT: Duration = Duration::from_secs(3);

/// Whatever goes wrong becomes one line in the build's output.
pub fn record() {
    signals::detach_from_terminal();
    let mut run = HookReport::from_environment();
    if let Err(error) = record_build(run.as_mut()) {
        say(format_args!("no profile: {error:#}"));
    }
    drop(run);
    end_reply();
}

/// `gprof hook halt`: stops what a dead hook left running in the daemon.
pub fn halt() {
    if let Ok(daemon) = daemon() {
        recovery::stop_profilers_in(daemon, None);
    }
    end_reply();
}

fn daemon() -> Result<OsProcess> {
    OsProcess::parent().context("the daemon has exited")
}

fn record_build(run: Option<&mut HookReport>) -> Result<()> {
    let start: BuildStart = protocol::receive()?.context("only a Gradle daemon calls this")?;
    let daemon = daemon()?;
    let project = start.root.file_name().unwrap_or_default().display();
    tracing::info!(%project, daemon = daemon.pid, gradle = start.gradle_version, in_run = run.is_some(), "build started");
    let config = Config::load(&start.root)?;
    let profiler = Profiler::new(&config)?;
    ensure!(
        !(start.watches_files && profiler.parameters.interrupts_system_calls()),
        "`{}` would kill Gradle's file watcher, and edits could then go unseen; add --no-watch-fs \
         to the build, or drop that event: gprof records waits without it",
        profiler.parameters.command_line()
    );
    let folder = Folder::new(&config.profiler_output_location);
    folder.prepare()?;
    if let Some(home) = start.gradle_home.clone() {
        // Without this the folder is not hidden, which `check_tasks_saw` reports if it matters.
        let _ = GradleHome::new(home).add_output_folder(folder.path());
    }

    let first_in_daemon = !runtime::jvm_file(daemon, "lock")?.exists();
    let label = run.as_ref().and_then(|run| run.label());
    let subject = subject(&start, daemon, &config, label.clone());
    let mut recorder = Recorder::start(&profiler, subject.clone(), LOCK_TIMEOUT)?;
    // `gprof run` prints the notes itself.
    if first_in_daemon && run.is_none() {
        let notes = &recorder.raw.subject.details.notes;
        notes
            .iter()
            .filter(|note| note.starts_with(FALLBACK))
            .for_each(say);
    }
    let forks = config
        .forks
        .then(|| Forks::follow(daemon, &profiler, &subject));
    if config.timeline {
        send(format_args!(
            "timeline {}",
            recorder.raw.timeline_file().display()
        ));
    }
    send("recording");
    end_reply();

    // The build is running now, so what follows does not delay it.
    let connection = sync::join_from_daemon(daemon, &start, &config, label);
    describe_while_running(&mut recorder.raw, &connection);
    recovery::recover(folder.path(), profiler.jattach());
    let index = folder.start_index(&start.root, &recorder.raw.subject.details, u32::MAX);

    let end = protocol::receive::<BuildEnd>().ok().flatten();
    let end_ms = end
        .as_ref()
        .and_then(|end| end.end_ms)
        .unwrap_or_else(now_ms);
    let details = &mut recorder.raw.subject.details;
    let daemon_exited = end.is_none() && raw::has_exited(daemon);
    let end = end.unwrap_or_default();
    details.started = end.start_ms.and_then(timestamp).or(details.started);
    details.outcome = end.outcome.or(Some(Outcome::Unknown));
    details.configuration_cache = end.configuration_cache;
    let (stopped, (forked, missed)) = std::thread::scope(|scope| {
        let stopping = scope.spawn(|| recorder.stop(end_ms));
        let forks = forks.map(|forks| forks.finish(end_ms)).unwrap_or_default();
        (
            stopping
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            forks,
        )
    });
    let mut raw = stopped?;
    raw.subject.details.missed.extend(missed);
    let process = &mut raw.observed.jvm;
    process.is_single_use = end.single_use;
    (process.cores, process.max_workers, process.parallel) =
        (end.cores, end.max_workers, end.parallel);
    if daemon_exited {
        note_exit(&mut raw);
    }

    check_tasks_saw(&folder, &raw);
    let number = store(&folder, raw, forked, index)?;
    tracing::info!(number, daemon_exited, "build stored");
    if let Some(run) = run {
        run.report(folder.path(), number);
    }
    if let Ok(Some(connection)) = connection {
        connection.leave();
    }
    if let Err(error) = folder.retain(config.keep, config.keep_size) {
        say(format_args!("{error:#}"));
    }
    Ok(())
}

fn subject(
    start: &BuildStart,
    daemon: OsProcess,
    config: &Config,
    label: Option<String>,
) -> Subject {
    Subject {
        process: daemon,
        role: Role::Daemon,
        group: format!("{}-{}", daemon.pid, start.start_ms),
        project_root: start.root.clone(),
        output: config.profiler_output_location.clone(),
        number: None,
        suffix: None,
        details: Details {
            started: timestamp(start.start_ms),
            kind: Some(BuildKind::Build),
            project: start
                .root
                .file_name()
                .map(|name| name.to_string_lossy().into()),
            tasks: redact::task_names(&start.tasks),
            gradle_version: start.gradle_version.clone(),
            java_version: start.java_version.clone(),
            new_daemon: start.new_daemon,
            label,
            host_role: Some(super::host_role().into()),
            ..Details::default()
        },
    }
}

fn describe_while_running(raw: &mut Raw, connection: &Result<Option<SyncConnection>>) {
    let subject = &mut raw.subject;
    if let Some((commit, branch)) = git::head(&subject.project_root) {
        (subject.details.git_commit, subject.details.git_branch) = (Some(commit), branch);
    }
    let missed_ide = match connection {
        Ok(None) => None,
        Ok(Some(connection)) => {
            (subject.number, subject.suffix) = (connection.reply.number, connection.reply.suffix);
            connection.reply.missed.clone()
        }
        Err(error) => Some(format!("{error:#}")),
    };
    if !matches!(connection, Ok(None)) {
        subject.details.kind = Some(BuildKind::Sync);
    }
    if let Some(reason) = missed_ide {
        say(format_args!("the IDE is not recorded: {reason}"));
        subject.details.missed.push(format!("the IDE: {reason}"));
    }
    let _ = raw.save();
}

/// Tells the user and the agent if Gradle names one of gprof's files as its reason to run a task.
fn check_tasks_saw(folder: &Folder, daemon: &Raw) {
    let path = folder.path().display().to_string();
    let pattern = format!(
        r"{}/([a-z-]+-profile-\d+[-.]|\.last-number)",
        regex::escape(&path)
    );
    let timeline = std::fs::read(daemon.timeline_file()).unwrap_or_default();
    if memchr::memmem::find(&timeline, path.as_bytes()).is_some()
        && regex::bytes::Regex::new(&pattern).is_ok_and(|file| file.is_match(&timeline))
    {
        say(format_args!(
            "a task ran because gprof's files in {path} changed, and they can't be hidden from it; \
             set profiler_output_location in gprof.toml to a folder outside the project"
        ));
        send("output-is-input");
    }
}

/// A daemon that is told to stop in mid-build runs its exit hooks, and those finish the file.
fn note_exit(raw: &mut Raw) {
    let orderly = Harvest::is_whole(&raw.samples_file());
    let details = &mut raw.subject.details;
    details.outcome = Some(if orderly {
        Outcome::Cancelled
    } else {
        Outcome::Unknown
    });
    details
        .notes
        .push("the daemon exited before the build ended".into());
}

/// The daemon's files are written last, so a reader that finds them finds the whole build.
fn store(folder: &Folder, mut daemon: Raw, forked: Vec<Raw>, index: PendingIndex) -> Result<u32> {
    let number = daemon
        .subject
        .number
        .map_or_else(|| folder.reserve_number(), Ok)?;
    daemon.subject.number = Some(number);
    let _ = daemon.save();
    for mut raw in forked {
        say_clash(&raw);
        raw.subject.details.kind = daemon.subject.details.kind;
        // A further build of a sync may use a JVM again, and must not replace its files.
        raw.take_free_name(number);
        if let Err(error) = raw.publish(number) {
            daemon
                .subject
                .details
                .missed
                .push(format!("JVM {}: {error:#}", raw.subject.process.pid));
        }
        raw.discard();
    }
    say_clash(&daemon);
    daemon.publish_with(number, Some(index))?;
    // A sync runs several builds, and it is normal for some of them to have no samples.
    let details = &daemon.subject.details;
    if details.kind != Some(BuildKind::Sync) {
        let is_empty = |note: &&String| note.starts_with(harvest::EMPTY);
        details.notes.iter().filter(is_empty).for_each(say);
    }
    daemon.discard();
    Ok(number)
}

fn say_clash(raw: &Raw) {
    let details = &raw.subject.details;
    for note in details
        .notes
        .iter()
        .filter(|note| note.starts_with(raw::CLASH))
    {
        say(format_args!(
            "{}: {note}",
            details.name.as_deref().unwrap_or("the daemon")
        ));
    }
}
