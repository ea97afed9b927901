//! Kotlin numbers the code of an inline function, as `forEach` or `create<Copy>`, past the end of
//! the file that calls it. The table that maps it back is in no recording, so the call is looked
//! for in the source index.

use crate::model::sources::{Construct, SourceFile};
use crate::model::{FrameId, MethodId, NameId, Profile};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

/// What stacks show of the project's own methods.
#[derive(Default)]
pub struct InlinedCalls {
    callees: HashMap<FrameId, HashSet<NameId>>,
    /// How many stacks go on from each line.
    lines: HashMap<MethodId, BTreeMap<u32, u32>>,
}

impl InlinedCalls {
    pub fn add(&mut self, profile: &Profile, caller: FrameId, callee: FrameId) {
        let (frame, name) = (
            profile.frames[caller],
            profile.frames.method_of(callee).name,
        );
        self.callees.entry(caller).or_default().insert(name);
        if let Some(line) = frame.line {
            *self
                .lines
                .entry(frame.method)
                .or_default()
                .entry(line)
                .or_default() += 1;
        }
    }

    /// The line of `source` that this frame's code was inlined into, if that can be told.
    pub fn call_site(&self, profile: &Profile, frame: FrameId, source: &SourceFile) -> Option<u32> {
        let callees = self.callees.get(&frame).into_iter().flatten();
        let callees: Vec<_> = callees.map(|&name| &profile.frames[name]).collect();
        let seen = self.lines.get(&profile.frames[frame].method);
        call_site(source, &callees, seen.unwrap_or(&BTreeMap::new()))
    }
}

fn call_site(source: &SourceFile, callees: &[&str], seen: &BTreeMap<u32, u32>) -> Option<u32> {
    let lines =
        |construct: Construct| Vec::from_iter(source.lines_of(&construct).map(|found| found.1));
    // A reified helper has the name of the method that it calls.
    let mut calls: Vec<_> = callees
        .iter()
        .flat_map(|&name| lines(Construct::GenericCall(name.into())))
        .collect();
    calls.sort_unstable();
    calls.dedup();
    if calls.is_empty() {
        calls = lines(Construct::InlineLoop);
    }
    if let [only] = calls[..] {
        return Some(only);
    }
    // A lambda's body keeps its lines, and follows the call.
    let real = seen.range(..=source.line_count);
    let (&busiest, _) = real.max_by_key(|(_, stacks)| **stacks)?;
    calls
        .into_iter()
        .min_by_key(|&line| (line.abs_diff(busiest), line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_call_is_told_by_what_it_calls_and_by_its_neighbours() {
        let text = "files.forEach { println(it) }\ntasks.create<Copy>(\"a\")\n\n\ntasks.forEach {\n  it.group = null\n}";
        let source = &SourceFile {
            line_count: 7,
            declarations: crate::formats::build_logic::declarations("a.kts", text),
            ..SourceFile::default()
        };
        let seen = |lines: &[(u32, u32)]| lines.iter().copied().collect();
        assert_eq!(call_site(source, &["create"], &seen(&[])), Some(2));
        assert_eq!(
            call_site(source, &["iterator"], &seen(&[(1, 1), (6, 4), (9, 50)])),
            Some(5)
        );
        assert_eq!(call_site(source, &["iterator"], &seen(&[(9, 50)])), None);
    }
}
