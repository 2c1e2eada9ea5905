//! Uploads the results that are in place, and the locked sources.

use std::fs;

use serde::Serialize;

use super::Offer;
use crate::files::disk::Disk;
use crate::files::pool;
use crate::run::cache::{Cache, Kind};
use crate::run::entry::Blob;
use crate::survey::board::Phase;
use crate::survey::lock;
use crate::survey::planner::Planner;
use crate::text::problem::{Problem, Result};

const AT_ONCE: usize = 8;
/// A larger source is data, and is not searched for secrets.
const LARGEST_SCANNED: u64 = 64 << 10;

#[derive(Default, Serialize)]
pub struct Pushed {
    pub results: Counts,
    pub sources: Counts,
    /// Jobs that have no fresh result to upload.
    pub stale: Vec<String>,
    /// Sources that hold a secret.
    pub withheld: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Counts {
    pub uploaded: usize,
    /// The cache had these already.
    pub present: usize,
    /// Results of a kind that is not shared, and sources that are not as they were locked.
    pub skipped: Vec<String>,
}

impl Counts {
    fn add(&mut self, name: &str, sent: Option<bool>) {
        match sent {
            Some(true) => self.uploaded += 1,
            Some(false) => self.present += 1,
            None => self.skipped.push(name.into()),
        }
    }
}

impl Planner<'_> {
    /// No build may be running. Here a cache that fails is a problem.
    pub fn push(&mut self, with_sources: bool) -> Result<Pushed> {
        self.project.needed_cache_place(self.request)?;
        let mut pushed = Pushed::default();
        let Some(cache) = self.sharing.cache.clone() else { return Ok(pushed) };
        let (cache, disk) = (&*cache, &*self.project.rules.disk);
        let checked = |sent: Option<bool>| cache.trouble().map_or(Ok(sent), Err);
        if with_sources {
            let name = lock::name(self.request);
            let mut locked = lock::Lock::read(&name)?.ok_or_else(|| {
                Problem::new(format!("there is no {name}")).advise("`datamake lock` writes it")
            })?;
            let withheld = locked.sources.extract_if(.., |source| self.holds_a_secret(source));
            pushed.withheld = withheld.map(|source| source.path).collect();
            let sent = pool::try_waiting(&locked.sources, AT_ONCE, |source| {
                checked(
                    if Blob::at(disk, &source.path)
                        .is_some_and(|now| now.digest == source.blob.digest)
                    {
                        cache.put_source(&source.path, source.blob)
                    } else {
                        cache.has(source.blob, Kind::Source).then_some(false)
                    },
                )
            })?;
            for (source, sent) in locked.sources.iter().zip(sent) {
                pushed.sources.add(&source.path, sent);
            }
        }
        self.survey()?;
        self.announce_vouched()?;
        let (fresh, stale) = self.targets();
        let sent = pool::try_waiting(&fresh, AT_ONCE, |job| {
            checked(self.offer(*job)?.and_then(|offer| offer.send(disk, cache)))
        })?;
        for (job, sent) in fresh.iter().zip(sent) {
            pushed.results.add(self.graph.name(*job), sent);
        }
        self.project.remember().map(|()| Pushed { stale, ..pushed })
    }

    /// Whether a source is a small file with the value of a secret that is set.
    fn holds_a_secret(&self, source: &lock::Source) -> bool {
        let has_value = |bytes: Vec<u8>| {
            let text = String::from_utf8_lossy(&bytes);
            self.project.masked(&text) != text
        };
        source.blob.size <= LARGEST_SCANNED
            && !self.project.secrets().is_empty()
            && fs::read(&source.path).is_ok_and(has_value)
    }

    /// After a survey: the targets' jobs that are fresh, and the names of the others.
    pub(crate) fn targets(&self) -> (Vec<crate::graph::node::NodeId>, Vec<String>) {
        let graph = &self.graph;
        let wanted = self.board.all(|phase| phase != Phase::Unwanted);
        let targets = wanted.filter(|node| graph.is_job(*node) && !graph.is_task(*node));
        let (fresh, stale): (Vec<_>, Vec<_>) =
            targets.partition(|job| self.board.phase(*job).is_done());
        (fresh, stale.into_iter().map(|job| graph.name(job).into()).collect())
    }
}

impl Offer {
    /// True if it had to be sent. A whole result in the cache gives way only to a newer one.
    fn send(&self, disk: &Disk, cache: &dyn Cache) -> Option<bool> {
        let is_there = cache.get(self.key).is_some_and(|there| {
            let is_same = there.outputs.iter().map(|output| output.digest).eq(self
                .made
                .outputs
                .iter()
                .map(|output| output.digest));
            let has = |blob: Blob| {
                there.inline.contains_key(&blob.digest) || cache.has(blob, Kind::Output)
            };
            (is_same || there.made_at >= self.made.made_at)
                && there.files().all(|(_, blob)| has(blob))
        });
        if is_there {
            Some(false)
        } else {
            cache.put(self.pack(disk)?, &self.own_files).then_some(true)
        }
    }
}
