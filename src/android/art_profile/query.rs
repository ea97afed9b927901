//! The questions asked of profiles: is this in it, does it still match, what changed.

use super::app::{App, Presence};
use super::binary::BinaryProfile;
use super::mapping::descriptor;
use super::pattern::{self, ANY_SIGNATURE};
use super::rules::{Flags, Rules, checked_target};
use anyhow::{Result, ensure};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A class or method to look for, and the flags that it must have.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub target: String,
    pub flags: Flags,
}

impl Query {
    /// Takes a rule, with or without flags and signature, or a name as Java spells it.
    pub fn parse(text: &str) -> Result<Query> {
        let text = text.trim();
        let (flags, mut target) = match text.contains([';', '/']) {
            true => (Flags::split(text).0, Flags::split(text).1.to_owned()),
            false => (Flags::default(), from_java(text)),
        };
        if pattern::is_method(&target) && !target.contains('(') {
            target += ANY_SIGNATURE;
        } else if target.ends_with(')') {
            target += "**";
        }
        Ok(Query {
            target: checked_target(&target)?,
            flags,
        })
    }
}

fn from_java(text: &str) -> String {
    let (path, arguments) = text
        .split_once('(')
        .map_or((text, None), |(path, rest)| (path, Some(rest)));
    let names_a_method =
        |(_, name): &(&str, &str)| arguments.is_some() || !name.starts_with(char::is_uppercase);
    let is_package = |name: &&str| !name.contains(char::is_uppercase) && arguments.is_none();
    if let Some(package) = path
        .trim_end_matches('*')
        .strip_suffix('.')
        .filter(is_package)
    {
        return format!(
            "L{}/{};->**",
            package.replace('.', "/"),
            &path[package.len() + 1..]
        );
    }
    let member = path
        .split_once('#')
        .or(path.split_once("::"))
        .or(path.rsplit_once('.').filter(names_a_method));
    let Some((class, name)) = member else {
        return in_any_package(path);
    };
    let signature = arguments.map(|list| {
        let kinds = list
            .trim_end_matches(')')
            .split(',')
            .map(str::trim)
            .filter(|kind| !kind.is_empty());
        format!("({})", kinds.map(in_any_package).collect::<String>())
    });
    format!(
        "{}->{name}{}",
        in_any_package(class),
        signature.unwrap_or_default()
    )
}

/// As `descriptor`, but a simple name such as `Bundle` is looked for in every package.
fn in_any_package(java: &str) -> String {
    match java.contains(['.', '*']) {
        true => descriptor(java),
        false => descriptor(java).replacen('L', "L**/", 1),
    }
}

#[derive(Serialize)]
pub struct Found {
    pub query: String,
    /// Whether it is listed, with every flag asked for.
    pub found: bool,
    pub hot: bool,
    pub startup: bool,
    pub post_startup: bool,
    /// The rules that list it.
    pub rules: Vec<String>,
    #[serde(skip)]
    pub flags: Flags,
}

pub fn contains(rules: &Rules, query: &Query) -> Found {
    let listed: Vec<_> = rules
        .0
        .iter()
        .filter(|(rule, _)| pattern::overlap(rule, &query.target))
        .collect();
    let mut flags = Flags::default();
    for (rule, own) in &listed {
        flags.add(if pattern::is_method(rule) {
            **own
        } else {
            Flags::STARTUP
        });
    }
    Found {
        query: query.target.clone(),
        found: !listed.is_empty() && flags.has(query.flags),
        hot: flags.has(Flags::HOT),
        startup: flags.has(Flags::STARTUP),
        post_startup: flags.has(Flags::POST_STARTUP),
        rules: listed
            .iter()
            .map(|(rule, flags)| format!("{flags}{rule}"))
            .collect(),
        flags,
    }
}

#[derive(Default, Serialize)]
pub struct Checked {
    pub rules: usize,
    pub matched: usize,
    /// Rules for code that R8 inlined or merged. They are not stale.
    pub inlined: usize,
    /// Rules for array and primitive types, which no dex file defines. Not counted in `rules`.
    pub unchecked: usize,
    pub unmatched_percent: f64,
    pub unmatched: Vec<String>,
}

