//! Stacks and counts equal those of the JDK's `RecordingFile` and of async-profiler's jfrconv.

use crate::recordings::{self, ASYNC, JDK, java, maven_jar};
use crate::support::*;
use crate::{own_tool, stacks};
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

#[track_caller]
fn assert_same(what: &str, ours: BTreeMap<String, u64>, theirs: BTreeMap<String, u64>) {
    // Each side rounds a wait's ticks to nanoseconds its own way.
    let slack = |value: u64| if what == "lock" { value / 100_000 } else { 0 };
    for stack in ours.keys().chain(theirs.keys()) {
        let [own, other] = [&ours, &theirs].map(|side| side.get(stack).copied().unwrap_or(0));
        assert!(
            own.abs_diff(other) <= slack(other),
            "{what}: {own}, not {other}, for {stack}"
        );
    }
}

/// Both oracles take HotSpot's modified UTF-8 for the standard kind, and lose this letter.
fn repair_name(text: &str) -> String {
    let lost = Regex::new("\u{fffd}+größe").unwrap();
    lost.replace_all(text, "𝒜größe").into()
}

/// Compares every kind in full detail, with the parser of that JDK, and returns the kinds that there were.
fn check_against_jdk(version: u32, recording: &[u8]) -> BTreeSet<String> {
    let scratch = Scratch::with(recording);
    let found = java(version)
        .arg(own_tool("Oracle.java"))
        .arg(scratch.path("in"))
        .succeeds()
        .stdout;
    let found = repair_name(&found);
    let mut by_kind = BTreeMap::<_, String>::new();
    for (kind, line) in found.lines().map(|line| line.split_once('\t').unwrap()) {
        by_kind
            .entry(kind.to_owned())
            .or_default()
            .extend([line, "\n"]);
    }
    for (kind, theirs) in &by_kind {
        let ours = scratch.out(&format!(
            "convert in -e {kind} --parameters --lines --types"
        ));
        let [ours, theirs] = [&ours, theirs].map(|text| stacks(&text.replace('/', ".")));
        assert_same(kind, ours, theirs);
    }
    by_kind.into_keys().collect()
}

/// `kinds` are ours, added up; `flags` ask jfrconv for the same.
fn check_against_jfrconv(recording: &[u8], kinds: &str, flags: &str) {
    let scratch = Scratch::new();
    scratch.write("in.jfr", recording);
    let mut jfrconv = java(21);
    jfrconv
        .current_dir(scratch.path(""))
        .arg("-jar")
        .arg(maven_jar("jfr-converter"));
    jfrconv
        .args(flags.split_whitespace())
        .args(["-t", "in.jfr", "out.collapsed"])
        .succeeds();
    let theirs = repair_name(&scratch.text("out.collapsed"));
    let theirs = Regex::new(r"_\[[01ijk]\]")
        .unwrap()
        .replace_all(&theirs, "");
    let convert = |kind| scratch.out(&format!("convert in.jfr -e {kind}"));
    let ours: String = kinds.split(' ').map(convert).collect();
    // jfrconv leaves semicolons in names, which splits their frames.
    let ours = ours.replace("[unknown]", "unknown").replace('|', ";");
    let theirs = theirs.replace("[unknown]", "unknown");
    let [ours, theirs] = [&ours, &theirs].map(|text| stacks(&text.replace('/', ".")));
    assert!(!theirs.is_empty());
    assert_same(kinds, ours, theirs);
}

