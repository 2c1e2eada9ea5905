//! What folders hold, each read once.

use std::collections::BTreeMap;
use std::fs;
use std::hash::BuildHasher;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use rustix::fs::FileType;

use super::disk::Disk;
use super::layout;
use super::names::Names;
use super::stamp::Status;
use crate::text::path;
use crate::text::problem::{Context, Result};

/// What a path leads to. Anything that cannot be read is a file until it is hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    File,
    Folder,
    /// A link to a folder, which `**` does not enter.
    LinkedFolder,
    /// Its name is not UTF-8 or holds a newline.
    Unusable,
}

pub type Listing = Names<Kind>;
type Pending = OnceLock<Result<Arc<Listing>>>;

pub struct Listings {
    disk: Arc<Disk>,
    folders: HashMap<Box<str>, Arc<Pending>>,
    names: usize,
}

impl Listings {
    pub fn new(disk: Arc<Disk>) -> Self {
        Self { disk, folders: HashMap::default(), names: 0 }
    }

    /// The names in a folder; none if it is not there.
    pub fn list(&mut self, folder: &str) -> Result<Arc<Listing>> {
        let pending = self.pending(folder);
        let (disk, names) = (&self.disk, &mut self.names);
        let read = || {
            let listing = read(disk, folder)?;
            *names += listing.len();
            disk.expect(*names);
            Ok(listing)
        };
        pending.get_or_init(read).clone()
    }

    /// The folders that have been asked for.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.folders.keys().map(|folder| &**folder)
    }

    /// Frees what has been read.
    pub fn clear(&mut self) {
        self.folders = HashMap::default();
    }

    /// Starts to read folders on other threads, if they are many or large.
    pub fn read_ahead<'a>(&mut self, folders: impl ExactSizeIterator<Item = &'a str>) {
        const MANY: usize = 64;
        const LARGE: u64 = 32 << 10;
        let many = folders.len() >= MANY;
        let large = |folder| {
            Status::of(folder, true).is_ok_and(|s| s.is_some_and(|s| s.stamp.size > LARGE))
        };
        let mut wanted = Vec::new();
        for folder in folders {
            if !self.folders.contains_key(folder) && (many || large(folder)) {
                wanted.push((folder.to_owned(), self.pending(folder)));
            }
        }
        if !wanted.is_empty() {
            let disk = self.disk.clone();
            // From the far end, while the caller starts at the near one.
            rayon::spawn(move || {
                for (folder, pending) in wanted.iter().rev() {
                    if let Ok(listing) = pending.get_or_init(|| read(&disk, folder)) {
                        disk.expect(listing.len());
                    }
                }
            });
        }
    }

    /// Forgets what was read of the folders that hold a path that has just been made.
    pub fn forget_above(&mut self, made: &str) {
        for folder in path::ancestors(made).chain([".", made]) {
            self.folders.remove(folder);
        }
    }

    /// Lists a `temp` folder that has been deleted as holding the files that it had.
    pub fn pretend<'a>(&mut self, folder: &str, files: impl Iterator<Item = &'a str>) {
        let mut entries: BTreeMap<&str, BTreeMap<&str, Kind>> = BTreeMap::new();
        for file in files {
            let folders = path::ancestors(file).take_while(|above| above.len() > folder.len());
            for (entry, kind) in
                folders.map(|above| (above, Kind::Folder)).chain([(file, Kind::File)])
            {
                let (above, name) = path::split(entry);
                entries.entry(above).or_default().insert(name, kind);
            }
        }
        for (above, names) in entries {
            let mut listing = Listing::default();
            for (name, kind) in names {
                listing.push(name, kind);
            }
            self.folders.insert(above.into(), Arc::new(OnceLock::from(Ok(Arc::new(listing)))));
        }
    }

    /// Whether a path is there, or is pretended to be.
    pub fn has(&self, file: &str) -> Result<bool> {
        let (folder, name) = path::split(file);
        let listed = self.folders.get(folder).and_then(|pending| pending.get()?.as_ref().ok());
        let listed = listed
            .is_some_and(|listing| listing.search([name].into_iter()).any(|(n, _)| n == name));
        Ok(listed || kind(&self.disk, file)?.is_some())
    }

    fn pending(&mut self, folder: &str) -> Arc<Pending> {
        match self.folders.get(folder) {
            Some(pending) => pending.clone(),
            None => self.folders.entry(folder.into()).or_default().clone(),
        }
    }
}

/// What is at a path, if anything. A dangling link is a file, so that hashing it can say so.
pub fn kind(disk: &Disk, file: &str) -> Result<Option<Kind>> {
    if path::is_url(file) {
        return Ok(disk.remote()?.look(file)?.map(|_| Kind::File));
    }
    let kind = match disk.kind(file.as_ref(), false) {
        Err(error) if error.kind() == ErrorKind::InvalidFilename => None,
        kind => kind.context(|| format!("cannot read {file}"))?,
    };
    Ok(kind.map(|kind| match kind {
        FileType::Directory => Kind::Folder,
        FileType::Symlink if leads_to_folder(disk, file.as_ref()) => Kind::LinkedFolder,
        _ => Kind::File,
    }))
}

fn leads_to_folder(disk: &Disk, link: &Path) -> bool {
    matches!(disk.kind(link, true), Ok(Some(FileType::Directory)))
}

/// A hash of a listing's names and kinds, in whatever order they come.
pub(super) fn hash(listing: &Listing) -> u64 {
    listing.iter().fold(0, add)
}

/// The hash that a listing would have with one more file.
pub(super) fn with_file(hash: u64, name: &str) -> u64 {
    add(hash, (name, Kind::File))
}

fn add(hash: u64, entry: (&str, Kind)) -> u64 {
    hash.wrapping_add(FixedState::default().hash_one(entry))
}

/// Lists a folder now, whatever has been read of it before.
pub fn read(disk: &Disk, folder: &str) -> Result<Arc<Listing>> {
    let mut listing = Listing::default();
    if path::is_url(folder) {
        for (name, kind) in disk.remote()?.list(folder)? {
            listing.push(&name, kind);
        }
        return Ok(Arc::new(listing));
    }
    let witnessed = disk
        .witness()
        .map(|witness| (witness, witness.mark_folder(folder.as_ref(), Duration::ZERO)));
    let filled = fill(disk, folder, &mut listing).inspect_err(|_| disk.rule_out_seal());
    filled.context(|| format!("cannot list {folder}"))?;
    if let Some((witness, mark)) = witnessed {
        witness.note_listing(folder, mark, hash(&listing));
    }
    Ok(Arc::new(listing))
}

fn fill(disk: &Disk, folder: &str, listing: &mut Listing) -> io::Result<()> {
    let entries = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(());
        }
        entries => entries?,
    };
    for entry in entries {
        let entry = entry?;
        let name = entry.file_name();
        let kind = match entry.file_type() {
            Ok(kind) if kind.is_dir() => Kind::Folder,
            Ok(kind) if kind.is_symlink() && leads_to_folder(disk, &entry.path()) => {
                Kind::LinkedFolder
            }
            _ => Kind::File,
        };
        match name.to_str() {
            Some(name) if layout::is_own(name) => {}
            Some(name) if !name.contains('\n') => listing.push(name, kind),
            _ => listing.push(&name.to_string_lossy(), Kind::Unusable),
        }
    }
    Ok(())
}
