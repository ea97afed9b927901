//! Many profiles of one kind into one.

use super::{Rules, ScriptClasses, ScriptNames, sanitize};
use crate::model::details::Role;
use crate::model::naming::simple_name;
use crate::model::{CallTree, Code, FrameStyle, Kind, Measure, Profile};
use std::collections::BTreeMap;

/// Cleans each profile as it comes, so that only one raw profile is in memory at a time.
pub struct Merger<'a> {
    rules: &'a Rules,
    jvm_threads: bool,
    by_role: BTreeMap<Option<Role>, Profile>,
    scripts: Vec<ScriptClasses>,
}

impl<'a> Merger<'a> {
    pub fn new(rules: &'a Rules, jvm_threads: bool) -> Self {
        Self {
            rules,
            jvm_threads,
            by_role: BTreeMap::new(),
            scripts: Vec::new(),
        }
    }

    pub fn add(&mut self, role: Option<Role>, raw: &Profile, scripts: &ScriptNames) {
        let cleaned = sanitize(raw, self.rules, scripts, self.jvm_threads, drop);
        self.scripts.push(ScriptClasses::of(&cleaned.frames));
        self.by_role.entry(role).or_default().merge(cleaned);
    }

    /// A tree for each role, all on one scale, each with its root frame if there are several.
    pub fn finish(mut self, kind: Kind, threads: bool) -> Vec<(Option<String>, CallTree)> {
        self.by_role.retain(|_, profile| profile.has(kind));
        // Only now is it known which scripts can lose their hashes and still be told apart.
        let mut scripts = ScriptNames::default();
        scripts.add_unambiguous(&self.scripts);
        if !scripts.is_empty() {
            for profile in self.by_role.values_mut() {
                *profile = sanitize(profile, self.rules, &scripts, true, drop);
            }
        }
        let profiles = || self.by_role.values();
        let spelled_with = |separator| profiles().any(|p| has_package_separator(p, separator));
        let style = FrameStyle {
            dotted: spelled_with('.') && spelled_with('/'),
            ..FrameStyle::default()
        };
        let measure = profiles().map(|p| p.measure(kind)).reduce(Measure::and);
        let tree = |(role, profile): (&Option<Role>, &Profile)| {
            let mut tree = CallTree::new(profile, kind, style, threads);
            tree.measure = measure.unwrap_or_default();
            let root = role.map_or("[other]".into(), |role| format!("[{role}]"));
            ((self.by_role.len() > 1).then_some(root), tree)
        };
        let mut trees: Vec<_> = self.by_role.iter().map(tree).collect();
        trees.sort_by(|a, b| a.0.cmp(&b.0));
        trees
    }
}

fn has_package_separator(profile: &Profile, separator: char) -> bool {
    let frames = &profile.frames;
    let mut methods = frames.method_ids().map(|id| frames[id]);
    methods.any(|method| {
        let class = &frames[method.class];
        let package = &class[..class.len() - simple_name(class).len()];
        method.code == Code::Java && package.ends_with(separator) && !class.contains("_gradle")
    })
}
