//! Sums the graph of jobs up as one of rules.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::view::RuleView;
use crate::graph::node::{Link, NodeId, Origin, Role};
use crate::graph::rules::RuleId;
use crate::survey::planner::Planner;

/// What a rule's jobs, or a list, depend on.
#[derive(Default)]
struct Upstream {
    rules: BTreeSet<RuleId>,
    /// The indexes of the inputs that read sources.
    sources: BTreeSet<u32>,
}

impl Planner<'_> {
    /// `order` has each node after its deps. The views' counts are left empty.
    pub(super) fn rule_views(&self, order: &[NodeId]) -> HashMap<RuleId, RuleView> {
        let graph = &self.graph;
        let mut found: HashMap<RuleId, Upstream> = HashMap::default();
        let mut lists: HashMap<NodeId, Upstream> = HashMap::default();
        let mut late = BTreeSet::new();
        if self.late > 0 {
            late.extend(graph.late_rules.iter().copied());
        }
        for &node in order {
            match graph.node(node).role {
                Role::Goal(_) => {}
                Role::List => {
                    let mut upstream = Upstream::default();
                    self.add_upstream(node, &lists, &mut upstream);
                    lists.insert(node, upstream);
                }
                Role::Job(rule) => {
                    self.add_upstream(node, &lists, found.entry(rule).or_default());
                    if graph.node(node).late {
                        late.insert(rule);
                    }
                }
            }
        }
        for &rule in &late {
            found.entry(rule).or_default();
        }
        // What a late rule will read is known only from the patterns.
        for &rule in &late {
            let mut feeders = self.project.rules.feeders(rule);
            feeders.retain(|feeder| found.contains_key(feeder));
            found.entry(rule).or_default().rules.extend(feeders);
        }
        let view = |(id, upstream)| (id, self.rule_view(id, upstream, late.contains(&id)));
        found.into_iter().map(view).collect()
    }

    fn add_upstream(&self, node: NodeId, lists: &HashMap<NodeId, Upstream>, to: &mut Upstream) {
        let graph = &self.graph;
        let (deps, edges) = (graph.deps(node), graph.edges(node));
        if !graph.node(node).late {
            for dep in deps {
                to.rules.extend(graph.node(*dep).rule());
                if let Some(list) = lists.get(dep) {
                    to.rules.extend(&list.rules);
                }
            }
        }
        let is_written_folder =
            graph.node(node).role == Role::List && edges.len() == 1 && !deps.is_empty();
        for edge in edges {
            let reads_a_source = match edge.link {
                Link::File(_) if is_written_folder => false,
                Link::File(file) => {
                    matches!(graph.known_origin(file), Origin::Source | Origin::SourceFolder)
                }
                Link::List(list) => lists.get(&list).is_some_and(|list| !list.sources.is_empty()),
            };
            if reads_a_source {
                to.sources.insert(edge.input);
            }
        }
    }

    fn rule_view(&self, id: RuleId, upstream: Upstream, late: bool) -> RuleView {
        let rules = &self.project.rules;
        let rule = rules.rule(id);
        let before = upstream.rules.into_iter().filter(|other| *other != id);
        let inputs = upstream.sources.into_iter().filter_map(|at| rule.inputs.get(at as usize));
        RuleView {
            rule: rule.name.clone(),
            task: rule.task.is_some(),
            help: rules.scope(id, &[]).last(&rule.help).ok().flatten().cloned(),
            after: before.map(|other| rules.rule(other).name.clone()).collect(),
            sources: inputs.map(|input| input.node.path.template.source.clone()).collect(),
            late,
            counts: BTreeMap::new(),
        }
    }
}

/// Puts each late rule, which has no jobs to place it by, after the rules that feed it.
pub(super) fn upstream_first(
    known: Vec<RuleId>,
    mut views: HashMap<RuleId, RuleView>,
) -> Vec<RuleView> {
    let mut sorted: Vec<_> = known.iter().filter_map(|rule| views.remove(rule)).collect();
    let mut late: Vec<_> = views.into_iter().collect();
    late.sort_by_key(|(rule, _)| *rule);
    for (_, view) in late {
        let reader = sorted.iter().position(|other| other.after.contains(&view.rule));
        sorted.insert(reader.unwrap_or(sorted.len()), view);
    }
    sorted
}
