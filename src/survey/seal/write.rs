//! Seals a survey: one that found nothing to do, or one that a build has brought up to date.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_bytes::ByteBuf;

use super::part::Part;
use super::{FOR_LIST, SIGHT_BYTES, STARTS_AS_SCRIPT, Seal, Verdicts, is_plain, loaded, question};
use crate::datafile;
use crate::files::mark::Mark;
use crate::files::paths::FileId;
use crate::files::pool::lock;
use crate::files::witness::Witness;
use crate::graph::node::{NodeId, Origin};
use crate::state::{Access, State, live};
use crate::survey::board::Phase;
use crate::survey::describe::variable_digest;
use crate::survey::event::{Ending, Summary};
use crate::survey::judge::Refresh;
use crate::survey::lock::sources;
use crate::survey::planner::Planner;
use crate::survey::project::{Edges, Project};
use crate::survey::request::{Force, Request};

/// A smaller project is surveyed as quickly as a seal is checked.
const FEWEST_FILES: usize = 100;
/// A build that has worked surveys again for a seal if that adds less than this share to its time.
const WORTH_A_SURVEY: u32 = 20;
/// What a survey may wait for the file system's clock.
const PAUSE: Duration = Duration::from_millis(4);

impl Planner<'_> {
    /// Judges again the nodes that a build has done, this time before the witness. `open` are
    /// those that were not fresh, and `extent` is the graph's, when the build began.
    /// False if the survey cannot be sealed.
    pub(crate) fn review(&mut self, open: &[NodeId], extent: usize) -> bool {
        let disk = &self.project.rules.disk;
        let can_be_sealed = self.is_large()
            && self.graph.extent() == extent
            && self.graph.save().is_some()
            && is_plain(self.request);
        // An output that has not settled would be read once more.
        let Some(witness) = disk.witness().filter(|_| can_be_sealed && disk.is_settled()) else {
            return false;
        };
        witness.pause(false);
        self.implications.outdate();
        for &node in open {
            self.take_back(node);
            if self.board.phase(node).is_done() {
                self.board.set(node, Phase::Pending);
            }
        }
        while self.wave().is_some() {}
        true
    }

    /// `asked` is the request as the user made it, and `generation` that of the state which the
    /// verdicts hold for. With `checked`, a seal that the build's own work has broken is not written.
    pub(crate) fn seal(&mut self, asked: &Request, generation: u64, checked: bool) -> Option<()> {
        let (project, file) = (self.project, &self.project.rules.file);
        let prior = self.prior.take();
        if prior
            .as_ref()
            .is_some_and(|prior| prior.is_current && prior.seal.generation == generation)
        {
            return None;
        }
        sources::unsettled(project, asked).ok().filter(Option::is_none)?;
        let witness = project.rules.disk.witness()?;
        let mut testimony = witness.take().filter(|seen| self.is_large() || seen.is_long())?;
        // The words of a recipe are among the paths that were looked at.
        if project.rules.file.secret_names().is_any_passed() {
            return None;
        }
        // A seal would not repeat these.
        if !self.jobless_notices().is_empty() {
            return None;
        }
        let settings = project.settings.clone()?;
        let (question, fresh, saved) = (question(asked)?, self.lasting(), self.graph.save());
        let is_idle = self.admitted.iter().all(|node| fresh[node.index()]);
        if !is_idle && saved.is_none() || !live::running().is_empty() {
            return None;
        }
        let mark_of = |file: FileId| match self.graph.known_origin(file) {
            Origin::Made(job) if !fresh[job.index()] => Mark::default(),
            _ => self.sights.get(file.index()).map_or(Mark::default(), |sight| sight.mark),
        };
        testimony
            .spare(|path| self.graph.paths.find(path).is_some_and(|file| mark_of(file).is_taken()));
        let mut variables: BTreeMap<_, _> = lock(&self.variables)
            .iter()
            .map(|name| (name.clone(), variable_digest(name)))
            .collect();
        let mut kept = None;
        if let Some(prior) = prior {
            kept = (prior.extent == self.graph.extent())
                .then_some((prior.seal.paths, prior.seal.graph));
            variables.extend(prior.seal.variables);
            testimony.join(prior.seal.testimony);
        }
        if checked && !testimony.holds(witness) {
            return None;
        }
        let (paths, graph) = match kept {
            Some(kept) => kept,
            None => (
                Part::Paths.write(self.graph.paths.strings())?,
                saved.and_then(|saved| Part::Graph.write(&(saved, &self.admitted))),
            ),
        };
        let files = (0..self.graph.paths.len() as u32).map(FileId);
        let marks: Vec<_> = files.map(|file| mark_of(file).0).collect();
        let seal = Seal {
            question,
            generation,
            settings,
            loaded: (file.files.len() > 1 || file.session.is_some()).then(|| loaded(file)),
            variables: variables.into_iter().collect(),
            idle: is_idle.then(|| self.summary(None)),
            testimony,
            marks: marks.into_flattened().into(),
            paths,
            graph,
            verdicts: graph.and_then(|_| Part::Verdicts.write(&self.verdicts(fresh))),
        };
        Part::Main.write(&seal).map(drop)
    }

    /// Whether the build has enough files for a seal.
    pub(crate) fn is_large(&self) -> bool {
        self.sights.len() >= FEWEST_FILES
    }

    /// By node: whether it is fresh, and stays so for as long as the files do.
    fn lasting(&self) -> Vec<bool> {
        let mut fresh = vec![false; self.graph.size()];
        for node in self.board.all(|phase| phase == Phase::Fresh) {
            fresh[node.index()] = !(self.graph.is_job(node) && self.is_open(node));
        }
        self.spread_doubt(&mut fresh);
        fresh
    }

    /// Whether a job's verdict depends on the clock, on other programs or on the build itself.
    fn is_open(&self, job: NodeId) -> bool {
        let scope = self.graph.scope(job);
        let rule = scope.rule;
        let has_effects = rule.task.is_some() && !rule.run.is_empty();
        let may_expire = has_effects || !rule.refresh.is_empty();
        !(rule.probes.is_empty() && rule.container.is_empty())
            || may_expire && !matches!(self.refresh(scope), Ok(Refresh::WhenStale))
    }

    fn verdicts(&self, fresh: Vec<bool>) -> Verdicts {
        let mut sights = ByteBuf::with_capacity(self.graph.paths.len() * SIGHT_BYTES);
        for sight in &self.sights {
            sights.extend_from_slice(&sight.digest.0);
            sights.push(
                (u8::from(sight.starts_as_script) * STARTS_AS_SCRIPT)
                    | (u8::from(sight.for_list) * FOR_LIST),
            );
        }
        sights.resize(self.graph.paths.len() * SIGHT_BYTES, 0);
        let lists = self.lists.iter().filter(|(list, _)| fresh[list.index()]);
        let lists = lists.map(|(list, facts)| (*list, facts.clone())).collect();
        Verdicts { fresh, sights, lists }
    }
}

/// Whether a build was so long beside its survey that it should not end without a seal.
pub(crate) fn is_worth_a_survey(asked: &Request, built: &Summary, survey: Duration) -> bool {
    let jobs: usize = built.rules.iter().map(|rule| rule.built + rule.fresh + rule.restored).sum();
    jobs >= FEWEST_FILES
        && built.ending == Ending::Succeeded
        && !asked.is_scheduled()
        && ((survey * 3 + PAUSE) * WORTH_A_SURVEY).as_secs_f64() <= built.seconds
}

/// Surveys a project only for the seal. It runs no probe and asks no server.
pub(crate) fn survey_again(asked: &Request, edges: &Edges) -> Option<()> {
    let asked = Request { force: Force::default(), resumes: None, ..asked.clone() };
    let witness = Arc::new(Witness::begin_after_writes());
    let file = datafile::load(&asked.file, &asked.settings).ok()?;
    let (state, edges) = (State::open(Access::Read).ok()?, Edges { remote: None, ..edges.clone() });
    let project = Project::with(file, state, &edges, Some(witness)).ok()?;
    let mut planner = Planner::new(&project, &asked).ok()?;
    while planner.wave().is_some() {}
    planner.seal(&asked, project.generation, false)
}
