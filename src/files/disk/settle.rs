//! Keeps the digests that this process has taken, and settles them for the next build.

use std::path::Path;
use std::time::Duration;

use rayon::slice::ParallelSliceMut;
use rustix::fs::FileType;

use super::{Disk, Known, Seen};
use crate::files::pool::{self, lock};
use crate::files::stamp::Status;

impl Disk {
    /// Notes that datamake itself renamed what it had looked at, which calls for no rehash.
    pub fn renamed(&self, name: &str, seen: &Seen) {
        if seen.stamp.kind() != FileType::RegularFile {
            return;
        }
        let now = seen
            .settled
            .then(|| Status::of(name, false).ok()?)
            .flatten()
            .map(|status| status.stamp);
        let known = now
            .filter(|now| now.same_content(&seen.stamp))
            .map(|stamp| Seen { stamp, ..*seen }.known());
        lock(&self.learned).insert(name.into(), known);
    }

    /// Hashes again what had not settled, so that the next build reads none of it.
    pub fn settle(&self) {
        let names: Vec<_> = lock(&self.learned)
            .iter()
            .filter(|(_, known)| known.is_none())
            .map(|(name, _)| name.clone())
            .collect();
        let statuses = pool::map(&names, |name| Status::of(&**name, true).ok().flatten());
        if let Some(newest) = statuses.iter().flatten().max_by_key(|status| status.stamp.ctime) {
            self.clock.wait(newest, Duration::from_millis(12));
        }
        let ripe = |status: &Status| {
            status.stamp.kind() == FileType::RegularFile && self.clock.settled(status)
        };
        let ripe: Vec<_> =
            names.iter().zip(statuses).filter_map(|(n, s)| Some((n, s.filter(ripe)?))).collect();
        // A file that cannot be read now is the next build's to report.
        pool::map(&ripe, |(name, status)| {
            self.file(Path::new(&***name), name, status.stamp).is_ok()
        });
    }

    /// Whether every file that this process has hashed can be recalled without a read.
    pub fn is_settled(&self) -> bool {
        lock(&self.learned).values().all(Option::is_some)
    }

    /// Takes over what another host has learned. Each digest holds only while its stamp does.
    pub fn learn(&self, learned: impl Iterator<Item = (Box<str>, Known)>) {
        lock(&self.learned).extend(learned.map(|(name, known)| (name, Some(known))));
    }

    /// How many files it has hashed and not handed over.
    pub fn learned(&self) -> usize {
        lock(&self.learned).len()
    }

    /// Hands over the digests that are worth remembering, sorted by path.
    pub fn take_learned(&self) -> Vec<(Box<str>, Known)> {
        let mut learned = lock(&self.learned);
        let taken = learned.extract_if(|_, known| known.is_some());
        let mut settled: Vec<_> = taken.filter_map(|(name, known)| Some((name, known?))).collect();
        learned.shrink_to_fit();
        drop(learned);
        settled.par_sort_unstable_by(|a, b| a.0.cmp(&b.0));
        settled
    }
}
