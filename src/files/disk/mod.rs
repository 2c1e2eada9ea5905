//! Digests of files. This is the only place that decides whether one can be reused.

mod hash;
mod settle;

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use rustix::fs::FileType;

use super::digest::Digest;
use super::folder;
use super::mark::Mark;
use super::remote::Remote;
use super::stamp::{Clock, Stamp, Status};
use super::witness::Witness;
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};

/// A file's digest, and a byte that says whether it starts with `#!`.
pub type Content = [u8; 33];
/// A settled file's stamp, and then its content.
pub type Known = [u8; Stamp::BYTES + size_of::<Content>()];

/// The digests that earlier builds took.
pub trait Memory: Send + Sync {
    fn recall(&self, path: &str, stamp: &Stamp) -> Option<Content>;

    /// A hint that about this many files will be recalled, and this many jobs.
    fn expect(&self, files: usize, jobs: usize);
}

/// The memory of a process that has no state.
pub struct Forgetful;

impl Memory for Forgetful {
    fn recall(&self, _: &str, _: &Stamp) -> Option<Content> {
        None
    }

    fn expect(&self, _: usize, _: usize) {}
}

/// An input is read through its links. An output that is a link is its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Seen {
    pub digest: Digest,
    pub stamp: Stamp,
    /// For a folder, the sum over its files.
    pub size: u64,
    pub starts_as_script: bool,
    /// It is or holds a link, so its digest as an input is another one.
    pub linked: bool,
    /// A folder that holds a `.git`, which its digest says nothing of.
    pub holds_git: bool,
    /// A file's `mtime`, or the newest among a folder's files.
    pub written: i64,
    settled: bool,
}

impl Seen {
    pub(super) fn new(digest: Digest, stamp: Stamp, size: u64, linked: bool) -> Self {
        Self { digest, stamp, size, linked, ..Self::default() }
    }

    /// What is not on this disk, and of which only the digest is known.
    pub fn only(digest: Digest) -> Self {
        Self { digest, ..Self::default() }
    }

    pub fn is_folder(&self) -> bool {
        self.stamp.kind() == FileType::Directory
    }

    fn known(&self) -> Known {
        let mut known = [u8::from(self.starts_as_script); size_of::<Known>()];
        known[..Stamp::BYTES].copy_from_slice(&self.stamp.to_bytes());
        known[Stamp::BYTES..][..32].copy_from_slice(&self.digest.0);
        known
    }
}

/// Looks at files from any thread.
pub struct Disk {
    memory: Arc<dyn Memory>,
    remote: Option<Arc<dyn Remote>>,
    clock: Clock,
    witness: Option<Arc<Witness>>,
    /// What this process has hashed. A file that had not settled has no entry to reuse.
    learned: Mutex<HashMap<Box<str>, Option<Known>>>,
}

impl Disk {
    pub fn new(memory: Arc<dyn Memory>, remote: Option<Arc<dyn Remote>>) -> Self {
        Self { memory, remote, clock: Clock::default(), witness: None, learned: Mutex::default() }
    }

    #[must_use]
    pub fn watched_by(self, witness: Option<Arc<Witness>>) -> Self {
        Self { witness, ..self }
    }

    /// The witness, if its record can still be of use.
    pub fn witness(&self) -> Option<&Witness> {
        self.witness.as_deref().filter(|witness| witness.is_sound())
    }

    /// A verdict rests on something that no seal can check.
    pub fn rule_out_seal(&self) {
        if let Some(witness) = &self.witness {
            witness.spoil();
        }
    }

    /// Every `stat` that a job's verdict rests on goes through here, so that a witness sees it.
    pub fn status(&self, file: &Path, follow: bool) -> io::Result<Option<Status>> {
        let status = Status::of(file, follow);
        if let Some(witness) = self.witness().filter(|witness| !witness.is_paused()) {
            let found = status.as_ref().ok();
            witness.note(file, found.and_then(|found| witness.mark(file, follow, found.as_ref())));
        }
        status
    }

