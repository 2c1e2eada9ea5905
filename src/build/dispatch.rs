//! Starts work for stale jobs: recipes within the build's slots; restores and probes beside them.

use rayon::ThreadPool;

use super::away::Trip;
use super::desk::Errand;
use super::driver::{Driver, Flight, Post, Tries};
use crate::files::pool;
use crate::graph::node::{NodeId, Role};
use crate::plan::queue::{Demand, Grant, Rank};
use crate::run::action::{Action, Work};
use crate::run::{Runner, TRUSTED_FOR};
use crate::state::record::{Good, Head, Made};
use crate::survey::board::Phase;
use crate::survey::event::{Event, Shelf};
use crate::survey::judge::{Cause, Stale, Verdict};
use crate::survey::launch::Try;
use crate::survey::probe::Probe;
use crate::survey::share;
use crate::text::problem::Result;

/// Restores and probes that go on at once.
const CHORES: usize = 8;

impl Driver<'_, '_> {
    /// Puts a stale node in line.
    pub(super) fn enlist(&mut self, node: NodeId) -> Result<()> {
        if self.planner.revive_pinned(node) {
            return Ok(());
        }
        if self.planner.graph.node(node).role == Role::List {
            return self.sweep(node);
        }
        self.displace_leftovers_above(node)?;
        self.displace_leftovers_below(node)?;
        if self.planner.failed_before.contains(self.planner.graph.name(node)) {
            self.give_up(node);
            return Ok(());
        }
        let (state, key) = (&self.planner.project.state, self.planner.graph.key(node));
        if !self.has_ticket(node)
            && (self.may_ask_cache(node)
                || !self.has_missed(node) && state.head(key)?.good.is_some())
        {
            self.restores.push_back(node);
        } else {
            self.queue_up(node);
        }
        Ok(())
    }

    fn has_missed(&self, job: NodeId) -> bool {
        self.tries.get(&job).is_some_and(|tries| tries.missed)
    }

    fn queue_up(&mut self, job: NodeId) {
        let demand = self.planner.demand(job, self.attempt_of(job));
        // What is on the cluster already has its place there, whatever else waits.
        let first = self.has_ticket(job).then_some(Rank { priority: i64::MAX, millis: 0 });
        match demand.and_then(|demand| Ok(Demand { away: self.goes_away(job)?, ..demand })) {
            Ok(demand) => self.queue.push(job, demand, first.unwrap_or(self.estimates.rank(job))),
            Err(problem) => self.refuse(job, problem),
        }
    }

    pub(super) fn attempt_of(&self, job: NodeId) -> u32 {
        self.tries.get(&job).map_or(0, |tries| tries.failed) + 1
    }

    /// Starts all that can start. True if that has changed anything else.
    pub(super) fn dispatch(&mut self) -> Result<bool> {
        let mut changed = false;
        while self.stop.is_none()
            && self.restoring < share::AT_ONCE
            && let Some(job) = self.restores.pop_front()
        {
            changed |= self.with_verdict(job, Self::restore)?;
        }
        // Until every job that has to run is in line, it is not known which should go first.
        while self.stop.is_none()
            && (self.restores.is_empty() || self.restoring > 0)
            && let Some((job, grant)) = self.queue.pop()
        {
            let mut grant = Some(grant);
            changed |=
                self.with_verdict(job, |driver, job, stale| driver.start(job, stale, &mut grant))?;
            if let Some(unused) = grant {
                self.queue.release(unused);
            }
        }
        Ok(changed)
    }

    /// Judges a job again, since other jobs have run while it stood in line, and goes on with it
    /// if it is still stale. True if it went another way.
    fn with_verdict(
        &mut self,
        job: NodeId,
        go_on: impl FnOnce(&mut Self, NodeId, Box<Stale>) -> Result<()>,
    ) -> Result<bool> {
        if self.planner.board.phase(job) != Phase::Stale {
            return Ok(false);
        }
        let went = match self.planner.judge(job) {
            Ok(Verdict::Stale(stale)) => go_on(self, job, stale),
            _ => {
                self.planner.board.set(job, Phase::Pending);
                Ok(())
            }
        };
        match went {
            Err(problem) if problem.place().is_some() => self.refuse(job, problem),
            went => went?,
        }
        Ok(!matches!(self.planner.board.phase(job), Phase::Stale | Phase::Busy))
    }

    fn restore(&mut self, job: NodeId, stale: Box<Stale>) -> Result<()> {
        let kept = self.planner.restorable(job, &stale)?.filter(|_| !self.has_missed(job));
        let Some((made, kept)) = kept else {
            if !self.ask_cache(job, stale)? {
                self.queue_up(job);
            }
            return Ok(());
        };
        self.seq += 1;
        let action = Action { kept, ..self.planner.bare_action(job, &stale.head, self.seq)? };
        let reasons = self.planner.reasons(job, &stale)?;
        self.chore(job, Box::new(Work::new(action)), Runner::restore)?;
        self.take_off(
            job,
            Flight { restoring: Some(Shelf::Store), ..Flight::new(stale, made, reasons.first()) },
        );
        Ok(())
    }

