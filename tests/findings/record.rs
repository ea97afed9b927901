//! Makes the archives in `fixtures/recordings`. `scripts/record-faults` runs this.

use crate::faults::{self, Bench, fault_of};
use crate::support::{NEWEST_GRADLE, OLDEST_GRADLE, Profiles, Run, files_below, fixtures};
use regex::Regex;
use serde_json::{Map, json};
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{env, fs, panic};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

#[test]
#[ignore = "rewrites fixtures: run scripts/record-faults"]
fn record() {
    let names = env::var("GPROF_TEST_RECORD").expect("run scripts/record-faults NAME");
    let folder = env::var_os("GPROF_TEST_RECORD_TO");
    let folder = folder.map_or(fixtures().join("recordings"), PathBuf::from);
    let mut names: Vec<_> = names.split_whitespace().collect();
    // That fault leaves the daemon with little metaspace.
    names.sort_by_key(|name| fault_of(name) == "metaspace");
    let mut failed = Vec::new();
    let (old, new) = names.iter().partition(|name| name.ends_with(".oldest"));
    for (gradle, names) in [(NEWEST_GRADLE, new), (OLDEST_GRADLE, old)] as [(_, Vec<&str>); 2] {
        if names.is_empty() {
            continue;
        }
        let mut bench = Bench::new(gradle);
        // A rebuild of gprof meanwhile must not change what records.
        let binary = bench.sandbox.root.join("gprof");
        fs::copy(&bench.sandbox.binary, &binary).unwrap();
        bench.sandbox.binary = binary;
        bench.build("logic-after-evaluate", false);
        for name in names {
            bench.backend = if name.ends_with(".jfr") {
                "jfr"
            } else {
                "async-profiler"
            };
            // One broken fixture should not cost the others their turn.
            match panic::catch_unwind(|| archive(&bench, fault_of(name))) {
                Ok(bytes) => fs::write(folder.join(format!("{name}.zip")), bytes).unwrap(),
                Err(_) => failed.push(name),
            }
        }
    }
    assert!(failed.is_empty(), "not recorded: {failed:?}");
}

/// The projects `planted` and `twin` as their builds left them, and `recording.json`.
fn archive(bench: &Bench, fault: &str) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |path: &str, bytes: &[u8]| {
        let options = SimpleFileOptions::default().compression_level(Some(9));
        zip.start_file(path, options).unwrap();
        zip.write_all(bytes).unwrap();
    };
    let (mut modified_ms, mut planted_ms) = (Map::new(), faults::expected(fault).cost_ms);
    let private = private_text(bench);
    // For a plugin or a Kotlin script Gradle first generates jars, which would dwarf the fault.
    let needs_jars = |(path, _): &(String, _)| path.contains("/src/") || path.ends_with(".kts");
    if faults::sources(fault).iter().any(needs_jars) {
        bench.build(fault, false);
    }
    for (side, planted) in [("planted", true), ("twin", false)] {
        let (project, output) = bench.build(fault, planted);
        let measured = Regex::new(r"planted (\d+) ms")
            .unwrap()
            .captures(&output.stdout);
        planted_ms = planted_ms.or_else(|| measured.unwrap()[1].parse().ok());
        for path in kept_files(&project) {
            let (file, path) = (project.join(&path), format!("{side}/{path}"));
            // Of Gradle's own file only the time is read.
            let bytes = match path.ends_with("cache.properties") {
                true => Vec::new(),
                false => fs::read(&file).unwrap(),
            };
            for text in &private {
                let found = memchr::memmem::find(&bytes, text.as_bytes());
                assert!(found.is_none(), "{fault}: {path} holds `{text}`");
            }
            add(&path, &bytes);
            let modified = file.metadata().unwrap().modified().unwrap();
            modified_ms.insert(
                path,
                json!(modified.duration_since(UNIX_EPOCH).unwrap().as_millis()),
            );
        }
    }
    let facts = json!({"planted_ms": planted_ms, "modified_ms": modified_ms});
    add("recording.json", facts.to_string().as_bytes());
    zip.finish().unwrap().into_inner()
}

/// What a report reads: sources, the last build's samples, and all builds' details and timelines.
fn kept_files(project: &Path) -> Vec<String> {
    let number = Profiles::of(project).count().to_string();
    let is_kept = |path: &String| match path.strip_prefix(".profiles/") {
        Some(name) if name.ends_with(".jfr") => name.split(['-', '.']).nth(2) == Some(&number),
        Some(name) => name.ends_with(".details") || name.ends_with(".timeline"),
        None => {
            path == ".gradle/buildOutputCleanup/cache.properties"
                || !path
                    .split('/')
                    .any(|part| part == "build" || part.starts_with('.'))
        }
    };
    files_below(project).into_iter().filter(is_kept).collect()
}

/// The folders and the name of this machine.
fn private_text(bench: &Bench) -> Vec<String> {
    let sandbox = &bench.sandbox;
    let (home, fixtures) = (env::home_dir().unwrap(), fixtures());
    let folders = [
        sandbox.root.parent().unwrap(),
        &sandbox.java_home,
        &home,
        fixtures.parent().unwrap(),
    ]
    .map(|folder| format!("{}/", folder.display()));
    let host = sandbox
        .command("uname", &sandbox.root)
        .arg("-n")
        .succeeds()
        .stdout;
    // A short name occurs by chance.
    let host = Some(host.trim().to_owned()).filter(|name| name.len() > 5 && name != "localhost");
    folders.into_iter().chain(host).collect()
}
