//! The index of kept versions, and what `keep` lets go.

use std::time::Duration;

use foldhash::HashSet;
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::record::{Fact, Made, decode};
use super::{State, now};
use crate::datafile::model::Datafile;
use crate::datafile::rule::Keep;
use crate::files::digest::Digest;
use crate::files::{layout, moves};
use crate::text::problem::{Context, Result};

/// A replaced output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    pub path: String,
    pub digest: Digest,
    pub job: String,
    pub location: String,
    pub size: u64,
    pub replaced: i64,
    /// The rule's own retention.
    pub keep: Option<Keep>,
}

/// What a trim removed.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Trimmed {
    pub versions: usize,
    pub bytes: u64,
    pub runs: usize,
}

/// In the state: the first run whose logs have not been measured. `logs RUN` has the size of the
/// earlier ones, so that no build goes through their files again.
const UNMEASURED: &str = "unmeasured run";
const COLUMNS: &str = "SELECT path, digest, job, location, size, replaced, keep FROM versions";

fn version(row: &Row) -> rusqlite::Result<Version> {
    Ok(Version {
        path: row.get(0)?,
        digest: row.get(1)?,
        job: row.get(2)?,
        location: row.get(3)?,
        size: row.get::<_, i64>(4)? as u64,
        replaced: row.get(5)?,
        keep: row.get::<_, Option<i64>>(6)?.map(keep),
    })
}

fn keep(millis: i64) -> Keep {
    u64::try_from(millis).map_or(Keep::Forever, |millis| Keep::For(Duration::from_millis(millis)))
}

fn millis(keep: Keep) -> i64 {
    match keep {
        Keep::For(time) => time.as_millis().min(i64::MAX as u128 / 4) as i64,
        Keep::Forever => -1,
    }
}

impl State {
    pub fn version(&self, path: &str, digest: Digest) -> Result<Option<Version>> {
        self.row(&format!("{COLUMNS} WHERE path = ? AND digest = ?"), (path, digest), version)
    }

    pub fn versions_of(&self, path: &str) -> Result<Vec<Version>> {
        self.rows(&format!("{COLUMNS} WHERE path = ? ORDER BY replaced DESC"), [path], version)
    }

    pub fn versions(&self) -> Result<Vec<Version>> {
        self.rows(COLUMNS, [], version)
    }

    pub fn add_version(&self, version: &Version) -> Result<()> {
        let Version { path, digest, job, location, size, replaced, keep } = version;
        let sql = "REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?, ?)";
        self.execute(sql, (path, digest, job, location, *size as i64, replaced, keep.map(millis)))
    }

    /// Removes a version from the index, and from the disk if it is still there.
    pub fn drop_version(&self, version: &Version) -> Result<()> {
        moves::remove(&version.location)
            .context(|| format!("cannot remove {}", version.location))?;
        self.execute("DELETE FROM files WHERE path = ?", [&version.location])?;
        self.execute(
            "DELETE FROM versions WHERE path = ? AND digest = ?",
            (&version.path, version.digest),
        )
    }

    /// Notes a rule's retention, for the leftovers that outlive the rule.
    pub fn note_keep(&self, rule: &str, keep: Keep) -> Result<()> {
        self.set(&format!("keep of {rule}"), &millis(keep).to_string())
    }

    pub fn noted_keep(&self, rule: &str) -> Result<Option<Keep>> {
        let noted = self.setting(&format!("keep of {rule}"))?;
        Ok(noted.and_then(|millis| millis.parse().ok()).map(keep))
    }

    /// The longest time and the most room that any Datafile of the project asks for, since they
    /// share the store.
    fn limits(&self, file: &Datafile) -> Result<(i64, u64)> {
        let (mut longest, mut max) = (file.keep, file.keep_max);
        self.set(&format!("limits of {}", file.files[0]), &format!("{} {max}", millis(longest)))?;
        let sql = "SELECT substr(key, 11), value FROM meta WHERE key GLOB 'limits of *'";
        let all: Vec<(String, String)> = self.rows(sql, [], |row| row.try_into())?;
        for (_, limits) in all.iter().filter(|(file, _)| moves::exists(file)) {
            if let Some((Ok(time), Ok(room))) =
                limits.split_once(' ').map(|(time, room)| (time.parse::<i64>(), room.parse()))
            {
                (longest, max) = (longest.max(keep(time)), max.max(room));
            }
        }
        Ok((millis(longest), max))
    }

    /// Removes what is too old or could never fit, then the oldest until the rest fits. Runs and
    /// results cost more to go through, so unless `thorough` that is done only now and then.
    pub fn trim(&self, file: &Datafile, thorough: bool) -> Result<Trimmed> {
        let (mut trimmed, (keep, max)) = (Trimmed::default(), self.limits(file)?);
        let mortal = "WHERE coalesce(keep, ?1) >= 0";
        let totals = format!(
            "SELECT total(size), min(replaced + coalesce(keep, ?1)) FROM versions {mortal}"
        );
        let totals = self.row(&totals, [keep], |row| {
            Ok((row.get::<_, f64>(0)? as u64, row.get::<_, Option<i64>>(1)?))
        })?;
        let (mut size, first_expiry) = totals.unwrap_or_default();
        // Where both press for room, logs and versions get half each.
        let room = if keep >= 0 { max - size.min(max / 2) } else { u64::MAX };
        let logs = self.trim_logs(room, &mut trimmed)?;
        let max = if keep >= 0 { max.saturating_sub(logs) } else { max };
        if size > max || first_expiry.is_some_and(|expiry| expiry <= now()) {
            let order = "ORDER BY replaced + coalesce(keep, ?1) > ?2, size <= ?3, replaced";
            for version in self.rows(
                &format!("{COLUMNS} {mortal} {order}"),
                (keep, now(), max.min(i64::MAX as u64) as i64),
                version,
            )? {
                if size <= max && version.replaced + version.keep.map_or(keep, millis) > now() {
                    break;
                }
                self.drop_version(&version)?;
                size = size.saturating_sub(version.size);
                trimmed.versions += 1;
                trimmed.bytes += version.size;
            }
        }
        let last = self.setting("trimmed")?.and_then(|at| at.parse::<i64>().ok()).unwrap_or(0);
        if keep >= 0 && (thorough || now() - last >= (keep / 2).min(6 * 3_600_000)) {
            trimmed.runs = self.trim_history(now() - keep)?;
            self.set("trimmed", &now().to_string())?;
        }
        self.commit().map(|()| trimmed)
    }