fn check_workload(oracle: u32, recording: &[u8], further_kinds: &[&str]) {
    let kinds = check_against_jdk(oracle, recording);
    for kind in ["cpu", "alloc", "lock"].iter().chain(further_kinds) {
        assert!(kinds.contains(*kind), "no {kind} in {kinds:?}");
    }
    let scratch = Scratch::with(recording);
    let text = scratch.out("convert in --parameters");
    for part in [
        "put(String, int)",
        "put(long[][])",
        "𝒜größe()",
        ";[truncated];",
    ] {
        assert_has(&text, part);
    }
    assert_eq!(scratch.json("hot in")["interval_ms"], 10.0);
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test all"]
fn jdk_8_tier_2() {
    check_workload(25, &recordings::flight_recorder(8, ""), &[]);
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test all"]
fn jdk_11_tier_2() {
    check_workload(25, &recordings::flight_recorder(11, ""), &[]);
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test all"]
fn jdk_17_tier_2() {
    check_workload(25, &recordings::flight_recorder(17, ""), &[]);
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn jdk_21() {
    check_workload(21, &JDK, &[]);
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test all"]
#[cfg(target_os = "linux")]
fn jdk_25_with_cpu_time_samples_beside_the_others_tier_2() {
    let recording = recordings::flight_recorder(25, ",jdk.CPUTimeSample#enabled=true");
    check_workload(25, &recording, &["cpu-time"]);
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn async_profiler_keeps_four_kinds_apart() {
    check_against_jfrconv(&ASYNC, "cpu", "--cpu");
    check_against_jfrconv(&ASYNC, "wall", "--wall");
    check_against_jfrconv(&ASYNC, "alloc", "--alloc --total");
    check_against_jfrconv(&ASYNC, "lock", "--lock --total");
    let scratch = Scratch::with(&*ASYNC);
    assert_eq!(scratch.json("hot in")["interval_ms"], 5.0);
    assert_eq!(scratch.json("hot in -e wall")["interval_ms"], 20.0);
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn a_file_without_cpu_samples_gives_what_it_has() {
    let scratch = Scratch::with(recordings::async_profiler("event=wall,nobatch"));
    let ran = scratch.run("convert in");
    assert_has(&ran.stderr, "in has no cpu samples; using its wall samples");
    assert_has(&ran.stdout, "Workload.spin");
    assert_has(
        &scratch.error("convert in -e cpu"),
        "no cpu samples, only wall",
    );
}

fn unpacked(name: &str) -> Vec<u8> {
    let bytes = public_sample(&format!("jfr/{name}"));
    let mut plain = Vec::new();
    let unzipped = flate2::read::GzDecoder::new(&bytes[..]).read_to_end(&mut plain);
    unzipped.map_or(bytes.clone(), |_| plain)
}

#[test]
#[ignore = "needs the public samples: run scripts/test all"]
fn public_recordings_of_the_jdk_tier_2() {
    for name in [
        "grafana-cpool-uint64-constant-index.jfr.gz",
        "jmc-9u0.jfr",
        "jmc-hotmethods.jfr",
        "jmc-jdk21.jfr",
    ] {
        assert!(!check_against_jdk(25, &unpacked(name)).is_empty());
    }
    let oracle_jdk_8 = Scratch::with(public_sample("jfr/jmc-8u60.jfr"));
    assert_has(&oracle_jdk_8.error("convert in"), "JFR format 0.9");
}

#[test]
#[ignore = "needs the public samples: run scripts/test"]
fn public_recordings_of_async_profiler() {
    let allocations = ("alloc", "--alloc --total");
    for (name, checks) in [
        (
            "grafana-FastSlow_2024_01_16_180855.jfr.gz",
            vec![("wall", "")],
        ),
        (
            "grafana-async-profiler.jfr.gz",
            vec![("cpu", "--cpu"), ("wall", "--wall"), allocations],
        ),
        (
            "grafana-cortex-dev-01__kafka-0__cpu_lock_alloc__0.jfr.gz",
            vec![("cpu", ""), allocations],
        ),
        ("grafana-wall.jfr.gz", vec![("wall", "")]),
        ("jfrs-profiler-multichunk.jfr", vec![("wall", "")]),
    ] {
        let recording = unpacked(name);
        for (kinds, flags) in checks {
            check_against_jfrconv(&recording, kinds, flags);
        }
    }
}
