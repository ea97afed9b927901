//! Stacks of any number of profiles as one tree of names, packed for the page.

use crate::analysis::origin::{JvmWork, Origin};
use crate::model::naming::outer_class;
use crate::model::sources::Sources;
use crate::model::{CallTree, FrameId, FrameStyle, Frames, Profile, StackId, Stacks};
use foldhash::HashMap;
use serde::Serialize;

/// With more frames than this in a tree, a page is too large to send and slow to answer.
pub const MAX_NODES: usize = 600_000;
const CUT: &str = "[not kept]";

/// Whose code a frame is, in the order of `ORIGINS` in `web/src/flame/colouring.js`.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Script,
    Plugin,
    Application,
    Gradle,
    Library,
    Jdk,
    Jvm,
    NotCode,
    Tests,
    Product,
}

impl Owner {
    fn of(origin: Origin, name: &str) -> Self {
        match origin {
            Origin::Script => Self::Script,
            Origin::User => Self::Plugin,
            Origin::Gradle => Self::Gradle,
            Origin::Groovy | Origin::Kotlin | Origin::Library => Self::Library,
            Origin::Jdk => Self::Jdk,
            Origin::Jvm => Self::Jvm,
            Origin::Other if name.parse::<JvmWork>().is_ok() => Self::Jvm,
            Origin::Other => Self::NotCode,
        }
    }
}

/// The frames of all of a page's trees.
#[derive(Default)]
pub struct Names {
    spelled: Frames,
    owners: Vec<Owner>,
    /// Those that a packed tree uses, and the place of each among them.
    used: Vec<FrameId>,
    places: HashMap<FrameId, u32>,
}

#[derive(Serialize)]
pub struct PackedNames {
    frames: Vec<String>,
    origins: Vec<u8>,
}

impl Names {
    fn add(&mut self, name: &str, origin: Origin) -> FrameId {
        let id = self.spelled.add_label(name);
        if id.index() == self.owners.len() {
            self.owners.push(Owner::of(origin, name));
        }
        id
    }

    pub fn add_label(&mut self, label: &str) -> FrameId {
        self.add(label, Origin::Other)
    }

    /// The id that each frame has here.
    pub fn add_all(&mut self, frames: &Frames, style: FrameStyle) -> Vec<FrameId> {
        let origins = Origin::of_all(frames);
        let origin = |frame: FrameId| origins[frames[frame].method.index()];
        let add = |frame| self.add(&frames.spell(frame, style), origin(frame));
        frames.ids().map(add).collect()
    }

    /// Tells apart the frames of a test JVM that would count as plugins'. `ids` are `add_all`'s.
    pub fn sort_tested(&mut self, frames: &Frames, ids: &[FrameId], sources: &Sources) {
        for (frame, id) in frames.ids().zip(ids) {
            let (class, owner) = (
                &frames[frames.method_of(frame).class],
                &mut self.owners[id.index()],
            );
            if *owner == Owner::Plugin {
                let outer = outer_class(class).replace('/', ".");
                *owner = match sources.classes.get(&outer) {
                    Some(path) if sources.is_test_code(path) => Owner::Tests,
                    Some(_) => Owner::Product,
                    None => Owner::Library,
                };
            }
        }
    }

    fn name(&self, frame: FrameId) -> &str {
        &self.spelled[self.spelled.method_of(frame).name]
    }

    fn place(&mut self, frame: FrameId) -> u32 {
        *self.places.entry(frame).or_insert_with(|| {
            self.used.push(frame);
            self.used.len() as u32 - 1
        })
    }

    pub fn pack(self) -> PackedNames {
        let has_plugins = self.owners.contains(&Owner::Gradle);
        let owner = |frame: &FrameId| match self.owners[frame.index()] {
            Owner::Plugin if !has_plugins => Owner::Application as u8,
            owner => owner as u8,
        };
        PackedNames {
            frames: self.used.iter().map(|f| self.name(*f).into()).collect(),
            origins: self.used.iter().map(owner).collect(),
        }
    }
}

#[derive(Default, Serialize)]
pub struct PackedTree {
    rises: Vec<u32>,
    frames: Vec<u32>,
}

pub struct Packing {
    pub tree: PackedTree,
    /// The page's node for each stack that has weight.
    nodes: Vec<u32>,
    /// The share of all weight whose stacks were cut short.
    cut: f64,
}

