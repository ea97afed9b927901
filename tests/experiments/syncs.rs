//! `--sync`, on a build whose class paths wait while they are resolved.

use crate::support::{NEWEST_GRADLE, Profiles, Run, Sandbox, assert_has};
use crate::{assert_nothing_is_left, experiment, list, users_files};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::Command;

const SCRIPT: &str = "plugins { id 'java' }
dependencies { implementation files('one.jar') }
configurations.compileClasspath.incoming.beforeResolve { sleep 700 }
assert !System.getenv('GRADLE_OPTS')?.contains('gprof.client')
";
const PROJECTS: [&str; 4] = ["a", "b", "c", "d"];

fn project(sandbox: &Sandbox) -> PathBuf {
    let project = sandbox.project("project", "");
    sandbox.write(
        "project/settings.gradle",
        "rootProject.name = 'shop'\ninclude 'a', 'b', 'c', 'd'\nincludeBuild 'other'",
    );
    sandbox.write("project/gradle.properties", "org.gradle.workers.max=4\n");
    sandbox.project("project/other", "plugins { id 'java' }");
    for name in PROJECTS {
        sandbox.write(format!("project/{name}/build.gradle"), SCRIPT);
    }
    project
}

fn gprof(sandbox: &Sandbox, command: &str, arguments: &str) -> Command {
    experiment(sandbox, &sandbox.root.join("project"), command, arguments)
}

fn report(sandbox: &Sandbox) -> Value {
    let project = sandbox.root.join("project");
    sandbox
        .gprof(&project, "report --format json")
        .succeeds()
        .json()
}

fn names(entries: &Value, field: &str) -> Vec<String> {
    let name = |one: &Value| Some(one[field].as_str()?.to_owned());
    list(entries).iter().filter_map(name).collect()
}

fn each_ides_models_are_fetched(sandbox: &Sandbox) {
    let profiles = Profiles::of(&sandbox.root.join("project"));
    gprof(sandbox, "run --sync", "--offline")
        .succeeds()
        .says("asked by --sync")
        .never_says("IDE is not");
    assert_eq!(profiles.detail(&profiles.latest(), "Kind"), "sync");
    assert_eq!(profiles.detail(&profiles.latest(), "Tasks"), "--sync=idea");
    gprof(sandbox, "run --sync=vscode", "--offline").succeeds();
    assert_eq!(
        profiles.names("gradle-profile-2"),
        ["gradle-profile-2", "gradle-profile-2-2"]
    );
}

#[test]
fn a_sync_is_recorded_explained_and_compared() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = project(&sandbox);
    each_ides_models_are_fetched(&sandbox);
    let of_eclipse = report(&sandbox);
    assert_has(
        &names(&of_eclipse["sync"]["models"], "name").join(" "),
        ".EclipseProject",
    );
    assert_eq!(of_eclipse["suggestions"], json!([]));

    gprof(
        &sandbox,
        "bench --sync --runs 1 --warm-ups 0 --label serial",
        "--offline",
    )
    .succeeds();
    let serial = report(&sandbox);
    assert_eq!(serial["sync"]["triggers"], json!(["flag"]));
    let owners = names(&serial["owners"], "name").join(" ");
    assert!(
        owners.contains("build.gradle") && !owners.contains("models.gradle"),
        "{owners}"
    );
    assert_eq!(serial["sync"]["models"][0]["name"], "gprof.sync.SourceSets");
    assert_eq!(serial["sync"]["models"][0]["count"], 6);
    let mut slowest = names(&serial["sync"]["projects"], "path")[..4].to_vec();
    slowest.sort();
    assert_eq!(slowest, PROJECTS.map(|name| format!(":{name}")));
    assert_eq!(
        serial["suggestions"][0]["id"], "parallel-sync",
        "{serial:#}"
    );

    // With the advice followed there is none, and the waits overlap.
    let setting = serial["suggestions"][0]["edit"]["text"].as_str().unwrap();
    gprof(
        &sandbox,
        "bench --sync --runs 1 --warm-ups 0 --label parallel",
        &format!("-D{setting}"),
    )
    .succeeds();
    assert!(!names(&report(&sandbox)["suggestions"], "id").contains(&"parallel-sync".into()));
    let profiles = Profiles::of(&project);
    let mut models = profiles.records(&profiles.latest(), "operation");
    models.retain(|one| one["name"] == "gprof.sync.SourceSets");
    assert!(
        models
            .iter()
            .any(|one| one["thread"] != models[0]["thread"])
    );
    sandbox
        .gprof(&project, "diff serial parallel")
        .succeeds()
        .says("serial");

    gprof(&sandbox, "run --sync", "assemble")
        .finish()
        .exited(1)
        .says("leave out `assemble`");
    gprof(&sandbox, "run --sync", "--no-such")
        .finish()
        .exited(1)
        .says("--no-such");
    gprof(&sandbox, "run", "-q help -Didea.sync.active=true")
        .succeeds()
        .never_says("IDE");
    assert_eq!(profiles.detail(&profiles.latest(), "Kind"), "build");
    sandbox.write(
        "project/a/build.gradle",
        "throw new GradleException('planted')",
    );
    gprof(&sandbox, "run --sync", "--offline")
        .finish()
        .exited(1)
        .says("planted");
    assert_eq!(profiles.detail(&profiles.latest(), "Outcome"), "failure");
}

