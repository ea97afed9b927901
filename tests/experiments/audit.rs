//! The four experiments, and that they leave the user's machine as it was.

use crate::support::{NEWEST_GRADLE, Run, Sandbox, assert_has};
use crate::{
    assert_marked_line, assert_nothing_is_left, experiment, faults, git, list, reruns, root,
    users_files,
};
use nix::sys::signal::Signal;
use serde_json::json;
use std::fs;

#[test]
fn kotlin_on_gradle_8_tier_2() {
    each_experiment_finds_its_own(&Sandbox::new("8.11.1"), "kotlin");
}

#[test]
fn groovy_on_gradle_9() {
    each_experiment_finds_its_own(&Sandbox::named(NEWEST_GRADLE, "a b é"), "groovy");
}

fn each_experiment_finds_its_own(sandbox: &Sandbox, language: &str) {
    let project = reruns(sandbox, language, "project");
    fs::remove_dir_all(project.join("buildSrc")).unwrap();
    let before = users_files(sandbox, &project);
    let mut audit = experiment(
        sandbox,
        &project,
        "audit --fail-above 1ms --format json",
        "all",
    );
    audit
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_STEP_SUMMARY", "../summary.md");
    let audit = audit
        .finish()
        .exited(3)
        .says("\n::error file=build.gradle")
        .json();
    assert_eq!(users_files(sandbox, &project), before);
    assert_nothing_is_left(sandbox);
    assert_has(
        &fs::read_to_string(sandbox.root.join("summary.md")).unwrap(),
        "builtAt",
    );

    let [repeat, clean, relocate, cache] = list(&audit["experiments"]) else {
        panic!("{audit:#}")
    };
    let tasks = |experiment| {
        Vec::from_iter(
            faults(experiment)
                .iter()
                .map(|line| line.split(' ').next().unwrap().to_owned()),
        )
        .join(" ")
    };
    assert_eq!(tasks(repeat), ":first :never :second :stamp :undeclared");
    assert_eq!(tasks(clean), ":never :second :stamp :uncached :undeclared");
    assert_eq!(tasks(relocate), format!(":absolute {}", tasks(clean)));
    assert_eq!(root(relocate, ":absolute")["reason"], "absolute-path");
    assert_marked_line(relocate, ":absolute", &project);
    assert_eq!(root(repeat, ":stamp")["cascade"], json!([":stampReader"]));
    for one in [repeat, clean, relocate] {
        let [avoidable, wall] =
            ["avoidable_ms", "wall_ms"].map(|field| one[field].as_u64().unwrap());
        assert!(0 < avoidable && avoidable < wall && one["passed"] == false);
    }
    assert_eq!(
        json!([cache["configuration_cache"]["state"], cache["passed"]]),
        json!(["hit", true])
    );
}

/// `version` fails without the checkout's git metadata and its uncommitted file.
const UNSTEADY: &str = r#"
def made = { String name, Closure text ->
    tasks.register(name) {
        def out = file("build/${name}.txt")
        outputs.file(out)
        doLast { out.text = "first line\n${text()}\n" }
    }
}
made('version') { 'git log --format=%s'.execute(null, projectDir).text + file('uncommitted').text }
made('generated') { "from ${projectDir}" }
made('login') { "password=hunter2-${System.nanoTime()}" }
made('quoted') { "at ${projectDir} as ${nexusPassword} with ${System.getenv('DEPLOY_TOKEN')}" }
tasks.register('stamped', Jar) {
    manifest.attributes('Made-At': System.nanoTime())
    archiveFileName = 'stamped.jar'
    destinationDirectory = file('build')
}
tasks.register('dated', Zip) {
    from tasks.named('version')
    preserveFileTimestamps = true
    archiveFileName = 'dated.zip'
    destinationDirectory = file('build')
}
tasks.register('all') {
    dependsOn 'generated', 'login', 'quoted', 'stamped', 'dated'
    // A zip file's times count in two seconds.
    doLast { assert file('build/version.txt').text.contains('initial\nedit'); sleep 2000 }
}
tasks.register('hold') { doLast { new File(System.getenv('HELD')).text = ''; sleep 600_000 } }
"#;

#[test]
fn outputs_that_differ_are_named_to_the_line() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.project("project", UNSTEADY);
    for command in ["init -q", "add .", "commit -qm initial"] {
        git(&sandbox, &project, command);
    }
    sandbox.write("project/uncommitted", "edit");
    sandbox.write("project/gradle.properties", "nexusPassword=hunter2 plain");
    let before = users_files(&sandbox, &project);
    let command = "audit --experiment relocate,configuration-cache --json ../audit.json";
    let text = experiment(&sandbox, &project, command, "all")
        .env("DEPLOY_TOKEN", "hunter2 too")
        .succeeds();
    text.says("build/stamped.jar!/META-INF/MANIFEST.MF:2")
        .says("+ Made-At: ")
        .says("only the times of its entries differ")
        .says("The build failed in configuration-cache")
        .never_says("hunter2");
    let json = fs::read_to_string(sandbox.root.join("audit.json")).unwrap();
    assert!(!json.contains("hunter2"));
    let audit: serde_json::Value = serde_json::from_str(&json).unwrap();
    let differences = list(&audit["experiments"][0]["differences"]);
    let mut found = Vec::from_iter(differences.iter().map(|one| {
        let start = one["line"].as_str().and_then(|line| line.split(' ').next());
        json!([
            one["task"],
            one["file"],
            one["entry"],
            one["line_number"],
            start
        ])
    }));
    found.sort_by_key(|one| one.to_string());
    let expected = json!([
        [":dated", "build/dated.zip", null, null, null],
        [":generated", "build/generated.txt", null, 2, "from"],
        [":login", "build/login.txt", null, 2, null],
        [":quoted", "build/quoted.txt", null, 2, "at"],
        [
            ":stamped",
            "build/stamped.jar",
            "META-INF/MANIFEST.MF",
            2,
            "Made-At:"
        ],
    ]);
    assert_eq!(json!(found), expected);

    let held = sandbox.write("held/.keep", "").with_file_name("sign");
    let running = experiment(&sandbox, &project, "audit --allow-write ../held", "hold")
        .env("HELD", &held)
        .start();
    crate::support::eventually("the build to start", || held.exists());
    running.signal(Signal::SIGTERM);
    running.finish().exited(143);
    assert_nothing_is_left(&sandbox);
    assert_eq!(users_files(&sandbox, &project), before);
}
