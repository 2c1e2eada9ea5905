//! Turns a survey into the views that the reading commands show.

use std::collections::{BTreeSet, VecDeque};

use foldhash::{HashMap, HashSet};

use super::rules::upstream_first;
use super::view::{JobView, State, Status};
use crate::files::pool;
use crate::graph::node::{NodeId, Origin, Role};
use crate::graph::rules::RuleId;
use crate::graph::shown;
use crate::plan::reason::Reason;
use crate::run::journal::{self, Entry};
use crate::state::live;
use crate::survey::board::Phase;
use crate::survey::judge::Verdict;
use crate::survey::planner::Planner;
use crate::text::path;
use crate::text::problem::Result;

/// How much a status says of each job.
#[derive(Clone, Copy, Default)]
pub struct Detail {
    /// Jobs that are not fresh are listed.
    pub jobs: bool,
    pub fresh: bool,
    /// Only so many jobs need be listed for each rule and state.
    pub most: Option<usize>,
    pub commands: bool,
    pub edges: bool,
    /// Every leftover is looked for, not only those that globs have met.
    pub all_leftovers: bool,
}

/// What the survey leaves open.
pub(super) struct Outlook {
    /// The keys of the jobs that other builds are running.
    running: HashSet<String>,
    /// Fresh jobs that will run for the sake of a deleted `temp` output.
    needed: HashSet<NodeId>,
    /// A folder input holds leftovers, which makes its readers stale rather than waiting.
    is_untidy: bool,
}

