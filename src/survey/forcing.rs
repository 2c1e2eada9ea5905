//! Marks the jobs that `--force` and `--from` name.

use super::board::Phase;
use super::planner::Planner;
use crate::graph::goal::Goal;
use crate::graph::node::NodeId;

impl Planner<'_> {
    /// Marks the jobs of a goal as forced, if that was asked for.
    pub(super) fn force(&mut self, goal: NodeId) {
        let Some(&(_, onward)) = self.forcing.iter().find(|(node, _)| *node == goal) else {
            return;
        };
        let graph = &self.graph;
        // With no goal named, the goals are the outputs that no job reads.
        let is_implicit = graph
            .goals()
            .iter()
            .any(|(named, node)| *node == goal && matches!(named, Goal::Rule(_)));
        let is_read = |job: NodeId| self.board.readers(job).any(|reader| !graph.is_goal(reader));
        let mut jobs: Vec<_> =
            graph.jobs_of_goal(goal).filter(|job| !(is_implicit && is_read(*job))).collect();
        while let Some(job) = jobs.pop() {
            let is_new = match onward {
                Some(since) => self.force_onward(job, since),
                None => self.forced.insert(job),
            };
            // A task that only groups stands for what it groups.
            if is_new && self.graph.scope(job).rule.run.is_empty() {
                jobs.extend(self.graph.jobs_of_goal(job));
            }
            if self.board.phase(job) == Phase::Fresh {
                self.board.set(job, Phase::Pending);
            }
        }
    }

    /// False if it was forced since that run or a later one already.
    pub(super) fn force_onward(&mut self, node: NodeId, since: i64) -> bool {
        let known = self.forced_onward.entry(node).or_insert(-1);
        std::mem::replace(known, since.max(*known)) < since
    }
}
