//! Stamps, and the clock that says when one can be trusted.

use std::fs::{File, OpenOptions};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};
use std::{io, thread};

use rustix::fs::{FileType, Stat, Timespec, Timestamps, UTIME_NOW};

use super::layout;

pub const SECOND: i64 = 1_000_000_000;

/// What the file system says of a file without reading it. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub mtime: i64,
    pub ctime: i64,
    pub inode: u64,
    pub mode: u32,
}

/// A stamp with what is not part of it: device numbers change between boots and hosts.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub stamp: Stamp,
    pub device: u64,
    pub links: u64,
}

impl Stamp {
    pub const BYTES: usize = 36;

    /// Of what a path leads to, if that can be told.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        Some(Status::of(path, true).ok()??.stamp)
    }

    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode as _)
    }

    /// Whether this is the same file, unwritten: a rename or a new link moves only `ctime`.
    pub fn same_content(&self, other: &Self) -> bool {
        Self { ctime: other.ctime, ..*self } == *other
    }

    /// The `ctime` in a stamp's bytes.
    pub fn ctime_in(bytes: &[u8]) -> i64 {
        bytes
            .get(16..24)
            .and_then(|bytes| bytes.try_into().ok())
            .map_or(i64::MAX, i64::from_le_bytes)
    }

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        let words = [self.size, self.mtime as u64, self.ctime as u64, self.inode];
        for (place, word) in bytes.chunks_exact_mut(8).zip(words) {
            place.copy_from_slice(&word.to_le_bytes());
        }
        bytes[32..].copy_from_slice(&self.mode.to_le_bytes());
        bytes
    }
}

impl Status {
    /// The file at a path, or the link itself unless `follow`. None if nothing is there.
    pub fn of(path: impl AsRef<Path>, follow: bool) -> io::Result<Option<Self>> {
        let path = path.as_ref();
        Self::found(if follow { rustix::fs::stat(path) } else { rustix::fs::lstat(path) })
    }

    pub(super) fn found(stat: rustix::io::Result<Stat>) -> io::Result<Option<Self>> {
        match stat {
            Ok(stat) => Ok(Some(stat.into())),
            Err(rustix::io::Errno::NOENT | rustix::io::Errno::NOTDIR) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub fn of_open(file: &File) -> io::Result<Self> {
        Ok(rustix::fs::fstat(file)?.into())
    }
}

impl From<Stat> for Status {
    // The fields' types differ between systems.
    #[allow(clippy::unnecessary_cast)]
    fn from(stat: Stat) -> Self {
        let time = |seconds: i64, nanos: i64| seconds.saturating_mul(SECOND).saturating_add(nanos);
        let stamp = Stamp {
            size: stat.st_size as u64,
            mtime: time(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            ctime: time(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            inode: stat.st_ino as u64,
            mode: stat.st_mode as u32,
        };
        Self { stamp, device: stat.st_dev as u64, links: stat.st_nlink as u64 }
    }
}

/// The time by the machine's clock, in nanoseconds.
pub fn now() -> i64 {
    let since = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH);
    since.map_or(0, |since| since.as_nanos() as i64)
}

/// Dates a file back by more than any file system's tick, so that every later write changes its
/// stamp. Gives that stamp.
pub fn date_back(file: &File) -> io::Result<Stamp> {
    file.set_modified(file.metadata()?.modified()? - Duration::from_secs(3))?;
    Ok(Status::of_open(file)?.stamp)
}

/// The file system's own clock, read by touching a file.
///
/// A file that is written in the clock tick in which it was hashed keeps its stamp. So a digest
/// may be reused only if the stamp was already older than the clock: the file had *settled*.
#[derive(Default)]
pub struct Clock {
    file: OnceLock<(File, u64)>,
    last: AtomicI64,
}

impl Clock {
    /// The coarsest tick in use (FAT), assumed where the clock cannot be read.
    pub const COARSE: i64 = 2 * SECOND;

    pub fn settled(&self, status: &Status) -> bool {
        let Stamp { mtime, ctime, .. } = status.stamp;
        // Some systems do not move ctime; but a far later mtime was set by hand, not by a write.
        let changed = if mtime > ctime && mtime < now() + Self::COARSE { mtime } else { ctime };
        match self.file() {
            Some((file, device)) if *device == status.device => {
                // Since Linux 6.13, a second touch within one tick gets a finer time.
                changed < self.last.load(Relaxed) || (0..2).any(|_| changed < self.read(file))
            }
            _ => changed < now() - Self::COARSE,
        }
    }

    /// Waits for a file to settle, for no longer than `patience`.
    pub fn wait(&self, status: &Status, patience: Duration) -> bool {
        let pause = Duration::from_millis(1);
        for _ in 0..patience.min(Duration::from_nanos(Self::COARSE as u64)).as_millis() {
            if self.settled(status) {
                return true;
            }
            thread::sleep(pause);
        }
        self.settled(status)
    }

    /// Waits for the clock to move on, and gives its reading. None if it cannot be read.
    pub fn next_tick(&self, patience: Duration) -> Option<i64> {
        let (file, _) = self.file()?;
        let (before, began) = (self.read(file), Instant::now());
        while self.read(file) <= before && began.elapsed() < patience {
            thread::sleep(Duration::from_millis(1));
        }
        Some(self.read(file))
    }

    fn file(&self) -> Option<&(File, u64)> {
        if self.file.get().is_none() {
            let file = OpenOptions::new().append(true).open(layout::CLOCK).ok()?;
            let device = Status::of_open(&file).ok()?.device;
            self.file.get_or_init(|| (file, device));
        }
        self.file.get()
    }

    fn read(&self, file: &File) -> i64 {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        // If the touch fails the reading is an old one, which errs on the safe side.
        let _ =
            rustix::fs::futimens(file, &Timestamps { last_access: now, last_modification: now });
        let reading = Status::of_open(file).map_or(0, |status| status.stamp.mtime);
        self.last.store(reading, Relaxed);
        reading
    }
}
