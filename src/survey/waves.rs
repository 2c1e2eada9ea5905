//! Puts nodes on the board, and judges them in waves as their deps finish.

use super::board::Phase;
use super::judge::{Finished, Verdict};
use super::planner::{Planner, Sight};
use super::probe::Probe;
use crate::files::digest::Digest;
use crate::files::paths::FileId;
use crate::files::pool;
use crate::graph::node::{NodeId, Origin};
use crate::text::problem::{Problem, Result};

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

impl Planner<'_> {
    /// Judges all that can be judged without running a recipe.
    pub fn survey(&mut self) -> Result<()> {
        while self.probed_wave()?.is_some() {}
        Ok(())
    }

    /// Judges a wave and waits for its probes. Gives its stale nodes, or else its first fault.
    pub(crate) fn probed_wave(&mut self) -> Result<Option<Vec<NodeId>>> {
        let Some(wave) = self.wave() else { return Ok(None) };
        if let Some((_, problem)) = wave.faults.into_iter().next() {
            return Err(problem);
        }
        self.run_probes(wave.probing)?;
        Ok(Some(wave.stale))
    }

    /// Whether every job is fresh.
    pub fn is_idle(&self) -> bool {
        self.sharing.foreseen.is_empty()
            && self.board.all(|phase| phase != Phase::Unwanted && !phase.is_done()).next().is_none()
    }

    /// Puts new nodes on the board, and looks at the sources that they read.
    pub(super) fn admit(&mut self, nodes: Vec<NodeId>) -> Result<()> {
        let graph = &self.graph;
        self.project.rules.disk.expect(graph.paths.len().min(nodes.len() * 2));

        self.sights.resize(graph.paths.len(), Sight::default());
        let readers = nodes.iter().filter(|node| !graph.is_goal(**node));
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
            if self.graph.node(node).late {
                self.late += 1;
            }
            self.board.add(&self.graph, node);
            // Only the driver can tell when an awaited source has come.
            if self.graph.awaited.gates.contains_key(&node) {
                self.board.set(node, Phase::Busy);
            }
        }
        self.admitted.extend(nodes);
        looked
    }

    fn blame_source(&self, file: FileId, nodes: &[NodeId], problem: Problem) -> Problem {
        let reads = |job: &&NodeId| {
            self.graph.is_job(**job) && self.graph.inputs(**job).any(|input| input == file)
        };
        match nodes.iter().take(BATCH).find(reads) {
            Some(job) => problem.or_at(&self.graph.scope(*job).rule.place, "an input of this rule"),
            None => problem,
        }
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
            if late && let Err(problem) = self.reopen(node) {
                wave.faults.push((node, problem));
            }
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
            for (file, sight) in more.looked {
                self.sights[file.index()] = sight;
            }
            self.lists.extend(more.list.map(|list| (node, list)));
            self.pretend(node, &more.members);
            self.implications.deleted_sides.extend(more.sides);
        }
        if self.project.rules.has_temps && phase != Phase::Fresh {
            self.worked.insert(node, phase);
        }
        self.board.set(node, phase);
    }
}
