//! What a build is in the middle of, one JSON entry a line, so that the next can put it right.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::process::Group;
use crate::files::pool::lock;
use crate::state::live;
use crate::text::problem::{Context, Result};

/// Each is written before what it tells of is done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Entry {
    Begin {
        job: String,
        at: i64,
        staging: Vec<String>,
        log: String,
    },
    Group(Group),
    Aside(Aside),
    /// Every new output is in place. Only the old versions remain to be put away.
    Published,
    End,
}

impl Entry {
    /// The job whose attempt begins with this entry.
    pub fn job(&self) -> Option<&str> {
        if let Self::Begin { job, .. } = self { Some(job) } else { None }
    }
}

/// A path that a job writes, and where its old version waits meanwhile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Aside {
    pub path: String,
    pub aside: String,
    /// The old version's inode, by which it is told from the new one. None if there was none.
    pub inode: Option<u64>,
    /// A database's log lay beside it. If not, one that is there later is the attempt's.
    pub had_log: bool,
}

pub struct Journal {
    run: i64,
    pages: Mutex<Pages>,
}

struct Pages {
    file: File,
    /// Bytes written since it last held only open attempts.
    grown: usize,
    open: BTreeMap<u64, Vec<u8>>,
}

/// Readers go through all of it, so it is kept about this short.
const SLACK: usize = 1 << 20;

impl Journal {
    pub(super) fn create(run: i64) -> Result<Self> {
        let file = File::create(live::file(run, "journal"))
            .context(|| "cannot create the build's journal")?;
        Ok(Self { run, pages: Mutex::new(Pages { file, grown: 0, open: BTreeMap::new() }) })
    }

    pub fn note(&self, seq: u64, entry: Entry) -> Result<()> {
        let write = || {
            // The newline in front ends a line that a full disk has cut short.
            let mut line = vec![b'\n'];
            serde_json::to_writer(&mut line, &(seq, &entry))?;
            let mut pages = lock(&self.pages);
            match entry {
                Entry::End if pages.open.remove(&seq).is_none() => return Ok(()),
                Entry::End => {}
                _ => pages.open.entry(seq).or_default().extend_from_slice(&line),
            }
            pages.grown += line.len();
            pages.file.write_all(&line)?;
            if pages.grown > SLACK { self.shorten(&mut pages) } else { Ok(()) }
        };
        write().context(|| "cannot write the build's journal")
    }

    pub(super) fn close(&self, seq: u64) {
        // If this is lost, the next build finds that there is nothing to put right.
        let _ = self.note(seq, Entry::End);
    }

    /// Whether every attempt has ended with its outputs in order.
    pub fn is_settled(&self) -> bool {
        lock(&self.pages).open.is_empty()
    }

    fn shorten(&self, pages: &mut Pages) -> io::Result<()> {
        let next = live::file(self.run, "next");
        let mut file = File::create(&next)?;
        for lines in pages.open.values() {
            file.write_all(lines)?;
        }
        fs::rename(next, live::file(self.run, "journal"))?;
        (pages.file, pages.grown) = (file, 0);
        Ok(())
    }
}

/// The entries of each attempt of a run that has not ended, by its number.
pub fn open_attempts(run: i64) -> BTreeMap<u64, Vec<Entry>> {
    let bytes = fs::read(live::file(run, "journal")).unwrap_or_default();
    let mut open: BTreeMap<u64, Vec<Entry>> = BTreeMap::new();
    for (seq, entry) in
        bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
    {
        match entry {
            Entry::End => drop(open.remove(&seq)),
            entry => open.entry(seq).or_default().push(entry),
        }
    }
    open
}
