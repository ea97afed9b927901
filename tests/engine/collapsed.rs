//! Collapsed stacks as people save them.

use crate::stacks;
use crate::support::*;

const CLEAN: &str = "[main tid=7];a/B.run 3\n[main tid=7];a/B.run;größe 2\n";

#[test]
fn the_way_of_saving_changes_nothing() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 9] = [
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}").into(),
        utf16(&format!("\u{feff}{CLEAN}")),
        format!("# made in 2026\n\n{}", CLEAN.replace('\n', "  \n\n")).into(),
        CLEAN.replace(" 3", "\t3").replace(" 2", "   2.0").into(),
        CLEAN.replace(';', "; ").into(),
        format!("{}[main tid=7];a/B.run; 2\nx 0", CLEAN.replace(" 3", " 1")).into(),
    ];
    for variant in variants {
        let ran = Scratch::with(&variant).run("convert in");
        assert_eq!((&*ran.stdout, &*ran.stderr), (CLEAN, ""), "{variant:?}");
    }
}

#[test]
fn frames_of_any_writer_come_back_as_written() {
    let line = "java-1/2;Interpreter;Ljava/lang/Thread:::run_[j];java.util.Map.put(int, long):12_[i];\
        a/B.f(La/C|I)V;libc.so.6`read+0x1;std::vector<a::b>::at;main (app.py:3);byte[]_[k];GC 1 5\n";
    assert_eq!(Scratch::with(line).out("convert in"), line);
}

#[test]
#[ignore = "needs the public samples: run scripts/test"]
fn public_files_come_back_as_written() {
    for name in [
        "ap-sample1.collapsed",
        "ap-sample2.collapsed",
        "speedscope-simple-crlf.txt",
    ] {
        let bytes = public_sample(&format!("collapsed/{name}"));
        let written = stacks(str::from_utf8(&bytes).unwrap());
        assert_eq!(stacks(&Scratch::with(bytes).out("convert in")), written);
    }
}

#[test]
fn bad_lines_are_named_however_far_in() {
    let good = "main;a/Some.method;leaf 1\n".repeat(50_000);
    let ran = Scratch::with(format!("Title\n{good}main;cut\nmain -4\n")).run("convert in");
    assert_eq!(ran.stdout, "main;a/Some.method;leaf 50000\n");
    assert_has(
        &ran.stderr,
        "in: line 1 is left out: it doesn't end in a space and a count",
    );
    assert_has(&ran.stderr, "in: line 50002 is left out");
    assert_has(
        &ran.stderr,
        "in: line 50003 is left out: its count is negative",
    );
}

#[test]
fn other_files_are_refused_and_leave_no_output() {
    for (text, cause) in [
        ("<html>\n<body>\n", "can't read in: line 1"),
        ("a;b 1 2\na;c 3 4\n", "differential"),
        ("\u{7f}ELF\0\0", "binary format"),
    ] {
        let scratch = Scratch::with(text);
        assert_has(&scratch.error("convert in -o out.svg"), cause);
        assert!(!scratch.path("out.svg").exists());
    }
    let scratch = Scratch::with(CLEAN);
    assert_has(&scratch.error("convert in -o in"), "is an input");
    assert_has(&scratch.error("convert gone.jfr"), "gone.jfr");
}

#[test]
fn an_empty_file_is_a_result() {
    let scratch = Scratch::with("");
    assert_has(&scratch.run("convert in").stderr, "in has no samples");
    assert_eq!(scratch.json("hot in")["samples"], 0);
    assert_eq!(scratch.out("sanitize in"), "");
}
