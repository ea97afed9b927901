//! The init script with which Gradle runs one shard of the tests.

use crate::analysis::edits::Language;
use crate::analysis::tests::shards::Shard;

const TEMPLATE: &str = include_str!("../../init-scripts/shards.gradle");
/// By this a script of shards is told from one of the user's own.
pub const FIRST_LINE: &str = "// The tests' shards, written by `gprof tests --shards`.";
/// The JVM takes no string over 65,535 bytes.
const CLASSES_A_PIECE: usize = 50;

pub fn script(shards: &[Shard]) -> String {
    let listed = |shard: &Shard| {
        let piece = |classes: &[String]| {
            format!(
                "            {},\n",
                Language::Groovy.string(&classes.join("\n"))
            )
        };
        format!(
            "        [\n{}        ],\n",
            String::from_iter(shard.classes.chunks(CLASSES_A_PIECE).map(piece))
        )
    };
    TEMPLATE.replace("// SHARDS\n", &String::from_iter(shards.iter().map(listed)))
}
