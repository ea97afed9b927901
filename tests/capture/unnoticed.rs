//! A build does what it would do without gprof. `versions.rs` runs these steps on every Gradle.

use crate::support::{Finished, Profiles, Run, Running, Sandbox, maven_repository};
use nix::sys::signal::Signal;
use std::fs;
use std::path::Path;

const ARCHIVED: [&str; 9] = [
    "build.gradle",
    "docs/",
    "docs/manual.txt",
    "settings.gradle",
    "src/",
    "src/main/",
    "src/main/resources/",
    "src/main/resources/.profiles/",
    "src/main/resources/.profiles/own.txt",
];

pub fn all_steps(sandbox: &Sandbox, version: &str) {
    let project = sandbox.fixture("whole-folder");
    sandbox.write("whole-folder/src/main/resources/.profiles/own.txt", "");
    file_trees_do_not_see_the_output(sandbox, &project);
    if version != "5.3.1" {
        cache_hits_do_not_see_the_output(sandbox, &project);
        a_listed_environment_is_the_same_in_each_run(sandbox);
    }
    a_continuous_build_rests(sandbox, &project);
    what_cannot_be_hidden_is_explained(sandbox, &project);
    an_output_folder_that_gets_the_users_files_is_seen(sandbox);
    sandbox
        .gprof(&project, "disable")
        .succeeds()
        .says("the profiles stay in")
        .says("whole-folder/docs/runs; Gradle's file trees now see it");
    if version == crate::support::NEWEST_GRADLE {
        tests_that_profile_themselves_are_left_alone(sandbox);
    }
}

#[track_caller]
fn assert_archive_is_clean(project: &Path) {
    let archive = fs::File::open(project.join("build/all.zip")).unwrap();
    let mut archive = zip::ZipArchive::new(archive).unwrap();
    let mut names: Vec<_> = (0..archive.len())
        .map(|index| {
            String::from_utf8_lossy(archive.by_index(index).unwrap().name_raw()).into_owned()
        })
        .collect();
    names.sort();
    assert_eq!(names, ARCHIVED);
}

fn file_trees_do_not_see_the_output(sandbox: &Sandbox, project: &Path) {
    // Gradle takes new default excludes from a settings script, and fails if they change later.
    let excludes = "org.apache.tools.ant.DirectoryScanner.addDefaultExclude('**/*.bak')";
    let other = sandbox.project(
        "other",
        "tasks.register('copy', Copy) { from 'in'; into 'build/out' }",
    );
    sandbox.write("other/settings.gradle", excludes);
    sandbox.write("other/in/.profiles/own.txt", "");

    sandbox.profiled(project, "archive resources").succeeds();
    assert_archive_is_clean(project);
    assert!(project.join("build/resources/.profiles/own.txt").exists());
    sandbox.gradle(&other, "copy").succeeds();
    assert!(other.join("build/out/.profiles/own.txt").exists());
    sandbox
        .gradle(project, "archive")
        .succeeds()
        .says("1 up-to-date");

    // A daemon can hand on the variable of an earlier `gprof run` with an empty value.
    sandbox.gprof(project, "enable").succeeds();
    sandbox
        .gradle(project, "archive --rerun-tasks")
        .env("GPROF_RUN", "")
        .succeeds()
        .never_says("gprof:");
    sandbox
        .gradle(project, "archive")
        .succeeds()
        .says("1 up-to-date");
    assert_archive_is_clean(project);
    assert_eq!(Profiles::of(project).count(), 3);
}

fn cache_hits_do_not_see_the_output(sandbox: &Sandbox, project: &Path) {
    let tasks = "archive keepsFilter --configuration-cache";
    sandbox
        .gradle(project, tasks)
        .succeeds()
        .says("entry stored")
        .never_says("problems were found");
    for daemon in ["--daemon", "--no-daemon"] {
        sandbox
            .gprof(project, "run --strict --")
            .arg(&sandbox.gradle)
            .args(tasks.split(' ').chain([daemon]))
            .succeeds()
            .says("entry reused")
            .says("1 executed, 1 up-to-date")
            .never_says("the profile is empty");
    }
}

