//! The manifest, the run history and the store's index, in one SQLite file (`schema.sql`),
//! and the files through which running builds know of each other.

pub mod browse;
pub mod claim;
pub mod history;
pub mod live;
mod manifest;
mod open;
pub mod outcome;
mod overview;
mod placed;
pub mod record;
pub mod sessions;
pub mod store;
mod table;

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row};

pub use self::open::{Access, boot, make_home};
use self::placed::Folders;
use self::table::Table;
use crate::files::pool::lock;
use crate::files::{layout, stamp};
use crate::text::problem::{Problem, Result};

/// Any thread may use it. Writes gather in one transaction until `commit`.
pub struct State {
    connection: Mutex<Connection>,
    /// How to open it again, unless it only lives in memory.
    source: Option<open::Source>,
    files: Arc<Table>,
    jobs: Arc<Table>,
    folders: Mutex<Folders>,
    /// Digests of files that changed after this time may not have reached the disk.
    doubtful_after: AtomicI64,
    damaged: AtomicBool,
    flushing: Mutex<Option<JoinHandle<()>>>,
    /// What the user should be told about how it was found.
    pub notice: Option<String>,
}

/// The time in the unit that the state uses.
pub fn now() -> i64 {
    stamp::now() / 1_000_000
}

impl State {
    /// Whether a read has shown that the file is damaged.
    pub fn is_damaged(&self) -> bool {
        self.damaged.load(Relaxed)
    }

    /// Whether it was read from its file, rather than found missing or damaged.
    pub fn is_stored(&self) -> bool {
        self.source.is_some()
    }

    /// Whether the machine has been started again since outputs were last written.
    fn doubts_digests(&self) -> bool {
        self.doubtful_after.load(Relaxed) != i64::MAX
    }

    pub fn commit(&self) -> Result<()> {
        self.read(|db| {
            if db.is_autocommit() {
                Ok(())
            } else {
                db.prepare_cached("COMMIT")?.execute([]).map(drop)
            }
        })
    }

    /// Closes the file, as dropping the state would.
    pub fn close(&self) {
        self.end_flushing();
        if let Ok(nothing) = Connection::open_in_memory() {
            *lock(&self.connection) = nothing;
        }
    }

    /// A value that other modules keep under a name.
    pub fn setting(&self, key: &str) -> Result<Option<String>> {
        self.row("SELECT value FROM meta WHERE key = ?", [key], |row| row.get(0))
    }

    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        self.execute("REPLACE INTO meta VALUES (?, ?)", (key, value))
    }

    fn read<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&lock(&self.connection)).map_err(|error| self.problem(&error))
    }

    fn write<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.read(|db| {
            if db.is_autocommit() {
                db.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
            }
            work(db)
        })
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.write(|db| db.prepare_cached(sql)?.execute(params).map(drop))
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.read(|db| db.prepare_cached(sql)?.query_row(params, read).optional())
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.read(|db| db.prepare_cached(sql)?.query_map(params, read)?.collect())
    }

    fn problem(&self, error: &rusqlite::Error) -> Problem {
        if is_damage(error) {
            self.damaged.store(true, Relaxed);
            return Problem::new(format!("the manifest {} is damaged: {error}", layout::STATE))
                .advise("the next build sets it aside and starts a new one");
        }
        unusable(error)
    }
}

/// SQLite reports some effects of a full disk only as an I/O error.
fn unusable(error: &rusqlite::Error) -> Problem {
    let is_full =
        rustix::fs::statvfs(layout::HOME).is_ok_and(|disk| disk.f_bavail * disk.f_frsize < 1 << 20);
    let cause = if is_full { "the disk is full".to_owned() } else { error.to_string() };
    Problem::new(format!("cannot use {}: {cause}", layout::STATE))
}

fn is_damage(error: &rusqlite::Error) -> bool {
    use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, Utf8Error};
    matches!(error, FromSqlConversionFailure(..) | InvalidColumnType(..) | Utf8Error(..))
        || matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        )
        || error.to_string().starts_with("no such table")
}
