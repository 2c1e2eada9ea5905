//! Runs the shared cache's downloads and uploads beside the jobs.

use foldhash::HashSet;
use rayon::ThreadPool;

use super::dispatch::started;
use super::driver::{Driver, Flight, Post};
use crate::files::pool;
use crate::graph::node::NodeId;
use crate::run::action::Work;
use crate::state::record::Made;
use crate::survey::event::{Event, Shelf};
use crate::survey::judge::Stale;
use crate::survey::share::AT_ONCE;
use crate::text::problem::Result;

/// Each holds a few parts of a large file in memory.
const UPLOADS: usize = 8;

/// Uploads have threads of their own, so that no look-up waits behind them.
#[derive(Default)]
pub(super) struct Transfers {
    downloads: Option<ThreadPool>,
    uploads: Option<ThreadPool>,
    /// Jobs that the cache could not serve, or is being asked for.
    asked: HashSet<NodeId>,
}

impl Driver<'_, '_> {
    pub(super) fn may_ask_cache(&self, job: NodeId) -> bool {
        self.planner.sharing.cache.is_some() && !self.transfers.asked.contains(&job)
    }

    /// Starts to restore a job from the cache. False if it has to run.
    pub(super) fn ask_cache(&mut self, job: NodeId, stale: Box<Stale>) -> Result<bool> {
        let planner = &self.planner;
        let Some(cache) =
            planner.sharing.cache.clone().filter(|_| self.transfers.asked.insert(job))
        else {
            return Ok(false);
        };
        // A recipe that cannot be filled in is the run's to report.
        let (Some(query), Ok(command)) = (planner.query(job, &stale)?, planner.usual_command(job))
        else {
            return Ok(false);
        };
        self.seq += 1;
        let mut work = Box::new(Work::new(planner.bare_action(job, &stale.head, self.seq)?));
        let made = Made {
            facts: planner.facts(job, &stale)?,
            implied: query.implied.clone(),
            command,
            ..Made::default()
        };
        let reasons = planner.reasons(job, &stale)?;
        let flight = Flight::new(stale, made, reasons.first());
        let (runner, post, shown) =
            (self.runner.clone(), self.post.clone(), flight.last_line.clone());
        let threads = if planner.late > 0 { AT_ONCE } else { AT_ONCE.min(self.progress.total) };
        started(&mut self.transfers.downloads, threads)?.spawn(move || {
            runner.download(&mut work, &*cache, &query, &|line| *pool::lock(&shown) = line);
            let _ = post.send(Post::Work(job, work));
        });
        self.take_off(job, Flight { restoring: Some(Shelf::Cache), ..flight });
        Ok(true)
    }

    /// Completes the result of a job that has come from the cache.
    pub(super) fn take_hit(&mut self, job: NodeId, made: &mut Made, work: &mut Work) -> Result<()> {
        let Some(hit) = work.hit.take() else { return Ok(()) };
        (made.made_at, made.millis) = (hit.entry.made_at, hit.entry.millis);
        made.members = std::mem::take(&mut work.members);
        // A `temp` output that was left out may yet be needed.
        self.transfers.asked.remove(&job);
        self.planner.learn_own(job, &hit.own_files)
    }

    /// Starts to upload the result of a job that has run.
    pub(super) fn upload(&mut self, job: NodeId) -> Result<()> {
        let cache = self.planner.sharing.cache.clone();
        let Some(cache) = cache
            .filter(|cache| !self.planner.request.cache_read_only && cache.trouble().is_none())
        else {
            return Ok(());
        };
        let Some(offer) = self.planner.offer(job)? else { return Ok(()) };
        let (disk, post) = (self.runner.disk.clone(), self.post.clone());
        started(&mut self.transfers.uploads, UPLOADS)?.spawn(move || {
            let entry = cache.trouble().is_none().then(|| offer.pack(&disk)).flatten();
            entry.map(|entry| cache.put(entry, &offer.own_files));
            let _ = post.send(Post::Uploaded(job));
        });
        self.planner.sharing.uploading.insert(job);
        self.progress.uploads += 1;
        Ok(())
    }

    pub(super) fn uploaded(&mut self, job: NodeId) -> Result<()> {
        self.progress.uploads -= 1;
        self.planner.sharing.uploading.remove(&job);
        if self.planner.late == 0 { self.planner.delete_temps_of(job) } else { Ok(()) }
    }

    pub(super) fn tell_of_cache(&mut self) -> Result<()> {
        let notices = self.planner.sharing.cache.as_ref().map(|cache| cache.take_notices());
        notices.into_iter().flatten().try_for_each(|text| self.emit(Event::Notice { text }))
    }
}
