//! Each reason to run again beside its healthy twin, and what is stored to tell them.

use crate::support::{NEWEST_GRADLE, Profiles, Run, Sandbox, eventually, files_below};
use crate::{assert_marked_line, faults, git, list, reruns, root};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;

fn why(sandbox: &Sandbox, project: &Path, arguments: &str) -> Value {
    (sandbox
        .gprof(project, &format!("why --format json {arguments}"))
        .succeeds())
    .json()
}

fn after(sandbox: &Sandbox, project: &Path, gradle_arguments: &str) -> Value {
    sandbox.profiled(project, gradle_arguments).succeeds();
    why(sandbox, project, "")
}

/// As `change file`, or `change property` for an input that is no file.
fn inputs(answer: &Value, task: &str) -> Vec<String> {
    let line = |input: &Value| {
        let name = input["file"].as_str().or(input["property"].as_str());
        format!("{} {}", input["change"].as_str().unwrap(), name.unwrap())
    };
    list(&root(answer, task)["inputs"])
        .iter()
        .map(line)
        .collect()
}

#[test]
fn groovy_on_gradle_9() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = each_reason(&sandbox, "groovy");
    an_archive_is_compared_by_its_key(&sandbox, &project);
    lost_fingerprints_are_said_to_be(&sandbox, &project);
    fingerprints_go_with_their_last_build(&sandbox, &project);
    a_script_that_copies_the_environment_is_named(&sandbox);
    a_version_that_holds_the_commit_renames_jars_and_nothing_follows(&sandbox);
}

#[test]
fn groovy_on_gradle_8_tier_2() {
    each_reason(&Sandbox::new("8.11.1"), "groovy");
}

#[test]
fn kotlin_on_gradle_9_tier_2() {
    each_reason(&Sandbox::new(NEWEST_GRADLE), "kotlin");
}

fn each_reason(sandbox: &Sandbox, language: &str) -> std::path::PathBuf {
    let project = reruns(sandbox, language, "here");
    let first = after(sandbox, &project, "all");
    assert_eq!(
        faults(&first),
        [":never never-up-to-date", ":undeclared no-outputs"]
    );
    assert_eq!(root(&first, ":steady")["reason"], "no-history");

    let second = after(sandbox, &project, "all");
    let always = [
        ":first overlapping-outputs",
        ":never never-up-to-date",
        ":second overlapping-outputs",
        ":stamp input-changed",
        ":undeclared no-outputs",
    ];
    assert_eq!(faults(&second), always);
    assert_eq!(list(&second["roots"]).len(), always.len());
    assert_eq!(inputs(&second, ":stamp"), ["value builtAt"]);
    let stamp = root(&second, ":stamp");
    assert_eq!(stamp["cascade"], json!([":stampReader"]));
    let parts = [&stamp["wall_ms"], &stamp["steps"][0]["wall_ms"]].map(|ms| ms.as_u64().unwrap());
    assert_eq!(stamp["cost_ms"], parts[0] + parts[1]);
    for task in [":stamp", ":never", ":undeclared"] {
        assert_marked_line(&second, task, &project);
    }
    let asked = sandbox.gprof(&project, "why --task STAMPreader").succeeds();
    asked
        .says("because outputs of :stamp changed")
        .never_says(":never");

    // More changes than the three that Gradle names.
    for name in ["a", "b", "c", "d", "f"] {
        sandbox.write(format!("here/src/{name}.txt"), "edited");
    }
    fs::remove_file(project.join("src/e.txt")).unwrap();
    let edited = after(
        sandbox,
        &project,
        "all -Porder=two,one -Psecret=hunter2-second",
    );
    let changes = "modified src/a.txt,modified src/b.txt,modified src/c.txt,modified src/d.txt,removed src/e.txt,added src/f.txt";
    assert_eq!(inputs(&edited, ":sources").join(","), changes);
    assert_eq!(root(&edited, ":sources")["is_fault"], false);
    assert_eq!(inputs(&edited, ":ordered"), ["order classPath"]);
    assert_marked_line(&edited, ":ordered", &project);
    assert!(
        list(&edited["roots"])
            .iter()
            .all(|root| root["task"] != ":unordered")
    );
    assert_eq!(inputs(&edited, ":signed"), ["value keyPassword"]);
    no_password_is_stored(&project);

    sandbox.write("here/buildSrc/src/main/resources/version.txt", "2");
    let changed = after(sandbox, &project, "all --build-cache");
    let logic = root(&changed, ":buildSrc:processResources");
    assert_eq!(
        inputs(&changed, ":buildSrc:processResources"),
        ["modified buildSrc/src/main/resources/version.txt"]
    );
    assert!(
        list(&logic["cascade"]).contains(&json!(":steady")),
        "{changed:#}"
    );
    let reasons = list(&changed["roots"]).iter().map(|root| &root["reason"]);
    assert!(
        reasons
            .into_iter()
            .all(|reason| reason != "implementation-changed")
    );

    fs::remove_dir_all(project.join("build")).unwrap();
    let cleaned = after(sandbox, &project, "all --build-cache");
    assert_eq!(root(&cleaned, ":uncached")["reason"], "not-cacheable");
    assert_marked_line(&cleaned, ":uncached", &project);

    let elsewhere = reruns(sandbox, language, "somewhere/else");
    sandbox.write(
        "somewhere/else/buildSrc/src/main/resources/version.txt",
        "2",
    );
    sandbox
        .profiled(&elsewhere, "absolute relative sources --build-cache")
        .succeeds();
    let moved = why(sandbox, &elsewhere, "--against ../../here/.profiles");
    assert_eq!(faults(&moved), [":absolute absolute-path"]);
    assert_eq!(inputs(&moved, ":absolute"), ["path schema.txt"]);
    assert_marked_line(&moved, ":absolute", &elsewhere);
    assert_eq!(inputs(&moved, ":sources").len(), 6);
    assert_eq!(moved["from_cache"], 1);
    project
}

