//! The builds in `fixtures/faults`, on one shared daemon. `--nocapture` shows the costs, and
//! `GPROF_TEST_FAULTS=gc-heap,resolution` runs only those.

use crate::support::{NEWEST_GRADLE, Run, Sandbox};
use crate::{repository, sum};
use regex::Regex;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// These faults show only from this build on, and their twins from the second.
const BUILDS: [(&str, usize); 5] = [
    ("compile-generated", 2),
    ("logic-cache-hit", 2),
    ("network-versions", 2),
    ("repeated-configuration", 3),
    ("repeated-input", 3),
];
const ON_FLIGHT_RECORDER: [&str; 3] =
    ["logic-after-evaluate", "process-root-script", "scan-script"];
const ON_OLDEST_GRADLE: [&str; 5] = [
    "eager-hook",
    "logic-plugin",
    "lookup-properties",
    "process-applied-script",
    "resolution",
];

/// Its earlier builds are forgotten, as if they had run without gprof.
const WITHOUT_HISTORY: &str = "compile-generated";
/// On a crowded machine a plant can take far longer than it says. A wrong rule fails every time.
const ATTEMPTS: usize = 3;

/// What a fixture's `// fault:` comment asks for.
#[derive(Debug)]
struct Expected {
    id: String,
    /// `None` where any of several tasks may lose a race.
    owner: Option<String>,
    location: Option<String>,
    cost_ms: Option<u64>,
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/faults")
}

fn expected(name: &str) -> Expected {
    let found = Command::new("grep")
        .args(["-rn", "// fault", "."])
        .current_dir(fixtures().join(name))
        .succeeds();
    let comment =
        Regex::new(r"^\./(.+?:\d+):.*// fault( near)?: (\S+) (\S+)(?: (\d+))?\n$").unwrap();
    let parts = comment.captures(&found.stdout).unwrap();
    Expected {
        id: parts[3].into(),
        owner: Some(parts[4].to_owned()).filter(|owner| owner != "*"),
        location: parts.get(2).is_none().then(|| parts[1].into()),
        cost_ms: parts.get(5).map(|cost| cost.as_str().parse().unwrap()),
    }
}

struct Bench {
    sandbox: Sandbox,
    properties: String,
    backend: &'static str,
    failures: Vec<String>,
}

impl Bench {
    /// Also checks that a cold daemon's first build, which compiles and hashes everything, is silent.
    fn new(gradle: &str) -> Self {
        let sandbox = Sandbox::new(gradle);
        sandbox.set_daemon_options("-Xmx512m -XX:MaxMetaspaceSize=320m");
        for file in 0..8000 {
            sandbox.write(format!("tree/{}/{file}.js", file / 100), "");
        }
        let tree = shlex::try_quote(sandbox.root.join("tree").to_str().unwrap())
            .unwrap()
            .into_owned();
        let properties = format!("-Drepository={} -Dtree={tree}", repository::start());
        let bench = Self {
            sandbox,
            properties,
            backend: "async-profiler",
            failures: Vec::new(),
        };
        let project = bench.sandbox.project(
            "cold",
            "plugins { id 'java' }\ntasks.register('work') { dependsOn 'build' }",
        );
        bench
            .sandbox
            .write("cold/src/main/java/A.java", "class A {}");
        let (summary, report) = bench.build(&project, false, 1);
        assert_eq!(report["findings"], json!([]));
        assert!(
            summary.contains("The daemon was cold") && summary.contains("Nothing stands out."),
            "{summary}"
        );
        assert!(
            summary.ends_with("Open the whole report: gprof report 1 --open\n"),
            "{summary}"
        );
        assert!(!report["owners"].to_string().contains("hooks"), "{report}");
        assert!(report["before_ms"].as_u64() > Some(0) && report["after_ms"].is_u64());
        bench
    }

    fn fresh_copy(&self, name: &str) -> PathBuf {
        let _ = fs::remove_dir_all(self.sandbox.root.join(name));
        self.sandbox.fixture(&format!("faults/{name}"))
    }

    /// The last build's output and report.
    fn build(&self, project: &Path, planted: bool, times: usize) -> (String, Value) {
        let arguments = format!("work -Dplanted={planted} {}", self.properties);
        let run = |_| {
            if project.ends_with(WITHOUT_HISTORY) {
                let _ = fs::remove_dir_all(project.join(".profiles"));
            }
            self.sandbox
                .profiled(project, &arguments)
                .env("GPROF_BACKEND", self.backend)
                .succeeds()
        };
        let last = (0..times).map(run).collect::<Vec<_>>().pop().unwrap();
        let report = self
            .sandbox
            .gprof(project, "report --format json")
            .succeeds()
            .json();
        assert_eq!(report["backend"], self.backend);
        assert_eq!(report["wall_ms"], sum(&report, "phases", "wall_ms"));
        assert!(
            sum(&report, "processes", "cpu_ms").abs_diff(sum(&report, "owners", "cpu_ms")) < 50,
            "{report}"
        );
        (last.stdout + &last.stderr, report)
    }

