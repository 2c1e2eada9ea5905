//! What a survey knows: the graph, the phase of each node, and the digests that jobs are judged by.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Instant;

use foldhash::{HashMap, HashSet};

use super::board::{Board, Phase};
use super::describe::ListFacts;
use super::implied::Implications;
use super::inputs::RecentLists;
use super::lock::vouch::Vouching;
use super::own::OwnFiles;
use super::probe::Probes;
use super::project::Project;
use super::request::Request;
use super::seal::Prior;
use super::share::Sharing;
use super::unforeseen::Searches;
use crate::files::digest::Digest;
use crate::files::disk::{Role as As, Seen};
use crate::files::mark::Mark;
use crate::files::paths::FileId;
use crate::files::scratch::Namer;
use crate::graph::Graph;
use crate::graph::node::{NodeId, Origin};
use crate::run::away::ticket::Tickets;
use crate::text::problem::{Problem, Result};

/// A file as its readers see it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sight {
    /// `Digest::NONE` until it is known.
    pub digest: Digest,
    pub starts_as_script: bool,
    /// A `temp` output that has been deleted.
    pub deleted: bool,
    /// It was looked at for a list, once the list's deps were done.
    pub for_list: bool,
    /// It comes from the seal, so it is what the sealed lists were hashed with.
    pub sealed: bool,
    /// Of a regular file that is a source, or the output of a job that was found fresh.
    pub mark: Mark,
}

impl From<Seen> for Sight {
    fn from(seen: Seen) -> Self {
        Self { digest: seen.digest, starts_as_script: seen.starts_as_script, ..Self::default() }
    }
}

impl From<(Seen, Mark)> for Sight {
    fn from((seen, mark): (Seen, Mark)) -> Self {
        Self { mark, ..seen.into() }
    }
}

pub struct Planner<'a> {
    pub project: &'a Project,
    pub request: &'a Request,
    pub graph: Graph<'a>,
    pub(crate) board: Board,
    /// By file.
    pub(crate) sights: Vec<Sight>,
    pub(crate) lists: HashMap<NodeId, ListFacts>,
    pub(super) recent_lists: RecentLists,
    pub(super) searches: Searches,
    pub(crate) implications: Implications,
    pub(crate) own: OwnFiles,
    pub(crate) probes: Probes,
    /// Names the files of probes.
    pub(super) scratch: Namer,
    pub(crate) sharing: Sharing,
    pub(crate) vouching: Vouching,
    pub(crate) tickets: Tickets,
    /// The inherited variables that have been consulted.
    pub(crate) variables: Mutex<BTreeSet<String>>,
    /// The goal nodes whose jobs are forced; with a run, all that comes after them is too.
    pub(super) forcing: Vec<(NodeId, Option<i64>)>,
    pub(crate) forced: HashSet<NodeId>,
    /// Each with the run of the retry that forced it, or 0.
    pub(crate) forced_onward: HashMap<NodeId, i64>,
    /// Jobs whose deleted `temp` outputs are needed again.
    pub(crate) revived: HashSet<NodeId>,
    /// Jobs with an output that is or holds a link, which may lead to a `temp` input.
    pub(crate) linking: HashSet<NodeId>,
    /// Jobs whose hooks may still be running.
    pub(crate) hooked: HashSet<NodeId>,
    /// Jobs that were built or restored, and may be judged again because of those.
    pub(super) worked: HashMap<NodeId, Phase>,
    /// A job that has run in this run or a later one has run "in this build".
    pub(crate) first_run: i64,
    /// When the build began, perhaps under an earlier plan.
    pub(crate) began: Instant,
    /// The jobs that failed under one, and are not tried again.
    pub(crate) failed_before: HashSet<String>,
    /// The stale jobs that count as fresh because a later session time wrote their outputs.
    pub(crate) left: Mutex<BTreeSet<NodeId>>,
    /// Files that were read as sources, and have turned out to be side files.
    pub(crate) mistaken: Mutex<HashSet<FileId>>,
    /// How many late nodes have not been expanded in full.
    pub(crate) late: usize,
    /// The wanted nodes, each after its deps. A late one comes again when it has been expanded.
    pub(crate) admitted: Vec<NodeId>,
    /// The seal that the graph was taken from.
    pub(super) prior: Option<Box<Prior>>,
}

impl<'a> Planner<'a> {
    /// Finds the jobs behind a request's goals. Nothing is judged yet.
    pub fn new(project: &'a Project, request: &'a Request) -> Result<Self> {
        let mut planner = Self::without_goals(project, request)?;
        planner.want_goals().map(|()| planner)
    }

    pub fn without_goals(project: &'a Project, request: &'a Request) -> Result<Self> {
        Ok(Self {
            project,
            request,
            graph: project.graph()?,
            board: Board::default(),
            sights: Vec::new(),
            lists: HashMap::default(),
            recent_lists: RecentLists::default(),
            searches: Searches::default(),
            implications: Implications::new(&project.rules.file.rules),
            own: OwnFiles::new(project.state.own_files()?, &project.rules.file.rules),
            probes: Probes::default(),
            scratch: Namer::default(),
            sharing: Sharing { cache: project.cache(request)?, ..Sharing::default() },
            vouching: Vouching::default(),
            tickets: Tickets::read(|_| false),
            variables: Mutex::default(),
            forcing: Vec::new(),
            forced: HashSet::default(),
            forced_onward: HashMap::default(),
            revived: HashSet::default(),
            linking: HashSet::default(),
            hooked: HashSet::default(),
            worked: HashMap::default(),
            first_run: project.state.last_run()? + 1,
            began: Instant::now(),
            failed_before: HashSet::default(),
            left: Mutex::default(),
            mistaken: Mutex::default(),
            late: 0,
            admitted: Vec::new(),
            prior: None,
        })
    }

    /// A planner that knows the late lists of the fresh jobs behind the default goals. What stands
    /// in the way of a build only makes it know less.
    pub(crate) fn with_late_lists(project: &'a Project, request: &'a Request) -> Result<Self> {
        let mut planner = Self::without_goals(project, request)?;
        match planner.add_default_goals().and_then(|()| planner.survey()) {
            Ok(()) => Ok(planner),
            Err(_) => Self::without_goals(project, request),
        }
    }

    pub(super) fn source(&self, file: FileId) -> Result<Sight> {
        let seen = self.project.rules.disk.look_and_mark(self.graph.paths.get(file), As::Input)?;
        seen.map(Sight::from).ok_or_else(|| self.missing(file))
    }

    /// A file as an input. What is not known yet is looked at now.
    pub(crate) fn sight(&self, file: FileId) -> Result<Sight> {
        if let Some(sight) =
            self.sights.get(file.index()).filter(|sight| sight.digest != Digest::NONE)
        {
            return Ok(*sight);
        }
        let seen = self.project.rules.disk.look(self.graph.paths.get(file), As::Input)?;
        seen.map(Sight::from).ok_or_else(|| self.missing(file))
    }

    fn missing(&self, input: FileId) -> Problem {
        let path = self.graph.paths.get(input);
        Problem::new(match self.graph.known_origin(input) {
            Origin::Inside(owner) => {
                format!("the input {path} is missing: {} did not make it", self.graph.name(owner))
            }
            _ => format!("the input {path} is missing"),
        })
    }
}
