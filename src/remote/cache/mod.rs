//! The shared cache: entries by what they were made from, and objects by their content.

mod checked;
mod format;
mod health;
pub mod upkeep;

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use foldhash::HashSet;

use self::checked::Checked;
use self::health::{Health, Way};
use super::blobs::{Blobs, Folder};
#[cfg(feature = "remote")]
use super::bucket::Prefix;
use crate::files::digest::Digest;
use crate::files::pool::{self, lock};
use crate::run::cache::{Cache, Kind};
use crate::run::entry::{Blob, Entry, Key};
use crate::survey::event::Direction;
use crate::survey::meter::Metered;
use crate::text::path;
use crate::text::problem::{Problem, Result};

/// One job's files that are sent at once.
const AT_ONCE: usize = 4;

pub struct Shared {
    place: String,
    blobs: Box<dyn Blobs>,
    health: Health,
    /// What was found damaged, and so is replaced by the next upload that has it.
    damaged: Mutex<HashSet<String>>,
}

/// The cache at a path or URL. Nothing is read yet.
pub fn open(place: &str) -> Result<Arc<dyn Cache>> {
    Ok(Arc::new(Shared::at(place)?))
}

impl Shared {
    pub fn at(place: &str) -> Result<Self> {
        let blobs: Box<dyn Blobs> = match place.split_once("://") {
            #[cfg(feature = "remote")]
            Some(("s3" | "gs", _)) => Box::new(Prefix::at(place)?),
            #[cfg(not(feature = "remote"))]
            Some(("s3" | "gs", _)) => {
                return Err(Problem::new(
                    "this datamake was built without support for object stores",
                ));
            }
            Some((scheme, _)) => {
                return Err(Problem::new(format!(
                    "a shared cache cannot be reached by {scheme}://"
                ))
                .advise("give a folder, `s3://BUCKET/PREFIX` or `gs://BUCKET/PREFIX`"));
            }
            None => Box::new(Folder(match (place.strip_prefix("~/"), std::env::var("HOME")) {
                (Some(below), Ok(home)) => path::join(&home, below),
                _ => place.to_owned(),
            })),
        };
        Ok(Self {
            place: place.into(),
            blobs,
            health: Health::new(place),
            damaged: Mutex::default(),
        })
    }

    /// All of a blob that is no object. One past the limit is given as empty, which nothing is.
    fn read_whole(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let mut to = Checked::new(Vec::new(), format::LARGEST_ENTRY, None);
        match self.blobs.read(name, 0, &mut to) {
            Err(_) if to.is_wrong => Ok(Some(Vec::new())),
            found => Ok(found?.then_some(to.inner)),
        }
    }

    fn look_up(&self, name: &str) -> Option<Vec<u8>> {
        let began = Instant::now();
        let found = self.health.attempt(Way::Read, || self.read_whole(name))?;
        if found.is_none() {
            self.health.missed(began);
        }
        found
    }

    fn write_whole(&self, name: &str, mut bytes: &[u8]) -> Option<()> {
        self.health.attempt(Way::Write, || self.blobs.write(name, bytes.len() as u64, &mut bytes))
    }

    fn note_damage(&self, name: String) {
        let mut damaged = lock(&self.damaged);
        if damaged.is_empty() {
            let place = &self.place;
            self.health.tell(format!(
                "{name} in the shared cache {place} is damaged or missing, and counts as a miss"
            ));
        }
        damaged.insert(name);
    }

    /// True if it had to be sent. None if that failed, or the file is no longer that content.
    fn send(&self, file: &str, blob: Blob, kind: Kind) -> Option<bool> {
        let name = format::object_name(blob.digest, kind);
        let is_damaged = lock(&self.damaged).contains(&name);
        if !is_damaged
            && self.health.attempt(Way::Write, || self.blobs.size(&name))? == Some(blob.size)
        {
            return Some(false);
        }
        let from = Metered::new(File::open(file).ok()?, Direction::Upload, file, Some(blob.size));
        let mut from = Checked::new(from, blob.size, Some(blob.digest));
        let sent = self.health.attempt(Way::Write, || {
            match self.blobs.write(&name, blob.size, &mut from) {
                Err(_) if from.is_wrong || from.local_error.is_some() => Ok(None),
                written => written.map(|()| Some(true)),
            }
        });
        sent.flatten()
    }
}

impl Cache for Shared {
    fn get(&self, key: Key) -> Option<Entry> {
        let name = format::entry_name(key);
        let entry = format::decode(&name, &self.look_up(&name)?);
        if entry.is_none() {
            self.note_damage(name);
        }
        entry
    }

    fn own_files(&self, fingerprint: Digest) -> Vec<String> {
        let bytes = self.look_up(&format::own_files_name(fingerprint));
        bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    fn download(&self, blob: Blob, kind: Kind, to: &mut dyn Write) -> bool {
        let (name, mut to) =
            (format::object_name(blob.digest, kind), Checked::new(to, blob.size, None));
        let read =
            self.health.attempt(Way::Read, || match self.blobs.read(&name, blob.size, &mut to) {
                Err(_) if to.is_wrong || to.local_error.is_some() => Ok(true),
                read => read,
            });
        match (read, &to.local_error) {
            (Some(true), None) if !to.is_wrong && to.digest() == blob.digest => return true,
            (_, Some(error)) => {
                self.health.tell(format!("cannot keep a download from the shared cache: {error}"));
            }
            // Nothing promises that a source has been pushed.
            (Some(false), _) if kind == Kind::Source => {}
            (Some(_), _) => self.note_damage(name),
            (None, _) => {}
        }
        false
    }

    fn put(&self, mut entry: Entry, own_files: &[String]) -> bool {
        let (mut large, mut seen, mut room) = (Vec::new(), HashSet::default(), format::MOST_INLINE);
        for (file, blob) in
            entry.files().filter(|(_, blob)| seen.insert(blob.digest)).collect::<Vec<_>>()
        {
            if blob.size > room.min(format::LARGEST_INLINE) {
                large.push((file, blob));
                continue;
            }
            let mut bytes = Vec::new();
            let read = File::open(file).and_then(|file| {
                Checked::new(file, blob.size, Some(blob.digest)).read_to_end(&mut bytes)
            });
            if read.is_err() {
                return false;
            }
            room -= blob.size;
            entry.inline.insert(blob.digest, bytes);
        }
        let upload = || {
            pool::try_waiting(&large, AT_ONCE, |(file, blob)| {
                self.send(file, *blob, Kind::Output).ok_or(())
            })
            .ok()?;
            if !own_files.is_empty() {
                let name = format::own_files_name(entry.key.fingerprint);
                self.write_whole(&name, &serde_json::to_vec(own_files).ok()?)?;
            }
            self.write_whole(&format::entry_name(entry.key), &format::encode(&entry)?)
        };
        upload().is_some()
    }

    fn put_source(&self, file: &str, blob: Blob) -> Option<bool> {
        self.send(file, blob, Kind::Source)
    }

    fn has(&self, blob: Blob, kind: Kind) -> bool {
        let name = format::object_name(blob.digest, kind);
        self.health.attempt(Way::Read, || self.blobs.size(&name)).flatten() == Some(blob.size)
    }

    fn trouble(&self) -> Option<Problem> {
        self.health.trouble()
    }

    fn take_notices(&self) -> Vec<String> {
        self.health.take_notices()
    }
}
