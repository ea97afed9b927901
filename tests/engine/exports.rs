//! Each export, read back by the program that it is for.

use crate::recordings::ASYNC;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::process::Command;

const AWKWARD: &str = "main;<b>&\"x\u{1b};GC 1 30\nmain;work 70\n";

/// The document once Chromium has run its scripts.
fn in_browser(sandbox: &Sandbox, url: &str) -> String {
    let mut chromium = Command::new("chromium");
    chromium.env("HOME", sandbox.path("home"));
    chromium.args(["--headless", "--no-sandbox", "--enable-unsafe-swiftshader"]);
    chromium.args([
        "--disable-background-networking",
        "--virtual-time-budget=5000",
    ]);
    stdout_of(chromium.arg("--dump-dom").arg(url))
}

#[test]
fn go_reads_pprof_with_its_units_lines_and_labels() {
    let sandbox = Sandbox::with(&*ASYNC);
    let pprof = |flags: &str| {
        let mut go = Command::new("go");
        stdout_of(
            go.args(["tool", "pprof"])
                .args(flags.split(' '))
                .arg(sandbox.path("out.pb.gz")),
        )
    };
    sandbox.out("convert in -o out.pb.gz");
    let spin = &sandbox.json("hot in --method Workload.spin")["methods"][0];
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

    sandbox.out("convert in -e alloc -o out.pb.gz");
    let bytes = &sandbox.json("hot in -e alloc")["bytes"];
    assert_has(&pprof("-top -unit=byte"), &format!("of {bytes}B total"));
}

#[test]
fn perfettos_classes_read_samples_and_slices() {
    let sandbox = Sandbox::with(&*ASYNC);
    for kind in ["cpu", "wall", "alloc"] {
        sandbox.out(&format!("convert in -e {kind} -o out.pftrace"));
        let mut python = Command::new(tool("perfetto/bin/python"));
        let read = stdout_of(
            python
                .arg(own_tool("read_perfetto.py"))
                .arg(sandbox.path("out.pftrace")),
        );
        assert_eq!(
            stacks(&read),
            stacks(&sandbox.out(&format!("convert in -e {kind}")))
        );
    }
}

#[test]
fn speedscope_opens_the_export() {
    let sandbox = Sandbox::with(AWKWARD);
    let json = BASE64_STANDARD.encode(sandbox.out("convert in --to speedscope"));
    sandbox.write(
        "load.js",
        format!("speedscope.loadFileFromBase64('a.json', '{json}')"),
    );
    let page = tool("speedscope/node_modules/speedscope/dist/release/index.html");
    let script = sandbox.path("load.js");
    let url = format!(
        "file://{}#localProfilePath={}&view=sandwich",
        page.display(),
        script.display()
    );
    let document = in_browser(&sandbox, &url);
    assert_has(&document, "in (cpu) - speedscope");
    assert_has(&document, "70 (70%)");
}

#[test]
fn speedscopes_samples_are_those_of_the_recording() {
    let sandbox = Sandbox::with(&*ASYNC);
    let file: serde_json::Value = sandbox.out("convert in --to speedscope").parse().unwrap();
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
    assert_eq!(stacks(&lines), stacks(&sandbox.out("convert in")));
}

#[test]
fn a_browser_draws_the_svg_with_names_as_text() {
    let sandbox = Sandbox::with(AWKWARD);
    sandbox.out("convert in -o out.svg");
    let document = in_browser(
        &sandbox,
        &format!("file://{}", sandbox.path("out.svg").display()),
    );
    assert!(!document.contains("parsererror"), "{document}");
    assert_has(&document, "&lt;b&gt;&amp;\"x\u{fffd} (30 samples, 30.00%)");
    assert_has(&document, "GC\u{a0}1 (30 samples, 30.00%)");
}

#[test]
fn a_large_svg_says_what_it_leaves_out_and_keeps_its_total() {
    let narrow: String = (0..30_000).map(|n| format!("main;f{n} 1\n")).collect();
    let svg =
        Sandbox::with(format!("{narrow}main;wide 10000\nalone 1\n")).out("convert in --to svg");
    assert_has(&svg, "Frames of fewer than 2 samples are not drawn");
    assert_has(&svg, "all (40,001 samples");
    assert_has(&svg, "main (40,000 samples");
    assert!(!svg.contains("f17 "));
}
