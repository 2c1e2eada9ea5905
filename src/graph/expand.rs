//! Finds a job's inputs, and so the nodes that it waits for.

use smallvec::SmallVec;

use super::node::{Edge, Link, NodeId, Origin, Role, Span};
use super::resolve::{Files, Request};
use super::rules::{RuleId, Usage, wildcards_in};
use super::scope::{Keys, Scope, Value};
use super::strays::Strays;
use super::{Graph, TASK};
use crate::datafile::rule::Values;
use crate::files::paths::FileId;
use crate::text::path;
use crate::text::pattern::{Pattern, Token};
use crate::text::problem::{Problem, Result};

/// A longer list gets a node of its own.
const INLINE: usize = 16;

impl<'a> Graph<'a> {
    pub(super) fn expand_job(&mut self, job: NodeId, id: RuleId) -> Result<()> {
        let (rules, keys) = (self.rules, self.node(job).keys.clone());
        let scope = rules.scope(id, &keys);
        self.check_owner(job)?;
        let mut edges = SmallVec::<[Edge; 4]>::new();
        let mut ready = true;
        for wildcard in 0..scope.rule.wildcards.len() {
            ready &= self.table_ready(scope, wildcard)?;
        }
        let blame = |graph: &Self, problem: Problem| graph.blame(job, problem);
        if ready {
            for input in 0..scope.rule.inputs.len() {
                if let Some(files) =
                    self.awaited_files(job, scope, input).map_err(|p| blame(self, p))?
                {
                    edges.extend(
                        self.links(&files)?
                            .into_iter()
                            .map(|link| Edge { input: input as u32, link }),
                    );
                    continue;
                }
                self.add_input(job, scope, input as u32, &self.request(id, input), &mut edges)
                    .map_err(|p| blame(self, p))?;
            }
            for (index, need) in scope.rule.needs.iter().enumerate() {
                let usage = &Usage::of(scope.rule, &need.node);
                let request = Request {
                    text: &need.node,
                    usage,
                    conditions: &need.conditions,
                    exclude: &[],
                    optional: false,
                    prefix: TASK,
                };
                let start = edges.len();
                self.add_input(job, scope, Edge::NEEDS - index as u32, &request, &mut edges)?;
                for edge in &mut edges[start..] {
                    edge.input = Edge::NEEDS;
                }
            }
        }
        self.connect(job, edges, Vec::new());
        if !self.node(job).late {
            self.check_containment(job)?;
            self.add_implied_deps(job)?;
        }
        Ok(())
    }

    /// Names the job in a problem of a rule that has many.
    fn blame(&self, job: NodeId, problem: Problem) -> Problem {
        let scope = self.scope(job);
        match scope.rule.keys > 0 && problem.place().is_some() {
            true => problem.at(&scope.rule.place, format!("for {}", self.name(job))),
            false => problem,
        }
    }

