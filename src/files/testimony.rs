//! What a witness saw, in a form that can be stored and checked again.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use rayon::prelude::{
    IndexedParallelIterator, IntoParallelRefIterator, IntoParallelRefMutIterator, ParallelIterator,
};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::disk::{Disk, Forgetful};
use super::listing;
use super::mark::{Checker, Mark};
use super::witness::Witness;

/// One thread checks a block of about this many bytes at a time.
const BLOCK: usize = 8 << 10;

/// Marks with their paths. In a block each is followed by its path and a NUL.
#[derive(Default, Serialize, Deserialize)]
pub struct Sightings(Vec<ByteBuf>);

/// A folder that was listed. A build moves the stamp of each folder that it writes in, so where
/// the mark does not hold, the names decide.
#[derive(Serialize, Deserialize)]
pub(super) struct Listed {
    pub folder: String,
    pub mark: Mark,
    pub names: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Testimony {
    pub(super) sightings: Sightings,
    pub(super) listings: Vec<Listed>,
    /// Whether a check has given a listing a newer mark.
    #[serde(skip)]
    pub is_renewed: bool,
}

fn entries(mut block: &[u8]) -> impl Iterator<Item = (Mark, &[u8])> {
    std::iter::from_fn(move || {
        let (mark, rest) = block.split_first_chunk()?;
        let (path, next) = rest.split_at(memchr::memchr(0, rest)?);
        block = &next[1..];
        Some((Mark(*mark), path))
    })
}

impl Sightings {
    pub(super) fn push(&mut self, mark: Mark, path: &[u8]) {
        if self.0.last().is_none_or(|block| block.len() > BLOCK) {
            self.0.push(ByteBuf::with_capacity(BLOCK + 256));
        }
        if let Some(block) = self.0.last_mut() {
            for piece in [&mark.0, path, &[0]] {
                block.extend_from_slice(piece);
            }
        }
    }

    pub(super) fn append(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }

    fn retain(&mut self, keeps: impl Fn(Mark, &[u8]) -> bool) {
        for block in std::mem::take(&mut self.0) {
            for (mark, path) in entries(&block).filter(|(mark, path)| keeps(*mark, path)) {
                self.push(mark, path);
            }
        }
    }

    fn iter(&self) -> impl Iterator<Item = (Mark, &[u8])> {
        self.0.iter().flat_map(|block| entries(block))
    }
}

impl Testimony {
    /// Whether it holds more than a few hundred paths.
    pub fn is_long(&self) -> bool {
        self.sightings.0.len() >= 4
    }

    /// Drops what only says that a file is there, for the files that have a mark elsewhere.
    pub fn spare(&mut self, is_marked: impl Fn(&str) -> bool) {
        self.sightings.retain(|mark, path| {
            !(mark.is_of_a_file() && str::from_utf8(path).is_ok_and(&is_marked))
        });
    }

    /// Adds the sightings of an earlier one. If the two disagree on a path, the sum never holds.
    pub fn join(&mut self, mut earlier: Self) {
        let own: HashSet<_> = self.sightings.iter().collect();
        earlier.sightings.retain(|mark, path| !own.contains(&(mark, path)));

        self.sightings.append(&mut earlier.sightings);
    }

    /// Whether all is still as it was seen. `witness` vouches for the newer marks of listings.
    pub fn holds(&mut self, witness: &Witness) -> bool {
        let block_holds = |block: &ByteBuf| {
            let mut checker = Checker::default();
            entries(block).all(|(mark, path)| checker.holds(path, mark))
        };
        let listings = self.listings.par_iter_mut().with_max_len(64);
        let renewed = listings
            .map(|listed| listed.check(witness, Duration::ZERO))
            .try_reduce(|| false, |a, b| Some(a | b));
        self.is_renewed = renewed == Some(true);
        renewed.is_some() && self.sightings.0.par_iter().all(block_holds)
    }
}

impl Listed {
    /// None if the folder has other names now; otherwise whether it has a newer mark.
    pub fn check(&mut self, witness: &Witness, patience: Duration) -> Option<bool> {
        if Checker::default().holds(self.folder.as_bytes(), self.mark) {
            return Some(false);
        }
        self.mark = witness.mark_folder(Path::new(&self.folder), patience);
        let listing = listing::read(&Disk::new(Arc::new(Forgetful), None), &self.folder).ok()?;
        (listing::hash(&listing) == self.names).then_some(!self.mark.is_unsure())
    }
}
