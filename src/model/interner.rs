//! Tables that hold each value once.

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::hash::{BuildHasher, Hash};

/// Values numbered from 0 in order of first appearance.
#[derive(Clone)]
pub(super) struct Interner<T> {
    pub values: Vec<T>,
    ids: HashTable<u32>,
    hasher: RandomState,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            ids: HashTable::new(),
            hasher: RandomState::default(),
        }
    }
}

impl<T: Hash + Eq> Interner<T> {
    pub fn intern(&mut self, value: T) -> u32 {
        let hash = self.hasher.hash_one(&value);
        if let Some(&id) = self.ids.find(hash, |&id| self.values[id as usize] == value) {
            return id;
        }
        let id = self.values.len() as u32;
        self.values.push(value);
        let rehash = |&id: &u32| self.hasher.hash_one(&self.values[id as usize]);
        self.ids.insert_unique(hash, id, rehash);
        id
    }
}

/// Strings end to end in one buffer, numbered from 0, which is the empty one.
#[derive(Clone)]
pub struct Names {
    text: String,
    /// Name `n` is `text[bounds[n]..bounds[n + 1]]`.
    bounds: Vec<usize>,
    /// Each id beside its hash, so that growing the table reads no text.
    ids: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Default for Names {
    fn default() -> Self {
        Self {
            text: String::new(),
            bounds: vec![0, 0],
            ids: HashTable::new(),
            hasher: RandomState::default(),
        }
    }
}

impl Names {
    pub fn intern(&mut self, name: &str) -> u32 {
        let hash = self.hasher.hash_one(name) as u32;
        if let Some(id) = self.find_hashed(name, hash) {
            return id;
        }
        let id = self.count();
        self.text.push_str(name);
        self.bounds.push(self.text.len());
        self.ids
            .insert_unique(widen(hash), (id, hash), |entry| widen(entry.1));
        id
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.find_hashed(name, self.hasher.hash_one(name) as u32)
    }

    #[inline]
    fn find_hashed(&self, name: &str, hash: u32) -> Option<u32> {
        if name.is_empty() {
            return Some(0);
        }
        let same = |&(id, other): &(u32, u32)| other == hash && self.get(id) == name;
        self.ids.find(widen(hash), same).map(|&(id, _)| id)
    }

    #[inline]
    pub fn get(&self, id: u32) -> &str {
        &self.text[self.bounds[id as usize]..self.bounds[id as usize + 1]]
    }

    pub fn count(&self) -> u32 {
        self.bounds.len() as u32 - 1
    }
}

fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