    /// The same, for a verdict that rests only on what kind of thing is there.
    pub fn kind(&self, file: &Path, follow: bool) -> io::Result<Option<FileType>> {
        let stamp = Status::of(file, follow).map(|status| status.map(|status| status.stamp));
        if let Some(witness) = self.witness().filter(|witness| !witness.is_paused()) {
            witness.note(file, stamp.as_ref().ok().map(|stamp| Mark::of_kind(*stamp, follow)));
        }
        Ok(stamp?.map(|stamp| stamp.kind()))
    }

    /// Shows a witness, even a paused one, a file that is about to be read and kept in memory.
    pub fn will_read(&self, file: &Path) {
        if let Some(witness) = self.witness() {
            let found = Status::of(file, true).ok();
            witness.note(file, found.and_then(|found| witness.mark(file, true, found.as_ref())));
        }
    }

    pub fn remote(&self) -> Result<&dyn Remote> {
        self.rule_out_seal();
        let absent = || Problem::new("this datamake was built without support for remote files");
        self.remote.as_deref().ok_or_else(absent)
    }

    /// A hint that about this many files will be looked at, and their jobs judged.
    pub fn expect(&self, files: usize) {
        self.memory.expect(files, files);
    }

    pub fn expect_files(&self, files: usize) {
        self.memory.expect(files, 0);
    }

    /// The file, folder or remote object at a path; none if nothing is there.
    pub fn look(&self, file: &str, role: Role) -> Result<Option<Seen>> {
        if path::is_url(file) {
            return Ok(self.remote()?.look(file)?.map(Seen::only));
        }
        self.look_as(Path::new(file), file, role)
    }

    /// The same, but a regular file is not shown to the witness: the caller keeps its mark.
    pub fn look_and_mark(&self, file: &str, role: Role) -> Result<Option<(Seen, Mark)>> {
        let follow = role == Role::Input;
        let status = (!path::is_url(file)).then(|| Status::of(file, follow).ok()?).flatten();
        let Some(status) = status.filter(|status| status.stamp.kind() == FileType::RegularFile)
        else {
            return Ok(self.look(file, role)?.map(|seen| (seen, Mark::default())));
        };
        let seen = self
            .file(Path::new(file), file, status.stamp)
            .context(|| format!("cannot read {file}"))?;
        let mark =
            if seen.settled { Mark::of(Some(seen.stamp), follow) } else { Mark::unsure(follow) };
        Ok(Some((seen, mark)))
    }

    /// Looks at something that is about to be renamed to `name`.
    pub fn look_as(&self, file: &Path, name: &str, role: Role) -> Result<Option<Seen>> {
        let doing = || format!("cannot read {name}");
        let Some(status) = self.status(file, role == Role::Input).context(doing)? else {
            if role == Role::Input && file.is_symlink() {
                return Err(Problem::new(format!(
                    "{name} is a link to a file that does not exist"
                )));
            }
            return Ok(None);
        };
        let stamp = status.stamp;
        let special = match stamp.kind() {
            FileType::RegularFile => return self.file(file, name, stamp).context(doing).map(Some),
            FileType::Directory => return folder::look(self, file, name, stamp, role).map(Some),
            FileType::Symlink => {
                let digest =
                    Digest::of_link(file.read_link().context(doing)?.as_os_str().as_bytes());
                return Ok(Some(Seen::new(digest, stamp, 0, true)));
            }
            FileType::Fifo => "a FIFO (named pipe)",
            FileType::Socket => "a socket",
            _ => "a device",
        };
        Err(Problem::new(format!("{name} is {special}, not a regular file or a folder")))
    }

    /// Vouches for a file whose digest was taken elsewhere and whose stamp has not changed since.
    pub fn vouch(digest: Digest, stamp: Stamp, starts_as_script: bool) -> Seen {
        Seen {
            digest,
            stamp,
            size: stamp.size,
            written: stamp.mtime,
            starts_as_script,
            settled: true,
            ..Seen::default()
        }
    }
}
