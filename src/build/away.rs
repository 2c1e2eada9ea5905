//! Sends jobs to the cluster and takes them back, also those that an earlier build left there.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::driver::{Driver, Post, Stop};
use crate::files::digest::Digest;
use crate::files::moves;
use crate::files::pool::lock;
use crate::graph::node::NodeId;
use crate::plan::queue::Demand;
use crate::run::action::{Action, Work};
use crate::run::away::report::Report;
use crate::run::away::ticket::{Ticket, TicketId};
use crate::run::away::{Executor, Judged, Needs, News};
use crate::run::process::{End, Exit};
use crate::run::signals;
use crate::survey::board::Phase;
use crate::survey::event::Event;
use crate::survey::judge::Stale;
use crate::text::mask::SecretNames;
use crate::text::problem::Result;

/// A build's dealings with the cluster. Nothing is started until a job goes there.
#[derive(Default)]
pub(super) struct Away {
    executor: Option<Box<dyn Executor>>,
    /// Jobs whose tickets are being written.
    preparing: HashMap<NodeId, (TicketId, Needs)>,
    out: HashMap<TicketId, Errand>,
    /// Every ticket that this build has made or taken back.
    pub known: HashSet<TicketId>,
    secrets: Option<Arc<SecretNames>>,
    /// Whether the jobs that had not started, and whether all jobs, have been cancelled.
    recalled: (bool, bool),
}

struct Errand {
    job: NodeId,
    /// None if it is only waited for, because it makes what is no longer wanted.
    work: Option<Box<Work>>,
    /// An earlier build submitted it, and this one has not seen it wait or run.
    unseen: bool,
    runs: bool,
}

impl Away {
    pub fn is_empty(&self) -> bool {
        self.out.is_empty()
    }

    pub fn running(&self) -> u32 {
        self.out.values().filter(|errand| errand.runs).count() as u32
    }

    pub fn is_preparing(&self, job: NodeId) -> bool {
        self.preparing.contains_key(&job)
    }
}

/// How an attempt comes to be on the cluster.
pub(super) enum Trip {
    New(TicketId, Needs),
    Resumed(TicketId, Box<Ticket>),
    /// An earlier attempt is there that makes something else.
    Unwanted(TicketId),
}

impl Trip {
    pub fn ticket(&self) -> &TicketId {
        let (Self::New(id, _) | Self::Resumed(id, _) | Self::Unwanted(id)) = self;
        id
    }
}

impl Driver<'_, '_> {
    pub(super) fn has_ticket(&self, job: NodeId) -> bool {
        self.planner.tickets.of(self.planner.graph.key(job)).is_some()
    }

    pub(super) fn goes_away(&self, job: NodeId) -> Result<bool> {
        let scope = self.planner.graph.scope(job);
        Ok(self.has_ticket(job) || self.manner.cluster && scope.last(&scope.rule.local)?.is_none())
    }

    /// For the attempt with the current number.
    pub(super) fn trip(&mut self, job: NodeId, stale: &Stale, demand: Demand) -> Result<Trip> {
        let key = self.planner.graph.key(job);
        let Some(id) = self.planner.tickets.of(key).cloned() else {
            let id = TicketId::new(key, self.seat.run, self.seq);
            self.away.known.insert(id.clone());
            return Ok(Trip::New(id, self.planner.needs(job, demand)?));
        };
        // A task that has begun may have written to any data that it names.
        let has_effects = self.planner.graph.is_task(job) && id.is_taken();
        let may_differ = |file: &str| {
            has_effects
                && !file.starts_with('$')
                && !stale.implied.scripts.iter().any(|s| s == file)
        };
        let fingerprint = self.fingerprint_away(job, stale)?;
        let answers =
            |ticket: &Ticket| ticket.answers(fingerprint, &stale.implied.digests, may_differ);
        Ok(match Ticket::read(&id).ok().filter(|ticket| answers(ticket) && !id.is_stopped()) {
            Some(ticket) => {
                self.tries.entry(job).or_default().failed = ticket.attempt.saturating_sub(1);
                Trip::Resumed(id, Box::new(ticket))
            }
            None => Trip::Unwanted(id),
        })
    }

