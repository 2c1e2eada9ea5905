//! What past durations say: which job should start first, and how long is left.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::datafile::setting::priority;
use crate::files::pool;
use crate::graph::node::NodeId;
use crate::graph::rules::RuleId;
use crate::plan::queue::Rank;
use crate::survey::launch::setting;
use crate::survey::planner::Planner;
use crate::text::problem::Result;

#[derive(Default)]
pub(super) struct Estimates {
    /// By node.
    ranks: Vec<Rank>,
    /// By node: how long it took last time, if it is still to be done.
    expected: Vec<Expected>,
    rules: HashMap<RuleId, Work>,
}

#[derive(Clone, Copy, Default)]
enum Expected {
    #[default]
    Nothing,
    Unknown,
    Millis(u32),
}

/// What is left of one rule.
#[derive(Default)]
struct Work {
    known_millis: u64,
    unknown: u64,
    /// The mean of an earlier run, until this one has its own.
    usual: Option<u64>,
    spent_millis: u64,
    built: u64,
}

impl Work {
    fn mean(&self) -> Option<u64> {
        self.spent_millis.checked_div(self.built).or(self.usual)
    }
}

impl Estimates {
    /// Takes in nodes that are not done, each after its deps. Gives how many are new jobs.
    pub fn add(&mut self, planner: &Planner, nodes: &[NodeId]) -> Result<usize> {
        let graph = &planner.graph;
        self.ranks.resize(graph.size(), Rank::default());
        self.expected.resize(graph.size(), Expected::Nothing);
        let past = pool::map(nodes, |node| {
            graph.node(*node).rule().map_or(Ok(None), |_| planner.past_millis(*node))
        });
        let mut jobs = 0;
        for (&node, past) in nodes.iter().zip(past).rev() {
            let mut own = Rank::default();
            if let Some(rule) = graph.node(node).rule() {
                let scope = graph.scope(node);
                let work = match self.rules.entry(rule) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(Work {
                        usual: planner.project.state.usual_millis(&scope.rule.name)?,
                        ..Work::default()
                    }),
                };
                let past = past?;
                if let Expected::Nothing = self.expected[node.index()] {
                    jobs += 1;
                    work.known_millis += past.map_or(0, |millis| u64::from(millis as u32));
                    work.unknown += u64::from(past.is_none());
                    self.expected[node.index()] =
                        past.map_or(Expected::Unknown, |millis| Expected::Millis(millis as u32));
                }
                // A value that is no number fails the job when it is its turn.
                let priority =
                    setting(scope, &scope.rule.priority, priority).ok().flatten().unwrap_or(0);
                own = Rank { priority, millis: past.or(work.usual).unwrap_or(0).max(1) };
            }
            let after = || {
                planner
                    .board
                    .readers(node)
                    .filter(|reader| !graph.edges(*reader).is_empty() || graph.node(*reader).late)
            };
            let inherited = after().filter(|reader| !graph.is_goal(*reader));
            let inherited = inherited.map(|reader| self.ranks[reader.index()].priority).max();
            let priority = match graph.node(node).rule() {
                Some(_) => own
                    .priority
                    .max(inherited.filter(|priority| *priority != 0).unwrap_or(i64::MIN)),
                None => inherited.unwrap_or(0),
            };
            let longest = planner
                .board
                .readers(node)
                .map(|reader| self.ranks[reader.index()].millis)
                .max()
                .unwrap_or(0);
            self.ranks[node.index()] = Rank { priority, millis: own.millis + longest };
        }
        Ok(jobs)
    }

    pub fn rank(&self, node: NodeId) -> Rank {
        self.ranks.get(node.index()).copied().unwrap_or_default()
    }

    /// Notes that a job has ended, after running for `millis` if it ran. False if it was not counted.
    pub fn end(&mut self, job: NodeId, rule: RuleId, millis: Option<u64>) -> bool {
        let work = self.rules.entry(rule).or_default();
        work.spent_millis += millis.unwrap_or(0);
        work.built += u64::from(millis.is_some());
        match self.expected.get_mut(job.index()).map(std::mem::take).unwrap_or_default() {
            Expected::Nothing => return false,
            Expected::Unknown => work.unknown -= 1,
            Expected::Millis(millis) => work.known_millis -= u64::from(millis),
        }
        true
    }

    /// `running` has each running job with the time that it has run.
    pub fn seconds_left(
        &self,
        slots: u32,
        running: impl Iterator<Item = (NodeId, u64)>,
    ) -> Option<f64> {
        let means: Vec<_> = self.rules.values().filter_map(Work::mean).collect();
        let overall = means.iter().sum::<u64>().checked_div(means.len() as u64);
        let left = |work: &Work| {
            Some(
                work.known_millis
                    + if work.unknown > 0 { work.unknown * work.mean().or(overall)? } else { 0 },
            )
        };
        let (mut work, mut chain) = (self.rules.values().map(left).sum::<Option<u64>>()?, 0);
        for (job, millis) in running {
            work = work.saturating_sub(millis);
            chain = chain.max(self.rank(job).millis.saturating_sub(millis));
        }
        Some(chain.max(work / u64::from(slots.max(1))) as f64 / 1000.0)
    }
}
