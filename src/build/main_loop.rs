//! The loop: judge what is ready, start what fits, and take in what has ended.

use std::cmp::Reverse;
use std::sync::mpsc::Receiver;
use std::thread;
use std::time::{Duration, Instant};

use super::clean;
use super::desk::Desk;
use super::driver::{Driver, Post, Stop, TICK};
use crate::files::moves;
use crate::files::witness::Witness;
use crate::run::away::ticket::Tickets;
use crate::run::signals;
use crate::state::live;
use crate::survey::board::Phase;
use crate::survey::event::{Event, Progress};
use crate::text::problem::{Problem, Result};

/// So many new digests wait in memory for the build's end, and all do in a build this short.
const MOST_DIGESTS: usize = 12_000;
const SHORT: Duration = Duration::from_secs(1);

impl Driver<'_, '_> {
    /// Runs the build. Even after a problem of its own, it returns only when no job runs.
    pub fn drive(&mut self, mail: &Receiver<Post>) -> Result<()> {
        self.begin().inspect_err(|_| self.abandon(mail))?;
        let may_grow = self.planner.late > 0 || self.planner.project.rules.has_temps;
        let jobs = if may_grow { usize::MAX } else { self.progress.total };
        let threads = jobs.min(self.slots as usize);
        Desk::open(self, threads, |desk| {
            let (mut driver, mut next_tick) = (desk.sit(), Instant::now() + TICK);
            let mut turned = driver.turn(Vec::new(), &mut next_tick);
            while let Ok(Some(due)) = turned {
                drop(driver);
                let first = mail.recv_timeout(due.saturating_duration_since(Instant::now())).ok();
                driver = desk.sit();
                // A bound keeps a job that prints without end from holding up the rest.
                let posts = first.into_iter().chain(mail.try_iter().take(256)).collect();
                turned = driver.turn(posts, &mut next_tick);
            }
            turned.map(drop).inspect_err(|_| driver.abandon(mail))
        })?;
        if let Some(notice) = self.planner.left_notice() {
            self.emit(notice)?;
        }
        self.finish_hooks()
    }

    /// Stops every job, and waits until each has ended.
    fn abandon(&mut self, mail: &Receiver<Post>) {
        self.runner.processes.stop();
        self.leave_cluster();
        for (job, work) in std::mem::take(&mut self.batch.waiting) {
            self.discard(Post::Work(job, work));
        }
        while !self.flights.is_empty() {
            if let Ok(post) = mail.recv() {
                self.discard(post);
            }
        }
    }

    fn discard(&mut self, post: Post) {
        if let Post::Work(job, mut work) = post {
            self.runner.publish_vetted(&mut work, Err(Problem::new("the build has stopped")));
            self.flights.remove(&job);
        }
    }

    fn begin(&mut self) -> Result<()> {
        let (state, file) = (&self.planner.project.state, &self.planner.project.rules.file);
        state.note_rules(&file.files[0], file.rules.iter().map(|rule| rule.name.as_str()))?;
        clean::note_keeps(self.planner.project)?;
        self.planner.record_vouched()?;
        self.rank_news()?;
        let (graph, board) = (&self.planner.graph, &self.planner.board);
        let fresh = board.all(Phase::is_done).filter(|node| graph.is_job(*node)).count();
        let stale: Vec<_> = board.all(|phase| phase == Phase::Stale).collect();
        self.emit(Event::Started { run: self.seat.run, jobs: self.progress.total + fresh, fresh })?;
        if self.planner.late == 0 {
            self.planner.jobless_notices().into_iter().try_for_each(|notice| self.emit(notice))?;
        }
        self.is_waiting()?;
        for node in stale {
            self.enlist(node)?;
        }
        Ok(())
    }

