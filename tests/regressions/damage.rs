//! Real recordings with files that are missing, empty or cut.

use crate::support::{Finished, NEWEST_GRADLE, Run, Sandbox};
use std::fs;
use std::path::PathBuf;

const EXTENSIONS: [&str; 4] = ["details", "jfr", "collapsed", "timeline"];

/// Builds 1 and 3 have the label `base`, and 3 has a test JVM. Build 2 used Flight Recorder.
struct Project(Sandbox, PathBuf);

impl Project {
    fn new() -> Self {
        let sandbox = Sandbox::new(NEWEST_GRADLE);
        let root = sandbox.fixture("format-1/project");
        let project = Self(sandbox, root);
        fs::remove_file(project.1.join("gprof.toml")).unwrap();
        for extension in EXTENSIONS {
            for copy in ["gradle-profile-3", "test-profile-3-9"] {
                let [from, to] = ["gradle-profile-1", copy]
                    .map(|name| project.file(&format!("{name}.{extension}")));
                fs::copy(from, to).unwrap();
            }
        }
        project
    }

    fn file(&self, name: &str) -> PathBuf {
        self.1.join(".profiles").join(name)
    }

    fn run(&self, arguments: &str) -> Finished {
        self.0.gprof(&self.1, arguments).finish()
    }

    /// Runs `check` with the file deleted, emptied and cut in the middle.
    fn damaging(&self, name: &str, check: impl Fn()) {
        let (path, whole) = (self.file(name), fs::read(self.file(name)).unwrap());
        fs::remove_file(&path).unwrap();
        check();
        for length in [0, whole.len() / 2] {
            fs::write(&path, &whole[..length]).unwrap();
            check();
        }
        fs::write(&path, whole).unwrap();
    }
}

#[test]
fn no_gate_passes_while_a_file_of_any_process_is_damaged() {
    let project = Project::new();
    let gates = ["3 2", "2 3", "2 base", "2 .profiles"]
        .map(|sides| format!("diff {sides} --fail-above 1h"));
    for gate in &gates {
        project.run(gate).exited(0).never_says("incomplete");
    }
    project.run("list").exited(0).never_says("damaged");
    for process in ["gradle-profile-3", "test-profile-3-9"] {
        for extension in ["details", "jfr", "timeline"] {
            let name = format!("{process}.{extension}");
            project.damaging(&name, || {
                for gate in [&gates[0], &gates[2]] {
                    project.run(gate).exited(1).says(&name);
                }
                project.run("report").says(&name);
                project.run("list").says("damaged").says(&name);
                if extension != "timeline" {
                    project.run("hot").says(&name);
                }
                if extension != "jfr" {
                    project.run("gc --fail-stall 1h").exited(1).says(&name);
                }
            });
        }
    }
    project.damaging("gradle-profile-2.jfr", || {
        let gate = project.run("gc 2 --fail-stall 1h").exited(1);
        gate.says("gradle-profile-2.jfr");
    });
}

#[test]
fn an_older_build_does_not_stand_in_for_one_that_lost_its_details() {
    let project = Project::new();
    for name in ["gradle-profile-3.details", "test-profile-3-9.details"] {
        fs::remove_file(project.file(name)).unwrap();
    }
    for command in ["report", "report 3", "diff 2 base --fail-above 1h"] {
        let refused = project.run(command).exited(1);
        refused.says("gradle-profile-3.details is missing");
    }
    project.run("diff 2 1 --fail-above 1h").exited(0);
}

#[test]
fn samples_are_counted_against_the_details() {
    let project = Project::new();
    fs::write(project.file("gradle-profile-1.jfr"), "").unwrap();
    let report = project.run("report 1 --format json").exited(0);
    let report = report.says("has 0 of the 181 samples").json();
    assert_eq!(report["processes"][0]["samples"], 181);

    fs::write(project.file("gradle-profile-1.collapsed"), "a;b 5\n").unwrap();
    project
        .run("hot 1")
        .exited(0)
        .says("has 5 of the 181 samples");
    project.run("share 1 -o partial.zip").exited(0);
    let gate = project.run("diff 2 partial.zip --fail-above 1h").exited(1);
    gate.says("partial.zip was made from a damaged recording");

    fs::write(project.file("gradle-profile-1.collapsed"), "").unwrap();
    project.0.write("project/zero.jfr", "");
    for command in [
        "report 1",
        "hot 1",
        "report zero.jfr",
        "hot zero.jfr",
        "gc zero.jfr",
    ] {
        project.run(command).exited(1);
    }
}

#[test]
fn a_build_that_was_too_short_for_a_sample_is_whole() {
    let project = Project::new();
    let path = project.file("gradle-profile-1.details");
    let details = fs::read_to_string(&path).unwrap();
    let details = details.trim_end().replace("Samples: 181", "Samples: 0");
    fs::write(
        path,
        details.replace("CPU milliseconds: 1880", "CPU milliseconds: 10"),
    )
    .unwrap();
    fs::write(project.file("gradle-profile-1.collapsed"), "").unwrap();
    fs::remove_file(project.file("gradle-profile-1.jfr")).unwrap();
    let budgets = "[budget]\ntotal = '+1h'\nphases.execution = '1h'\nfindings.eager-tasks = '1h'";
    project.0.write("project/gprof.toml", budgets);
    for command in [
        "report 1",
        "hot 1",
        "gc 1 --fail-stall 1h",
        "list",
        "diff 3 1",
    ] {
        let done = project.run(command).exited(0);
        done.never_says("incomplete").never_says("damaged");
    }
}
