//! The builds that have not ended. Each holds an OS lock on `live/RUN.lock`, which says who it
//! is; `RUN.claim` has its files and `RUN.journal` what it is in the middle of. A lock that
//! nobody holds is that of a build that died.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{Seek, Write};

use serde::{Deserialize, Serialize};

use super::State;
use super::claim::Claim;
use crate::files::{layout, moves};
use crate::text::problem::{Context, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Build {
    pub run: i64,
    pub pid: u32,
    pub host: String,
    pub goals: Vec<String>,
}

/// This process's place among the live builds.
pub struct Seat {
    pub run: i64,
    _lock: File,
    claim: File,
}

/// Held while a build looks at the others and joins them.
pub struct Gate(#[expect(dead_code, reason = "it is held for its lock")] File);

pub fn file(run: i64, extension: &str) -> String {
    format!("{}/{run}.{extension}", layout::LIVE)
}

/// Whether a process holds a file's lock, which it loses when it dies.
pub fn is_locked(file: &str) -> bool {
    File::open(file)
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

pub fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn gate() -> Result<Gate> {
    let name = format!("{}/lock", layout::HOME);
    let file = OpenOptions::new().create(true).append(true).open(&name);
    file.and_then(|file| file.lock().map(|()| Gate(file))).context(|| format!("cannot lock {name}"))
}

/// The builds that run, and those that died.
pub fn builds() -> (Vec<Build>, Vec<Build>) {
    let locks = fs::read_dir(layout::LIVE).into_iter().flatten().flatten();
    let runs =
        locks.filter_map(|entry| entry.file_name().to_str()?.strip_suffix(".lock")?.parse().ok());
    let mut all: Vec<Build> = runs
        .map(|run| {
            let text = fs::read(file(run, "lock")).unwrap_or_default();
            Build { run, ..serde_json::from_slice(&text).unwrap_or_default() }
        })
        .collect();
    all.sort_by_key(|build| build.run);
    all.into_iter().partition(Build::is_running)
}

/// The builds that run.
pub fn running() -> Vec<Build> {
    builds().0
}

impl Build {
    pub fn is_running(&self) -> bool {
        is_locked(&file(self.run, "lock"))
    }

    /// Whether it runs and has not given up its files to wait for an input.
    pub fn holds_files(&self) -> bool {
        self.is_running()
            && fs::metadata(file(self.run, "claim")).is_ok_and(|claim| claim.len() > 0)
    }

    /// Blocks until it has ended or died.
    pub fn wait(&self) {
        let _ = File::open(file(self.run, "lock")).and_then(|lock| lock.lock_shared());
    }
}

/// Removes a build's files. Its lock goes last, since that is what shows the others to be there.
pub fn vacate(run: i64) -> Result<()> {
    const ENDINGS: [&str; 8] =
        ["journal", "next", "claim", "cancel", "wanted", "draft", "progress", "lock"];
    let files = [layout::scratch(run)].into_iter().chain(ENDINGS.map(|end| file(run, end)));
    files
        .into_iter()
        .try_for_each(moves::remove)
        .context(|| format!("cannot tidy up after run {run}"))
}

impl Gate {
    /// The first of these builds whose claim meets this one.
    pub fn rival(&self, others: Vec<Build>, claim: &Claim) -> Option<Build> {
        others
            .into_iter()
            .find(|other| claim.meets(&fs::read(file(other.run, "claim")).unwrap_or_default()))
    }

    /// Begins a run.
    pub fn join(
        &self,
        state: &State,
        who: &str,
        request: &str,
        goals: Vec<String>,
        claim: &Claim,
    ) -> Result<Seat> {
        let run = state.begin_run(who, request)?;
        let build = Build { run, pid: std::process::id(), host: host(), goals };
        let join = || {
            let mut lock = moves::with_folders(file(run, "lock"), |name| File::create(name))?;
            lock.lock()?;
            lock.write_all(&serde_json::to_vec(&build)?)?;
            fs::create_dir_all(layout::scratch(run))?;
            std::io::Result::Ok(Seat { run, _lock: lock, claim: File::create(file(run, "claim"))? })
        };
        let mut seat = join().context(|| format!("cannot write to {}", layout::LIVE))?;
        self.extend(&mut seat, claim).map(|()| seat)
    }

    pub fn replace(&self, seat: &mut Seat, claim: &Claim) -> Result<()> {
        let emptied = seat.claim.set_len(0).and_then(|()| seat.claim.rewind());
        emptied.context(|| format!("cannot write to {}", layout::LIVE))?;
        self.extend(seat, claim)
    }

    pub fn extend(&self, seat: &mut Seat, claim: &Claim) -> Result<()> {
        seat.claim
            .write_all(&claim.to_bytes())
            .context(|| format!("cannot write to {}", layout::LIVE))
    }
}
