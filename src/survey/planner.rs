//! Judges jobs in waves as their deps finish, and keeps the digests that they are judged by.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Instant;

use foldhash::{HashMap, HashSet};

use super::board::{Board, Phase};
use super::describe::ListFacts;
use super::implied::Implications;
use super::judge::{Finished, Verdict};
use super::lock::vouch::Vouching;
use super::probe::{Probe, Probes};
use super::project::Project;
use super::request::Request;
use super::seal::Prior;
use super::share::Sharing;
use crate::files::digest::Digest;
use crate::files::disk::{Role as As, Seen};
use crate::files::mark::Mark;
use crate::files::paths::FileId;
use crate::files::pool;
use crate::files::scratch::Namer;
use crate::graph::Graph;
use crate::graph::goal::Goal;
use crate::graph::node::{NodeId, Origin, Role};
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
    pub(crate) implications: Implications,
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
    worked: HashMap<NodeId, Phase>,
    /// A job that has run in this run or a later one has run "in this build".
    pub(crate) first_run: i64,
    /// When the build began, perhaps under an earlier plan.
    pub(crate) began: Instant,
    /// The jobs that failed under one, and are not tried again.
    pub(crate) failed_before: HashSet<String>,
    /// The stale jobs that count as fresh because a later session time wrote their outputs.
    pub(crate) left: Mutex<BTreeSet<NodeId>>,
    /// How many late nodes have not been expanded in full.
    pub(crate) late: usize,
    /// The wanted nodes, each after its deps. A late one comes again when it has been expanded.
    pub(crate) admitted: Vec<NodeId>,
    /// The seal that the graph was taken from.
    pub(super) prior: Option<Box<Prior>>,
}

/// The verdicts of one wave.
#[derive(Default)]
pub(crate) struct Wave {
    pub fresh: Vec<NodeId>,
    pub stale: Vec<NodeId>,
    pub probing: Vec<(NodeId, Vec<Probe>)>,
    pub faults: Vec<(NodeId, Problem)>,
}

/// Jobs are judged in batches of this size, which bounds the memory for their verdicts.
const BATCH: usize = 8192;

impl<'a> Planner<'a> {
    /// Finds the jobs behind a request's goals. Nothing is judged yet.
    pub fn new(project: &'a Project, request: &'a Request) -> Result<Self> {
        let mut planner = Self::without_goals(project, request)?;
        planner.want_goals().map(|()| planner)
    }

    fn typed(&self, text: &str) -> Goal {
        Goal::Typed { text: text.into(), folder: self.request.folder.clone() }
    }

    pub(super) fn goals(&self) -> Vec<Goal> {
        match &self.request.goals[..] {
            [] => self.graph.default_goals(self.request.settings.schedule.as_deref()),
            goals => goals.iter().map(|text| self.typed(text)).collect(),
        }
    }

    pub(crate) fn want_goals(&mut self) -> Result<()> {
        let (request, goals) = (self.request, self.goals());
        let added = request.force.added.iter().map(|(text, since)| (text, *since));
        let from = request.force.from.iter().map(|text| (text, 0)).chain(added);
        let from: Vec<_> = from.map(|(text, since)| (self.typed(text), since)).collect();
        let graph = &mut self.graph;
        if goals.iter().all(|goal| matches!(goal, Goal::Rule(_))) {
            graph.read_all_ahead();
        }
        let mut roots: Vec<_> = goals.into_iter().map(|goal| graph.add_goal(goal)).collect();
        self.forcing.extend(roots.iter().filter(|_| request.force.goals).map(|goal| (*goal, None)));
        for (from, since) in from {
            roots.push(graph.add_goal(from));
            self.forcing.extend(roots.last().map(|goal| (*goal, Some(since))));
        }
        let nodes = graph.want(&roots)?;
        if nodes.iter().all(|node| !graph.node(*node).late) {
            graph.shed();
        }
        self.admit(nodes)?;
        roots.into_iter().for_each(|goal| self.force(goal));
        Ok(())
    }

    pub fn without_goals(project: &'a Project, request: &'a Request) -> Result<Self> {
        Ok(Self {
            project,
            request,
            graph: Graph::new(&project.rules, &*project.state)?,
            board: Board::default(),
            sights: Vec::new(),
            lists: HashMap::default(),
            implications: Implications::new(project.state.own_files()?, &project.rules.file.rules),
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
            late: 0,
            admitted: Vec::new(),
            prior: None,
        })
    }

