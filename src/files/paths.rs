//! Strings packed end to end, and paths interned among them.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

/// Many short strings in one allocation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Strings {
    text: String,
    ends: Vec<u32>,
}

impl Strings {
    pub fn push(&mut self, item: &str) {
        self.text.push_str(item);
        self.ends.push(self.text.len() as u32);
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start as usize..self.ends[index] as usize]
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }
}

/// A path's number, from 0 in order of first sight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId(pub u32);

impl FileId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub struct Paths {
    strings: Strings,
    /// Each entry keeps half of its hash, so that growing reads no path.
    index: HashTable<(u32, FileId)>,
}

/// FNV-1a: a quick hash that is the same in every version, for what is stored or shared.
pub fn stable_hash(path: &str) -> u64 {
    path.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

fn hash(path: &str) -> u32 {
    FixedState::default().hash_one(path) as u32
}

fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// What finds paths among some strings.
pub struct Index(HashTable<(u32, FileId)>);

impl Index {
    /// The strings must differ from each other.
    pub fn of(strings: &Strings) -> Self {
        let mut index = HashTable::with_capacity(strings.len());
        for (id, hash) in (0..).zip(strings.iter().map(hash)) {
            index.insert_unique(widen(hash), (hash, FileId(id)), |(hash, _)| widen(*hash));
        }
        Self(index)
    }
}

impl Paths {
    pub fn indexed(strings: Strings, Index(index): Index) -> Self {
        Self { strings, index }
    }

    pub fn strings(&self) -> &Strings {
        &self.strings
    }

    pub fn intern(&mut self, path: &str) -> FileId {
        let hash = hash(path);
        let Self { strings, index } = self;
        let same = |(other, id): &(u32, FileId)| *other == hash && strings.get(id.index()) == path;
        let entry = index.entry(widen(hash), same, |(hash, _)| widen(*hash));
        let add = || {
            strings.push(path);
            (hash, FileId(strings.len() as u32 - 1))
        };
        entry.or_insert_with(add).get().1
    }

    pub fn find(&self, path: &str) -> Option<FileId> {
        let hash = hash(path);
        let found =
            self.index.find(widen(hash), |(other, id)| *other == hash && self.get(*id) == path);
        found.map(|(_, id)| *id)
    }

    pub fn get(&self, id: FileId) -> &str {
        self.strings.get(id.index())
    }

    pub fn len(&self) -> usize {
        self.strings.len()
    }

    pub fn is_empty(&self) -> bool {
        self.strings.is_empty()
    }
}
