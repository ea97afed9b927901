//! Turns a line's frames into a stack, looking at as few of them as it can.

use super::names;
use crate::formats::reading::MAX_STACK_DEPTH;
use crate::model::{FrameId, Profile, StackId};
use foldhash::HashMap;
use std::ops::Range;

#[derive(Default)]
pub struct StackParser {
    frame_ids: HashMap<Box<[u8]>, FrameId>,
    /// One spelling of each frame and a semicolon, by id, as ranges of `spelled`.
    spellings: Vec<Range<usize>>,
    spelled: Vec<u8>,
    last_text: Vec<u8>,
    /// For each frame of the last line, where the next began, and the stack so far.
    last_stacks: Vec<(usize, StackId)>,
}

impl StackParser {
    /// `None` if the stack is too deep. Only this parser may add frames to the profile.
    pub fn parse(&mut self, profile: &mut Profile, text: &[u8]) -> Option<StackId> {
        // The last frame has no semicolon, so it might only be the start of this line's.
        self.last_stacks.pop();
        let shared = common_prefix(&self.last_text, text);
        let kept = self.last_stacks.partition_point(|&(end, _)| end <= shared);
        self.last_stacks.truncate(kept);
        self.last_text.truncate(shared);
        self.last_text.extend_from_slice(&text[shared..]);

        let (start, mut stack) = self.last_stacks.last().copied().unwrap_or_default();
        let mut rest = &text[start..];
        while !rest.is_empty() {
            // Most frames are the one that followed last time: one comparison, and no search.
            if let Some((child, frame)) = profile.stacks.first_child(stack)
                && let spelling = &self.spelled[self.spellings[frame.index()].clone()]
                && let Some(after) = rest.strip_prefix(spelling)
            {
                (stack, rest) = (child, after);
            } else {
                let name;
                (name, rest) = first_frame(rest);
                if name.is_empty() {
                    continue;
                }
                let frame = self.frame(profile, name);
                stack = profile.stacks.push(stack, frame);
            }
            if self.last_stacks.len() == MAX_STACK_DEPTH {
                return None;
            }
            self.last_stacks.push((text.len() - rest.len(), stack));
        }
        Some(stack)
    }

    fn frame(&mut self, profile: &mut Profile, name: &[u8]) -> FrameId {
        if let Some(&known) = self.frame_ids.get(name) {
            return known;
        }
        let frame = names::frame(&mut profile.frames, &String::from_utf8_lossy(name));
        if frame.index() == self.spellings.len() {
            let start = self.spelled.len();
            self.spelled.extend_from_slice(name);
            self.spelled.push(b';');
            self.spellings.push(start..self.spelled.len());
        }
        self.frame_ids.insert(name.into(), frame);
        frame
    }
}

pub fn first_frame(text: &[u8]) -> (&[u8], &[u8]) {
    match memchr::memchr(b';', text) {
        Some(at) => (text[..at].trim_ascii(), &text[at + 1..]),
        None => (text.trim_ascii(), &[]),
    }
}

/// In whole blocks, which compare as vectors; the few bytes that it misses are parsed again.
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    const BLOCK: usize = 32;
    let blocks = a
        .as_chunks::<BLOCK>()
        .0
        .iter()
        .zip(b.as_chunks::<BLOCK>().0);
    blocks.take_while(|(a, b)| a == b).count() * BLOCK
}
