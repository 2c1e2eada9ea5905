//! Moves a job's outputs into place, all of them or none.

use std::fs;

use super::Runner;
use super::action::{End, Found, Work};
use super::database;
use super::journal::Entry;
use super::retire::{self, Fate};
use crate::files::disk::{Role, Seen};
use crate::files::moves;
use crate::files::stamp::Stamp;
use crate::text::path;
use crate::text::problem::{Context, Result};

impl Runner {
    pub fn publish(&self, work: &mut Work) -> Result<()> {
        self.upload(work)?;
        // A recipe that no longer writes to a staging folder leaves its side files in place.
        let is_rewritten = |file: &String| {
            work.old_sides.iter().any(|(side, before)| side == file && Stamp::of(side) != *before)
        };
        let is_gone = |file: &String| {
            work.found.iter().all(|found| found.path != *file || found.at.is_none())
                && !is_rewritten(file)
        };
        let gone: Vec<_> = work
            .action
            .previous
            .iter()
            .map(|previous| previous.path.clone())
            .filter(is_gone)
            .collect();
        let moving = |found: &&Found| {
            !path::is_url(&found.path) && found.at.as_ref().is_some_and(|at| *at != found.path)
        };
        let moving: Vec<Found> = work.found.iter().filter(moving).cloned().collect();
        for Found { path: file, at, seen, .. } in &moving {
            let (at, doing) =
                (at.as_deref().unwrap_or_default(), || format!("cannot put {file} in place"));
            let goes_too = |log: &str| {
                gone.iter().any(|file| file == log) || work.found.iter().any(|new| new.path == log)
            };
            database::refuse_log(file, goes_too)?;
            let old = self.look_at_old(work, file, seen.is_folder() || seen.linked)?;
            // A lone rename is whole by itself, so there is nothing to undo.
            let alone =
                old.is_none() && moving.len() == 1 && work.asides.is_empty() && gone.is_empty();
            let aside = if alone { String::new() } else { self.announce_aside(work, file, old)? };
            if old.is_some() { moves::swap_in(at, file, &aside) } else { fs::rename(at, file) }
                .context(doing)?;
            self.disk.renamed(file, seen);
        }
        for file in gone.iter().filter(|file| !path::is_url(file)) {
            if let Some(old) = self.disk.look(file, Role::Output)? {
                fs::rename(file, self.announce_aside(work, file, Some(old))?)
                    .context(|| format!("cannot remove {file}"))?;
            }
        }
        if !work.asides.is_empty() {
            self.journal.note(work.action.seq, Entry::Published)?;
        }
        for (aside, old) in std::mem::take(&mut work.asides) {
            match old.map(|old| (fate(work, &aside.path, &aside.aside, &old), old)) {
                Some((Fate::Store, old)) => {
                    let version = retire::store(
                        &self.disk,
                        &aside.aside,
                        &aside.path,
                        &old,
                        &work.action.job,
                        work.action.keep,
                    );
                    // It can be made again, so a store with no room for it fails nothing.
                    work.stored.extend(version.inspect_err(|_| drop(moves::remove(&aside.aside))));
                }
                Some((Fate::Rescue, _)) => {
                    let to =
                        retire::rescue(&aside.aside, &aside.path, self.run).unwrap_or(aside.aside);
                    work.rescued.push((aside.path, to));
                }
                Some((Fate::Discard, _)) | None => drop(moves::remove(&aside.aside)),
            }
        }
        work.end = Some(End::Published);
        Ok(())
    }
}

/// What becomes of the version that was at a path.
fn fate(work: &Work, file: &str, now_at: &str, old: &Seen) -> Fate {
    let is_same = work
        .found
        .iter()
        .any(|new| new.path == file && new.at.is_some() && new.seen.digest == old.digest);
    let is_ours = work
        .action
        .previous
        .iter()
        .any(|last| last.path == file && last.digest == old.digest && !last.must_keep);
    let was_base = work.bases.iter().any(|(base, digest)| base == file && *digest == old.digest);
    let is_empty =
        old.is_folder() && fs::read_dir(now_at).is_ok_and(|mut entries| entries.next().is_none());
    if old.holds_git {
        Fate::Rescue
    } else if is_same {
        Fate::Discard
    } else if is_ours || was_base {
        Fate::Store
    } else if is_empty {
        Fate::Discard
    } else {
        Fate::Rescue
    }
}
