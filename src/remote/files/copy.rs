//! The local copy of a remote file, and the note beside it that says which version it is.

use std::fs::{self, File};
use std::io;

use serde::{Deserialize, Serialize};

use crate::files::digest::Digest;
use crate::files::stamp::{Status, date_back};
use crate::files::{layout, moves};
use crate::state;
use crate::text::path;
use crate::text::problem::{Context, Result};

pub struct Copy {
    file: String,
    note: String,
}

/// It holds no URL, which could hold a secret.
#[derive(Serialize, Deserialize)]
struct Note {
    digest: Digest,
    /// If not, the digest is of the content.
    versioned: bool,
    /// A recipe may edit or replace the copy.
    size: u64,
    mtime: i64,
}

/// A download that is under way, and is removed unless it is finished.
pub struct Part {
    pub file: File,
    path: String,
}

impl Drop for Part {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Copy {
    pub fn of(url: &str) -> Self {
        let file = layout::local(url);
        Self { note: format!("{}.json", path::split(&file).0), file }
    }

    /// None unless the copy is as it was downloaded.
    pub fn digest(&self, versioned: bool) -> Option<Digest> {
        let note: Note = serde_json::from_slice(&fs::read(&self.note).ok()?).ok()?;
        let stamp = Status::of(&self.file, false).ok()??.stamp;
        ((note.versioned, note.size, note.mtime) == (versioned, stamp.size, stamp.mtime))
            .then_some(note.digest)
    }

    pub fn begin(&self) -> Result<Part> {
        state::make_home()?;
        let unique = getrandom::u64().context(|| "cannot get a random name")?;
        let path = format!("{}.{unique:016x}.part", path::split(&self.file).0);
        let file = moves::with_folders(&path, |path| File::create_new(path));
        Ok(Part { file: file.context(|| format!("cannot write {path}"))?, path })
    }

    /// Puts a download in place, and gives its version, or else the digest of its content.
    pub fn finish(&self, part: Part, version: Option<Digest>) -> Result<Digest> {
        let content = || Ok(Digest::of_file(&part.file, part.file.metadata()?.len())?.0);
        let placed = version
            .map_or_else(content, io::Result::Ok)
            .and_then(|digest| self.place(&part.path, digest, version.is_some()).map(|()| digest));
        placed.context(|| format!("cannot write {}", self.file))
    }

    /// Keeps a file that has just been uploaded as the copy.
    pub fn take(&self, file: &str, version: Digest) -> io::Result<()> {
        if Status::of(file, false)?.is_some_and(|status| status.links == 1)
            && !fs::symlink_metadata(file)?.is_symlink()
        {
            self.place(file, version, true)
        } else {
            Ok(())
        }
    }

    fn place(&self, from: &str, digest: Digest, versioned: bool) -> io::Result<()> {
        let stamp = date_back(&File::open(from)?)?;
        moves::remove(&self.note)?;
        moves::rename(from, &self.file)?;
        fs::write(
            &self.note,
            serde_json::to_vec(&Note { digest, versioned, size: stamp.size, mtime: stamp.mtime })?,
        )
    }
}
