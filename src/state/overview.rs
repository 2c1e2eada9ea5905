//! The questions that only the reading commands ask of the history.

use super::State;
use super::claim::Claim;
use super::live::{self, Build};
use super::outcome::Outcome;
use crate::text::problem::Result;

impl State {
    /// How many of a run's jobs had each outcome in their last attempt.
    pub fn outcomes(&self, run: i64) -> Result<Vec<(Outcome, usize)>> {
        let sql = "SELECT outcome, count(*) FROM
                   (SELECT outcome, max(seq) FROM attempts WHERE run = ? GROUP BY job) GROUP BY 1";
        self.rows(sql, [run], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as usize)))
    }

    pub fn count_attempts(&self, run: i64) -> Result<usize> {
        self.count("SELECT count(*) FROM attempts WHERE run = ?", [run])
    }

    pub fn count_runs(&self) -> Result<usize> {
        self.count("SELECT count(*) FROM runs", [])
    }

    fn count(&self, sql: &str, params: impl rusqlite::Params) -> Result<usize> {
        Ok(self.row(sql, params, |row| row.get::<_, i64>(0))?.unwrap_or(0) as usize)
    }

    /// The numbers of a run's attempts: those that went wrong, and then the slowest.
    pub fn notable_attempts(&self, run: i64, most: usize) -> Result<Vec<u64>> {
        let sql = "SELECT seq FROM attempts WHERE run = ?
                   ORDER BY outcome IN ('built', 'restored'), millis DESC LIMIT ?";
        self.rows(sql, (run, most as i64), |row| Ok(row.get::<_, i64>(0)? as u64))
    }

    /// The number of the attempt that ended last in a run, and when it did.
    pub fn final_attempt(&self, run: i64) -> Result<Option<(u64, i64)>> {
        let sql =
            "SELECT seq, started + millis FROM attempts WHERE run = ? ORDER BY 2 DESC, 1 DESC";
        self.row(sql, [run], |row| Ok((row.get::<_, i64>(0)? as u64, row.get(1)?)))
    }

    /// The newest run in which a job's recipe ran. It goes through all attempts.
    pub fn last_run_of(&self, job: &str) -> Result<Option<i64>> {
        let sql =
            "SELECT run FROM attempts WHERE job = ? AND outcome != 'restored' ORDER BY run DESC";
        self.row(sql, [job], |row| row.get(0))
    }

    /// The id of the result that a job had when another result was recorded.
    pub fn result_before(&self, job: &str, result: i64) -> Result<Option<i64>> {
        let sql = "SELECT id FROM results WHERE job = ? AND id < ? ORDER BY id DESC";
        self.row(sql, (job, result), |row| row.get(0))
    }

    /// What SQLite finds wrong with the file.
    pub fn check(&self) -> Result<Vec<String>> {
        let mut faults: Vec<String> = self.rows("PRAGMA quick_check", [], |row| row.get(0))?;
        faults.retain(|fault| fault != "ok");
        Ok(faults)
    }
}

impl Build {
    /// Whether it may write a file, or run a task.
    pub fn may_make(&self, file: &str) -> bool {
        let mut claim = Claim::default();
        claim.read(file);
        claim.meets(&std::fs::read(live::file(self.run, "claim")).unwrap_or_default())
    }
}
