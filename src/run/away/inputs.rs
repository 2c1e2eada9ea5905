//! Lets a node tell, mostly without reading them, that inputs are what the job was judged by.
//! They may have changed while it was queued, or not have reached the node yet.

use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::files::digest::Digest;
use crate::files::disk::{Disk, Role};
use crate::files::stamp::{Stamp, Status};
use crate::files::{layout, pool};
use crate::run::action::Action;
use crate::text::path;

/// An input as the build saw it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Expected {
    pub path: String,
    pub declared: bool,
    digest: Digest,
    stamps: Digest,
    newest: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Match {
    Same,
    Changed,
    /// This host sees an older version, or none.
    Behind,
}

pub(super) fn expected(action: &Action) -> Vec<Expected> {
    let declared = action.inputs.iter().map(|input| (input, true));
    let files: Vec<_> = declared
        .chain(action.implied.iter().map(|(file, digest)| ((file.as_str(), *digest), false)))
        .filter(|((file, _), _)| !path::is_url(file))
        .collect();
    pool::map(&files, |&((file, digest), declared)| {
        let (stamps, newest) = stamps(file);
        Expected { path: file.into(), declared, digest, stamps, newest }
    })
}

/// A hash of the stamps at and below a path, and the time of the last change among them.
fn stamps(file: &str) -> (Digest, i64) {
    let (mut hasher, mut newest) = (blake3::Hasher::new(), 0);
    let entries = WalkDir::new(file).follow_links(true).sort_by_file_name().into_iter();
    let counts =
        |entry: &walkdir::DirEntry| !entry.file_name().to_str().is_some_and(layout::is_own);
    for entry in entries.filter_entry(counts).flatten() {
        let Ok(Some(Status { stamp, .. })) = Status::of(entry.path(), true) else { continue };
        hasher.update(entry.path().as_os_str().as_bytes());
        if !entry.file_type().is_dir() {
            // Hosts need not agree on inode numbers.
            hasher.update(&Stamp { inode: 0, ..stamp }.to_bytes());
        }
        newest = newest.max(stamp.ctime);
    }
    (hasher.finalize().into(), newest)
}

impl Expected {
    pub fn compare(&self, disk: &Disk) -> Match {
        let (stamps, newest) = stamps(&self.path);
        let has_digest = || matches!(disk.look(&self.path, Role::Input), Ok(Some(seen)) if seen.digest == self.digest);
        if stamps == self.stamps || has_digest() {
            Match::Same
        } else if newest > self.newest {
            Match::Changed
        } else {
            Match::Behind
        }
    }
}