fn no_password_is_stored(project: &Path) {
    let profiles = Profiles::of(project);
    assert_eq!(profiles.holding("hunter2"), [] as [&Path; 0]);
    assert!(!profiles.holding("\"keyPassword\":{}").is_empty());
    assert_eq!(profiles.holding("\"keyPassword\":{\""), [] as [&Path; 0]);
}

fn an_archive_is_compared_by_its_key(sandbox: &Sandbox, project: &Path) {
    sandbox.gprof(project, "share -o ../here.zip").succeeds();
    let elsewhere = sandbox.root.join("somewhere/else");
    let moved = why(sandbox, &elsewhere, "--against ../../here.zip");
    assert_eq!(faults(&moved), [":absolute absolute-path"]);
    let unpacked = sandbox.root.join("unpacked");
    let archive = zip::ZipArchive::new(fs::File::open(sandbox.root.join("here.zip")).unwrap());
    archive.unwrap().extract(&unpacked).unwrap();
    for private in ["schema.txt", "builtAt", "stampReader"] {
        assert_eq!(
            Profiles(unpacked.clone()).holding(private),
            [] as [&Path; 0]
        );
    }
    sandbox
        .gprof(project, "share --key ../other.tsv -o ../other.zip")
        .succeeds();
    let refused = sandbox
        .gprof(&elsewhere, "why --against ../../other.zip")
        .finish();
    refused.exited(1).says("shared with another key");
}

fn lost_fingerprints_are_said_to_be(sandbox: &Sandbox, project: &Path) {
    let parts = sandbox.root.join("somewhere/else/.profiles/.fingerprints");
    for file in files_below(&parts) {
        fs::write(parts.join(file), "{\"cut").unwrap();
    }
    let damaged = sandbox
        .gprof(project, "why ../somewhere/else/.profiles --format json")
        .succeeds();
    damaged
        .says("some inputs can't be compared")
        .says(":absolute");
}

