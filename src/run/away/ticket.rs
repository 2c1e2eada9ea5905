//! An attempt that has been handed to a cluster, as a folder under `.datamake/cluster/jobs`.
//!
//! | File | Written by | Says |
//! |---|---|---|
//! | `ticket` | the build | What the job is, and how to undo its preparation. Without it nothing may run. |
//! | `launch` | the build | What to run, with a mark in place of each secret. |
//! | `taken` | whoever is first | A link to `node` or `build`. A node runs only what it has taken itself. |
//! | `stop` | the build | The node is to stop the recipe. This works when the controller is down. |
//! | `state` | the build | Its id and state on the cluster, for `status`. |
//!
//! The folder also has the recipe's scratch files, and what the executor keeps there.

use std::os::unix::fs::symlink;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::Judged;
use super::inputs::Expected;
use crate::files::digest::Digest;
use crate::files::disk::Seen;
use crate::files::layout::{REPORTS, TICKETS};
use crate::files::{layout, moves};
use crate::run::action::{Action, Work};
use crate::run::journal::Aside;
use crate::run::process::Launch;
use crate::run::{recover, retire};
use crate::state::record::Digests;
use crate::text::mask::{self, SecretNames};
use crate::text::problem::{Context, Result};

/// The job's tag, the run and the attempt's number in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TicketId(pub String);

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    /// Of its launch, only the log.
    pub action: Action,
    pub attempt: u32,
    /// When it was handed over.
    pub at: i64,
    pub expected: Vec<Expected>,
    pub secrets: SecretNames,
    fingerprint: Digest,
    implied: Digests,
    /// The tags of the action's `absent`, which are words of the command and may be secrets.
    absent: Vec<String>,
    staging: Vec<String>,
    asides: Vec<(Aside, Option<Seen>)>,
    bases: Digests,
}

/// A listing also makes a network file system look again, where a look-up may use its cache.
fn names(folder: &str) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

pub fn all() -> impl Iterator<Item = TicketId> {
    names(TICKETS).map(TicketId)
}

pub fn reported() -> impl Iterator<Item = TicketId> {
    names(REPORTS).map(TicketId)
}

impl TicketId {
    pub fn new(job: &str, run: i64, seq: u64) -> Self {
        Self(format!("{}-{run}-{seq}", layout::tag(job)))
    }

    /// The `layout::tag` of its job.
    pub fn tag(&self) -> &str {
        self.0.split('-').next().unwrap_or_default()
    }

    /// The run that made it, and the attempt's number in that run.
    pub fn number(&self) -> (i64, u64) {
        let mut parts = self.0.split('-').skip(1).map(|part| part.parse().unwrap_or_default());
        (parts.next().unwrap_or_default() as i64, parts.next().unwrap_or(0_u64))
    }

    pub fn file(&self, name: &str) -> String {
        format!("{TICKETS}/{}/{name}", self.0)
    }

    pub(super) fn report_file(&self) -> String {
        format!("{REPORTS}/{}", self.0)
    }

    pub(super) fn create(&self) -> Result<()> {
        let made = fs::create_dir_all(REPORTS).and_then(|()| fs::create_dir_all(self.file("")));
        made.context(|| format!("cannot write in {TICKETS}"))
    }

    /// True for the one node that may run it.
    pub fn take(&self) -> bool {
        symlink("node", self.file("taken")).is_ok()
    }

    pub fn is_taken(&self) -> bool {
        names(&self.file("")).any(|name| name == "taken")
    }

    /// Sees to it that no node will start it. False if one has already.
    pub fn withdraw(&self) -> bool {
        match symlink("build", self.file("taken")) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                fs::read_link(self.file("taken")).is_ok_and(|by| by.as_os_str() == "build")
            }
            made => made.is_ok() || !moves::exists(self.file("ticket")),
        }
    }

    pub fn stop(&self) {
        // The executor stops it too.
        let _ = fs::write(self.file("stop"), "");
    }

    /// Whether the node is to stop. A folder that cannot be listed just now is no such order.
    pub fn is_stopped(&self) -> bool {
        names(&self.file("")).any(|name| name == "stop")
            || fs::exists(self.file("ticket")).is_ok_and(|exists| !exists)
    }

    pub fn note_state(&self, state: &str) {
        // It is only shown.
        let _ = fs::write(self.file("state"), state);
    }

    /// Its id and state on the cluster, when a build last looked.
    pub fn state(&self) -> String {
        let noted = fs::read_to_string(self.file("state")).unwrap_or_default();
        match noted.split_once(' ') {
            Some((id, _)) if self.has_ended() => format!("{id} ENDED"),
            Some(_) => noted,
            None => "being submitted".into(),
        }
    }

    pub fn has_ended(&self) -> bool {
        moves::exists(self.report_file())
    }

    /// Makes it void, and leaves its scratch files.
    pub(super) fn revoke(&self) {
        let _ = fs::remove_file(self.file("ticket"));
    }

    pub fn discard(&self) {
        self.revoke();
        // What stays is void, and the next build that meets the job tries again.
        let _ = moves::remove(self.file("")).and(moves::remove(self.report_file()));
    }

    /// Puts right what an attempt that has ended leaves, without publishing it. Gives the paths
    /// that it rescued, and where to.
    pub fn undo(&self) -> Result<Vec<(String, String)>> {
        let mut rescued = Vec::new();
        if let Ok(Ticket { action, staging, asides, .. }) = Ticket::read(self) {
            // The user may have edited what is at a path since.
            let keep = &mut |from: &str, file: &str| {
                rescued.push((file.to_owned(), retire::rescue(from, file, self.number().0)?));
                Ok(())
            };
            let partial = layout::partial(&action.job);
            // A report without its outputs would be waited on.
            moves::remove(self.report_file())
                .and_then(|()| asides.iter().rev().try_for_each(|a| recover::roll_back(&a.0, keep)))
                .and_then(|()| staging.iter().try_for_each(|s| recover::clear_staging(s, &partial)))
                .context(|| format!("cannot put right what {} left on the cluster", action.job))?;
        }
        self.discard();
        Ok(rescued)
    }
}

