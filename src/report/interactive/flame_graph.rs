//! A page with a flame graph and nothing else.

use super::assets::FLAME_PAGE;
use super::document::Document;
use super::layer::{Layer, Number};
use super::stacks::{MAX_NODES, Names, PackedNames, PackedTree, Packing, add_call_tree};
use crate::model::{CallTree, FrameStyle, Kind, Profile, Stacks};
use anyhow::Result;
use std::io::Write;

#[derive(serde::Serialize)]
struct Data<'a> {
    title: &'a str,
    notes: Vec<String>,
    #[serde(flatten)]
    names: PackedNames,
    tree: PackedTree,
    layers: Vec<Layer>,
}

/// With `threads`, each thread's stacks get a root frame that names it.
pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    kind: Kind,
    style: FrameStyle,
    threads: bool,
    title: &str,
) -> Result<()> {
    let tree = CallTree::new(profile, kind, style, threads);
    let (mut names, mut stacks) = (Names::default(), Stacks::default());
    let mut leaves = add_call_tree(&mut names, &mut stacks, (profile, style), &tree);
    let weights = leaves.iter().map(|&(stack, value)| (stack, value as f64));
    let packing = Packing::new(&mut names, stacks, weights, MAX_NODES);

    let unit = tree.measure.plain_unit();
    let mut layer = Layer::of(kind, unit);
    leaves.sort_unstable_by_key(|&(stack, _)| packing.node(stack));
    for same in leaves.chunk_by(|a, b| packing.node(a.0) == packing.node(b.0)) {
        layer.stack.push(packing.node(same[0].0));
        let sum = same.iter().map(|&(_, value)| value as f64).sum();
        layer.weight.push(Number::of(sum, unit));
    }
    let data = Data {
        title,
        notes: packing.note("stacks").into_iter().collect(),
        names: names.pack(),
        tree: packing.tree,
        layers: (!leaves.is_empty()).then_some(layer).into_iter().collect(),
    };
    let document = Document {
        title,
        plain: "This flame graph needs JavaScript: open it in a browser.",
        assets: FLAME_PAGE,
    };
    document.write(out, &data)
}
