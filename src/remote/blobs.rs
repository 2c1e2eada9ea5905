//! Named runs of bytes: all that the shared cache needs of a folder or a bucket.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use walkdir::{DirEntry, WalkDir};

use super::patient::within;
use crate::files::moves;
use crate::files::stamp::Status;
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};

pub struct Listed {
    pub name: String,
    pub size: u64,
    /// In milliseconds since 1970.
    pub written: i64,
}

/// Names have `/` between their parts. Every call may block.
pub trait Blobs: Send + Sync {
    /// False if there is none. `size` is what it is expected to be, or 0.
    fn read(&self, name: &str, size: u64, to: &mut dyn Write) -> Result<bool>;

    /// It appears only whole, and not at all if `from` fails.
    fn write(&self, name: &str, size: u64, from: &mut dyn Read) -> Result<()>;

    fn size(&self, name: &str) -> Result<Option<u64>>;

    /// All that lies below a folder, at any depth.
    fn list(&self, folder: &str) -> Result<Vec<Listed>>;

    fn delete(&self, names: &[String]) -> Result<()>;
}

/// Blobs as files below a folder, which many machines may have mounted.
pub struct Folder(pub String);

/// How much one call moves.
const PIECE: u64 = 1 << 20;
/// How many names one call lists.
const BATCH: usize = 64;
/// How long a file server may take to find a file, and to move a piece of one.
const TO_FIND: Duration = Duration::from_secs(5);
const TO_MOVE: Duration = Duration::from_secs(60);
/// A file up to this size is read by the call that finds it.
const SMALL: u64 = 64 << 10;

fn plain(error: io::Error) -> Problem {
    Problem::new(error.to_string())
}

impl Blobs for Folder {
    fn read(&self, name: &str, _: u64, to: &mut dyn Write) -> Result<bool> {
        match download(path::join(&self.0, name), to) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            done => done.map(|()| true).map_err(plain),
        }
    }

    fn write(&self, name: &str, size: u64, from: &mut dyn Read) -> Result<()> {
        let unique = getrandom::u64().context(|| "cannot get a random name")?;
        let file = path::join(&self.0, name);
        let part = format!("{file}.{unique:016x}.part");
        upload(from, size, part.clone(), file).map_err(|error| {
            if error.kind() != ErrorKind::TimedOut {
                let _ = within(TO_FIND, move || fs::remove_file(part));
            }
            plain(error)
        })
    }

    fn size(&self, name: &str) -> Result<Option<u64>> {
        let file = path::join(&self.0, name);
        let status = within(TO_FIND, move || Status::of(file, true)).map_err(plain)?;
        Ok(status.map(|status| status.stamp.size))
    }

    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        // A mount that hangs already is found out as quickly as by a look-up.
        self.size(folder)?;
        let (mut walk, mut listed) =
            (WalkDir::new(path::join(&self.0, folder)).into_iter(), Vec::new());
        loop {
            let root = self.0.clone();
            let next = move || {
                let batch: Vec<_> =
                    walk.by_ref().take(BATCH).map(|entry| listing(&root, entry)).collect();
                Ok((walk, batch))
            };
            let batch;
            (walk, batch) = within(TO_MOVE, next).map_err(plain)?;
            if batch.is_empty() {
                return Ok(listed);
            }
            for entry in batch {
                listed.extend(entry.map_err(plain)?);
            }
        }
    }

    fn delete(&self, names: &[String]) -> Result<()> {
        let mut files = names.iter().map(|name| path::join(&self.0, name));
        files.try_for_each(|file| within(TO_MOVE, move || moves::remove(file))).map_err(plain)
    }
}

/// The blob that an entry of a walk is, if it is one and still there.
fn listing(root: &str, entry: Result<DirEntry, walkdir::Error>) -> io::Result<Option<Listed>> {
    let entry = match entry.map_err(io::Error::from) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        entry => entry?,
    };
    let name = entry.path().strip_prefix(root).ok().and_then(|name| name.to_str());
    let found = name.zip(Status::of(entry.path(), false)?).filter(|_| entry.file_type().is_file());
    Ok(found.map(|(name, Status { stamp, .. })| Listed {
        name: name.into(),
        size: stamp.size,
        written: stamp.mtime / 1_000_000,
    }))
}

/// Replaces `piece` by the next bytes. It is shorter than `most` only at the end.
fn refill(piece: &mut Vec<u8>, from: impl Read, most: u64) -> io::Result<()> {
    piece.clear();
    from.take(most).read_to_end(piece).map(drop)
}

fn download(file: String, to: &mut dyn Write) -> io::Result<()> {
    let (mut rest, mut piece) = within(TO_FIND, move || {
        // Not blocking, in case a FIFO stands there.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(file)?;
        let size = file.metadata()?.len();
        let (mut from, mut piece) = (file.take(size), Vec::with_capacity(size.min(PIECE) as usize));
        refill(&mut piece, &mut from, SMALL)?;
        Ok(((size > SMALL).then_some(from), piece))
    })?;
    to.write_all(&piece)?;
    while let Some(mut from) = rest {
        (rest, piece) = within(TO_MOVE, move || {
            refill(&mut piece, &mut from, PIECE)?;
            Ok(((piece.len() as u64 == PIECE).then_some(from), piece))
        })?;
        to.write_all(&piece)?;
    }
    Ok(())
}

fn upload(from: &mut dyn Read, size: u64, part: String, file: String) -> io::Result<()> {
    let (mut to, part) = within(TO_FIND, move || {
        Ok((moves::with_folders(&part, |part| File::create_new(part))?, part))
    })?;
    let mut piece = Vec::with_capacity(size.min(PIECE) as usize);
    refill(&mut piece, &mut *from, PIECE)?;
    while piece.len() as u64 == PIECE {
        (to, piece) = within(TO_MOVE, move || to.write_all(&piece).map(|()| (to, piece)))?;
        refill(&mut piece, &mut *from, PIECE)?;
    }
    // Closing waits for a file server to take all that is still in memory.
    within(TO_MOVE + Duration::from_secs(size / PIECE), move || {
        to.write_all(&piece)?;
        drop(to);
        fs::rename(part, file)
    })
}

#[cfg(test)]
mod tests {
    use super::{Blobs, Folder, PIECE, SMALL};

    #[test]
    fn a_blob_of_any_size_comes_back_whole() {
        let home = tempfile::tempdir().unwrap();
        let folder = Folder(home.path().to_str().unwrap().into());
        for size in [0, 1, SMALL, SMALL + 1, PIECE, PIECE + SMALL, 2 * PIECE + 1] {
            let (bytes, mut back) = (Vec::from_iter((0..size).map(|n| (n % 251) as u8)), vec![]);
            folder.write("a/b", size, &mut &bytes[..]).unwrap();
            assert!(folder.read("a/b", size, &mut back).unwrap() && back == bytes, "{size}");
        }
        assert!(!folder.read("a/c", 0, &mut vec![]).unwrap());
    }
}
