//! `bench --scenario-file`: on real builds, and with a stand-in for Gradle where a build only has to
//! fail or hang.

use crate::support::{
    Finished, NEWEST_GRADLE, Run, Running, Sandbox, assert_has, eventually, files_below,
};
use nix::sys::signal::Signal;
use serde_json::json;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

const SOURCE: &str = "lib/src/main/java/A.java";

/// A git repository on the branch `work`, whose last three commits each change `v.txt` or `w.txt`.
struct Project {
    sandbox: Sandbox,
    root: PathBuf,
}

impl Project {
    fn new(script: &str, scenarios: &str) -> Self {
        let sandbox = Sandbox::new(NEWEST_GRADLE);
        let root = sandbox.project("project", script);
        let project = Self { sandbox, root };
        project.write("settings.gradle", "include 'lib', 'app'");
        project.write(SOURCE, "public class A {\r\n  int f() { return 1; }\r\n}");
        project.write("app/src/main/java/B.java", "class B extends A {}");
        project.write(".gitignore", "build\n.gradle\nprofile-out*\ngradlew\n");
        project.write("old/kept", "kept");
        project.write("old/gone", "gone");
        project.write("w.txt", "w1");
        project.sandbox.write("s.conf", scenarios);
        let told = project.sandbox.write("told/.keep", "");
        std::os::unix::fs::symlink(told, project.root.join("link")).unwrap();
        project.git("init -q -b work");
        for (file, text) in [("v.txt", "v1"), ("v.txt", "v2"), ("w.txt", "w2")] {
            project.write(file, text);
            project.git("add -A");
            project.git("-c user.name=a -c user.email=a@invalid commit -qm next");
        }
        project
    }

    /// Its `gradlew` is this line of shell.
    fn with_stand_in(line: &str, scenarios: &str) -> Self {
        let project = Self::new("", scenarios);
        let launcher = project.write("gradlew", &format!("#!/bin/sh\n{line}\n"));
        fs::set_permissions(launcher, fs::Permissions::from_mode(0o755)).unwrap();
        project
    }

    fn write(&self, file: &str, text: &str) -> PathBuf {
        self.sandbox.write(self.root.join(file), text)
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join(file)).unwrap()
    }

    fn git(&self, arguments: &str) -> String {
        let mut git = self.sandbox.command("git", &self.root);
        git.args(arguments.split(' ')).succeeds().stdout
    }

    fn gprof(&self, arguments: &str) -> Command {
        let mut command = self.sandbox.gprof(&self.root, arguments);
        command.env("TMPDIR", self.sandbox.root.parent().unwrap());
        command.env("SEEN", self.sandbox.root.join("told/seen"));
        command
    }

    fn bench(&self, arguments: &str) -> Command {
        self.gprof(&format!(
            "bench --scenario-file ../s.conf --allow-write ../told {arguments}"
        ))
    }

    /// A benchmark whose stand-in has begun.
    fn hanging(&self) -> Running {
        let (running, sign) = (
            self.bench("hang --backend jfr").start(),
            self.sandbox.root.join("told/seen"),
        );
        eventually("the build to begin", || fs::remove_file(&sign).is_ok());
        running
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(self.git("status --short --branch"), "## work\n");
        assert!(!self.root.join("lib/build").exists());
    }
}

const SCRIPT: &str = "subprojects { apply plugin: 'java' }
project(':app') { dependencies { implementation project(':lib') } }
tasks.register('see') { doLast {
    def texts = ['v.txt', 'w.txt', 'new/copy'].collect { file(it).exists() ? file(it).text : '-' }
    def properties = ['a.b', 'own', 'added', 'org.gradle.profiler.step'].collect { System.getProperty(it) ?: '-' }
    new File(System.getenv('SEEN')) << (texts + file('old').list().sort().join('+') + properties + [findProperty('p') ?: '-']).join(' ') + '\\n'
} }";

const SCENARIOS: &str = r#"default-scenarios = [abi, body, history]
abi {
  title = "=ABI", tasks = [classes, see], warm-ups = 1, iterations = 2
  apply-abi-change-to = "lib/src/main/java/A.java"
  gradle-args = ["-Pp=q"], jvm-args = ["-Dadded=x y"], system-properties { "a.b" = c }
  clear-dir { target = old, keep = [kept] }
  copy-file { source = v.txt, target = new/copy }
  delete-file { target = w.txt, schedule = BUILD }
  maven { targets = [install] }
  measured-build-ops = ["org.gradle.api.internal.tasks.execution.ExecuteTaskBuildOperationType"]
}
body {
  tasks = classes, warm-ups = 1, iterations = 1, run-using = cli
  apply-non-abi-change-to = "lib/src/main/java/A.java"
  apply-build-script-change-to = build.gradle
}
history {
  tasks = [classes, see], cleanup-tasks = [clean, see], gradle-args = --build-cache
  warm-ups = 1, iterations = 1, clear-build-cache-before = BUILD, show-build-cache-size = true
  git-checkout { cleanup = "HEAD~1", build = work }, git-revert = "HEAD~1"
}
cold { daemon = cold, warm-ups = 0, iterations = 2, clear-gradle-user-home-before = BUILD }"#;

