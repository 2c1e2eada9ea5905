//! Opens the state file: creates it, checks its format, and sets a damaged one aside.

use std::fs::{self, File};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use super::table::Table;
use super::{State, is_damage, live, now, unusable};
use crate::files::pool::lock;
use crate::files::stamp::Stamp;
use crate::files::{layout, moves};
use crate::text::problem::{Context, Problem, Result};

/// Each script takes the state from the format before it to the next. Released ones never change.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
const FORMAT: i64 = MIGRATIONS.len() as i64;
/// Longer than the kernel holds back written data, in milliseconds.
const WRITE_BACK: i64 = 120_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Changes nothing. A state that is missing or damaged reads as empty.
    Read,
    Write,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Shared,
    /// On a read-only file system, where SQLite cannot take its locks.
    Frozen,
}

impl Source {
    pub fn connect(self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
        let db = match self {
            Self::Shared => Connection::open_with_flags(
                layout::STATE,
                flags | OpenFlags::SQLITE_OPEN_READ_WRITE,
            )?,
            Self::Frozen => {
                let uri = format!("file:{}?immutable=1", layout::STATE);
                Connection::open_with_flags(uri, flags | OpenFlags::SQLITE_OPEN_READ_ONLY)?
            }
        };
        db.busy_timeout(Duration::from_secs(600))?;
        Ok(db)
    }

    fn open(self) -> rusqlite::Result<(Connection, i64)> {
        let db = self.connect()?;
        let format = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        Ok((db, format))
    }
}

/// Makes the state folder, which keeps itself out of git.
pub fn make_home() -> Result<()> {
    let ignore = format!("{}/.gitignore", layout::HOME);
    let made = fs::create_dir_all(layout::LIVE)
        .and_then(|()| if moves::exists(&ignore) { Ok(()) } else { fs::write(ignore, "*\n") });
    made.context(|| format!("cannot make {}", layout::HOME))
}

impl State {
    pub fn open(access: Access) -> Result<Self> {
        let (mut source, mut opened) = (Source::Shared, Source::Shared.open());
        if access == Access::Read
            && opened.as_ref().is_err_and(|error| !is_damage(error))
            && moves::exists(layout::STATE)
        {
            (source, opened) = (Source::Frozen, Source::Frozen.open());
        }
        let fault = match opened {
            Ok((_, format)) if format > FORMAT => {
                return Err(Problem::new(format!(
                    "{} was written by a newer datamake: its format is {format}, and this one reads {FORMAT}",
                    layout::STATE
                ))
                .advise("upgrade datamake"));
            }
            Ok((db, FORMAT)) if moves::exists(layout::CLOCK) || access == Access::Read => {
                match Self::on(db, Some(source)) {
                    Ok(state) => return Ok(state),
                    Err(error) => Some(error),
                }
            }
            Ok(_) => None,
            Err(error) => Some(error).filter(|_| moves::exists(layout::STATE)),
        };
        if let Some(error) = fault.as_ref().filter(|error| !is_damage(error)) {
            return Err(unusable(error));
        }
        let doing = || format!("cannot create {}", layout::STATE);
        if access == Access::Write {
            return Self::create(fault.is_some());
        }
        let db = Connection::open_in_memory().context(doing)?;
        let state = migrate(&db).and_then(|()| Self::on(db, None)).context(doing)?;
        let notice = fault.map(|error| {
            format!("the manifest is damaged ({error}), so every job counts as never built")
        });
        Ok(Self { notice, ..state })
    }

    /// Whether opening it to write would give the same.
    pub fn is_writable(&self) -> bool {
        matches!(self.source, Some(Source::Shared)) && moves::exists(layout::CLOCK)
    }

    /// Sets aside a state that has turned out to be damaged, and starts a new one.
    pub fn replace_damaged() -> Result<Self> {
        Self::create(true)
    }

    fn create(damaged: bool) -> Result<Self> {
        let doing = || format!("cannot create {}", layout::STATE);
        make_home()?;
        let _gate = live::gate()?;
        let format = Source::Shared.open().map_or(0, |(_, format)| format);
        // The clock file is made last, so it shows that there once was a whole state.
        let lost = format == 0 && moves::exists(layout::CLOCK);
        let notice = (damaged || lost).then(set_aside).transpose().context(doing)?;
        let make = || {
            let db = Connection::open(layout::STATE)?;
            db.busy_timeout(Duration::from_secs(600))?;
            // Until the schema is there, a power cut has nothing to spoil.
            // Each job's commit writes six pages, so small ones are quicker.
            db.execute_batch("PRAGMA synchronous = OFF; PRAGMA page_size = 2048")?;
            let journal = if is_networked() {
                "PRAGMA journal_mode = TRUNCATE"
            } else {
                "PRAGMA journal_mode = WAL"
            };
            db.query_row(journal, [], |_| Ok(()))?;
            migrate(&db)?;
            if notice.is_some() {
                db.execute("INSERT INTO sqlite_sequence VALUES ('runs', ?)", [last_run_on_disk()])?;
            }
            Self::on(db, Some(Source::Shared))
        };
        let state = make().map_err(|error| unusable(&error))?;
        moves::remove(layout::SEAL).and_then(|()| File::create(layout::CLOCK)).context(doing)?;
        Ok(Self { notice, ..state })
    }

