//! Turns a request's goals into wanted nodes.

use super::planner::Planner;
use crate::graph::goal::Goal;
use crate::graph::node::{NodeId, Role};
use crate::text::problem::{Problem, Result};

impl Planner<'_> {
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
        if request.force.goals {
            self.forcing.extend(roots.iter().map(|goal| (*goal, None)));
        }
        for (from, since) in from {
            let goal = graph.add_goal(from);
            roots.push(goal);
            self.forcing.push((goal, Some(since)));
        }
        let nodes = graph.want(&roots)?;
        let is_jobless =
            |goal: NodeId| !graph.node(goal).late && graph.jobs_of_goal(goal).next().is_none();
        let onward = self.forcing.iter().filter(|(_, since)| since.is_some());
        if let Some(file) = onward
            .filter(|(goal, _)| is_jobless(*goal))
            .find_map(|(goal, _)| graph.inputs(*goal).next())
        {
            return Err(Problem::new(format!(
                "`--from` names {}, which no job makes",
                graph.paths.get(file)
            ))
            .advise("name a target that reads it"));
        }
        if nodes.iter().all(|node| !graph.node(*node).late) {
            graph.shed();
        }
        self.admit(nodes)?;
        for goal in roots {
            self.force(goal);
        }
        Ok(())
    }

    /// Wants the default goals as well as those of the request.
    pub fn add_default_goals(&mut self) -> Result<()> {
        let goals = self.graph.default_goals(None).into_iter();
        let roots: Vec<_> = goals.map(|goal| self.graph.add_goal(goal)).collect();
        let nodes = self.graph.want(&roots)?;
        self.admit(nodes)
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
