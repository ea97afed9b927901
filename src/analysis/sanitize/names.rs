//! Takes out of names what changes from one run to the next.

use crate::analysis::origin::{groovy_script_stem, script_class};
use crate::model::{Code, Frames};
use regex::Regex;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// Generated classes whose names end in a serial number.
const NUMBERED: [&str; 5] = [
    "$Proxy",
    "GeneratedMethodAccessor",
    "GeneratedConstructorAccessor",
    "GeneratedSerializationConstructorAccessor",
    "_groovyProxy",
];

/// A class without its address, serial number or Gradle's `_Decorated`.
pub fn class(name: &str) -> Cow<'_, str> {
    if let Some(at) = name.find("$$Lambda") {
        return format!("{}$$Lambda", class(&name[..at])).into();
    }
    // A hidden class: `LambdaForm$MH.0x7f…`, `LambdaForm$MH+0x7f…/123` or `LambdaForm$MH/123`.
    let starts_suffix = |pair: &[u8]| b"/.+".contains(&pair[0]) && pair[1].is_ascii_digit();
    let is_suffix = |at: &usize| {
        let plain = |byte: u8| byte.is_ascii_hexdigit() || b"/.+x".contains(&byte);
        starts_suffix(&name.as_bytes()[*at..]) && name[*at..].bytes().all(plain)
    };
    let end = (1..name.len().saturating_sub(1)).find(is_suffix);
    let mut name = &name[..end.unwrap_or(name.len())];
    while let Some(plain) = name.strip_suffix("_Decorated").filter(|n| !n.is_empty()) {
        name = plain;
    }
    let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit());
    if !NUMBERED.iter().any(|ending| unnumbered.ends_with(ending)) {
        return name.into();
    }
    // From JDK 16 on, a proxy's package is numbered too.
    match unnumbered.split_at_checked("jdk/proxy".len()) {
        Some((start @ ("jdk/proxy" | "jdk.proxy"), rest)) => format!(
            "{start}{}",
            rest.trim_start_matches(|c: char| c.is_ascii_digit())
        )
        .into(),
        _ => unnumbered.into(),
    }
}

/// A native function without the signature hash of a JVM stub or the folder of a library.
pub fn function(name: &str) -> &str {
    match name.split_once("(0x") {
        Some((stub, _)) if stub.ends_with("adapters") => stub,
        _ if name.starts_with('/') => name.rsplit('/').find(|n| !n.is_empty()).unwrap_or(name),
        _ => name,
    }
}

/// A thread's name without numbers, paths and addresses, so that a pool's threads are one.
pub fn thread(name: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        let parts = [
            r" \(.*\)$",
            r" from /.*",
            r"@[0-9a-f]+",
            r" Thread [0-9]+",
            r"[-#_ ]*(?-u:\b)[0-9][0-9a-f.]*(?-u:\b)",
            r"[-#_ ]*[0-9]+$",
        ];
        Regex::new(&parts.join("|")).expect("the pattern is valid")
    });
    match VARYING.replace_all(name, "").trim() {
        "" => "thread".to_owned(),
        name => name.to_owned(),
    }
}

/// Stable names for Groovy scripts, whose classes hold a hash of their absolute path.
#[derive(Clone, Default)]
pub struct ScriptNames(BTreeMap<String, String>);

impl ScriptNames {
    /// From a timeline's map of class to path: `app/build_gradle`.
    pub fn of_paths(paths: &BTreeMap<String, String>) -> Self {
        let name = |path: &str| {
            let relative = path.trim_start_matches(['/', '.']);
            let stem = relative.strip_suffix(".gradle").unwrap_or(relative);
            let plain = |c: char| c.is_alphanumeric() || "/-".contains(c);
            format!("{}_gradle", stem.replace(|c| !plain(c), "_"))
        };
        let named = paths
            .iter()
            .map(|(class, path)| (class.clone(), name(path)));
        Self(named.collect())
    }

    /// Names each script that has no name yet after its file, `release_gradle`, unless that
    /// would make two scripts of one profile into one. Those keep their hashes.
    pub fn add_unambiguous<'a>(&mut self, profiles: impl IntoIterator<Item = &'a ScriptClasses>) {
        let (mut candidates, mut shared) = (Vec::new(), BTreeSet::new());
        for classes in profiles {
            let mut seen = BTreeSet::new();
            for class in &classes.0 {
                let known = self.0.get(class).cloned();
                let by_stem = groovy_script_stem(class).map(|stem| format!("{stem}_gradle"));
                let name = known.clone().or(by_stem).unwrap_or_else(|| class.clone());
                if !seen.insert(name.clone()) {
                    shared.insert(name.clone());
                }
                candidates.extend(known.is_none().then_some((class.clone(), name)));
            }
        }
        candidates.retain(|(class, name)| class != name && !shared.contains(name));
        self.0.extend(candidates);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn rename<'a>(&self, class: Cow<'a, str>) -> Cow<'a, str> {
        let (outer, inner) = class.split_at(class.find('$').unwrap_or(class.len()));
        match self.0.get(outer) {
            Some(name) => format!("{name}{inner}").into(),
            None => class,
        }
    }
}

/// The scripts that one profile has.
pub struct ScriptClasses(BTreeSet<String>);

impl ScriptClasses {
    pub fn of(frames: &Frames) -> Self {
        let methods = frames.method_ids().map(|id| frames[id]);
        let classes = methods.filter(|method| method.code == Code::Java);
        let scripts = classes.filter_map(|method| script_class(&frames[method.class]));
        Self(scripts.map(String::from).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_generated_class_becomes_one() {
        for (raw, lasting) in [
            ("a/B$$Lambda$52/266272063", "a/B$$Lambda"),
            ("a/B$$Lambda$74+0x00007f81/1527430292", "a/B$$Lambda"),
            ("a/B$$Lambda+0x00007f81/4375842", "a/B$$Lambda"),
            ("a.B$$Lambda/0x00007f81", "a.B$$Lambda"),
            ("a/B$$Lambda$182.0x00007f81", "a/B$$Lambda"),
            ("a/B_Decorated$$Lambda.0x00007f81", "a/B$$Lambda"),
            ("j/LambdaForm$MH.0x00007f81", "j/LambdaForm$MH"),
            ("j/LambdaForm$DMH+0x00007f81/123", "j/LambdaForm$DMH"),
            ("jdk/proxy12/$Proxy34", "jdk/proxy/$Proxy"),
            ("com.sun.proxy.$Proxy3", "com.sun.proxy.$Proxy"),
            ("s/GeneratedMethodAccessor88", "s/GeneratedMethodAccessor"),
            ("a/Md5$1", "a/Md5$1"),
            ("2d/build_gradle", "2d/build_gradle"),
            ("libs/2d/build_gradle", "libs/2d/build_gradle"),
        ] {
            assert_eq!(class(raw), lasting);
            assert_eq!(class(lasting), lasting);
        }
    }

    #[test]
    fn threads_of_a_pool_share_a_name() {
        for (raw, lasting) in [
            ("Execution worker Thread 3", "Execution worker"),
            (
                "Execution worker for ':' Thread 12",
                "Execution worker for ':'",
            ),
            ("pool-3-thread-1", "pool-thread"),
            (
                "Cache worker for journal cache (/a/journal-1)",
                "Cache worker for journal cache",
            ),
            (
                "Handler for socket connection from /127.0.0.1:1 to /127.0.0.1:2",
                "Handler for socket connection",
            ),
            ("log4j writer#2", "log4j writer"),
            ("", "thread"),
        ] {
            assert_eq!(thread(raw), lasting);
        }
    }
}
