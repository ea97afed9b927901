//! Reads the project's build logic, so that a frame can be given its file.

use crate::formats::text;
use crate::profile::sources::{Sources, parent_path, usual_scripts};
use crate::profile::timeline::{OperationKind, Timeline};
use jiff::Timestamp;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

const LARGEST_FILE: u64 = 1 << 20;
/// An included build can be a whole product, whose sources are of no use here.
const MOST_ENTRIES: usize = 5_000;
/// Gradle writes this in a project's first build, and again only when its own version changes.
const VERSION_MARK: &str = ".gradle/buildOutputCleanup/cache.properties";
const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];
const EXTENSIONS: [&str; 5] = [".java", ".groovy", ".kt", ".gradle", ".kts"];

/// The scripts that the timelines name or imply, and the sources of buildSrc and included builds.
pub fn read<'a>(root: &Path, timelines: impl Iterator<Item = &'a Timeline>) -> Sources {
    let mut paths = BTreeSet::from(SETTINGS.map(str::to_owned));
    let mut projects = BTreeSet::from([":"]);
    let mut builds = BTreeSet::from(["buildSrc".to_owned()]);
    for timeline in timelines {
        builds.extend(included_builds(timeline).map(str::to_owned));
        paths.extend(timeline.scripts.values().cloned());
        for operation in &timeline.operations {
            match operation.kind {
                OperationKind::Script => paths.extend([operation.name.clone()]),
                OperationKind::Task => projects.extend(std::iter::successors(
                    parent_path(&operation.name),
                    |path| parent_path(path),
                )),
                _ => {}
            }
        }
    }
    paths.extend(projects.into_iter().flat_map(usual_scripts));
    // After a cache hit no timeline may be left that shows the included builds.
    let included =
        Regex::new(r#"includeBuild[\s(]+(?:file\s*\(\s*)?["'](?:\./|\$\{?(?:root|settings)Dir\}?/)?([^"'$]+?)/?["']"#).expect("a valid pattern");
    for settings in SETTINGS.iter().filter_map(|name| text_of(root, name)) {
        builds.extend(
            included
                .captures_iter(&settings)
                .map(|found| found[1].to_owned()),
        );
    }
    builds
        .into_iter()
        // A build can include itself, and its product is not its logic.
        .filter(|build| build != ".")
        .for_each(|build| paths.extend(files_below(root, build)));
    let with_text = |path: String| text_of(root, &path).map(|text| (path, text));
    let files: BTreeMap<_, _> = paths.into_iter().filter_map(with_text).collect();
    let modified = |path: &str| {
        let time = fs::metadata(root.join(path)).ok()?.modified().ok()?;
        Some(Timestamp::try_from(time).ok()?.as_millisecond())
    };
    let dated = |path: &String| Some((path.clone(), modified(path)?));
    Sources {
        modified_ms: files.keys().filter_map(dated).collect(),
        first_built_ms: modified(VERSION_MARK),
        files,
        ..Sources::default()
    }
}

/// The folders of the builds that were configured beside the root, however they were included.
fn included_builds(timeline: &Timeline) -> impl Iterator<Item = &str> {
    let of_kind = |kind| {
        timeline
            .operations
            .iter()
            .filter(move |one| one.kind == kind)
    };
    let builds: BTreeSet<_> = of_kind(OperationKind::Configuration)
        .map(|build| build.name.as_str())
        .filter(|&path| path != ":")
        .collect();
    of_kind(OperationKind::Script).filter_map(move |script| {
        let (folder, name) = script.name.rsplit_once('/')?;
        let is_root =
            name.starts_with("build.gradle") && builds.contains(script.target.as_deref()?);
        let is_inside = !Path::new(folder).is_absolute() && !folder.contains("..");
        (is_inside && (is_root || SETTINGS.contains(&name))).then_some(folder)
    })
}

/// A recording may be someone else's, so a path in it opens nothing but source code.
fn text_of(root: &Path, path: &str) -> Option<String> {
    let file = root.join(path);
    let is_source = EXTENSIONS.iter().any(|extension| path.ends_with(extension));
    if !is_source || Path::new(path).is_absolute() || !file.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    text::decoded(File::open(file).ok()?)
        .take(LARGEST_FILE)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn files_below(root: &Path, build: String) -> Vec<String> {
    let (mut folders, mut files, mut budget) = (vec![build], Vec::new(), MOST_ENTRIES);
    while let Some(folder) = folders.pop() {
        let in_sources = folder.contains("/src/");
        for entry in fs::read_dir(root.join(&folder))
            .into_iter()
            .flatten()
            .flatten()
            .take(budget)
        {
            budget -= 1;
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_output = name == "build" || name == "node_modules" || name.starts_with('.');
            let is_test = folder.ends_with("/src") && name.to_lowercase().contains("test");
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                true if is_test || is_output && !in_sources => {}
                true => folders.push(format!("{folder}/{name}")),
                false => files.push(format!("{folder}/{name}")),
            }
        }
    }
    files
}