    /// The fingerprint in a job's ticket. A task's leaves out its probes, which show its own effects.
    fn fingerprint_away(&self, job: NodeId, stale: &Stale) -> Result<Digest> {
        let graph = &self.planner.graph;
        if !graph.is_task(job) {
            return Ok(stale.fingerprint);
        }
        self.planner.fingerprint(job, &*graph.scope(job).variant()?, &[])
    }

    /// Sets off a job whose flight has been entered.
    pub(super) fn set_off(&mut self, job: NodeId, trip: Trip, action: Action) -> Result<()> {
        let attempt = self.attempt_of(job);
        let Some(flight) = self.flights.get(&job) else { return Ok(()) };
        match trip {
            Trip::New(id, needs) => {
                let (fingerprint, implied) =
                    (self.fingerprint_away(job, &flight.stale)?, flight.made.implied.clone());
                let project = self.planner.project;
                let secrets = self
                    .away
                    .secrets
                    .get_or_insert_with(|| project.rules.file.secret_names().into());
                let (secrets, judged) = (secrets.clone(), Judged { fingerprint, implied, attempt });
                self.away.preparing.insert(job, (id.clone(), needs));
                self.chore(job, Box::new(Work::new(action)), move |runner, work| {
                    runner.hand_over(work, &id, judged, &secrets);
                })
            }
            Trip::Resumed(id, ticket) => {
                let (work, implied) = ticket.resume(action);
                self.flights.entry(job).and_modify(|flight| flight.made.implied = implied);
                let log = self.followed_log(job, &work);
                self.executor()?.attach(id.clone(), log);
                self.away.out.insert(
                    id,
                    Errand { job, work: Some(Box::new(work)), unseen: true, runs: false },
                );
                Ok(())
            }
            Trip::Unwanted(id) => self.dismiss_attempt(job, id),
        }
    }

    /// Cancels an earlier build's attempt. The job is judged again once that has ended.
    pub(super) fn dismiss_attempt(&mut self, job: NodeId, id: TicketId) -> Result<()> {
        let doing = if id.has_ended() { "discarding" } else { "cancelling" };
        id.stop();
        self.executor()?.attach(id.clone(), None);
        self.executor()?.cancel(id.clone());
        self.away.out.insert(id, Errand { job, work: None, unseen: true, runs: false });
        self.planner.board.set(job, Phase::Busy);
        let name = self.planner.graph.name(job);
        let text = format!("{name}: {doing} an earlier build's cluster job, which is outdated");
        self.emit(Event::Notice { text })
    }

    /// Whether a job's lines are shown as they come.
    pub(super) fn is_streamed(&self, job: NodeId) -> bool {
        self.manner.verbose || self.planner.graph.is_task(job)
    }

    fn followed_log(&self, job: NodeId, work: &Work) -> Option<String> {
        self.is_streamed(job).then(|| work.action.launch.log.clone())
    }

    fn executor(&mut self) -> Result<&dyn Executor> {
        let connect = self.planner.project.edges.executor()?;
        let post = self.post.clone();
        let tell = move |id, news| drop(post.send(Post::Away(id, news)));
        Ok(&**self.away.executor.get_or_insert_with(|| connect(Box::new(tell))))
    }

    /// Submits a job whose ticket has been written.
    pub(super) fn submit(&mut self, job: NodeId, work: Box<Work>) -> Result<()> {
        let Some((id, needs)) = self.away.preparing.remove(&job) else { return Ok(()) };
        if work.end.is_some() {
            return self.receive(Post::Work(job, work));
        }
        let log = self.followed_log(job, &work);
        self.away
            .out
            .insert(id.clone(), Errand { job, work: Some(work), unseen: false, runs: false });
        if matches!(self.stop, Some(Stop::Signal | Stop::Failure)) {
            return self.hear(id, News::Ended(Box::new(Report::new(Exit::stopped()))));
        }
        self.executor().map(|executor| executor.submit(id, needs, log))
    }

