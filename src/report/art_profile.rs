//! ART profiles, and the answers about them, as text and JSON.

use super::terminal::Align::{Left, Right};
use super::terminal::{self, HEADING, count, inert};
use crate::android::art_profile::binary::BinaryProfile;
use crate::android::art_profile::query::{Checked, Difference, Found};
use crate::android::art_profile::rules::{Counts, Rules};
use serde::Serialize;
use std::io::{self, Write};

/// A result that has a text form beside its JSON.
pub trait Answer: Serialize {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()>;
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

fn list(out: &mut dyn Write, prefix: &str, rules: &[String]) -> io::Result<()> {
    rules
        .iter()
        .try_for_each(|rule| writeln!(out, "{prefix}{}", inert(rule)))
}

fn number(value: usize) -> String {
    count(value as u64)
}

impl Answer for Shown<'_> {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(rules) = &self.rules {
            return list(out, "", rules);
        }
        writeln!(
            out,
            "{HEADING}ART profile, version {}{HEADING:#}",
            self.version.unwrap_or_default()
        )?;
        let row = |dex: &ShownDex| {
            let Counts {
                classes,
                methods,
                hot,
                startup,
                post_startup,
            } = dex.counts;
            let counts = [classes, methods, hot, startup, post_startup].map(number);
            [dex.key.to_owned(), dex.checksum.clone()]
                .into_iter()
                .chain(counts)
                .collect()
        };
        let counts =
            ["Classes", "Methods", "Hot", "Startup", "Post-startup"].map(|name| (name, Right));
        let columns = [&[("Dex file", Left), ("Checksum", Left)], &counts[..]].concat();
        terminal::table(
            out,
            &columns,
            &self.dex_files.iter().map(row).collect::<Vec<_>>(),
        )?;
        writeln!(
            out,
            "\nTo see names, add --dex with the APK or dex files that the profile was made for."
        )
    }
}

impl Answer for Found {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (query, words) = (inert(&self.query), self.flags.words().join(", "));
        match (self.found, self.rules.is_empty()) {
            (true, _) => writeln!(out, "{query} is in the profile: {words}")?,
            (false, true) => writeln!(out, "{query} is not in the profile")?,
            (false, false) => writeln!(out, "{query} is in the profile, but only as: {words}")?,
        }
        list(out, "  ", &self.rules)
    }
}

impl Answer for Checked {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        list(out, "", &self.unmatched)?;
        let (unmatched, rules) = (number(self.unmatched.len()), number(self.rules));
        let gap = if self.unmatched.is_empty() { "" } else { "\n" };
        let share = self.unmatched_percent;
        writeln!(
            out,
            "{gap}{HEADING}{unmatched} of {rules} rules ({share:.1}%) match nothing in the app.{HEADING:#}"
        )?;
        if self.inlined > 0 {
            writeln!(
                out,
                "Counted as matching, because R8 inlined or merged their code: {}.",
                number(self.inlined)
            )?;
        }
        if self.unchecked > 0 {
            writeln!(
                out,
                "Array and primitive types, not checked: {}.",
                number(self.unchecked)
            )?;
        }
        Ok(())
    }
}

impl Answer for Difference {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.same {
            return writeln!(
                out,
                "The profiles mean the same: {} rules.",
                number(self.unchanged)
            );
        }
        list(out, "- ", &self.removed)?;
        list(out, "+ ", &self.added)?;
        for changed in &self.changed {
            writeln!(
                out,
                "~ {}{} (was {})",
                changed.after,
                inert(&changed.method),
                changed.before
            )?;
        }
        let [added, removed, changed, unchanged] = [
            self.added.len(),
            self.removed.len(),
            self.changed.len(),
            self.unchanged,
        ]
        .map(number);
        writeln!(
            out,
            "\n{HEADING}{added} added, {removed} removed, {changed} with other flags, {unchanged} unchanged.{HEADING:#}"
        )
    }
}
