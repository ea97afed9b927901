//! Data flows one way, as `docs/architecture.md` says.

use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const MAY_USE: [(&str, &str); 12] = [
    ("platform", ""),
    ("model", ""),
    ("formats", "model"),
    ("store", "formats model platform"),
    ("jvm", "platform"),
    ("config", "platform"),
    ("capture", "jvm store config formats model platform"),
    ("remote", "config formats"),
    ("analysis", "config model"),
    ("android", "formats model platform"),
    (
        "workflow",
        "capture store remote analysis android config formats model platform",
    ),
    ("report", "analysis android config model"),
];

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries
            .flat_map(|entry| sources(entry.unwrap().path()))
            .collect(),
        Err(_) => Vec::from_iter(path.is_file().then_some(path)),
    }
}

/// A file without its unit tests.
fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let before_tests = text.split("\nmod tests {").next().unwrap();
    before_tests
        .split("\n#[cfg(all(test")
        .next()
        .unwrap()
        .to_owned()
}

#[test]
fn each_layer_uses_only_those_below_it() {
    let (root, used) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        Regex::new(r"\bcrate::(\w*)").unwrap(),
    );
    for (layer, allowed) in MAY_USE {
        let files = [
            sources(root.join(layer)),
            sources(root.join(format!("{layer}.rs"))),
        ]
        .concat();
        assert!(!files.is_empty(), "{layer} is gone");
        for file in files {
            let code = code(&file);
            for (_, [other]) in used.captures_iter(&code).map(|found| found.extract()) {
                let is_allowed =
                    other == layer || allowed.split_whitespace().any(|name| name == other);
                assert!(is_allowed, "{} uses crate::{other}", file.display());
            }
        }
    }
}

/// The modules of `folder` that a file in it names, by a path from `super` or from `crate`.
fn imports(folder: &Path, file: &Path, src: &Path) -> Vec<String> {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u:\b(?:super|crate)::[\w:]*)(?:\{[^;]*\})?").unwrap());
    // In `{a::b, c::{d, e}}`, only `a` and `c` are the folder's.
    static INNER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"::(?:\{[^}]*\}|(?-u:\w+))").unwrap());
    let own =
        (folder.strip_prefix(src).unwrap().iter()).map(|name| format!("{}::", name.display()));
    let depth =
        file.strip_prefix(folder).unwrap().iter().count() - usize::from(file.ends_with("mod.rs"));
    let starts = [
        "super::".repeat(depth),
        format!("crate::{}", String::from_iter(own)),
    ];
    let code = code(file);
    let paths = PATH.find_iter(&code).filter_map(|path| {
        starts
            .iter()
            .find_map(|start| path.as_str().strip_prefix(start))
    });
    let lists = Vec::from_iter(paths.map(|path| INNER.replace_all(path, ""))).join(",");
    let names = lists.split(|c: char| !c.is_alphanumeric() && c != '_');
    names.map(String::from).collect()
}

#[test]
fn no_modules_of_a_folder_import_each_other_in_a_circle() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = sources(src.clone());
    let folders = BTreeSet::from_iter(files.iter().map(|file| file.parent().unwrap()));
    let mut circles = BTreeMap::new();
    for folder in folders {
        let mut modules = BTreeMap::<String, Vec<String>>::new();
        for file in &files {
            let Ok(below) = file.strip_prefix(folder) else {
                continue;
            };
            let first = Path::new(below.iter().next().unwrap());
            let name = first.file_stem().unwrap().to_str().unwrap();
            if name != "mod" && file.extension().is_some_and(|end| end == "rs") {
                let others = imports(folder, file, &src).into_iter();
                modules
                    .entry(name.into())
                    .or_default()
                    .extend(others.filter(|other| other != name));
            }
        }
        // Take away the modules that import none of the rest, or that none imports. Only circles remain.
        for _ in 0..modules.len() {
            let left = modules.clone();
            modules.retain(|name, imports| {
                imports.iter().any(|other| left.contains_key(other))
                    && left.values().any(|theirs| theirs.contains(name))
            });
        }
        if !modules.is_empty() {
            circles.insert(
                folder.strip_prefix(&src).unwrap(),
                Vec::from_iter(modules.into_keys()),
            );
        }
    }
    assert!(circles.is_empty(), "{circles:?}");
}

#[test]
fn only_the_platform_module_knows_the_operating_system() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let specific = r#"\b(nix|libc|signal_hook|sysinfo|os::(unix|windows))::|/(proc|tmp)\b|target_(os|family)|cfg!?\((unix|windows)|consts::OS|"(/bin/)?sh""#;
    let specific = Regex::new(specific).unwrap();
    let (inside, outside): (Vec<_>, Vec<_>) = (sources(src.clone()).into_iter())
        .filter(|file| file.extension().is_some_and(|extension| extension == "rs"))
        .partition(|file| file.starts_with(src.join("platform")));
    assert!(inside.iter().any(|file| specific.is_match(&code(file))));
    for file in outside {
        let code = code(&file);
        let found = specific.find(&code).map(|found| found.as_str());
        assert_eq!(
            found,
            None,
            "{} should call crate::platform",
            file.display()
        );
    }
}
