//! Rules and listings to jobs. The graph grows on demand, and a late list is a gate that opens
//! once, when the job that makes it has finished.

mod ahead;
mod awaited;
mod choice;
mod domain;
mod enumerate;
mod expand;
mod feeders;
pub mod goal;
pub mod io;
mod jobs;
pub mod leftover;
mod matches;
mod missing;
mod named;
pub mod node;
mod order;
mod origin;
mod resolve;
pub mod rules;
pub mod saved;
pub mod scope;
mod shape;
pub mod shell_glob;
mod spelling;
pub mod strays;
pub mod variant;
mod walk;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use self::awaited::Awaited;
use self::enumerate::Listed;
use self::goal::Goal;
use self::leftover::{History, Roles};
use self::node::{Edge, Link, Node, NodeId, Origin, Output, Role};
use self::rules::{RuleId, Rules};
use self::scope::{Keys, Scope};
use self::strays::Strays;
use crate::datafile::rule::Rule;
use crate::files::listing::Listings;
use crate::files::names::Names;
use crate::files::paths::{FileId, Paths};
use crate::text::problem::{Problem, Result};

/// The most jobs in one build.
pub const MOST_JOBS: usize = 10_000_000;

/// A task stands in the graph as a path with this prefix, which no file's path has.
pub const TASK: &str = "//";

/// What stands in front of the names that a rule makes.
pub fn prefix_of(rule: &Rule) -> &'static str {
    if rule.task.is_some() { TASK } else { "" }
}

/// A job's or a file's name as users know it.
pub fn shown(path: &str) -> &str {
    path.strip_prefix(TASK).unwrap_or(path)
}

fn too_many(what: &str) -> Problem {
    Problem::new(format!("{what} would pass the limit of 10 million jobs in one build"))
}

pub struct Graph<'a> {
    pub rules: &'a Rules,
    history: &'a dyn History,
    roles: &'a dyn Roles,
    pub paths: Paths,
    /// By file.
    origins: Vec<Origin>,
    nodes: Vec<Node>,
    // Each node holds ranges of these three.
    outputs: Vec<Output>,
    edges: Vec<Edge>,
    deps: Vec<NodeId>,
    goals: Vec<(Goal, NodeId)>,
    listings: Listings,
    /// The outputs of the rules that have no wildcard.
    literals: Arc<Names<FileId>>,
    listed: HashMap<(RuleId, Keys), Listed>,
    /// Input lists that several jobs share: by rule, input and the keys that it uses.
    shared: HashMap<(RuleId, u32, Keys), Vec<Link>>,
    /// The lists of folder inputs.
    folders: HashMap<FileId, Option<NodeId>>,
    /// By the list that waits for them to go.
    strays: HashMap<NodeId, Strays>,
    /// Folder lists that a rule writes into whose jobs cannot be listed.
    open_folders: Vec<(NodeId, FileId)>,
    /// Implied edges that lay on a cycle, from the job to what it names.
    dropped: HashSet<(NodeId, NodeId)>,
    named: named::Named,
    /// By the name of a rule that has made files: whether it is another Datafile's.
    others: HashMap<String, bool>,
    /// The folders in which side files may lie, once that has been asked.
    output_folders: Option<HashMap<String, bool>>,
    /// The leftovers that globs have skipped.
    pub skipped: HashSet<FileId>,
    /// The rules that have jobs behind a closed gate.
    pub late_rules: HashSet<RuleId>,
    /// Files that the graph itself reads, as sheets or lines.
    pub tables: HashSet<FileId>,
    pub awaited: Awaited,
    gates_open: bool,
    /// Its goals were expanded without meeting a gate.
    is_whole: bool,
    search: Search,
    /// How many web addresses have been inputs.
    addresses: usize,
}

/// The state of the question that is being answered.
#[derive(Default)]
struct Search {
    /// The unfinished jobs without which it has no answer.
    gates: Vec<NodeId>,
    /// The rules that are being asked whether they can make a path.
    making: Vec<RuleId>,
    /// The rules whose jobs are being listed.
    listing: Vec<RuleId>,
    /// The rules whose sheets are being looked for.
    reading: Vec<RuleId>,
    /// How often a rule was passed over for being on one of those stacks. An answer that
    /// depends on that holds only for the question that was asked.
    guarded: usize,
}