#[test]
#[ignore = "needs Gradle: run scripts/test"]
fn scenarios_change_real_builds_and_leave_nothing_but_their_results() {
    let project = Project::new(SCRIPT, SCENARIOS);
    let sandbox = &project.sandbox;
    sandbox.set_daemon_options("-Down=kept");
    sandbox.write("gradle-home/caches/build-cache-1/abcd", "the user's");
    project.write(".gradle/configuration-cache/entry", "the user's");
    let users_home = files_below(&sandbox.gradle_home);
    let mut bench = project.bench("--benchmark abi body history cold --measure-gc --measure-config-time --format json --gradle-version");
    let path = format!(
        "{0}/../bin:{1}",
        sandbox.root.display(),
        sandbox.gradle.parent().unwrap().display()
    );
    let ran = bench.arg(NEWEST_GRADLE).env("PATH", path).succeeds();
    let result = ran.says("entries: 2").json();

    project.assert_untouched();
    assert_eq!(files_below(&sandbox.gradle_home), users_home);
    assert_eq!(
        project.read(".gradle/configuration-cache/entry"),
        "the user's"
    );
    assert_eq!(sandbox.processes("GradleDaemon"), [0; 0]);
    let in_abi = "v2 - v2 kept c kept x y BUILD q\n".repeat(3);
    let in_history = "v2 w1 - gone+kept - kept - CLEANUP -\nv1 w2 - gone+kept - kept - BUILD -\n";
    assert_eq!(project.read("../told/seen"), in_abi + &in_history.repeat(2));

    let (abi, cold) = (&result["scenarios"][0], &result["scenarios"][3]);
    let times = [0, 1].map(|run| abi["measured"][run]["time_ms"].as_f64().unwrap());
    assert_eq!(
        [&abi["name"], &abi["title"], &abi["runs"]],
        [&json!("abi"), &json!("=ABI"), &json!(2)]
    );
    assert_eq!(abi["median_ms"], (times[0] + times[1]) / 2.0);
    let [gc, task_start, tasks] = [0, 1, 2].map(|index| &abi["measured"][1]["samples"][index]);
    // Each project compiles, processes resources and has `classes`. Then there are `:lib:jar` and `see`.
    assert_eq!(tasks["count"], 8);
    for part in [gc, task_start] {
        assert!(part["time_ms"].as_f64().unwrap() < times[1], "{abi:#}");
    }
    assert!(task_start["time_ms"].as_u64() > Some(0) && tasks["time_ms"].as_u64() > Some(0));
    let csv = project.read("profile-out/benchmark.csv");
    assert_has(
        &csv,
        "value,total execution time,garbage collection time,task start,ExecuteTaskBuildOperationType (Cumulative Time),total",
    );
    assert_has(
        &csv,
        &format!(
            "measured build #2,{}.00,{}.00,{}.00,{}.00,,,,,,,{}.00,",
            times[1],
            gc["time_ms"],
            task_start["time_ms"],
            tasks["time_ms"],
            cold["measured"][1]["time_ms"]
        ),
    );
    assert_eq!(
        project
            .read("profile-out/benchmark.html")
            .matches("<rect")
            .count(),
        9
    );

    let report = |build: &str| {
        project
            .gprof(&format!("report {build} --format json"))
            .succeeds()
            .json()
    };
    let compiled = |label: &str| {
        let types = report(label)["task_types"].as_array().unwrap().clone();
        let is_javac =
            |row: &&serde_json::Value| row["type"].as_str().unwrap().ends_with("JavaCompile");
        types.iter().find(is_javac).unwrap()["executed"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(["abi", "body", "history"].map(compiled), [2, 1, 2]);
    assert_eq!(report("cold")["new_daemon"], true);
    let diff = project
        .gprof("diff abi body --format json")
        .succeeds()
        .json();
    assert_eq!(
        (&diff["base"]["builds"], &diff["new"]["builds"]),
        (&json!([2, 3]), &json!([5]))
    );
}

const HANG: &str = "hang {
  apply-abi-change-to = lib/src/main/java/A.java
  delete-file { target = old, schedule = BUILD }
  git-checkout.build = \"HEAD~2\"
}
edit { apply-abi-change-to = lib/src/main/java/A.java }";

#[test]
fn the_project_is_never_changed_however_a_scenario_ends() {
    let failing = Project::with_stand_in("cat v.txt lib/src/main/java/A.java; exit 1", HANG);
    let failed = failing.bench("--backend jfr").finish().exited(1);
    failed
        .says("v1public")
        .says("public static void")
        .says("edit ended early")
        .says("hang ended early");
    failing.assert_untouched();

    let project = Project::with_stand_in("touch $SEEN; sleep 300", HANG);
    for (signal, code) in [(Signal::SIGTERM, 143), (Signal::SIGQUIT, 131)] {
        let running = project.hanging();
        project.assert_untouched();
        let saved = project.write("old/saved-meanwhile", "mine");
        running.signal(signal);
        running.finish().exited(code);
        fs::remove_file(saved).unwrap();
        project.assert_untouched();
    }
}

#[test]
fn a_scenarios_own_secrets_are_masked() {
    let scenarios = r#"a { gradle-args = ["-PnexusPassword=hunter2-one"], system-properties.apiToken = hunter2-two }"#;
    let project = Project::with_stand_in(r#"echo "$@" | tr = ' '; exit 1"#, scenarios);
    let failed = project
        .bench("--backend jfr --show-output")
        .finish()
        .exited(1);
    failed.says("-PnexusPassword").never_says("hunter2");
}

#[test]
fn the_originals_in_a_journal_of_the_first_release_are_named() {
    let project = Project::with_stand_in("exit 1", "a {}");
    let entries = r#"[{"CheckedOut": {"from": "work", "to": "1a2b"}},
        {"Edited": {"path": "v.txt", "mark": "gprof1", "added": ["x"]}},
        {"Taken": {"path": "new", "existed": false, "copies": []}}]"#;
    project.write(".gprof-journal/journal.json", entries);
    project.write(".gprof-journal/original-1", "the original");
    (project.bench("--backend jfr").finish().exited(1))
        .says("git had work checked out")
        .says("original-1 is the original of v.txt")
        .says("new may have been made by the scenario");
    assert_eq!(project.read(".gprof-journal/original-1"), "the original");
}

#[test]
fn gradle_profilers_flags_reach_gradle() {
    let line = r#"echo "$@" $(cat $GRADLE_USER_HOME/gradle.properties) >> $SEEN; exit 1"#;
    let project = Project::with_stand_in(
        line,
        r#"a { system-properties { "file.encoding" = UTF-16 } }"#,
    );
    project
        .sandbox
        .write("other-home/gradle.properties", "from=other");
    let flags =
        "--backend jfr --dry-run --no-daemon --gradle-user-home ../other-home --csv-format LONG";
    project.bench(flags).finish().exited(1);
    let seen = project.read("../told/seen");
    for part in [
        "-Dorg.gradle.daemon=false",
        "--dry-run",
        "from=other",
        r#"384m "-Dfile.encoding=UTF-16""#,
    ] {
        assert_has(&seen, part);
    }
    assert_has(
        &project.read("profile-out/benchmark.csv"),
        "Scenario,Tool,Tasks,Phase,",
    );

    let ad_hoc = "bench --benchmark --cli --cold-daemon --dump-scenarios clean jar";
    let scenario = &project.gprof(ad_hoc).succeeds().json()["scenarios"][0];
    assert_eq!(
        json!([scenario["tasks"], scenario["daemon"], scenario["run_using"]]),
        json!([["clean", "jar"], "cold", "cli"])
    );
}

#[test]
fn what_cannot_be_done_is_refused_before_any_build() {
    let scenarios = r#"a_fine {}
        b { versions = ["1.0"], apply-abi-change-to = [no.java, v.txt], gradle-args = ["-g", x] }
        c { delete-file = [{ target = "../s.conf" }, { target = .git }], clear-dir.target = v.txt }
        d { git-checkout.build = no-such }
        e { git-revert = "HEAD~2" }
        f { git-checkout.build = "HEAD~1" }"#;
    let project = Project::with_stand_in("touch $SEEN", scenarios);
    let refused = project.bench("").finish().exited(1);
    let parts = [
        "b.versions: Gradle 1.0 is not",
        "b.apply-abi-change-to: no.java",
        "v.txt: it is no .java or .kt",
        "b.gradle-args",
        "../s.conf: it is not inside the project",
        ".git: the benchmark needs it",
        "c.clear-dir: v.txt is no folder",
        "d.git-checkout: the repository has no commit `no-such`",
        "e.git-revert: can't revert",
    ];
    parts
        .into_iter()
        .fold(refused, Finished::says)
        .never_says("f.git");
    project.assert_untouched();
    project.write("v.txt", "uncommitted");
    project
        .bench("f")
        .finish()
        .exited(1)
        .says("commit or stash");
    assert_eq!(project.read("v.txt"), "uncommitted");
    assert!(!project.sandbox.root.join("told/seen").exists());
    for line in [
        "bench",
        "bench --group g -- true",
        "bench --measure-gc -- true",
        "bench --scenario-file s --label a",
    ] {
        project.gprof(line).finish().exited(2);
    }
}
