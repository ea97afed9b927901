//! Which settings `gprof report` suggests, on recordings whose times are made up.

use crate::support::Scratch;
use crate::what_if::{DIAMOND, add_facts, build};
use serde_json::{Value, json};

const DETAILS: &str = ".profiles/gradle-profile-1.details";
const TIMELINE: &str = ".profiles/gradle-profile-1.timeline";

fn suggested(project: &Scratch) -> Value {
    let report = project.json("report");
    let all = report["suggestions"].as_array().unwrap().iter();
    all.map(|one| json!([one["id"], one["saving_ms"]]))
        .collect()
}

fn saving(project: &Scratch, id: &str) -> Value {
    let all = suggested(project);
    let found = all.as_array().unwrap().iter().find(|one| one[0] == id);
    found.map_or(Value::Null, |one| one[1].clone())
}

fn lose_outputs(project: &Scratch, task: &str) {
    let reason = "Output property 'out' file build/out has been removed.";
    let mut facts = json!({"outcome": "executed", "actionable": true, "could_be_cached": true, "reasons": [reason]});
    if task.ends_with("test") {
        facts["max_forks"] = json!(1);
    }
    add_facts(project, task, facts);
}

#[test]
fn the_configuration_cache_is_credited_with_the_tasks_that_it_runs_side_by_side() {
    let tasks = [(":a", 2000, 6000, &[][..]), (":b", 6000, 10_000, &[])];
    let project = build("9.3.1", true, &tasks);
    assert_eq!(suggested(&project), json!([["configuration-cache", 5800]]));
    let answer = project.json("what-if --configuration-cache");
    assert_eq!(answer["predicted_ms"], 10_000 - 5800);
}

#[test]
fn the_configuration_cache_has_the_name_that_its_gradle_knows() {
    for (version, setting) in [
        ("8.0.2", "org.gradle.unsafe.configuration-cache=true"),
        ("8.1", "org.gradle.configuration-cache=true"),
    ] {
        let report = build(version, true, &[]).json("report");
        assert_eq!(report["suggestions"][0]["setting"], setting);
    }
}

#[test]
fn what_helps_this_build_comes_before_the_build_cache() {
    let project = build("9.3.1", false, &DIAMOND);
    DIAMOND
        .iter()
        .for_each(|task| lose_outputs(&project, task.0));
    assert_eq!(
        suggested(&project),
        json!([
            ["parallel", 4000],
            ["configuration-cache", 5800],
            ["build-cache", 9900]
        ])
    );
    let report = project.json("report");
    assert!(
        !report["summary"].to_string().contains("caching"),
        "{report}"
    );
}

#[test]
fn the_build_cache_is_not_advised_for_what_the_user_made_run() {
    for (cleaning, lost, expected) in [
        (":clean", &[":jar", ":test"][..], json!(7200)),
        (":cleanTest", &[":jar", ":test"], json!(1800)),
        (":cleanJar", &[":jar", ":test"], json!(5400)),
        (":cleanTest", &[":test"], Value::Null),
        // The results were deleted by an earlier command.
        (":classes", &[":test"], Value::Null),
    ] {
        let tasks = [
            (cleaning, 2000, 2100, &[][..]),
            (":jar", 2100, 4100, &[cleaning]),
            (":test", 4100, 10_100, &[":jar"]),
        ];
        let project = build("9.3.1", true, &tasks);
        lost.iter().for_each(|task| lose_outputs(&project, task));
        assert_eq!(
            saving(&project, "build-cache"),
            expected,
            "{cleaning} {lost:?}"
        );
        let is_advised = project
            .out("why --format json")
            .contains("org.gradle.caching");
        assert_eq!(is_advised, !expected.is_null(), "{cleaning} {lost:?}");
    }
}

/// The setting that is advised for the last of these builds. Each has a new daemon on this JDK,
/// which is either used once or meant to stay.
fn daemon_advice(builds: &[(&str, bool)]) -> Value {
    let project = build("9.3.1", true, &[(":jar", 2000, 3000, &[])]);
    let (details, timeline) = (project.text(DETAILS), project.text(TIMELINE));
    // Gradle's start-up lasts until the first phase, here the execution.
    let timeline = timeline.replace(r#""kind":"configuration""#, r#""kind":"snapshot""#);
    for (number, (jdk, is_single_use)) in (1..).zip(builds) {
        let file = |extension| format!(".profiles/gradle-profile-{number}.{extension}");
        let process = format!(r#""process":{{"is_single_use":{is_single_use},"#);
        project
            .write(
                &file("details"),
                format!("{details}PID: {number}\nOther daemon: 1\nNew daemon: true\nJava version: {jdk}\n"),
            )
            .write(
                &file("timeline"),
                timeline.replace(r#""process":{"#, &process),
            )
            .write(&file("collapsed"), "java/lang/Thread.run 5\n");
    }
    let report = project.json("report");
    let mut all = report["suggestions"].as_array().unwrap().iter();
    let daemon = all.find(|one| one["id"] == "daemon");
    daemon.map_or(Value::Null, |one| one["setting"].clone())
}

#[test]
fn a_daemon_that_is_new_because_advice_was_followed_gets_no_advice() {
    let (off, on, other_jdk) = (("21", true), ("21", false), ("17", false));
    assert_eq!(daemon_advice(&[off, off]), "org.gradle.daemon=true");
    assert_eq!(daemon_advice(&[off, off, on]), Value::Null);
    // Only the first build's daemon is still there.
    assert_eq!(daemon_advice(&[on, other_jdk]), "toolchainVersion=21");
    assert_eq!(daemon_advice(&[on, on]), Value::Null);
    assert_eq!(daemon_advice(&[other_jdk, other_jdk, on]), Value::Null);
}
