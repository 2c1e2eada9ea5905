//! Notices inputs that change under a job.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::Runner;
use super::action::{Action, End, Work};
use super::inputs::{Check, Group};
use crate::files::disk::Role;
use crate::files::{mark, moves, pool};
use crate::state;
use crate::text::path;
use crate::text::problem::Result;

/// One job's remote inputs that are fetched at once.
const DOWNLOADS: usize = 8;

/// How long after a recipe's end its inputs may be checked.
const LAG_MILLIS: i64 = 1000;

/// Digests older than this are checked before a recipe is started on the strength of them.
pub const TRUSTED_FOR: Duration = Duration::from_secs(1);

/// A check that takes longer than this, and than a tenth of the recipe, is shared with other jobs.
const QUICK_CHECK: Duration = Duration::from_micros(300);

/// The files whose stamps do not show them unchanged.
#[derive(Default)]
struct Compared {
    differing: Vec<String>,
    /// The index of each that has its digest, and when it was last written; oldest first.
    same: Vec<(usize, i64)>,
}

impl Runner {
    /// Fetches remote inputs, and gives the inputs that are no longer what the job was judged by.
    pub(super) fn check_before(&self, action: &Action) -> Result<Vec<String>> {
        let mut outdated = Vec::new();
        let will_do = |check: Check| {
            action.shares_checks && check.took > QUICK_CHECK && check.began.elapsed() < TRUSTED_FOR
        };
        for group in &action.inputs.0 {
            if action.check_first && !group.clean().is_some_and(will_do) {
                outdated.extend(self.compare(group).differing);
            }
        }
        let urls: Vec<_> = action.inputs.urls().collect();
        let moved_on = pool::try_waiting(&urls, DOWNLOADS, |&(url, digest)| {
            let version = self.disk.remote()?.fetch(url, action.fetch_again)?;
            Result::Ok((version != digest).then(|| url.to_owned()))
        })?;
        outdated.extend(moved_on.into_iter().flatten());
        Ok(outdated)
    }

    /// Notes what the recipe did to the files that it names, and gives the declared inputs that
    /// changed while it ran. With `may_wait`, costly ones are left in the work's `unchecked`.
    pub(super) fn check_after(&self, work: &mut Work, may_wait: bool) -> Vec<String> {
        let Compared { differing, same } = self.compare(&Group::from(&work.action.implied));
        let rewritten = same.into_iter().filter(|(_, written)| *written >= work.started);
        work.rewritten = rewritten.map(|(at, _)| work.action.implied[at].0.clone()).collect();
        work.changed = differing;
        work.created =
            work.action.absent.iter().filter(|file| moves::exists(file)).cloned().collect();
        let affordable = QUICK_CHECK.max(Duration::from_millis(work.millis) / 10);
        let (mut disturbed, until) = (Vec::new(), work.started + work.millis as i64 + LAG_MILLIS);
        for group in work.action.inputs.0.clone() {
            if may_wait && group.clean().is_some_and(|check| check.took > affordable) {
                work.unchecked.push(group);
            } else {
                let compared = self.compare(&group);
                compared.note_touch(&group, work, until);
                disturbed.extend(compared.differing);
            }
        }
        disturbed
    }

    /// Checks the `unchecked` inputs of jobs whose recipes have all ended, each list once, and
    /// takes the jobs through their last steps.
    pub fn check_together<'w>(&self, works: impl Iterator<Item = &'w mut Work>) {
        let mut checked = HashMap::default();
        for work in works {
            let mut disturbed = Vec::new();
            work.checked_late = true;
            for group in std::mem::take(&mut work.unchecked) {
                // The work's action keeps the group, so no other gets its address.
                let compared =
                    checked.entry(Arc::as_ptr(&group)).or_insert_with(|| self.compare(&group));
                compared.note_touch(&group, work, state::now() + 1);
                disturbed.extend_from_slice(&compared.differing);
            }
            self.step(work, |_, work| {
                work.end = (!disturbed.is_empty()).then_some(End::Disturbed(disturbed));
                Ok(())
            });
            self.publish_if_plain(work);
        }
    }

    /// A job reads a remote file's local copy, which cannot change under it.
    fn compare(&self, group: &Group) -> Compared {
        let began = Instant::now();
        let mut doubted = mark::failing(group.len(), |at| {
            let (file, _, mark) = group.get(at);
            (file, mark)
        });
        doubted.retain(|at| !path::is_url(group.get(*at).0));
        self.disk.expect_files(doubted.len());
        let written = pool::map(&doubted, |at| {
            let (file, digest, _) = group.get(*at);
            let seen = self.disk.look(file, Role::Input).ok()??;
            (seen.digest == digest).then_some(seen.written / 1_000_000)
        });
        let mut compared = Compared::default();
        for (at, written) in doubted.into_iter().zip(written) {
            match written {
                Some(written) => compared.same.push((at, written)),
                None => compared.differing.push(group.get(at).0.to_owned()),
            }
        }
        compared.same.sort_unstable_by_key(|(at, written)| (*written, *at));
        group.note(compared.differing.is_empty().then(|| Check { began, took: began.elapsed() }));
        compared
    }
}

impl Compared {
    /// `chmod` and a new link leave the time of writing alone. A `touch` cannot be told from a write.
    fn note_touch(&self, group: &Group, work: &mut Work, until: i64) {
        let since_start = self.same.partition_point(|(_, written)| *written <= work.started);
        if let Some((at, _)) = self.same.get(since_start).filter(|(_, written)| *written < until) {
            work.touched.get_or_insert_with(|| group.get(*at).0.to_owned());
        }
    }
}
