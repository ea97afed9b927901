//! What a recording, and what is made of it, must not give away.

use crate::support::{NEWEST_GRADLE, Profiles, Run, Sandbox};
use serde_json::Value;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// Each value gets into a quoted line, a thread's name, a file's name and a task's message.
const SCRIPT: &str = r#"
apply plugin: 'java'
def values = ['nexusPassword', 'homeToken', 'apiKey', 'envSecret'].collect { property(it) }
values += [System.getenv('DEPLOY_TOKEN'), System.getProperty('db.password')]
tasks.register('work') {
    dependsOn 'classes'
    inputs.files('tracked.txt', 'untracked.txt', 'long.txt')
    def (out, classes) = [file("build/${values.join(' ')}"), file('build/classes/java/main')]
    outputs.file(out)
    outputs.cacheIf { true }
    outputs.doNotCacheIf("of ${values} at https://ci:plum0@repo.example/") { true }
    doLast {
        out.text = ''
        def loader = new URLClassLoader([classes.toURI().toURL()] as URL[], (ClassLoader) null)
        def spin = loader.loadClass('org.apache.commons.lang3.Walrus')
        Thread.start("w ${values.join(' ')}") { spin.spin(300) }.join()
        spin.spin(1_500) // plum1x, plum2x, plum3x, plum4x, plum5x, plum6x
    }
}
"#;

const CLASS: &str = "package org.apache.commons.lang3;
public class Walrus {
    public static void spin(int ms) {
        long end = System.nanoTime() + ms * 1_000_000L;
        for (long sum = 0; System.nanoTime() < end || sum == 1;) {
            for (int i = 0; i < 1_000_000; i++) sum = sum * 31 + i;
        }
    }
}";

#[test]
fn no_secret_is_stored_and_no_own_class_is_shared() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.project("project", SCRIPT);
    let write = |name: &str, text: &str| sandbox.write(format!("project/{name}"), text);
    write("gprof.toml", "backend = 'jfr'");
    write("gradle.properties", "nexusPassword=plum1x");
    write("src/main/java/org/apache/commons/lang3/Walrus.java", CLASS);
    let home = sandbox.gradle_home.join("gradle.properties");
    fs::write(
        &home,
        fs::read_to_string(&home).unwrap() + "homeToken=plum2x",
    )
    .unwrap();
    let record = |content: &str, key: Option<&str>| {
        write("tracked.txt", content);
        write("untracked.txt", content);
        write("long.txt", &content.repeat(5_000));
        let add = "git init -q && git add tracked.txt";
        sandbox.command("sh", &project).args(["-c", add]).succeeds();
        let arguments = "work --build-cache -PapiKey=plum3x -Ddb.password=plum4x";
        let mut run = sandbox.profiled(&project, arguments);
        run.env("ORG_GRADLE_PROJECT_envSecret", "plum5x")
            .env("DEPLOY_TOKEN", "plum6x")
            .envs(key.map(|key| ("GPROF_FINGERPRINT_KEY", key)));
        run.succeeds().never_says("plum")
    };
    record("a", None);
    let profiles = Profiles::of(&project);
    for value in [
        "plum0@", "plum1x", "plum2x", "plum3x", "plum4x", "plum5x", "plum6x",
    ] {
        assert_eq!(profiles.holding(value), [] as [PathBuf; 0], "{value}");
    }
    for (extension, masked) in [
        ("jfr", "w *** *** ***"),
        ("timeline", "***] at "),
        ("sources", "// ***, ***, ***, ***, ***, ***"),
    ] {
        let text = profiles.text("gradle-profile-1", extension);
        assert!(text.contains(masked), "{extension}");
    }
    no_own_class_is_shared(&sandbox, &project);

    // The two short files are alike, and only the tracked one has Gradle's own hash.
    let parts = profiles.holding("\"untracked.txt\"").into_iter();
    let parts: String = parts
        .map(|file| fs::read_to_string(file).unwrap())
        .collect();
    let hash = |file: &str| {
        let (_, rest) = parts.split_once(&format!("[\"{file}\",\"")).unwrap();
        rest.split('"').next().unwrap()
    };
    assert_eq!(parts.matches(hash("tracked.txt")).count(), 1);
    assert!(hash("untracked.txt").contains('-') && !hash("long.txt").contains('-'));

    write("build.gradle", &SCRIPT.replace("1_500", "1"));
    let changes = |build: u32| {
        let question = format!("why {build} --against 1 --task work --format json");
        let answer = sandbox.gprof(&project, &question).succeeds().json();
        let inputs = answer["task"]["inputs"].as_array().unwrap().iter();
        let files: Vec<_> = inputs.filter_map(|input| input["file"].as_str()).collect();
        (files.join(" "), Value::to_string(&answer["notes"]))
    };
    record("b", None);
    assert_eq!(
        changes(2),
        ("long.txt tracked.txt untracked.txt".into(), "[]".into())
    );
    record("a", Some("another machine's"));
    let (files, notes) = changes(3);
    assert!(
        files.is_empty() && notes.contains("could not be compared"),
        "{files} {notes}"
    );
}

#[test]
fn a_cache_hit_masks_a_value_that_only_its_own_command_line_has() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let script = r#"tasks.register('work') {
    dependsOn gradle.includedBuild('lib').task(':first')
    def key = providers.gradleProperty('apiKey')
    doLast {
        Thread.currentThread().name = "w ${key.get()}"
        for (long end = System.nanoTime() + 300_000_000; System.nanoTime() < end;) (1..999).sum()
    }
}"#;
    let project = sandbox.project("project", script);
    // An included build's own start parameters lack the values.
    sandbox.write("project/settings.gradle", "includeBuild 'lib'");
    sandbox.write("project/lib/settings.gradle", "");
    sandbox.write("project/lib/build.gradle", "tasks.register('first')");
    for key in ["plum1x", "plum2x"] {
        let arguments = format!("work --configuration-cache -PapiKey={key}");
        sandbox.profiled(&project, &arguments).succeeds();
    }
    let profiles = Profiles::of(&project);
    assert_eq!(
        profiles.detail("gradle-profile-2", "Configuration cache"),
        "hit"
    );
    assert!(
        profiles
            .text("gradle-profile-2", "collapsed")
            .contains("[w *** ")
    );
    assert_eq!(profiles.holding("plum2x"), [] as [PathBuf; 0]);
}

/// Either the recording or the project's files are enough to tell.
fn no_own_class_is_shared(sandbox: &Sandbox, project: &Path) {
    let copy = sandbox.root.join("copy");
    std::process::Command::new("cp")
        .arg("-R")
        .args([&project.join(".profiles"), &copy])
        .succeeds();
    fs::copy(
        copy.join("gradle-profile-1.jfr"),
        sandbox.root.join("bare.jfr"),
    )
    .unwrap();
    assert!(Profiles::of(project).weight("gradle-profile-1", "lang3/Walrus") > 0);
    for (folder, build) in [(&*sandbox.home, "../copy"), (project, "../bare.jfr")] {
        sandbox
            .gprof(folder, &format!("share {build} -o ../shared.zip"))
            .succeeds();
        let (archive, unpacked) = (
            sandbox.root.join("shared.zip"),
            sandbox.root.join("unpacked"),
        );
        let mut archive = zip::ZipArchive::new(File::open(archive).unwrap()).unwrap();
        archive.extract(&unpacked).unwrap();
        let unpacked = Profiles(unpacked);
        assert_eq!(unpacked.holding("Walrus"), [] as [PathBuf; 0], "{build}");
        assert!(!unpacked.holding("org/gradle/api").is_empty());
    }
}