    fn on(db: Connection, source: Option<Source>) -> rusqlite::Result<Self> {
        db.set_prepared_statement_cache_capacity(64);
        let last: Option<String> =
            db.query_row("SELECT max(value) FROM meta WHERE key = 'written'", [], |row| {
                row.get(0)
            })?;
        let doubtful_after = match last.as_ref().and_then(|last| last.split_once(' ')) {
            Some((at, then)) if then != boot() => {
                at.parse().map_or(0, |at: i64| (at - WRITE_BACK) * 1_000_000)
            }
            _ => i64::MAX,
        };
        Ok(Self {
            connection: Mutex::new(db),
            source,
            files: Arc::new(Table::new("files", "path", "known", Stamp::BYTES)),
            jobs: Arc::new(Table::new("jobs", "job", "head", 0)),
            folders: Mutex::default(),
            doubtful_after: doubtful_after.into(),
            damaged: false.into(),
            flushing: Mutex::default(),
            notice: None,
        })
    }

    /// Sets the connection up for a build's many small transactions.
    pub(super) fn prepare_to_write(&self) -> Result<()> {
        self.commit()?;
        self.read(|db| {
            // A project may have been moved to a network file system, where WAL is not safe.
            if is_networked() {
                db.query_row("PRAGMA journal_mode = TRUNCATE", [], |_| Ok(()))?;
            }
            db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -4000")?;
            db.query_row("PRAGMA wal_autocheckpoint = 32000", [], |_| Ok(()))
        })
    }

    /// Commits a build's first write. SQLite waits for the disk when it begins a log, so that no
    /// older entries can be taken for new ones. An empty log has none.
    pub(super) fn write_first<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        self.prepare_to_write()?;
        let log = fs::metadata([layout::STATE, "-wal"].concat());
        if log.is_ok_and(|log| log.len() == 0) && !is_networked() {
            self.read(|db| db.execute_batch("PRAGMA synchronous = OFF"))?;
        }
        let written = write();
        let committed = self.commit();
        let restored = self.read(|db| db.execute_batch("PRAGMA synchronous = NORMAL"));
        written.and_then(|written| committed.and(restored).map(|()| written))
    }

    /// Writes the log back now, which closing would otherwise wait for.
    pub fn flush(&self) -> Result<()> {
        self.end_flushing();
        self.read(checkpoint)
    }

    /// The same on another thread, unless one is at it. A build then seldom waits for the disk.
    pub fn begin_flushing(&self) {
        let mut flushing = lock(&self.flushing);
        if let Some(source) =
            self.source.filter(|_| flushing.as_ref().is_none_or(JoinHandle::is_finished))
        {
            // Whatever goes wrong shows again in the build's own writes.
            let flush = move || _ = source.connect().and_then(|db| checkpoint(&db));
            *flushing = std::thread::Builder::new().spawn(flush).ok();
        }
    }

    pub(super) fn end_flushing(&self) {
        if let Some(flushing) = lock(&self.flushing).take() {
            let _ = flushing.join();
        }
    }

    /// Notes that outputs have been written, with no fsync, in this boot of the machine.
    /// After another boot the last of them are hashed again, in case it was a power cut.
    pub(super) fn note_written(&self) -> Result<()> {
        if self.doubts_digests() {
            self.forget_doubtful()?;
        }
        self.set("written", &format!("{} {}", now(), boot()))
    }
}

fn checkpoint(db: &Connection) -> rusqlite::Result<()> {
    db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
}

fn migrate(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch("BEGIN IMMEDIATE")?;
    let format: i64 = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    for script in MIGRATIONS.iter().skip(format as usize) {
        db.execute_batch(script)?;
    }
    db.execute_batch(&format!("PRAGMA user_version = {FORMAT}; COMMIT"))
}

/// The store goes too: without its index, what it holds would be taken for rubbish.
fn set_aside() -> std::io::Result<String> {
    let suffix = format!(".damaged-{}", now());
    let was_there = moves::exists(layout::STATE);
    for file in ["", "-wal", "-shm", "-journal"]
        .map(|end| [layout::STATE, end].concat())
        .into_iter()
        .chain([layout::STORE.into()])
    {
        if moves::exists(&file) {
            fs::rename(&file, [file.as_str(), &suffix].concat())?;
        }
    }
    Ok(if was_there {
        format!("the manifest was damaged and is kept as {}{suffix}; rebuilding", layout::STATE)
    } else {
        format!("the manifest {} is missing; rebuilding", layout::STATE)
    })
}

/// Run ids name folders, so a new state goes on after those that are there.
fn last_run_on_disk() -> i64 {
    let entries = [layout::LOGS, layout::RESCUED, layout::LIVE]
        .into_iter()
        .filter_map(|folder| fs::read_dir(folder).ok());
    let id = |entry: fs::DirEntry| entry.path().file_stem()?.to_str()?.parse().ok();
    entries.flatten().flatten().filter_map(id).max().unwrap_or(0)
}

/// Tells one start of the machine from another.
#[cfg(target_os = "linux")]
pub fn boot() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

/// The minute in which the machine started, which is enough to tell boots apart.
#[cfg(not(target_os = "linux"))]
pub fn boot() -> String {
    let mut up = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `up` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut up) };
    ((now() / 1000 - up.tv_sec) / 60).to_string()
}

#[cfg(target_os = "linux")]
fn is_networked() -> bool {
    // NFS, SMB, CIFS, SMB2, Lustre, GPFS, BeeGFS, Ceph, PanFS, 9P, AFS and FUSE.
    const KINDS: [u32; 12] = [
        0x6969,
        0x517b,
        0xff53_4d42,
        0xfe53_4d42,
        0x0bd0_0bd0,
        0x4750_4653,
        0x1983_0326,
        0x00c3_6400,
        0xaad7_aaea,
        0x0102_1997,
        0x5346_414f,
        0x6573_5546,
    ];
    rustix::fs::statfs(layout::HOME).is_ok_and(|system| KINDS.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_networked() -> bool {
    rustix::fs::statfs(layout::HOME)
        .is_ok_and(|system| system.f_flags & libc::MNT_LOCAL as u32 == 0)
}
