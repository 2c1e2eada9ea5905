//! A graph as plain data, so that a later build need not find the same jobs again.

use std::borrow::Cow;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::Graph;
use super::goal::Goal;
use super::named::Behind;
use super::node::{Edge, Node, NodeId, Origin, Output};
use crate::files::paths::{FileId, Paths};

/// All but the paths. It means something only beside the rules that it was made from.
#[derive(Serialize, Deserialize)]
pub struct Saved<'a> {
    origins: Cow<'a, [Origin]>,
    nodes: Cow<'a, [Node]>,
    outputs: Cow<'a, [Output]>,
    edges: Cow<'a, [Edge]>,
    deps: Cow<'a, [NodeId]>,
    goals: Vec<NodeId>,
    dropped: Cow<'a, HashSet<(NodeId, NodeId)>>,
    behind: Cow<'a, Behind>,
    skipped: Cow<'a, HashSet<FileId>>,
    tables: Cow<'a, HashSet<FileId>>,
}

impl Graph<'_> {
    /// A number that grows whenever the graph does.
    pub fn extent(&self) -> usize {
        self.paths.len() + self.nodes.len() + self.edges.len() + self.deps.len()
    }

    /// None if running a job could change the graph: with a late list, a `temp` output or a
    /// leftover that is about to be moved.
    pub fn save(&self) -> Option<Saved<'_>> {
        let is_whole = self.is_whole && self.named.gates.is_empty();
        (is_whole && self.strays.is_empty() && !self.rules.has_temps).then(|| Saved {
            origins: Cow::Borrowed(&self.origins),
            nodes: Cow::Borrowed(&self.nodes),
            outputs: Cow::Borrowed(&self.outputs),
            edges: Cow::Borrowed(&self.edges),
            deps: Cow::Borrowed(&self.deps),
            goals: self.goals.iter().map(|(_, node)| *node).collect(),
            dropped: Cow::Borrowed(&self.dropped),
            behind: Cow::Borrowed(&self.named.behind),
            skipped: Cow::Borrowed(&self.skipped),
            tables: Cow::Borrowed(&self.tables),
        })
    }

    /// Makes a new graph the one that was saved from the same rules and goals.
    pub fn restore(&mut self, saved: Saved, paths: Paths, goals: Vec<Goal>) {
        self.paths = paths;
        self.origins = saved.origins.into_owned();
        self.nodes = saved.nodes.into_owned();
        self.outputs = saved.outputs.into_owned();
        self.edges = saved.edges.into_owned();
        self.deps = saved.deps.into_owned();
        self.goals = goals.into_iter().zip(saved.goals).collect();
        self.dropped = saved.dropped.into_owned();
        self.named.behind = saved.behind.into_owned();
        self.skipped = saved.skipped.into_owned();
        self.tables = saved.tables.into_owned();
        self.is_whole = true;
    }
}
