//! ART profiles, and the answers about them.

use super::page::{Block, Page, Table};
use super::terminal::count;
use crate::android::art_profile::binary::BinaryProfile;
use crate::android::art_profile::query::{Checked, Difference, Found};
use crate::android::art_profile::rules::{Counts, Rules};
use serde::Serialize;

/// A result that has a page beside its JSON.
pub trait Answer: Serialize {
    fn blocks(&self) -> Vec<Block>;

    fn page(&self) -> Page {
        Page {
            title: "ART profile",
            blocks: self.blocks(),
        }
    }
}

#[derive(Serialize)]
pub struct Shown<'a> {
    /// Absent for text rules.
    version: Option<&'a str>,
    #[serde(flatten)]
    counts: Counts,
    dex_files: Vec<ShownDex<'a>>,
    /// Absent where there was no dex to name them by.
    rules: Option<Vec<String>>,
}

#[derive(Serialize)]
struct ShownDex<'a> {
    key: &'a str,
    checksum: String,
    #[serde(flatten)]
    counts: Counts,
}

impl<'a> Shown<'a> {
    pub fn new(binary: Option<&'a BinaryProfile>, rules: Option<&Rules>) -> Shown<'a> {
        let dex_files = || binary.iter().flat_map(|profile| &profile.dex_files);
        let unnamed = || {
            let methods = dex_files().flat_map(|dex| dex.methods.values().copied());
            Counts::of(dex_files().map(|dex| dex.classes.len()).sum(), methods)
        };
        Shown {
            version: binary.map(|profile| profile.version),
            counts: rules.map_or_else(unnamed, Rules::counts),
            dex_files: dex_files()
                .map(|dex| ShownDex {
                    key: &dex.key,
                    checksum: format!("{:08x}", dex.checksum),
                    counts: dex.counts(),
                })
                .collect(),
            rules: rules.map(|rules| {
                rules
                    .0
                    .iter()
                    .map(|(target, flags)| format!("{flags}{target}"))
                    .collect()
            }),
        }
    }
}

fn number(value: usize) -> String {
    count(value as u64)
}

impl Answer for Shown<'_> {
    fn blocks(&self) -> Vec<Block> {
        if let Some(rules) = &self.rules {
            return vec![Block::Lines(rules.clone())];
        }
        let version = self.version.unwrap_or_default();
        let mut blocks = vec![Block::Heading(format!("ART profile, version {version}"))];
        let table = Table::of(&self.dex_files)
            .left("Dex file", |dex| dex.key)
            .left("Checksum", |dex| &dex.checksum)
            .right("Classes", |dex| number(dex.counts.classes))
            .right("Methods", |dex| number(dex.counts.methods))
            .right("Hot", |dex| number(dex.counts.hot))
            .right("Startup", |dex| number(dex.counts.startup))
            .right("Post-startup", |dex| number(dex.counts.post_startup));
        blocks.extend(table.block());
        let hint =
            "To see names, add --dex with the APK or dex files that the profile was made for.";
        blocks.push(Block::Text(hint.into()));
        blocks
    }
}

impl Answer for Found {
    fn blocks(&self) -> Vec<Block> {
        let (query, words) = (&self.query, self.flags.words().join(", "));
        let answer = match (self.found, self.rules.is_empty()) {
            (true, _) => format!("{query} is in the profile: {words}"),
            (false, true) => format!("{query} is not in the profile"),
            (false, false) => format!("{query} is in the profile, but only as: {words}"),
        };
        let rules = self.rules.iter().map(|rule| format!("  {rule}"));
        vec![Block::Text(answer), Block::Lines(rules.collect())]
    }
}

impl Answer for Checked {
    fn blocks(&self) -> Vec<Block> {
        let (unmatched, rules) = (number(self.unmatched.len()), number(self.rules));
        let share = self.unmatched_percent;
        let verdict =
            format!("{unmatched} of {rules} rules ({share:.1}%) match nothing in the app.");
        let mut blocks = vec![
            Block::Lines(self.unmatched.clone()),
            Block::Heading(verdict),
        ];
        let aside = [
            (
                "Counted as matching, because R8 inlined or merged their code",
                self.inlined,
            ),
            ("Array and primitive types, not checked", self.unchecked),
        ];
        for (what, rules) in aside.into_iter().filter(|(_, rules)| *rules > 0) {
            blocks.push(Block::Text(format!("{what}: {}.", number(rules))));
        }
        blocks
    }
}

impl Answer for Difference {
    fn blocks(&self) -> Vec<Block> {
        let unchanged = number(self.unchanged);
        if self.same {
            return vec![Block::Text(format!(
                "The profiles mean the same: {unchanged} rules."
            ))];
        }
        let mut lines = Vec::from_iter(self.removed.iter().map(|rule| format!("- {rule}")));
        lines.extend(self.added.iter().map(|rule| format!("+ {rule}")));
        for one in &self.changed {
            lines.push(format!(
                "~ {}{} (was {})",
                one.after, one.method, one.before
            ));
        }
        let [added, removed, changed] =
            [self.added.len(), self.removed.len(), self.changed.len()].map(number);
        let totals = format!(
            "{added} added, {removed} removed, {changed} with other flags, {unchanged} unchanged."
        );
        vec![Block::Lines(lines), Block::Heading(totals)]
    }
}
