//! The seam through which results are shared with other checkouts.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use super::entry::{Blob, Entry, Key};
use crate::files::digest::Digest;
use crate::plan::fingerprint;
use crate::state::record::Digests;
use crate::text::problem::Problem;

/// Every call may block. Trouble is a miss, and `take_notices` says what it was.
pub trait Cache: Send + Sync {
    fn get(&self, key: Key) -> Option<Entry>;

    /// The logs and scratch files that a job named when it was last uploaded.
    fn own_files(&self, fingerprint: Digest) -> Vec<String>;

    /// Writes a file's content. False unless all of it came and had its digest.
    fn download(&self, blob: Blob, kind: Kind, to: &mut dyn Write) -> bool;

    /// Uploads the files that the cache lacks, from their paths, and then the entry.
    fn put(&self, entry: Entry, own_files: &[String]) -> bool;

    /// Uploads a source. True if it had to be sent.
    fn put_source(&self, file: &str, blob: Blob) -> Option<bool>;

    /// Whether `download` would find something of the right size.
    fn has(&self, blob: Blob, kind: Kind) -> bool;

    /// Why the cache is no longer read or written, if it has been given up.
    fn trouble(&self) -> Option<Problem>;

    fn take_notices(&self) -> Vec<String>;
}

/// Sources are kept apart, since nothing can make them again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Output,
    Source,
}

/// What a job would take from the cache.
#[derive(Clone, Debug)]
pub struct Query {
    pub key: Key,
    /// The implied inputs behind the key, and those of them that are scripts.
    pub implied: Digests,
    pub scripts: Vec<String>,
    pub outputs: Vec<Wanted>,
    /// `refresh` refuses a result that was made at this time or earlier.
    pub made_after: i64,
}

#[derive(Clone, Debug)]
pub struct Wanted {
    pub path: String,
    pub folder: bool,
    pub temp: bool,
    /// A `temp` output that no job has asked for yet, so only its digest is needed.
    pub spare: bool,
}

/// An entry that will do, and the named files that it knows to be no inputs.
#[derive(Debug)]
pub struct Hit {
    pub entry: Entry,
    pub own_files: Vec<String>,
}

impl Query {
    pub fn ask(&self, cache: &dyn Cache) -> Option<Hit> {
        let exact = cache.get(self.key).map(|entry| Hit { entry, own_files: Vec::new() });
        let hit = exact.or_else(|| self.without_own_files(cache))?;
        let declared = self.outputs.iter().map(|output| (output.path.as_str(), output.folder));
        (hit.entry.made_at > self.made_after && hit.entry.fits(declared)).then_some(hit)
    }

    /// Only a checkout that has run a rule knows that a file which it names is its own log.
    fn without_own_files(&self, cache: &dyn Cache) -> Option<Hit> {
        let may_be_own = |file: &String| !file.starts_with('$') && !self.scripts.contains(file);
        self.implied.iter().find(|(file, _)| may_be_own(file))?;
        let mut own_files = cache.own_files(self.key.fingerprint);
        own_files
            .retain(|file| may_be_own(file) && self.implied.iter().any(|(named, _)| named == file));
        own_files.first()?;
        let rest =
            self.implied.iter().filter(|(file, _)| !own_files.contains(file)).cloned().collect();
        let key = Key { implied: fingerprint::of_implied(&rest), ..self.key };
        Some(Hit { entry: cache.get(key)?, own_files })
    }

    /// The files in the `temp` folders of an entry that fits.
    pub fn members(&self, entry: &Entry) -> Digests {
        let temps = entry.outputs.iter().zip(&self.outputs).filter(|(_, wanted)| wanted.temp);
        temps.flat_map(|(output, _)| output.members()).collect()
    }
}

/// Makes a file for a download, with the mode that the user's umask gives, and never through a link.
pub fn create(file: &str, blob: Blob) -> io::Result<File> {
    let mode = if blob.executable { 0o777 } else { 0o666 };
    File::options().write(true).create_new(true).mode(mode).open(file)
}
