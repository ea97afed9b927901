//! Flags' values, completions and manual pages.

use crate::support::{NEWEST_GRADLE, Run, Sandbox};
use std::fs;

#[test]
fn named_values_may_have_any_letter_case() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.fixture("format-1/project");
    let settings =
        "backend = 'JFR'\n[budget]\nphases.Execution = '9m'\nfindings.EAGER-TASKS = '9m'";
    sandbox.write("project/gprof.toml", settings);
    for line in [
        "list --format JSON",
        "hot 1 --sort Total --role DAEMON --event CPU",
        "diff 1 2 --format Markdown",
        "convert 1 --to SVG",
        "completions Bash",
        "run --backend JFR -- true",
    ] {
        let mut command = sandbox.gprof(&project, line);
        command.env("GPROF_FORKS", "FALSE").succeeds();
    }
}

#[test]
fn the_hidden_command_is_offered_nowhere() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.project("project", "");
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = sandbox
            .gprof(&project, &format!("completions {shell}"))
            .succeeds();
        script.says("sanitize").says("version").never_says("hook");
    }
    sandbox.gprof(&project, "man pages").succeeds();
    let overview = fs::read_to_string(project.join("pages/gprof.1")).unwrap();
    assert!(overview.contains("sanitize") && !overview.contains("hook"));
    assert!(!project.join("pages/gprof-hook.1").exists());
}
