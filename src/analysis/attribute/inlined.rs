//! Kotlin numbers the code of an inline function, as `forEach` or `create<Copy>`, past the end of
//! the file that calls it. The table that maps it back is in no recording, so the call is looked
//! for in the text.

use crate::profile::{FrameId, MethodId, NameId, Profile};
use foldhash::{HashMap, HashSet};
use regex::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;

static LOOP: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = "forEach|onEach|map|flatMap|filter|any|all|none|count|find|first|last|sum|fold|associate|groupBy|max|min|partition|useLines";
    Regex::new(&format!(r"\b({verbs})\w*\s*(\([^()]*\)\s*)?\{{")).expect("a valid pattern")
});

/// What stacks show of the project's own methods.
#[derive(Default)]
pub struct Sightings {
    callees: HashMap<FrameId, HashSet<NameId>>,
    /// How many stacks go on from each line.
    lines: HashMap<MethodId, BTreeMap<u32, u32>>,
}

impl Sightings {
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
    pub fn call_site(&self, profile: &Profile, frame: FrameId, source: &str) -> Option<u32> {
        let callees = self.callees.get(&frame).into_iter().flatten();
        let callees: Vec<_> = callees.map(|&name| &profile.frames[name]).collect();
        let seen = self.lines.get(&profile.frames[frame].method);
        call_site(source, &callees, seen.unwrap_or(&BTreeMap::new()))
    }
}

fn call_site(source: &str, callees: &[&str], seen: &BTreeMap<u32, u32>) -> Option<u32> {
    let matching = |test: &dyn Fn(&str) -> bool| -> Vec<u32> {
        let is_call = |text: &str| !text.trim_start().starts_with(['/', '*']) && test(text);
        let lines = (1..).zip(source.lines());
        lines
            .filter(|(_, text)| is_call(text))
            .map(|(line, _)| line)
            .collect()
    };
    // A reified helper has the name of the method that it calls.
    let mut calls = matching(&|text| {
        callees
            .iter()
            .any(|name| text.contains(&format!("{name}<")))
    });
    if calls.is_empty() {
        calls = matching(&|text| LOOP.is_match(text));
    }
    if let [only] = calls[..] {
        return Some(only);
    }
    // A lambda's body keeps its lines, and follows the call.
    let real = seen.range(..=source.lines().count() as u32);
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
        let source = "files.forEach { println(it) }\ntasks.create<Copy>(\"a\")\n\n\ntasks.forEach {\n  it.group = null\n}";
        let seen = |lines: &[(u32, u32)]| lines.iter().copied().collect();
        assert_eq!(call_site(source, &["create"], &seen(&[])), Some(2));
        assert_eq!(
            call_site(source, &["iterator"], &seen(&[(1, 1), (6, 4), (9, 50)])),
            Some(5)
        );
        assert_eq!(call_site(source, &["iterator"], &seen(&[(9, 50)])), None);
    }
}
