//! What holds for every command that reads a recording.

use crate::support::{NEWEST_GRADLE, Run, Sandbox};
use std::fs;

#[test]
fn no_command_writes_over_its_input() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.fixture("format-1/project");
    let input = ".profiles/gradle-profile-1.collapsed";
    let before = fs::read(project.join(input)).unwrap();
    for command in [
        "report 1",
        "gc 1",
        "hot 1",
        "sanitize 1",
        "convert 1",
        "share 1",
        "diff 1 2",
        &format!("report {input}"),
        &format!("frames {input}"),
        &format!("art-profile show {input}"),
    ] {
        let refused = sandbox
            .gprof(&project, &format!("{command} -o {input}"))
            .finish();
        refused.exited(1).says("is an input");
    }
    assert_eq!(fs::read(project.join(input)).unwrap(), before);
}

#[test]
fn the_outputs_name_chooses_the_format() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.fixture("format-1/project");
    for command in ["report 1", "gc 2", "diff 1 2 --no-budgets"] {
        for (file, start) in [("a.HTML", "<!doctype"), ("a.json", "{"), ("a.md", "## ")] {
            sandbox
                .gprof(&project, &format!("{command} -o {file}"))
                .succeeds();
            let text = fs::read_to_string(project.join(file)).unwrap();
            assert!(text.to_lowercase().starts_with(start), "{command} {file}");
        }
    }
    let refused = sandbox.gprof(&project, "sanitize -o a.svg").finish();
    refused.exited(2).says("gprof convert");
}

#[test]
fn a_bare_file_is_taken_for_no_more_than_it_is() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.project("project", "");
    let run = |text: &str, command: &str| {
        sandbox.write("project/a.txt", text);
        sandbox.gprof(&project, command).finish()
    };
    let cleaned = run(
        "[JIT compiler] 30\nacme/App.main 10\n",
        "report a.txt --format json",
    )
    .exited(0);
    let report = cleaned.says("no frame is Gradle's").json();
    assert_eq!(report["owners"][0]["name"], "JIT compiler");
    assert_eq!(report["owners"][0]["cpu_ms"], 300);
    run("Uptime: 4711\nViews: 12\nProfile data\n", "hot a.txt").exited(1);
    run("a;b 1\ra;c 3\rbad\r", "hot a.txt")
        .exited(0)
        .says("line 3");
    run("a;b 2048\n", "hot a.txt -e alloc")
        .exited(0)
        .says("2.0 KiB")
        .never_says("2,048 alloc samples");
}
