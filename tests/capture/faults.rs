//! Whatever is wrong with gprof, the build runs as it would have, and one line says why.

use crate::support::{NEWEST_GRADLE, Profiles, Run, Sandbox, eventually};
use crate::{SCRIPT, only_gprof_line};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

fn replace_with_script(path: &Path, script: &str) {
    let _ = fs::remove_file(path);
    fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_broken_installation_harms_no_build() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.project("project", SCRIPT);
    let profiles = Profiles::of(&project);
    let fails_because = |cause: &str| {
        let build = sandbox
            .gradle(&project, "work --configuration-cache")
            .succeeds();
        assert!(only_gprof_line(&build).contains(cause), "{build:?}");
        assert_eq!(profiles.count(), 0);
    };
    let status_says = |problem: &str| {
        let status = sandbox
            .gprof(&project, "status --format json")
            .succeeds()
            .json();
        assert!(status["problems"].to_string().contains(problem), "{status}");
    };
    sandbox.gprof(&project, "enable").succeeds();

    for (settings, cause) in [
        (
            "kep = 1",
            "gprof.toml:1: unknown key `kep`; did you mean `keep`?",
        ),
        (
            "async_profiler_location = 'nowhere'",
            "there is no libasyncProfiler.so",
        ),
        (
            "profiler_output_location = 'build.gradle/out'",
            "can't write in",
        ),
        (
            "async_profiler_parameters = ['--no-such']",
            "asprof has no option",
        ),
    ] {
        sandbox.write("project/gprof.toml", settings);
        fails_because(cause);
        status_says(cause);
    }
    sandbox.write(
        "project/gprof.toml",
        "async_profiler_parameters = ['-i', 'soon']",
    );
    fails_because("Invalid interval");
    fs::remove_file(project.join("gprof.toml")).unwrap();

    sandbox
        .gradle(&project, "work")
        .env("GPROF_ASYNC_PROFILER_PARAMETERS", "-t --planted-secret")
        .env("GPROF_LOG", "trace")
        .succeeds()
        .says("no option `--planted-secret`");
    let status = sandbox
        .gprof(&project, "status --format json")
        .succeeds()
        .json();
    let log = status["hook_log"].as_str().unwrap();
    sandbox.gprof(&project, "status").succeeds().says(log);
    let log = fs::read_to_string(log).unwrap();
    assert!(
        log.contains("unknown key `kep`")
            && log.contains("no option `$GPROF_ASYNC_PROFILER_PARAMETERS`"),
        "{log}"
    );
    assert!(!log.contains("planted-secret"), "{log}");

    let binary = sandbox.gradle_home.join("gprof/binary");
    fs::remove_file(&binary).unwrap();
    fails_because("binary is gone");
    status_says("binary that builds call is gone");
    replace_with_script(&binary, "exit 1");
    fails_because("ended early");
    replace_with_script(&binary, "exec sleep 601");
    fails_because("did not answer");
    eventually("the hung hooks to be ended", || {
        sandbox.processes("sleep 601").is_empty()
    });

    sandbox.gprof(&project, "enable").succeeds();
    a_killed_hook_or_daemon_loses_no_profile(&sandbox, &project);

    sandbox.write("project/gprof.toml", "not toml");
    sandbox.gprof(&project, "disable").succeeds();
    assert!(!sandbox.gradle_home.join("gprof").exists());
}

fn a_killed_hook_or_daemon_loses_no_profile(sandbox: &Sandbox, project: &Path) {
    let profiles = Profiles::of(project);
    let interrupted = |backend: &str, interruption: &dyn Fn()| {
        let mut build = sandbox
            .gradle(project, "work hold")
            .env("GPROF_BACKEND", backend)
            .start();
        build.await_output("holding", 1);
        interruption();
        fs::write(project.join("go"), "").unwrap();
        build.finish()
    };
    for backend in ["async-profiler", "jfr"] {
        let before = profiles.count();
        let build = interrupted(backend, &|| sandbox.kill("hook build")).exited(0);
        assert!(only_gprof_line(&build).contains("the next build recovers"));
        assert_eq!(profiles.count(), before);
        sandbox
            .gradle(project, "work")
            .env("GPROF_BACKEND", backend)
            .succeeds()
            .never_says("gprof:");
        let [recovered, next] = &profiles.names("")[before..] else {
            panic!("{:?}", profiles.names(""))
        };
        assert!(profiles.detail(recovered, "Note").contains("recovered"));
        assert!(profiles.weight(recovered, "build_") > 0 && profiles.weight(next, "build_") > 0);
    }

    interrupted("auto", &|| fs::remove_dir_all(&profiles.0).unwrap())
        .exited(0)
        .never_says("gprof:");
    assert_eq!(profiles.count(), 1);

    interrupted("auto", &|| sandbox.kill("GradleDaemon"));
    eventually("the killed daemon's profile", || profiles.count() == 2);
    assert_eq!(profiles.detail(&profiles.latest(), "Outcome"), "unknown");
    assert!(
        profiles
            .detail(&profiles.latest(), "Note")
            .contains("the JVM was killed")
    );
    assert_eq!(
        profiles.operation(&profiles.latest(), "task", ":work")["outcome"],
        "executed"
    );
}

#[test]
fn a_daemon_that_forbids_attaching_is_not_signalled() {
    attaching_is_forbidden(NEWEST_GRADLE);
}

#[test]
fn a_daemon_that_forbids_attaching_is_not_signalled_on_java_11_tier_2() {
    attaching_is_forbidden("7.4.2");
}

fn attaching_is_forbidden(gradle: &str) {
    let sandbox = Sandbox::new(gradle);
    sandbox.set_daemon_options("-XX:+DisableAttachMechanism");
    let project = sandbox.project("project", SCRIPT);
    sandbox.gprof(&project, "enable").succeeds();
    assert!(
        only_gprof_line(&sandbox.gradle(&project, "work").succeeds())
            .contains("attach is disabled")
    );
    let mut versions = fs::read_dir(sandbox.gradle_home.join("daemon"))
        .unwrap()
        .flatten();
    let logs = Profiles(versions.find(|entry| entry.path().is_dir()).unwrap().path());
    assert_eq!(
        logs.holding("The daemon has finished executing the build")
            .len(),
        1
    );
    assert_eq!(logs.holding("Full thread dump"), [] as [&Path; 0]);
}

#[test]
fn flight_recorder_stands_in_for_a_library_that_is_gone_or_may_not_load() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    // Someone else's recording shares its chunks with ours, and holds the environment.
    sandbox.set_daemon_options("-XX:-EnableDynamicAgentLoading -XX:StartFlightRecording=settings=default -Xlog:jfr+startup=off");
    let project = sandbox.project("project", SCRIPT);
    let profiles = Profiles::of(&project);
    sandbox.gprof(&project, "enable").succeeds();
    let build = sandbox
        .gradle(&project, "work")
        .env("TOKEN", "planted-secret")
        .succeeds();
    assert!(only_gprof_line(&build).contains("Dynamic agent loading is not enabled"));
    assert_eq!(profiles.detail("gradle-profile-1", "Backend"), "jfr");
    assert_eq!(profiles.holding("planted-secret"), [] as [&Path; 0]);

    fs::remove_dir_all(sandbox.home.join(".cache")).unwrap();
    let build = sandbox
        .gradle(&project, "work")
        .env("GPROF_BACKEND", "async-profiler")
        .succeeds();
    assert!(only_gprof_line(&build).contains("no profile: async-profiler is not installed"));
}
