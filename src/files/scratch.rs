//! Private folders outside the project, which may be read-only, for the files of probes and hooks.

use std::fs::DirBuilder;
use std::hash::{BuildHasher, Hash, RandomState};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::sync::Mutex;
use std::{env, mem};

use super::moves;
use super::pool::lock;
use crate::text::path;

/// The folders that are in use, for an exit that does not wait for their users.
static OPEN: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Gives names that no other user can guess, and that differ from those of any other `Namer`.
#[derive(Default)]
pub struct Namer(RandomState);

impl Namer {
    /// The start of the names of one command's files, the same for the same `owner`.
    pub fn prefix(&self, owner: impl Hash) -> String {
        format!("{}/datamake-{:016x}/own", env::temp_dir().display(), self.0.hash_one(owner))
    }
}

/// Calls `work` while the folder of a prefix exists and only this user may enter it.
pub fn within<T>(prefix: &str, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let (folder, mut open) = (path::split(prefix).0, lock(&OPEN));
    let made = DirBuilder::new().mode(0o700).create(folder);
    if made.is_ok() {
        open.push(folder.into());
    }
    drop(open);
    match made {
        Ok(()) => {
            let done = work();
            let _ = moves::remove(folder);
            lock(&OPEN).retain(|other| other != folder);
            done
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(io::Error::other(format!("cannot make {folder}: {error}")))
        }
        // Most commands need no file, and one that does will say what it could not write.
        Err(_) => work(),
    }
}

/// For a process that is about to exit: removes the folders in use, and lets no more be made.
pub fn close() {
    let open = lock(&OPEN);
    for folder in open.iter() {
        let _ = moves::remove(folder);
    }
    mem::forget(open);
}
