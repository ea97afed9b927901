//! The CI recipes in the docs.

use crate::support::{Run, tool};
use std::process::Command;

#[test]
#[ignore = "needs actionlint: run scripts/test"]
fn actionlint_accepts_the_github_recipe() {
    let blocks = include_str!("../../docs/ci.md").split("```yaml\n").skip(1);
    let mut blocks = blocks.filter_map(|rest| rest.split("```").next());
    let workflow = blocks.find(|block| block.contains("runs-on")).unwrap();
    let mut actionlint = Command::new(tool("actionlint").join("bin/actionlint"));
    let mut running = actionlint.arg("-").start();
    running.send(workflow);
    running.finish().exited(0);
}
