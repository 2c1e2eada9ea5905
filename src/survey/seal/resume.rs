//! Starts a survey from a seal, with the verdicts that still hold.

use serde_bytes::ByteBuf;

use super::check::{Basis, Survey};
use super::{FOR_LIST, Prior, SIGHT_BYTES, STARTS_AS_SCRIPT, loaded};
use crate::files::digest::Digest;
use crate::files::mark::Mark;
use crate::files::paths::{FileId, Paths};
use crate::files::pool;
use crate::graph::node::{NodeId, Origin};
use crate::survey::planner::{Planner, Sight};
use crate::survey::project::Project;
use crate::survey::request::Request;
use crate::text::problem::Result;

impl<'a> Planner<'a> {
    /// As `new`, but from a seal if that can be done.
    pub(crate) fn from_seal(
        project: &'a Project,
        request: &'a Request,
        basis: Option<Box<Basis>>,
    ) -> Result<Self> {
        // The Datafile and the state were read after the check.
        let still_holds = |basis: &Basis| {
            basis.seal.generation == project.generation
                && basis.seal.settings_hold()
                && basis.seal.loaded.is_none_or(|then| then == loaded(&project.rules.file))
        };
        if let Some(basis) = basis.filter(|basis| still_holds(basis))
            && let Some(planner) = Self::without_goals(project, request)?.resume(*basis)
        {
            return Ok(planner);
        }
        Self::new(project, request)
    }

    fn resume(mut self, basis: Basis) -> Option<Self> {
        let Basis { mut seal, paths, survey, changed, .. } = basis;
        let Survey { index, shape: (graph, admitted), verdicts, sights } = survey;
        self.graph.restore(graph, Paths::indexed(paths, index), self.goals());
        (self.admitted, self.sights) = (admitted, sights);
        self.lists = verdicts.lists.into_iter().collect();
        seal.marks = ByteBuf::new();
        let mut fresh = verdicts.fresh;
        self.doubt(&changed, &mut fresh)?;
        self.spread_doubt(&mut fresh);
        for at in 0..self.admitted.len() {
            let node = self.admitted[at];
            if fresh[node.index()] {
                self.graph.finish(node);
                self.board.add_fresh(&self.graph, node);
                continue;
            }
            self.board.add(&self.graph, node);
            self.take_back(node);
            if self.graph.is_job(node) {
                self.graph.recall_named(node).ok()?;
            }
        }
        if let Some(witness) = self.project.rules.disk.witness() {
            witness.inherit_listings(&mut seal.testimony);
        }
        let is_current = changed.is_empty() && !seal.testimony.is_renewed;
        self.prior = Some(Box::new(Prior { seal, extent: self.graph.extent(), is_current }));
        Some(self)
    }

    /// Doubts the makers of changed outputs and the readers of edited sources. None if a source is
    /// no longer a file that can be read, which may change the graph.
    fn doubt(&mut self, changed: &[FileId], fresh: &mut [bool]) -> Option<()> {
        let mut sources = Vec::new();
        for &file in changed {
            match self.graph.known_origin(file) {
                Origin::Made(job) => fresh[job.index()] = false,
                _ => sources.push(file),
            }
        }
        self.project.rules.disk.expect_files(sources.len());
        let mut edited = vec![false; self.sights.len()];
        for (file, now) in sources.iter().zip(pool::map(&sources, |file| self.source(*file).ok())) {
            let now = now.filter(|now| now.mark.is_taken())?;
            edited[file.index()] =
                std::mem::replace(&mut self.sights[file.index()], now).digest != now.digest;
        }
        for &node in &self.admitted {
            let mut read = self.graph.edges(node).iter().filter_map(|edge| edge.link.file());
            fresh[node.index()] &= !read.any(|file| edited[file.index()]);
        }
        Some(())
    }

    /// A node counts as fresh only if all its deps do.
    pub(super) fn spread_doubt(&self, fresh: &mut [bool]) {
        for &node in &self.admitted {
            fresh[node.index()] &= self.graph.deps(node).iter().all(|dep| fresh[dep.index()]);
        }
    }

    /// Forgets what was seen when a node was judged, so that it can be judged again.
    pub(super) fn take_back(&mut self, node: NodeId) {
        for output in self.graph.outputs(node) {
            self.sights[output.file.index()] = Sight::default();
        }
        for file in self.graph.edges(node).iter().filter_map(|edge| edge.link.file()) {
            if self.sights[file.index()].for_list {
                self.sights[file.index()] = Sight::default();
            }
        }
    }
}

pub(super) fn sights(stored: &[u8], marks: &[u8]) -> Vec<Sight> {
    stored.as_chunks().0.iter().zip(marks.as_chunks().0).map(sight).collect()
}

fn sight((bytes, mark): (&[u8; SIGHT_BYTES], &[u8; 8])) -> Sight {
    let [digest @ .., flags] = *bytes;
    Sight {
        digest: Digest(digest),
        starts_as_script: flags & STARTS_AS_SCRIPT != 0,
        for_list: flags & FOR_LIST != 0,
        deleted: false,
        sealed: digest != Digest::NONE.0,
        mark: Mark(*mark),
    }
}
