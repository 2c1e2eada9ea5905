//! Runs, their attempts and their events.

use rusqlite::Row;
use serde::Serialize;

use super::outcome::Outcome;
use super::{State, now};
use crate::text::problem::Result;

/// Times are milliseconds since 1970.
#[derive(Clone, Debug)]
pub struct Run {
    pub id: i64,
    pub started: i64,
    pub ended: Option<i64>,
    /// `succeeded`, `failed`, `refused`, `interrupted` or `killed`; none while it runs.
    pub ending: Option<String>,
    pub who: String,
    /// JSON, in the build's own terms.
    pub request: String,
    pub summary: Option<String>,
}

impl Run {
    /// It stands for a session time whose build was refused before it had a plan.
    pub fn never_began(&self) -> bool {
        self.summary.is_none() && self.ending.as_deref() == Some("refused")
    }
}

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct Attempt {
    pub run: i64,
    /// Its number in the run, in order of starting.
    pub seq: u64,
    pub job: String,
    pub rule: String,
    pub attempt: u32,
    pub started: i64,
    pub millis: u64,
    pub cpu_millis: u64,
    /// Peak resident bytes.
    pub memory: u64,
    pub outcome: Outcome,
    /// Why it ran.
    pub reason: String,
    /// Why it failed.
    pub cause: Option<String>,
    pub log: Option<String>,
    /// The attempt whose end let this one start.
    pub after: Option<u64>,
}

/// The attempts of one rule in one run.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct RuleStats {
    pub rule: String,
    pub run: i64,
    pub attempts: u64,
    pub failures: u64,
    pub millis: u64,
    pub longest_millis: u64,
    pub cpu_millis: u64,
    pub memory: u64,
}

fn count(row: &Row, column: usize) -> rusqlite::Result<u64> {
    row.get::<_, i64>(column).map(|count| count as u64)
}

fn run(row: &Row) -> rusqlite::Result<Run> {
    let (id, started, ended, ending, who, request, summary) = row.try_into()?;
    Ok(Run { id, started, ended, ending, who, request, summary })
}

pub(super) fn attempt(row: &Row) -> rusqlite::Result<Attempt> {
    Ok(Attempt {
        run: row.get(0)?,
        seq: count(row, 1)?,
        job: row.get(2)?,
        rule: row.get(3)?,
        attempt: row.get(4)?,
        started: row.get(5)?,
        millis: count(row, 6)?,
        cpu_millis: count(row, 7)?,
        memory: count(row, 8)?,
        outcome: row.get(9)?,
        reason: row.get(10)?,
        cause: row.get(11)?,
        log: row.get(12)?,
        after: row.get::<_, Option<i64>>(13)?.map(|seq| seq as u64),
    })
}

pub(super) fn rule_stats(row: &Row) -> rusqlite::Result<RuleStats> {
    Ok(RuleStats {
        rule: row.get(0)?,
        run: row.get(1)?,
        attempts: count(row, 2)?,
        failures: count(row, 3)?,
        millis: count(row, 4)?,
        longest_millis: count(row, 5)?,
        cpu_millis: count(row, 6)?,
        memory: count(row, 7)?,
    })
}

impl State {
    pub(super) fn begin_run(&self, who: &str, request: &str) -> Result<i64> {
        let sql = "INSERT INTO runs (started, who, request) VALUES (?, ?, ?)";
        self.write_first(|| self.write(|db| db.prepare_cached(sql)?.insert((now(), who, request))))
    }

    /// Adds a run that ended before it began.
    pub fn add_refused_run(&self, who: &str, request: &str) -> Result<i64> {
        self.prepare_to_write()?;
        let sql = "INSERT INTO runs (started, ended, ending, who, request)
                   VALUES (?1, ?1, 'refused', ?2, ?3)";
        self.write(|db| db.prepare_cached(sql)?.insert((now(), who, request)))
    }