    /// The main thread's turn. Gives when the next is due, unless the build is over.
    fn turn(&mut self, posts: Vec<Post>, next_tick: &mut Instant) -> Result<Option<Instant>> {
        let mut received = self.errands.fault.take().map_or(Ok(()), Err);
        for post in posts {
            match received {
                Ok(()) => received = self.receive(post),
                Err(_) => self.discard(post),
            }
        }
        received?;
        while let Some(&Reverse((_, job))) =
            self.retries.peek().filter(|Reverse((due, _))| *due <= Instant::now())
        {
            self.retries.pop();
            self.planner.board.set(job, Phase::Pending);
        }
        if Instant::now() >= *next_tick {
            self.tick();
            self.store_digests()?;
            self.look_out()?;
            self.report_hooks()?;
            *next_tick = Instant::now() + TICK;
        }
        self.advance()?;
        while self.is_idle() {
            if self.is_waiting()? {
                self.release()?;
                break;
            }
            let stalled: Vec<_> = self.planner.board.all(|phase| phase == Phase::Pending).collect();
            if stalled.is_empty() || self.stop.is_some() {
                self.replans_for_sides(None);
                return self.planner.delete_temps().map(|()| None);
            }
            // Only a late list can close a cycle that planning has not seen.
            self.planner.graph.untangle(&stalled)?;
            self.planner.board.rebuild(&self.planner.graph);
            self.advance()?;
        }
        Ok(Some(self.retries.peek().map_or(*next_tick, |Reverse((due, _))| *due.min(next_tick))))
    }

    /// Judges what is ready, starts what fits, and commits.
    pub(super) fn advance(&mut self) -> Result<()> {
        if signals::received().is_some() {
            self.stop = Some(Stop::Signal);
        }
        self.recall()?;
        while self.judge_ready()? | self.dispatch()? {}
        self.check_if_due()?;
        self.tell_of_cache()?;
        self.planner.project.state.commit()?;
        self.use_last_wait();
        Ok(())
    }

    fn is_idle(&self) -> bool {
        self.flights.is_empty()
            && self.away.is_empty()
            && self.probing.is_empty()
            && self.pulling.is_empty()
            && self.progress.uploads == 0
            && (self.retries.is_empty() || self.stop.is_some())
    }

    /// While the last jobs run and a slot is free, the seal's listings are brought up to date.
    fn use_last_wait(&mut self) {
        let Progress { done, failed, total, .. } = self.progress;
        let running = self.flights.len();
        let is_last =
            done + failed + running >= total && (1..self.slots as usize).contains(&running);
        if is_last && !self.has_renewed && self.planner.is_large() {
            self.has_renewed = true;
            let disk = self.runner.disk.clone();
            // It may take long, and the build does not wait for it.
            let _ =
                thread::Builder::new().spawn(move || disk.witness().map(Witness::renew_listings));
        }
    }

    /// True if there was anything to judge.
    fn judge_ready(&mut self) -> Result<bool> {
        let mut any = false;
        while self.stop.is_none()
            && let Some(wave) = self.planner.wave()
        {
            any = true;
            self.claim_news()?;
            self.planner.record_vouched()?;
            for node in wave.fresh {
                self.count(node, None)?;
            }
            for node in wave.stale {
                self.enlist(node)?;
            }
            for (job, probes) in wave.probing {
                self.probe(job, probes)?;
            }
            for (node, problem) in wave.faults {
                self.refuse(node, problem);
            }
        }
        Ok(any)
    }

    pub fn rank_news(&mut self) -> Result<()> {
        // Another build may have died since the plan was made.
        self.planner.tickets = Tickets::read(|id| self.away.known.contains(id));
        let planner = &self.planner;
        let open: Vec<_> = planner.admitted[self.taken..]
            .iter()
            .copied()
            .filter(|node| !planner.board.phase(*node).is_done())
            .collect();
        self.taken = planner.admitted.len();
        self.progress.total += self.estimates.add(planner, &open)?;
        Ok(())
    }

    /// Keeps a large build's memory flat, and spares the next one much hashing if this is killed.
    fn store_digests(&mut self) -> Result<()> {
        let disk = &self.runner.disk;
        if disk.learned() >= self.unstored + MOST_DIGESTS && self.began.elapsed() > SHORT {
            self.planner.project.state.remember(&disk.take_learned())?;
            self.unstored = disk.learned();
        }
        Ok(())
    }

    fn tick(&mut self) {
        if signals::received().is_none() && moves::exists(live::file(self.seat.run, "cancel")) {
            signals::cancel();
        }
        self.show_progress();
    }
}
