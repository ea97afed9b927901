//! What the agent's `Secrets` needs so that no stored hash confirms a guess of a private file.

use super::git::Git;
use super::runtime;
use crate::config;
use crate::platform::files;
use crate::store::atomic;
use anyhow::Result;
use sha2::{Digest, Sha256};
use std::fs;
use std::io::{Read, Write};
use std::path::Path;

const VARIABLE: &str = "GPROF_FINGERPRINT_KEY";

/// The user's own, unless a team has given its machines one. It never lies beside the recordings.
pub fn key() -> Result<String> {
    let lasting = || stored_key(&config::data_folder()?).ok();
    // CI servers set the variable to nothing where they withhold a secret.
    let given = std::env::var(VARIABLE).ok();
    let key = match given.filter(|key| !key.trim().is_empty()).or_else(lasting) {
        Some(key) => key,
        None => stored_key(&runtime::folder()?)?,
    };
    Ok(hex::encode(Sha256::digest(key.trim())))
}

fn stored_key(folder: &Path) -> Result<String> {
    let path = folder.join("fingerprint-key");
    // Reading is enough nearly always, and also works where the folder is read-only.
    let mut key = fs::read_to_string(&path).unwrap_or_default();
    if key.trim().is_empty() {
        fs::create_dir_all(folder)?;
        let mut options = files::private_file();
        let mut file = options.read(true).append(true).create(true).open(path)?;
        // Two first builds must agree.
        file.lock()?;
        key.clear();
        file.read_to_string(&mut key)?;
        if key.trim().is_empty() {
            let mut random = [0; 32];
            getrandom::fill(&mut random).map_err(anyhow::Error::msg)?;
            key = hex::encode(random);
            file.write_all(key.as_bytes())?;
        }
    }
    Ok(key)
}

/// Lists the files that git tracks, from the project's root. Without git there are none.
pub fn write_tracked(root: &Path, list: &Path) -> Result<()> {
    atomic::write(list, Git::at(root).in_a_hurry().tracked_names().join("\n"))
}
