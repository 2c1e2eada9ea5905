//! Hashes a regular file, unless a digest is known for its stamp.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};

use super::{Disk, Seen};
use crate::files::digest::Digest;
use crate::files::pool::lock;
use crate::files::stamp::{Stamp, Status};

impl Disk {
    pub(super) fn file(&self, file: &Path, name: &str, stamp: Stamp) -> io::Result<Seen> {
        let learned = || {
            let known = lock(&self.learned).get(name).copied()??;
            known.strip_prefix(&stamp.to_bytes())?.try_into().ok()
        };
        if let Some([digest @ .., starts_as_script]) =
            self.memory.recall(name, &stamp).or_else(learned)
        {
            return Ok(Self::vouch(Digest(digest), stamp, starts_as_script == 1));
        }
        let seen = self.hash(file)?;
        lock(&self.learned).insert(name.into(), seen.settled.then(|| seen.known()));
        Ok(seen)
    }

    fn hash(&self, file: &Path) -> io::Result<Seen> {
        let file = open_to_hash(file)?;
        for _ in 0..3 {
            let status = Status::of_open(&file)?;
            let stamp = status.stamp;
            // Waiting for the clock is cheaper than reading a large file twice.
            let settled = self.clock.wait(&status, Duration::from_millis(stamp.size >> 20));
            match Digest::of_file(&file, stamp.size) {
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {}
                hashed => {
                    let (digest, starts_as_script) = hashed?;
                    return Ok(Seen { settled, ..Self::vouch(digest, stamp, starts_as_script) });
                }
            }
        }
        Err(io::Error::other("it keeps getting shorter while it is read"))
    }
}

fn open_to_hash(file: &Path) -> io::Result<File> {
    // Not blocking, in case a FIFO has taken the file's place.
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    // Updating the access time costs as much as hashing a small file. Only its owner may skip that.
    #[cfg(target_os = "linux")]
    if let Ok(file) = rustix::fs::open(file, flags | OFlags::NOATIME, Mode::empty()) {
        return Ok(file.into());
    }
    Ok(rustix::fs::open(file, flags, Mode::empty())?.into())
}
