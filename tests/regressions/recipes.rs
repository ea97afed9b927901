//! The CI recipes in the docs, and the release workflow.

use crate::support::{Run, tool};
use std::process::Command;

#[test]
#[ignore = "needs actionlint: run scripts/test"]
fn actionlint_accepts_the_github_workflows() {
    let pages = [
        include_str!("../../docs/ci.md"),
        include_str!("../../docs/tests.md"),
    ];
    let blocks = pages
        .iter()
        .flat_map(|page| page.split("```yaml\n").skip(1));
    let blocks = blocks.filter_map(|rest| rest.split("```").next());
    let recipes = Vec::from_iter(blocks.filter(|block| block.contains("runs-on")));
    assert!(!recipes.is_empty());
    let release = include_str!("../../.github/workflows/release.yml");
    for workflow in recipes.into_iter().chain([release]) {
        let mut actionlint = Command::new(tool("actionlint").join("bin/actionlint"));
        let mut running = actionlint.arg("-").start();
        running.send(workflow);
        running.finish().exited(0);
    }
}
