//! `gprof tests`, on real test frameworks.

use crate::support::{NEWEST_GRADLE, Run, Sandbox, assert_has, files_below, tool};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

struct Suites {
    sandbox: Sandbox,
    project: PathBuf,
    libraries: String,
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

impl Suites {
    fn new(gradle: &str) -> Self {
        let sandbox = Sandbox::new(gradle);
        let libraries = format!("-Dlibraries={}", tool("libraries").display());
        Self {
            project: sandbox.fixture("test-suites"),
            libraries: shlex::try_quote(&libraries).unwrap().into(),
            sandbox,
        }
    }

    fn record(&self, tasks: &str) {
        let arguments = format!("{tasks} {}", self.libraries);
        self.sandbox.profiled(&self.project, &arguments).succeeds();
    }

    fn ask(&self, command: &str) -> Value {
        let command = format!("{command} --format json");
        self.sandbox
            .gprof(&self.project, &command)
            .succeeds()
            .json()
    }

    /// A busy machine can attach after the first wait has begun, so only the second is sure to be whole.
    fn check_waits(&self, framework: &str) -> Value {
        let tests = self.ask(&format!("tests --task {framework}:test"));
        let task = &tests["tasks"][0];
        let parts = list(&task["breakdown"]).map(|part| part["wall_ms"].as_u64().unwrap());
        assert_eq!(task["wall_ms"], parts.sum::<u64>(), "{tests:#}");
        assert_eq!([&task["forks"], &task["jvms"]], [1, 1], "{tests:#}");
        let is_helper = |wait: &&Value| wait["location"] == "shared/acme/Helper.java:6";
        let wait = list(&tests["waits"])
            .find(is_helper)
            .unwrap_or_else(|| panic!("{tests:#}"));
        assert_eq!(wait["what"], "sleep");
        assert!(wait["count"].as_u64() <= Some(2), "{tests:#}");
        let class = list(&tests["classes"])
            .find(|class| class["class"] == "acme.OrderTest")
            .unwrap();
        assert!(
            class["tests"] == 2 && class["wait_ms"].as_u64() > Some(0),
            "{tests:#}"
        );
        let mut slowest = Vec::from_iter(
            list(&class["slowest"])
                .map(|test| test["name"].as_str().unwrap().trim_end_matches("()")),
        );
        slowest.sort_unstable();
        assert_eq!(slowest, ["bills", "ships"], "{framework}");
        tests
    }

    /// The classes that a shard's run has results for.
    fn run_shard(&self, tasks: &str, number: u32) -> Vec<String> {
        let arguments = format!("cleanTest {tasks} -I shards.gradle {}", self.libraries);
        let mut gradle = self.sandbox.gradle(&self.project, &arguments);
        gradle.env("TEST_SHARD", number.to_string()).succeeds();
        let files = files_below(&self.project).into_iter();
        let results = files.filter(|path| path.contains("test-results/") && path.ends_with(".xml"));
        results.collect()
    }
}

fn archive_hides(suites: &Suites, project: &Path, names: &[&str]) {
    suites
        .sandbox
        .gprof(project, "share -o shared.zip")
        .succeeds();
    let shared = suites.ask("tests shared.zip");
    assert!(
        list(&shared["waits"]).any(|wait| wait["location"].is_string()),
        "{shared:#}"
    );
    for name in names {
        assert!(!shared.to_string().contains(name), "{name} in {shared:#}");
    }
}

#[test]
#[ignore = "needs Gradle: run scripts/test"]
fn junit_4_and_5_are_accounted_for_and_dealt_into_shards() {
    let (suites, tasks) = (Suites::new(NEWEST_GRADLE), ":junit4:test :junit5:test");
    suites.record(tasks);
    suites.check_waits("junit4");
    suites.check_waits("junit5");
    let report = suites.ask("report");
    let jvms = list(&report["processes"]).filter(|process| process["role"] == "test");
    assert_eq!((jvms.count(), &report["missed"]), (2, &json!([])));
    archive_hides(
        &suites,
        &suites.project,
        &["OrderTest", "Helper.", "ships", "acme"],
    );

    let refused = suites
        .sandbox
        .gprof(&suites.project, "tests --shards 2 --script build.gradle")
        .finish();
    refused.exited(2).says("is there already");
    let shards = suites.ask("tests --shards 2 --script shards.gradle")["shards"].take();
    assert_eq!(
        list(&shards)
            .map(|shard| list(&shard["classes"]).count())
            .sum::<usize>(),
        3
    );
    let added = "package acme; public class NewTest { @org.junit.Test public void passes() {} }";
    suites.sandbox.write(
        suites
            .project
            .join("junit4/src/test/java/acme/NewTest.java"),
        added,
    );
    let each =
        [1, 2].map(|number| suites.run_shard(&format!("{tasks} --configuration-cache"), number));
    let mut ran = Vec::from_iter(
        each.iter()
            .flatten()
            .map(|path| path.split_once("TEST-acme.").unwrap().1),
    );
    ran.sort_unstable();
    let expected = [
        "ChildTest",
        "NewTest",
        "OrderTest",
        "OrderTest",
        "StockTest$WhenEmpty",
    ];
    assert_eq!(ran, expected.map(|class| format!("{class}.xml")));
    assert!(each.iter().all(|results| !results.is_empty()));
    let unnumbered = suites
        .sandbox
        .gradle(&suites.project, "help -I shards.gradle")
        .finish();
    unnumbered
        .exited(1)
        .says("Set TEST_SHARD to a number from 1 to 2");
}

#[test]
#[ignore = "needs Gradle: run scripts/test all"]
fn testng_spock_kotest_and_spring_boot_are_accounted_for_tier_2() {
    let suites = Suites::new("8.11.1");
    suites.record(":testng:test :spock:test :kotest:test");
    for framework in ["testng", "spock", "kotest"] {
        suites.check_waits(framework);
    }
    // Whichever shard has its class, a suite file is run once.
    suites.ask("tests --shards 2 --script shards.gradle");
    let script = suites.project.join("shards.gradle");
    let dealt = std::fs::read_to_string(&script).unwrap();
    let swapped = dealt.replace("LISTED.eachWithIndex", "LISTED.reverse().eachWithIndex");
    suites.sandbox.write(script, &swapped);
    let runs = [1, 2].map(|number| suites.run_shard(":testng:test", number).len());
    assert_eq!(runs, [1, 0]);

    suites.record(":spring:test");
    let findings = suites.ask("tests")["findings"].take();
    let titles = Vec::from_iter(list(&findings).map(|finding| &finding["title"]));
    assert_eq!(titles, ["Spring starts 2 @SpringBootTest contexts"]);
    assert_has(
        findings[0]["detail"].as_str().unwrap(),
        "kept apart by @ActiveProfiles",
    );
}
