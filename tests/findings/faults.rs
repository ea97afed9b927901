//! The builds in `fixtures/faults`: what each must be found to have, and how to run it.

use crate::repository;
use crate::support::{Finished, Run, Sandbox, files_below, fixtures};
use regex::Regex;
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};

/// What a fixture's `// fault:` or `// suggestion:` comment asks for.
#[derive(Debug)]
pub struct Expected {
    pub id: String,
    /// The answer is a setting, and no finding.
    pub is_suggestion: bool,
    /// `None` where any of several tasks may lose a race.
    pub owner: Option<String>,
    /// `None` for `fault near:`.
    pub location: Option<String>,
    pub cost_ms: Option<u64>,
}

impl Expected {
    pub fn fits(&self, finding: &Value) -> bool {
        finding["id"] == self.id
            && (self.owner.iter()).all(|owner| finding["owner"] == *owner)
            && (self.location.iter()).all(|location| finding["location"] == *location)
            && (finding["stack"][0].is_string() || self.cost_ms == Some(0))
    }
}

/// A recording is named `FAULT`, `FAULT.jfr`, `FAULT.oldest` or `FAULT.unindexed`.
pub fn fault_of(recording: &str) -> &str {
    recording.split('.').next().unwrap()
}

pub fn names() -> Vec<String> {
    let entries = fs::read_dir(fixtures().join("faults")).unwrap().flatten();
    let mut names: Vec<_> = (entries.filter(|entry| entry.path().is_dir()))
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

pub fn folder(fault: &str) -> PathBuf {
    fixtures().join("faults").join(fault)
}

pub fn is_output(path: &str) -> bool {
    (path.split('/')).any(|part| part == "build" || part.starts_with('.'))
}

/// A fixture's files, by their paths from its root. Gradle's own output is left out.
pub fn sources(folder: &Path) -> Vec<(String, String)> {
    (files_below(folder).into_iter())
        .filter(|path| !is_output(path))
        .map(|path| (path.clone(), fs::read_to_string(folder.join(path)).unwrap()))
        .collect()
}

pub fn expected(fault: &str) -> Expected {
    expected_in(&folder(fault))
}

pub fn expected_in(project: &Path) -> Expected {
    let comment = Regex::new(r"// fault( near)?: (\S+) (\S+)(?: (\d+))?$").unwrap();
    let suggestion = Regex::new(r"// suggestion: (\S+) (\d+)$").unwrap();
    let mut found = Vec::new();
    for (path, text) in sources(project) {
        for (number, line) in (1..).zip(text.lines()) {
            found.extend(comment.captures(line).map(|parts| Expected {
                id: parts[2].into(),
                is_suggestion: false,
                owner: Some(parts[3].to_owned()).filter(|owner| owner != "*"),
                location: parts.get(1).is_none().then(|| format!("{path}:{number}")),
                cost_ms: parts.get(4).map(|cost| cost.as_str().parse().unwrap()),
            }));
            found.extend(suggestion.captures(line).map(|parts| Expected {
                id: parts[1].into(),
                is_suggestion: true,
                owner: None,
                location: None,
                cost_ms: parts[2].parse().ok(),
            }));
        }
    }
    assert_eq!(found.len(), 1, "{project:?} needs one `// fault:` comment");
    found.remove(0)
}

/// The further arguments of each build up to the one that is reported on.
fn builds(fault: &str, planted: bool) -> &'static [&'static str] {
    match fault {
        "repeated-log-level" if !planted => &["", "--info"],
        "parallel-off" if !planted => &["--parallel"],
        "cache-slow" => &["clean", ""],
        "test-forking" | "test-wait" | "test-set-up" => &["testClasses -x :test", ""],
        "processor-slow" => &[":audit:jar -x :compileJava", ""],
        "compile-plugin" => &[":nulls:jar -x :compileJava", ""],
        "logic-many-scripts" | "processor-not-incremental" => &["", ""],
        "metaspace" if planted => &["", ""],
        _ if fault.starts_with("repeated-") => &["", "", ""],
        "compile-generated" | "compile-included" | "logic-cache-hit" | "network-versions" => {
            &["", ""]
        }
        _ => &[""],
    }
}

/// Whether the build that is reported on repeats the one before it, which so warms the daemon for it.
pub fn warms_itself(fault: &str) -> bool {
    builds(fault, true).ends_with(&["", ""])
}

/// One daemon, with the server and the tree of files that the faults need.
pub struct Bench {
    pub sandbox: Sandbox,
    pub backend: &'static str,
    properties: String,
}

impl Bench {
    pub fn new(gradle: &str) -> Self {
        let sandbox = Sandbox::new(gradle);
        sandbox.set_daemon_options("-Xmx512m -XX:MaxMetaspaceSize=320m");
        for file in 0..8000 {
            sandbox.write(format!("home/tree/{}/{file}.js", file / 100), "");
        }
        let tree = sandbox.home.join("tree");
        let tree = shlex::try_quote(tree.to_str().unwrap()).unwrap();
        Self {
            properties: format!("-Drepository={} -Dtree={tree}", repository::start()),
            backend: "async-profiler",
            sandbox,
        }
    }

    /// Builds a fresh copy of the fault or of its twin. Returns the copy and the last build's output.
    pub fn build(&self, fault: &str, planted: bool) -> (PathBuf, Finished) {
        let _ = fs::remove_dir_all(self.sandbox.root.join(fault));
        let project = self.sandbox.fixture(&format!("faults/{fault}"));
        let run = |more: &&str| {
            // Its earlier builds are forgotten, as if they had run without gprof.
            if fault == "compile-generated" {
                let _ = fs::remove_dir_all(project.join(".profiles"));
            }
            // Each of its builds follows an edit.
            if fault == "processor-not-incremental" {
                let source = project.join("src/main/java/Edited.java");
                let length = fs::metadata(&source).map_or(0, |file| file.len()) as usize;
                let body = format!("long stamp() {{ return 1{}; }}", " + 1".repeat(length));
                self.sandbox
                    .write(source, &format!("class Edited {{ {body} }}"));
            }
            let arguments = format!("work -Dplanted={planted} {} {more}", self.properties);
            let mut command = self.sandbox.profiled(&project, &arguments);
            // Their inputs lie outside the project, so fingerprints would name this machine's folders.
            if fault == "scan-input" || fault.starts_with("test-") {
                command.env("GPROF_FINGERPRINTS", "false");
            }
            command.env("GPROF_BACKEND", self.backend).succeeds()
        };
        let mut outputs: Vec<_> = builds(fault, planted).iter().map(run).collect();
        (project, outputs.pop().unwrap())
    }
}
