//! Real builds, from the benchmark to the gate.

use crate::support::{NEWEST_GRADLE, Profiles, Run, Sandbox};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use std::fs;
use std::path::Path;
use std::process::Command;

/// Fails in the runs that `fail` lists, counted from when `count` was last deleted.
/// It works for a while, so that every run has samples.
const SCRIPT: &str = "tasks.register('work') {
    def (count, fail) = [file('count'), file('fail')]
    doLast {
        count << 'x'; for (long end = System.nanoTime() + 100_000_000; System.nanoTime() < end; ) {}
        assert !(fail.exists() && fail.text.contains(\"${count.size()}\")) : 'planted failure'
    }
}
";

fn with_gradle(sandbox: &Sandbox, project: &Path, arguments: &str) -> Command {
    let mut command = sandbox.gprof(project, arguments);
    command.arg("--").arg(&sandbox.gradle).arg("work");
    command
}

/// One test, since starting a daemon is most of what it costs.
#[test]
#[ignore = "needs Gradle: run scripts/test"]
fn from_a_benchmark_to_a_failed_gate() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let base = sandbox.project("base", SCRIPT);
    let options = "bench --label main --runs 3 --format json --prepare 'echo >> prepared'";
    let result = with_gradle(&sandbox, &base, options).succeeds().json();
    let warm_ups = result["warm_ups_ms"].as_array().unwrap().len();
    let mut times = [0, 1, 2].map(|run| result["runs"][run]["wall_ms"].as_f64().unwrap());
    times.sort_by(f64::total_cmp);
    assert!(warm_ups >= 3);
    assert_eq!(result["median_ms"], times[1]);
    assert_eq!(result["interval_ms"], json!([times[0], times[2]]));
    assert_eq!(fs::read(base.join("prepared")).unwrap().len(), warm_ups + 3);

    let new = sandbox.project("elsewhere/new", &format!("{SCRIPT}Thread.sleep(2000)\n"));
    sandbox.write("elsewhere/new/fail", "3");
    let flaky = with_gradle(&sandbox, &new, "bench --runs 4 --warm-ups 1").finish();
    flaky
        .exited(1)
        .says("planted failure")
        .says("3 runs after 1 warm-up");

    let gate = "diff ../../base/.profiles .profiles --fail-above 5% --format json";
    let diff = sandbox.gprof(&new, gate).finish().exited(3);
    let diff = diff
        .says("Cause: script build.gradle")
        .says("at build.gradle:8")
        .json();
    assert_eq!(diff["base"]["builds"][0], warm_ups + 1);
    assert_eq!(diff["new"]["builds"], json!([2, 4, 5]));
    assert_eq!(
        (&diff["verdict"], &diff["warnings"]),
        (&json!("slower"), &json!([]))
    );

    a_failed_build_leaves_its_reports(&sandbox, &new);
    tasks_are_counted_as_gradle_counts_them(&sandbox);
    an_interrupted_benchmark_keeps_its_runs(&sandbox, &base);
    a_cold_benchmark_stops_only_its_own_daemon(&sandbox, &base);
}

fn a_failed_build_leaves_its_reports(sandbox: &Sandbox, project: &Path) {
    fs::write(project.join("fail"), "6").unwrap();
    let mut run = with_gradle(sandbox, project, "run --json out/r.json --html out/r.html");
    run.env("GITHUB_ACTIONS", "true")
        .env("GITHUB_WORKSPACE", &sandbox.root);
    let run = run
        .env("GITHUB_STEP_SUMMARY", "summary.md")
        .finish()
        .exited(1);
    run.says("\n::warning file=elsewhere/new/build.gradle,line=8,");
    let read = |path| fs::read_to_string(project.join(path)).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&read("out/r.json")).unwrap()["outcome"],
        "failure"
    );
    assert!(read("out/r.html").contains("build.gradle:8"));
    assert!(read("summary.md").contains("build.gradle:8"));
}

fn tasks_are_counted_as_gradle_counts_them(sandbox: &Sandbox) {
    let script = "['a', 'b'].each { tasks.register(it) { doLast {} } }\n\
                  tasks.register('both') { dependsOn 'a', 'b' }";
    let project = sandbox.project("counted", script);
    sandbox
        .profiled(&project, "a")
        .succeeds()
        .says("1 actionable task: 1 executed");
    sandbox
        .profiled(&project, "both")
        .succeeds()
        .says("2 actionable tasks: 2 executed");
    let diff = sandbox.gprof(&project, "diff 1 2").succeeds();
    diff.says("1 ran, 0 from the build cache (build 1); 2 ran, 0");
}

fn an_interrupted_benchmark_keeps_its_runs(sandbox: &Sandbox, project: &Path) {
    let mut bench = with_gradle(
        sandbox,
        project,
        "bench --runs 99 --warm-ups 0 --prepare 'sleep 1'",
    )
    .start();
    bench.await_output("run 1 of 99:", 1);
    bench.signal(Signal::SIGTERM);
    bench
        .finish()
        .exited(143)
        .says("interrupted")
        .says("median");
}

fn a_cold_benchmark_stops_only_its_own_daemon(sandbox: &Sandbox, project: &Path) {
    let before = sandbox.processes("GradleDaemon");
    with_gradle(sandbox, project, "bench --cold --runs 1 --warm-ups 0").succeeds();
    let profiles = Profiles::of(project);
    assert_eq!(profiles.detail(&profiles.latest(), "New daemon"), "true");
    assert!(!before.is_empty());
    assert_eq!(sandbox.processes("GradleDaemon"), before);
}

#[test]
fn a_missing_profile_fails_the_command_only_when_strict() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.project("project", "");
    let gprof = |arguments| {
        sandbox
            .gprof(&project, arguments)
            .env("GPROF_BACKEND", "jfr")
            .finish()
    };
    gprof("run --html r.html -- true")
        .exited(0)
        .says("no profile");
    gprof("run --strict -- true").exited(1).says("--strict");
    gprof("run --strict -- sh -c 'exit 7'").exited(7);
    gprof("bench -- true").exited(1).says("no Gradle build ran");
    gprof("bench --prepare 'echo why; exit 4' -- true")
        .exited(1)
        .says("--prepare failed before warm-up 1: why");
}
