//! What differs between two fingerprints of one task.

use crate::model::fingerprint::{
    Entry, FileProperty, Fingerprints, Holds, InputFile, TaskFingerprint,
};
use crate::model::reason::{Change, InputChange};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;

/// A task's fingerprint, and the build's that hold its files.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub build: &'a Fingerprints,
    pub task: &'a TaskFingerprint,
}

impl<'a> Side<'a> {
    pub fn of(build: &'a Fingerprints, task: &str) -> Option<Self> {
        let task = build.tasks.get(task)?;
        Some(Self { build, task })
    }
}

/// Whether the code of its type, of an action or of a nested input differs.
pub fn code_differs(now: Side, before: Side) -> bool {
    let (now, before) = (now.task, before.task);
    let mut nested = (now.values.iter()).filter(|(_, value)| value.holds == Some(Holds::Code));
    (&now.class_path, &now.actions) != (&before.class_path, &before.actions)
        || nested.any(|(name, value)| {
            before
                .values
                .get(name)
                .is_some_and(|old| old.is_known_to_differ(value))
        })
}

/// The words that an output's path has gained, and those that they replace.
pub fn renamed_output<'a>(now: Side<'a>, before: Side<'a>) -> Option<(&'a str, &'a str)> {
    let (new, old) = (&now.task.outputs, &before.task.outputs);
    let mut pairs = new.iter().zip(old).filter(|_| new.len() == old.len());
    let (new, old) = pairs.find(|(new, old)| new != old)?;
    let is_break = |c: char| !c.is_alphanumeric();
    let start = (new
        .split_inclusive(is_break)
        .zip(old.split_inclusive(is_break)))
    .take_while(|(new, old)| new == old)
    .map(|(word, _)| word.len());
    let start: usize = start.sum();
    let (new, old) = (&new[start..], &old[start..]);
    let is_shared = |end: &&str| old.ends_with(end);
    let mut ends = new.match_indices(is_break).map(|(at, _)| &new[at..]);
    let end = ends.find(is_shared).map_or(0, str::len);
    Some((&new[..new.len() - end], &old[..old.len() - end]))
}

pub fn inputs(now: Side, before: Side) -> Vec<InputChange> {
    let mut changes = Vec::new();
    let mut add = |property: &str, change, file: Option<&str>| {
        changes.push(InputChange::new(property, change, file));
    };
    let has_moved = now.build.places != before.build.places;
    let (values, old_values) = (&now.task.values, &before.task.values);
    for name in values
        .keys()
        .chain(old_values.keys())
        .collect::<BTreeSet<_>>()
    {
        match (values.get(name), old_values.get(name)) {
            (Some(new), Some(old)) if !new.is_known_to_differ(old) => {}
            (Some(new), Some(_)) => match new.holds {
                Some(Holds::Code) => {}
                Some(Holds::Path) if has_moved => add(name, Change::Path, None),
                _ => add(name, Change::Value, None),
            },
            (Some(_), None) => add(name, Change::Added, None),
            (None, _) => add(name, Change::Removed, None),
        }
    }
    let (files, old_files) = (&now.task.files, &before.task.files);
    for name in files
        .keys()
        .chain(old_files.keys())
        .collect::<BTreeSet<_>>()
    {
        match (files.get(name), old_files.get(name)) {
            (Some(new), Some(old)) => {
                for (change, file) in property((now.build, new), (before.build, old)) {
                    add(name, change, file);
                }
            }
            (Some(_), None) => add(name, Change::Added, None),
            (None, _) => add(name, Change::Removed, None),
        }
    }
    changes
}

type Property<'a> = (&'a Fingerprints, &'a FileProperty);

fn property<'a>(
    (build, new): Property<'a>,
    (old_build, old): Property<'a>,
) -> Vec<(Change, Option<&'a str>)> {
    let may_have_moved = new.is_absolute() && build.places != old_build.places;
    if new == old && !may_have_moved {
        return Vec::new();
    }
    let lists = build.files(&new.set).zip(old_build.files(&old.set));
    let Some((files, old_files)) = lists.filter(|_| new.normalization == old.normalization) else {
        return Vec::from_iter((new != old).then_some((Change::Modified, None)));
    };
    let stand_ins = stand_ins(&files, &old_files);
    let old_files = Vec::from_iter(
        (old_files.into_iter()).map(|file| *stand_ins.get(file.path()).unwrap_or(&file)),
    );
    let mut changes = differences(&files, &old_files);
    if changes.is_empty()
        && new.is_ordered()
        && !(files.iter().map(|file| file.identity()))
            .eq(old_files.iter().map(|file| file.identity()))
    {
        return vec![(Change::Order, None)];
    }
    if may_have_moved {
        let changed: HashSet<_> = changes.iter().map(|(_, path)| *path).collect();
        let moved = (files.iter().map(|file| file.path())).filter(|path| {
            !changed.contains(path) && build.place_of(path) != old_build.place_of(path)
        });
        changes.extend(moved.map(|path| (Change::Path, path)));
    }
    // A folder that came or went with its files is no change of its own.
    let parents = |path: &'a str| {
        let slashes = path.trim_end_matches('/').match_indices('/');
        slashes.map(move |(at, _)| &path[..=at])
    };
    let folders: HashSet<_> = changes.iter().flat_map(|(_, path)| parents(path)).collect();
    changes.retain(|(_, path)| !folders.contains(path));
    changes.sort_by_key(|(_, path)| *path);
    changes
        .into_iter()
        .map(|(change, path)| (change, Some(path)))
        .collect()
}

