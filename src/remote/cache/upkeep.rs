//! Checks all of a shared cache, and trims it.

use std::cmp::Reverse;
use std::io;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::checked::Checked;
use super::{Shared, format};
use crate::files::pool;
use crate::remote::blobs::Listed;
use crate::run::cache::Kind;
use crate::run::entry::Key;
use crate::state;
use crate::text::problem::{Context, Result};

const AT_ONCE: usize = 16;
/// An object this young may belong to an upload whose entry is still to come.
const GRACE_MILLIS: i64 = 24 * 3600 * 1000;

#[derive(Default, Serialize)]
pub struct Verified {
    pub checked: usize,
    /// Entries and objects that are damaged, and entries that lack an object.
    pub damaged: Vec<String>,
    pub removed: bool,
}

#[derive(Default, Serialize)]
pub struct Trimmed {
    pub removed_entries: usize,
    pub removed_bytes: u64,
    pub kept_entries: usize,
    pub kept_bytes: u64,
}

/// An entry and the names of its objects.
struct Surveyed {
    listed: Listed,
    /// None if it is damaged.
    content: Option<(Key, Vec<String>)>,
}

impl Shared {
    fn failing<T>(&self, result: Result<T>) -> Result<T> {
        result.context(|| format!("cannot use the shared cache {}", self.place))
    }

    /// Entries are listed before objects are, so each one that is seen has had its objects sent.
    fn survey(&self) -> Result<Vec<Surveyed>> {
        let listed = self.blobs.list(format::ENTRIES)?;
        let contents = pool::try_waiting(&listed, AT_ONCE, |Listed { name, .. }| {
            Result::Ok(self.read_whole(name)?.map(|bytes| {
                let entry = format::decode(name, &bytes)?;
                let large =
                    entry.files().filter(|(_, blob)| !entry.inline.contains_key(&blob.digest));
                let objects = large.map(|(_, blob)| format::object_name(blob.digest, Kind::Output));
                Some((entry.key, objects.collect()))
            }))
        })?;
        let surveyed = listed.into_iter().zip(contents);
        Ok(surveyed
            .filter_map(|(listed, content)| Some(Surveyed { listed, content: content? }))
            .collect())
    }

    /// Downloads and hashes everything. With `remove`, what is damaged makes room for an upload.
    pub fn verify(&self, remove: bool) -> Result<Verified> {
        self.failing(self.find_damage().and_then(|verified| {
            if remove {
                self.blobs
                    .delete(&verified.damaged)
                    .map(|()| Verified { removed: true, ..verified })
            } else {
                Ok(verified)
            }
        }))
    }

    fn find_damage(&self) -> Result<Verified> {
        let mut entries = self.survey()?;
        entries.retain(|entry| !entry.listed.name.ends_with(".part"));
        let mut objects = self.blobs.list(format::OBJECTS)?;
        objects.extend(self.blobs.list(format::SOURCES)?);
        objects.retain(|object| format::digest_in(&object.name).is_some());
        let sound = pool::try_waiting(&objects, AT_ONCE / 4, |Listed { name, size, .. }| {
            let mut to = Checked::new(io::sink(), u64::MAX, None);
            let is_there = self.blobs.read(name, *size, &mut to)?;
            Result::Ok(is_there && Some(to.digest()) == format::digest_in(name))
        })?;
        let sound: HashMap<&String, bool> =
            objects.iter().map(|object| &object.name).zip(sound).collect();
        let is_whole = |entry: &&Surveyed| {
            let has_all = |(_, names): &(Key, Vec<String>)| {
                names.iter().all(|name| sound.get(name) == Some(&true))
            };
            entry.content.as_ref().is_some_and(has_all)
        };
        let broken =
            entries.iter().filter(|entry| !is_whole(entry)).map(|entry| &entry.listed.name);
        let unsound = sound.iter().filter(|(_, sound)| !**sound).map(|(name, _)| *name);
        let mut damaged: Vec<_> = broken.chain(unsound).cloned().collect();
        damaged.sort_unstable();
        Ok(Verified { checked: entries.len() + objects.len(), damaged, removed: false })
    }

    /// Keeps the `current` entries, and the newest others within an age and a size. Sources stay.
    pub fn trim(&self, current: &HashSet<Key>, age: Duration, most: u64) -> Result<Trimmed> {
        let trimmed = self.choose(current, age, most).and_then(|(trimmed, doomed)| {
            doomed.iter().try_for_each(|names| self.blobs.delete(names)).map(|()| trimmed)
        });
        self.failing(trimmed)
    }

    /// The entries to delete, and then the rest.
    fn choose(
        &self,
        current: &HashSet<Key>,
        age: Duration,
        most: u64,
    ) -> Result<(Trimmed, [Vec<String>; 2])> {
        let (mut entries, now) = (self.survey()?, state::now());
        let mut others = self.blobs.list(format::OBJECTS)?;
        others.extend(self.blobs.list(format::OWN_FILES)?);
        let sizes: HashMap<_, _> = others.iter().map(|other| (&other.name, other.size)).collect();
        let is_current =
            |entry: &Surveyed| entry.content.as_ref().is_some_and(|(key, _)| current.contains(key));
        entries.sort_by_key(|entry| Reverse((is_current(entry), entry.listed.written)));
        let (mut trimmed, mut doomed) = (Trimmed::default(), [Vec::new(), Vec::new()]);
        let (mut needed, mut released, mut is_full) =
            (HashSet::default(), HashSet::default(), false);
        for entry in &entries {
            let Listed { name, size, written } = &entry.listed;
            let mut names = HashSet::default();
            if let Some((key, objects)) = &entry.content {
                names.extend(
                    objects.iter().cloned().chain([format::own_files_name(key.fingerprint)]),
                );
            } else if name.ends_with(".part") && now - written < GRACE_MILLIS {
                continue;
            }
            let more =
                size + names.difference(&needed).filter_map(|name| sizes.get(name)).sum::<u64>();
            is_full |= entry.content.is_some() && trimmed.kept_bytes + more > most;
            let is_young = u128::try_from(now - written).unwrap_or(0) < age.as_millis();
            if is_current(entry) || entry.content.is_some() && is_young && !is_full {
                trimmed.kept_entries += 1;
                trimmed.kept_bytes += more;
                needed.extend(names);
            } else {
                trimmed.removed_entries += 1;
                trimmed.removed_bytes += size;
                doomed[0].push(name.clone());
                released.extend(names);
            }
        }
        for Listed { name, size, written } in &others {
            if !needed.contains(name) && (released.contains(name) || now - written > GRACE_MILLIS) {
                trimmed.removed_bytes += size;
                doomed[1].push(name.clone());
            }
        }
        Ok((trimmed, doomed))
    }
}
