//! What the first release stored works with today's binary. Never change `fixtures/format-1`.

use crate::support::{NEWEST_GRADLE, Profiles, Run, Sandbox};
use sha2::{Digest, Sha256};
use std::fs;
use std::process::Command;

#[test]
fn its_profiles_and_settings_open_whole() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.fixture("format-1/project");
    let json = |command: &str| {
        let finished = sandbox
            .gprof(&project, &format!("{command} --format json"))
            .succeeds();
        assert_eq!(finished.stderr, "", "{command}");
        finished.json()
    };
    assert_eq!(json("list")["builds"].as_array().unwrap().len(), 2);
    assert_eq!(json("status")["parameters"], "-e ctimer -i 10ms -t");

    let stored = Profiles::of(&project);
    for (build, name) in [("base", "gradle-profile-1"), ("2", "gradle-profile-2")] {
        let report = json(&format!("report {build}"));
        assert_eq!(report["outcome"], "success");
        assert_eq!(report["processes"][0]["samples"], stored.weight(name, ""));
        assert_eq!(
            json(&format!("hot .profiles/{name}.jfr"))["samples"],
            stored.weight(name, "")
        );
        assert!(report["phases"].to_string().contains("execution"));
        let finding = &report["findings"][0];
        assert_eq!(finding["owner"], ":core:checksum");
        assert!(
            finding["location"]
                .as_str()
                .unwrap()
                .starts_with("gradle/checksum.gradle:")
        );
    }
    assert!(
        json("diff 2 base")["gates"]
            .as_array()
            .is_some_and(|gates| gates.len() == 4)
    );
}

#[test]
#[ignore = "needs Gradle: run scripts/test"]
fn its_installation_profiles_builds_and_is_upgraded_under_a_running_daemon() {
    let sandbox = Sandbox::new("8.11.1");
    let installed = sandbox.fixture("format-1/user-home");
    Command::new("cp")
        .arg("-R")
        .arg(installed.join("."))
        .arg(&sandbox.gradle_home)
        .succeeds();
    let project = sandbox.project(
        "project",
        "tasks.register('work') { doLast { (1..2_000_000).sum() } }",
    );
    let root = project.to_str().unwrap();
    sandbox.write(
        format!(
            "gradle-home/gprof/projects/{}",
            hex::encode(Sha256::digest(root))
        ),
        root,
    );
    let binary = sandbox.root.join("gprof");
    std::os::unix::fs::symlink(&binary, sandbox.gradle_home.join("gprof/binary")).unwrap();
    sandbox.write("project/gprof.toml", "backend = 'jfr'");

    let profiles = Profiles::of(&project);
    for number in 1..=2 {
        let _ = fs::remove_file(&binary);
        fs::copy(&sandbox.binary, &binary).unwrap();
        sandbox
            .gradle(&project, "work")
            .succeeds()
            .never_says("gprof:");
        let name = format!("gradle-profile-{number}");
        assert_eq!(
            profiles.detail(&name, "New daemon"),
            (number == 1).to_string()
        );
        assert_eq!(
            profiles.operation(&name, "task", ":work")["outcome"],
            "executed"
        );
        sandbox.gprof(&project, "enable").succeeds();
    }
}