    /// Wants the default goals as well as those of the request.
    pub fn add_default_goals(&mut self) -> Result<()> {
        let goals = self.graph.default_goals(None).into_iter();
        let roots: Vec<_> = goals.map(|goal| self.graph.add_goal(goal)).collect();
        let nodes = self.graph.want(&roots)?;
        self.admit(nodes)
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

    /// Judges all that can be judged without running a recipe.
    pub fn survey(&mut self) -> Result<()> {
        while let Some(wave) = self.wave() {
            if let Some((_, problem)) = wave.faults.into_iter().next() {
                return Err(problem);
            }
            self.run_probes(wave.probing)?;
        }
        Ok(())
    }

    /// Whether every job is fresh.
    pub fn is_idle(&self) -> bool {
        self.sharing.foreseen.is_empty()
            && self.board.all(|phase| phase != Phase::Unwanted && !phase.is_done()).next().is_none()
    }

    /// Puts new nodes on the board, and looks at the sources that they read.
    fn admit(&mut self, nodes: Vec<NodeId>) -> Result<()> {
        let graph = &self.graph;
        self.project.rules.disk.expect(graph.paths.len().min(nodes.len() * 2));

        self.sights.resize(graph.paths.len(), Sight::default());
        let readers = nodes.iter().filter(|node| !matches!(graph.node(**node).role, Role::Goal(_)));
        let read = readers.flat_map(|node| graph.edges(*node)).filter_map(|edge| edge.link.file());
        let is_new = |file: &FileId| {
            graph.known_origin(*file) == Origin::Source
                && self.sights[file.index()].digest == Digest::NONE
        };
        let mut sources: Vec<_> = read.filter(is_new).collect();
        sources.sort_unstable();
        sources.dedup();
        let mut looked = Ok(());
        for batch in sources.chunks(BATCH) {
            for (file, sight) in batch.iter().zip(pool::map(batch, |file| self.source(*file))) {
                match sight {
                    Ok(sight) => self.sights[file.index()] = sight,
                    Err(problem) => {
                        looked = looked.and(Err(self.blame_source(*file, &nodes, problem)))
                    }
                }
            }
        }
        for &node in &nodes {
            self.late += usize::from(self.graph.node(node).late);
            self.board.add(&self.graph, node);
            // Only the driver can tell when an awaited source has come.
            if self.graph.awaited.gates.contains_key(&node) {
                self.board.set(node, Phase::Busy);
            }
        }
        self.admitted.extend(nodes);
        looked
    }

    pub(super) fn source(&self, file: FileId) -> Result<Sight> {
        let seen = self.project.rules.disk.look_and_mark(self.graph.paths.get(file), As::Input)?;
        seen.map(Sight::from).ok_or_else(|| self.missing(file))
    }

    fn blame_source(&self, file: FileId, nodes: &[NodeId], problem: Problem) -> Problem {
        let reads = |job: &&NodeId| {
            self.graph.node(**job).rule().is_some()
                && self.graph.inputs(**job).any(|input| input == file)
        };
        match nodes.iter().take(BATCH).find(reads) {
            Some(job) => problem.or_at(&self.graph.scope(*job).rule.place, "an input of this rule"),
            None => problem,
        }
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

    /// Judges the nodes whose deps are done. None if there are none.
    pub(crate) fn wave(&mut self) -> Option<Wave> {
        let (mut ready, mut wave) = (self.board.take_ready(), Wave::default());
        if ready.is_empty() {
            return None;
        }
        ready.retain(|&node| {
            if !self.forced_onward.is_empty()
                && let Some(&since) =
                    self.graph.deps(node).iter().filter_map(|dep| self.forced_onward.get(dep)).max()
            {
                self.force_onward(node, since);
            }
            let late = self.graph.node(node).late;
            wave.faults.extend(
                late.then(|| self.reopen(node).err()).flatten().map(|problem| (node, problem)),
            );
            !late
        });
        for batch in ready.chunks(BATCH) {
            // A single verdict may take long, as for a large file, so even a few are shared out.
            let verdicts = pool::map_heavy(batch, |node| self.judge(*node));
            for (&node, verdict) in batch.iter().zip(verdicts) {
                match verdict {
                    Ok(Verdict::Fresh(finished)) => {
                        self.finish(
                            node,
                            self.worked.get(&node).copied().unwrap_or(Phase::Fresh),
                            finished,
                        );
                        wave.fresh.push(node);
                    }
                    Ok(Verdict::Stale(_) | Verdict::Untidy) => {
                        self.board.set(node, Phase::Stale);
                        wave.stale.push(node);
                    }
                    Ok(Verdict::Probe(probes)) => {
                        self.board.set(node, Phase::Busy);
                        wave.probing.push((node, probes));
                    }
                    Err(problem) => wave.faults.push((
                        node,
                        problem.or_at(&self.graph.scope(node).rule.place, "for this rule"),
                    )),
                }
            }
        }
        Some(wave)
    }

    fn reopen(&mut self, late: NodeId) -> Result<()> {
        let mut nodes = self.graph.reopen(late)?;
        self.late -= 1;
        nodes.push(late);
        self.admit(nodes)?;
        self.force(late);
        self.reconsider_left();
        Ok(())
    }

    /// Lets a node's readers see its outputs.
    pub(crate) fn finish(&mut self, node: NodeId, phase: Phase, finished: Finished) {
        self.graph.finish(node);
        // Only what lies behind a link is still to be looked at.
        if self.project.rules.has_temps
            && finished.outputs.iter().any(|sight| sight.digest == Digest::NONE)
        {
            self.linking.insert(node);
        }
        for (output, sight) in self.graph.outputs(node).iter().zip(finished.outputs) {
            self.sights[output.file.index()] = sight;
        }
        if let Some(more) = finished.more {
            more.looked.into_iter().for_each(|(file, sight)| self.sights[file.index()] = sight);
            self.lists.extend(more.list.map(|list| (node, list)));
            self.pretend(node, &more.members);
            self.implications.deleted_sides.extend(more.sides);
        }
        self.worked.extend(
            (self.project.rules.has_temps && phase != Phase::Fresh).then_some((node, phase)),
        );
        self.board.set(node, phase);
    }

    /// The jobs that goals name one by one, rather than as all of a rule.
    pub(crate) fn is_asked_for(&self, job: NodeId) -> bool {
        let graph = &self.graph;
        self.board.readers(job).any(|reader| match graph.node(reader).role {
            Role::Goal(index) => !matches!(graph.goals()[index as usize].0, Goal::Rule(_)),
            _ => false,
        })
    }
}
