//! What a job is to do, as plain data, and what has come of it so far.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::away::ticket::TicketId;
use super::cache::Hit;
use super::inputs::{Group, Inputs};
use super::journal::Aside;
use super::process::{Exit, Launch};
use crate::datafile::rule::Keep;
use crate::files::digest::Digest;
use crate::files::disk::Seen;
use crate::files::layout;
use crate::files::stamp::Stamp;
use crate::state;
use crate::state::record::{Digests, Produced};
use crate::state::store::Version;
use crate::text::path;

/// It holds no ids of the graph, so another process can carry it out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Action {
    /// The job's key in the manifest.
    pub job: String,
    /// The attempt's number in its run.
    pub seq: u64,
    pub launch: Launch,
    /// Files to write for `{input:list}`, and their text.
    pub lists: Vec<(String, String)>,
    pub outputs: Vec<Destination>,
    /// What datamake last put at those paths, and the side files that it left with them.
    pub previous: Vec<Previous>,
    pub inputs: Inputs,
    /// The digests of the inputs are old enough to be worth checking before the start.
    pub check_first: bool,
    /// Costly checks of its inputs may be shared with other jobs, at the risk of running again.
    #[serde(skip)]
    pub shares_checks: bool,
    /// Remote inputs that have no version are downloaded again.
    pub fetch_again: bool,
    pub implied: Digests,
    /// Paths that the recipe names and that are not there.
    pub absent: Vec<String>,
    /// A task's probes, which run again after it.
    pub probes: Vec<Launch>,
    pub keep: Option<Keep>,
    /// For a restore, each file of the result and where it is.
    pub kept: Vec<(Produced, Shelved)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Destination {
    pub path: String,
    /// Where the recipe writes it: in a staging folder, or at `path`.
    pub written_at: String,
    pub folder: bool,
    pub update: bool,
    pub temp: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Previous {
    pub path: String,
    pub digest: Digest,
    /// It cannot be made again, so it is rescued if it is replaced.
    pub must_keep: bool,
    pub side: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Shelved {
    Store(Version),
    /// It is at its path already.
    InPlace,
    /// A `temp` output, which counts as present without being there.
    Deleted,
}

/// A job on its way through the runner.
#[derive(Debug, Default)]
pub struct Work {
    pub action: Action,
    /// None until the job has ended.
    pub end: Option<End>,
    pub started: i64,
    pub millis: u64,
    pub exit: Option<Exit>,
    pub found: Vec<Found>,
    /// The files in its `temp` folders.
    pub members: Digests,
    /// Implied inputs that changed, and named paths that appeared, while the recipe ran.
    pub changed: Vec<String>,
    pub created: Vec<String>,
    /// Those that did so while a cluster job was queued, or after it had ended.
    pub changed_outside: Vec<String>,
    /// Implied inputs that were written meanwhile, and have their old content.
    pub rewritten: Vec<String>,
    /// A declared input that was written while the recipe ran, and has its old content.
    pub touched: Option<String>,
    /// The inputs whose check after the recipe is left to `Runner::check_together`.
    pub unchecked: Vec<Arc<Group>>,
    /// They were checked that way, so a change may have come after the recipe's end.
    pub checked_late: bool,
    /// The output of a task's probes after it.
    pub probed: Vec<Vec<u8>>,
    /// Versions that went into the store, and those that left it or were found damaged.
    pub stored: Vec<Version>,
    pub unstored: Vec<Version>,
    /// Paths that were rescued, and where to.
    pub rescued: Vec<(String, String)>,
    pub partial: Option<String>,
    /// The shared cache's entry from which it is restored.
    pub hit: Option<Hit>,
    pub(super) asides: Vec<(Aside, Option<Seen>)>,
    /// The digests from which `update` outputs started.
    pub(super) bases: Digests,
    pub(super) staging: Vec<String>,
    /// The last result's side files, as they were before the recipe.
    pub(super) old_sides: Vec<(String, Option<Stamp>)>,
}

#[derive(Clone, Debug)]
pub enum End {
    Published,
    Failed(String),
    Stopped,
    /// These inputs were no longer as judged, so the recipe was not started.
    Outdated(Vec<String>),
    /// These inputs changed while the recipe ran.
    Disturbed(Vec<String>),
    /// This input may have changed and changed back while the recipe ran.
    Doubted(String),
    /// A kept version was damaged or missing.
    Missed,
}

/// An output that is ready to be published.
#[derive(Clone, Debug)]
pub struct Found {
    pub path: String,
    /// Where it is now. A deleted `temp` output is nowhere.
    pub at: Option<String>,
    pub seen: Seen,
    pub side: bool,
}

impl Work {
    pub fn new(action: Action) -> Self {
        Self { action, started: state::now(), ..Self::default() }
    }

    /// When a change that the check after the recipe has found took place, in words.
    pub fn meanwhile(&self) -> &'static str {
        if self.checked_late { "while it ran or just after" } else { "while it ran" }
    }
}

impl Destination {
    pub fn is_staged(&self) -> bool {
        self.written_at != self.path
    }
}

/// The hidden path at which a job writes an output. It is the same on every build, and on the
/// output's own file system.
pub fn staged(job: &str, output: &str) -> String {
    let local = layout::local(output);
    let (folder, name) = path::split(&local);
    [&path::join(folder, &hidden(job)), "/", name].concat()
}

/// The same for an attempt on a cluster, which has folders of its own: a node that was given up
/// for lost may still be writing in those of an earlier attempt.
pub fn staged_apart(ticket: &TicketId, job: &str, output: &str) -> String {
    let (run, seq) = ticket.number();
    let usual = staged(job, output);
    let (folder, name) = path::split(&usual);
    format!("{folder}.{run}.{seq}/{name}")
}

/// The name of a job's staging folders.
pub(super) fn hidden(job: &str) -> String {
    [layout::HOME, "-", &layout::tag(job)].concat()
}
