//! Data flows one way, as `docs/architecture.md` says.

use regex::Regex;
use std::fs;
use std::path::{Path, PathBuf};

const MAY_USE: [(&str, &str); 9] = [
    ("profile", ""),
    ("formats", "profile"),
    ("store", "formats profile"),
    ("jvm", ""),
    ("config", ""),
    ("capture", "jvm store config formats profile"),
    ("analysis", "config profile"),
    ("android", "formats profile"),
    ("report", "analysis android config profile"),
];

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries
            .flat_map(|entry| sources(entry.unwrap().path()))
            .collect(),
        Err(_) => Vec::from_iter(path.is_file().then_some(path)),
    }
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
            let text = fs::read_to_string(&file).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
            for (_, [other]) in used.captures_iter(code).map(|found| found.extract()) {
                let is_allowed =
                    other == layer || allowed.split_whitespace().any(|name| name == other);
                assert!(is_allowed, "{} uses crate::{other}", file.display());
            }
        }
    }
}
