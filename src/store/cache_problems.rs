//! How many problems the configuration cache last had with each list of tasks, so that a build
//! without that cache is not simply told to turn it on.

use super::{Folder, atomic};
use anyhow::Result;
use std::collections::BTreeMap;
use std::fs;

const FILE: &str = ".cache-problems";

impl Folder {
    fn cache_problems(&self) -> BTreeMap<String, u32> {
        let bytes = fs::read(self.path().join(FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn known_cache_problems(&self, tasks: &[String]) -> Option<u32> {
        self.cache_problems().remove(&tasks.join(" "))
    }

    /// `count` is of a build that tried to store an entry.
    pub fn note_cache_problems(&self, tasks: &[String], count: u32) -> Result<()> {
        let mut known = self.cache_problems();
        let before = match count {
            0 => known.remove(&tasks.join(" ")),
            _ => known.insert(tasks.join(" "), count),
        };
        if before.unwrap_or(0) == count {
            return Ok(());
        }
        atomic::write(&self.path().join(FILE), serde_json::to_vec(&known)?)
    }
}