    pub fn end_run(&self, id: i64, ending: &str, summary: Option<&str>) -> Result<()> {
        self.execute(
            "REPLACE INTO rule_stats
             SELECT rule, run, count(*), sum(outcome = 'failed'), sum(millis), max(millis), sum(cpu_millis), max(memory)
             FROM attempts WHERE run = ? AND outcome IN ('built', 'failed') GROUP BY rule",
            [id],
        )?;
        // A killed run ended when it last did something.
        let sql = "UPDATE runs SET ending = ?2, summary = ?3, ended = iif(?2 = 'killed',
                   coalesce((SELECT max(started + millis) FROM attempts WHERE run = ?1), started), ?4)
                   WHERE id = ?1 AND ending IS NULL";
        self.execute(sql, (id, ending, summary, now()))?;
        self.announce()
    }

    /// Commits, and tells builds that are still planning that what they read may be out of date.
    pub fn announce(&self) -> Result<()> {
        self.execute("INSERT INTO meta VALUES ('generation', '1') ON CONFLICT DO UPDATE SET value = (value + 1) || ''", [])?;
        self.commit()
    }

    /// The id of the newest run, or 0.
    pub fn last_run(&self) -> Result<i64> {
        Ok(self.row("SELECT id FROM runs ORDER BY id DESC", [], |row| row.get(0))?.unwrap_or(0))
    }

    /// A number that changes whenever a build has ended.
    pub fn generation(&self) -> Result<u64> {
        Ok(self.setting("generation")?.and_then(|number| number.parse().ok()).unwrap_or(0))
    }

    pub fn run(&self, id: i64) -> Result<Option<Run>> {
        self.row("SELECT * FROM runs WHERE id = ?", [id], run)
    }

    /// The newest runs with an id below `before`.
    pub fn runs(&self, before: i64, most: usize) -> Result<Vec<Run>> {
        self.rows(
            "SELECT * FROM runs WHERE id < ? ORDER BY id DESC LIMIT ?",
            (before, most as i64),
            run,
        )
    }

    pub fn add_attempt(&self, attempt: &Attempt) -> Result<()> {
        let Attempt { run, job, rule, started, outcome, reason, cause, log, .. } = attempt;
        let [seq, millis, cpu, memory] =
            [attempt.seq, attempt.millis, attempt.cpu_millis, attempt.memory].map(|n| n as i64);
        let after = attempt.after.map(|seq| seq as i64);
        self.execute(
            "REPLACE INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                run,
                seq,
                job,
                rule,
                attempt.attempt,
                started,
                millis,
                cpu,
                memory,
                outcome,
                reason,
                cause,
                log,
                after,
            ),
        )
    }

    pub fn attempt(&self, run: i64, seq: u64) -> Result<Option<Attempt>> {
        self.row("SELECT * FROM attempts WHERE run = ? AND seq = ?", (run, seq as i64), attempt)
    }

    /// A run's attempts in order of starting, from the one numbered `from`.
    pub fn attempts(&self, run: i64, from: u64, most: usize) -> Result<Vec<Attempt>> {
        let sql = "SELECT * FROM attempts WHERE run = ? AND seq >= ? ORDER BY seq LIMIT ?";
        self.rows(sql, (run, from as i64, most as i64), attempt)
    }

    pub fn attempts_of(&self, run: i64, job: &str) -> Result<Vec<Attempt>> {
        self.rows(
            "SELECT * FROM attempts WHERE run = ? AND job = ? ORDER BY seq",
            (run, job),
            attempt,
        )
    }

    pub fn add_event(&self, run: i64, json: &str) -> Result<()> {
        self.execute("INSERT INTO events VALUES (?, ?, ?)", (run, now(), json))
    }

    /// A run's events with their times.
    pub fn events(&self, run: i64) -> Result<Vec<(i64, String)>> {
        self.rows("SELECT at, event FROM events WHERE run = ? ORDER BY rowid", [run], |row| {
            row.try_into()
        })
    }

    /// By rule, and then oldest first.
    pub fn rule_stats(&self) -> Result<Vec<RuleStats>> {
        self.rows("SELECT * FROM rule_stats", [], rule_stats)
    }

    /// How long a job of a rule took on average, in the last run in which one of them succeeded.
    pub fn usual_millis(&self, rule: &str) -> Result<Option<u64>> {
        let sql = "SELECT millis / attempts FROM rule_stats WHERE rule = ? AND failures < attempts ORDER BY run DESC";
        self.row(sql, [rule], |row| count(row, 0))
    }
}
