//! The configuration, and the places and users that gprof has to work for.

use crate::support::{NEWEST_GRADLE, Profiles, Run, Sandbox, java_home, maven_repository, tool};
use crate::{SCRIPT, only_gprof_line};
use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn on_java_25_under_awkward_paths_tier_2() {
    let mut sandbox = Sandbox::named(NEWEST_GRADLE, "a b,c%p é");
    sandbox.java_home = java_home(&tool("jdk-25"));
    let project = sandbox.project("it's, 100% größer", SCRIPT);
    let configure = |text: &str| fs::write(project.join("gprof.toml"), text).unwrap();
    let profiles = Profiles::of(&project);
    sandbox.gprof(&project, "enable").succeeds();

    // jattach is the first to attach here; other tests leave that to the built-in client.
    configure("jattach_location = '/usr/bin/jattach'");
    for backend in ["async-profiler", "jfr"] {
        sandbox
            .gradle(&project, "work")
            .env("GPROF_BACKEND", backend)
            .succeeds()
            .never_says("gprof:");
        assert_eq!(profiles.detail(&profiles.latest(), "Backend"), backend);
        assert!(profiles.weight(&profiles.latest(), "build_") > 0);
    }

    configure(
        "asyncProfilerParameters = ['-e mem', '-b', '5000000']\nprofilerOutputLocation = 'out/a,b'",
    );
    sandbox
        .profiled(&project, "work")
        .succeeds()
        .says("-e mem is now called -e alloc")
        .says("-b is ignored");
    let custom = Profiles(project.join("out/a,b"));
    assert_eq!(
        custom.detail("gradle-profile-1", "Async profiler parameters"),
        "-e alloc -t"
    );
    assert!(
        custom.weight("gradle-profile-1", "build_") > 1_000_000,
        "allocations weigh bytes"
    );

    configure("async_profiler_parameters = ['-e', 'wall']");
    assert!(
        only_gprof_line(&sandbox.gradle(&project, "work").succeeds()).contains("--no-watch-fs")
    );
    assert_eq!(profiles.count(), 2);
    sandbox
        .gradle(&project, "work --no-watch-fs")
        .succeeds()
        .never_says("gprof:");
    assert!(profiles.weight(&profiles.latest(), "Unsafe.park") > 0);

    configure("async_profiler_parameters = ['--lock', '100s']");
    assert!(
        only_gprof_line(&sandbox.gradle(&project, "work").succeeds())
            .contains("the profile is empty")
    );

    configure("timeline = false\nkeep = 2");
    sandbox
        .gprof(&project, "run --label kept --")
        .arg(&sandbox.gradle)
        .arg("work")
        .succeeds();
    sandbox.gradle(&project, "work").succeeds();
    // The limit was lowered, so the older builds have no summaries yet, and go in the background.
    crate::support::eventually("retention", || {
        profiles.names("") == ["gradle-profile-4", "gradle-profile-5", "gradle-profile-6"]
    });
    assert!(profiles.records("gradle-profile-6", "operation").is_empty());
    let listed = sandbox
        .gprof(&project, "list --format json")
        .succeeds()
        .json();
    assert_eq!(listed["builds"][1]["label"], "kept");
}

#[test]
fn as_an_ordinary_user_with_builds_running_at_once_tier_2() {
    let mut sandbox = Sandbox::new("8.11.1");
    let [enabled, wrapped] = ["enabled", "wrapped"].map(|name| sandbox.project(name, SCRIPT));
    sandbox.write("wrapped/gprof.toml", "timeline = false");
    if nix::unistd::geteuid().is_root() {
        hand_over_to_nobody(&mut sandbox);
    }
    sandbox.gprof(&enabled, "enable").succeeds();

    // Each daemon serves a wrapped build in one round or the other, whichever Gradle picks.
    for round in 1..=2 {
        let mut builds = [
            sandbox.profiled(&wrapped, "work hold"),
            sandbox.gradle(&wrapped, "work hold"),
        ];
        builds.rotate_left(round - 1);
        let running = builds.map(|mut command| {
            let mut build = command.start();
            build.await_output("holding", 1);
            build
        });
        for _ in 0..2 {
            fs::write(wrapped.join("go"), "").unwrap();
            crate::support::eventually("a build to go on", || !wrapped.join("go").exists());
        }
        for build in running {
            build.finish().exited(0);
        }
        assert_eq!(Profiles::of(&wrapped).count(), round);
    }
    // Without Gradle's internals, only a task's failure tells the outcome.
    sandbox
        .profiled(&wrapped, "fail --configuration-cache")
        .finish()
        .exited(1);
    assert_eq!(
        Profiles::of(&wrapped).detail("gradle-profile-3", "Outcome"),
        "failure"
    );

    let both = [
        sandbox.gradle(&enabled, "work").start(),
        sandbox.profiled(&enabled, "work").start(),
    ];
    for build in both {
        build.finish().exited(0);
    }
    let profiles = Profiles::of(&enabled);
    assert_eq!(profiles.names(""), ["gradle-profile-1", "gradle-profile-2"]);
    assert_eq!(
        profiles.detail("gradle-profile-1", "Backend"),
        "async-profiler"
    );

    let labelled = [("left", "work"), ("right", "help")].map(|(label, task)| {
        let mut run = sandbox.gprof(&enabled, &format!("run --label {label} --"));
        let mut run = run.arg(&sandbox.gradle).args([task, "hold"]).start();
        run.await_output("holding", 1);
        (run, task)
    });
    for _ in 0..2 {
        fs::write(enabled.join("go"), "").unwrap();
        crate::support::eventually("a build to go on", || !enabled.join("go").exists());
    }
    for (run, task) in labelled {
        let summary = run.finish().exited(0).says(&format!("  {task} hold  "));
        assert_eq!(summary.stderr.matches("The files are in").count(), 1);
    }
    let of = |name| ["Label", "Tasks"].map(|key| profiles.detail(name, key));
    let mut recorded = [of("gradle-profile-3"), of("gradle-profile-4")];
    recorded.sort();
    assert_eq!(recorded, [["left", "work hold"], ["right", "help hold"]]);
}

/// Root's home is closed to others, so what the builds need is brought into the sandbox.
fn hand_over_to_nobody(sandbox: &mut Sandbox) {
    const NOBODY: u32 = 65534;
    let outer = sandbox.root.parent().unwrap().to_owned();
    let jar = "tools/profiler/async-profiler/4.5/async-profiler-4.5.jar";
    let repository = sandbox.home.join(".m2/repository");
    fs::remove_file(&repository).unwrap();
    fs::create_dir_all(repository.join(jar).parent().unwrap()).unwrap();
    fs::copy(maven_repository().join(jar), repository.join(jar)).unwrap();
    Command::new("chown")
        .args(["-R", &NOBODY.to_string()])
        .arg(&outer)
        .succeeds();

    let bring = |from: &Path, name: &str| {
        let copy = |flags| {
            Command::new("cp")
                .arg(flags)
                .arg(from)
                .arg(outer.join(name))
                .finish()
                .code
        };
        assert!(copy("-alT") == Some(0) || copy("-afT") == Some(0));
        outer.join(name)
    };
    let environment = bring(&tool("gradle-8.11.1"), "tools");
    sandbox.binary = bring(&sandbox.binary, "gprof");
    (sandbox.gradle, sandbox.java_home) = (environment.join("bin/gradle"), java_home(&environment));
    sandbox.user = Some(NOBODY);
}
