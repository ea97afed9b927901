//! `gprof push` and `gprof trend --server`, against servers that the tests start on loopback.

mod background;
mod clickhouse;
mod connections;
mod otlp;
mod servers;
#[path = "../support/mod.rs"]
mod support;

use support::{Scratch, fixtures};

/// A project with the builds 1 and 2 of a recorded fault. Only the second has its samples.
fn recorded(fault: &str) -> Scratch {
    let project = Scratch::new();
    let archive = fixtures().join(format!("recordings/{fault}.tar.xz"));
    project.write("archive", std::fs::read(archive).unwrap());
    project.tool("tar", "-xJf archive --strip-components=1 planted");
    project
}

/// Adds a build that lasts ten seconds, with a timeline of these tasks.
fn record(project: &Scratch, number: u32, details: &str, tasks: &[impl AsRef<str>]) {
    let file = |extension| format!(".profiles/gradle-profile-{number}.{extension}");
    let start = 1_767_225_600_000 + i64::from(number) * 60_000;
    let started = jiff::Timestamp::from_millisecond(start).unwrap();
    let details = format!(
        "Gradle finished in 10000 milliseconds\nPID: 7\nFormat: 1\nOutcome: success\n\
         Started: {started}\nProject: shop\nTasks: assemble\n{details}"
    );
    let operation = |id: usize, kind: &str, name: &str, from: i64| {
        let operation = serde_json::json!({"id": id, "parent": (id > 1).then_some(1), "kind": kind,
            "name": name, "thread": id, "start_ms": start + from, "end_ms": start + 10_000});
        format!("{}\n", serde_json::json!({ "operation": operation }))
    };
    let tasks =
        (tasks.iter().zip(3..)).map(|(task, id)| operation(id, "task", task.as_ref(), 4000));
    let timeline = tasks.collect::<String>()
        + &operation(2, "execution", "", 3000)
        + &operation(1, "build", "", 0)
        + "{\"complete\":true}\n";
    project.write(&file("details"), details);
    project.write(&file("timeline"), timeline);
    project.write(&file("collapsed"), "java/lang/Thread.run 5\n");
}

/// A project with this many builds of one task.
fn builds(count: u32) -> Scratch {
    let project = Scratch::new();
    (1..=count).for_each(|number| record(&project, number, "", &[":jar"]));
    project
}

/// As retention does.
fn delete(project: &Scratch, number: u32) {
    for extension in ["details", "timeline", "collapsed"] {
        let file = format!(".profiles/gradle-profile-{number}.{extension}");
        std::fs::remove_file(project.path(&file)).unwrap();
    }
}

/// No file in `.profiles` has this text, packed or not.
#[track_caller]
fn assert_not_stored(project: &Scratch, secret: &str) {
    for file in walkdir::WalkDir::new(project.path(".profiles")) {
        let path = file.unwrap().into_path();
        let mut bytes = std::fs::read(&path).unwrap_or_default();
        bytes.extend(servers::unpacked(&bytes).unwrap_or_default());
        bytes.extend(path.as_os_str().as_encoded_bytes());
        assert!(
            !String::from_utf8_lossy(&bytes).contains(secret),
            "{path:?}"
        );
    }
}
