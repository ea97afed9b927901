//! What leaves the machine: a shared archive, and a pprof export for a fleet's store.

use crate::support::{NEWEST_GRADLE, Profiles, Run, Sandbox};
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

/// The names in `fixtures/private`, then the sandbox's folder, the branch and the label.
const PRIVATE: &str = "zebra walrus narwhal badger gecko heron mongoose pelican lemur toucan otter \
    ocelot jackal yak puffin iguana koala marmot";

fn unpacked(archive: &Path) -> String {
    unpacked_where(archive, |_| true)
}

fn unpacked_where(archive: &Path, wanted: impl Fn(&[u8]) -> bool) -> String {
    let mut zip = zip::ZipArchive::new(File::open(archive).unwrap()).unwrap();
    let mut text = String::new();
    for at in 0..zip.len() {
        let mut entry = zip.by_index(at).unwrap();
        text += &String::from_utf8_lossy(entry.name_raw());
        if wanted(entry.name_raw()) {
            entry.read_to_string(&mut text).unwrap();
        }
    }
    text
}

#[test]
#[ignore = "needs Gradle and Go: run scripts/test"]
fn a_shared_build_has_its_times_and_none_of_its_names() {
    let sandbox = Sandbox::named(NEWEST_GRADLE, "iguana");
    let project = sandbox.fixture("private");
    // A cold build can take minutes, and only a cost of over 10 s is a finding in a build of any length.
    let plugin = project.join("buildSrc/src/main/java/com/narwhal/BadgerPlugin.java");
    let source = fs::read_to_string(&plugin).unwrap();
    fs::write(plugin, source.replace("1_500_000_000L", "11_000_000_000L")).unwrap();
    let commit =
        "git init -qb koala && git -c user.name=a -c user.email=a@b commit -qm a --allow-empty";
    sandbox
        .command("sh", &project)
        .args(["-c", commit])
        .succeeds();
    let mut run = sandbox.gprof(&project, "run --strict --label marmot --");
    run.arg(&sandbox.gradle)
        .arg("auditPuffin")
        .env("CI", "true")
        .succeeds();
    let profiles = Profiles::of(&project);
    for recorded in [
        "walrus",
        "awaitHeron",
        "countOcelots",
        "jackal",
        "feedYak",
        "gecko",
        "koala",
    ] {
        assert!(!profiles.holding(recorded).is_empty(), "{recorded}");
    }

    let gprof = |arguments| sandbox.gprof(&project, arguments).succeeds();
    gprof("share marmot -o ../shared.zip");
    let text = unpacked(&sandbox.root.join("shared.zip"));
    // Only at the start of a word: a short name may lie inside a public one.
    for name in PRIVATE.split(' ').chain(["gprof-test", "parkNanos\\(end"]) {
        let word = regex::Regex::new(&format!(
            "(^|[^a-z]){name}|{}{}",
            name[..1].to_uppercase(),
            &name[1..]
        ));
        let found = word
            .unwrap()
            .find(&text)
            .map(|found| &text[found.start()..found.end() + 40]);
        assert_eq!(found, None);
    }
    assert!(!text.contains(&profiles.detail(&profiles.latest(), "Git commit")));
    assert!(text.contains("org/gradle/api/internal/") && text.contains("LockSupport"));

    let key = sandbox.home.join(".local/share/gprof/share-key.tsv");
    assert_eq!(key.metadata().unwrap().permissions().mode() & 0o077, 0);
    let key = fs::read_to_string(key).unwrap();
    let mut entries = key.lines().map(|line| line.split_once('\t').unwrap());
    assert!(!text.contains(entries.next().unwrap().1));
    let alias = |name| entries.clone().find(|entry| entry.1 == name).unwrap().0;

    let own = gprof("report --format json").json();
    let theirs = sandbox
        .gprof(&sandbox.home, "report ../shared.zip --format json")
        .succeeds()
        .json();
    let owner = |report: &Value, name: &str| {
        let owners = report["owners"].as_array().unwrap();
        let owner = owners.iter().find(|owner| owner["name"] == name).unwrap();
        json!([owner["kind"], owner["cpu_ms"], owner["wait_ms"]])
    };
    let task = format!(":{}:{}", alias("walrus"), alias("auditPuffin"));
    assert_eq!(owner(&theirs, &task), owner(&own, ":walrus:auditPuffin"));
    assert_eq!(
        owner(&theirs, alias("narwhal.badger")),
        owner(&own, "narwhal.badger")
    );
    assert_eq!(
        (&theirs["phases"], &theirs["cpu_ms"]),
        (&own["phases"], &own["cpu_ms"])
    );
    assert!(
        theirs["findings"]
            .to_string()
            .contains(&format!("/{}.java:16", alias("BadgerPlugin")))
    );

    gprof("share -o ../again.zip");
    // The chunks of a long recording are read side by side, so the tables in `.samples` have no
    // fixed order. `.collapsed` holds the same stacks, sorted.
    let [first, again] = ["shared.zip", "again.zip"].map(|name| {
        unpacked_where(&sandbox.root.join(name), |entry| {
            !entry.ends_with(b".samples")
        })
    });
    assert!(first == again);
    assert_eq!(
        gprof("diff ../shared.zip ../again.zip --format json").json()["changes"][0]["delta_ms"],
        0.0
    );

    pprof_carries_the_builds_labels(&sandbox, &project, &own);
}

fn pprof_carries_the_builds_labels(sandbox: &Sandbox, project: &Path, report: &Value) {
    let profiles = Profiles::of(project);
    let commit = profiles.detail(&profiles.latest(), "Git commit");
    let mut owners = report["owners"].as_array().unwrap().iter();
    let task_ms = &owners
        .find(|owner| owner["name"] == ":walrus:auditPuffin")
        .unwrap()["cpu_ms"];
    for (flags, branch) in [("", "koala"), ("--sanitize --label branch=next", "next")] {
        sandbox
            .gprof(project, &format!("convert 1 -o out.pb.gz {flags}"))
            .succeeds();
        let pprof = |flags: &[&str]| {
            let mut go = Command::new("go");
            go.args(["tool", "pprof"])
                .args(flags)
                .arg(project.join("out.pb.gz"))
                .succeeds()
        };
        let mut tags = pprof(&["-tags"]).says("): :buildSrc:compileJava\n");
        for value in ["private", &commit, branch, "ci"] {
            tags = tags.says(&format!("100%): {value}\n"));
        }
        for focus in ["-tagfocus=task=auditPuffin", "-tagfocus=owner=auditPuffin"] {
            pprof(&["-top", "-unit=ms", "-nodefraction=0", focus])
                .says(&format!("accounting for {task_ms}ms"));
        }
    }
}
