//! All the mutable state of a build, and what other threads post to its owner.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::mem;
use std::num::NonZeroU32;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use rayon::ThreadPool;

use super::away::Away;
use super::batch::Batch;
use super::desk::Errands;
use super::estimate::Estimates;
use super::hooks::Courier;
use super::machine;
use super::transfers::Transfers;
use super::waiting::Waits;
use crate::files::digest::Digest;
use crate::graph::node::NodeId;
use crate::graph::rules::RuleId;
use crate::plan::queue::{Grant, Queue};
use crate::plan::reason::Reason;
use crate::run::Runner;
use crate::run::action::Work;
use crate::run::away::News;
use crate::run::away::ticket::TicketId;
use crate::run::container::image::Image;
use crate::run::signals;
use crate::state::live::{Build, Seat};
use crate::state::record::Made;
use crate::survey::event::{Ending, Observer, Progress, Shelf, Summary};
use crate::survey::judge::Stale;
use crate::survey::planner::Planner;
use crate::survey::probe::Answer;
use crate::survey::request::Manner;
use crate::text::problem::{Problem, Result};

pub(super) const TICK: Duration = Duration::from_millis(100);

/// What other threads tell the loop.
pub(super) enum Post {
    /// A job has ended, or needs a shared check, or its side files vetted.
    Work(NodeId, Box<Work>),
    /// The jobs of a batch have all been posted.
    Checked,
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
    pub errands: Errands,
    /// For restores and probes, which take no slot.
    pub chores: Option<ThreadPool>,
    pub transfers: Transfers,
    pub post: SyncSender<Post>,

    pub flights: HashMap<NodeId, Flight>,
    pub batch: Batch,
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
    pub has_renewed: bool,
    /// How many hashed files had not settled when digests were last stored.
    pub unstored: usize,
}

impl<'a, 'o> Driver<'a, 'o> {
    /// Also gives the mail, which is waited for away from the driver.
    pub fn new(
        planner: Planner<'a>,
        manner: &'a Manner,
        seat: Seat,
        observer: &'o mut dyn Observer,
    ) -> Result<(Self, Receiver<Post>)> {
        let project = planner.project;
        let capacity = machine::capacity(manner, &project.rules.file);
        let (post, mail) = mpsc::sync_channel(1024);
        let waker = post.clone();
        signals::defer_to(Some(Box::new(move || drop(waker.try_send(Post::Wake)))));
        let driver = Self {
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
            errands: Errands::default(),
            chores: None,
            transfers: Transfers::default(),
            post,
            flights: HashMap::default(),
            batch: Batch::default(),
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
        };
        Ok((driver, mail))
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
            mem::forget(self.planner);
        }
        (self.stop, problems.next().map(|first| first.with(problems)))
    }
}
