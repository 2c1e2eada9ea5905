//! Lists a job's declared inputs for the runner, which checks that they stay as they were judged.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use foldhash::HashSet;

use super::planner::Planner;
use crate::files::digest::Digest;
use crate::files::paths::FileId;
use crate::files::pool::lock;
use crate::graph::TASK;
use crate::graph::node::{Link, NodeId};
use crate::run::inputs::{Group, Inputs};
use crate::text::problem::Result;

/// The lists that jobs have started with lately, by their digests; the latest first.
#[derive(Default)]
pub(crate) struct RecentLists(Mutex<VecDeque<(Digest, Arc<Group>)>>);

const MOST_RECENT: usize = 32;

impl Planner<'_> {
    pub(super) fn inputs(&self, job: NodeId) -> Result<Inputs> {
        let links = || self.graph.edges(job).iter().map(|edge| edge.link);
        let mut groups = vec![self.group(links().filter_map(Link::file))?];
        for link in links() {
            let Link::List(list) = link else { continue };
            let digest = self.lists.get(&list).map(|facts| facts.digest);
            let mut recent = lock(&self.recent_lists.0);
            let known = recent.iter().position(|(known, _)| Some(*known) == digest);
            let group = match known.and_then(|at| recent.remove(at)) {
                Some((_, group)) => group,
                None => self.group(self.graph.members(link))?,
            };
            if let Some(digest) = digest {
                recent.push_front((digest, group.clone()));
                recent.truncate(MOST_RECENT);
            }
            groups.push(group);
        }
        Ok(Inputs(groups))
    }

    /// Takes in inputs that have changed during the build, for every job that is still to start.
    pub(crate) fn look_again(&mut self, inputs: &[String]) -> Result<()> {
        // Other jobs were found fresh by what these inputs were before.
        self.project.rules.disk.rule_out_seal();
        let (mut changed, mut looked) = (HashSet::default(), Ok(()));
        for file in inputs.iter().filter_map(|input| self.graph.paths.find(input)) {
            match self.source(file) {
                Ok(now) if now.digest == self.sights[file.index()].digest => {}
                Ok(now) => {
                    self.sights[file.index()] = now;
                    changed.insert(file);
                }
                Err(problem) => looked = looked.and(Err(problem)),
            }
        }
        let holds_one =
            |list: &&NodeId| self.graph.inputs(**list).any(|file| changed.contains(&file));
        let lists = self.lists.keys().filter(|_| !changed.is_empty()).filter(holds_one);
        for list in lists.copied().collect::<Vec<_>>() {
            let (facts, _) = self.hash_list(list)?;
            self.lists.insert(list, facts);
        }
        looked
    }

    fn group(&self, files: impl Iterator<Item = FileId>) -> Result<Arc<Group>> {
        let mut group = Group::default();
        for file in files {
            let name = self.graph.paths.get(file);
            if !name.starts_with(TASK) {
                let sight = self.sight(file)?;
                group.push(name, sight.digest, sight.mark);
            }
        }
        Ok(Arc::new(group))
    }
}
