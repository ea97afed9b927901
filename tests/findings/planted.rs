//! Real builds of a few faults, to check that capture records what the detectors need. `replay.rs`
//! checks the analysis of every fault, and `benchmarks/findings` how near the costs are.

use crate::faults::{self, Bench};
use crate::support::{NEWEST_GRADLE, OLDEST_GRADLE, Profiles, Run};
use serde_json::{Value, json};
use std::path::Path;

fn report(bench: &Bench, project: &Path) -> Value {
    let mut command = bench.sandbox.gprof(project, "report --format json");
    let report = command.succeeds().json();
    assert_eq!(report["backend"], bench.backend);
    report
}

/// A daemon whose first build, which compiles and hashes everything, was silent.
fn warmed(gradle: &str) -> Bench {
    let bench = Bench::new(gradle);
    let script = "plugins { id 'java' }\ntasks.register('work') { dependsOn 'build' }";
    let project = bench.sandbox.project("cold", script);
    bench
        .sandbox
        .write("cold/src/main/java/A.java", "class A {}");
    let summary = bench.sandbox.profiled(&project, "work").succeeds();
    let summary = summary
        .says("The daemon was cold")
        .says("Nothing stands out");
    summary.says("Open the whole report: gprof report 1 --open\n");
    let report = report(&bench, &project);
    assert!(!report["owners"].to_string().contains("hooks"), "{report}");
    assert!(report["before_ms"].is_u64() && report["after_ms"].is_u64());
    bench
}

/// For faults that wait: no load on the machine makes a wait too short to be found.
fn check_found(bench: &Bench, fault: &str) {
    let (project, _) = bench.build(fault, true);
    let (report, expected) = (report(bench, &project), faults::expected(fault));
    let mut findings = report["findings"].as_array().unwrap().iter();
    assert!(
        findings.any(|finding| expected.fits(finding)),
        "{fault}: no {expected:?} in {report}"
    );
}

/// For faults that compute: their line is on a sampled stack, above this frame.
fn check_sampled(bench: &Bench, fault: &str, frame: &str) {
    let (project, _) = bench.build(fault, true);
    report(bench, &project);
    let location = faults::expected(fault).location.unwrap();
    let line = format!(":{};", location.rsplit(':').next().unwrap());
    let stacks = bench
        .sandbox
        .gprof(&project, "convert 1 --lines")
        .succeeds();
    let is_fault = |stack: &str| {
        let mut frames = stack.split_inclusive(';');
        frames.any(|frame| frame.starts_with("build_") && frame.ends_with(&line))
            && frames.any(|inner| inner.contains(frame))
    };
    assert!(
        stacks.stdout.lines().any(is_fault),
        "{fault}: no {frame} under {location}"
    );
}

/// Scripts that a failed build never reached are compiled for the first time, and a task that
/// is configured on the line where it sleeps is still one task.
fn check_after_a_failure(bench: &Bench) {
    let sandbox = &bench.sandbox;
    let script = "tasks.register('work') { onlyIf { Thread.sleep(1500); true }; doLast {} }";
    let project = sandbox.project("mended", script);
    let mut settings = "assert System.getProperty('mended')\n".to_owned();
    for number in 0..20 {
        settings += &format!("include 'p{number}'\n");
        sandbox.write(
            format!("mended/p{number}/build.gradle"),
            &format!("ext.number = {{ {number} }}"),
        );
    }
    sandbox.write("mended/settings.gradle", &settings);
    sandbox.profiled(&project, "work").finish().exited(1);
    sandbox.profiled(&project, "work -Dmended=true").succeeds();
    let report = report(bench, &project);
    let findings = report["findings"].as_array().unwrap().iter();
    let titles: Vec<_> = findings.map(|finding| &finding["title"]).collect();
    assert_eq!(json!(titles), json!(["Task :work sleeps"]));
}

fn check_pauses_are_recorded(bench: &Bench) {
    let (project, _) = bench.build("gc-interrupts", true);
    report(bench, &project);
    let pauses = Profiles::of(&project).records("gradle-profile-1", "collection");
    let full = (pauses.iter()).filter(|pause| pause["collector"].to_string().contains("full"));
    let count: u64 = full.map(|pause| pause["count"].as_u64().unwrap()).sum();
    assert!(count >= 6, "{pauses:?}");
}

#[test]
#[ignore = "needs Gradle: run scripts/test"]
fn the_newest_gradle_records_what_the_detectors_need() {
    let mut bench = warmed(NEWEST_GRADLE);
    for fault in [
        "eager-applied-hook",
        "network-cache",
        "processor-slow",
        "repeated-log-level",
        "resolution",
        "transform-slow",
    ] {
        check_found(&bench, fault);
    }
    check_sampled(&bench, "lookup-properties", "getProperties");
    check_pauses_are_recorded(&bench);
    check_after_a_failure(&bench);
    bench.backend = "jfr";
    check_found(&bench, "process-root-script");
    check_sampled(&bench, "logic-helper", "nextProbablePrime");
}

#[test]
#[ignore = "needs Gradle: run scripts/test all"]
fn the_oldest_gradle_records_what_the_detectors_need_tier_2() {
    let bench = warmed(OLDEST_GRADLE);
    for fault in ["eager-hook", "process-applied-script", "resolution"] {
        check_found(&bench, fault);
    }
    check_sampled(&bench, "lookup-properties", "getProperties");
}
