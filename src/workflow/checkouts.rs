//! How the tracked files of two checkouts of one commit differ.

use crate::capture::git::Git;
use crate::model::fingerprint::{CheckoutDifference, Entry, Fingerprints};
use crate::model::recorded::Recorded;
use md5::{Digest, Md5};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// Empty unless both builds are of the commit that is checked out in `root`, where `own` ran.
/// A file that was edited here is left out: that is an ordinary change.
pub fn differences(
    own: &Recorded,
    other: &Recorded,
    root: &Path,
) -> BTreeMap<String, CheckoutDifference> {
    let [ours, theirs] = [own, other].map(|build| &build.processes[0].details);
    let Some((now, before)) = own.fingerprints.as_ref().zip(other.fingerprints.as_ref()) else {
        return BTreeMap::new();
    };
    let git = Git::at(root);
    let is_elsewhere = ours.host != theirs.host || now.places.get(".") != before.places.get(".");
    let is_one_commit = || {
        ours.git_commit.is_some()
            && ours.git_commit == theirs.git_commit
            && ours.git_commit == git.head().map(|(commit, _)| commit)
    };
    if !is_elsewhere || !is_one_commit() {
        return BTreeMap::new();
    }
    let edited = git
        .run(&["diff", "--name-only", "--relative", "-z", "HEAD"])
        .unwrap_or_default();
    let (tracked, edited) = (git.tracked(), BTreeSet::from_iter(edited.split('\0')));
    let (now, before) = (hashes(now), hashes(before));
    let difference = |(path, own): (&&str, &BTreeSet<&str>)| {
        let other = before.get(path).filter(|other| *other != own)?;
        let bytes = fs::read(Some(root.join(path)).filter(|file| tracked.contains(file))?).ok()?;
        let is_in = |hashes: &BTreeSet<&str>, bytes: &[u8]| {
            let whole = gradle_hash(bytes);
            hashes.iter().any(|start| whole.starts_with(start))
        };
        let lf = Vec::from_iter(bytes.iter().copied().filter(|&byte| byte != b'\r'));
        let crlf = Vec::from_iter(lf.split(|&byte| byte == b'\n')).join(&b"\r\n"[..]);
        let how = match () {
            // It has changed since its build, or is the same there.
            _ if !is_in(own, &bytes) || is_in(other, &bytes) => return None,
            _ if is_in(other, &lf) => CheckoutDifference::CrlfHere,
            _ if is_in(other, &crlf) => CheckoutDifference::CrlfThere,
            _ if edited.contains(path) => return None,
            _ => CheckoutDifference::ChangedThere,
        };
        Some((path.to_string(), how))
    };
    now.iter().filter_map(difference).collect()
}

/// Tasks can normalise one file in several ways. Keyed hashes are left out.
fn hashes(build: &Fingerprints) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    for entry in build.file_sets.values().flat_map(|set| &set.entries) {
        if let Entry::File(file) = entry
            && file.hash_kind().is_none()
        {
            all.entry(file.path()).or_default().insert(&*file.1);
        }
    }
    all
}

/// As Gradle's `DefaultStreamHasher`, which begins with a hash of its own name.
fn gradle_hash(bytes: &[u8]) -> String {
    let mut signature = Md5::new();
    for text in [
        "SIGNATURE",
        "CLASS:org.gradle.internal.hash.DefaultStreamHasher",
    ] {
        signature.update((text.len() as u32).to_le_bytes());
        signature.update(text);
    }
    hex::encode(
        Md5::new()
            .chain_update(signature.finalize())
            .chain_update(bytes)
            .finalize(),
    )
}
