//! `after_build`, with a real Gradle.

use crate::servers::{ClickHouse, Collector, Reply, StandIn, attribute, free_address};
use crate::support::{NEWEST_GRADLE, Run, Sandbox, eventually};
use std::io::Read;
use std::process::Stdio;

#[test]
fn each_build_is_pushed_and_waits_for_no_server() {
    let (sandbox, address) = (Sandbox::new(NEWEST_GRADLE), free_address());
    let project = sandbox.project("shop", "tasks.register('work') { doLast { sleep 100 } }");
    let (database, silent) = (ClickHouse::start(), StandIn::start(|_, _| Reply::Silence));
    let settings = |otlp: &str| {
        format!(
            "[push]\nafter_build = true\notlp = '{otlp}'\nclickhouse = '{}'\n",
            database.url
        )
    };
    let pushes_end = || {
        eventually("pushes to end", || {
            sandbox.processes("gprof hook").is_empty()
        })
    };
    let own = "home/.config/gprof/gprof.toml";

    // Neither the project's file nor a server without `after_build` sends anything.
    sandbox.write("shop/gprof.toml", &settings(&silent.url));
    sandbox.write(
        own,
        &settings(&silent.url).replace("after_build = true", ""),
    );
    sandbox.gprof(&project, "enable").succeeds();
    sandbox
        .gradle(&project, "work")
        .succeeds()
        .never_says("gprof:");
    pushes_end();
    assert!(silent.requests().is_empty() && !project.join(".profiles/.push").exists());

    // The pipes close while the push, which has no time limit, is still waiting for its answer.
    sandbox.write(own, &settings(&silent.url));
    for (earlier, mut build) in [
        sandbox.gradle(&project, "work"),
        sandbox.profiled(&project, "work"),
    ]
    .into_iter()
    .enumerate()
    {
        let (mut output, input) = std::io::pipe().unwrap();
        build
            .env("OTEL_EXPORTER_OTLP_TIMEOUT", "0")
            .stdin(Stdio::null());
        let child = build
            .stdout(input.try_clone().unwrap())
            .stderr(input)
            .spawn();
        drop(build);
        let reader = std::thread::spawn(move || output.read_to_end(&mut Vec::new()));
        eventually("the build's output to end", || reader.is_finished());
        assert!(child.unwrap().wait().unwrap().success());
        eventually("a request", || silent.requests().len() > earlier);
        let number = format!(
            "SELECT build FROM gprof.builds WHERE build = {}",
            earlier + 2
        );
        eventually(
            "the build's row",
            || matches!(database.post(number.as_bytes()), (200, row) if !row.is_empty()),
        );
        assert_eq!(sandbox.processes("hook push").len(), 1);
        sandbox.kill("hook push");
    }

    // A build that found the server down goes with the next, and stays in the trace that it ran in.
    sandbox.write(own, &settings(&format!("http://{address}")));
    let job = format!("00-{}-{}-01", "a".repeat(32), "b".repeat(16));
    let mut build = sandbox.gradle(&project, "work");
    build
        .env("TRACEPARENT", &job)
        .env("CI_JOB_URL", "https://me:hunter2@ci.example/jobs/7")
        .env_remove("GITHUB_RUN_ID")
        .env("OTEL_EXPORTER_OTLP_TIMEOUT", "300");
    build.succeeds().never_says("gprof:");
    pushes_end();
    let status = sandbox.gprof(&project, "status").succeeds();
    status.says("1 waiting").says("the connection failed");
    let collector = Collector::at(&address, &[]);
    sandbox.profiled(&project, "work").succeeds();
    pushes_end();
    assert_eq!(collector.builds(), [4, 5]);
    let in_job =
        |span: &&serde_json::Value| span["name"] == ":work" && span["traceId"] == "a".repeat(32);
    let url = |span: &serde_json::Value| attribute(span, "cicd.pipeline.task.run.url.full");
    assert_eq!(
        Vec::from_iter(collector.spans().iter().filter(in_job).map(url)),
        ["https://ci.example/jobs/7#:work"]
    );
    assert!(
        std::fs::read_to_string(project.join(".profiles/gradle-profile-4.details"))
            .unwrap()
            .contains(&job)
    );
    assert_eq!(
        database.ask("SELECT build FROM gprof.builds ORDER BY build"),
        "2\n3\n4\n5"
    );
    assert_eq!(
        database.ask("SELECT count() FROM gprof.tasks WHERE task = ':work' AND wall_ms >= 100"),
        "4"
    );
}
