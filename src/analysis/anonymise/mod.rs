//! A copy of a recorded build in which every private name is an alias.
//!
//! Each value is built field by field from the defaults, so a field that the model gains later
//! stays out until it is added here.

mod aliases;
mod public;

pub use aliases::Aliases;

use crate::profile::details::Details;
use crate::profile::recorded::{Recorded, RecordedProcess};
use crate::profile::sources::Sources;
use crate::profile::timeline::{Operation, OperationKind, Timeline, WaitFrame};
use crate::profile::{Code, Frame, Method, Profile, Sample, StackId, Thread};
use regex::Regex;
use std::sync::LazyLock;

pub fn anonymise(recorded: &Recorded, aliases: &mut Aliases) -> Recorded {
    let classes = recorded.sources.classes();
    aliases.own_classes = classes.keys().cloned().collect();
    let process = |process: &RecordedProcess| {
        RecordedProcess::new(
            process.role,
            details(&process.details, aliases),
            profile(&process.profile, aliases),
            timeline(&process.timeline, aliases),
        )
    };
    let mut processes: Vec<_> = recorded.processes.iter().map(process).collect();
    // A build from the configuration cache applies nothing, so only the one that stored the
    // entry says which file a script's class is.
    for (class, path) in recorded
        .earlier
        .iter()
        .flat_map(|build| &build.timeline.scripts)
    {
        let scripts = &mut processes[0].timeline.scripts;
        scripts
            .entry(aliases.class(class))
            .or_insert(aliases.path(path));
    }
    let paths = recorded.sources.files.keys();
    let sources = Sources {
        files: paths
            .map(|path| (aliases.path(path), String::new()))
            .collect(),
        declared: classes
            .iter()
            .map(|(class, path)| (aliases.class(class), aliases.path(path)))
            .collect(),
        ..Sources::default()
    };
    Recorded {
        is_shared: true,
        number: recorded.number,
        kind: recorded.kind,
        outcome: recorded.outcome,
        span_ms: recorded.span_ms,
        wall_ms: recorded.wall_ms,
        processes,
        earlier: Vec::new(),
        sources,
        warnings: Vec::new(),
    }
}

fn details(own: &Details, aliases: &mut Aliases) -> Details {
    let withheld =
        |texts: &[String], instead: &str| texts.iter().map(|_| instead.to_owned()).collect();
    Details {
        wall_ms: own.wall_ms,
        pid: own.pid,
        format: own.format,
        backend: own.backend,
        samples: own.samples,
        cpu_ms: own.cpu_ms,
        started: own.started,
        sampled_from: own.sampled_from,
        kind: own.kind,
        project: own.project.as_ref().map(|name| aliases.word(name)),
        tasks: own.tasks.iter().map(|task| aliases.task(task)).collect(),
        outcome: own.outcome,
        gradle_version: own.gradle_version.as_deref().map(version),
        java_version: own.java_version.as_deref().map(version),
        new_daemon: own.new_daemon,
        configuration_cache: own.configuration_cache,
        name: own.name.as_ref().map(|name| aliases.thread(name)),
        triggers: own.triggers.clone(),
        before_ms: own.before_ms,
        after_ms: own.after_ms,
        missed: withheld(&own.missed, "a JVM, for a reason that is not shared"),
        notes: withheld(&own.notes, "the recording had a note, which is not shared"),
        ..Details::default()
    }
}

/// Without what a company's own distribution adds to it.
fn version(text: &str) -> String {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\d+([._]\d+)*(-(rc|milestone|alpha|beta)-?\d+)?").expect("a valid pattern")
    });
    NUMBER
        .find(text)
        .map_or("unknown", |found| found.as_str())
        .to_owned()
}

fn profile(own: &Profile, aliases: &mut Aliases) -> Profile {
    let mut profile = Profile::default();
    profile.span_ns = own.span_ns;
    let method = |id| {
        let Method {
            class, name, code, ..
        } = own.frames[id];
        let (class, name) = (&own.frames[class], &own.frames[name]);
        let (class, name) = match code {
            Code::Java | Code::Object => (aliases.class(class), aliases.method(class, name)),
            Code::Native if public::native_library(class) && !name.contains('/') => {
                (class.into(), name.into())
            }
            Code::Native | Code::Label => (
                aliases.word(class),
                aliases.unless(public::stub(name), name),
            ),
        };
        let frame = profile.frames.add_named(code, &class, &name);
        profile.frames[frame].method
    };
    let methods: Vec<_> = own.frames.method_ids().map(method).collect();
    let frame = |id| {
        let Frame {
            method,
            line,
            frame_type,
            ..
        } = own.frames[id];
        profile.frames.add(Frame {
            line,
            frame_type,
            ..Frame::of(methods[method.index()])
        })
    };
    let frames: Vec<_> = own.frames.ids().map(frame).collect();
    let stacks = profile.stacks.graft(StackId::ROOT, &own.stacks, &frames);
    let thread = |thread: &Thread| {
        profile.add_thread(Thread {
            name: aliases.thread(&thread.name),
            ..*thread
        })
    };
    let threads: Vec<_> = own.threads().iter().map(thread).collect();
    for sample in own.samples() {
        let thread = sample.thread.map(|id| threads[id.index()]);
        let stack = stacks[sample.stack.index()];
        profile.add_sample(
            Sample {
                thread,
                stack,
                ..*sample
            },
            own.measure(sample.kind),
        );
    }
    profile
}

