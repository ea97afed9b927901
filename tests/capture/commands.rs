//! What the capture commands do before and around Gradle.

use crate::support::{NEWEST_GRADLE, Run, Sandbox};
use nix::sys::signal::Signal;
use std::fs;

#[test]
fn run_leaves_input_arguments_and_exit_status_alone() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let run = |command: &str| sandbox.gprof(&sandbox.root, &format!("run -- {command}"));
    let mut echo = run(r#"sh -c 'cat; printf "[%s]" "$@"; exit 7' sh 'a b' --label -g ''"#).start();
    echo.send("typed\n");
    let echo = echo
        .finish()
        .exited(7)
        .says("installed")
        .says("no Gradle build ran");
    assert_eq!(echo.stdout, "typed\n[a b][--label][-g][]");
    run("sh -c 'kill -9 $$'")
        .finish()
        .exited(137)
        .never_says("installed");
    run("no-such-command").finish().exited(127);
    sandbox
        .gprof(&sandbox.root, "run --label 7 -- true")
        .finish()
        .exited(2);

    let mut trapping =
        run(r#"sh -c 'trap "exit 42" USR1; echo ready; while :; do sleep 0.05; done'"#).start();
    trapping.await_output("ready", 1);
    trapping.signal(Signal::SIGUSR1);
    trapping.finish().exited(42);
}

#[test]
fn run_installs_where_gradle_will_look_and_goes_on_where_it_cannot() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let wrapper = sandbox.write("gradlew", "echo built");
    let run = |home: &str| {
        sandbox
            .gprof(&sandbox.root, "run -- sh")
            .arg(&wrapper)
            .args(["-g", home])
            .succeeds()
    };
    run("other home").says("built");
    assert!(
        sandbox
            .root
            .join("other home/init.d/gprof.gradle")
            .is_file()
    );
    assert!(!sandbox.gradle_home.join("init.d").exists());
    run("gradlew/below-a-file")
        .says("built")
        .says("no profile: can't use the Gradle user home");
}

#[test]
fn each_cold_benchmark_gives_its_command_the_same_environment() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let command = "bench --cold -- sh -c 'echo $GPROF_RUN $GRADLE_OPTS >> seen'";
    for _ in 0..2 {
        sandbox
            .gprof(&sandbox.root, command)
            .finish()
            .says("no Gradle build ran");
    }
    let seen = fs::read_to_string(sandbox.root.join("seen")).unwrap();
    // Each benchmark tries its warm-up twice.
    let first = seen.lines().next().unwrap();
    assert_eq!(Vec::from_iter(seen.lines()), [first; 4]);
    assert!(first.contains("registry.base"), "{seen}");
}

#[test]
fn a_benchmark_goes_on_when_an_upgrade_has_taken_the_binary_away() {
    let mut sandbox = Sandbox::new(NEWEST_GRADLE);
    let copy = sandbox.root.join("gprof");
    std::process::Command::new("cp")
        .args([&sandbox.binary, &copy])
        .succeeds();
    sandbox.binary = copy.clone();
    let command = "bench -- sh -c 'rm -f gprof; readlink $GPROF_RUN/binary >> seen'";
    sandbox
        .gprof(&sandbox.root, command)
        .finish()
        .says("no Gradle build ran");
    let seen = fs::read_to_string(sandbox.root.join("seen")).unwrap();
    assert_eq!(Vec::from_iter(seen.lines()), [copy.to_str().unwrap(); 2]);
}

