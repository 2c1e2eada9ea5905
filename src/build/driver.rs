//! The loop: judge what is ready, start what fits, and take in what has ended.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::num::NonZeroU32;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::away::Away;
use super::estimate::Estimates;
use super::hooks::Courier;
use super::machine;
use super::transfers::Transfers;
use super::waiting::Waits;
use crate::files::digest::Digest;
use crate::files::moves;
use crate::files::pool::Crew;
use crate::files::witness::Witness;
use crate::graph::node::NodeId;
use crate::graph::rules::RuleId;
use crate::plan::queue::{Grant, Queue};
use crate::plan::reason::Reason;
use crate::run::Runner;
use crate::run::action::Work;
use crate::run::away::News;
use crate::run::away::ticket::TicketId;
use crate::run::away::ticket::Tickets;
use crate::run::container::image::Image;
use crate::run::signals;
use crate::state::live::{self, Build, Seat};
use crate::state::record::Made;
use crate::survey::board::Phase;
use crate::survey::event::{Ending, Event, Observer, Progress, Shelf, Summary};
use crate::survey::judge::Stale;
use crate::survey::planner::Planner;
use crate::survey::probe::Answer;
use crate::survey::request::Manner;
use crate::text::problem::{Problem, Result};

pub(super) const TICK: Duration = Duration::from_millis(100);
/// So many new digests wait in memory for the build's end.
const MOST_DIGESTS: usize = 12_000;

/// What other threads tell the loop.
pub(super) enum Post {
    /// A job has ended, or needs its side files vetted.
    Work(NodeId, Box<Work>),
    Lines(NodeId, Vec<String>),
    Probed(Digest, Answer),
    /// A job's upload to the shared cache has ended, well or not.
    Uploaded(NodeId),
    Pulled(String, Box<Result<Image>>),
    Away(TicketId, News),
    /// Something that the loop checks for itself has changed.
    Wake,
}

/// Why no more jobs are started.
pub(super) enum Stop {
    Failure,
    Signal,
    /// The plan no longer holds, or needs files that this other build has.
    Replan(Option<Build>),
}

/// A job that is under way.
pub(super) struct Flight {
    pub stale: Box<Stale>,
    /// The result that it will have, as far as is known.
    pub made: Made,
    pub reason: String,
    /// A restore holds none.
    pub grant: Option<Grant>,
    pub restoring: Option<Shelf>,
    pub began: Instant,
    pub last_line: Arc<Mutex<String>>,
}

impl Flight {
    /// It begins now, and holds nothing.
    pub fn new(stale: Box<Stale>, made: Made, reason: Option<&Reason>) -> Self {
        let reason = reason.map(ToString::to_string).unwrap_or_default();
        let (began, last_line) = (Instant::now(), Arc::default());
        Self { stale, made, reason, grant: None, restoring: None, began, last_line }
    }
}

/// What has happened to a job that has not simply succeeded.
#[derive(Clone, Copy, Default)]
pub(super) struct Tries {
    pub failed: u32,
    /// Those of the failed that the cluster lost, and that do not count against `retry`.
    pub excused: u32,
    /// The cluster lost the latest attempt.
    pub lost: bool,
    pub disturbed: u32,
    pub outdated: u32,
    /// It has been run again for an input that was only touched.
    pub doubted: bool,
    /// A restore has been tried.
    pub missed: bool,
}

