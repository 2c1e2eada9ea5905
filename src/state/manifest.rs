//! Reads and writes digests, heads and results.

use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashSet};
use rusqlite::Row;

use super::record::{Digests, Head, Kept, Made, decode, encode};
use super::{State, now};
use crate::files::digest::Digest;
use crate::files::disk::{Content, Known, Memory};
use crate::files::stamp::Stamp;
use crate::text::problem::Result;

impl Memory for State {
    /// A failed read only costs a rehash, and shows again when a job is judged.
    fn recall(&self, path: &str, stamp: &Stamp) -> Option<Content> {
        if stamp.ctime > self.doubtful_after.load(Relaxed) {
            return None;
        }
        self.files
            .get(self, path, &stamp.to_bytes(), |content| Ok(content.try_into().ok()))
            .ok()??
    }

    fn expect(&self, files: usize, jobs: usize) {
        self.files.expect(self, files);
        self.jobs.expect(self, jobs);
    }
}

fn kept(row: &Row) -> rusqlite::Result<Kept> {
    Ok(Kept { id: row.get(0)?, run: row.get(1)?, made: decode(row.get_ref(2)?.as_bytes()?)? })
}

impl State {
    /// Forgets what was read in bulk, since another build has ended.
    pub fn outdate(&self) {
        self.jobs.outdate();
        self.forget_placed();
    }

    /// Stores digests that were taken, and commits.
    pub fn remember(&self, learned: &[(Box<str>, Known)]) -> Result<()> {
        if learned.is_empty() {
            return self.commit();
        }
        self.prepare_to_write()?;
        self.note_written()?;
        self.write(|db| {
            // Many rows a statement cost half as much as one.
            for rows in learned.chunks(128) {
                let places = vec!["(?, ?)"; rows.len()].join(",");
                let mut insert =
                    db.prepare_cached(&format!("REPLACE INTO files VALUES {places}"))?;
                for (at, (path, known)) in rows.iter().enumerate() {
                    insert.raw_bind_parameter(2 * at + 1, &**path)?;
                    insert.raw_bind_parameter(2 * at + 2, &known[..])?;
                }
                insert.raw_execute()?;
            }
            Ok(())
        })?;
        self.commit().map(|()| self.files.outdate())
    }

    /// Drops the digests that a power cut may have made wrong.
    pub(super) fn forget_doubtful(&self) -> Result<()> {
        let is_doubtful = |known: &[u8]| Stamp::ctime_in(known) > self.doubtful_after.load(Relaxed);
        self.forget_files(|_, known| is_doubtful(known))?;
        self.commit()?;
        self.files.outdate();
        self.doubtful_after.store(i64::MAX, Relaxed);
        Ok(())
    }

    pub(super) fn forget_files(&self, unwanted: impl Fn(&str, &[u8]) -> bool) -> Result<()> {
        let pick = |row: &Row| {
            let path = row.get_ref(0)?.as_str()?;
            Ok(unwanted(path, row.get_ref(1)?.as_bytes()?).then(|| path.to_owned()))
        };
        let paths = self.rows("SELECT path, known FROM files", [], pick)?;
        paths
            .iter()
            .flatten()
            .try_for_each(|path| self.execute("DELETE FROM files WHERE path = ?", [path]))
    }

    pub fn head(&self, job: &str) -> Result<Head> {
        Ok(self.jobs.get(self, job, &[], decode)?.unwrap_or_default())
    }

    pub fn set_head(&self, job: &str, head: &Head) -> Result<()> {
        self.jobs.note_written(job);
        let (result, run) =
            (head.good.as_ref().map(|good| good.result), head.attempt.map(|(run, _)| run));
        self.write(|db| {
            db.prepare_cached("REPLACE INTO jobs VALUES (?, ?, ?, ?)")?
                .execute((job, encode(head)?, result, run))
                .map(drop)
        })
    }

