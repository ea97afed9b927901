//! `.fingerprints`: the parts of tasks' fingerprints, each named by its content and shared by all
//! builds.
//!
//! The parts that one build adds are one file, a pack. Its first line lists them as `ID:BYTES`, and
//! each further line has an id, a tab and a part. Format 1 had a loose file for each part.

use super::atomic;
use crate::platform::files;
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// A pack is written anew once more than this part of it is unused.
const UNUSED_PART: u64 = 10;
const ID_DIGITS: usize = 16;

pub type Id = u64;

pub fn id(text: &str) -> Option<Id> {
    let is_id = text.len() == ID_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    Id::from_str_radix(text, 16).ok().filter(|_| is_id)
}

/// Whoever changes it holds the lock of the folder of profiles.
pub struct Parts(pub PathBuf);

struct Pack {
    path: PathBuf,
    /// Its parts, each with the length of its line.
    listed: Vec<(Id, u64)>,
    /// The parts of one that is cut are stored again by the next build that has them.
    is_whole: bool,
    lines: BufReader<File>,
}

impl Parts {
    /// Those that are there.
    pub fn read(&self, mut ids: HashSet<Id>) -> BTreeMap<Id, Vec<u8>> {
        let (mut found, mut packs) = (BTreeMap::new(), self.packs());
        while !ids.is_empty()
            && let Some(pack) = packs.next()
        {
            if pack.listed.iter().any(|(id, _)| ids.contains(id)) {
                found.extend(pack.parts().filter(|(id, _)| ids.remove(id)));
            }
        }
        let loose = |id| Some((id, fs::read(self.0.join(format!("{id:016x}"))).ok()?));
        found.extend(ids.into_iter().filter_map(loose));
        found
    }

    /// Packs those that no pack has.
    pub fn add(&self, mut parts: BTreeMap<Id, Vec<u8>>) -> Result<()> {
        if !parts.is_empty() {
            let stored = self.packs().filter(|pack| pack.is_whole);
            (stored.flat_map(|pack| pack.listed)).for_each(|(id, _)| _ = parts.remove(&id));
        }
        if parts.is_empty() {
            return Ok(());
        }
        let ids = Vec::from_iter(parts.keys().flat_map(|id| id.to_be_bytes()));
        let name = hex::encode(&Sha256::digest(ids)[..8]) + ".pack";
        fs::create_dir_all(&self.0)?;
        write_pack(&self.0.join(name), &parts)?;
        self.remove_loose(|id| parts.contains_key(&id));
        Ok(())
    }

    /// What each part adds to the size of its file.
    pub fn sizes(&self) -> HashMap<Id, u64> {
        let with_length = |(id, path): (Id, PathBuf)| Some((id, path.metadata().ok()?.len()));
        let with_listing = |(id, bytes): (Id, u64)| (id, bytes + listing(id, bytes).len() as u64);
        let packed = self.packs().flat_map(|pack| pack.listed).map(with_listing);
        self.loose().filter_map(with_length).chain(packed).collect()
    }

    /// What can't be deleted now is tried again next time.
    pub fn retain(&self, used: &HashSet<Id>) {
        for pack in self.packs() {
            let all: u64 = pack.listed.iter().map(|(_, bytes)| bytes).sum();
            let unused = pack.listed.iter().filter(|(id, _)| !used.contains(id));
            let unused: u64 = unused.map(|(_, bytes)| bytes).sum();
            if unused == all || unused > all / UNUSED_PART {
                let path = pack.path.clone();
                let left = BTreeMap::from_iter(pack.parts().filter(|(id, _)| used.contains(id)));
                match left.is_empty() {
                    true => _ = fs::remove_file(path),
                    false => _ = write_pack(&path, &left),
                }
            }
        }
        self.remove_loose(|id| !used.contains(&id));
    }

    fn packs(&self) -> impl Iterator<Item = Pack> {
        (files::entries(&self.0).map(|entry| entry.path()))
            .filter(|path| path.extension().is_some_and(|end| end == "pack") && path.is_file())
            .filter_map(Pack::open)
    }

    fn loose(&self) -> impl Iterator<Item = (Id, PathBuf)> {
        let part = |entry: fs::DirEntry| Some((id(entry.file_name().to_str()?)?, entry.path()));
        files::entries(&self.0).filter_map(part)
    }