pub(super) struct Driver<'a, 'o> {
    pub planner: Planner<'a>,
    pub manner: &'a Manner,
    pub seat: Seat,
    pub runner: Arc<Runner>,
    pub observer: &'o mut dyn Observer,
    pub queue: Queue,
    pub slots: u32,
    pub recipes: Option<Crew>,
    /// For restores and probes, which take no slot.
    pub chores: Option<Crew>,
    pub transfers: Transfers,
    pub post: SyncSender<Post>,
    mail: Receiver<Post>,
    pub flights: HashMap<NodeId, Flight>,
    pub away: Away,
    /// Stale jobs that may not have to run, and how many restores are under way.
    pub restores: VecDeque<NodeId>,
    pub restoring: usize,
    /// The jobs that wait for each probe.
    pub probing: HashMap<Digest, Vec<NodeId>>,
    /// The jobs that wait for each image.
    pub pulling: HashMap<String, Vec<NodeId>>,
    pub retries: BinaryHeap<Reverse<(Instant, NodeId)>>,
    pub tries: HashMap<NodeId, Tries>,
    /// The folders that are known to be no leftovers.
    pub cleared: HashSet<String>,
    /// The side files of this build, with their jobs.
    pub sides: HashMap<String, NodeId>,
    /// By node: the attempt whose end let it start, or its own once it has ended.
    pub trail: Vec<Option<NonZeroU32>>,
    /// By attempt: when it ended, in milliseconds from the start.
    pub ended_at: Vec<u32>,
    pub estimates: Estimates,
    pub seconds: HashMap<RuleId, f64>,
    pub progress: Progress,
    pub seq: u64,
    pub began: Instant,
    pub stop: Option<Stop>,
    /// Problems with the Datafile or an input that showed only now.
    pub problems: Vec<Problem>,
    /// How many of the planner's nodes have been claimed and ranked.
    pub taken: usize,
    pub generation: u64,
    pub waits: Waits,
    /// For the hooks of rules, once one is called.
    pub courier: Option<Courier>,
    has_renewed: bool,
    /// How many hashed files had not settled when digests were last stored.
    unstored: usize,
}

impl<'a, 'o> Driver<'a, 'o> {
    pub fn new(
        planner: Planner<'a>,
        manner: &'a Manner,
        seat: Seat,
        observer: &'o mut dyn Observer,
    ) -> Result<Self> {
        let project = planner.project;
        let capacity = machine::capacity(manner, &project.rules.file);
        let (post, mail) = mpsc::sync_channel(1024);
        let waker = post.clone();
        signals::defer_to(Some(Box::new(move || drop(waker.try_send(Post::Wake)))));
        Ok(Self {
            runner: Arc::new(Runner::new(
                seat.run,
                project.rules.disk.clone(),
                project.processes().clone(),
                project.rules.file.files.clone(),
            )?),
            slots: capacity.cpus,
            queue: Queue::new(capacity),
            generation: project.generation,
            planner,
            manner,
            seat,
            observer,
            recipes: None,
            chores: None,
            transfers: Transfers::default(),
            post,
            mail,
            flights: HashMap::default(),
            away: Away::default(),
            restores: VecDeque::new(),
            restoring: 0,
            probing: HashMap::default(),
            pulling: HashMap::default(),
            retries: BinaryHeap::new(),
            tries: HashMap::default(),
            cleared: HashSet::default(),
            sides: HashMap::default(),
            trail: Vec::new(),
            ended_at: Vec::new(),
            estimates: Estimates::default(),
            seconds: HashMap::default(),
            progress: Progress::default(),
            seq: 0,
            began: Instant::now(),
            stop: None,
            problems: Vec::new(),
            taken: 0,
            waits: Waits::default(),
            courier: None,
            has_renewed: false,
            unstored: 0,
        })
    }

    /// Runs the build. Even after a problem of its own, it returns only when no job runs.
    pub fn drive(&mut self) -> Result<()> {
        let driven = self.begin().and_then(|()| self.turn_until_idle());
        if driven.is_err() {
            self.runner.processes.stop();
            self.leave_cluster();
            while !self.flights.is_empty() {
                if let Ok(Post::Work(job, mut work)) = self.mail.recv() {
                    self.runner
                        .publish_vetted(&mut work, Err(Problem::new("the build has stopped")));
                    self.flights.remove(&job);
                }
            }
        }
        let left = self.planner.left_notice();
        driven.and_then(|()| left.map_or(Ok(()), |notice| self.emit(notice)))?;
        self.finish_hooks()
    }

    fn begin(&mut self) -> Result<()> {
        self.planner.record_vouched()?;
        self.rank_news()?;
        let (graph, board) = (&self.planner.graph, &self.planner.board);
        let fresh =
            board.all(Phase::is_done).filter(|node| graph.node(*node).rule().is_some()).count();
        let stale: Vec<_> = board.all(|phase| phase == Phase::Stale).collect();
        self.emit(Event::Started { run: self.seat.run, jobs: self.progress.total + fresh, fresh })?;
        self.is_waiting()?;
        stale.into_iter().try_for_each(|node| self.enlist(node))
    }