impl Planner<'_> {
    pub(super) fn outlook(&self) -> Result<Outlook> {
        let attempts = live::running()
            .into_iter()
            .flat_map(|build| journal::open_attempts(build.run).into_values().flatten());
        let running = attempts
            .filter_map(|entry| if let Entry::Begin { job, .. } = entry { Some(job) } else { None })
            .collect();
        let mut needed = HashSet::default();
        let mut open: Vec<_> =
            self.board.all(|phase| phase == Phase::Stale && self.project.rules.has_temps).collect();
        while let Some(job) = open.pop() {
            if self.sharing.foreseen.contains_key(&job) {
                continue;
            }
            let implied = match self.judge(job)? {
                Verdict::Stale(stale) if self.restorable(job, &stale)?.is_some() => continue,
                Verdict::Stale(stale) => stale.implied,
                _ => std::sync::Arc::default(),
            };
            open.extend(
                self.deleted_inputs(job, &implied)
                    .into_iter()
                    .filter(|maker| needed.insert(*maker)),
            );
        }
        let is_untidy =
            self.board.all(|phase| phase == Phase::Stale).any(|node| !self.graph.is_job(node));
        Ok(Outlook { running, needed, is_untidy })
    }

    pub(super) fn state_of(
        &self,
        job: NodeId,
        outlook: &Outlook,
        explains: impl Fn(State) -> bool,
    ) -> Result<(State, Vec<Reason>)> {
        let graph = &self.graph;
        let (state, reasons) = match self.board.phase(job) {
            _ if let Some(reasons) = self.sharing.foreseen.get(&job) => {
                (State::Restorable, reasons.clone())
            }
            _ if outlook.needed.contains(&job) => {
                (State::Stale, vec![Reason::TempNeeded { path: graph.name(job).into() }])
            }
            Phase::Fresh => (State::Fresh, Vec::new()),
            Phase::Stale => match self.judge(job)? {
                Verdict::Stale(stale) => {
                    let state = match stale.head.failed == Some(stale.fingerprint) {
                        true => State::Failed,
                        false if self.restorable(job, &stale)?.is_some() => State::Restorable,
                        false => State::Stale,
                    };
                    (state, if explains(state) { self.reasons(job, &stale)? } else { Vec::new() })
                }
                _ => (State::Stale, Vec::new()),
            },
            _ => self.waiting(job, explains(State::Waiting) || outlook.is_untidy),
        };
        Ok((
            if !outlook.running.is_empty() && outlook.running.contains(graph.key(job))
                || self.tickets.of(graph.key(job)).is_some()
            {
                State::Running
            } else {
                state
            },
            reasons,
        ))
    }

    /// What a job that could not be judged waits for.
    fn waiting(&self, job: NodeId, explained: bool) -> (State, Vec<Reason>) {
        const MOST: usize = 20;
        let (graph, mut reasons) = (&self.graph, Vec::new());
        let mut open = VecDeque::from([job]);
        while let Some(node) = open.pop_front().filter(|_| explained) {
            if self.board.phase(node) == Phase::Stale {
                let strays = graph
                    .strays(node)
                    .iter()
                    .map(|file| Reason::Leftover { path: graph.paths.get(*file).into() });
                return (State::Stale, strays.collect());
            }
            let unfinished =
                graph.deps(node).iter().filter(|dep| !self.board.phase(**dep).is_done());
            for &dep in unfinished.take(MOST.saturating_sub(reasons.len())) {
                let awaited = graph.awaited.gates.get(&dep);
                reasons.extend(awaited.map(|wait| Reason::Awaited { path: wait.what.clone() }));
                match graph.node(dep).role {
                    Role::Job(_) => reasons.push(Reason::WaitsFor { job: graph.name(dep).into() }),
                    _ => open.push_back(dep),
                }
            }
        }
        (State::Waiting, reasons)
    }

    /// The jobs that a node waits for, through its lists.
    pub(super) fn jobs_before(&self, node: NodeId) -> Vec<NodeId> {
        let (mut jobs, mut open) = (Vec::new(), self.graph.deps(node).to_vec());
        while let Some(dep) = open.pop() {
            if self.graph.is_job(dep) {
                jobs.push(dep);
            } else {
                open.extend(self.graph.deps(dep));
            }
        }
        jobs.sort_unstable();
        jobs.dedup();
        jobs
    }

    pub fn status(&mut self, detail: Detail) -> Result<Status> {
        let leftovers = self.leftovers(detail.all_leftovers)?;
        let order = if self.late == 0
            && self.admitted.len() == self.board.all(|p| p != Phase::Unwanted).count()
        {
            self.admitted.clone()
        } else {
            self.graph.sorted()
        };
        let (graph, outlook) = (&self.graph, self.outlook()?);
        let jobs: Vec<_> = order.iter().copied().filter(|node| graph.is_job(*node)).collect();
        let mut rules = self.rule_views(&order);
        let usual = rules
            .keys()
            .map(|id| Ok((*id, self.project.state.usual_millis(&graph.rules.rule(*id).name)?)));
        let usual: HashMap<_, _> =
            if self.is_idle() { HashMap::default() } else { usual.collect::<Result<_>>()? };
        let mut status = Status { leftovers, ..Status::default() };
        for batch in jobs.chunks(if detail.most.is_some() { 1024 } else { 16_384 }) {
            let views = pool::map(batch, |job| {
                let has_room = |state: State| {
                    let counted =
                        || rules.get(&graph.node(*job).rule()?)?.counts.get(&state).copied();
                    detail.most.is_none_or(|most| counted().unwrap_or(0) < most)
                };
                let (state, reasons) =
                    self.state_of(*job, &outlook, |state| detail.jobs && has_room(state))?;
                let listed =
                    detail.fresh || detail.jobs && state != State::Fresh && has_room(state);
                Result::Ok((
                    state,
                    listed
                        .then(|| self.job_view(*job, state, reasons, detail, &usual).map(Box::new))
                        .transpose()?,
                ))
            });
            for (job, view) in batch.iter().zip(views) {
                let (state, view) = view?;
                if let Some(rule) = graph.node(*job).rule().and_then(|rule| rules.get_mut(&rule)) {
                    *rule.counts.entry(state).or_default() += 1;
                }
                status.jobs.extend(view.map(|view| *view));
            }
        }
        status.rules = upstream_first(self.rules_in_order(), rules);
        Ok(status)
    }

    fn job_view(
        &self,
        job: NodeId,
        state: State,
        reasons: Vec<Reason>,
        detail: Detail,
        usual: &HashMap<RuleId, Option<u64>>,
    ) -> Result<JobView> {
        let (graph, scope) = (&self.graph, self.graph.scope(job));
        let may_run = !matches!(state, State::Fresh | State::Restorable);
        let millis = if may_run {
            self.past_millis(job)?.or(usual.get(&scope.id).copied().flatten())
        } else {
            None
        };
        // What a build would refuse, its rehearsal refuses too.
        let command = (detail.commands && may_run && !graph.node(job).late).then(|| {
            let label = || format!("for {}", graph.name(job));
            self.usual_command(job).map_err(|problem| problem.at(&scope.rule.place, label()))
        });
        let is_source = |file: &_| graph.known_origin(*file).maker().is_none();
        let mut view = JobView {
            job: graph.name(job).into(),
            rule: scope.rule.name.clone(),
            task: scope.rule.task.is_some(),
            state,
            reasons,
            seconds: millis.map(|millis| millis as f64 / 1000.0),
            command: command.transpose()?.filter(|command| !command.is_empty()),
            after: Vec::new(),
            sources: Vec::new(),
            cluster: self.tickets.of(graph.key(job)).map(|ticket| ticket.state()),
        };
        if detail.edges {
            view.after =
                self.jobs_before(job).into_iter().map(|dep| graph.name(dep).into()).collect();
            view.sources = graph
                .inputs(job)
                .filter(is_source)
                .map(|file| path::public(graph.paths.get(file)).into())
                .collect();
        }
        Ok(view)
    }

    /// The paths of leftovers, sorted: all of them, or those that globs have skipped.
    pub fn leftovers(&mut self, all: bool) -> Result<Vec<String>> {
        let graph = &mut self.graph;
        let mut paths: BTreeSet<String> =
            graph.skipped.iter().map(|file| shown(graph.paths.get(*file)).to_owned()).collect();
        let is_unclaimed = |file: &str| graph.known_maker(file).is_none() && !path::is_url(file);
        for path in if all { self.project.state.placed_paths(is_unclaimed)? } else { Vec::new() } {
            let file = graph.intern(&path);
            // A path whose rule cannot be asked now is not known to be a leftover.
            if matches!(graph.origin(file), Ok(Origin::Leftover)) {
                paths.insert(path);
            }
        }
        Ok(paths.into_iter().collect())
    }
}
