//! Notices inputs that change under a job.

use super::Runner;
use super::action::{Action, Work};
use crate::files::disk::Role;
use crate::files::mark::{self, Mark};
use crate::files::{moves, pool};
use crate::state::record::Digests;
use crate::text::path;
use crate::text::problem::Result;

/// One job's remote inputs that are fetched at once.
const DOWNLOADS: usize = 8;

/// How long after a recipe's end its inputs may be checked.
const LAG_MILLIS: i64 = 1000;

/// The files whose stamps do not show them unchanged.
#[derive(Default)]
struct Compared {
    differing: Vec<String>,
    /// The index of each that has its digest, and when it was last written.
    same: Vec<(usize, i64)>,
}

impl Runner {
    /// Fetches remote inputs, and gives the inputs that are no longer what the job was judged by.
    pub(super) fn check_before(&self, action: &Action) -> Result<Vec<String>> {
        let mut outdated = if action.check_first {
            self.compare(&action.inputs, &action.marks).differing
        } else {
            Vec::new()
        };
        let urls: Vec<_> = action.inputs.iter().filter(|(file, _)| path::is_url(file)).collect();
        let moved_on = pool::try_waiting(&urls, DOWNLOADS, |(url, digest)| {
            let version = self.disk.remote()?.fetch(url, action.fetch_again)?;
            Result::Ok((version != *digest).then(|| url.clone()))
        })?;
        outdated.extend(moved_on.into_iter().flatten());
        Ok(outdated)
    }

    /// Notes what the recipe did to the files that it names, and gives the declared inputs that
    /// changed while it ran.
    pub(super) fn check_after(&self, work: &mut Work) -> Vec<String> {
        work.changed = self.compare(&work.action.implied, &[]).differing;
        work.created =
            work.action.absent.iter().filter(|file| moves::exists(file)).cloned().collect();
        let Compared { differing, same } = self.compare(&work.action.inputs, &work.action.marks);
        // `chmod` and a new link leave this time alone. A `touch` cannot be told from a write.
        let ran = work.started + 1..work.started + work.millis as i64 + LAG_MILLIS;
        let touched = same.into_iter().find(|(_, written)| ran.contains(&(written / 1_000_000)));
        work.touched = touched.map(|(at, _)| work.action.inputs[at].0.clone());
        differing
    }

    /// A job reads a remote file's local copy, which cannot change under it.
    fn compare(&self, files: &Digests, marks: &[Mark]) -> Compared {
        let mark = |at: usize| marks.get(at).copied().unwrap_or_default();
        let mut doubted = mark::failing(files.len(), |at| (files[at].0.as_str(), mark(at)));
        doubted.retain(|at| !path::is_url(&files[*at].0));
        self.disk.expect_files(doubted.len());
        let written = pool::map(&doubted, |at| {
            let (file, digest) = &files[*at];
            let seen = self.disk.look(file, Role::Input).ok()??;
            (seen.digest == *digest).then_some(seen.written)
        });
        let mut compared = Compared::default();
        for (at, written) in doubted.into_iter().zip(written) {
            match written {
                Some(written) => compared.same.push((at, written)),
                None => compared.differing.push(files[at].0.clone()),
            }
        }
        compared
    }
}