    /// Forgets a job's current result, and lets none of its older ones be restored.
    pub fn forget_job(&self, job: &str) -> Result<()> {
        self.jobs.note_written(job);
        self.execute("DELETE FROM jobs WHERE job = ?", [job])?;
        self.execute("UPDATE results SET usable = 0 WHERE job = ?", [job])
    }

    /// Lets a result not be restored.
    pub fn spoil(&self, result: i64) -> Result<()> {
        self.execute("UPDATE results SET usable = 0 WHERE id = ?", [result])
    }

    pub fn add_result(
        &self,
        job: &str,
        fingerprint: Digest,
        run: i64,
        usable: bool,
        made: &Made,
    ) -> Result<i64> {
        let sql = "INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?)";
        self.write(|db| {
            db.prepare_cached(sql)?.insert((job, fingerprint, run, now(), usable, encode(made)?))
        })
    }

    pub fn result(&self, id: i64) -> Result<Option<Kept>> {
        self.row("SELECT id, run, body FROM results WHERE id = ?", [id], kept)
    }

    /// The results that may be restored, newest first.
    pub fn results_with(&self, job: &str, fingerprint: Digest) -> Result<Vec<Kept>> {
        let sql = "SELECT id, run, body FROM results WHERE job = ? AND fingerprint = ? AND usable ORDER BY id DESC";
        self.rows(sql, (job, fingerprint), kept)
    }

    /// All of a job's results, newest first.
    pub fn results_of(&self, job: &str) -> Result<Vec<Kept>> {
        self.rows("SELECT id, run, body FROM results WHERE job = ? ORDER BY id DESC", [job], kept)
    }

    /// The result that a job had when a run ended.
    pub fn result_as_of(&self, job: &str, run: i64) -> Result<Option<Kept>> {
        self.row(
            "SELECT id, run, body FROM results WHERE job = ? AND run <= ? ORDER BY id DESC",
            (job, run),
            kept,
        )
    }

    /// The keys of all jobs that have a result.
    pub fn jobs_with_results(&self) -> Result<Vec<String>> {
        self.rows("SELECT DISTINCT job FROM results ORDER BY job", [], |row| row.get(0))
    }

    /// Stores a piece of a long input list, unless it is there.
    pub fn add_list<'a>(
        &self,
        digest: Digest,
        members: impl FnOnce() -> Vec<(&'a str, Digest)>,
    ) -> Result<()> {
        if self.has_list(digest)? {
            return Ok(());
        }
        self.write(|db| {
            db.prepare_cached("INSERT OR IGNORE INTO lists VALUES (?, ?)")?
                .execute((digest, encode(&members())?))
                .map(drop)
        })
    }

    /// Whether a list or a piece is stored.
    pub fn has_list(&self, digest: Digest) -> Result<bool> {
        Ok(self.row("SELECT 1 FROM lists WHERE digest = ?", [digest], |_| Ok(()))?.is_some())
    }

    /// The members of a piece, or the pieces of a list.
    pub fn list(&self, digest: Digest) -> Result<Digests> {
        let members = self.row("SELECT body FROM lists WHERE digest = ?", [digest], |row| {
            decode(row.get_ref(0)?.as_bytes()?)
        });
        members.map(Option::unwrap_or_default)
    }

    /// Each rule's own logs, scratch files and databases.
    pub fn own_files(&self) -> Result<HashMap<String, HashSet<String>>> {
        let mut own: HashMap<String, HashSet<String>> = HashMap::default();
        for (rule, path) in
            self.rows("SELECT rule, path FROM own", [], |row| Ok((row.get(0)?, row.get(1)?)))?
        {
            own.entry(rule).or_default().insert(path);
        }
        Ok(own)
    }

    pub fn add_own(&self, rule: &str, path: &str) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO own VALUES (?, ?)", (rule, path))
    }

    pub fn drop_own(&self, rule: &str, path: &str) -> Result<()> {
        self.execute("DELETE FROM own WHERE rule = ? AND path = ?", (rule, path))
    }
}
