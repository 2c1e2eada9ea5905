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

impl Runner {
    /// Fetches remote inputs, and gives the inputs that are no longer what the job was judged by.
    pub(super) fn check_before(&self, action: &Action) -> Result<Vec<String>> {
        let mut outdated = if action.check_first {
            self.differing(&action.inputs, &action.marks)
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
        work.changed = self.differing(&work.action.implied, &[]);
        work.created =
            work.action.absent.iter().filter(|file| moves::exists(file)).cloned().collect();
        self.differing(&work.action.inputs, &work.action.marks)
    }

    /// A job reads a remote file's local copy, which cannot change under it.
    fn differing(&self, files: &Digests, marks: &[Mark]) -> Vec<String> {
        let mark = |at: usize| marks.get(at).copied().unwrap_or_default();
        let doubted = mark::failing(files.len(), |at| (files[at].0.as_str(), mark(at)));
        self.disk.expect_files(doubted.len());
        let differing = pool::map(&doubted, |at| {
            let (file, digest) = &files[*at];
            let is_same = path::is_url(file)
                || matches!(self.disk.look(file, Role::Input), Ok(Some(seen)) if seen.digest == *digest);
            (!is_same).then(|| file.clone())
        });
        differing.into_iter().flatten().collect()
    }
}
