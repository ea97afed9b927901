//! What must hold on every Gradle that gprof supports.

use crate::SCRIPT;
use crate::support::{NEWEST_GRADLE, OLDEST_GRADLE, Profiles, Run, Sandbox, eventually};
use nix::sys::signal::Signal;
use std::path::Path;

#[test]
fn gradle_5_tier_2() {
    all_steps("5.3.1");
}

#[test]
fn gradle_6_tier_2() {
    all_steps("6.8.2");
}

#[test]
fn gradle_7_tier_2() {
    all_steps("7.4.2");
}

#[test]
fn gradle_8_tier_2() {
    all_steps("8.11.1");
}

#[test]
fn gradle_9() {
    all_steps("9.3.1");
}

#[test]
fn gradle_9_with_the_jvms_defaults() {
    with_the_jvms_defaults(NEWEST_GRADLE);
}

#[test]
fn gradle_5_with_the_jvms_defaults_tier_2() {
    with_the_jvms_defaults(OLDEST_GRADLE);
}

/// Other tests' daemons have only the quick compiler and the serial collector, unlike a user's.
fn with_the_jvms_defaults(version: &str) {
    let sandbox = Sandbox::new(version);
    sandbox.use_default_daemon_options();
    let sample = sandbox.fixture("sample");
    the_planted_burn_has_its_weight(&sandbox, &sample);
    assert!(Profiles::of(&sample).weight("gradle-profile-1", "[C2 Compiler") > 0);
    assert_eq!(sandbox.processes("UseSerialGC"), [0; 0]);
    for build in [1, 2] {
        let report = format!("report {build} --format json");
        let report = sandbox.gprof(&sample, &report).succeeds().json();
        assert!(
            report["critical_chain"]
                .to_string()
                .contains(":core:checksum"),
            "{report}"
        );
    }
    let gc = sandbox
        .gprof(&sample, "gc 1 --format json")
        .succeeds()
        .json();
    assert!(gc["collections"].as_u64() > Some(0), "{gc}");
    a_cancelled_build_keeps_its_profile(&sandbox, &sandbox.project("small", SCRIPT));
}

fn all_steps(version: &str) {
    let sandbox = Sandbox::new(version);
    sandbox.set_daemon_options("-Ddaemon.token=planted-secret");
    let sample = sandbox.fixture("sample");
    let small = sandbox.project("small", SCRIPT);
    the_planted_burn_has_its_weight(&sandbox, &sample);
    profiling_changes_no_task_and_hides_no_edit(&sandbox, &sample);
    a_failed_build_keeps_its_profile(&sandbox, &small);
    nested_builds_give_one_profile(&sandbox);
    if version != "5.3.1" {
        plain_and_profiled_builds_share_a_cache_entry(&sandbox, &small);
    }
    if version == NEWEST_GRADLE {
        crate::whole::all_steps(&sandbox);
    }
    crate::unnoticed::all_steps(&sandbox, version);
    a_cancelled_build_keeps_its_profile(&sandbox, &small);
    eventually("the hooks to end", || {
        sandbox.processes(" hook ").is_empty()
    });
}