fn a_listed_environment_is_the_same_in_each_run(sandbox: &Sandbox) {
    let script = "def count = System.getenv().keySet().size()\n\
                  tasks.register('show') { doLast { println count } }";
    let project = sandbox.project("environment", script);
    for (label, cache) in [("first", "entry stored"), ("second", "entry reused")] {
        sandbox
            .gprof(&project, &format!("run --label {label} --"))
            .arg(&sandbox.gradle)
            .args(["show", "--configuration-cache"])
            .succeeds()
            .says(cache);
        let profiles = Profiles::of(&project);
        assert_eq!(profiles.detail(&profiles.latest(), "Label"), label);
    }
}

fn interrupt(build: Running) -> Finished {
    build.signal(Signal::SIGTERM);
    build.finish()
}

fn a_continuous_build_rests(sandbox: &Sandbox, project: &Path) {
    sandbox.write(
        "whole-folder/gprof.toml",
        "profiler_output_location = 'docs/runs'",
    );
    let mut build = sandbox.gradle(project, "archive --continuous").start();
    build.await_output("Waiting for changes", 1);
    // Gradle lists changes in order, so any that gprof made would come before this one.
    sandbox.write("whole-folder/docs/manual.txt", "edited");
    build.await_output("manual.txt", 1);
    build.await_output("Waiting for changes", 2);
    interrupt(build)
        .never_says("docs/runs")
        .never_says("gprof:");
    assert_archive_is_clean(project);
    assert_eq!(Profiles(project.join("docs/runs")).count(), 2);
}

fn what_cannot_be_hidden_is_explained(sandbox: &Sandbox, project: &Path) {
    let profiles = Profiles(project.join("docs/runs"));
    sandbox.gradle(project, "unfiltered").succeeds();
    let before = profiles.count();
    sandbox
        .gradle(project, "unfiltered licences")
        .finish()
        .exited(1)
        .says("gprof: a task ran because gprof's files in")
        .says("gprof: the build's failure names one of gprof's files");
    assert_eq!(profiles.count(), before + 1);

    let script = "rootDir.eachDir { if (it.name == '.profiles') include it.name }";
    sandbox.write("whole-folder/settings.gradle", script);
    sandbox
        .gradle(project, "help")
        .finish()
        .says("that folder is gprof's; delete it and set profiler_output_location");
    sandbox.write("whole-folder/settings.gradle", "");

    let before = profiles.count();
    let mut build = sandbox.gradle(project, "unfiltered --continuous").start();
    build.await_output("Waiting for changes", 1);
    for builds in 2..=3 {
        sandbox.write("whole-folder/docs/manual.txt", &builds.to_string());
        build.await_output("Waiting for changes", builds);
    }
    interrupt(build).says("gprof's files may be what triggers this continuous build");
    assert_eq!(profiles.count(), before + 1);
}

fn an_output_folder_that_gets_the_users_files_is_seen(sandbox: &Sandbox) {
    let script =
        "tasks.register('show') { doLast { println fileTree('.').include('**/*.txt')*.name } }";
    let project = sandbox.project("mixed", script);
    sandbox.write("mixed/gprof.toml", "profiler_output_location = 'reports'");
    sandbox.profiled(&project, "help").succeeds();
    sandbox.write("mixed/reports/own.txt", "");
    sandbox
        .gradle(&project, "show")
        .succeeds()
        .says("[own.txt]");
}

fn tests_that_profile_themselves_are_left_alone(sandbox: &Sandbox) {
    let project = sandbox.fixture("self-profiling");
    let repository = format!("repository={}", maven_repository().display());
    sandbox.write("self-profiling/gradle.properties", &repository);
    let profiles = Profiles::of(&project);
    for (backend, task) in [("async-profiler", "asprofTest"), ("jfr", "jfrTest")] {
        let build = sandbox
            .profiled(&project, &format!("{task} unforeseenTest ordinaryTest"))
            .env("GPROF_BACKEND", backend)
            .succeeds()
            .says("gprof was the cause: set forks = false")
            .never_says("deep stacks may be cut")
            .never_says("the daemon: this JVM used a profiler");
        let warnings = build.stderr.matches("gprof: Gradle Test Executor");
        assert_eq!(warnings.count(), 1, "{build:?}");
        let missed = profiles.detail(&profiles.latest(), "Missed");
        assert!(
            missed.contains("it may profile itself"),
            "{missed}\n{build:?}"
        );
        assert_eq!(missed.matches("left alone").count(), 1, "{missed}");
    }
}