impl<'a> Graph<'a> {
    pub fn new(rules: &'a Rules, history: &'a dyn History, roles: &'a dyn Roles) -> Result<Self> {
        let mut graph = Self {
            addresses: 0,
            rules,
            history,
            roles,
            paths: Paths::default(),
            origins: Vec::new(),
            nodes: Vec::new(),
            outputs: Vec::new(),
            edges: Vec::new(),
            deps: Vec::new(),
            goals: Vec::new(),
            listings: Listings::new(rules.disk.clone()),
            literals: Arc::default(),
            listed: HashMap::default(),
            shared: HashMap::default(),
            folders: HashMap::default(),
            strays: HashMap::default(),
            open_folders: Vec::new(),
            dropped: HashSet::default(),
            named: named::Named::default(),
            others: HashMap::default(),
            output_folders: None,
            skipped: HashSet::default(),
            late_rules: HashSet::default(),
            tables: HashSet::default(),
            awaited: Awaited::default(),
            gates_open: false,
            is_whole: false,
            search: Search::default(),
        };
        graph.add_literal_jobs()?;
        Ok(graph)
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    pub fn is_job(&self, id: NodeId) -> bool {
        matches!(self.node(id).role, Role::Job(_))
    }

    pub fn is_task(&self, id: NodeId) -> bool {
        self.node(id).rule().is_some_and(|rule| self.rules.rule(rule).task.is_some())
    }

    pub fn is_goal(&self, id: NodeId) -> bool {
        matches!(self.node(id).role, Role::Goal(_))
    }

    /// How many nodes there are, wanted or not.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn outputs(&self, id: NodeId) -> &[Output] {
        self.node(id).outputs.of(&self.outputs)
    }

    pub fn edges(&self, id: NodeId) -> &[Edge] {
        self.node(id).edges.of(&self.edges)
    }

    /// The nodes that must finish first, each once.
    pub fn deps(&self, id: NodeId) -> &[NodeId] {
        self.node(id).deps.of(&self.deps)
    }

    /// The files behind a link.
    pub fn members(&self, link: Link) -> impl Iterator<Item = FileId> {
        let (one, many) = match link {
            Link::File(file) => (Some(file), &[][..]),
            Link::List(list) => (None, self.edges(list)),
        };
        one.into_iter().chain(many.iter().filter_map(|edge| edge.link.file()))
    }

    /// All that a node reads and needs.
    pub fn inputs(&self, id: NodeId) -> impl Iterator<Item = FileId> {
        self.edges(id).iter().flat_map(|edge| self.members(edge.link))
    }

    /// The key of a job in the manifest: its first output.
    pub fn key(&self, id: NodeId) -> &str {
        self.outputs(id).first().map_or("", |output| self.paths.get(output.file))
    }

    pub fn name(&self, id: NodeId) -> &str {
        shown(self.key(id))
    }

    /// A job's rule with its wildcards filled in.
    pub fn scope(&self, id: NodeId) -> Scope<'_> {
        let node = self.node(id);
        self.rules.scope(node.rule().unwrap_or(self.rules.top()), &node.keys)
    }

    /// What is known so far of where a file comes from.
    pub fn known_origin(&self, file: FileId) -> Origin {
        self.origins[file.index()]
    }

    /// The job that makes a path, as far as is known.
    pub fn known_maker(&self, path: &str) -> Option<NodeId> {
        self.known_origin(self.paths.find(path)?).maker()
    }

    /// For a graph with no late node: frees what only finding more jobs would need.
    /// Whoever opens all gates has more to ask.
    pub fn shed(&mut self) {
        if self.gates_open {
            return;
        }
        self.is_whole = true;
        self.listings.clear();
        (self.listed, self.shared) = Default::default();
    }

    /// Takes every folder and sheet as it stands, whether or not its job is fresh.
    pub fn open_all_gates(&mut self) {
        self.gates_open = true;
    }

    /// Whether a job's mention of another's output was dropped for lying on a cycle.
    pub fn is_dropped(&self, job: NodeId, maker: NodeId) -> bool {
        self.dropped.contains(&(job, maker))
    }

    /// Opens the gates that wait for a node.
    pub fn finish(&mut self, id: NodeId) {
        let node = &mut self.nodes[id.index()];
        node.finished = true;
        for output in node.outputs.of(&self.outputs).iter().filter(|output| output.folder) {
            self.listings.forget_above(self.paths.get(output.file));
        }
    }

    /// Lets a deleted `temp` folder count as holding these files.
    pub fn pretend<'f>(&mut self, folder: FileId, files: impl Iterator<Item = &'f str>) {
        self.listings.pretend(self.paths.get(folder), files);
    }

    pub fn intern(&mut self, path: &str) -> FileId {
        let file = self.paths.intern(path);
        self.origins.resize(self.paths.len(), Origin::Unknown);
        file
    }

    fn add_node(&mut self, role: Role, keys: Keys) -> NodeId {
        self.nodes.push(Node::new(role, keys));
        NodeId(self.nodes.len() as u32 - 1)
    }

    /// Whether a job has finished. If not, the question at hand waits for it.
    fn passes(&mut self, gate: NodeId) -> bool {
        let open = self.gates_open || self.node(gate).finished;
        if !open {
            self.search.gates.push(gate);
        }
        open
    }
}
