use crate::model::{CallTree, FrameStyle, Kind, Profile};
use std::io::{self, Write};

/// Plain stacks under thread frames, as async-profiler writes them. The numbers are samples, but
/// bytes for allocations and nanoseconds for locks.
pub fn write(out: &mut dyn Write, profile: &Profile, kind: Kind) -> io::Result<()> {
    let tree = CallTree::new(profile, kind, FrameStyle::default(), true);
    write_tree(out, &tree, None)
}

/// One line for each distinct stack, sorted by frame, under a common `root` frame if given.
pub fn write_tree(out: &mut dyn Write, tree: &CallTree, root: Option<&str>) -> io::Result<()> {
    let mut line = root.map_or_else(Vec::new, |root| format!("{root};").into_bytes());
    // Where the frame at each depth starts in `line`.
    let mut starts = vec![line.len()];
    for (stack, depth, frame) in tree.walk(|_| true) {
        starts.truncate(depth + 1);
        line.truncate(starts[depth]);
        line.extend_from_slice(tree.name(frame).as_bytes());
        let value = tree.own_value(stack);
        if value > 0 {
            out.write_all(&line)?;
            writeln!(out, " {value}")?;
        }
        line.push(b';');
        starts.push(line.len());
    }
    Ok(())
}
