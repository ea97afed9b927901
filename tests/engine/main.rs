//! Reading, cleaning, ranking and exporting profiles, through the binary.

#[path = "../support/mod.rs"]
mod support;

mod collapsed;
mod damage;
mod exports;
mod hot;
mod oracles;
mod recordings;
mod sanitize;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Collapsed lines, summed by stack.
fn stacks(collapsed: &str) -> BTreeMap<String, u64> {
    let mut stacks = BTreeMap::new();
    for line in collapsed.lines() {
        let (stack, count) = line.rsplit_once(' ').unwrap();
        *stacks.entry(stack.to_owned()).or_default() += count.parse::<u64>().unwrap();
    }
    stacks.retain(|_, count| *count > 0);
    stacks
}

fn total(collapsed: &str) -> u64 {
    stacks(collapsed).values().sum()
}

fn own_tool(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/engine/tools")
        .join(name)
}
