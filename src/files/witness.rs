//! Records all that the file system tells a survey, so that a later one can find it unchanged.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use foldhash::HashMap;

use super::mark::Mark;
use super::pool::lock;
use super::stamp::{self, Clock, SECOND, Status};
use super::testimony::{Listed, Sightings, Testimony};
use super::{layout, listing};
use crate::text::path;

/// Longer than any tick of the kernel's clock.
const TICK: Duration = Duration::from_millis(20);

pub struct Witness {
    /// A file that changed after this time may change again and keep its stamp.
    since: i64,
    sound: AtomicBool,
    paused: AtomicBool,
    /// A device that is known to be trustworthy.
    device: AtomicU64,
    clock: Clock,
    shards: Vec<Shard>,
    /// By folder: its mark, and the hash of its names.
    listings: Mutex<HashMap<String, (Mark, u64)>>,
}

/// Each on its own cache line, since each thread writes to its own.
#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<Sightings>);

impl Witness {
    /// It must be made before anything that it will be told of is read.
    pub fn begin() -> Self {
        Self {
            since: stamp::now() - TICK.as_nanos() as i64,
            sound: true.into(),
            paused: false.into(),
            device: u64::MAX.into(),
            clock: Clock::default(),
            shards: (0..16).map(|_| Shard::default()).collect(),
            listings: Mutex::default(),
        }
    }

    /// The same, but it waits until it can vouch for what has just been written.
    pub fn begin_after_writes() -> Self {
        let witness = Self::begin();
        // The clock of another machine says nothing of this one's.
        let is_ours = is_trustworthy(layout::CLOCK.as_ref());
        let tick = is_ours.then(|| witness.clock.next_tick(TICK)).flatten();
        Self { since: tick.unwrap_or(witness.since), ..witness }
    }

    /// Recipes change what they look at, so a build's own work is not for the record.
    pub fn pause(&self, paused: bool) {
        self.paused.store(paused, Relaxed);
    }

    pub(super) fn is_paused(&self) -> bool {
        self.paused.load(Relaxed)
    }

    pub fn is_sound(&self) -> bool {
        self.sound.load(Relaxed)
    }

    /// Something has been consulted that no stamp can vouch for.
    pub fn spoil(&self) {
        self.sound.store(false, Relaxed);
    }

    /// None if the file could change and keep its stamp.
    pub fn mark(&self, file: &Path, follow: bool, status: Option<&Status>) -> Option<Mark> {
        let can_vouch = status.is_none_or(|status| self.can_vouch(file, status));
        can_vouch.then(|| Mark::of(status.map(|status| status.stamp), follow))
    }

    /// The mark of a folder that is about to be listed, once its stamp is older than the clock.
    pub(super) fn mark_folder(&self, folder: &Path, patience: Duration) -> Mark {
        let is_sure = |status: &Status| {
            self.can_vouch(folder, status)
                || self.trusts(folder, status) && self.clock.wait(status, patience)
        };
        match Status::of(folder, true) {
            Ok(status) if status.as_ref().is_none_or(is_sure) => {
                Mark::of(status.map(|status| status.stamp), true)
            }
            _ => Mark::unsure(true),
        }
    }

    /// Takes over the listings of a testimony that has just held.
    pub fn inherit_listings(&self, testimony: &mut Testimony) {
        for Listed { folder, mark, names } in testimony.listings.drain(..) {
            self.note_listing(&folder, mark, names);
        }
    }

    /// Lists the folders again whose stamps have moved, which spares the next build that.
    pub fn renew_listings(&self) {
        for mut listed in self.listed() {
            if listed.check(self, TICK) == Some(true)
                && let Some((mark, names)) = lock(&self.listings).get_mut(&listed.folder)
                && *names == listed.names
            {
                *mark = listed.mark;
            }
        }
    }

    fn listed(&self) -> Vec<Listed> {
        let listed = |(folder, (mark, names)): (&String, &(Mark, u64))| Listed {
            folder: folder.clone(),
            mark: *mark,
            names: *names,
        };
        lock(&self.listings).iter().map(listed).collect()
    }

    /// Having no mark to note spoils the record.
    pub(super) fn note(&self, file: &Path, mark: Option<Mark>) {
        let Some(mark) = mark.filter(|_| self.is_sound()) else { return self.spoil() };
        let shard = rayon::current_thread_index().map_or(0, |thread| thread + 1);
        lock(&self.shards[shard % self.shards.len()].0).push(mark, file.as_os_str().as_bytes());
    }

    pub(super) fn note_listing(&self, folder: &str, mark: Mark, names: u64) {
        let before = lock(&self.listings).insert(folder.into(), (mark, names));
        if before.is_some_and(|(_, before)| before != names) {
            self.spoil();
        }
    }

    /// A job has made an output that was not there. A glob has matched it already, as one that can
    /// be made, so the listing with it is as good as the one without.
    pub fn note_output(&self, file: &str) {
        let (folder, name) = path::split(file);
        if let Some((mark, names)) = lock(&self.listings).get_mut(folder) {
            (*mark, *names) = (Mark::unsure(true), listing::with_file(*names, name));
        }
    }

    /// Ends the record and gives it, unless it is spoiled.
    pub fn take(&self) -> Option<Testimony> {
        let mut testimony = self.sound.swap(false, Relaxed).then(Testimony::default)?;
        for shard in &self.shards {
            testimony.sightings.append(&mut lock(&shard.0));
        }
        testimony.listings = self.listed();
        Some(testimony)
    }

    fn can_vouch(&self, file: &Path, status: &Status) -> bool {
        let ctime = status.stamp.ctime;
        let coarse = if ctime % SECOND == 0 { 2 * SECOND } else { 0 };
        ctime + coarse < self.since && self.trusts(file, status)
    }

    fn trusts(&self, file: &Path, status: &Status) -> bool {
        if status.device != self.device.load(Relaxed) {
            if !is_trustworthy(file) {
                return false;
            }
            self.device.store(status.device, Relaxed);
        }
        true
    }
}

/// Whether a file system keeps this machine's time, and stamps a folder when its names change.
#[cfg(target_os = "linux")]
fn is_trustworthy(file: &Path) -> bool {
    // ext2 to ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS.
    const KINDS: [u32; 7] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0x2fc1_2fc1, 0xf2f5_2010];
    rustix::fs::statfs(file).is_ok_and(|system| KINDS.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_trustworthy(file: &Path) -> bool {
    rustix::fs::statfs(file)
        .is_ok_and(|system| system.f_fstypename.map(|letter| letter as u8).starts_with(b"apfs\0"))
}
