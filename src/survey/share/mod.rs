//! Which results go to the shared cache, and which may come from it.

mod foresee;
pub mod push;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::judge::{Cause, Refresh, Stale};
use super::planner::Planner;
use super::project::Project;
use super::request::Request;
use crate::files::digest::Digest;
use crate::files::disk::Disk;
use crate::graph::TASK;
use crate::graph::node::{Edge, NodeId, Output};
use crate::plan::reason::Reason;
use crate::run::cache::{Cache, Query, Wanted};
use crate::run::entry::{Entry, Key};
use crate::state;
use crate::state::record::Made;
use crate::text::problem::{Problem, Result};

/// Look-ups and downloads that go on at once. They mostly wait, for the network or a file server.
pub(crate) const AT_ONCE: usize = 32;

pub(crate) const VARIABLE: &str = "DATAMAKE_CACHE";

/// What a plan has to do with the shared cache.
#[derive(Default)]
pub(crate) struct Sharing {
    pub cache: Option<Arc<dyn Cache>>,
    /// Their `temp` outputs must stay for now.
    pub uploading: HashSet<NodeId>,
    /// The jobs that a build would restore from it, and why they are stale.
    pub foreseen: HashMap<NodeId, Vec<Reason>>,
}

/// A job's current result, on its way to the cache.
pub(crate) struct Offer {
    key: Key,
    made: Made,
    pub own_files: Vec<String>,
}

impl Offer {
    pub(crate) fn pack(&self, disk: &Disk) -> Option<Entry> {
        Entry::pack(disk, self.key, &self.made)
    }
}

impl Project {
    /// The command line's, or else the environment's, or else the Datafile's. Empty text is none.
    pub fn cache_place(&self, request: &Request) -> Option<String> {
        let inherited = || std::env::var(VARIABLE).ok().filter(|place| !place.is_empty());
        let place =
            request.cache.clone().or_else(inherited).or_else(|| self.rules.file.cache.clone());
        place.filter(|place| !place.is_empty())
    }

    /// The same, for a command that cannot do without one.
    pub fn needed_cache_place(&self, request: &Request) -> Result<String> {
        self.cache_place(request).ok_or_else(|| {
            Problem::new("this project has no shared cache").advise(
                "name one with `cache` in the Datafile, with `--cache` or in DATAMAKE_CACHE",
            )
        })
    }

    pub(crate) fn cache(&self, request: &Request) -> Result<Option<Arc<dyn Cache>>> {
        self.cache_place(request)
            .zip(self.edges.cache)
            .map(|(place, open)| open(&place))
            .transpose()
    }

    /// What the cache knows this checkout's current results by.
    pub fn current_keys(&self) -> Result<HashSet<Key>> {
        let mut keys = HashSet::default();
        for job in self.state.jobs_with_results()? {
            let good = self.state.head(&job)?.good;
            keys.extend(
                good.map(|good| Key { fingerprint: good.fingerprint, implied: good.implied }),
            );
        }
        Ok(keys)
    }
}

impl Planner<'_> {
    /// Whether another checkout could have the same fingerprint. A needed task with no probe puts
    /// its own last run into it.
    fn is_portable(&self, job: NodeId) -> Result<bool> {
        let graph = &self.graph;
        let (mut open, mut seen) = (vec![job], HashSet::default());
        while let Some(node) = open.pop() {
            let edges =
                graph.edges(node).iter().filter(|edge| node != job || edge.input == Edge::NEEDS);
            let tasks = edges
                .flat_map(|edge| graph.members(edge.link))
                .filter(|file| graph.paths.get(*file).starts_with(TASK));
            for task in tasks.filter_map(|file| graph.known_origin(file).maker()) {
                let scope = graph.scope(task);
                if scope.variant()?.script.is_none() {
                    if seen.insert(task) {
                        open.push(task);
                    }
                } else if scope.all(&scope.rule.probes)?.is_empty() {
                    return Ok(false);
                }
            }
        }
        Ok(!graph.is_task(job))
    }

    /// What to ask the cache for a stale job, if a result from there may stand in for a run.
    pub(crate) fn query(&self, job: NodeId, stale: &Stale) -> Result<Option<Query>> {
        use Reason::{OutputEdited, OutputMissing, TempNeeded, TooOld};
        let may_come = matches!(
            stale.cause,
            Cause::Differs
                | Cause::Rerun(
                    OutputMissing { .. } | OutputEdited { .. } | TempNeeded { .. } | TooOld { .. }
                )
        );
        let Some(refresh) = self.may_restore(job)?.filter(|_| may_come) else { return Ok(None) };
        let wanted = |output: &Output| Wanted {
            path: self.graph.paths.get(output.file).into(),
            folder: output.folder,
            temp: output.temp,
            spare: output.temp && !self.is_needed(job, output),
        };
        Ok(self.is_portable(job)?.then(|| Query {
            key: Key { fingerprint: stale.fingerprint, implied: stale.implied.digest },
            implied: stale.implied.digests.clone(),
            scripts: stale.implied.scripts.clone(),
            outputs: self.graph.outputs(job).iter().map(wanted).collect(),
            made_after: match refresh {
                Refresh::After(most) => {
                    state::now().saturating_sub(most.as_millis().try_into().unwrap_or(i64::MAX))
                }
                _ => i64::MIN,
            },
        }))
    }

    /// A job's current result, unless no other checkout could use it.
    pub(crate) fn portable_result(&self, job: NodeId) -> Result<Option<(Key, Made)>> {
        let state = &self.project.state;
        let good = state.head(self.graph.key(job))?.good.filter(|good| !good.spoiled);
        let Some(good) = good else { return Ok(None) };
        let is_steady =
            |made: &Made| made.implied.iter().all(|(_, digest)| *digest != Digest::NONE);
        let made = state.result(good.result)?.map(|kept| kept.made).filter(is_steady);
        let is_portable = self.is_portable(job)?
            && !matches!(self.refresh(self.graph.scope(job))?, Refresh::Always);
        let key = Key { fingerprint: good.fingerprint, implied: good.implied };
        Ok(made.filter(|_| is_portable).map(|made| (key, made)))
    }

    pub(crate) fn offer(&self, job: NodeId) -> Result<Option<Offer>> {
        match self.portable_result(job)? {
            Some((key, made)) if !made.adopted && self.has_plain_outputs(job) => {
                Ok(Some(Offer { key, made, own_files: self.own_files(job)? }))
            }
            _ => Ok(None),
        }
    }
}
