//! A binary that replaces another, under an installation and a daemon of that other version.

use crate::only_gprof_line;
use crate::support::{NEWEST_GRADLE, Profiles, Run, Sandbox};
use regex::bytes::Regex;
use std::fs::{self, File};
use std::io::{Cursor, Read, Write};

/// The jar with one string of its classes replaced by another of the same length.
fn patched(jar: &[u8], string: &str) -> Vec<u8> {
    let mut own = zip::ZipArchive::new(Cursor::new(jar)).unwrap();
    let mut other = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for at in 0..own.len() {
        let (mut entry, mut bytes) = (own.by_index(at).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        (other.start_file(name, zip::write::SimpleFileOptions::default())).unwrap();
        let blank = "x".repeat(string.len());
        let bytes = Regex::new(string)
            .unwrap()
            .replace(&bytes, blank.as_bytes());
        other.write_all(&bytes).unwrap();
    }
    other.finish().unwrap().into_inner()
}

#[test]
fn a_daemon_with_another_versions_agent_gets_one_line_and_the_next_one_is_profiled() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.project(
        "project",
        "tasks.register('work') { doLast { println 'done' } }",
    );
    sandbox.write("project/gprof.toml", "backend = 'jfr'");
    sandbox.gprof(&project, "enable").succeeds();
    let files = ["gprof/agent.jar", "init.d/gprof.gradle"].map(|it| sandbox.gradle_home.join(it));
    let installed = || files.each_ref().map(|file| fs::read(file).unwrap());
    let age_the_script = || {
        let mut script = File::options().append(true).open(&files[1]).unwrap();
        writeln!(script, "// Another version's.").unwrap();
    };
    let (own, profiles) = (installed(), Profiles::of(&project));
    let build = || {
        sandbox
            .gradle(&project, "-q work --configuration-cache")
            .succeeds()
    };

    // The first release's agent names no version.
    fs::write(&files[0], patched(&own[0], "agent_version")).unwrap();
    age_the_script();
    for _ in 0..3 {
        let refused = build().says("done");
        assert!(only_gprof_line(&refused).ends_with("run `gradle --stop` once"));
        assert!(installed() == own);
    }
    assert_eq!(profiles.count(), 0);

    // An upgrade that leaves the agent as it was costs no profile.
    sandbox.gradle(&project, "--stop").succeeds();
    age_the_script();
    build().never_says("gprof");
    assert_eq!(
        profiles.operation("gradle-profile-1", "task", ":work")["outcome"],
        "executed"
    );
    assert!(installed() == own);
}

#[test]
fn a_hook_refuses_another_versions_request_and_installs_nothing_anew() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let request =
        serde_json::json!({"agent_version": "0", "gradle_home": sandbox.gradle_home, "root": []});
    let hook = sandbox.gprof(&sandbox.home, "hook build").start();
    let answer = hook
        .finish_with_input(format!("{request}\n").as_bytes())
        .exited(0);
    assert!(
        answer.stdout.ends_with("`gradle --stop` once\nok\n"),
        "{}",
        answer.stdout
    );
    assert!(!sandbox.gradle_home.join("init.d").exists());
}
