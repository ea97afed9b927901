//! Data flows one way, as `docs/architecture.md` says.

use regex::Regex;
use std::fs;
use std::path::{Path, PathBuf};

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

#[test]
fn no_files_of_recording_or_findings_import_each_other_in_a_circle() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for folder in [
        "capture",
        "cli",
        "capture/sync",
        "jvm",
        "platform",
        "analysis/findings",
        "analysis/findings/detectors",
    ] {
        let own = folder.replace('/', "::");
        let path = Regex::new(&format!(r"\b(?:super|crate::{own})::(\{{[^;]*\}}|\w+)")).unwrap();
        // Each module of the folder, and the words that follow its `super::` and its folder's path.
        let mut imports = std::collections::BTreeMap::new();
        for module in fs::read_dir(src.join(folder))
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            let name = module.file_stem().unwrap().to_str().unwrap().to_owned();
            let text: String = sources(module).iter().map(|file| code(file)).collect();
            let words: Vec<_> = path
                .captures_iter(&text)
                .flat_map(|found| {
                    found
                        .get(1)
                        .unwrap()
                        .as_str()
                        .split(|c: char| !c.is_alphanumeric() && c != '_')
                })
                .filter(|word| *word != name)
                .map(String::from)
                .collect();
            imports.insert(name, words);
        }
        // Take away the modules that import none of the rest. Only a circle can remain.
        for _ in 0..imports.len() {
            let left: Vec<_> = imports.keys().cloned().collect();
            imports.retain(|_, words| words.iter().any(|word| left.contains(word)));
        }
        assert!(imports.is_empty(), "{folder}: {:?}", imports.keys());
    }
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