fn timeline(own: &Timeline, aliases: &mut Aliases) -> Timeline {
    let mut timeline = Timeline {
        process: own.process.clone(),
        stacks: own.stacks.clone(),
        waits: own.waits.clone(),
        collections: own.collections.clone(),
        complete: own.complete,
        ..Timeline::default()
    };
    timeline.operations = own
        .operations
        .iter()
        .map(|one| operation(one, aliases))
        .collect();
    for (task, needed) in &own.dependencies {
        let needed = needed.iter().map(|task| aliases.task(task)).collect();
        timeline.dependencies.insert(aliases.task(task), needed);
    }
    for (class, path) in &own.scripts {
        timeline
            .scripts
            .insert(aliases.class(class), aliases.path(path));
    }
    for (&id, name) in &own.threads {
        timeline.threads.insert(id, aliases.thread(name));
    }
    for frame in &own.frames {
        let file = frame
            .file
            .as_ref()
            .filter(|_| !aliases.is_public_class(&frame.class));
        timeline.frames.push(WaitFrame {
            class: aliases.class(&frame.class),
            method: aliases.method(&frame.class, &frame.method),
            file: file.map(|path| aliases.path(path)),
            line: frame.line,
        });
    }
    timeline
}

fn operation(own: &Operation, aliases: &mut Aliases) -> Operation {
    use OperationKind::*;
    let class = own.class.as_deref();
    let is_public = class.is_some_and(|class| aliases.is_public_class(class));
    let name = match own.kind {
        _ if class == Some(&own.name) => aliases.class(&own.name),
        Task | TaskCreation | Resolution => aliases.task(&own.name),
        Script => aliases.path(&own.name),
        Plugin if is_public && public::plugin_id(&own.name) => own.name.clone(),
        Plugin => aliases.script(&own.name),
        Callback | ScriptCompilation if public::gradle_term(&own.name) => own.name.clone(),
        TestProcess => aliases.thread(&own.name),
        LoadBuild | InitScripts | Settings | BuildSrc | Configuration | Project | TaskGraph
        | Execution => aliases.project(&own.name),
        _ => aliases.word(&own.name),
    };
    let target = |target: &String| match public::gradle_term(target) {
        true => target.clone(),
        false => aliases.project(target),
    };
    Operation {
        id: own.id,
        parent: own.parent,
        kind: own.kind,
        name,
        thread: own.thread,
        start_ms: own.start_ms,
        end_ms: own.end_ms,
        target: own.target.as_ref().map(target),
        class: class.map(|class| aliases.class(class)),
        // A maintainer needs the plugin's version, which only its jar's name has.
        file: (own.file.as_ref().filter(|_| is_public)).map(|jar| format!("{}.jar", version(jar))),
        origin: own.origin,
        outcome: own.outcome.clone().filter(|word| public::outcome(word)),
        reasons: own.reasons.iter().filter_map(|text| reason(text)).collect(),
        actionable: own.actionable,
        worker: own.worker.as_ref().map(|name| aliases.thread(name)),
    }
}

/// Gradle's reason for running a task, without the properties and files that it names.
fn reason(text: &str) -> Option<String> {
    let reasons = [
        (
            "not declared any outputs",
            "Task has not declared any outputs despite executing actions.",
        ),
        ("upToDateWhen is false", "Task.upToDateWhen is false."),
        ("No history is available", "No history is available."),
        ("--rerun-tasks", "Executed with '--rerun-tasks'."),
        (
            "Value of input property",
            "Value of input property has changed.",
        ),
        ("Input property", "Input property has a changed file."),
        (
            "Output property",
            "Output property has a changed or removed file.",
        ),
    ];
    let (_, plain) = reasons
        .into_iter()
        .find(|(words, _)| text.contains(words))?;
    Some(plain.to_owned())
}