    pub(super) fn hear(&mut self, id: TicketId, news: News) -> Result<()> {
        let Some(errand) = self.away.out.get_mut(&id) else { return Ok(()) };
        let (job, name) = (errand.job, self.planner.graph.name(errand.job).to_owned());
        match news {
            News::Notice(text) => self.emit(Event::Notice { text }),
            News::Lines(lines) => self.receive(Post::Lines(job, lines)),
            News::State { id: there, state } => {
                (errand.unseen, errand.runs) = (false, state == "RUNNING");
                let shown = format!("{there} {state}");
                id.note_state(&shown);
                if let Some(flight) = self.flights.get(&job) {
                    *lock(&flight.last_line) = format!("Slurm job {shown}");
                }
                self.emit(Event::JobQueued { job: name, id: there, state })
            }
            News::Unreachable(cause) => {
                self.away.out.remove(&id);
                self.ground(job);
                self.fail_early(job, "", &cause, Vec::new())
            }
            News::Ended(report) => match self.away.out.remove(&id) {
                Some(errand) => self.come_back(id, errand, *report),
                None => Ok(()),
            },
        }
    }

    fn come_back(&mut self, id: TicketId, errand: Errand, mut report: Report) -> Result<()> {
        let Errand { job, work, unseen, .. } = errand;
        self.planner.tickets.0.remove(id.tag());
        self.away.known.insert(id.clone());
        // As after any failed build, the next one tries again.
        let failed_before = unseen && report.exit.end != End::Success;
        let Some(work) = work.filter(|_| !failed_before) else {
            for (path, to) in id.undo()? {
                self.emit(Event::Rescued { path, to })?;
            }
            self.ground(job);
            self.tries.remove(&job);
            self.planner.board.set(job, Phase::Pending);
            let (End::Failed(cause), name) = (report.exit.end, self.planner.graph.name(job)) else {
                return Ok(());
            };
            let text = format!("{name}: an earlier build's attempt did not succeed: {cause}");
            return self.emit(Event::Notice { text: self.planner.project.masked(&text) });
        };
        self.tries.entry(job).or_default().lost = report.lost;
        report.exit.logged |= moves::exists(&work.action.launch.log);
        self.chore(job, work, move |runner, work| runner.take_back(work, &id, report))
    }

    /// Ends a flight that has no work to land.
    fn ground(&mut self, job: NodeId) {
        if let Some(grant) = self.flights.remove(&job).and_then(|flight| flight.grant) {
            self.queue.release(grant);
        }
    }

    /// Cancels or leaves the jobs on the cluster, if the build is stopping.
    pub(super) fn recall(&mut self) -> Result<()> {
        let Some(executor) = &self.away.executor else { return Ok(()) };
        let (waiting, all) = &mut self.away.recalled;
        let out = self.away.out.keys();
        match self.stop {
            Some(Stop::Signal) if signals::received() == Some(libc::SIGHUP) => {}
            Some(Stop::Signal) if !std::mem::replace(all, true) => {
                for id in out {
                    id.stop();
                    executor.cancel(id.clone());
                }
                return Ok(());
            }
            Some(Stop::Signal) if signals::is_insistent() => {}
            Some(Stop::Failure) if !std::mem::replace(waiting, true) => {
                for id in out.filter(|id| id.withdraw()) {
                    executor.cancel(id.clone());
                }
                return Ok(());
            }
            _ => return Ok(()),
        }
        match self.leave_cluster() {
            0 => Ok(()),
            left => self.emit(Event::Notice {
                text: format!("jobs left on the cluster for the next build to pick up: {left}"),
            }),
        }
    }

    /// Stops following the jobs on the cluster, and gives their number. Their tickets stay.
    pub(super) fn leave_cluster(&mut self) -> usize {
        self.away.executor = None;
        let out = std::mem::take(&mut self.away.out);
        for Errand { job, .. } in out.values() {
            self.ground(*job);
            self.planner.board.set(*job, Phase::Stale);
        }
        out.len()
    }
}