#[test]
fn the_init_script_stays_until_the_last_project_is_disabled() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let [first, second, third] = ["first", "second", "third"].map(|name| sandbox.project(name, ""));
    let script = sandbox.gradle_home.join("init.d/gprof.gradle");
    sandbox.write("gradle-home/init.d/profiling.gradle", "");
    sandbox
        .gprof(&sandbox.home, "enable")
        .finish()
        .exited(1)
        .says("in no Gradle project");
    sandbox
        .gprof(&first, "enable")
        .succeeds()
        .says("profiling.gradle is left from");
    let installed = script.metadata().unwrap().modified().unwrap();
    for project in [&second, &third] {
        sandbox
            .gprof(project, "enable")
            .succeeds()
            .never_says("installed");
    }
    assert_eq!(script.metadata().unwrap().modified().unwrap(), installed);
    assert_eq!(
        fs::read_dir(&first).unwrap().count(),
        2,
        "enabling writes nothing in a project"
    );

    sandbox
        .gprof(&first, "disable")
        .succeeds()
        .never_says("removed");
    let status = sandbox
        .gprof(&first, "status --format json")
        .succeeds()
        .json();
    assert_eq!(
        (&status["enabled"], &status["backend"]),
        (&false.into(), &"async-profiler".into())
    );
    assert_eq!(
        status["enabled_projects"],
        serde_json::json!([second, third])
    );
    sandbox
        .gprof(&sandbox.home, "disable --all")
        .succeeds()
        .says("removed");
    assert!(!script.exists() && script.with_file_name("profiling.gradle").exists());
}

#[test]
fn variables_outrank_the_projects_file_and_that_the_users() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.project("project", "");
    sandbox.write(
        "home/.config/gprof/gprof.toml",
        "backend = 'jfr'\nprofiler_output_location = 'users'",
    );
    sandbox.write(
        "project/gprof.toml",
        "profiler_output_location = 'projects'",
    );
    let mut status = sandbox.gprof(&project, "status --format json");
    let from_files = status.succeeds().json();
    assert_eq!(from_files["backend"], "jfr");
    assert_eq!(
        from_files["output"],
        project.join("projects").to_str().unwrap()
    );
    let from_variable = status
        .env("GPROF_PROFILER_OUTPUT_LOCATION", "variable")
        .succeeds()
        .json();
    assert_eq!(
        from_variable["output"],
        project.join("variable").to_str().unwrap()
    );
}

#[test]
fn a_process_that_is_no_jvm_is_never_signalled() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let mut bystander = sandbox.command("cat", &sandbox.root).start();
    let attach = format!("agent --attach {}", bystander.pid());
    sandbox
        .gprof(&sandbox.root, &attach)
        .finish()
        .exited(1)
        .says("is not a JVM");
    bystander.send("still here");
    bystander.finish().exited(0).says("still here");
}

#[test]
fn every_command_has_a_manual_page_and_an_example() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    sandbox.gprof(&sandbox.root, "man man/man1").succeeds();
    let pages: Vec<_> = fs::read_dir(sandbox.root.join("man/man1"))
        .unwrap()
        .flatten()
        .collect();
    assert!(
        pages
            .iter()
            .any(|page| page.file_name() == "gprof-art-profile-show.1")
    );
    for page in pages {
        let text = fs::read_to_string(page.path()).unwrap();
        let examples = text.split_once("Example").map_or("", |(_, rest)| rest);
        assert!(examples.contains("gprof "), "{page:?} has no example");
    }
}

#[test]
fn completions_name_the_commands() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    sandbox
        .gprof(&sandbox.root, "completions bash")
        .succeeds()
        .says("enable");
}

#[test]
fn diagnostics_are_off_unless_asked_for_and_hold_no_value_of_a_variable() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let run = |arguments: &str, level: &str| {
        let mut command = sandbox.gprof(&sandbox.root, arguments);
        command.env("GPROF_LOG", level).succeeds()
    };
    run("run -v -- true", "")
        .says("installing file=$GRADLE_USER_HOME/init.d/gprof.gradle")
        .says("the command has exited code=0");
    run("run -- true", "info").says("the command has exited");
    run("status", "a=b=c").says("GPROF_LOG is ignored");
    // A flag after the command's name is the command's own.
    let echo = run("run sh -c 'echo $0' -v", "").never_says("INFO");
    assert_eq!(echo.stdout, "-v\n");
}
