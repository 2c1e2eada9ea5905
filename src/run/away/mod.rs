//! Attempts that run on another machine, over a shared file system.
//!
//! The build prepares an attempt as it does any other, and then moves it from its journal to a
//! [`ticket`], which outlives the build. An [`Executor`] has a node carry the ticket out, and the
//! node leaves a [`report`]. Whichever build finds that takes the attempt into its own journal and
//! publishes it. So an attempt is in a journal only while nothing runs for it elsewhere.

pub mod inputs;
pub mod report;
pub mod ticket;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use self::report::Report;
use self::ticket::{Ticket, TicketId};
use super::Runner;
use super::action::{End, Work};
use super::journal::Entry;
use super::process::{self, Exit};
use crate::files::digest::Digest;
use crate::files::stamp::{Clock, Stamp};
use crate::state::record::Digests;
use crate::text::mask::SecretNames;
use crate::text::problem::Result;

/// How long a network file system may take to show what another host has written.
pub const LATENCY: Duration = Duration::from_secs(60);

/// Has tickets carried out elsewhere. No call blocks; what comes of it is told as [`News`].
/// Dropping it leaves the jobs running.
pub trait Executor: Send {
    /// With `log`, the lines that appear in that file are told.
    fn submit(&self, ticket: TicketId, needs: Needs, log: Option<String>);

    /// Follows a ticket that an earlier build may have submitted. It is never submitted again.
    fn attach(&self, ticket: TicketId, log: Option<String>);

    fn cancel(&self, ticket: TicketId);
}

/// Starts an executor, given where to send its news.
pub type Connect = fn(Box<dyn Fn(TicketId, News) + Send>) -> Box<dyn Executor>;

/// What a job asks of the cluster. Jobs that ask for the same go out together.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Needs {
    pub rule: String,
    pub cpus: u32,
    /// In bytes; 0 leaves it to the cluster.
    pub memory: u64,
    pub gpus: u32,
    pub time: Option<Duration>,
    pub queue: Option<String>,
    pub options: Vec<String>,
}

pub enum News {
    /// The job waits or runs on the cluster under this id.
    State {
        id: String,
        state: String,
    },
    Lines(Vec<String>),
    /// Something that concerns all jobs, and is no failure.
    Notice(String),
    /// Nothing runs for the ticket any more.
    Ended(Box<Report>),
    /// It is not known what has become of the job, for this cause. Its ticket must stay.
    Unreachable(String),
}

/// What a job was judged by, which a later build compares with its own judgement.
pub struct Judged {
    pub fingerprint: Digest,
    pub implied: Digests,
    pub attempt: u32,
}

/// Only what the node has seen change, and what is no older than the recipe, can be the recipe's doing.
fn sort_changes(work: &mut Work, on_node: Vec<String>) {
    let began = work.started * 1_000_000 - Clock::COARSE;
    let is_older = |file: &String| Stamp::of(file).is_some_and(|stamp| stamp.ctime < began);
    let mut outside: BTreeSet<_> = std::mem::take(&mut work.changed).into_iter().collect();
    outside.extend(work.created.extract_if(.., |file| is_older(file) && Path::new(file).is_file()));
    for file in on_node.into_iter().collect::<BTreeSet<_>>() {
        if is_older(&file) {
            outside.insert(file);
        } else {
            outside.remove(&file);
            work.changed.push(file);
        }
    }
    work.changed_outside = outside.into_iter().collect();
}

impl Runner {
    /// Prepares an attempt and leaves it in a ticket. `secrets` names the secret variables.
    pub fn hand_over(&self, work: &mut Work, id: &TicketId, judged: Judged, secrets: &SecretNames) {
        self.step(work, |runner, work| {
            id.create()?;
            // Taken before the digests are checked, so that they vouch for those digests.
            let expected = inputs::expected(&work.action);
            work.action.check_first = true;
            runner.prepare(work)?;
            if work.end.is_none() {
                Ticket::write(id, work, judged, expected, secrets)?;
                runner.journal.note(work.action.seq, Entry::End)?;
            }
            Ok(())
        });
        if work.end.is_some() {
            id.discard();
        }
    }

    /// Takes an attempt back from its ticket, and through the steps after the recipe.
    pub fn take_back(&self, work: &mut Work, id: &TicketId, report: Report) {
        let found = report.outputs(&self.disk);
        let Report { started, millis, mut exit, altered, changed, .. } = report;
        (work.started, work.millis) = (started.unwrap_or(work.started), millis);
        match found {
            Ok(found) => work.found = found,
            Err(problem) => exit = Exit { end: process::End::Failed(problem.to_string()), ..exit },
        }
        let has_run = started.is_some();
        work.exit = (has_run || altered.is_empty()).then_some(exit);
        self.step(work, |runner, work| {
            runner.reopen(work)?;
            let end = if has_run { End::Disturbed } else { End::Outdated };
            work.end = (!altered.is_empty()).then(|| end(altered));
            Ok(())
        });
        id.revoke();
        self.conclude(work);
        id.discard();
        sort_changes(work, changed);
    }

    fn reopen(&self, work: &Work) -> Result<()> {
        self.note_begin(work)?;
        let mut asides = work.asides.iter().map(|(aside, _)| Entry::Aside(aside.clone()));
        asides.try_for_each(|entry| self.journal.note(work.action.seq, entry))
    }
}