/// Each spelling of each secret as it stands in JSON, longest first, and what takes its place: the
/// numbers of both in control characters, which neither JSON nor another secret in JSON has.
fn seals(secrets: &SecretNames) -> Vec<(String, String)> {
    let mut seals = Vec::new();
    for (index, value) in secrets.values().enumerate().filter(|(_, value)| !value.is_empty()) {
        seals.extend(mask::spellings(&value).enumerate().map(|(way, text)| {
            (
                mask::in_json(&text),
                format!("\x02{}{}\x03", "\x01".repeat(index), "\x04".repeat(way)),
            )
        }));
    }
    seals.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
    seals
}

impl Ticket {
    pub(super) fn write(
        id: &TicketId,
        work: &Work,
        Judged { fingerprint, implied, attempt }: Judged,
        expected: Vec<Expected>,
        secrets: &SecretNames,
    ) -> Result<()> {
        let launch = Launch { log: work.action.launch.log.clone(), ..Launch::default() };
        let ticket = Self {
            action: Action {
                launch,
                lists: vec![],
                probes: vec![],
                absent: vec![],
                ..work.action.clone()
            },
            attempt,
            at: work.started,
            expected,
            secrets: secrets.clone(),
            fingerprint,
            implied,
            absent: work.action.absent.iter().map(|file| layout::tag(file)).collect(),
            staging: work.staging.clone(),
            asides: work.asides.clone(),
            bases: work.bases.clone(),
        };
        let write = || {
            // A parameter can bring a secret's value into a command.
            let launch = serde_json::to_string(&work.action.launch)?;
            let sealed =
                seals(secrets).iter().fold(launch, |text, (v, seal)| text.replace(v, seal));
            fs::write(id.file("launch"), sealed)?;
            fs::write(id.file("ticket"), serde_json::to_vec(&ticket)?)
        };
        write().context(|| format!("cannot write in {TICKETS}"))
    }

    pub fn read(id: &TicketId) -> Result<Self> {
        let read = || io::Result::Ok(serde_json::from_slice(&fs::read(id.file("ticket"))?)?);
        read().context(|| format!("cannot read {}", id.file("ticket")))
    }

    /// What to run, with the secrets of this process's environment put back.
    pub fn launch(&self, id: &TicketId) -> Result<Launch> {
        let read = || {
            let sealed = fs::read_to_string(id.file("launch"))?;
            let text = seals(&self.secrets).iter().fold(sealed, |t, (v, seal)| t.replace(seal, v));
            io::Result::Ok(serde_json::from_str(&text)?)
        };
        read().context(|| format!("cannot read {}", id.file("launch")))
    }

    /// Whether it makes what a job with this fingerprint and these implied inputs would. The
    /// recipe may itself have created files that it names, and changed those that `may_differ`.
    pub fn answers(
        &self,
        fingerprint: Digest,
        implied: &Digests,
        may_differ: impl Fn(&str) -> bool,
    ) -> bool {
        let counts = |(file, _): &&(String, Digest)| !self.was_absent(file) && !may_differ(file);
        self.fingerprint == fingerprint
            && implied.iter().filter(counts).eq(self.implied.iter().filter(counts))
    }

    fn was_absent(&self, file: &str) -> bool {
        self.absent.contains(&layout::tag(file))
    }

    /// Whether the job writes at an output's real path.
    pub fn writes_in_place(&self) -> bool {
        !self.asides.is_empty()
    }

    /// The work as it was handed over, for a build that would otherwise have done `action`, and
    /// the implied inputs that it started with.
    pub fn resume(self, mut action: Action) -> (Work, Digests) {
        let created = action.implied.iter().map(|(file, _)| file).filter(|f| self.was_absent(f));
        action.absent.extend(created.cloned());
        let Action { launch, outputs, implied, .. } = self.action;
        action.launch.log = launch.log;
        let mut work = Work::new(Action { outputs, implied, ..action });
        (work.staging, work.asides, work.bases) = (self.staging, self.asides, self.bases);
        (work, self.implied)
    }
}

/// The tickets that no build has taken back, by the tag of their job.
#[derive(Default)]
pub struct Tickets(pub foldhash::HashMap<String, TicketId>);

impl Tickets {
    /// Those that a build has in hand already are left out.
    pub fn read(in_hand: impl Fn(&TicketId) -> bool) -> Self {
        let others = all().filter(|id| !in_hand(id));
        Self(others.map(|id| (id.tag().to_owned(), id)).collect())
    }

    pub fn of(&self, job: &str) -> Option<&TicketId> {
        if self.0.is_empty() { None } else { self.0.get(&layout::tag(job)) }
    }
}
