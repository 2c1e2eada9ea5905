//! Lets the lock file show a job fresh where this checkout's own state cannot.

use std::sync::{Mutex, OnceLock};

use foldhash::HashMap;

use super::{Lock, Target};
use crate::files::digest::Digest;
use crate::files::disk::{Role, Seen};
use crate::files::pool::lock;
use crate::graph::leftover::{LockedAs, Roles};
use crate::graph::node::NodeId;
use crate::plan::fingerprint;
use crate::plan::reason::Reason;
use crate::run::action::{Found, Previous};
use crate::state::{self, record::Digests, record::Good, record::Made};
use crate::survey::judge::{Cause, Stale, Verdict};
use crate::survey::planner::Planner;
use crate::survey::record::Record;
use crate::text::path;
use crate::text::problem::Result;

#[derive(Default)]
pub(crate) struct Vouching {
    /// Read when the first job needs it, so a no-op never does.
    pub(super) lock: OnceLock<Result<Option<Lock>>>,
    /// The jobs that it has shown fresh, and that the state does not know of yet.
    vouched: Mutex<HashMap<NodeId, (Box<Stale>, Target)>>,
}

/// The implied inputs without those that the lock knows to be the rule's own files.
fn inputs(stale: &Stale, target: &Target) -> Digests {
    stale.implied.digests.iter().filter(|(file, _)| !target.own.contains(file)).cloned().collect()
}

fn listed(digests: &super::Digests) -> Digests {
    digests.iter().map(|(file, digest)| (file.clone(), *digest)).collect()
}