fn fingerprints_go_with_their_last_build(sandbox: &Sandbox, project: &Path) {
    let folder = project.join(".profiles/.fingerprints");
    let parts = || -> Vec<String> {
        let packs = files_below(&folder).into_iter();
        let text =
            String::from_iter(packs.map(|pack| fs::read_to_string(folder.join(pack)).unwrap()));
        let ids = text.lines().filter_map(|line| line.split_once('\t'));
        ids.map(|(id, _)| id.to_owned()).collect()
    };
    let before = parts();
    sandbox.profiled(project, "steady --build-cache").succeeds();
    assert_eq!(parts(), before);
    sandbox
        .profiled(project, "steady --build-cache")
        .env("GPROF_KEEP", "1")
        .succeeds();
    eventually("retention", || sandbox.processes("hook history").is_empty());
    assert_eq!(Profiles::of(project).count(), 1);
    assert!(parts().len() < before.len() / 3, "{:?}", parts());
    sandbox
        .gprof(project, "why")
        .succeeds()
        .never_says("can't be compared");
    // The deleted builds' roots live on in their summaries.
    let trend = sandbox
        .gprof(project, "trend --format json")
        .succeeds()
        .json();
    assert_eq!(trend["total"]["builds"], 7);
    assert!(
        list(&trend["recurring"])
            .iter()
            .any(|one| one["owner"] == ":stamp"),
        "{trend:#}"
    );
}

fn a_script_that_copies_the_environment_is_named(sandbox: &Sandbox) {
    let script = "tasks.register('greet') { doLast { } }\ndef all = new HashMap(System.getenv())\n";
    let project = sandbox.project("environment", script);
    for id in ["1", "2"] {
        let mut build = sandbox.profiled(&project, "greet --configuration-cache");
        build.env("SHELL_COMMAND_ID", id).succeeds();
    }
    let cache = &why(sandbox, &project, "")["configuration_cache"];
    assert_eq!(
        [&cache["state"], &cache["location"]],
        ["miss", "build.gradle:2"]
    );
}

fn a_version_that_holds_the_commit_renames_jars_and_nothing_follows(sandbox: &Sandbox) {
    let script = "subprojects {
        apply plugin: 'java'
        version = findProperty('named') ?: 'git rev-parse HEAD'.execute(null, rootDir).text.trim()
    }
    project(':app').dependencies.add('implementation', project(':lib'))";
    let project = sandbox.project("versioned", script);
    sandbox.write("versioned/settings.gradle", "include 'app', 'lib'");
    sandbox.write("versioned/app/src/main/java/A.java", "class A { L l; }");
    sandbox.write("versioned/lib/src/main/java/L.java", "class L {}");
    git(sandbox, &project, "init -q");
    let commit_and_build = |arguments| {
        git(sandbox, &project, "commit -qm next --allow-empty");
        after(sandbox, &project, arguments)
    };
    commit_and_build("jar --build-cache");
    let renamed = commit_and_build("jar --build-cache");
    let jars = [":app:jar output-changed", ":lib:jar output-changed"];
    assert_eq!(faults(&renamed), jars);
    let message = |answer: &Value| root(answer, ":lib:jar")["message"].clone();
    assert_eq!(message(&renamed), "its output's name holds the commit");

    // Gradle's own reason for `:app:compileJava` now names the jar of the first build.
    sandbox.write(
        "versioned/lib/src/main/java/L.java",
        "class L { int edited; }",
    );
    let edited = commit_and_build("jar --build-cache");
    let cascade = list(&root(&edited, ":lib:compileJava")["cascade"]);
    assert!(cascade.contains(&json!(":app:compileJava")), "{edited:#}");

    after(sandbox, &project, "jar -Pnamed=1.9-rc");
    let released = after(sandbox, &project, "jar -Pnamed=1.10-rc");
    assert_eq!(
        message(&released),
        "its output's name has '10' where it had '9'"
    );
}

#[test]
fn gradle_7_is_told_the_flag_that_gives_fingerprints_tier_2() {
    let sandbox = Sandbox::new("7.4.2");
    let project = reruns(&sandbox, "groovy", "project");
    fs::remove_dir_all(project.join("buildSrc")).unwrap();
    let edit = |text: &str, arguments: &str| {
        for name in ["a", "b", "c", "d"] {
            sandbox.write(format!("project/src/{name}.txt"), text);
        }
        after(&sandbox, &project, arguments)
    };
    edit("1", "sources");
    let without = edit("2", "sources");
    assert_eq!(inputs(&without, ":sources").len(), 3);
    assert!(
        without["notes"][0]
            .as_str()
            .unwrap()
            .contains("--build-cache")
    );
    edit("3", "sources --build-cache");
    let with = edit("4", "sources --build-cache");
    assert_eq!(
        (inputs(&with, ":sources").len(), &with["notes"]),
        (4, &json!([]))
    );
}