pub fn check(rules: &Rules, app: &App) -> Checked {
    let (contents, mut checked) = (app.contents(), Checked::default());
    for (rule, flags) in &rules.0 {
        let presence = match pattern::has_wildcard(rule) {
            true => {
                let has = |wanted: &Presence| {
                    pattern::covered(rule, &contents).any(|(_, found)| found == wanted)
                };
                [Presence::Defined, Presence::Inlined].into_iter().find(has)
            }
            false => contents.get(rule).copied(),
        };
        match presence {
            Some(Presence::Defined) => checked.matched += 1,
            Some(Presence::Inlined) => checked.inlined += 1,
            None if !rule.starts_with('L') => checked.unchecked += 1,
            None => checked.unmatched.push(format!("{flags}{rule}")),
        }
    }
    checked.rules = rules.0.len() - checked.unchecked;
    checked.unmatched_percent =
        100.0 * checked.unmatched.len() as f64 / checked.rules.max(1) as f64;
    checked
}

#[derive(Default, Serialize)]
pub struct Difference {
    pub same: bool,
    pub unchanged: usize,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub changed: Vec<Changed>,
}

#[derive(Serialize)]
pub struct Changed {
    pub method: String,
    pub before: Flags,
    pub after: Flags,
}

/// Order, repeats, comments and rules that a wildcard already covers make no difference.
pub fn diff(base: &Rules, new: &Rules) -> Difference {
    let mut sides: BTreeMap<String, [Option<Flags>; 2]> = BTreeMap::new();
    for (side, rules) in [base, new].into_iter().enumerate() {
        for (target, flags) in &rules.0 {
            sides.entry(target.clone()).or_default()[side] = Some(*flags);
        }
    }
    for (side, rules) in [base, new].into_iter().enumerate() {
        for (wildcard, flags) in rules.wildcards() {
            let covered: BTreeSet<_> = pattern::covered(wildcard, &sides)
                .map(|(target, _)| target.clone())
                .collect();
            for target in covered {
                sides.entry(target).or_default()[side]
                    .get_or_insert_default()
                    .add(*flags);
            }
        }
    }
    let (total, mut difference) = (sides.len(), Difference::default());
    for (target, sides) in sides {
        match sides {
            [None, Some(flags)] => difference.added.push(format!("{flags}{target}")),
            [Some(flags), None] => difference.removed.push(format!("{flags}{target}")),
            [Some(before), Some(after)] if before != after => {
                difference.changed.push(Changed {
                    method: target,
                    before,
                    after,
                });
            }
            _ => difference.unchanged += 1,
        }
    }
    difference.same = difference.unchanged == total;
    difference
}

/// Without names, two profiles of the same code can still be compared by index.
pub fn diff_unnamed(base: &BinaryProfile, new: &BinaryProfile) -> Result<Difference> {
    let checksums = |profile: &BinaryProfile| {
        profile
            .dex_files
            .iter()
            .map(|dex| dex.checksum)
            .collect::<BTreeSet<_>>()
    };
    let (ours, theirs) = (checksums(base), checksums(new));
    ensure!(
        ours.is_subset(&theirs) || theirs.is_subset(&ours),
        "the profiles are for different code, so only names can be compared; give --dex for each build"
    );
    let numbered = |profile: &BinaryProfile| {
        let mut rules = Rules::default();
        for dex in &profile.dex_files {
            for index in &dex.classes {
                rules.add(
                    format!("<class {index} of dex {:08x}>", dex.checksum),
                    Flags::default(),
                );
            }
            for (index, flags) in &dex.methods {
                rules.add(
                    format!("<method {index} of dex {:08x}>", dex.checksum),
                    *flags,
                );
            }
        }
        rules
    };
    Ok(diff(&numbered(base), &numbered(new)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn methods_can_be_named_as_in_java() {
        for (typed, target) in [
            (
                "Main.onCreate(Bundle, long)",
                "L**/Main;->onCreate(L**/Bundle;J)**",
            ),
            ("com.acme.**", "Lcom/acme/**;->**(**)**"),
            ("a.b.Main.onCreate", "La/b/Main;->onCreate(**)**"),
            ("a.b.MainKt#Screen", "La/b/MainKt;->Screen(**)**"),
            (
                "a.b.Main.f(int[], java.lang.String)",
                "La/b/Main;->f([ILjava/lang/String;)**",
            ),
            ("a.b.Main.<init>", "La/b/Main;-><init>(**)**"),
            ("a.b.Main", "La/b/Main;"),
            ("La/b/Main;->f", "La/b/Main;->f(**)**"),
            ("HLa/b/Main;->f(I)V", "La/b/Main;->f(I)V"),
        ] {
            assert_eq!(Query::parse(typed).unwrap().target, target);
        }
    }
}