mod tier_2 {
    use super::*;

    #[test]
    fn fix_keeps_a_setting_and_refuses_a_patch_that_changes_the_models() {
        let sandbox = Sandbox::new(NEWEST_GRADLE);
        let project = project(&sandbox);
        let before = users_files(&sandbox, &project);
        let fix = gprof(
            &sandbox,
            "fix --sync --only parallel-sync --format json",
            "--offline",
        )
        .succeeds()
        .json();
        assert_eq!(fix["trials"][0]["verdict"], "kept", "{fix:#}");
        assert_has(fix["patch"].as_str().unwrap(), "+org.gradle.parallel=true");

        let lines = Vec::from_iter(SCRIPT.lines());
        let drop_dependency = |name| {
            let file = format!("--- a/{name}/build.gradle\n+++ b/{name}/build.gradle");
            format!(
                "{file}\n@@ -1,4 +1,2 @@\n {}\n-{}\n-{}\n {}\n",
                lines[0], lines[1], lines[2], lines[3]
            )
        };
        let patch = sandbox.write("quicker.patch", &PROJECTS.map(drop_dependency).concat());
        let command = format!("fix --sync --format json --try {}", patch.display());
        let tried = gprof(&sandbox, &command, "--offline")
            .finish()
            .exited(3)
            .json();
        assert_has(
            tried["trials"][0]["detail"].as_str().unwrap(),
            "ide-models.txt differs",
        );
        assert!(users_files(&sandbox, &project) == before);
        assert_nothing_is_left(&sandbox);
    }

    #[test]
    fn a_scenarios_sync_runs_without_its_ide() {
        let sandbox = Sandbox::new(NEWEST_GRADLE);
        let project = project(&sandbox);
        let installation = sandbox.gradle.canonicalize().unwrap();
        let scenario = format!(
            "sync {{ android-studio-sync {{}}, cleanup-tasks = [help], warm-ups = 0, iterations = 1, versions = [{:?}] }}",
            installation.ancestors().nth(2).unwrap()
        );
        sandbox.write("project/sync.scenarios", &scenario);
        let mut bench = sandbox.gprof(&project, "bench --scenario-file sync.scenarios");
        bench.succeeds().says("gprof starts no IDE");
        assert_eq!(
            report(&sandbox)["sync"]["models"][0]["name"],
            "gprof.sync.SourceSets"
        );
    }

    #[test]
    fn older_gradles_sync_too() {
        for version in ["6.8.2", "8.11.1"] {
            let sandbox = Sandbox::new(version);
            project(&sandbox);
            each_ides_models_are_fetched(&sandbox);
        }
    }
}
