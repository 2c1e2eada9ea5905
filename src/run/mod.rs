//! One job: stage, execute, verify, publish.

pub mod action;
pub mod away;
pub mod cache;
mod collect;
pub mod container;
mod database;
mod download;
pub mod entry;
pub mod inputs;
pub mod journal;
mod links;
pub mod process;
mod publish;
pub mod recover;
mod restore;
pub mod retire;
pub mod signals;
mod stage;
mod upload;
mod watch;

use std::sync::Arc;
use std::time::Instant;

use self::action::{End, Work};
use self::journal::{Entry, Journal};
use self::process::{Group, Processes, Watcher};
use self::stage::Spares;
pub use self::watch::TRUSTED_FOR;
use crate::files::disk::Disk;
use crate::state;
use crate::text::problem::Result;

/// Does the work of jobs, on any thread. Each step leaves its result in the `Work`.
pub struct Runner {
    pub run: i64,
    pub disk: Arc<Disk>,
    pub processes: Arc<Processes>,
    pub journal: Journal,
    /// The Datafile and what it includes, which no output may replace.
    datafiles: Vec<String>,
    spares: Spares,
}

/// Notes a recipe's process group in the journal, and passes its lines on.
struct Noting<'a> {
    journal: &'a Journal,
    seq: u64,
    every_line: bool,
    lines: &'a mut dyn FnMut(&[String]),
}

impl Watcher for Noting<'_> {
    fn started(&mut self, group: Group) {
        // The disk is full if this fails, and the job is about to find that out.
        let _ = self.journal.note(self.seq, Entry::Group(group));
    }

    fn lines(&mut self, lines: &[String]) {
        (self.lines)(lines);
    }

    fn wants_every_line(&self) -> bool {
        self.every_line
    }
}

impl Runner {
    pub fn new(
        run: i64,
        disk: Arc<Disk>,
        processes: Arc<Processes>,
        datafiles: Vec<String>,
    ) -> Result<Self> {
        Ok(Self {
            run,
            disk,
            processes,
            journal: Journal::create(run)?,
            datafiles,
            spares: Spares::default(),
        })
    }

    /// Takes a job through all its steps here, unless it stops for a shared check or to be vetted.
    pub fn run_locally(&self, work: &mut Work, every_line: bool, lines: &mut dyn FnMut(&[String])) {
        self.step(work, Self::prepare);
        if work.end.is_none() {
            let (began, journal, seq) = (Instant::now(), &self.journal, work.action.seq);
            work.started = state::now();
            work.exit = Some(
                self.processes
                    .execute(&work.action.launch, &mut Noting { journal, seq, every_line, lines }),
            );
            work.millis = began.elapsed().as_millis() as u64;
            self.conclude(work);
        }
    }

    /// The steps after the recipe has exited.
    pub fn conclude(&self, work: &mut Work) {
        self.step(work, Self::collect);
        self.publish_if_plain(work);
    }

    /// The steps of taking a result from the store.
    pub fn restore(&self, work: &mut Work) {
        self.step(work, Self::unshelve);
        self.publish_if_plain(work);
    }

    /// Only the build knows whether a side file is another job's output, or a touch counts.
    fn publish_if_plain(&self, work: &mut Work) {
        let is_sure = work.touched.is_none() && work.unchecked.is_empty();
        if is_sure && work.found.iter().all(|found| !found.side) {
            self.step(work, Self::publish);
        }
    }

    /// The last step of a job whose side files were vetted, with the objection if there was one.
    pub fn publish_vetted(&self, work: &mut Work, verdict: Result<()>) {
        self.step(work, |runner, work| {
            verdict?;
            work.end = work.touched.take().map(End::Doubted);
            if work.end.is_none() { runner.publish(work) } else { Ok(()) }
        });
    }

    /// Takes one step of a job that has not ended. If it ends the job short of publishing, the
    /// last good outputs are put back.
    pub fn step(&self, work: &mut Work, step: impl FnOnce(&Self, &mut Work) -> Result<()>) {
        if work.end.is_some() {
            return;
        }
        if let Err(problem) = step(self, work) {
            work.end = Some(End::Failed(problem.with_advice()));
        }
        let Some(end) = &work.end else { return };
        let whole = matches!(end, End::Published) || self.abandon(work);
        self.tidy(work);
        // An entry that stays open is put right by the next build.
        if whole {
            self.journal.close(work.action.seq);
        }
    }
}