    /// Enters a job as under way.
    pub(super) fn take_off(&mut self, job: NodeId, flight: Flight) {
        self.restoring += usize::from(flight.restoring.is_some());
        self.flights.insert(job, flight);
        self.planner.board.set(job, Phase::Busy);
    }

    fn start(&mut self, job: NodeId, stale: Box<Stale>, grant: &mut Option<Grant>) -> Result<()> {
        if self.replans_for_sides(Some(job)) || !self.provide_image(job)? {
            return Ok(());
        }
        if let Cause::Probe(failure) = &stale.cause {
            return self.fail_early(job, &failure.command, &failure.cause, failure.tail.clone());
        }
        let deleted = self.planner.deleted_inputs(job, &stale.implied);
        if !deleted.is_empty() {
            for maker in deleted {
                self.planner.revive(maker);
            }
            self.planner.board.set(job, Phase::Pending);
            return Ok(());
        }
        let Some(granted) = grant.as_ref() else { return Ok(()) };
        self.seq += 1;
        let trip = match self.goes_away(job)?.then(|| self.trip(job, &stale, granted.demand)) {
            Some(Ok(Trip::Unwanted(id))) => return self.dismiss_attempt(job, id),
            trip => trip.transpose()?,
        };
        let ticket = trip.as_ref().map(Trip::ticket);
        let (planner, attempt) = (&self.planner, self.attempt_of(job));
        let (mut action, command) = match planner.action(
            job,
            &stale,
            Try { run: self.seat.run, seq: self.seq, attempt, grant: granted, ticket },
        ) {
            Ok(filled) => filled,
            Err(problem) => {
                return self.fail_early(
                    job,
                    "",
                    problem.message(),
                    problem.advice().map(String::from).into_iter().collect(),
                );
            }
        };
        action.check_first = self.began.elapsed() > TRUSTED_FOR;
        let (rule, state) = (planner.graph.scope(job).rule, &planner.project.state);
        let task = rule.task.is_some();
        // A task's effects must not be repeated for another's sake, nor a second try fail for it.
        let is_again = |tries: &Tries| tries.doubted || tries.disturbed > 0;
        action.shares_checks =
            !task && trip.is_none() && !self.tries.get(&job).is_some_and(is_again);
        if task && let Some(good) = &stale.head.good {
            // Whatever becomes of this attempt, the task's last effect may be gone.
            let good = Some(Good { spoiled: true, ..good.clone() });
            state.set_head(&action.job, &Head { good, ..stale.head.clone() })?;
        }
        let mut reasons = planner.reasons(job, &stale)?;
        reasons.truncate(20);
        let made = Made {
            facts: planner.facts(job, &stale)?,
            implied: stale.implied.digests.clone(),
            command,
            ..Made::default()
        };
        let flight = Flight::new(stale, made, reasons.first());
        // What this job reads must be on record before it can be seen to have started.
        state.commit()?;
        self.emit(Event::JobStarted {
            job: planner.graph.name(job).into(),
            rule: rule.name.clone(),
            task,
            attempt,
            reasons,
        })?;
        let last_line = flight.last_line.clone();
        self.take_off(job, Flight { grant: grant.take(), ..flight });
        if let Some(trip) = trip {
            return self.set_off(job, trip, action);
        }
        let every_line = self.is_streamed(job);
        self.errands.push(Errand { job, action, last_line, every_line });
        Ok(())
    }

    /// Runs the probes that no other job is waiting for already.
    pub(super) fn probe(&mut self, job: NodeId, probes: Vec<Probe>) -> Result<()> {
        for probe in probes {
            let waiting = self.probing.entry(probe.key).or_default();
            waiting.push(job);
            if waiting.len() == 1 {
                let (processes, post) = (self.runner.processes.clone(), self.post.clone());
                chores(&mut self.chores)?
                    .spawn(move || drop(post.send(Post::Probed(probe.key, probe.ask(&processes)))));
            }
        }
        Ok(())
    }

    /// Takes a job one step further on a thread that holds no slot.
    pub(super) fn chore(
        &mut self,
        job: NodeId,
        mut work: Box<Work>,
        step: impl FnOnce(&Runner, &mut Work) + Send + 'static,
    ) -> Result<()> {
        let (runner, post) = (self.runner.clone(), self.post.clone());
        chores(&mut self.chores)?.spawn(move || {
            step(&runner, &mut work);
            let _ = post.send(Post::Work(job, work));
        });
        Ok(())
    }
}

pub(super) fn chores(threads: &mut Option<ThreadPool>) -> Result<&ThreadPool> {
    started(threads, CHORES)
}

pub(super) fn started(threads: &mut Option<ThreadPool>, size: usize) -> Result<&ThreadPool> {
    match threads {
        Some(threads) => Ok(threads),
        None => Ok(threads.insert(pool::blocking(size)?)),
    }
}
