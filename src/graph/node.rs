//! The parts of the graph.

use serde::{Deserialize, Serialize};

use super::rules::RuleId;
use super::scope::Keys;
use crate::files::paths::FileId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Job(RuleId),
    /// Files that are held, waited for and hashed once, however many jobs read them.
    List,
    /// The files and tasks that the goal with this index stands for.
    Goal(u32),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    pub role: Role,
    /// A job's wildcard values.
    pub keys: Keys,
    pub(super) outputs: Span,
    pub(super) edges: Span,
    pub(super) deps: Span,
    /// How many of the last deps are only implied.
    pub(super) implied: u32,
    /// The job whose output gave this one's undeclared wildcards their values.
    pub(super) listed_from: Option<NodeId>,
    /// It is among the jobs that its rule lists, and not only one that can be asked for by name.
    pub(super) listed: bool,
    pub(super) expanded: bool,
    /// Its deps hold closed gates, so it is expanded again when they have finished.
    pub late: bool,
    /// A goal depends on it.
    pub wanted: bool,
    #[serde(skip)]
    pub(super) finished: bool,
    /// It is on the path of the walk that is under way.
    #[serde(skip)]
    pub(super) visiting: bool,
}

impl Node {
    pub(super) fn new(role: Role, keys: Keys) -> Self {
        Self {
            role,
            keys,
            outputs: Span::default(),
            edges: Span::default(),
            deps: Span::default(),
            implied: 0,
            listed_from: None,
            listed: false,
            expanded: role == Role::List,
            late: false,
            wanted: false,
            finished: false,
            visiting: false,
        }
    }

    /// Whether every glob that fits a job's outputs matches them before they are made.
    pub fn is_foreseen(&self) -> bool {
        self.listed || self.keys.is_empty()
    }

    pub fn rule(&self) -> Option<RuleId> {
        match self.role {
            Role::Job(rule) => Some(rule),
            _ => None,
        }
    }
}

/// A range of one of the graph's vectors.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn append<T>(to: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = to.len() as u32;
        to.extend(items);
        Self { start, end: to.len() as u32 }
    }

    pub fn of<T>(self, items: &[T]) -> &[T] {
        &items[self.start as usize..self.end as usize]
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Output {
    pub file: FileId,
    /// Its index among the rule's outputs. A task's stand-in has 0.
    pub index: u16,
    pub folder: bool,
    pub temp: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Edge {
    /// Its index among the rule's inputs, or `NEEDS`.
    pub input: u32,
    pub link: Link,
}

impl Edge {
    pub const NEEDS: u32 = u32::MAX;
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Link {
    File(FileId),
    List(NodeId),
}

impl Link {
    pub fn file(self) -> Option<FileId> {
        match self {
            Self::File(file) => Some(file),
            Self::List(_) => None,
        }
    }
}

/// Where a path comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// Not asked yet, or not known until a gate opens.
    Unknown,
    Missing,
    Source,
    SourceFolder,
    Made(NodeId),
    /// It lies in this job's folder output, if it is there at all.
    Inside(NodeId),
    Leftover,
    /// A tool left it beside this job's declared outputs.
    Beside(NodeId),
}

impl Origin {
    pub fn maker(self) -> Option<NodeId> {
        match self {
            Self::Made(job) | Self::Inside(job) => Some(job),
            _ => None,
        }
    }
}