impl Packing {
    /// Keeps the `limit` heaviest frames. The others' weight goes to one labelled child of the
    /// nearest that is kept, so that every total stays true.
    pub fn new(
        names: &mut Names,
        mut stacks: Stacks,
        weights: impl IntoIterator<Item = (StackId, f64)>,
        limit: usize,
    ) -> Self {
        let mut totals = vec![0.0; stacks.count()];
        for (stack, weight) in weights {
            totals[stack.index()] += weight;
        }
        for (stack, node) in stacks.iter().rev() {
            totals[node.parent.index()] += totals[stack.index()];
        }
        let too_light = match totals.len() > limit {
            true => {
                *(totals
                    .clone()
                    .select_nth_unstable_by(limit, |a, b| b.total_cmp(a)))
                .1
            }
            false => 0.0,
        };

        let cut_frame = names.add_label(CUT);
        let mut shown_as = vec![StackId::ROOT; stacks.count()];
        let mut edges = Vec::new();
        let mut cut = 0.0;
        let weighty = |(stack, _): &(StackId, _)| totals[stack.index()] > 0.0;
        for (stack, node) in stacks.iter().filter(weighty).collect::<Vec<_>>() {
            let parent = node.parent;
            shown_as[stack.index()] = if totals[stack.index()] > too_light {
                edges.push((parent, node.frame, stack));
                stack
            } else if shown_as[parent.index()] == parent {
                cut += totals[stack.index()];
                let rest = stacks.push(parent, cut_frame);
                edges.push((parent, cut_frame, rest));
                rest
            } else {
                shown_as[parent.index()]
            };
        }
        // By name, so that the same recording always gives the same page.
        edges.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0)
                .then_with(|| names.name(b.1).cmp(names.name(a.1)))
        });
        edges.dedup();
        let (tree, numbers) = in_preorder(names, &edges, stacks.count());
        Self {
            tree,
            nodes: shown_as.iter().map(|s| numbers[s.index()]).collect(),
            cut: if cut > 0.0 { cut / totals[0] } else { 0.0 },
        }
    }

    pub fn node(&self, stack: StackId) -> u32 {
        self.nodes[stack.index()]
    }

    pub fn note(&self, stacks: &str) -> Option<String> {
        (self.cut > 0.0).then(|| {
            format!(
                "To keep this page small, the rarest {stacks} ({:.1}% of the samples) end early, in {CUT}. Totals are exact; search and bottom-up views miss the frames left out.",
                (self.cut * 100.0).max(0.1)
            )
        })
    }
}

/// `edges` are parent, frame and child, by parent. Also returns each child's number.
fn in_preorder(
    names: &mut Names,
    edges: &[(StackId, FrameId, StackId)],
    count: usize,
) -> (PackedTree, Vec<u32>) {
    let mut first_edge = vec![edges.len(); count];
    for (at, edge) in edges.iter().enumerate().rev() {
        first_edge[edge.0.index()] = at;
    }
    let children = |parent: StackId| {
        let from = edges[first_edge[parent.index()]..].iter();
        from.take_while(move |edge| edge.0 == parent)
    };
    let (mut tree, mut numbers) = (PackedTree::default(), vec![0; count]);
    let mut last_callee = vec![0; names.owners.len() + 1];
    let mut pending: Vec<_> = children(StackId::ROOT).map(|edge| (edge, 0, 0)).collect();
    let mut child_depth = 0;
    while let Some((&(_, frame, stack), depth, caller)) = pending.pop() {
        let code = names.place(frame) + 1;
        let expected = std::mem::replace(&mut last_callee[caller], code);
        tree.frames.push(if code == expected { 0 } else { code });
        tree.rises.push(child_depth - depth);
        child_depth = depth + 1;
        numbers[stack.index()] = tree.frames.len() as u32;
        pending.extend(children(stack).map(|edge| (edge, depth + 1, code as usize)));
    }
    (tree, numbers)
}

/// Copies a call tree of `profile` into `stacks`, and returns the stacks that samples end at.
pub fn add_call_tree(
    names: &mut Names,
    stacks: &mut Stacks,
    (profile, style): (&Profile, FrameStyle),
    tree: &CallTree,
) -> Vec<(StackId, u64)> {
    // The call tree has only names; this records whose they are.
    names.add_all(&profile.frames, style);
    let frames: Vec<_> = (tree.frames().map(|f| names.add_label(tree.name(f)))).collect();
    let copies = stacks.graft(StackId::ROOT, &tree.stacks, &frames);
    let own = |(stack, _): (StackId, _)| (copies[stack.index()], tree.own_value(stack));
    let leaves = tree.stacks.iter().map(own);
    leaves.filter(|(_, value)| *value > 0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Unpacks a tree as the page does, giving every node's stack.
    fn unpack(tree: &PackedTree, names: &[String]) -> Vec<Vec<String>> {
        let mut paths = vec![Vec::<u32>::new()];
        let mut last_callee = vec![0; names.len() + 1];
        for (rise, code) in tree.rises.iter().zip(&tree.frames) {
            let previous = paths.last().unwrap();
            let mut path = previous[..previous.len() - *rise as usize].to_vec();
            let slot = &mut last_callee[path.last().copied().unwrap_or(0) as usize];
            *slot = if *code == 0 { *slot } else { *code };
            path.push(*slot);
            paths.push(path);
        }
        let spell = |path: &Vec<u32>| {
            path.iter()
                .map(|c| names[*c as usize - 1].clone())
                .collect()
        };
        paths.iter().map(spell).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(6),
            ..ProptestConfig::with_cases(200)
        })]

        #[test]
        fn stacks_come_back_whole_or_say_where_they_were_cut(
            samples in prop::collection::vec((prop::collection::vec("[a-d]", 1..7), 1..9u32), 0..30),
            limit in 1..120usize,
        ) {
            let (mut names, mut stacks) = (Names::default(), Stacks::default());
            let mut weights = Vec::new();
            for (path, weight) in &samples {
                let push = |stack, name: &String| stacks.push(stack, names.add_label(name));
                weights.push((path.iter().fold(StackId::ROOT, push), f64::from(*weight)));
            }
            let fits = stacks.count() <= limit;
            let packing = Packing::new(&mut names, stacks, weights.clone(), limit);
            let paths = unpack(&packing.tree, &names.pack().frames);
            prop_assert!(paths.len() <= 2 * limit + 1);
            prop_assert_eq!(packing.note("stacks").is_none(), fits);
            for ((path, _), (stack, _)) in samples.iter().zip(weights) {
                let shown = &paths[packing.node(stack) as usize];
                match shown.split_last() {
                    Some((last, kept)) if last == CUT => prop_assert!(path.starts_with(kept)),
                    _ => prop_assert_eq!(shown, path),
                }
            }
        }
    }
}
