//! The tree of stacks: each is a shorter stack and one more frame.

use super::FrameId;
use foldhash::HashMap;

id!(
    /// A stack's id is above its parent's, so one pass over [`Stacks::iter`] can derive a value
    /// for every stack from its parent's.
    StackId
);

impl StackId {
    /// The stack of no frames.
    pub const ROOT: Self = Self(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node {
    pub parent: StackId,
    pub frame: FrameId,
}

#[derive(Clone)]
pub struct Stacks {
    nodes: Vec<Node>,
    /// Only nodes that don't directly follow their parent. Deep stacks are mostly unbranched
    /// runs, which are then walked without hashing and in memory order.
    branches: HashMap<Node, StackId>,
}

impl Default for Stacks {
    fn default() -> Self {
        let root = Node {
            parent: StackId::ROOT,
            frame: FrameId(u32::MAX),
        };
        Self {
            nodes: vec![root],
            branches: HashMap::default(),
        }
    }
}

impl Stacks {
    /// The stack in which `parent` calls `frame`.
    #[inline]
    pub fn push(&mut self, parent: StackId, frame: FrameId) -> StackId {
        let node = Node { parent, frame };
        match self.nodes.get(parent.index() + 1) {
            Some(next) if *next == node => StackId(parent.0 + 1),
            Some(_) => self.branch(node),
            None => {
                self.nodes.push(node);
                StackId(parent.0 + 1)
            }
        }
    }

    fn branch(&mut self, node: Node) -> StackId {
        *self.branches.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            StackId(self.nodes.len() as u32 - 1)
        })
    }

    /// The child that directly follows `parent`, which costs no search to try.
    #[inline]
    pub fn first_child(&self, parent: StackId) -> Option<(StackId, FrameId)> {
        let next = self.nodes.get(parent.index() + 1)?;
        (next.parent == parent).then_some((StackId(parent.0 + 1), next.frame))
    }

    /// The innermost frame and its callers; `None` for the root.
    #[inline]
    pub fn node(&self, stack: StackId) -> Option<Node> {
        (stack != StackId::ROOT).then(|| self.nodes[stack.index()])
    }

    /// The frames of a stack, innermost first.
    pub fn frames(&self, stack: StackId) -> impl Iterator<Item = FrameId> {
        std::iter::successors(self.node(stack), |node| self.node(node.parent))
            .map(|node| node.frame)
    }

    /// Every stack but the root, parents first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (StackId, Node)> {
        let numbered = self.nodes.iter().enumerate().skip(1);
        numbered.map(|(id, node)| (StackId(id as u32), *node))
    }

    /// The number of frames in each stack, indexed by [`StackId::index`].
    pub fn depths(&self) -> Vec<u32> {
        let mut depths = vec![0; self.count()];
        for (stack, node) in self.iter() {
            depths[stack.index()] = depths[node.parent.index()] + 1;
        }
        depths
    }

    /// The number of stacks with the root: the length of a table indexed by [`StackId::index`].
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// Adds the stacks of `other` under `base` with their frames replaced, and returns the id
    /// that each has here.
    pub fn graft(&mut self, base: StackId, other: &Self, frames: &[FrameId]) -> Vec<StackId> {
        let mut ids = Vec::with_capacity(other.count());
        ids.push(base);
        for (_, node) in other.iter() {
            ids.push(self.push(ids[node.parent.index()], frames[node.frame.index()]));
        }
        ids
    }
}
