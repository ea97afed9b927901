//! Each export, read back by the program that it is for.

use crate::recordings::ASYNC;
use crate::support::*;
use crate::{own_tool, stacks};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::process::Command;

const AWKWARD: &str = "main;<b>&\"x\u{1b};GC 1 30\nmain;work 70\n";

/// The document once Chromium has run its scripts.
fn in_browser(scratch: &Scratch, url: &str) -> String {
    let mut chromium = Command::new("chromium");
    chromium.env("HOME", scratch.path("home"));
    chromium.args(["--headless", "--no-sandbox", "--enable-unsafe-swiftshader"]);
    chromium.args([
        "--disable-background-networking",
        "--virtual-time-budget=5000",
    ]);
    chromium.arg("--dump-dom").arg(url).succeeds().stdout
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn go_reads_pprof_with_its_units_lines_and_labels() {
    let scratch = Scratch::with(&*ASYNC);
    let pprof = |flags: &str| {
        let mut go = Command::new("go");
        go.args(["tool", "pprof"])
            .args(flags.split(' '))
            .arg(scratch.path("out.pb.gz"))
            .succeeds()
            .stdout
    };
    scratch.out("convert in -o out.pb.gz");
    let spin = &scratch.json("hot in --method Workload.spin")["methods"][0];
    let top = pprof("-top -unit=ms");
    assert_has(&top, "Type: cpu");
    let row = top
        .lines()
        .find(|row| row.ends_with("Workload.spin"))
        .unwrap();
    let cells: Vec<_> = row.split_whitespace().collect();
    let milliseconds = |field: &str| format!("{}ms", spin[field].as_f64().unwrap());
    assert_eq!(
        [cells[0], cells[3]],
        ["self_ms", "total_ms"].map(milliseconds)
    );
    assert_has(&pprof("-top -lines"), "Workload.spin :15");
    let tags = pprof("-tags");
    assert_has(&tags, "thread:");
    assert_has(&tags, "(  100%): cpu");

    scratch.out("convert in -e alloc -o out.pb.gz");
    let bytes = &scratch.json("hot in -e alloc")["bytes"];
    assert_has(&pprof("-top -unit=byte"), &format!("of {bytes}B total"));
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn perfettos_classes_read_samples_and_slices() {
    let scratch = Scratch::with(&*ASYNC);
    for kind in ["cpu", "wall", "alloc"] {
        scratch.out(&format!("convert in -e {kind} -o out.pftrace"));
        let mut python = Command::new(tool("perfetto/bin/python"));
        let read = python
            .arg(own_tool("read_perfetto.py"))
            .arg(scratch.path("out.pftrace"))
            .succeeds()
            .stdout;
        assert_eq!(
            stacks(&read),
            stacks(&scratch.out(&format!("convert in -e {kind}")))
        );
    }
}

#[test]
#[ignore = "needs Chromium: run scripts/test"]
fn speedscope_opens_the_export() {
    let scratch = Scratch::with(AWKWARD);
    let json = BASE64_STANDARD.encode(scratch.out("convert in --to speedscope"));
    scratch.write(
        "load.js",
        format!("speedscope.loadFileFromBase64('a.json', '{json}')"),
    );
    let page = tool("speedscope/node_modules/speedscope/dist/release/index.html");
    let script = scratch.path("load.js");
    let url = format!(
        "file://{}#localProfilePath={}&view=sandwich",
        page.display(),
        script.display()
    );
    let document = in_browser(&scratch, &url);
    assert_has(&document, "in (cpu) - speedscope");
    assert_has(&document, "70 (70%)");
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn speedscopes_samples_are_those_of_the_recording() {
    let scratch = Scratch::with(&*ASYNC);
    let file: serde_json::Value = scratch.out("convert in --to speedscope").parse().unwrap();
    let name = |frame: &serde_json::Value| {
        let frame = &file["shared"]["frames"][frame.as_u64().unwrap() as usize];
        format!(";{}", frame["name"].as_str().unwrap()).replace(";[no stack]", "")
    };
    let mut lines = String::new();
    for thread in file["profiles"].as_array().unwrap() {
        assert_eq!(thread["unit"], "nanoseconds");
        let root = thread["name"].as_str().unwrap().replace(';', "|");
        for (index, stack) in thread["samples"].as_array().unwrap().iter().enumerate() {
            let frames: String = stack.as_array().unwrap().iter().map(name).collect();
            let samples = thread["weights"][index].as_u64().unwrap() / 5_000_000;
            lines += &format!("{root}{frames} {samples}\n");
        }
    }
    assert_eq!(stacks(&lines), stacks(&scratch.out("convert in")));
}

#[test]
#[ignore = "needs Chromium: run scripts/test"]
fn a_browser_draws_the_svg_with_names_as_text() {
    let scratch = Scratch::with(AWKWARD);
    scratch.out("convert in -o out.svg");
    let document = in_browser(
        &scratch,
        &format!("file://{}", scratch.path("out.svg").display()),
    );
    assert!(!document.contains("parsererror"), "{document}");
    assert_has(&document, "&lt;b&gt;&amp;\"x\\u{1b} (30 samples, 30.00%)");
    assert_has(&document, "GC 1 (30 samples, 30.00%)");
}

#[test]
fn a_narrow_frame_of_an_svg_shows_the_end_of_its_name() {
    let svg = Scratch::with("main;a/b/Größe.of 5\nmain;rest 95\n").out("convert in --to svg");
    assert_has(&svg, ">…öße.of</text>");
}

#[test]
fn an_svg_has_java_in_green_and_libraries_in_red() {
    let svg = Scratch::with("libc.so.6;java/util/Arrays.sort 1\n").out("convert in --to svg");
    let is_greener = |name: &str| {
        let title = format!("<title>{name} (1 sample, 100.00%)");
        let (_, colour) = svg.split_once(&title).unwrap().1.split_once('#').unwrap();
        colour[2..4] > colour[..2]
    };
    assert!(is_greener("java/util/Arrays.sort") && !is_greener("libc.so.6"));
}

#[test]
fn a_large_svg_says_what_it_leaves_out_and_keeps_its_total() {
    let narrow: String = (0..30_000).map(|n| format!("main;f{n} 1\n")).collect();
    let svg =
        Scratch::with(format!("{narrow}main;wide 10000\nalone 1\n")).out("convert in --to svg");
    assert_has(&svg, "Frames of fewer than 2 samples are not drawn");
    assert_has(&svg, "all (40,001 samples");
    assert_has(&svg, "main (40,000 samples");
    assert!(!svg.contains("f17 "));
}