/// By the path of each old file whose hash can't be compared, the new one, which counts as the same.
fn stand_ins<'a>(
    files: &[&'a InputFile],
    old_files: &[&'a InputFile],
) -> HashMap<&'a str, &'a InputFile> {
    let mut by_path: HashMap<_, _> = files.iter().map(|file| (file.path(), *file)).collect();
    let mut pairs = Vec::from_iter((old_files.iter()).map(|old| (old, by_path.remove(old.path()))));
    // The rest may lie in another folder, which does not matter to the task.
    let rest = files
        .iter()
        .filter(|file| by_path.contains_key(file.path()));
    let mut by_name: HashMap<_, _> = rest.map(|file| (file.identity().0, *file)).collect();
    by_name.remove("");
    for (old, new) in &mut pairs {
        *new = new.or_else(|| by_name.remove(old.identity().0));
    }
    let stand_in = |(old, new): (&&'a InputFile, Option<&'a InputFile>)| {
        Some((
            old.path(),
            new.filter(|new| new.hash_kind() != old.hash_kind())?,
        ))
    };
    pairs.into_iter().filter_map(stand_in).collect()
}

/// Whether some input file may have changed unseen, since its hashes can't be compared.
pub fn has_uncompared(now: Side, before: Side) -> bool {
    now.task.files.iter().any(|(name, new)| {
        let old = before.task.files.get(name).filter(|old| *old != new);
        let old = old.and_then(|old| before.build.files(&old.set));
        let lists = old.and_then(|old| Some((now.build.files(&new.set)?, old)));
        lists.is_some_and(|(files, old_files)| !stand_ins(&files, &old_files).is_empty())
    })
}

/// Says how many files of both builds have hashes that can't be compared, if any do.
pub fn uncompared_note(now: &Fingerprints, before: &Fingerprints) -> Option<String> {
    let [now, before] = [now, before].map(|build| {
        let entries = build.file_sets.values().flat_map(|set| &set.entries);
        HashMap::from_iter(entries.filter_map(|entry| match entry {
            Entry::File(file) => Some((file.path(), file.hash_kind())),
            Entry::Folder(_) => None,
        }))
    });
    let differing =
        (now.iter()).filter(|(path, kind)| before.get(*path).is_some_and(|old| old != *kind));
    let paths = BTreeSet::from_iter(differing.map(|(path, _)| path));
    let more = match paths.len() {
        0 | 1 => String::new(),
        count => format!(" and {} more", count - 1),
    };
    Some(format!(
        "{}{more} may hold a credential and could not be compared; record both builds with one GPROF_FINGERPRINT_KEY",
        paths.first()?
    ))
}

/// As Gradle compares: a file is unchanged if the other side has its like, wherever that lies.
fn differences<'a>(files: &[&'a InputFile], old_files: &[&'a InputFile]) -> Vec<(Change, &'a str)> {
    let (new, old) = (unmatched(files, old_files), unmatched(old_files, files));
    let mut old_paths: HashSet<_> = old.iter().map(|file| file.path()).collect();
    let (modified, new): (Vec<&InputFile>, Vec<_>) = new
        .into_iter()
        .partition(|file| old_paths.remove(file.path()));
    let mut old_by_hash: HashMap<&str, Vec<&str>> = HashMap::default();
    for file in old.iter().filter(|file| old_paths.contains(file.path())) {
        old_by_hash.entry(&file.1).or_default().push(file.path());
    }
    let mut changes: Vec<_> =
        (modified.iter().map(|file| (Change::Modified, file.path()))).collect();
    for file in new {
        let same_bytes = old_by_hash.get_mut(&*file.1).filter(|_| !file.1.is_empty());
        let was = same_bytes.and_then(Vec::pop);
        changes.push((was.map_or(Change::Added, |_| Change::Path), file.path()));
    }
    changes.extend(
        old_by_hash
            .into_values()
            .flatten()
            .map(|path| (Change::Removed, path)),
    );
    changes
}

