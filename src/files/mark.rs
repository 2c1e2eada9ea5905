//! What a `stat` gave, in eight bytes, and the check that it still does.

use std::hash::BuildHasher;
use std::os::fd::{AsFd, OwnedFd};

use foldhash::quality::FixedState;
use rayon::prelude::{IntoParallelIterator, ParallelIterator};
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use serde::{Deserialize, Serialize};

use super::pool;
use super::stamp::{Stamp, Status};

/// One byte that says how the path was looked at, and a hash of the answer. The hash is equal
/// only within one build of datamake. The default says nothing of its path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mark(pub [u8; 8]);

/// One thread checks so many marks at a time.
pub const BATCH: usize = 128;

const TAKEN: u8 = 1;
const FOLLOWED: u8 = 2;
const KIND_ONLY: u8 = 4;
const UNSURE: u8 = 8;

impl Mark {
    /// Holds while a path has this stamp, or while nothing is there.
    pub fn of(stamp: Option<Stamp>, follow: bool) -> Self {
        Self::new(0, follow).with(stamp)
    }

    /// Holds while a path is the same kind of thing, whatever its content.
    pub fn of_kind(stamp: Option<Stamp>, follow: bool) -> Self {
        Self::new(KIND_ONLY, follow).with(stamp)
    }

    /// Never holds. It is for a file that could change and keep its stamp.
    pub fn unsure(follow: bool) -> Self {
        Self::new(UNSURE, follow)
    }

    pub fn is_taken(self) -> bool {
        self.has(TAKEN)
    }

    pub fn is_unsure(self) -> bool {
        self.has(UNSURE)
    }

    /// Whether it says only that a regular file is there.
    pub fn is_of_a_file(self) -> bool {
        let file = Stamp { mode: 0o100_000, ..Stamp::default() };
        self.has(KIND_ONLY) && self == self.with(Some(file))
    }

    fn new(how: u8, follow: bool) -> Self {
        Self([TAKEN | how | if follow { FOLLOWED } else { 0 }, 0, 0, 0, 0, 0, 0, 0])
    }

    fn has(self, bit: u8) -> bool {
        self.0[0] & bit != 0
    }

    fn with(self, stamp: Option<Stamp>) -> Self {
        let answer = match stamp {
            None => 0,
            Some(stamp) if self.has(KIND_ONLY) => u64::from(stamp.kind().as_raw_mode()),
            Some(stamp) => FixedState::default().hash_one(stamp.to_bytes()),
        };
        Self((answer << 8 | u64::from(self.0[0])).to_le_bytes())
    }
}

/// Checks marks one after another. Looking a name up in an open folder spares the walk to it.
#[derive(Default)]
pub struct Checker<'a> {
    last: &'a [u8],
    open: Option<OwnedFd>,
}

impl<'a> Checker<'a> {
    pub fn holds(&mut self, path: &'a [u8], mark: Mark) -> bool {
        if !mark.is_taken() || mark.is_unsure() {
            return false;
        }
        let (folder, name) = path.split_at(memchr::memrchr(b'/', path).map_or(0, |at| at + 1));
        if folder != self.last {
            (self.last, self.open) = (folder, None);
        } else if self.open.is_none() && !folder.is_empty() {
            let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
            self.open = rustix::fs::open(folder, flags, Mode::empty()).ok();
        }
        let (within, name) = self.open.as_ref().map_or((CWD, path), |open| (open.as_fd(), name));
        let flags = if mark.has(FOLLOWED) { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW };
        Status::found(rustix::fs::statat(within, name, flags))
            .is_ok_and(|status| mark.with(status.map(|status| status.stamp)) == mark)
    }
}

/// Which of so many paths have no mark that holds.
pub fn failing<'a>(count: usize, marked: impl Fn(usize) -> (&'a str, Mark) + Sync) -> Vec<usize> {
    let batch = |number: usize| {
        let mut checker = Checker::default();
        let fails = |at: &usize| {
            let (path, mark) = marked(*at);
            !checker.holds(path.as_bytes(), mark)
        };
        (number * BATCH..count.min((number + 1) * BATCH)).filter(fails).collect::<Vec<_>>()
    };
    if count <= BATCH {
        return batch(0);
    }
    pool::compute(|| (0..count.div_ceil(BATCH)).into_par_iter().flat_map_iter(batch).collect())
}