fn the_planted_burn_has_its_weight(sandbox: &Sandbox, sample: &Path) {
    let profiles = Profiles::of(sample);
    sandbox.gprof(&sample.join("core/src"), "enable").succeeds();
    for (number, backend) in [(1, "async-profiler"), (2, "jfr")] {
        let mut build = sandbox.gradle(
            sample,
            "assemble --warning-mode all -Pa=planted-secret -Db=planted-secret",
        );
        build
            .env("GPROF_BACKEND", backend)
            .env("TOKEN", "planted-secret");
        build.succeeds().never_says("gprof:").never_says("eprecat");

        let name = format!("gradle-profile-{number}");
        let detail = |key| profiles.detail(&name, key);
        assert_eq!(
            [detail("Backend"), detail("Outcome"), detail("Tasks")],
            [backend, "success", "assemble"]
        );
        assert_eq!(
            [detail("New daemon"), detail("Configuration cache")],
            [&(number == 1).to_string(), "off"]
        );
        assert_eq!(detail("Samples"), profiles.weight(&name, "").to_string());
        assert_eq!(detail("Note"), "");

        let task = profiles.operation(&name, "task", ":core:checksum");
        let wall_ms = task["end_ms"].as_u64().unwrap() - task["start_ms"].as_u64().unwrap();
        // Flight Recorder also samples a thread that is waiting for a core.
        let expected = if backend == "jfr" {
            120..=wall_ms / 10 + 2
        } else {
            135..=165
        };
        let weight = profiles.weight(&name, "plantedBurn");
        assert!(
            expected.contains(&weight),
            "{backend}: {weight} samples, not {expected:?}"
        );
        sandbox
            .gprof(
                sample,
                &format!("sanitize .profiles/{name}.collapsed -o clean.collapsed"),
            )
            .succeeds();
        assert_eq!(
            Profiles(sample.into()).weight("clean", "plantedBurn"),
            weight
        );
    }
    let classes = profiles.records("gradle-profile-1", "script");
    let class = classes
        .iter()
        .find(|script| script["path"] == "app/build.gradle")
        .unwrap();
    assert!(
        profiles.weight("gradle-profile-1", class["class"].as_str().unwrap()) > 0 || {
            let core = classes
                .iter()
                .find(|script| script["path"] == "core/build.gradle")
                .unwrap();
            profiles.weight("gradle-profile-1", core["class"].as_str().unwrap()) > 0
        }
    );
    assert!(
        !profiles
            .records("gradle-profile-1", "collection")
            .is_empty()
    );
    for private in ["planted-secret", sandbox.root.to_str().unwrap()] {
        assert_eq!(profiles.holding(private), [] as [&Path; 0], "{private}");
    }
}

fn profiling_changes_no_task_and_hides_no_edit(sandbox: &Sandbox, sample: &Path) {
    sandbox
        .gprof(sample, "disable")
        .succeeds()
        .says("rebuild its configuration caches");
    assert!(!sandbox.gradle_home.join("init.d/gprof.gradle").exists());
    sandbox
        .gradle(sample, "jar")
        .succeeds()
        .says("4 up-to-date");
    assert_eq!(Profiles::of(sample).count(), 2);

    let mut build = sandbox.profiled(sample, "jar");
    build.env("GPROF_ASYNC_PROFILER_PARAMETERS", "-e cpu -i 1ms");
    build.succeeds().says("4 up-to-date").says("installed");
    sandbox.write(
        "sample/app/src/main/java/sample/Main.java",
        "package sample; class Main {}",
    );
    sandbox
        .profiled(sample, "jar")
        .succeeds()
        .says("2 executed")
        .never_says("installed");
    let profiles = Profiles::of(sample);
    let compile = profiles.operation(&profiles.latest(), "task", ":app:compileJava");
    assert!(
        compile["reasons"]
            .to_string()
            .contains(" app/src/main/java/sample/Main.java"),
        "{compile}"
    );
}

fn a_failed_build_keeps_its_profile(sandbox: &Sandbox, small: &Path) {
    let profiles = Profiles::of(small);
    sandbox.gradle(small, "work").succeeds().never_says("gprof");
    assert!(!profiles.0.exists());
    sandbox
        .profiled(small, "work fail")
        .finish()
        .exited(1)
        .says("planted");
    assert_eq!(profiles.detail("gradle-profile-1", "Outcome"), "failure");
    assert_eq!(
        profiles.operation("gradle-profile-1", "task", ":fail")["outcome"],
        "failed"
    );

    let broken = sandbox.project("broken", "");
    sandbox.write(
        "broken/settings.gradle",
        "Thread.sleep(600)\nthrow new GradleException('planted')",
    );
    sandbox.profiled(&broken, "help").finish().exited(1);
    let profiles = Profiles::of(&broken);
    assert_eq!(profiles.detail("gradle-profile-1", "Outcome"), "failure");
    let length = |wait: &serde_json::Value| {
        wait["end_ms"].as_i64().unwrap() - wait["start_ms"].as_i64().unwrap()
    };
    let longest_wait = profiles
        .records("gradle-profile-1", "wait")
        .iter()
        .map(length)
        .max();
    assert!(longest_wait.is_some_and(|ms| ms >= 400), "{longest_wait:?}");
}

