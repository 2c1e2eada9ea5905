//! Sums a build up, one row a rule, and says what its jobs have cost before.

use foldhash::HashMap;

use super::board::Phase;
use super::event::{Summary, Tally};
use super::planner::Planner;
use crate::datafile::rule::Name;
use crate::graph::node::NodeId;
use crate::graph::rules::RuleId;
use crate::text::problem::Result;

impl Planner<'_> {
    /// The rules that have jobs in this build, upstream ones first.
    pub(crate) fn rules_in_order(&self) -> Vec<RuleId> {
        let graph = &self.graph;
        let mut depths = vec![0u32; graph.size()];
        let mut deepest: Vec<Option<u32>> = vec![None; self.project.rules.file.rules.len()];
        // A late node comes a second time, after the deps that it has gained.
        for &node in &self.admitted {
            let depth =
                graph.deps(node).iter().map(|dep| depths[dep.index()] + 1).max().unwrap_or(0);
            depths[node.index()] = depth;
            if let Some(rule) = graph.node(node).rule() {
                deepest[rule.index()] = deepest[rule.index()].max(Some(depth));
            }
        }
        let mut rules: Vec<_> =
            self.project.rules.ids().filter(|rule| deepest[rule.index()].is_some()).collect();
        rules.sort_by_key(|rule| deepest[rule.index()]);
        rules
    }

    /// `seconds` has the time of each rule's attempts, if the build had work to do.
    pub(crate) fn summary(&self, seconds: Option<&HashMap<RuleId, f64>>) -> Summary {
        let rules = &self.project.rules;
        let mut tallies = vec![Tally::default(); rules.file.rules.len()];
        for job in self.board.all(|phase| phase != Phase::Unwanted) {
            let Some(tally) = self.graph.node(job).rule().map(|rule| &mut tallies[rule.index()])
            else {
                continue;
            };
            *match self.board.phase(job) {
                Phase::Fresh => &mut tally.fresh,
                Phase::Built => &mut tally.built,
                Phase::Restored => &mut tally.restored,
                Phase::Failed => &mut tally.failed,
                _ => &mut tally.blocked,
            } += 1;
        }
        let row = |id: RuleId| Tally {
            rule: rules.rule(id).name.clone(),
            params: seconds.map(|_| self.params_of(id)).unwrap_or_default(),
            seconds: seconds.and_then(|seconds| seconds.get(&id)).copied().unwrap_or(0.0),
            ..std::mem::take(&mut tallies[id.index()])
        };
        let rules = self.rules_in_order().into_iter().map(row).collect();
        Summary { rules, leftovers: self.graph.skipped.len(), ..Summary::default() }
    }

    fn params_of(&self, id: RuleId) -> Vec<(String, String)> {
        let (rule, params) = (self.project.rules.rule(id), &self.project.rules.file.params);
        let named = rule
            .names
            .iter()
            .filter_map(|name| if let Name::Param(index) = name { Some(*index) } else { None });
        let mut used: Vec<usize> =
            named.chain(rule.params.iter().map(|param| param.node)).collect();
        used.sort_unstable();
        used.dedup();
        let shown = |index: usize| {
            Some((params[index].name.clone(), self.project.masked(&params[index].shown()?)))
        };
        used.into_iter().filter_map(shown).collect()
    }

    /// How long a job's recipe last took, or else that of its rule's other jobs.
    pub(crate) fn past_millis(&self, job: NodeId) -> Result<Option<u64>> {
        let good = self.project.state.head(self.graph.key(job))?.good;
        Ok(good.map(|good| good.millis).filter(|millis| *millis > 0))
    }
}
