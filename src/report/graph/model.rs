//! The nodes and edges that every format draws.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use crate::inspect::view::{State, Status};
use crate::report::states::state_word;
use crate::text::words::tally;

#[derive(Default, Serialize)]
pub struct Graph<'a> {
    /// Upstream first. A node's id is its index.
    pub nodes: Vec<Node<'a>>,
    pub edges: Vec<Edge>,
    /// Jobs are many and stack well, so they flow to the right; rules flow down.
    #[serde(skip)]
    pub sideways: bool,
}

#[derive(Serialize)]
pub struct Node<'a> {
    pub id: usize,
    pub name: &'a str,
    pub kind: Kind,
    /// For a rule, the most pressing state among its jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<&'a BTreeMap<State, usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub late: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Source,
    Target,
    Task,
}

/// `to` reads `from`, or runs after it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
}

/// How a node is coloured. The text is dark on a pale fill, so it reads on any page.
pub struct Look {
    pub class: &'static str,
    pub fill: &'static str,
    pub line: &'static str,
}

pub const INK: &str = "#1f2937";
pub const EDGE_COLOUR: &str = "#8b95a5";

impl<'a> Node<'a> {
    fn new(name: &'a str, kind: Kind, state: Option<State>) -> Self {
        Self { id: 0, name, kind, state, counts: None, help: None, late: false }
    }

    /// The state in words, for those who cannot tell the colours apart. Empty for a source.
    pub fn caption(&self) -> String {
        let states = match (self.counts, self.state) {
            (Some(counts), _) if counts.values().sum::<usize>() > 1 || self.late => {
                tally(counts.iter().map(|(&state, &n)| (state_word(state), n)))
            }
            (_, Some(state)) => state_word(state).into(),
            (_, None) if self.kind == Kind::Source => return String::new(),
            (_, None) => "no jobs".into(),
        };
        match (self.late, states.is_empty()) {
            (true, true) => "jobs not known yet".into(),
            (true, false) => states + ", more to come",
            (false, _) => states,
        }
    }

    pub fn look(&self) -> Look {
        let (fill, line) = match self.state {
            None => ("#ffffff", "#9ca3af"),
            Some(State::Fresh) => ("#dcfce7", "#16a34a"),
            Some(State::Waiting) => ("#e9edf2", "#64748b"),
            Some(State::Restorable) => ("#ede9fe", "#7c3aed"),
            Some(State::Stale) => ("#fef3c7", "#d97706"),
            Some(State::Running) => ("#dbeafe", "#2563eb"),
            Some(State::Failed) => ("#fee2e2", "#dc2626"),
        };
        Look { class: self.state.map_or("plain", state_word), fill, line }
    }
}

fn kind(task: bool) -> Kind {
    if task { Kind::Task } else { Kind::Target }
}

impl<'a> Graph<'a> {
    pub fn of_rules(status: &'a Status) -> Self {
        Self::link(status.rules.iter().map(|rule| {
            let worst = rule.counts.keys().max().copied().max(rule.late.then_some(State::Waiting));
            let node = Node {
                counts: Some(&rule.counts),
                help: rule.help.as_deref(),
                late: rule.late,
                ..Node::new(&rule.rule, kind(rule.task), worst)
            };
            (node, rule.after.as_slice(), rule.sources.as_slice())
        }))
    }

    pub fn of_jobs(status: &'a Status) -> Self {
        let graph = Self::link(status.jobs.iter().map(|job| {
            let node = Node::new(&job.job, kind(job.task), Some(job.state));
            (node, job.after.as_slice(), job.sources.as_slice())
        }));
        Self { sideways: true, ..graph }
    }

    /// Each item is a node, the names of the nodes before it, and its sources.
    fn link(items: impl Iterator<Item = (Node<'a>, &'a [String], &'a [String])>) -> Self {
        let mut graph = Self::default();
        let mut source_ids: HashMap<&str, usize> = HashMap::default();
        let mut ids: HashMap<&str, usize> = HashMap::default();
        let mut afters = Vec::new();
        for (node, after, sources) in items {
            for source in sources {
                let add = || graph.add(Node::new(source, Kind::Source, None));
                source_ids.entry(source).or_insert_with(add);
            }
            let name = node.name;
            let to = graph.add(node);
            ids.insert(name, to);
            graph.edges.extend(sources.iter().map(|s| Edge { from: source_ids[s.as_str()], to }));
            afters.push((to, after));
        }
        // Rules, unlike jobs, can depend on themselves and on later rules.
        for (to, after) in afters {
            let known = after.iter().filter_map(|name| ids.get(name.as_str()));
            graph.edges.extend(known.map(|&from| Edge { from, to }));
        }
        graph.edges.sort_unstable();
        graph.edges.dedup();
        graph
    }

    fn add(&mut self, node: Node<'a>) -> usize {
        let id = self.nodes.len();
        self.nodes.push(Node { id, ..node });
        id
    }
}