fn nested_builds_give_one_profile(sandbox: &Sandbox) {
    let outer = sandbox.project(
        "outer",
        "tasks.register('all') { dependsOn gradle.includedBuild('inner').task(':work') }",
    );
    sandbox.write("outer/settings.gradle", "includeBuild 'inner'");
    sandbox.project("outer/inner", SCRIPT);
    sandbox.project("outer/buildSrc", "");
    let mut build = sandbox.profiled(&sandbox.root, "-p outer all");
    build.succeeds();
    let profiles = Profiles::of(&outer);
    assert_eq!(profiles.names(""), ["gradle-profile-1"]);
    assert_eq!(
        profiles.operation("gradle-profile-1", "task", ":inner:work")["outcome"],
        "executed"
    );
    assert!(!outer.join("inner/.profiles").exists() && !outer.join("buildSrc/.profiles").exists());
}

fn plain_and_profiled_builds_share_a_cache_entry(sandbox: &Sandbox, small: &Path) {
    let profiles = Profiles::of(small);
    let arguments = "work --configuration-cache --warning-mode all";
    let recorded = |count: usize, cache: &str| {
        assert_eq!(profiles.count(), count);
        let latest = profiles.latest();
        assert_eq!(profiles.detail(&latest, "Configuration cache"), cache);
        assert_eq!(profiles.detail(&latest, "Outcome"), "success");
        assert_eq!(
            profiles.operation(&latest, "task", ":work")["outcome"],
            "executed"
        );
        latest
    };
    sandbox
        .gradle(small, arguments)
        .succeeds()
        .says("entry stored.");
    sandbox
        .profiled(small, arguments)
        .succeeds()
        .says("entry reused")
        .never_says("eprecat");
    recorded(2, "hit");

    sandbox.write("small/build.gradle", &format!("{SCRIPT}\n// edited"));
    sandbox
        .profiled(small, arguments)
        .succeeds()
        .says("entry stored.");
    let reason = profiles.records(&recorded(3, "miss"), "cache_miss_reason");
    assert!(
        reason
            .iter()
            .any(|text| text.to_string().contains("build.gradle")),
        "{reason:?}"
    );
    sandbox
        .gradle(small, arguments)
        .succeeds()
        .says("entry reused");

    // What the daemon learnt from a plain build's scripts does not describe the next.
    sandbox.write("small/build.gradle", &format!("{SCRIPT}\n// edited again"));
    sandbox
        .gradle(small, arguments)
        .succeeds()
        .says("entry stored.");
    sandbox.profiled(small, arguments).succeeds();
    recorded(4, "hit");

    // No script runs in this new daemon, which also exits as soon as the build ends.
    sandbox
        .profiled(small, &format!("{arguments} --no-daemon"))
        .succeeds()
        .says("entry reused");
    assert_eq!(profiles.detail(&recorded(5, "hit"), "New daemon"), "true");

    // The entry names gprof's classes. Whoever clears them out gets a new entry, and no failure.
    std::fs::remove_dir_all(sandbox.gradle_home.join("caches/gprof")).unwrap();
    sandbox
        .profiled(small, &format!("{arguments} --no-daemon"))
        .succeeds()
        .says("entry stored.");
    recorded(6, "miss");
}

fn a_cancelled_build_keeps_its_profile(sandbox: &Sandbox, small: &Path) {
    let profiles = Profiles::of(small);
    let before = profiles.count();
    let mut build = sandbox.profiled(small, "work hold").start();
    build.await_output("holding", 1);
    build.signal(Signal::SIGTERM);
    build.finish().exited(143);
    assert_eq!(profiles.count(), before + 1);
    assert_eq!(profiles.detail(&profiles.latest(), "Outcome"), "cancelled");
    assert!(profiles.weight(&profiles.latest(), "build_") > 0);
}
