//! The other JVMs of a build.

use crate::support::{NEWEST_GRADLE, Profiles, Run, Sandbox, maven_repository};
use std::fs;

#[test]
fn every_jvm_of_a_build_is_recorded_for_that_build_only() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.fixture("forks");
    // The Kotlin daemon is found through a folder in the real home, unless it is told another.
    let run_files = sandbox.root.join("kotlin-daemons");
    sandbox.set_daemon_options(&format!(
        "-Dkotlin.daemon.options=runFilesPath={}",
        run_files.display()
    ));
    let properties = format!(
        "repository={}\nkotlin.user.home={}\n",
        maven_repository().display(),
        sandbox.home.display()
    );
    sandbox.write("forks/gradle.properties", &properties);
    let profiles = Profiles::of(&project);
    let weight = |prefix: &str, frame: &str| -> u64 {
        profiles
            .names(prefix)
            .iter()
            .map(|name| profiles.weight(name, frame))
            .sum()
    };

    sandbox
        .profiled(&project, "test grind --offline")
        .env("TOKEN", "planted-secret")
        .succeeds()
        .never_says("WARNING");
    assert_eq!(profiles.detail("gradle-profile-1", "Missed"), "");
    assert!(weight("test-profile-1-", "Primes.searchFor") > 0);
    assert!(weight("worker-profile-1-", "Grind.execute") > 0);
    assert!(weight("worker-profile-1-", "com/sun/tools/javac") > 0);
    assert!(weight("kotlin-daemon-profile-1", "org/jetbrains/kotlin") > 0);
    let test_jvm = profiles.detail(&profiles.names("test-")[0], "Name");
    let task = profiles.operation("gradle-profile-1", "task", ":test");
    assert!(
        profiles.operation("gradle-profile-1", "test-process", &test_jvm)["end_ms"].as_i64()
            <= task["end_ms"].as_i64()
    );
    assert_eq!(profiles.holding("planted-secret"), [] as [String; 0]);

    // Nothing became a task's input, and idle JVMs are left alone.
    sandbox
        .gradle(&project, "test --offline")
        .succeeds()
        .never_says("executed");
    sandbox.gprof(&project, "enable").succeeds();
    sandbox.write(
        "forks/src/main/kotlin/Twice.kt",
        "fun twice(text: String): String = text.repeat(2)",
    );
    sandbox
        .gradle(&project, "compileKotlin --offline")
        .succeeds();
    assert_eq!(
        profiles.detail("kotlin-daemon-profile-2", "PID"),
        profiles.detail("kotlin-daemon-profile-1", "PID")
    );
    assert!(weight("kotlin-daemon-profile-2", "org/jetbrains/kotlin") > 0);
    assert!(
        weight(
            "kotlin-daemon-profile-2",
            "KotlinCompileDaemonBase.mainImpl"
        ) == 0
    );
    assert!(profiles.names("test-profile-2").is_empty());

    sandbox.write("forks/src/main/kotlin/Twice.kt", "fun twice() = 2");
    sandbox
        .gradle(&project, "compileKotlin --offline")
        .env("GPROF_FORKS", "false")
        .succeeds();
    assert_eq!(profiles.latest(), "gradle-profile-3");
    assert!(profiles.names("kotlin-daemon-profile-3").is_empty());

    for pid in sandbox.processes("java") {
        let open = fs::read_dir(format!("/proc/{pid}/fd"))
            .into_iter()
            .flatten()
            .flatten();
        let mut targets = open.filter_map(|file| fs::read_link(file.path()).ok());
        assert!(
            !targets.any(|file| file.ends_with("samples.jfr")),
            "{pid} is still being profiled"
        );
    }
}