    /// Removes the logs of the oldest runs until the rest fit, and gives their size. Those of the
    /// newest run stay and do not count, since its failures have just pointed at them.
    fn trim_logs(&self, room: u64, trimmed: &mut Trimmed) -> Result<u64> {
        let (from, newest) = (self.setting(UNMEASURED)?, self.last_run()?);
        let from = from.and_then(|run| run.parse().ok()).unwrap_or(1);
        for run in from..newest {
            let size = moves::sizes(&format!("{}/{run}", layout::LOGS)).sum::<u64>();
            (size > 0).then(|| self.set(&format!("logs {run}"), &size.to_string())).transpose()?;
        }
        self.set(UNMEASURED, &newest.to_string())?;
        let sql = "SELECT CAST(substr(key, 6) AS INTEGER), CAST(value AS INTEGER) FROM meta
               WHERE key GLOB 'logs *' ORDER BY 1";
        let runs: Vec<(i64, i64)> = self.rows(sql, [], |row| row.try_into())?;
        let mut total: u64 = runs.iter().map(|(_, size)| *size as u64).sum();
        for (run, size) in runs {
            if total <= room {
                break;
            }
            self.drop_logs(run)?;
            total -= size as u64;
            trimmed.bytes += size as u64;
        }
        Ok(total)
    }

    fn drop_logs(&self, run: i64) -> Result<()> {
        moves::remove(format!("{}/{run}", layout::LOGS))
            .context(|| format!("cannot remove the logs of run {run}"))?;
        self.execute("DELETE FROM meta WHERE key = ?", [format!("logs {run}")])
    }

    /// A run stays while it holds some job's last attempt, and a result while a version of it may.
    fn trim_history(&self, before: i64) -> Result<usize> {
        if self.row("SELECT 1 FROM runs WHERE ended < ?", [before], |_| Ok(()))?.is_none() {
            return Ok(0);
        }
        let sql = "SELECT id FROM runs WHERE ended < ? AND id NOT IN (SELECT run FROM jobs WHERE run NOT NULL)
                   AND id < (SELECT max(id) FROM runs)";
        let runs: Vec<i64> = self.rows(sql, [before], |row| row.get(0))?;
        for run in &runs {
            self.drop_logs(*run)?;
            self.execute("DELETE FROM attempts WHERE run = ?", [run])?;
            self.execute("DELETE FROM events WHERE run = ?", [run])?;
            self.execute("DELETE FROM runs WHERE id = ?", [run])?;
        }
        self.execute("DELETE FROM rule_stats WHERE run NOT IN (SELECT id FROM runs)", [])?;
        let sql = "DELETE FROM results AS old WHERE job NOT IN (SELECT job FROM versions)
                   AND EXISTS (SELECT 1 FROM results WHERE job = old.job AND id > old.id AND at < ?)";
        if self.write(|db| db.execute(sql, [before]))? > 0 {
            self.trim_lists()?;
        }
        Ok(runs.len())
    }

    fn trim_lists(&self) -> Result<()> {
        let mut used = HashSet::default();
        self.rows("SELECT body FROM results", [], |row| {
            let made: Made = decode(row.get_ref(0)?.as_bytes()?)?;
            used.extend(
                made.facts.iter().filter_map(|fact| {
                    if let Fact::Inputs(list) = fact { Some(*list) } else { None }
                }),
            );
            Ok(())
        })?;
        for list in used.clone() {
            used.extend(self.list(list)?.into_iter().map(|(_, piece)| piece));
        }
        let all: Vec<Digest> = self.rows("SELECT digest FROM lists", [], |row| row.get(0))?;
        all.iter()
            .filter(|list| !used.contains(list))
            .try_for_each(|list| self.execute("DELETE FROM lists WHERE digest = ?", [list]))
    }

    /// Removes objects that the index does not know, and the digests of files that are gone.
    /// No build may be running.
    pub fn sweep(&self) -> Result<()> {
        let versions = self.versions()?;
        let known: HashSet<&str> =
            versions.iter().map(|version| version.location.as_str()).collect();
        for entry in std::fs::read_dir(layout::STORE).into_iter().flatten().flatten() {
            if !entry.path().to_str().is_some_and(|location| known.contains(location)) {
                moves::remove(entry.path())
                    .context(|| format!("cannot remove {}", entry.path().display()))?;
            }
        }
        self.forget_files(|path, _| !moves::exists(path))?;
        self.commit()
    }
}
