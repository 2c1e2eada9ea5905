//! Undoes an attempt that did not end well: at once after a failure, or in the next build after
//! a kill. Every step can be repeated, since it may itself be cut short.

use std::collections::HashSet;
use std::{fs, io};

use walkdir::WalkDir;

use super::away::ticket;
use super::journal::{self, Aside, Entry};
use super::{database, retire};
use crate::files::stamp::{Stamp, Status};
use crate::files::{layout, moves};
use crate::state::live::{self, Build};
use crate::text::path;
use crate::text::problem::{Context, Result};

/// How far the file system's clock may be behind the machine's.
const CLOCK_LAG_MILLIS: i64 = 20;

/// Takes something from the first path, which stood for the second.
type Keeper<'a> = dyn FnMut(&str, &str) -> io::Result<()> + 'a;

/// Puts right what a build that died has left. Gives the paths that it rescued, and where to.
pub fn recover(dead: &Build) -> Result<Vec<(String, String)>> {
    let (open, mut rescued) = (journal::open_attempts(dead.run), Vec::new());
    // There must never be two writers.
    std::thread::scope(|scope| {
        for entry in open.values().flatten().filter(|_| dead.host == live::host()) {
            if let Entry::Group(group) = entry {
                scope.spawn(|| group.end_survivors());
            }
        }
    });
    // An attempt that is still in a journal has not gone to the cluster, or has come back.
    let tags: HashSet<_> =
        open.values().flatten().filter_map(Entry::job).map(layout::tag).collect();
    for id in ticket::all().filter(|id| tags.contains(id.tag())) {
        id.discard();
    }
    // The user may have edited what is at a path since.
    let keep = &mut |from: &str, file: &str| {
        rescued.push((file.to_owned(), retire::rescue(from, file, dead.run)?));
        Ok(())
    };
    for entries in open.values() {
        let published = entries.iter().any(|entry| matches!(entry, Entry::Published));
        let has_run = entries.iter().any(|entry| matches!(entry, Entry::Group(_)));
        for entry in entries.iter().rev() {
            match entry {
                Entry::Aside(old) if published && moves::exists(&old.aside) => {
                    keep(&old.aside, &old.path)
                }
                Entry::Aside(old) if !published => roll_back(old, keep),
                Entry::Begin { job, at, staging, .. } => staging.iter().try_for_each(|folder| {
                    if has_run && holds_older(folder, *at) {
                        empty_staging(folder, keep)
                    } else {
                        clear_staging(folder, &layout::partial(job))
                    }
                }),
                _ => Ok(()),
            }
            .context(|| {
                format!("cannot put right what run {} left when it was killed", dead.run)
            })?;
        }
    }
    Ok(rescued)
}

/// Brings a path's old version back, and hands what is there now to `keep`.
pub(super) fn roll_back(old: &Aside, keep: &mut Keeper) -> io::Result<()> {
    let inode =
        |file: &str| io::Result::Ok(Status::of(file, false)?.map(|status| status.stamp.inode));
    let (here, aside) = (inode(&old.path)?, inode(&old.aside)?);
    if old.inode.is_some() && (here == old.inode || aside.is_none()) {
        // It never left, or is back. What waits aside is the new version or a second link.
        return if aside.is_some() && aside != old.inode {
            keep(&old.aside, &old.path)
        } else {
            moves::remove(&old.aside)
        };
    }
    for log in database::live_logs(&old.path).filter(|_| !old.had_log) {
        keep(&log, &log)?;
    }
    if here.is_some() {
        keep(&old.path, &old.path)?;
    }
    if aside.is_some() { fs::rename(&old.aside, &old.path) } else { Ok(()) }
}

/// Whether a folder has a file that was last written well before this time. `mv` and `gunzip`
/// leave such a file, which may be the only copy of an input.
fn holds_older(folder: &str, millis: i64) -> bool {
    let files =
        WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let mut stamps = files.filter_map(|file| Stamp::of(file.path()));
    stamps.any(|stamp| stamp.mtime / 1_000_000 < millis - CLOCK_LAG_MILLIS)
}

/// Moves what a staging folder holds to the job's partial outputs, and removes the folder.
pub(super) fn clear_staging(staging: &str, partial: &str) -> io::Result<()> {
    empty_staging(staging, &mut |from, file| keep_partial(from, partial, file))
}

fn empty_staging(staging: &str, keep: &mut Keeper) -> io::Result<()> {
    for entry in fs::read_dir(staging).into_iter().flatten().flatten() {
        if let Some(name) = entry.file_name().to_str() {
            keep(&path::join(staging, name), &path::join(path::split(staging).0, name))?;
        }
    }
    moves::remove(staging)
}

/// A partial output that cannot be kept, as on a full disk, is removed.
pub(super) fn keep_partial(from: &str, partial: &str, file: &str) -> io::Result<()> {
    let to = path::join(partial, &layout::confined(file));
    moves::remove(&to).and_then(|()| moves::relocate(from, &to)).or_else(|_| moves::remove(from))
}
