//! A table that every job is looked up in: row by row for a few, and in bulk for many.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use arc_swap::ArcSwap;
use foldhash::HashSet;
use foldhash::quality::FixedState;
use hashbrown::HashTable;
use rusqlite::{Connection, Row};

use super::State;
use crate::files::pool::lock;
use crate::text::problem::Result;

/// A scan reads about this many rows in the time of one look-up.
const SCAN_GAIN: usize = 12;
/// Fewer look-ups than this are not worth a thread and a connection.
const FEW: usize = 400;

pub(super) struct Table {
    one: String,
    all: String,
    count: String,
    /// How many of a value's first bytes a look-up must know.
    guard: usize,
    scan: ArcSwap<Scan>,
    /// The hashes of the keys that were written one by one, and whether there are any.
    written: Mutex<HashSet<u64>>,
    any_written: AtomicBool,
}

/// A reading in bulk, from the decision to make it until it is out of date.
#[derive(Default)]
struct Scan {
    /// Only a hint starts a later one, since a long build would otherwise scan again and again.
    is_later: bool,
    /// The largest number of look-ups for which it has been considered.
    considered: AtomicUsize,
    asked: AtomicUsize,
    deciding: AtomicBool,
    started: AtomicBool,
    /// None if it failed; a look-up then meets the error again and reports it.
    bulk: OnceLock<Option<Bulk>>,
}

/// Rows end to end: a hash of the key and the guard, the length of the rest, and the rest.
/// Leaving those two out saves a third of the memory, which is most of a large survey's.
struct Bulk {
    bytes: Vec<u8>,
    index: HashTable<u32>,
}

fn hash(key: &[u8], guard: &[u8]) -> u64 {
    FixedState::default().hash_one((key, guard))
}

fn entry(bytes: &[u8], at: u32) -> (u64, &[u8]) {
    let row = &bytes[at as usize..];
    let hash = u64::from_ne_bytes(std::array::from_fn(|index| row[index]));
    let length = u32::from_ne_bytes(std::array::from_fn(|index| row[8 + index]));
    (hash, &row[12..][..length as usize])
}

impl Bulk {
    fn scan(db: &Connection, table: &Table) -> rusqlite::Result<Self> {
        let (mut bytes, mut count) = (Vec::new(), 0);
        let mut statement = db.prepare(&table.all)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            let (key, value) = (row.get_ref(0)?.as_bytes()?, row.get_ref(1)?.as_bytes()?);
            let Some((guard, rest)) = value.split_at_checked(table.guard) else { continue };
            count += 1;
            for piece in
                [&hash(key, guard).to_ne_bytes()[..], &(rest.len() as u32).to_ne_bytes(), rest]
            {
                bytes.extend_from_slice(piece);
            }
        }
        let end = u32::try_from(bytes.len()).map_err(|_| rusqlite::Error::InvalidQuery)?;
        let (mut index, mut at) = (HashTable::with_capacity(count), 0);
        while at < end {
            let (hash, rest) = entry(&bytes, at);
            index.insert_unique(hash, at, |at| entry(&bytes, *at).0);
            at += (12 + rest.len()) as u32;
        }
        Ok(Self { bytes, index })
    }
}

impl Table {
    pub fn new(name: &str, key: &str, value: &str, guard: usize) -> Self {
        Self {
            guard,
            one: format!("SELECT {value} FROM {name} WHERE {key} = ?"),
            all: format!("SELECT {key}, {value} FROM {name}"),
            count: format!("SELECT 1 FROM {name} LIMIT 1 OFFSET ?"),
            scan: ArcSwap::default(),
            written: Mutex::default(),
            any_written: false.into(),
        }
    }

    /// Starts a scan on another thread if this many look-ups would cost more.
    pub fn expect(self: &Arc<Self>, state: &State, lookups: usize) {
        let Some(source) = state.source else { return };
        let scan = self.scan.load();
        if lookups < FEW.max(scan.considered.load(Relaxed) * 2) || scan.deciding.swap(true, Relaxed)
        {
            return;
        }
        scan.considered.store(lookups, Relaxed);
        let (table, scan) = (self.clone(), Arc::clone(&scan));
        let _ = std::thread::Builder::new().spawn(move || {
            let Ok(db) = source.connect() else { return };
            let is_larger =
                |rows: usize| db.query_row(&table.count, [rows as i64], |_| Ok(())).is_ok();
            // So many look-ups pay for a scan of any table that fits in memory.
            let worth_it = lookups > 40_000 || !is_larger(lookups * SCAN_GAIN);
            scan.started.store(worth_it, Relaxed);
            scan.deciding.store(worth_it, Relaxed);
            if worth_it {
                let _ = db.execute_batch("PRAGMA cache_size = 16");
                scan.bulk.get_or_init(|| Bulk::scan(&db, &table).ok());
            }
        });
    }

    /// Reads what follows `guard` in a key's value, if that starts with it.
    pub fn get<T>(
        self: &Arc<Self>,
        state: &State,
        key: &str,
        guard: &[u8],
        read: impl FnOnce(&[u8]) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let scan = self.scan.load();
        if !state.is_stored() && !self.any_written.load(Relaxed) && !scan.is_later {
            return Ok(None);
        }
        if scan.started.load(Relaxed) {
            let hashed = hash(key.as_bytes(), guard);
            let written = self.any_written.load(Relaxed) && lock(&self.written).contains(&hashed);
            if let Some(Bulk { bytes, index }) = scan.bulk.wait().as_ref().filter(|_| !written) {
                let found = index.find(hashed, |at| entry(bytes, *at).0 == hashed);
                return found
                    .map(|at| read(entry(bytes, *at).1))
                    .transpose()
                    .map_err(|error| state.problem(&error));
            }
        } else if !scan.is_later {
            self.expect(state, scan.asked.fetch_add(1, Relaxed));
        }
        let read =
            |row: &Row| row.get_ref(0)?.as_bytes()?.strip_prefix(guard).map(read).transpose();
        state.row(&self.one, [key], read).map(Option::flatten)
    }

    /// For a table without guards.
    pub fn note_written(&self, key: &str) {
        self.any_written.store(true, Relaxed);
        lock(&self.written).insert(hash(key.as_bytes(), &[]));
    }

    /// Rows that are not known one by one have been committed since the scan.
    pub fn outdate(&self) {
        self.scan.store(Arc::new(Scan { is_later: true, ..Scan::default() }));
    }
}