    fn remove_loose(&self, is_spare: impl Fn(Id) -> bool) {
        for (_, path) in self.loose().filter(|(id, _)| is_spare(*id)) {
            let _ = fs::remove_file(path);
        }
    }
}

impl Pack {
    fn open(path: PathBuf) -> Option<Self> {
        let (mut lines, mut first) = (BufReader::new(File::open(&path).ok()?), String::new());
        lines.read_line(&mut first).ok()?;
        let entry = |word: &str| {
            let (name, bytes) = word.split_once(':')?;
            Some((id(name)?, u64::from(bytes.parse::<u32>().ok()?)))
        };
        let listed = Vec::from_iter(first.split_ascii_whitespace().filter_map(entry));
        let length = first.len() as u64 + listed.iter().map(|(_, bytes)| bytes).sum::<u64>();
        Some(Self {
            is_whole: lines.get_ref().metadata().ok()?.len() == length,
            path,
            listed,
            lines,
        })
    }

    /// A last line that is cut is left out.
    fn parts(mut self) -> impl Iterator<Item = (Id, Vec<u8>)> {
        let next_line = move || {
            let mut line = Vec::new();
            self.lines.read_until(b'\n', &mut line).ok()?;
            (line.pop()? == b'\n').then_some(line)
        };
        std::iter::from_fn(next_line).filter_map(|line| part(&line))
    }
}

/// Reads a line of a pack, or of what the agent wrote.
pub fn part(line: &[u8]) -> Option<(Id, Vec<u8>)> {
    let (name, rest) = line.split_at_checked(ID_DIGITS)?;
    let json = rest.strip_prefix(b"\t")?;
    Some((id(str::from_utf8(name).ok()?)?, json.to_vec()))
}

fn listing(id: Id, bytes: u64) -> String {
    format!("{id:016x}:{bytes} ")
}

fn write_pack(path: &Path, parts: &BTreeMap<Id, Vec<u8>>) -> Result<()> {
    atomic::write_with(path, |out| {
        for (&id, json) in parts {
            out.write_all(listing(id, (ID_DIGITS + json.len() + 2) as u64).as_bytes())?;
        }
        for (id, json) in parts {
            write!(out, "\n{id:016x}\t")?;
            out.write_all(json)?;
        }
        Ok(writeln!(out)?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ops::Range;

    fn made_up(ids: Range<Id>) -> BTreeMap<Id, Vec<u8>> {
        ids.map(|id| (id, format!("{{\"n\":{id}}}").into()))
            .collect()
    }

    fn lengths(parts: &Parts) -> Vec<u64> {
        Vec::from_iter(files::entries(&parts.0).map(|one| one.metadata().unwrap().len()))
    }

    #[test]
    fn each_part_is_stored_once_and_goes_when_it_is_unused() {
        let folder = tempfile::tempdir().unwrap();
        let parts = Parts(folder.path().into());
        for (id, json) in made_up(0..4) {
            fs::write(parts.0.join(format!("{id:016x}")), json).unwrap();
        }
        assert_eq!(parts.sizes().values().sum::<u64>(), 4 * 7);
        for ids in [2..500, 400..600, 2..600] {
            parts.add(made_up(ids)).unwrap();
        }
        assert_eq!(parts.read((0..700).collect()), made_up(0..600));
        assert_eq!(lengths(&parts).len(), 4);

        parts.retain(&(1..100).collect());
        assert_eq!(parts.read((0..700).collect()), made_up(1..100));
        parts.retain(&(2..100).collect());
        assert_eq!(lengths(&parts), [parts.sizes().values().sum::<u64>() + 1]);
    }

    #[test]
    fn a_pack_that_is_cut_anywhere_gives_only_whole_parts_and_is_mended() {
        let folder = tempfile::tempdir().unwrap();
        let (parts, all) = (Parts(folder.path().into()), made_up(0..3));
        parts.add(all.clone()).unwrap();
        let path = parts.packs().next().unwrap().path;
        let whole = fs::read(&path).unwrap();
        for cut in 0..whole.len() {
            fs::write(&path, &whole[..cut]).unwrap();
            let left = parts.read((0..3).collect());
            assert!(left.len() < 3 && left.iter().all(|(id, json)| all[id] == *json));
            parts.add(all.clone()).unwrap();
            assert_eq!(parts.read((0..3).collect()), all);
        }
    }
}
