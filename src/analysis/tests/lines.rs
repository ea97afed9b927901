//! Where a test JVM's stack is in the project's sources.

use super::TestJvm;
use crate::analysis::attribute::{Attribution, Location};
use crate::model::StackId;

/// The innermost line of the project's on a stack of the JVM.
pub fn own_line(all: &Attribution, jvm: &TestJvm, stack: StackId) -> Option<Location> {
    let (stacks, sources) = (&all.views[jvm.process?].stacks, &all.recorded.sources);
    stacks.own_frames(stack).find_map(|own| {
        let (path, line) = (
            sources.file_of(&stacks.class(own)?.name, jvm.task)?,
            stacks.line(own)?,
        );
        // Kotlin numbers inlined code past the end of the file.
        let is_inlined =
            (sources.files.get(path)).is_some_and(|file| (1..line).contains(&file.line_count));
        (!is_inlined).then(|| Location {
            path: path.clone(),
            line,
        })
    })
}
