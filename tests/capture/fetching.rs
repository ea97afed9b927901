//! Getting async-profiler through the user's own Maven or Gradle, from a mirror on disk.

use crate::support::{NEWEST_GRADLE, Run, Sandbox, maven_repository};
use std::fs;
use std::path::PathBuf;

/// A sandbox without a local Maven repository, and a project in it.
fn without_artifacts() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    fs::remove_file(sandbox.home.join(".m2/repository")).unwrap();
    let project = sandbox.project("project", "");
    (sandbox, project)
}

fn backend(sandbox: &Sandbox) -> serde_json::Value {
    sandbox
        .gprof(&sandbox.root, "status --format json")
        .succeeds()
        .json()["backend"]
        .clone()
}

fn put_on_path(sandbox: &Sandbox, name: &str, script: &str) {
    // Any command makes the folder of programs.
    sandbox.gprof(&sandbox.root, "--version").succeeds();
    let program = sandbox.write(format!("../bin/{name}"), &format!("#!/bin/sh\n{script}\n"));
    std::process::Command::new("chmod")
        .arg("+x")
        .arg(program)
        .succeeds();
}

#[test]
fn gradle_resolves_it_through_the_users_mirror_and_leaves_no_daemon() {
    let (sandbox, project) = without_artifacts();
    let mirror = format!(
        "allprojects {{ repositories.maven {{ url = '{}' }} }}",
        maven_repository().display()
    );
    sandbox.write("gradle-home/init.d/mirror.gradle", &mirror);
    put_on_path(
        &sandbox,
        "gradle",
        &format!("exec '{}' \"$@\"", sandbox.gradle.display()),
    );
    sandbox
        .gprof(&project, "enable")
        .succeeds()
        .never_says("can't be fetched");
    assert_eq!(backend(&sandbox), "async-profiler");
    crate::support::eventually("no daemon to be left", || sandbox.processes("").is_empty());
}

#[test]
fn maven_resolves_it() {
    let (sandbox, project) = without_artifacts();
    let local = maven_repository().display().to_string();
    put_on_path(
        &sandbox,
        "mvn",
        &format!("exec /usr/bin/mvn --offline '-Dmaven.repo.local={local}' \"$@\""),
    );
    sandbox
        .gprof(&project, "enable")
        .succeeds()
        .never_says("can't be fetched");
    assert_eq!(backend(&sandbox), "async-profiler");
}

#[test]
fn a_wrong_checksum_is_refused_and_the_failure_remembered() {
    let (sandbox, project) = without_artifacts();
    put_on_path(
        &sandbox,
        "mvn",
        "echo tampered > async-profiler-4.5.jar; echo call >> \"$HOME/calls\"",
    );
    sandbox
        .gprof(&project, "run -- true --offline")
        .succeeds()
        .says("the build is --offline");
    assert!(!sandbox.home.join("calls").exists());
    for _ in 0..2 {
        sandbox
            .gprof(&project, "enable")
            .succeeds()
            .says("wrong SHA-256")
            .says("Flight Recorder");
    }
    assert_eq!(
        fs::read_to_string(sandbox.home.join("calls")).unwrap(),
        "call\n"
    );
    assert_eq!(backend(&sandbox), "jfr");
}