    pub(super) fn request(&self, id: RuleId, input: usize) -> Request<'a> {
        let when = &self.rules.rule(id).inputs[input];
        let (node, usage) = (&when.node, &self.rules.of(id).inputs[input]);
        Request {
            text: &node.path,
            usage,
            conditions: &when.conditions,
            exclude: &node.exclude,
            optional: node.optional,
            prefix: "",
        }
    }

    /// The files of an input that exist or can be made.
    pub(super) fn supply(&mut self, scope: Scope, input: usize) -> Result<Files> {
        self.resolve(scope, &Request { optional: true, ..self.request(scope.id, input) })
    }

    /// Sets a node's edges. It waits for their makers, for `more`, and for the gates that were met.
    pub(super) fn connect(
        &mut self,
        id: NodeId,
        edges: impl IntoIterator<Item = Edge>,
        mut more: Vec<NodeId>,
    ) {
        let edges = Span::append(&mut self.edges, edges);
        let late = self.node(id).role != Role::List && !self.search.gates.is_empty();
        if late {
            more.append(&mut self.search.gates);
        }
        let makers = edges.of(&self.edges).iter().filter_map(|edge| match edge.link {
            Link::File(file) => self.origins[file.index()].maker(),
            Link::List(list) => Some(list),
        });
        let mut deps: SmallVec<[NodeId; 4]> = makers.chain(more).collect();
        deps.sort_unstable();
        deps.dedup();
        let node = &mut self.nodes[id.index()];
        (node.edges, node.deps) = (edges, Span::append(&mut self.deps, deps));
        (node.implied, node.late, node.expanded) = (0, late, true);
    }

    pub(super) fn add_list(&mut self, files: &[FileId], more: Vec<NodeId>) -> NodeId {
        let list = self.add_node(Role::List, Keys::new());
        self.connect(
            list,
            files.iter().map(|file| Edge { input: 0, link: Link::File(*file) }),
            more,
        );
        list
    }

    fn add_input(
        &mut self,
        job: NodeId,
        scope: Scope,
        input: u32,
        request: &Request,
        edges: &mut SmallVec<[Edge; 4]>,
    ) -> Result<()> {
        let question = self.sharing(scope, request).map(|keys| (scope.id, input, keys));
        let edge = |link: &Link| Edge { input, link: *link };
        if let Some(links) = question.as_ref().and_then(|question| self.shared.get(question)) {
            edges.extend(links.iter().map(edge));
            return Ok(());
        }
        let gates = self.search.gates.len();
        let mut files = self.resolve(scope, request)?;
        let is_own =
            |file: &FileId| request.usage.glob && self.known_origin(*file).maker() == Some(job);
        let own = files.iter().any(is_own);
        files.retain(|file| !is_own(file));
        let gated = self.search.gates.len() > gates;
        if own && files.is_empty() && !request.optional && !gated {
            return Err(self.no_match(scope, request));
        }
        let links = self.links(&files)?;
        edges.extend(links.iter().map(edge));
        if let Some(question) = question.filter(|_| self.search.gates.len() == gates) {
            self.shared.insert(question, links.into_vec());
        }
        Ok(())
    }

    /// The keys on which a list depends, if jobs that agree on them can share it.
    fn sharing(&self, scope: Scope, request: &Request) -> Option<Keys> {
        let (rule, digested) = (scope.rule, self.rules.of(scope.id));
        let gathers = request.usage.wildcards.iter().any(|wildcard| *wildcard >= rule.keys);
        if rule.keys == 0 || !(request.usage.glob || gathers) {
            return None;
        }
        let texts = request
            .exclude
            .iter()
            .chain(request.conditions.iter().map(|condition| &condition.text));
        let mut used = wildcards_in(rule, texts.chain([request.text]));
        let is_sheet =
            |wildcard: usize| matches!(rule.wildcards[wildcard].values, Some(Values::Sheet { .. }));
        for wildcard in used.clone() {
            used.extend(&digested.uses[wildcard]);
            used.extend((0..rule.keys).filter(|key| is_sheet(wildcard) && is_sheet(*key)));
        }
        let keys: Keys = (0..rule.keys)
            .filter(|key| used.contains(key))
            .map(|key| scope.bound[key].clone())
            .collect();
        // Each job leaves its own outputs out of a glob.
        let may_be_own = || {
            let patterns = || self.rules.patterns(scope.id, request.text, request.prefix);
            *request.usage.may_be_own.get_or_init(|| {
                patterns().iter().any(|pattern| self.rules.may_make(scope.id, pattern))
            })
        };
        (keys.len() < rule.keys && !(request.usage.glob && may_be_own())).then_some(keys)
    }

    /// Links to files: direct ones, or one to a list if they are many or hold a folder.
    pub(super) fn links(&mut self, files: &[FileId]) -> Result<SmallVec<[Link; 4]>> {
        let mut folders = Vec::new();
        for &file in files {
            if self.known_origin(file) == Origin::SourceFolder {
                folders.extend(self.folder_list(file)?);
            }
        }
        Ok(match (files, folders.as_slice()) {
            ([_], [list]) => [Link::List(*list)].into_iter().collect(),
            (_, []) if files.len() <= INLINE => {
                files.iter().map(|file| Link::File(*file)).collect()
            }
            _ => [Link::List(self.add_list(files, folders))].into_iter().collect(),
        })
    }

    /// The list of one folder, which waits for every job that writes into it.
    fn folder_list(&mut self, folder: FileId) -> Result<Option<NodeId>> {
        if let Some(list) = self.folders.get(&folder) {
            return Ok(*list);
        }
        let (name, gates) = (Value::from(self.paths.get(folder)), self.search.gates.len());
        let (mut writers, placed) = (self.writers(&name)?, self.history.placed_below(&name)?);
        for output in &placed {
            let file = self.intern(&output.path);
            if let Origin::Made(job) = self.origin(file)? {
                writers.push(job);
            }
        }
        let (files, within) = (self.strays_among(&placed)?, vec![name.to_string()]);
        let strays = Strays { files, within, place: format!("in the input {name}/") };
        if self.search.gates.len() > gates {
            return Ok(None);
        }
        let list = self.add_list(&[folder], writers);
        let below = Pattern::of([Token::Text(name.into())]).below();
        if self
            .rules
            .patterned
            .iter()
            .any(|id| self.rules.may_make(*id, &below) && self.rules.unlistable(*id).is_some())
        {
            self.open_folders.push((list, folder));
        }
        if !strays.files.is_empty() {
            self.strays.insert(list, strays);
        }
        self.folders.insert(folder, Some(list));
        Ok(Some(list))
    }

    /// The jobs that can be listed and that have an output below a folder.
    pub(super) fn writers(&mut self, folder: &str) -> Result<Vec<NodeId>> {
        let mut writers = Vec::new();
        for outputs in self.makeable(&Pattern::of([Token::Text(folder.into())]).below(), false)? {
            let below = outputs
                .search([folder].into_iter())
                .filter(|(made, _)| path::is_below(made, folder));
            writers.extend(below.filter_map(|(_, file)| self.known_origin(file).maker()));
        }
        Ok(writers)
    }

    /// Refuses an output that would hold one of the job's inputs, or lie in one.
    fn check_containment(&self, job: NodeId) -> Result<()> {
        for output in self.outputs(job).iter().filter(|output| output.folder) {
            let folder = self.paths.get(output.file);
            if let Some(input) = self
                .inputs(job)
                .map(|file| self.paths.get(file))
                .find(|input| path::is_below(input, folder))
            {
                return Err(Problem::new(format!(
                    "the output {folder}/ would contain the job's own input {input}"
                ))
                .at(&self.scope(job).rule.place, "in this rule"));
            }
        }
        Ok(())
    }
}