/// Files that are the same to the letter are paired first, so that the right one of two alike is left.
fn unmatched<'a>(files: &[&'a InputFile], others: &[&'a InputFile]) -> Vec<&'a InputFile> {
    let whole = |file: &&'a InputFile| (file.path(), file.identity());
    let (own, theirs): (HashSet<_>, HashSet<_>) = (
        files.iter().map(whole).collect(),
        others.iter().map(whole).collect(),
    );
    let mut spare: HashMap<_, usize> = HashMap::default();
    for other in others.iter().filter(|other| !own.contains(&whole(other))) {
        *spare.entry(other.identity()).or_default() += 1;
    }
    let mut take = |file: &'a InputFile| match spare.get_mut(&file.identity()) {
        Some(count @ 1..) => {
            *count -= 1;
            true
        }
        _ => false,
    };
    let left = files
        .iter()
        .filter(|file| !theirs.contains(&whole(file)) && !take(file));
    left.copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::fingerprint::FileSet;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn build(place: &str, normalization: &str, files: &[(&str, &str, usize)]) -> Fingerprints {
        let file = |&(path, hash, names): &(&str, &str, usize)| {
            Entry::File(InputFile(path.into(), hash.into(), names))
        };
        let (set, normalization) = (format!("{files:?}"), normalization.into());
        let entries = files.iter().map(file).collect();
        Fingerprints {
            file_sets: [(set.clone(), FileSet { entries })].into(),
            tasks: [(
                ":t".into(),
                TaskFingerprint {
                    files: [("in".into(), FileProperty { set, normalization })].into(),
                    ..Default::default()
                },
            )]
            .into(),
            places: [(".".into(), place.into()), ("~".into(), "home".into())].into(),
            ..Default::default()
        }
    }

    fn changes(now: &Fingerprints, before: &Fingerprints) -> Vec<String> {
        let [now, before] = [now, before].map(|build| Side::of(build, ":t").unwrap());
        let line = |one: InputChange| format!("{} {}", one.change, one.file.unwrap_or_default());
        inputs(now, before).into_iter().map(line).collect()
    }

    #[test]
    fn each_file_has_its_own_kind_of_change() {
        let before = [
            ("s/a", "1", 1),
            ("s/b", "2", 1),
            ("s/c", "3", 1),
            ("s/d", "4", 1),
        ];
        let now = [
            ("s/a", "9", 1),
            ("t/b", "2", 1),
            ("s/e", "3", 1),
            ("s/n/", "", 1),
            ("s/n/f", "5", 2),
        ];
        assert_eq!(
            changes(
                &build("x", "relative-path", &now),
                &build("y", "relative-path", &before)
            ),
            ["modified s/a", "removed s/d", "path s/e", "added s/n/f"]
        );
    }

    #[test]
    fn only_hashes_of_one_kind_are_compared() {
        let now = [
            ("a", "k-1", 1),
            ("b", "k-2", 1),
            ("c", "k-3", 1),
            ("d", "k-4", 1),
            ("x/e", "k-5", 1),
        ];
        let before = [
            ("a", "k-9", 1),
            ("b", "j-2", 1),
            ("c", "3", 1),
            ("d", "", 1),
            ("y/e", "5", 1),
        ];
        let at = |files| build("x", "classpath", files);
        assert_eq!(changes(&at(&now), &at(&before)), ["modified a"]);
        assert_eq!(changes(&at(&now[1..]), &at(&before[1..])), [""; 0]);
        let is_blind = |now, before| {
            let builds = [at(now), at(before)];
            let [now, before] = builds.each_ref().map(|build| {
                let task = build.tasks.values().next().unwrap();
                Side { build, task }
            });
            has_uncompared(now, before)
        };
        assert!(is_blind(&now, &before) && !is_blind(&now[..1], &before[..1]));
        let note = uncompared_note(&at(&now), &at(&before)).unwrap();
        assert!(note.starts_with("b and 2 more may hold"), "{note}");
    }

    #[test]
    fn order_matters_on_a_class_path_alone() {
        let (a, b) = (("a.jar", "1", 0), ("b.jar", "2", 0));
        for (normalization, expected) in [("classpath", &["order "][..]), ("name-only", &[])] {
            let [now, before] = [[a, b], [b, a]].map(|files| build("x", normalization, &files));
            assert_eq!(changes(&now, &before), expected);
        }
    }

    #[test]
    fn an_absolute_path_changes_with_the_place_that_it_is_in() {
        let files = [("schema", "1", 1), ("~/tool", "2", 2), ("/opt/x", "3", 3)];
        let at = |place| build(place, "absolute-path", &files);
        assert_eq!(changes(&at("x"), &at("y")), ["path schema"]);
        assert_eq!(changes(&at("x"), &at("x")), [""; 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn there_is_a_change_exactly_when_gradle_would_see_one(
            sides in prop::array::uniform2(prop::collection::btree_map("[ab]/[abc]", "[12]", 0..5)),
            names in 0..3usize,
        ) {
            let [now, before] = sides.each_ref().map(|side| {
                build("x", "any", &Vec::from_iter(side.iter().map(|(path, hash)| (&**path, &**hash, names))))
            });
            let seen = sides.map(|side| {
                let mut all = Vec::from_iter(side.into_iter().map(|(path, hash)| (path[[3, 2, 0][names]..].to_owned(), hash)));
                all.sort();
                all
            });
            prop_assert_eq!(changes(&now, &before).is_empty(), seen[0] == seen[1]);
        }
    }
}
