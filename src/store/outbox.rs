//! What one server has been sent from a folder, and what is waiting for it.
//!
//! A waiting build is kept as the bytes that will go, so retention can't take it from the server.

use super::retention::remove;
use super::{Folder, atomic};
use crate::platform::files;
use anyhow::{Context, Result, ensure};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use foldhash::HashSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;

const LARGEST_PARCEL: u64 = 256 << 20;

pub struct Outbox(PathBuf);

/// Names a build that is waiting.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Parcel {
    pub number: u32,
    pub id: String,
}

/// How the latest attempt failed.
#[derive(Serialize, Deserialize)]
pub struct Setback {
    pub message: String,
    /// The server asked to be left alone until then.
    pub until: Option<Timestamp>,
}

impl Folder {
    /// `server` names it without credentials. Only a hash of that is stored.
    pub fn outbox(&self, server: &str) -> Outbox {
        let key = hex::encode(&Sha256::digest(server)[..8]);
        Outbox(self.path().join(super::folder::OUTBOXES).join(key))
    }
}

impl Outbox {
    pub fn prepare(&self) -> Result<()> {
        fs::create_dir_all(&self.0).with_context(|| format!("can't write in {}", self.0.display()))
    }

    /// Whoever sends holds this. `None` if another process does, and this one is not to `wait`.
    pub fn lock(&self, wait: bool) -> Result<Option<File>> {
        let failed = || format!("can't lock {}", self.0.display());
        match wait {
            true => files::lock(&self.0).map(Some).with_context(failed),
            false => Ok(files::try_lock(&self.0)),
        }
    }

    /// The ids of the builds that the server took.
    pub fn sent(&self) -> Result<HashSet<String>> {
        let Some(path) = self.plain_file("sent")? else {
            return Ok(HashSet::default());
        };
        let bytes = fs::read(&path).with_context(|| format!("can't read {}", path.display()))?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(text.split_whitespace().map(str::to_owned).collect())
    }

    /// Notes that the server has these, and then deletes them.
    pub fn mark_sent(&self, parcels: &[Parcel]) -> Result<()> {
        let path = self.plain_file("sent")?.unwrap_or(self.0.join("sent"));
        // The break comes first, so that a line which a crash has cut spoils no other.
        let lines: String = parcels.iter().map(|one| format!("\n{}", one.id)).collect();
        let file = File::options().append(true).create(true).open(&path);
        (file.and_then(|mut file| file.write_all(lines.as_bytes())))
            .with_context(|| format!("can't write {}", path.display()))?;
        parcels.iter().try_for_each(|parcel| self.discard(parcel))
    }

    pub fn discard(&self, parcel: &Parcel) -> Result<()> {
        remove(&self.path(parcel, "waiting")).and(remove(&self.path(parcel, "refused")))
    }

    /// Oldest first.
    pub fn waiting(&self) -> Vec<Parcel> {
        self.parcels("waiting")
    }

    /// Those that the server called invalid. They go again only when the user names them.
    pub fn refused(&self) -> Vec<Parcel> {
        self.parcels("refused")
    }

    pub fn mark_refused(&self, parcel: &Parcel) -> Result<()> {
        self.rename(parcel, "waiting", "refused")
    }

    pub fn mark_waiting(&self, parcel: &Parcel) -> Result<()> {
        self.rename(parcel, "refused", "waiting")
    }

    pub fn put(&self, parcel: &Parcel, bytes: &[u8]) -> Result<()> {
        atomic::write_with(&self.path(parcel, "waiting"), |out| {
            let mut packed = GzEncoder::new(out, Compression::fast());
            packed.write_all(bytes)?;
            Ok(packed.try_finish()?)
        })
    }

    /// One that is waiting or refused.
    pub fn get(&self, parcel: &Parcel) -> Result<Vec<u8>> {
        let path = Some(self.path(parcel, "waiting")).filter(|path| path.is_file());
        let (path, mut bytes) = (path.unwrap_or(self.path(parcel, "refused")), Vec::new());
        File::open(&path)
            .and_then(|file| {
                GzDecoder::new(file)
                    .take(LARGEST_PARCEL)
                    .read_to_end(&mut bytes)
            })
            .with_context(|| format!("can't read {}", path.display()))?;
        Ok(bytes)
    }

    pub fn setback(&self) -> Option<Setback> {
        serde_json::from_slice(&fs::read(self.plain_file("setback").ok()??).ok()?).ok()
    }

    pub fn note_setback(&self, setback: Option<Setback>) -> Result<()> {
        let path = self.0.join("setback");
        match setback {
            Some(setback) => atomic::write(&path, serde_json::to_vec(&setback)?),
            None => remove(&path),
        }
    }

    fn parcels(&self, state: &str) -> Vec<Parcel> {
        let parcel = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let (number, id) = name
                .strip_suffix(state)?
                .strip_suffix('.')?
                .split_once('-')?;
            let (number, id) = (number.parse().ok()?, id.to_owned());
            let parcel = Parcel { number, id };
            let is_ours =
                entry.file_type().ok()?.is_file() && self.path(&parcel, state) == entry.path();
            is_ours.then_some(parcel)
        };
        let mut all: Vec<_> = files::entries(&self.0).filter_map(parcel).collect();
        all.sort();
        all
    }

    fn path(&self, Parcel { number, id }: &Parcel, state: &str) -> PathBuf {
        self.0.join(format!("{number}-{id}.{state}"))
    }

    fn rename(&self, parcel: &Parcel, from: &str, to: &str) -> Result<()> {
        let from = self.path(parcel, from);
        fs::rename(&from, self.path(parcel, to))
            .with_context(|| format!("can't rename {}", from.display()))
    }

    /// A clone may have planted a link or a pipe there.
    fn plain_file(&self, name: &str) -> Result<Option<PathBuf>> {
        let path = self.0.join(name);
        let Ok(found) = path.symlink_metadata() else {
            return Ok(None);
        };
        ensure!(
            found.is_file(),
            "{} is no plain file; delete it",
            path.display()
        );
        Ok(Some(path))
    }
}