    fn turn_until_idle(&mut self) -> Result<()> {
        let mut next_tick = Instant::now() + TICK;
        loop {
            if signals::received().is_some() {
                self.stop = Some(Stop::Signal);
            }
            self.recall()?;
            while self.judge_ready()? | self.dispatch()? {}
            self.tell_of_cache()?;
            self.planner.project.state.commit()?;
            let is_idle = self.flights.is_empty()
                && self.away.is_empty()
                && self.probing.is_empty()
                && self.pulling.is_empty()
                && self.progress.uploads == 0
                && (self.retries.is_empty() || self.stop.is_some());
            if is_idle && self.is_waiting()? {
                self.release()?;
            } else if is_idle {
                let stalled: Vec<_> =
                    self.planner.board.all(|phase| phase == Phase::Pending).collect();
                if stalled.is_empty() || self.stop.is_some() {
                    return self.planner.delete_temps();
                }
                // Only a late list can close a cycle that planning has not seen.
                self.planner.graph.untangle(&stalled)?;
                self.planner.board.rebuild(&self.planner.graph);
                continue;
            }
            self.use_last_wait();
            let due =
                self.retries.peek().map_or(next_tick, |Reverse((due, _))| next_tick.min(*due));
            let first = self.mail.recv_timeout(due.saturating_duration_since(Instant::now())).ok();
            // A bound keeps a job that prints without end from holding up the rest.
            for post in first.into_iter().chain(self.mail.try_iter().take(256)).collect::<Vec<_>>()
            {
                self.receive(post)?;
            }
            while let Some(&Reverse((_, job))) =
                self.retries.peek().filter(|Reverse((due, _))| *due <= Instant::now())
            {
                self.retries.pop();
                self.planner.board.set(job, Phase::Pending);
            }
            if Instant::now() >= next_tick {
                self.tick();
                self.store_digests()?;
                self.look_out()?;
                self.report_hooks()?;
                next_tick = Instant::now() + TICK;
            }
        }
    }

    /// While the last jobs run and a slot is free, the seal's listings are brought up to date.
    fn use_last_wait(&mut self) {
        let Progress { done, failed, total, .. } = self.progress;
        let is_last =
            done + failed + self.flights.len() >= total && self.flights.len() < self.slots as usize;
        if is_last && self.planner.is_large() && !std::mem::replace(&mut self.has_renewed, true) {
            let disk = self.runner.disk.clone();
            // It may take long, and the build does not wait for it.
            let _ = std::thread::Builder::new()
                .spawn(move || disk.witness().map(Witness::renew_listings));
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
            wave.fresh.iter().try_for_each(|node| self.count(*node, None))?;
            wave.stale.into_iter().try_for_each(|node| self.enlist(node))?;
            wave.probing.into_iter().try_for_each(|(job, probes)| self.probe(job, probes))?;
            wave.faults.into_iter().for_each(|(node, problem)| self.refuse(node, problem));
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
        if disk.learned() >= self.unstored + MOST_DIGESTS {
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

    pub fn summary(&self) -> Summary {
        let ending = match &self.stop {
            Some(Stop::Signal) => Ending::Interrupted,
            _ if !self.problems.is_empty() => Ending::Refused,
            _ if self.progress.failed > 0 => Ending::Failed,
            Some(_) => Ending::Interrupted,
            None => Ending::Succeeded,
        };
        Summary { run: Some(self.seat.run), ending, ..self.planner.summary(Some(&self.seconds)) }
    }

    pub fn is_settled(&self) -> bool {
        self.runner.journal.is_settled()
    }

    /// Gives up the seat, and gives why the build stopped early and what it refused. With
    /// `makes_room` its memory is freed even if the process is not going to plan again.
    pub fn dismiss(self, makes_room: bool) -> (Option<Stop>, Option<Problem>) {
        const MOST_PROBLEMS: usize = 5;
        let mut problems = self.problems.into_iter().take(MOST_PROBLEMS);
        if matches!(self.stop, Some(Stop::Replan(_))) || self.planner.request.is_scheduled() {
            signals::defer_to(None);
        } else if !makes_room {
            // Freeing a large graph takes longer than the exit that follows.
            std::mem::forget(self.planner);
        }
        (self.stop, problems.next().map(|first| first.with(problems)))
    }
}
