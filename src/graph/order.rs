//! Walks the graph from its goals, without recursion, and deals with cycles.

use std::mem;

use foldhash::{HashMap, HashSet};

use super::Graph;

use super::node::{NodeId, Role, Span};

use crate::text::path;
use crate::text::problem::{Problem, Result};

impl Graph<'_> {
    /// Expands all that some nodes depend on. Gives the nodes that were not wanted before, each
    /// after its deps.
    pub fn want(&mut self, roots: &[NodeId]) -> Result<Vec<NodeId>> {
        loop {
            let mut order = Vec::new();
            let walked = self.descend(roots, &mut order);
            let grew = walked.is_ok() && self.close_open_folders(&order);
            if matches!(walked, Ok(false)) && !grew {
                return Ok(order);
            }
            for node in &order {
                self.nodes[node.index()].wanted = false;
            }
            if walked? {
                self.untangle(&order)?;
            }
        }
    }

    /// Expands a late node again, now that its gates are open.
    pub fn reopen(&mut self, late: NodeId) -> Result<Vec<NodeId>> {
        self.expand(late)?;
        let deps = self.deps(late).to_vec();
        let wanted = self.want(&deps)?;
        // That walk ends at this node, so it sees no cycle through it.
        for &maker in deps.iter().rev().take(self.node(late).implied as usize) {
            if self.reach(maker, |node| !self.node(node).finished).contains(&late) {
                self.drop_edge(late, maker);
            }
        }
        Ok(wanted)
    }

    /// A node and those that it waits for, by way of the nodes that count.
    fn reach(&self, from: NodeId, counts: impl Fn(NodeId) -> bool) -> HashSet<NodeId> {
        let (mut reached, mut open) = (HashSet::from_iter([from]), vec![from]);
        while let Some(node) = open.pop() {
            open.extend(
                self.deps(node).iter().filter(|dep| counts(**dep) && reached.insert(**dep)),
            );
        }
        reached
    }

    fn drop_edge(&mut self, job: NodeId, maker: NodeId) {
        self.dropped.insert((job, maker));
        self.nodes[job.index()].implied -= 1;
        self.set_deps(job, self.deps(job).iter().copied().filter(|dep| *dep != maker).collect());
    }

    /// Every wanted node, each after its deps.
    pub fn sorted(&mut self) -> Vec<NodeId> {
        let roots: Vec<_> = self
            .goals
            .iter()
            .map(|(_, node)| *node)
            .filter(|node| self.node(*node).wanted)
            .collect();
        let wanted: Vec<_> = (0..self.nodes.len() as u32)
            .map(NodeId)
            .filter(|node| self.node(*node).wanted)
            .collect();
        for node in &wanted {
            self.nodes[node.index()].wanted = false;
        }
        let mut order = Vec::new();
        // All of them are expanded already, so nothing can fail.
        let _ = self.descend(&roots, &mut order).and_then(|_| self.descend(&wanted, &mut order));
        order
    }

    /// A depth-first walk. True if it met a cycle.
    fn descend(&mut self, roots: &[NodeId], order: &mut Vec<NodeId>) -> Result<bool> {
        let (mut trail, mut cyclic): (Vec<(NodeId, usize)>, bool) = (Vec::new(), false);
        let mut roots = roots.iter().copied();
        loop {
            let next = match trail.last_mut() {
                Some((node, done)) => {
                    *done += 1;
                    self.deps(*node).get(*done - 1).copied()
                }
                None => roots.next(),
            };
            let Some(next) = next else {
                let Some((node, _)) = trail.pop() else { return Ok(cyclic) };
                let finished = &mut self.nodes[node.index()];
                (finished.visiting, finished.wanted) = (false, true);
                order.push(node);
                continue;
            };
            let node = self.node(next);
            cyclic |= node.visiting;
            if node.visiting || node.wanted {
                continue;
            }
            if !node.expanded
                && let Err(problem) = self.expand(next)
            {
                for (node, _) in &trail {
                    self.nodes[node.index()].visiting = false;
                }
                return Err(problem);
            }
            self.nodes[next.index()].visiting = true;
            trail.push((next, 0));
        }
    }

    fn expand(&mut self, node: NodeId) -> Result<()> {
        self.search = super::Search::default();
        match self.node(node).role {
            Role::Job(rule) => self.expand_job(node, rule),
            Role::Goal(index) => self.expand_goal(node, index),
            Role::List => Ok(()),
        }
    }

    pub(super) fn set_deps(&mut self, node: NodeId, deps: Vec<NodeId>) {
        self.nodes[node.index()].deps = Span::append(&mut self.deps, deps);
    }

    /// Lets a new folder input wait for those jobs of the build that write into it and that could
    /// not be listed. True if it added any.
    fn close_open_folders(&mut self, fresh: &[NodeId]) -> bool {
        let mut grew = false;
        for (list, folder) in mem::take(&mut self.open_folders) {
            let below = |file| path::is_below(self.paths.get(file), self.paths.get(folder));
            let writes = |job: &NodeId| self.outputs(*job).iter().any(|output| below(output.file));
            let all =
                (0..self.nodes.len() as u32).map(NodeId).filter(|node| self.node(*node).wanted);
            let mut deps: Vec<_> =
                all.filter(writes).chain(self.deps(list).iter().copied()).collect();
            deps.sort_unstable();
            deps.dedup();
            if deps.len() > self.deps(list).len() && fresh.contains(&list) {
                self.set_deps(list, deps);
                grew = true;
            }
        }
        grew
    }

    /// Drops every implied edge among these nodes that lies on a cycle. If there is none, the
    /// cycle is a real one.
    pub fn untangle(&mut self, nodes: &[NodeId]) -> Result<()> {
        let within: HashSet<NodeId> = nodes.iter().copied().collect();
        let mut namers: HashMap<NodeId, Vec<NodeId>> = HashMap::default();
        for &job in nodes {
            for maker in self.deps(job).iter().rev().take(self.node(job).implied as usize) {
                namers.entry(*maker).or_default().push(job);
            }
        }
        let mut cyclic = Vec::new();
        for (maker, jobs) in namers {
            let reached = self.reach(maker, |node| within.contains(&node));
            cyclic.extend(
                jobs.into_iter().filter(|job| reached.contains(job)).map(|job| (job, maker)),
            );
        }
        if cyclic.is_empty() {
            return Err(self.cycle(nodes, within));
        }
        for (job, maker) in cyclic {
            self.drop_edge(job, maker);
        }
        Ok(())
    }

    fn cycle(&self, nodes: &[NodeId], mut open: HashSet<NodeId>) -> Problem {
        let (mut trail, mut on_trail): (Vec<(NodeId, usize)>, HashSet<NodeId>) = Default::default();
        let mut starts = nodes.iter().rev().copied();
        let first = loop {
            let next = match trail.last_mut() {
                Some((node, done)) => {
                    *done += 1;
                    self.deps(*node).get(*done - 1).copied()
                }
                None => starts.next(),
            };
            match next {
                Some(next) if on_trail.contains(&next) => break next,
                Some(next) if open.remove(&next) => {
                    on_trail.insert(next);
                    trail.push((next, 0));
                }
                Some(_) => {}
                None => match trail.pop() {
                    Some((node, _)) => drop(on_trail.remove(&node)),
                    None => return Problem::new("the jobs wait for each other in a cycle"),
                },
            }
        };
        let ring = trail.iter().map(|(node, _)| *node).skip_while(|node| *node != first);
        let jobs: Vec<_> = ring.filter(|node| self.is_job(*node)).collect();
        let mut names: Vec<_> =
            jobs.iter().chain(jobs.first()).map(|job| self.name(*job)).collect();
        if names.len() > 24 {
            names.splice(12..names.len() - 11, ["…"]);
        }
        let advice = match jobs.len() {
            1 => {
                "a job cannot read its own output, or a folder that holds it; for state, use `update=#true`"
            }
            _ => {
                "each of them needs the next; a glob or a folder input may take in more than was meant"
            }
        };
        let problem =
            Problem::new(format!("there is a cycle: {}", names.join(" → "))).advise(advice);
        jobs.iter()
            .take(4)
            .fold(problem, |problem, job| problem.at(&self.scope(*job).rule.place, self.name(*job)))
    }
}
