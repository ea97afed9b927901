//! Builds whose tasks wait, so that each gain is far above any machine's noise.

use crate::support::{NEWEST_GRADLE, Run, Sandbox, assert_has, eventually};
use crate::{assert_nothing_is_left, experiment, list, users_files};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::MetadataExt;

/// The projects' tasks could run side by side. Each has a cacheable output that depends on an input
/// which it does not declare. The outputs lie beside the project, as Flutter has them.
const SCRIPT: &str = "
subprojects {
    layout.buildDirectory = rootProject.file(\"../out/$name\")
    tasks.register('work') {
        def (out, stamp, edited) = [new File(buildDir, 'out'), new File(buildDir, 'stamp'), rootProject.file('edited')]
        def top = rootDir
        outputs.files(out, stamp)
        outputs.cacheIf { true }
        doLast { sleep 2000; out.text = edited.text + 'git status --porcelain gradle.properties'.execute(null, top).text; stamp.text = System.nanoTime() }
    }
}
";

#[track_caller]
fn trial<'a>(tuning: &'a Value, name: &str) -> &'a Value {
    let is_it = |trial: &&Value| trial["setting"].as_str().unwrap().starts_with(name);
    list(&tuning["trials"]).iter().find(is_it).unwrap()
}

#[test]
fn only_a_setting_that_is_quicker_works_and_changes_no_output_is_kept() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.project("project", SCRIPT);
    sandbox.write("project/settings.gradle", "include 'a', 'b'");
    sandbox.write("project/a/README", "");
    sandbox.write("project/b/README", "");
    let properties = "# Ours\r\norg.gradle.parallel = false\r\norg.gradle.workers.max=2\r\nz=1";
    sandbox.write("project/gradle.properties", properties);
    for command in ["init -q", "add .", "commit -qm initial"] {
        crate::git(&sandbox, &project, command);
    }
    let mut before = users_files(&sandbox, &project);
    // Root's edit must leave the file with its owner.
    let settings = project.join("gradle.properties");
    let _ = std::os::unix::fs::chown(&settings, Some(4321), None);
    let owner = settings.metadata().unwrap().uid();
    // The first preparation with a setting fails.
    let counts = sandbox.write("counts/all", "").with_file_name("");
    let command = format!(
        "tune --apply --format json --allow-write {0} --prepare \
         'rm -rf ../out; echo x >> edited; ! (grep -q parallel.=.true gradle.properties && mkdir {0}/once)'",
        counts.display()
    );
    let tuning = experiment(
        &sandbox,
        &project,
        &command,
        "work --no-configuration-cache",
    )
    .succeeds()
    .json();
    let verdicts = ["parallel", "caching", "workers"]
        .map(|name| &trial(&tuning, &format!("org.gradle.{name}"))["verdict"]);
    assert_eq!(
        verdicts,
        ["kept", "changed-outputs", "not-tried"],
        "{tuning:#}"
    );
    assert_eq!(
        trial(&tuning, "org.gradle.caching")["detail"],
        "../out/a/out and 1 more differ"
    );
    assert_has(
        trial(&tuning, "-Xmx")["detail"].as_str().unwrap(),
        "outranks",
    );
    assert_eq!(tuning["properties"], json!({"org.gradle.parallel": "true"}));
    assert_eq!(
        tuning["set_aside"],
        json!(["../out/a/stamp", "../out/b/stamp"])
    );
    assert!(tuning["best_ms"].as_u64() < tuning["baseline_ms"].as_u64());
    let kept = trial(&tuning, "org.gradle.parallel")["detail"].as_str();
    assert_has(kept.unwrap(), "failed runs: 1 with it, 0 without");
    assert_eq!(settings.metadata().unwrap().uid(), owner);
    before.insert(
        project.join("gradle.properties"),
        properties.replace("false", "true").into(),
    );
    assert_eq!(users_files(&sandbox, &project), before);
    assert_nothing_is_left(&sandbox);
}

#[test]
fn a_build_with_nothing_to_gain_is_left_as_it_is_tier_2() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let script = "sleep 300\ngradle.buildFinished { }\ntasks.register('work') { doLast { file('made').text = '' } }\ntasks.register('idle')\n\
                  tasks.register('hold') { doLast { new File(System.getenv('HELD')).text = ''; sleep 600_000 } }";
    let project = sandbox.project("project", script);
    let before = users_files(&sandbox, &project);
    let tuned = experiment(&sandbox, &project, "tune --apply", "work").succeeds();
    tuned
        .says("Nothing to gain")
        .says("With org.gradle.configuration-cache=true")
        .says("buildFinished")
        .says("which is within the budget");
    let idle = experiment(&sandbox, &project, "tune --apply", "idle").succeeds();
    idle.says("wrote no file");

    let held = sandbox.write("held/.keep", "").with_file_name("sign");
    let hold = |command| {
        let mut command = experiment(&sandbox, &project, command, "hold");
        command.env("HELD", &held).start()
    };
    let running = hold("tune --allow-write ../held --apply");
    eventually("the build to start", || held.exists());
    running.signal(Signal::SIGTERM);
    running.finish().exited(143).says("It was interrupted");
    fs::remove_file(&held).unwrap();
    let cut = hold("tune --allow-write ../held --apply --budget 3s --format json")
        .finish()
        .exited(1)
        .json();
    assert_eq!(
        json!([cut["stopped"], cut["best_ms"], list(&cut["trials"]).len()]),
        json!(["budget", null, 10])
    );
    assert_eq!(users_files(&sandbox, &project), before);
    assert_nothing_is_left(&sandbox);
}