impl Planner<'_> {
    /// The verdict on a job that is stale by the state.
    pub(crate) fn unless_locked(&self, job: NodeId, stale: Box<Stale>) -> Result<Verdict> {
        let locked = self.vouching.lock.get_or_init(|| {
            let name = super::name(self.request);
            self.project.rules.disk.will_read(name.as_ref());
            Lock::read(&name)
        });
        let Some(locked) = locked.as_ref().map_err(Clone::clone)? else {
            return Ok(Verdict::Stale(stale));
        };
        let must_run = matches!(
            stale.cause,
            Cause::Probe(_) | Cause::Rerun(Reason::LastAttemptFailed | Reason::Unknown { .. })
        ) || stale.head.good.is_none()
            && stale.head.failed == Some(stale.fingerprint);
        for target in locked.results_of(self.graph.key(job)).filter(|_| !must_run) {
            let Some(good) = self.as_good(job, &stale, target) else { continue };
            if let Ok(finished) = self.weigh(job, &good, stale.fingerprint, &stale.implied)?
// Only its content shows that state has had the update that the lock file tells of.
&& self.updated(job)?.iter().all(|(file, digest)| target.outputs.get(file) == Some(digest))
            {
                lock(&self.vouching.vouched).insert(job, (stale, target.clone()));
                return Ok(Verdict::Fresh(finished));
            }
        }
        Ok(Verdict::Stale(stale))
    }

    /// A job's `update` outputs as they are now.
    pub(super) fn updated(&self, job: NodeId) -> Result<Digests> {
        let (declared, mut found) = (&self.graph.scope(job).rule.outputs, Digests::new());
        for output in self.graph.outputs(job) {
            if declared.get(output.index as usize).is_some_and(|declared| declared.node.update) {
                let file = self.graph.paths.get(output.file);
                let seen = self.project.rules.disk.look(file, Role::Output)?;
                found.extend(seen.map(|seen| (file.to_owned(), seen.digest)));
            }
        }
        Ok(found)
    }

    /// The lock file's results for a job that was found stale.
    fn locked_results(&self, job: NodeId) -> impl Iterator<Item = &Target> {
        let locked = self.vouching.lock.get().and_then(|locked| locked.as_ref().ok()?.as_ref());
        locked.into_iter().flat_map(move |locked| locked.results_of(self.graph.key(job)))
    }

    pub(crate) fn is_locked(&self, job: NodeId) -> bool {
        self.locked_results(job).next().is_some()
    }

    /// What the lock file says that a stale job has made at a path. Such a file is not the
    /// user's work, whichever checkout made it.
    pub(crate) fn made_elsewhere(
        &self,
        job: NodeId,
        file: &str,
        side: bool,
    ) -> impl Iterator<Item = Previous> {
        self.locked_results(job).filter_map(move |target| {
            let digest = *(if side { &target.beside } else { &target.outputs }).get(file)?;
            Some(Previous { path: file.into(), digest, must_keep: target.adopted, side })
        })
    }

    /// The side files that another checkout has left beside a job's outputs, and that are unchanged.
    pub(crate) fn sides_from_elsewhere(&self, job: NodeId) -> impl Iterator<Item = Previous> {
        let folder = path::split(self.graph.key(job)).0;
        let sides = self.locked_results(job).flat_map(|target| target.beside.keys());
        let is_there = move |side: &&String| {
            path::split(side).0 == folder
                && self.graph.known_maker(side).is_none()
                && matches!(self.project.locked_as(side), Some(LockedAs::Beside(_)))
        };
        sides.filter(is_there).flat_map(move |side| self.made_elsewhere(job, side, true))
    }

    /// A locked result in the form in which a job's own is weighed.
    fn as_good(&self, job: NodeId, stale: &Stale, target: &Target) -> Option<Good> {
        let declared =
            || self.graph.outputs(job).iter().map(|output| self.graph.paths.get(output.file));
        let is_beside =
            |side: &String| declared().any(|file| path::split(file).0 == path::split(side).0);
        let agrees = fingerprint::of_implied(&inputs(stale, target)) == target.key.implied;
        let good = Good {
            fingerprint: target.key.fingerprint,
            implied: if agrees { stale.implied.digest } else { Some(Digest::NONE) },
            made_at: target.made.map_or(0, |made| made.as_millisecond()),
            outputs: declared()
                .map(|file| target.outputs.get(file).copied())
                .collect::<Option<_>>()?,
            sides: listed(&target.beside),
            members: listed(&target.members),
            ..Good::default()
        };
        (!self.graph.is_task(job) && target.beside.keys().all(is_beside)).then_some(good)
    }

    /// Makes those results this checkout's own. Their outputs then go to the store when they are
    /// replaced, and are not taken for the user's work.
    pub(crate) fn record_vouched(&mut self) -> Result<()> {
        let vouched = std::mem::take(&mut *lock(&self.vouching.vouched));
        if vouched.is_empty() {
            return Ok(());
        }
        let run = self.project.state.last_run()?;
        for (job, (stale, target)) in vouched {
            if !self.board.phase(job).is_done() {
                continue;
            }
            let implied = inputs(&stale, &target);
            // Under `refresh "never"` a result stands even if it was made from something else.
            let is_exact = (stale.fingerprint, fingerprint::of_implied(&implied))
                == (target.key.fingerprint, target.key.implied);
            let made = Made {
                facts: self.facts(job, &stale)?,
                implied,
                members: listed(&target.members),
                command: self.usual_command(job).unwrap_or_default(),
                made_at: target.made.map_or_else(state::now, |made| made.as_millisecond()),
                adopted: target.adopted || !is_exact,
                ..Made::default()
            };
            // Such a result must not pass for today's once that `refresh` is gone.
            let fingerprint = Some(target.key.fingerprint)
                .filter(|locked| is_exact || *locked != stale.fingerprint)
                .unwrap_or(Digest::NONE);
            let found = self.locked_files(job, &target)?;
            self.learn_own(job, &target.own)?;
            self.record(
                job,
                Record { fingerprint, made, found: &found, head: stale.head, run, ran: false },
            )?;
        }
        Ok(())
    }

    /// The same outside a run, whose end would tell other builds and the seal of the change.
    pub(crate) fn announce_vouched(&mut self) -> Result<()> {
        if lock(&self.vouching.vouched).is_empty() {
            return Ok(());
        }
        self.record_vouched()?;
        self.project.state.announce()
    }

    /// With the locked digests, so that an edit that freshness forgives is still rescued.
    fn locked_files(&self, job: NodeId, target: &Target) -> Result<Vec<Found>> {
        let declared = self.graph.outputs(job).iter();
        let declared = declared
            .filter_map(|output| target.outputs.get_key_value(self.graph.paths.get(output.file)));
        let files = declared
            .map(|output| (output, false))
            .chain(target.beside.iter().map(|side| (side, true)));
        let found = files.map(|((file, digest), side)| {
            let there = self.project.rules.disk.look(file, Role::Output)?;
            let seen = there.filter(|seen| seen.digest == *digest).unwrap_or(Seen::only(*digest));
            Ok(Found { path: file.clone(), at: there.map(|_| file.clone()), seen, side })
        });
        found.collect()
    }
}
