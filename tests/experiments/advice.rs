//! Advice that rests on what Gradle and git say: its line, and the text to paste.

use crate::support::{NEWEST_GRADLE, Run, Sandbox, assert_has};
use crate::{list, root};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;

/// No line names the tasks, and a decoy does.
const GROOVY: &str = r#"def decoy = { create -> create('makeA') }
['A', 'B'].each { name ->
    tasks.register("make$name") {
        def out = layout.buildDirectory.file("made$name/out").get().asFile
        doLast { Thread.sleep(600); out.parentFile.mkdirs(); out.text = '' }
    }
}
tasks.register('pack', Zip) { dependsOn 'makeA', 'makeB'; from 'api'; destinationDirectory = file('out'); archiveFileName = 'a.zip' }
"#;
const KOTLIN: &str = r#"fun decoy(create: (String) -> Unit) = create("makeA")
for (name in listOf("A", "B")) {
    tasks.register("make$name") {
        val out = layout.buildDirectory.file("made$name/out").get().asFile
        doLast { Thread.sleep(600); out.parentFile.mkdirs(); out.writeText("") }
    }
}
tasks.register<Zip>("pack") { dependsOn("makeA", "makeB"); from("api"); destinationDirectory = file("out"); archiveFileName = "a.zip" }
"#;

fn ask(sandbox: &Sandbox, project: &Path, command: &str) -> Value {
    let command = format!("{command} --format json");
    sandbox.gprof(project, &command).succeeds().json()
}

fn pasted_text_works(sandbox: &Sandbox, file: &str, script: &str) {
    sandbox.write("pasted/settings.gradle", "");
    sandbox.write("pasted/api/schema", "");
    sandbox.write(format!("pasted/{file}"), script);
    let project = sandbox.root.join("pasted");
    sandbox.profiled(&project, "pack").succeeds();
    let why = ask(sandbox, &project, "why");
    let mut script = script.to_owned();
    for task in [":makeA", ":makeB"] {
        let root = root(&why, task);
        assert_eq!(root["location"], format!("{file}:3"), "{why:#}");
        assert_eq!(root["edit"]["file"], file);
        script += &format!("{}\n", root["edit"]["text"].as_str().unwrap());
    }
    // As it stands, the text can't make a build stale.
    sandbox.write(format!("pasted/{file}"), &script);
    sandbox.gradle(&project, "pack").finish().exited(1);
    let filled_in = script.replace("EACH FOLDER THAT IT READS", "api");
    sandbox.write(format!("pasted/{file}"), &filled_in);
    sandbox.gradle(&project, "pack").succeeds();
    sandbox
        .gradle(&project, "pack")
        .succeeds()
        .says("3 up-to-date");
}

fn patterns_are_one_finding(sandbox: &Sandbox) {
    let task = |name| {
        format!(
            "tasks.register('{name}') {{\n    inputs.files(fileTree('.') {{ include '**/*.{name}' }}.filter {{ true }})\n    outputs.file('build/{name}')\n    doLast {{}}\n}}\n"
        )
    };
    let project = sandbox.project("walked", &["md", "yml"].map(task).concat());
    for at in 0..30_000 {
        sandbox.write(format!("walked/web/modules/{}/{at}.js", at / 3), "");
    }
    for _ in 0..2 {
        sandbox
            .profiled(&project, "md yml --no-watch-fs")
            .succeeds();
    }
    let report = ask(sandbox, &project, "report");
    let titles = Vec::from_iter(list(&report["findings"]).iter().map(|one| &one["title"]));
    let title = "2 patterns that begin with **/ make Gradle walk web/modules, to check 2 tasks";
    assert_eq!(titles, [title]);
}

fn checkouts_differ(sandbox: &Sandbox) {
    let script = "tasks.register('pack', Copy) { from 'api'; into 'build/api' }";
    let first = sandbox.project("first", script);
    sandbox.write("first/api/schema", "a\nb\n");
    let git = |arguments: &str| {
        let arguments = format!("-c user.name=test -c user.email=test@example.com {arguments}");
        sandbox
            .command("git", &first)
            .args(arguments.split(' '))
            .succeeds();
    };
    [
        "init -q",
        "add .",
        "commit -qm start",
        "clone -q -c core.autocrlf=true . ../second",
    ]
    .into_iter()
    .for_each(git);
    let second = sandbox.root.join("second");
    for project in [&first, &second] {
        sandbox.profiled(project, "pack").succeeds();
    }
    let against = |project: &Path, other: &str| {
        root(
            &ask(
                sandbox,
                project,
                &format!("why --against ../{other}/.profiles"),
            ),
            ":pack",
        )
        .clone()
    };
    for (project, other, how) in [
        (&second, "first", "CRLF here"),
        (&first, "second", "CRLF there"),
    ] {
        let root = against(project, other);
        assert_has(root["message"].as_str().unwrap(), how);
        assert_eq!(
            [&root["is_fault"], &root["edit"]["file"]],
            [&json!(true), &json!(".gitattributes")]
        );
    }
    fs::write(first.join("api/schema"), "edited").unwrap();
    sandbox.profiled(&first, "pack").succeeds();
    assert_eq!(against(&first, "second")["is_fault"], false);
}

fn problems_are_remembered(sandbox: &Sandbox) {
    let script = "Thread.sleep(1500)\ngradle.buildFinished {}\ntasks.register('work')";
    let project = sandbox.project("refused", script);
    let caveat = || {
        sandbox.profiled(&project, "work").succeeds();
        ask(sandbox, &project, "report")["suggestions"][0]["caveat"].to_string()
    };
    assert_has(&caveat(), "try --configuration-cache first");
    let refused = sandbox
        .profiled(&project, "work --configuration-cache")
        .finish();
    refused.exited(1).says("build.gradle:2");
    let problems = &ask(sandbox, &project, "why")["configuration_cache"]["problems"];
    assert_eq!(
        [&problems[0]["cause"], &problems[0]["location"]],
        ["listener", "build.gradle:2"]
    );
    assert_has(&caveat(), "it had 1 problem");
}

#[test]
fn on_gradle_9() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    pasted_text_works(&sandbox, "build.gradle", GROOVY);
    checkouts_differ(&sandbox);
    problems_are_remembered(&sandbox);
    let script = "Thread.sleep(1500)\ntasks.register('late') { doLast { println project.name } }";
    let project = sandbox.project("foreseen", script);
    sandbox.profiled(&project, "late").succeeds();
    let caveat = &ask(&sandbox, &project, "report")["suggestions"][0]["caveat"];
    assert_has(&caveat.to_string(), "mend :late first");
}

#[test]
fn in_kotlin_and_with_many_files_on_gradle_8_tier_2() {
    let sandbox = Sandbox::new("8.11.1");
    pasted_text_works(&sandbox, "build.gradle.kts", KOTLIN);
    patterns_are_one_finding(&sandbox);
    problems_are_remembered(&sandbox);
}
