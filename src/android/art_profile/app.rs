//! An app's code, which gives binary profiles their names and wildcards their meaning.

use super::binary::BinaryProfile;
use super::dex::Dex;
use super::mapping::Mapping;
use super::pattern;
use super::rules::{Flags, Rules};
use anyhow::{Context, Result, bail};
use std::collections::BTreeMap;

pub struct App {
    dex_files: Vec<Dex>,
    mapping: Option<Mapping>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    /// R8 left only copies of the code, inside other methods or classes.
    Inlined,
    Defined,
}

impl App {
    pub fn new(dex_files: Vec<Dex>, mapping: Option<Mapping>) -> Result<App> {
        let built_with: Vec<_> = dex_files
            .iter()
            .filter_map(|dex| dex.mapping_id.as_ref())
            .collect();
        if let Some((id, expected)) = mapping
            .as_ref()
            .and_then(|mapping| mapping.id.as_ref())
            .zip(built_with.first())
            && !built_with.contains(&id)
        {
            bail!(
                "the mapping is from another build: its id is {id}, and the app was built with {expected}"
            );
        }
        Ok(App { dex_files, mapping })
    }

    pub fn has_code(&self) -> bool {
        !self.dex_files.is_empty()
    }

    fn source(&self, target: &str) -> String {
        self.mapping
            .as_ref()
            .map_or_else(|| target.to_owned(), |mapping| mapping.source(target))
    }

    pub fn name(&self, profile: &BinaryProfile) -> Result<Rules> {
        let mut rules = Rules::default();
        for listed in profile
            .dex_files
            .iter()
            .filter(|dex| dex.classes.len() + dex.methods.len() > 0)
        {
            let (key, checksum) = (&listed.key, listed.checksum);
            let is_it = |dex: &&Dex| [dex.checksum, dex.header_checksum].contains(&checksum);
            let Some(dex) = self.dex_files.iter().find(is_it) else {
                let given: Vec<_> = self
                    .dex_files
                    .iter()
                    .map(|dex| format!("{:08x}", dex.checksum))
                    .collect();
                if given.is_empty() {
                    bail!(
                        "a binary profile holds no names; add --dex with the APK or dex files that it was made for"
                    );
                }
                bail!(
                    "the profile is for a {key} with checksum {checksum:08x}, but the dex files have {}; \
                     give --dex all the code of the same build",
                    given.join(", ")
                );
            };
            let outside = || format!("the profile is damaged: it lists more than {key} holds");
            for &index in &listed.classes {
                let class = dex
                    .types
                    .get(index)
                    .or_else(|| profile.extra_classes.get(index - dex.types.len()));
                rules.add(self.source(class.with_context(outside)?), Flags::default());
            }
            for (&index, &flags) in &listed.methods {
                rules.add(
                    self.source(dex.methods.get(index).with_context(outside)?),
                    flags,
                );
            }
        }
        Ok(rules)
    }

    /// Every class and method that the app has code for, by its name in the source.
    pub fn contents(&self) -> BTreeMap<String, Presence> {
        let mut contents = BTreeMap::new();
        let mut add = |target: String, presence: Presence| {
            let known = contents.entry(target).or_insert(presence);
            *known = presence.max(*known);
        };
        for dex in &self.dex_files {
            for &index in &dex.defined_classes {
                add(self.source(&dex.types[index]), Presence::Defined);
            }
            for method in dex.defined_methods.iter().map(|index| &dex.methods[*index]) {
                add(self.source(method), Presence::Defined);
                for source in self.mapping.iter().flat_map(|one| one.code_in(method)) {
                    add(pattern::class_of(&source).to_owned(), Presence::Inlined);
                    add(source, Presence::Inlined);
                }
            }
        }
        contents
    }

    /// Replaces each wildcard by what it covers, where there is code to look in.
    pub fn expand(&self, rules: Rules) -> Rules {
        if !self.has_code() || rules.wildcards().next().is_none() {
            return rules;
        }
        let (contents, mut expanded) = (self.contents(), Rules::default());
        for (rule, flags) in rules.0 {
            if !pattern::has_wildcard(&rule) {
                expanded.add(rule, flags);
                continue;
            }
            for (target, _) in pattern::covered(&rule, &contents)
                .filter(|(_, presence)| **presence == Presence::Defined)
            {
                expanded.add(target.clone(), flags);
            }
        }
        expanded
    }
}
