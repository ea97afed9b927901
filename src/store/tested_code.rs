//! Adds to a source index the project's classes that its test JVMs ran.

use super::sources::{quote, read_text};
use crate::formats::{secrets::Secrets, test_source};
use crate::model::naming::outer_class;
use crate::model::naming::simple_name;
use crate::model::operation::Operation;
use crate::model::recorded::RecordedProcess;
use crate::model::sources::{SourceFile, Sources};
use crate::model::timeline::Timeline;
use foldhash::HashMap;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use walkdir::{DirEntry, WalkDir};

const EXTENSIONS: [&str; 4] = ["java", "kt", "groovy", "scala"];
const MOST_ENTRIES: usize = 200_000;
/// No finding quotes a line that waited less.
const LEAST_QUOTED_MS: i64 = 100;
/// Of a larger suite, only the slowest classes are read for their annotations.
const MOST_READ: usize = 200;

/// `daemon` is the build's timeline, and `jvms` are its test JVMs.
pub fn add(
    sources: &mut Sources,
    root: &Path,
    daemon: &Timeline,
    jvms: &[RecordedProcess],
    secrets: &Secrets,
) {
    let files = SourceFiles::below(root, daemon);
    let mut tests = Vec::from_iter(daemon.all(Operation::test_class));
    tests.sort_by_key(|(one, _)| std::cmp::Reverse(one.wall_ms()));
    for (_, test) in &tests {
        let paths = files.of_class(outer_class(&test.name), None).into_iter();
        (sources.test_roots).extend(paths.map(|path| source_root(path, &test.name).into()));
    }
    let note = |sources: &mut Sources, class: &str, file: Option<&str>| {
        if sources.classes.contains_key(class) {
            return;
        }
        let paths = files.of_class(class, file);
        if let Some(first) = paths.first() {
            sources.classes.insert(class.into(), first.to_string());
            (sources.namesakes).extend((paths.len() > 1).then(|| {
                (
                    class.into(),
                    paths.iter().map(|path| path.to_string()).collect(),
                )
            }));
        }
    };
    let paths_of = |sources: &Sources, class: &str| {
        (sources.namesakes.get(class).cloned())
            .or_else(|| Some(vec![sources.classes.get(class)?.clone()]))
    };
    let (mut uses_spring, mut waited) = (false, BTreeMap::<_, BTreeMap<u32, i64>>::new());
    for jvm in jvms {
        let (frames, timeline) = (&jvm.profile.frames, &jvm.timeline);
        let sampled = BTreeSet::from_iter(
            frames
                .method_ids()
                .map(|id| outer_class(&frames[frames[id].class])),
        );
        uses_spring |= sampled
            .iter()
            .any(|class| class.starts_with("org/springframework/test/"));
        let dumped = (timeline.frames.iter())
            .map(|frame| (outer_class(&frame.class).into(), frame.file.as_deref()));
        for (class, file) in
            dumped.chain(sampled.iter().map(|class| (class.replace('/', "."), None)))
        {
            note(sources, &class, file);
        }
        for wait in timeline.test_waits.iter().flatten() {
            let mut stack = timeline.stacks[wait.stack as usize]
                .iter()
                .rev()
                .map(|&at| &timeline.frames[at as usize]);
            let own = stack.find_map(|frame| {
                Some((paths_of(sources, outer_class(&frame.class))?, frame.line?))
            });
            let (paths, line) = own.unwrap_or_default();
            for path in paths {
                *waited.entry(path).or_default().entry(line).or_default() +=
                    wait.end_ms - wait.start_ms;
            }
        }
    }
    for (_, test) in tests.iter().take(MOST_READ).filter(|_| uses_spring) {
        note(sources, outer_class(&test.name), None);
        for path in paths_of(sources, outer_class(&test.name)).unwrap_or_default() {
            waited.entry(path).or_default();
        }
    }
    for (path, lines) in waited {
        let Some(text) =
            read_text(&root.join(&path)).filter(|_| !sources.files.contains_key(&path))
        else {
            continue;
        };
        let mut file = SourceFile {
            line_count: text.lines().count() as u32,
            declarations: test_source::context_annotations(&text),
            ..SourceFile::default()
        };
        let long = lines
            .iter()
            .filter(|(_, ms)| **ms >= LEAST_QUOTED_MS)
            .map(|(line, _)| *line);
        let blamed = Vec::from_iter(long.chain(file.declarations.first().map(|first| first.1)));
        quote(&mut file, &text, &blamed, secrets);
        sources.files.insert(path, file);
    }
}

/// The folder in which the class's package begins. Kotlin may leave the first packages out.
fn source_root<'a>(path: &'a str, class: &str) -> &'a str {
    let mut folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    for package in class.rsplit('.').skip(1) {
        match folder.rsplit_once('/') {
            Some((parent, name)) if name == package => folder = parent,
            _ => break,
        }
    }
    folder
}

/// A path, and the package that its file declares, once that has been read.
type Candidate = (String, OnceCell<Option<String>>);

/// The project's source files by their names without an extension, with paths from its root.
struct SourceFiles<'a> {
    root: &'a Path,
    by_stem: HashMap<String, Vec<Candidate>>,
}

impl<'a> SourceFiles<'a> {
    fn below(root: &'a Path, daemon: &Timeline) -> Self {
        let relative = |entry: &DirEntry| {
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            path.to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/")
        };
        let is_searched = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_output = || {
                name.starts_with('.')
                    || name == "node_modules"
                    || daemon.build_folders.contains(&relative(entry))
            };
            entry.depth() == 0 || !entry.file_type().is_dir() || !is_output()
        };
        let mut by_stem = HashMap::<_, Vec<_>>::default();
        for entry in WalkDir::new(root)
            .into_iter()
            .filter_entry(is_searched)
            .flatten()
            .take(MOST_ENTRIES)
        {
            let name = entry.file_name().to_string_lossy();
            if let Some((stem, _)) = name
                .rsplit_once('.')
                .filter(|(_, end)| EXTENSIONS.contains(end))
            {
                by_stem
                    .entry(stem.to_owned())
                    .or_default()
                    .push((relative(&entry), OnceCell::new()));
            }
        }
        Self { root, by_stem }
    }

    /// `class` has dots, and `file` is the name that a stack gives.
    fn of_class(&self, class: &str, file: Option<&str>) -> Vec<&String> {
        let (package, name) = (
            class.rsplit_once('.').map_or("", |(package, _)| package),
            simple_name(class),
        );
        let stems = [
            file.and_then(|file| Some(file.rsplit_once('.')?.0)),
            Some(name),
            name.strip_suffix("Kt"),
        ];
        let candidates = stems
            .into_iter()
            .flatten()
            .find_map(|stem| self.by_stem.get(stem));
        let folder = format!("/{}/", package.replace('.', "/"));
        let all = || candidates.into_iter().flatten();
        let is_in_folder =
            |path: &&String| path[..path.rfind('/').map_or(0, |at| at + 1)].ends_with(&folder);
        let by_folder = Vec::from_iter(all().map(|(path, _)| path).filter(is_in_folder));
        if !by_folder.is_empty() {
            return by_folder;
        }
        let declares_it = |(path, declared): &&Candidate| {
            let read = || Some(test_source::package(&read_text(&self.root.join(path))?).to_owned());
            declared.get_or_init(read).as_deref() == Some(package)
        };
        all().filter(declares_it).map(|(path, _)| path).collect()
    }
}