    /// Scripts that a failed build never reached are compiled for the first time, and a task that
    /// is configured on the line where it sleeps is still one task.
    fn check_after_a_failure(&self) {
        let script = "tasks.register('work') { onlyIf { Thread.sleep(1500); true }; doLast {} }";
        let project = self.sandbox.project("mended", script);
        let mut settings = "assert System.getProperty('planted')\n".to_owned();
        for number in 0..20 {
            settings += &format!("include 'p{number}'\n");
            self.sandbox.write(
                format!("mended/p{number}/build.gradle"),
                &format!("ext.number = {{ {number} }}"),
            );
        }
        self.sandbox.write("mended/settings.gradle", &settings);
        self.sandbox.profiled(&project, "work").finish().exited(1);
        let (output, report) = self.build(&project, true, 1);
        assert_eq!(report["findings"].as_array().unwrap().len(), 1, "{output}");
        assert_eq!(report["findings"][0]["title"], "Task :work sleeps");
    }

    /// Flight Recorder can walk few stacks of Groovy's dispatch in code from the quick compiler.
    fn check_that_missed_work_is_owned_up_to(&self) {
        let project = self.fresh_copy("lookup-dispatch");
        let (output, report) = self.build(&project, true, 2);
        assert!(
            report["findings"] != json!([]) || output.contains("caught no stack in"),
            "{output}"
        );
    }

    fn check(&mut self, name: &str) {
        if env::var("GPROF_TEST_FAULTS").is_ok_and(|only| !only.split(',').any(|one| one == name)) {
            return;
        }
        let failures: Vec<_> = (0..ATTEMPTS)
            .map_while(|_| self.attempt(name).err())
            .collect();
        failures.iter().for_each(|failure| println!("{failure}"));
        if failures.len() == ATTEMPTS {
            self.failures.push(name.to_owned());
        }
    }

    fn attempt(&self, name: &str) -> Result<(), String> {
        let (project, expected) = (self.fresh_copy(name), expected(name));
        let builds = BUILDS
            .iter()
            .find(|(other, _)| *other == name)
            .map_or(1, |(_, builds)| *builds);
        let (output, report) = self.build(&project, true, builds);
        let measured = || {
            Regex::new(r"planted (\d+) ms")
                .unwrap()
                .captures(&output)
                .unwrap()[1]
                .parse()
                .unwrap()
        };
        let (planted, first) = (
            expected.cost_ms.unwrap_or_else(measured),
            &report["findings"][0],
        );
        let cost = first["cost_ms"].as_u64().unwrap_or(0);
        println!(
            "{name:24} {:15} planted {planted:5} ms, reported {cost:5} ms",
            self.backend
        );
        let is_right = first["id"] == expected.id
            && expected
                .owner
                .as_ref()
                .is_none_or(|owner| first["owner"] == *owner)
            && expected
                .location
                .as_ref()
                .is_none_or(|location| first["location"] == *location)
            && cost.abs_diff(planted) * 5 <= planted
            && first["stack"][0].is_string();
        if !is_right {
            return Err(format!(
                "{name}: expected {expected:?} at {planted} ms\n{output}"
            ));
        }
        let (output, twin) = self.build(&project, false, builds.min(2));
        match twin["findings"] == json!([]) {
            true => Ok(()),
            false => Err(format!("{name}: its twin is not silent\n{output}")),
        }
    }
}

/// One test, since two daemons at once would disturb each other's times.
#[test]
fn each_fault_is_found_first_at_its_cost_and_its_twin_is_silent() {
    let folders = fs::read_dir(fixtures())
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_dir());
    let mut names: Vec<_> = folders
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect();
    // It leaves the daemon with little metaspace.
    names.sort_by_key(|name| (name == "metaspace", name.clone()));
    let last = names.pop().unwrap();

    let mut newest = Bench::new(NEWEST_GRADLE);
    newest.check_after_a_failure();
    names.iter().for_each(|name| newest.check(name));
    newest.backend = "jfr";
    ON_FLIGHT_RECORDER
        .iter()
        .for_each(|name| newest.check(name));
    newest.check_that_missed_work_is_owned_up_to();
    newest.backend = "async-profiler";
    newest.check(&last);
    drop(newest.sandbox);

    let mut oldest = Bench::new("5.3.1");
    ON_OLDEST_GRADLE.iter().for_each(|name| oldest.check(name));
    let failures = [newest.failures, oldest.failures].concat();
    assert!(failures.is_empty(), "wrong each time: {failures:?}");
}
