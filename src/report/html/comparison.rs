//! A page that compares two builds: the verdict, what changed, and a differential flame graph.

use super::assets::COMPARISON_PAGE;
use super::document::Document;
use super::layer::{Layer, Number};
use super::stacks::{MAX_NODES, Names, PackedNames, PackedTree, Packing, add_call_tree};
use crate::analysis::diff::Change;
use crate::profile::{CallTree, FrameStyle, Kind, Profile, StackId, Stacks, Unit};
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::Write;

#[derive(Serialize)]
pub struct Comparison {
    /// What is compared with what, as `main → build 12`.
    pub title: String,
    /// `slower`, `faster`, `unchanged` or `inconclusive`.
    pub verdict: String,
    /// The verdict, with what it leaves out.
    pub badge: String,
    /// A sentence with the size of the change and how sure it is.
    pub summary: String,
    /// Why the two sides may not be comparable, and gates that failed.
    pub warnings: Vec<String>,
    /// The first is shown first.
    pub tables: Vec<Changes>,
}

#[derive(Serialize)]
pub struct Changes {
    /// As `Owners` or `Phases`.
    pub title: &'static str,
    pub changes: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    /// As `task`; may be empty.
    pub kind: String,
    pub name: String,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Clone, Copy)]
pub struct Side<'a> {
    /// Cleaned, so that the two sides' names line up. Wall samples can carry a build's waits.
    pub profile: &'a Profile,
    /// How many runs were merged into it: the page shows their mean.
    pub runs: usize,
}

#[derive(Serialize)]
struct Data<'a> {
    #[serde(flatten)]
    comparison: &'a Comparison,
    notes: Vec<String>,
    #[serde(flatten)]
    names: PackedNames,
    tree: PackedTree,
    layers: Vec<Layer>,
}

/// The flame graph offers each kind of sample that both sides have in the same unit.
pub fn write(out: &mut dyn Write, comparison: &Comparison, base: Side, new: Side) -> Result<()> {
    let style = FrameStyle {
        dotted: true,
        ..FrameStyle::default()
    };
    let (mut names, mut stacks) = (Names::default(), Stacks::default());
    let mut notes = Vec::new();
    let mut kinds = Vec::new();
    for kind in Kind::ALL {
        let units = [base, new].map(|s| s.profile.has(kind).then(|| s.profile.measure(kind).unit));
        let unit = match units {
            [None, None] => continue,
            [Some(before), Some(after)] if before == after => before,
            _ => {
                notes.push(format!(
                    "The {kind} samples are not drawn: the two sides don't both have them in one unit."
                ));
                continue;
            }
        };
        let sides = [base, new].map(|side| {
            let tree = CallTree::new(side.profile, kind, style, false);
            let interval = tree
                .measure
                .interval_ns
                .filter(|_| unit == Unit::Nanoseconds);
            let worth = interval.unwrap_or(1) as f64 / side.runs.max(1) as f64;
            let leaves = add_call_tree(&mut names, &mut stacks, (side.profile, style), &tree);
            let weigh = |(stack, value)| (stack, value as f64 * worth);
            leaves
                .into_iter()
                .map(weigh)
                .collect::<Vec<(StackId, f64)>>()
        });
        kinds.push((kind, unit, sides));
    }
    let shares = (kinds.iter().flat_map(|(_, _, sides)| sides)).flat_map(|leaves| {
        let total: f64 = leaves.iter().map(|leaf| leaf.1).sum();
        leaves.iter().map(move |leaf| (leaf.0, leaf.1 / total))
    });
    let packing = Packing::new(&mut names, stacks, shares, MAX_NODES);
    notes.extend(packing.note("stacks"));
    if base.runs > 1 || new.runs > 1 {
        notes.push("The flame graph shows the mean of each side's runs.".into());
    }

    let layer = |(kind, unit, sides): &(Kind, Unit, [Vec<(StackId, f64)>; 2])| {
        let mut rows = BTreeMap::<u32, [f64; 2]>::new();
        for (side, leaves) in sides.iter().enumerate() {
            for &(stack, weight) in leaves {
                rows.entry(packing.node(stack)).or_default()[side] += weight;
            }
        }
        let column = |side: usize| rows.values().map(|r| Number::of(r[side], *unit)).collect();
        Layer {
            stack: rows.keys().copied().collect(),
            base: Some(column(0)),
            weight: column(1),
            ..Layer::of(*kind, *unit)
        }
    };
    let data = Data {
        comparison,
        notes,
        layers: kinds.iter().map(layer).collect(),
        names: names.pack(),
        tree: packing.tree,
    };
    let plain = format!(
        "{}\n{}\n\nOpen this file in a browser, with JavaScript, to see what changed.",
        comparison.title, comparison.summary
    );
    let document = Document {
        title: &comparison.title,
        plain: &plain,
        assets: COMPARISON_PAGE,
    };
    document.write(out, &data)
}
