//! How far each schedule has come, and the attempts of its session times.

use std::fs::File;

use jiff::Timestamp;
use serde::Serialize;

use super::live::is_locked;
use super::{State, now};
use crate::files::{layout, moves};
use crate::text::problem::{Context, Result};

/// Of each schedule, so many attempts are kept.
const KEPT: i64 = 10_000;

/// How far a schedule has come.
#[derive(Clone, Debug)]
pub struct Mark {
    /// No session time up to this one, in RFC 3339, is due any more.
    pub reached: String,
    /// Stands for the schedule's session times, and changes when they do.
    pub grid: String,
    /// When it was last looked at.
    pub checked: i64,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct SessionAttempt {
    #[cfg_attr(feature = "web", schema(value_type = String, format = DateTime))]
    pub started: Timestamp,
    /// `running`, `succeeded`, `failed`, `refused`, `cancelled`, `interrupted` or `killed`.
    pub result: String,
    /// None if there was nothing to do; several if it had to plan again.
    pub runs: Vec<i64>,
    /// What went wrong, in one line.
    pub cause: Option<String>,
}

/// An attempt that this process is making. Its lock tells it from one that was killed.
pub struct OpenAttempt {
    id: i64,
    _lock: File,
}

fn lock_file(attempt: i64) -> String {
    format!("{}/{attempt}.attempt", layout::LIVE)
}

impl State {
    pub fn mark(&self, schedule: &str) -> Result<Option<Mark>> {
        let sql = "SELECT reached, grid, checked FROM schedules WHERE name = ?";
        self.row(sql, [schedule], |row| {
            Ok(Mark { reached: row.get(0)?, grid: row.get(1)?, checked: row.get(2)? })
        })
    }

    pub fn set_mark(&self, schedule: &str, mark: &Mark) -> Result<()> {
        self.prepare_to_write()?;
        let sql = "REPLACE INTO schedules VALUES (?, ?, ?, ?)";
        self.execute(sql, (schedule, &mark.reached, &mark.grid, mark.checked))?;
        self.commit()
    }

    pub fn begin_attempt(&self, schedule: &str, time: Timestamp) -> Result<OpenAttempt> {
        self.prepare_to_write()?;
        let sql = "INSERT INTO sessions (schedule, time, started) VALUES (?, ?, ?)";
        let row = (schedule, time.as_millisecond(), now());
        let id = self.write(|db| db.prepare_cached(sql)?.insert(row))?;
        let lock = moves::with_folders(lock_file(id), |name| File::create(name))
            .and_then(|lock| lock.lock().map(|()| lock))
            .context(|| format!("cannot write to {}", layout::LIVE))?;
        self.commit().map(|()| OpenAttempt { id, _lock: lock })
    }

    pub fn link_run(&self, attempt: &OpenAttempt, run: i64) -> Result<()> {
        self.execute(
            "UPDATE sessions SET runs = runs || ' ' || ? WHERE id = ?",
            (run, attempt.id),
        )?;
        self.commit()
    }

    pub fn end_attempt(
        &self,
        attempt: OpenAttempt,
        result: &str,
        cause: Option<&str>,
    ) -> Result<()> {
        let sql = "UPDATE sessions SET result = ?, cause = ? WHERE id = ?";
        self.execute(sql, (result, cause, attempt.id))?;
        self.commit()?;
        let _ = moves::remove(lock_file(attempt.id));
        Ok(())
    }

    /// Notes that what a killed run had left going has been cancelled, so that no tick resumes it.
    pub fn cancel_session_of(&self, run: i64) -> Result<()> {
        let sql =
            "UPDATE sessions SET result = 'cancelled' WHERE instr(runs || ' ', ' ' || ? || ' ')
                   AND coalesce(result, 'killed') IN ('killed', 'interrupted')";
        self.execute(sql, [run])?;
        self.commit()
    }

    /// The attempts of one session time, oldest first.
    pub fn session_attempts(&self, schedule: &str, time: Timestamp) -> Result<Vec<SessionAttempt>> {
        let sql =
            "SELECT id, started, runs FROM sessions WHERE schedule = ? AND time = ? ORDER BY id";
        let rows: Vec<(i64, i64, String)> =
            self.rows(sql, (schedule, time.as_millisecond()), |row| row.try_into())?;
        let attempt = |(id, started, runs): (i64, i64, String)| {
            // The lock is tried first, since it is given up only after the result is written.
            let unended = if is_locked(&lock_file(id)) { "running" } else { "killed" };
            let sql = "SELECT coalesce(result, ?), cause FROM sessions WHERE id = ?";
            let (result, cause) =
                self.row(sql, (unended, id), |row| row.try_into())?.unwrap_or_default();
            Ok(SessionAttempt {
                started: Timestamp::from_millisecond(started).unwrap_or_default(),
                result,
                runs: runs.split(' ').filter_map(|run| run.parse().ok()).collect(),
                cause,
            })
        };
        rows.into_iter().map(attempt).collect()
    }

    /// The newest session times that have an attempt.
    pub fn session_times(&self, schedule: &str, most: usize) -> Result<Vec<Timestamp>> {
        let sql =
            "SELECT DISTINCT time FROM sessions WHERE schedule = ? ORDER BY time DESC LIMIT ?";
        self.rows(sql, (schedule, i64::try_from(most).unwrap_or(i64::MAX)), |row| {
            Ok(Timestamp::from_millisecond(row.get(0)?).unwrap_or_default())
        })
    }

    /// By schedule, how many session times have had nothing to do since a moment.
    pub fn idle_sessions(&self, since: Timestamp) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT schedule, count(DISTINCT time) FROM sessions
                   WHERE result = 'succeeded' AND runs = '' AND started >= ? GROUP BY schedule";
        self.rows(sql, [since.as_millisecond()], |row| row.try_into())
    }

    /// Closes the attempts that were killed, and forgets the oldest.
    pub fn trim_sessions(&self, schedule: &str) -> Result<()> {
        let sql = "SELECT id FROM sessions WHERE schedule = ? AND result IS NULL";
        for id in self.rows(sql, [schedule], |row| row.get(0))? {
            if !is_locked(&lock_file(id)) {
                self.execute(
                    "UPDATE sessions SET result = 'killed' WHERE id = ? AND result IS NULL",
                    [id],
                )?;
                let _ = moves::remove(lock_file(id));
            }
        }
        let sql = "DELETE FROM sessions WHERE schedule = ?1 AND time <
                   (SELECT time FROM sessions WHERE schedule = ?1 ORDER BY time DESC LIMIT 1 OFFSET ?2)";
        self.execute(sql, (schedule, KEPT))?;
        self.commit()
    }
}
